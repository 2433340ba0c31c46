//! Nodes that run on the host, between the device's parts.

use std::sync::Arc;

use anycl::{Array, Attribute, ElementType, Outputs, Place};
use anycl_graph::{Graph, Name, Node};
use anycl_testkit::Driver;

use crate::net::{NONE, Net, Val, port};
use crate::open;

/// Each operator that ran on the host, and why.
fn reasons(outputs: &Outputs<Array>) -> Vec<String> {
    let reason = |it: anycl::Placement| match it.place {
        Place::Host(why) => Some(format!("{}: {why}", it.operator)),
        _ => None,
    };
    outputs.placement().into_iter().filter_map(reason).collect()
}

/// A subgraph whose nodes each give one of its outputs.
fn body(inputs: &[&str], nodes: &[(&str, &[&str], &str)]) -> Attribute {
    let node = |&(op, inputs, output): &(&str, &[&str], &str)| Node {
        op: op.into(),
        opset: 23,
        inputs: inputs.iter().map(|&name| Some(name.into())).collect(),
        outputs: vec![Some(output.into())],
        ..Node::default()
    };
    Attribute::Graph(Arc::new(Graph {
        inputs: inputs.iter().map(|&name| port(name.into())).collect(),
        outputs: nodes.iter().map(|node| port(Name::from(node.2))).collect(),
        nodes: nodes.iter().map(node).collect(),
        ..Graph::default()
    }))
}

fn scalar<T: anycl::Primitive>(value: T) -> Array {
    Array::new(&[], [value]).unwrap()
}

#[test]
fn the_device_goes_on_with_as_many_boxes_as_the_host_keeps() {
    Driver::Oclgrind.run(|| {
        let n = Net::new();
        let boxes = n.given(n.floats(&[1, 4, 4], |at| (at / 4 * 2 + at % 4 / 2) as f32));
        let scores = n.given(n.floats(&[1, 1, 4], |at| at as f32 - 1.5));
        let half = n.fixed(n.floats(&[1], |_| 0.5));
        let kept = n.op(
            "NonMaxSuppression",
            &[boxes, n.op("Sigmoid", &[scores]), n.list(&[9]), half, half],
        );
        let positions = n.op("Gather; axis=1", &[kept, n.fixed(scalar(2i64))]);
        n.output(n.op("Neg", &[n.op("Gather; axis=1", &[boxes, positions])]));
        let (model, outputs) = n.check_anywhere(&open("0"), false);
        assert_eq!(
            reasons(&outputs),
            ["NonMaxSuppression: the device has no kernel for this operator"]
        );
        for count in [4, 0, 1, 2] {
            n.replace(
                scores,
                n.floats(&[1, 1, 4], |at| count as f32 - at as f32 - 0.5),
            );
            let outputs = n.run(&model).unwrap();
            assert_eq!(outputs[0].shape(), [1, count, 4]);
            n.compare(&outputs, false);
        }
    });
}

#[test]
fn branches_and_loops_read_the_devices_values_and_give_any_shapes() {
    Driver::Oclgrind.run(|| {
        let n = Net::new();
        let (x, test, trips) = (
            n.op("Neg", &[n.input(&[2, 4])]),
            n.given(scalar(true)),
            n.given(scalar(2i64)),
        );
        let name = &*x.name();
        let branches = [
            ("then_branch", body(&[], &[("Abs", &[name], "a")])),
            ("else_branch", body(&[], &[("Transpose", &[name], "b")])),
        ];
        let chosen = n.op("Relu", &n.node("If", &branches, &[test], 1));
        let step = body(
            &["i", "go"],
            &[
                ("Identity", &["go"], "again"),
                ("Sin", &[&chosen.name()], "row"),
            ],
        );
        let rows = n.node("Loop", &[("body", step)], &[trips, NONE], 1);
        n.output(n.op("Softmax", &rows));
        let (model, outputs) = n.check_anywhere(&open("0"), false);
        assert_eq!(
            reasons(&outputs),
            ["If", "Loop"].map(|op| format!("{op}: the device has no kernel for this operator"))
        );
        n.replace(test, scalar(false));
        n.replace(trips, scalar(3i64));
        let outputs = n.run(&model).unwrap();
        assert_eq!(outputs[0].shape(), [3, 4, 2]);
        n.compare(&outputs, false);
    });
}

#[test]
fn a_sequence_passes_between_stages() {
    Driver::Oclgrind.run(|| {
        let n = Net::new();
        let (x, position) = (n.op("Neg", &[n.input(&[3, 4])]), n.fixed(scalar(1i64)));
        let (rows, picked) = (n.op("Identity", &[x]), n.op("Identity", &[x]));
        let changed = n.op("Relu", &[picked]);
        let (longer, last) = (n.op("Identity", &[x]), n.op("Identity", &[x]));
        n.output(n.op("Neg", &[last]));
        // The builder holds only arrays, so these nodes get their real operators afterwards.
        let mut graph = n.graph.borrow_mut();
        let mut set = |value: Val, op: &str, inputs: &[Name]| {
            let node = graph
                .nodes
                .iter_mut()
                .find(|it| it.name == *value.name())
                .unwrap();
            (node.op, node.inputs) = (op.into(), inputs.iter().cloned().map(Some).collect());
        };
        set(rows, "SplitToSequence", &[x.name()]);
        set(picked, "SequenceAt", &[rows.name(), position.name()]);
        set(
            longer,
            "SequenceInsert",
            &[rows.name(), changed.name(), position.name()],
        );
        set(last, "SequenceAt", &[longer.name(), position.name()]);
        drop(graph);
        let (_, outputs) = n.check_anywhere(&open("0"), false);
        assert_eq!(outputs.host_nodes(), 4);
    });
}

#[test]
fn settings_may_be_inputs_and_other_types_go_to_the_host() {
    Driver::Oclgrind.run(|| {
        let n = Net::new();
        let shape = n.given(Array::new(&[2], [2i64, 6]).unwrap());
        let x = n.op("Softmax", &[n.op("Reshape", &[n.input(&[12]), shape])]);
        n.output(n.op(
            "Neg",
            &[n.cast(
                n.op("Sqrt", &[n.cast(x, ElementType::F64)]),
                ElementType::F32,
            )],
        ));
        let (model, outputs) = n.check_anywhere(&open("0"), false);
        assert_eq!(
            reasons(&outputs)[1],
            "Sqrt: the device has no kernels for f64"
        );
        n.replace(shape, Array::new(&[2], [3i64, -1]).unwrap());
        n.compare(&n.run(&model).unwrap(), false);
    });
}

/// Planning looks only so far ahead, and values from the start are still needed at the end.
#[test]
fn a_model_of_many_stages_keeps_what_later_ones_need() {
    Driver::Oclgrind.run(|| {
        let n = Net::new();
        let (x, late, axis) = (n.input(&[1, 4]), n.input(&[1, 4]), n.fixed(scalar(0i64)));
        let (early, shape) = (n.op("Neg", &[x]), n.op("Shape", &[x]));
        let last = (0..100).fold(x, |x, _| n.op("Neg", &[n.op("CumSum", &[x, axis])]));
        n.output(n.op(
            "Reshape",
            &[
                n.op("Sum", &[last, early, n.op("Abs", &[late]), last]),
                shape,
            ],
        ));
        assert_eq!(n.check_anywhere(&open("0"), false).1.host_nodes(), 100);
    });
}
