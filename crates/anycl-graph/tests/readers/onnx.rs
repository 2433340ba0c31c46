//! What an ONNX file may hold.

use anycl_core::{ElementType, f16};
use anycl_graph::onnx::proto::*;
use anycl_graph::{Array, Dimension, onnx};

use crate::build::*;
use crate::{listing, refused};

fn weight(tensor: TensorProto) -> Array {
    read(&of_weights([tensor])).unwrap().constants["w"].clone()
}

#[test]
fn typed_fields_hold_the_same_values_as_raw_data() {
    fn check<T: anycl_core::Primitive>(values: [T; 2], set: impl FnOnce(&mut TensorProto)) {
        let (wanted, number) = (Array::new(&[2], values).unwrap(), onnx::data_type(T::TYPE));
        assert_eq!(weight(tensor("w", number, &[2], set)), wanted);
        let raw = |it: &mut TensorProto| it.raw_data = Some(wanted.bytes().to_vec().into());
        assert_eq!(weight(tensor("w", number, &[2], raw)), wanted);
    }
    check([1.5f32, -2.0], |it| it.float_data = vec![1.5, -2.0]);
    check([0.1f64, 3.0], |it| it.double_data = vec![0.1, 3.0]);
    check([f16::ONE, f16::NEG_ONE], |it| {
        it.int32_data = vec![0x3c00, 0xbc00]
    });
    check([true, false], |it| it.int32_data = vec![256, 0]);
    check([-128i8, 127], |it| it.int32_data = vec![-128, 127]);
    check([-300i16, 2], |it| it.int32_data = vec![-300, 2]);
    check([i32::MIN, 2], |it| it.int32_data = vec![i32::MIN, 2]);
    check([5 << 32, -1i64], |it| it.int64_data = vec![5 << 32, -1]);
    check([u32::MAX, 1], |it| {
        it.uint64_data = vec![u32::MAX.into(), 1]
    });
    check([u64::MAX, 1], |it| it.uint64_data = vec![u64::MAX, 1]);
    let short = tensor("w", 1, &[3], |it| it.float_data = vec![1.0]);
    refused(read(&of_weights([short])), &["`w`", "4 bytes", "need 12"]);
}

#[test]
fn every_form_of_constant_node_becomes_a_constant() {
    let five = tensor("", 6, &[1], |it| it.int32_data = vec![5]);
    let sparse = |it: &mut AttributeProto| {
        it.r#type = AttributeProto::SPARSE_TENSOR;
        it.sparse_tensor = Some(sparse(&[2], &[1], &[1]).into());
    };
    for (value, wanted) in [
        (
            attribute("value", |it| it.t = Some(five.into())),
            Array::new(&[1], [5]),
        ),
        (
            attribute("value_int", |it| it.i = Some(0)),
            Array::new(&[], [0i64]),
        ),
        (
            attribute("value_ints", |it| it.ints = vec![4]),
            Array::new(&[1], [4i64]),
        ),
        (
            attribute("value_float", |it| it.f = Some(2.0)),
            Array::new(&[], [2f32]),
        ),
        (
            attribute("value_floats", |it| it.floats = vec![3.0]),
            Array::new(&[1], [3f32]),
        ),
        (
            attribute("sparse_value", sparse),
            Array::new(&[2], [0f32, 7.0]),
        ),
    ] {
        let graph = read(&model(graph("", [node("c = Constant()", [value])], "c"))).unwrap();
        assert!(graph.nodes.is_empty());
        assert_eq!(graph.constants["c"], wanted.unwrap());
    }
}

#[test]
fn sparse_weights_take_both_kinds_of_index() {
    let wanted = Array::new(&[2, 3], [0f32, 7.0, 0.0, 0.0, 0.0, 7.0]).unwrap();
    for weight in [
        sparse(&[2, 3], &[2], &[1, 5]),
        sparse(&[2, 3], &[2, 2], &[0, 1, 1, 2]),
    ] {
        assert_eq!(read(&of_sparse(weight)).unwrap().constants["w"], wanted);
    }
    let outside = sparse(&[2, 3], &[1, 2], &[0, 3]);
    refused(read(&of_sparse(outside)), &["`w`", "out of range"]);
}

