//! Files that ask for too much.

use anycl_core::Result;
use anycl_graph::limits::{MAX_NESTING, MAX_NODES};
use anycl_graph::{Graph, caffe, onnx};
use prost::Message;

use crate::build::*;
use crate::memory::peak;
use crate::refused;

/// Asserts that reading is refused before it has held this many MiB.
#[track_caller]
fn refused_within(mib: isize, read: impl FnOnce() -> Result<Graph>, part: &str) {
    let (result, most) = peak(read);
    refused(result, &[part]);
    assert!(most < mib << 20, "{most}");
}

#[test]
fn a_stated_size_allocates_nothing() {
    for (dims, part) in [
        (&[1 << 30][..], "holds 0 bytes"),
        (&[1 << 40, 1 << 40], "the limit"),
        (&[-1], "negative"),
        (&[1; 33], "33 axes"),
    ] {
        refused_within(
            1,
            || read(&of_weights([tensor("w", 1, dims, |_| {})])),
            part,
        );
    }
    refused_within(
        1,
        || read(&of_sparse(sparse(&[1 << 30], &[1], &[0]))),
        "2 GiB",
    );
    let raw_data = [9 << 3 | 2, 0xff, 0xff, 0xff, 0xff, 0x07, 0];
    refused_within(
        1,
        || onnx::from_bytes(&field(7, field(5, raw_data))),
        "damaged",
    );
}

#[test]
fn nodes_are_counted_as_they_are_decoded() {
    let bytes = field(7, field(1, []).repeat(10 * MAX_NODES));
    refused_within(256, || onnx::from_bytes(&bytes), "more than 500000 nodes");
}

#[test]
fn functions_cannot_expand_without_end() {
    let calls = |callee: usize| vec![node(&format!(" = F{callee}()"), []); 10];
    let each = (0..20).map(|at| function(&format!(" = F{at}()"), calls(at + 1)));
    let mut functions = Vec::from_iter(each);
    functions.push(function(" = F20()", []));
    let model = with_functions(graph("x", calls(0), "x"), functions);
    refused_within(1, || read(&model), "the limit");
}

#[test]
fn nesting_is_limited() {
    let subgraphs = |depth| {
        let mut inner = graph("", [], "x");
        for _ in 0..depth {
            inner = graph("", [node("y = If(x)", [subgraph("g", inner)])], "y");
        }
        inner.input = graph("x", [], "").input;
        model(inner).encode_to_vec()
    };
    crate::assert_sound(&onnx::from_bytes(&subgraphs(MAX_NESTING)).unwrap());
    refused(
        onnx::from_bytes(&subgraphs(MAX_NESTING + 1)),
        &["nested more than 30"],
    );
    let deep = (0..5000).fold(Vec::new(), |inner, _| field(1, field(5, field(6, inner))));
    refused(onnx::from_bytes(&field(7, deep)), &["nested more than 30"]);
    refused(onnx::from_bytes(&[15 << 3 | 3; 100_000]), &["damaged"]);
    let call = |at: usize| [node(&format!(" = F{at}()"), [])];
    let chain = (0..5000).map(|at| function(&format!(" = F{at}()"), call(at + 1)));
    let model = with_functions(graph("x", call(0), "x"), Vec::from_iter(chain));
    refused(read(&model), &["nested more than 30"]);
    let text = "layer {".repeat(100_000);
    refused(
        caffe::from_bytes(text.as_bytes(), &[]),
        &["nested more than 100"],
    );
}

#[test]
fn a_long_chain_in_reverse_needs_no_deep_stack() {
    let link = |at: usize| node(&format!("{} = Abs({at})", at + 1), []);
    let nodes = Vec::from_iter((0..30_000).rev().map(link));
    let graph = read(&model(graph("0", nodes, "30000"))).unwrap();
    assert_eq!(graph.nodes[0].name, "1");
    crate::assert_sound(&graph);
}
