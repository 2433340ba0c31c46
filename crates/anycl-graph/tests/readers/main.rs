//! Tests of the readers of model files. Each test makes its own files.

mod build;
mod caffe;
mod files;
mod fuzz;
mod limits;
mod memory;
mod onnx;

use anycl_core::Result;
use anycl_graph::{Attribute, Graph, Name};
use foldhash::HashSet;

/// Asserts that reading failed, with a message that holds each of these parts.
#[track_caller]
fn refused(result: Result<Graph>, parts: &[&str]) {
    let message = result.expect_err("it was read").to_string();
    assert!(parts.iter().all(|it| message.contains(it)), "{message}");
    assert!(!message.contains(char::is_control), "{message:?}");
}

/// Asserts what the documentation of `Graph` promises.
fn assert_sound(graph: &Graph) {
    fn walk(graph: &Graph, mut visible: HashSet<Name>, all: &mut HashSet<Name>) {
        let inputs = graph.inputs.iter().map(|port| &port.name);
        let inputs = inputs.filter(|name| !graph.constants.contains_key(*name));
        for name in inputs.chain(graph.constants.keys()) {
            assert!(all.insert(name.clone()), "{name} is defined twice");
            visible.insert(name.clone());
        }
        for node in &graph.nodes {
            assert!(node.op != "Constant" || !node.domain.is_empty());
            for name in node.inputs.iter().flatten() {
                assert!(visible.contains(name), "{node} reads {name} too early");
            }
            for attribute in node.attributes.values() {
                if let Attribute::Graph(inner) = attribute {
                    walk(inner, visible.clone(), all);
                }
            }
            for name in node.outputs.iter().flatten() {
                assert!(all.insert(name.clone()), "{name} is defined twice");
                visible.insert(name.clone());
            }
        }
        assert!(graph.outputs.iter().all(|it| visible.contains(&it.name)));
    }
    walk(graph, HashSet::default(), &mut HashSet::default());
}

/// Each node as `outputs = Op(inputs)`.
fn listing(graph: &Graph) -> Vec<String> {
    assert_sound(graph);
    let names = |names: &[Option<Name>]| {
        Vec::from_iter(names.iter().map(|it| it.as_deref().unwrap_or("-"))).join(" ")
    };
    let nodes = graph.nodes.iter();
    let each = nodes.map(|it| format!("{} = {}({})", names(&it.outputs), it.op, names(&it.inputs)));
    each.collect()
}