#[test]
fn narrow_constants_are_widened_only_where_no_result_changes() {
    let with = |text, data_type, len, bytes: &'static [u8]| {
        let weight = tensor("w", data_type, &[len], |it| {
            it.raw_data = Some(bytes.into())
        });
        let mut graph = graph("x", [node(text, [])], "y");
        graph.initializer.push(weight);
        read(&model(graph))
    };
    let values = |text, data_type, len, bytes| {
        let graph = with(text, data_type, len, bytes).unwrap();
        format!("{:?}", graph.constants["w"].to_f64().unwrap())
    };
    let (cast, dequantize) = ("y = Cast(w)", "y = DequantizeLinear(w x)");
    assert_eq!(
        values(dequantize, 22, 3, &[0x7f, 0x08]),
        "[-1.0, 7.0, -8.0]"
    );
    assert_eq!(values(dequantize, 21, 2, &[0x7f]), "[15.0, 7.0]");
    assert_eq!(
        values(cast, 26, 4, &[0b1110_0100]),
        "[0.0, 1.0, -2.0, -1.0]"
    );
    assert_eq!(
        values(cast, 17, 3, &[0x7e, 0x81, 0x7f]),
        "[448.0, -0.001953125, NaN]"
    );
    assert_eq!(values(cast, 18, 2, &[0x7f, 0x80]), "[240.0, NaN]");
    assert_eq!(
        values(cast, 19, 3, &[0x7b, 0xfc, 0x7d]),
        "[57344.0, -inf, NaN]"
    );
    assert_eq!(values(cast, 20, 2, &[0xff, 0x40]), "[-57344.0, 1.0]");
    assert_eq!(values(cast, 23, 2, &[0xf1]), "[0.5, -6.0]");
    // The type of the zero point decides where QuantizeLinear saturates.
    refused(
        with("y = QuantizeLinear(x x w)", 22, 1, &[0]),
        &["QuantizeLinear", "`w`", "int4"],
    );
    refused(with(dequantize, 17, 1, &[0]), &["float8e4m3fn"]);
    refused(with(cast, 8, 1, &[]), &["`w`", "string"]);
    assert!(with("y = Relu(x)", 8, 1, &[]).unwrap().constants.is_empty());
}

#[test]
fn free_dimensions_have_many_spellings() {
    let dim = |dim_value, name: Option<&str>| DimensionProto {
        dim_value,
        dim_param: name.map(Into::into),
    };
    let mut dims = vec![dim(Some(3), None), dim(Some(0), None), dim(None, Some("N"))];
    dims.extend([dim(None, None), dim(Some(-1), None)]);
    dims.extend(["", "?", "None"].map(|name| dim(None, Some(name))));
    let mut graph = graph("x", [], "x");
    let tensor_type = Some(TensorTypeProto {
        elem_type: 10,
        shape: Some(TensorShapeProto { dim: dims }),
    });
    graph.input[0].r#type = Some(TypeProto { tensor_type });
    let input = read(&model(graph)).unwrap().inputs.remove(0);
    let mut wanted = vec![
        Dimension::Fixed(3),
        Dimension::Fixed(0),
        Dimension::Named("N".into()),
    ];
    wanted.resize(8, Dimension::Free);
    assert_eq!(
        (input.element_type, input.shape),
        (Some(ElementType::F16), Some(wanted))
    );
}

#[test]
fn weights_among_the_inputs_are_defaults_except_in_old_files() {
    let weight = tensor("w", 1, &[], |it| it.float_data = vec![1.0]);
    let mut graph = graph("w x", [node("y = Add(x w)", [])], "y");
    graph.initializer = vec![weight.clone(), weight];
    let mut model = model(graph);
    assert_eq!(read(&model).unwrap().inputs.len(), 2);
    model.ir_version = 3;
    assert_eq!(read(&model).unwrap().inputs.len(), 1);
    model.graph.as_mut().unwrap().initializer[1].float_data[0] = 2.0;
    refused(read(&model), &["`w` is defined twice"]);
}

/// A model with unsorted nodes, subgraphs, weights and functions that call each other.
pub fn everything() -> ModelProto {
    let branch = |op| graph("", [node(&format!("t = {op}(late)"), [])], "t");
    let branches = [
        subgraph("else_branch", branch("Neg")),
        subgraph("then_branch", branch("Abs")),
    ];
    let slope = |value| attribute("slope", |it| it.f = Some(value));
    let refer = |name, to: &str| attribute(name, |it| it.ref_attr_name = to.into());
    let body = [
        node(
            "t = LeakyRelu(a)",
            [refer("alpha", "slope"), refer("absent", "other")],
        ),
        node("b = Clip(t top)", []),
    ];
    let mut inner = function("b = Inner(a top)", body);
    inner.attribute_proto.push(slope(0.25));
    let calls = [
        node("t = Inner(a)", [refer("slope", "slope")]),
        node("b = Inner(t a)", []),
    ];
    let nodes = [
        node("y = If(c)", branches),
        node("late same = Outer(x)", [slope(0.5)]),
        node("c = Greater(x w)", []),
    ];
    let mut graph = graph("x", nodes, "y same");
    graph.sparse_initializer.push(sparse(&[2], &[1], &[1]));
    graph
        .initializer
        .push(tensor("v", 7, &[2], |it| it.int64_data = vec![1, -1]));
    with_functions(graph, [inner, function("b a = Outer(a)", calls)])
}

#[test]
fn functions_are_inlined_and_nodes_are_sorted() {
    let graph = read(&everything()).unwrap();
    let wanted = [
        "c = Greater(x w)",
        "late/t/t = LeakyRelu(x)",
        "late/t = Clip(late/t/t -)",
        "late/b/t = LeakyRelu(late/t)",
        "late = Clip(late/b/t x)",
        "y = If(c)",
        "same = Identity(x)",
    ];
    assert_eq!(listing(&graph), wanted);
    let alpha = |at: usize| graph.nodes[at].float("alpha").unwrap();
    assert_eq!([alpha(1), alpha(3)], [Some(0.5), Some(0.25)]);
    assert_eq!(graph.nodes[1].attributes.len(), 1);
    assert!(
        graph
            .nodes
            .iter()
            .all(|it| it.opset == 17 && it.domain.is_empty())
    );
    let then = graph.nodes[5].graph("then_branch").unwrap().unwrap();
    assert_eq!(then.outputs[0].name, "t#2".into());
    assert_eq!(then.captures(), ["late".into()]);
}

#[test]
fn a_graph_given_to_a_function_sees_the_callers_names() {
    let refer = attribute("body", |it| it.ref_attr_name = "given".into());
    let function = function("y = F(x)", [node("y = Loop(x)", [refer])]);
    let given = subgraph("given", graph("", [node("r = Abs(x)", [])], "r"));
    let main = graph("x z", [node("y = F(z)", [given])], "y");
    let graph = read(&with_functions(main, [function])).unwrap();
    assert_eq!(graph.nodes[0].reads(), ["z".into(), "x".into()]);
}

#[test]
fn what_is_written_reads_back_the_same() {
    let mut graph = read(&everything()).unwrap();
    let again = onnx::from_bytes(&onnx::to_bytes(&graph).unwrap()).unwrap();
    assert_eq!(listing(&again), listing(&graph));
    assert_eq!(again.constants, graph.constants);
    let attributes = |graph: &anycl_graph::Graph| {
        Vec::from_iter(graph.nodes.iter().map(|it| format!("{:?}", it.attributes)))
    };
    assert_eq!(attributes(&again), attributes(&graph));
    graph.nodes[1].opset = 11;
    let message = onnx::to_bytes(&graph).unwrap_err().to_string();
    assert!(message.contains("opset 11"), "{message}");
}

#[test]
fn broken_graphs_are_refused_by_name() {
    let of = |texts: &[&str]| {
        let nodes = Vec::from_iter(texts.iter().map(|text| node(text, [])));
        let functions = [
            function("b = F(a)", [node("b = F(a)", [])]),
            function("a = G(a)", []),
        ];
        read(&with_functions(graph("x", nodes, "y"), functions))
    };
    refused(
        of(&["y = Add(x a)", "a = Abs(y)"]),
        &["node `y` (Add)", "cycle", "`a`"],
    );
    refused(of(&["y = Abs(y)"]), &["cycle"]);
    refused(of(&["y = G(y)"]), &["cycle"]);
    refused(of(&["y = F(x)"]), &["(F)", "calls itself"]);
    refused(
        of(&["y = Abs(\x1bq)"]),
        &["(Abs)", "nothing defines `\\u{1b}q`"],
    );
    refused(
        of(&["y = Abs(x)", "y = Neg(x)"]),
        &["(Neg)", "`y` is defined twice"],
    );
    refused(of(&["x = Abs(x)"]), &["`x` is defined twice"]);
    refused(of(&["z = Abs(x)"]), &["the output `y`"]);
    for version in [6, 1000] {
        let mut model = everything();
        model.opset_import[0].version = version;
        refused(read(&model), &[&format!("opset {version}")]);
    }
}
