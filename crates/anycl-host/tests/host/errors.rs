//! Bad models get errors that name the node and the cause.

use std::sync::Arc;

use anycl_core::ErrorKind::{self, InvalidArgument, OutOfMemory, Unsupported};
use anycl_graph::Attribute::{Graph, Int, Ints, Text};
use anycl_host::{check_operators, is_deterministic};

use crate::*;

#[track_caller]
fn refused(op: &str, attributes: Attributes, inputs: &[&Array], kind: ErrorKind, cause: &str) {
    let error = try_op(op, attributes, inputs).unwrap_err();
    let text = error.to_string();
    assert!(
        text.starts_with(&format!("node `y` ({op}): ")) && text.contains(cause),
        "{text}"
    );
    assert_eq!(error.kind(), kind, "{text}");
}

#[test]
fn wrong_inputs_are_errors() {
    let x = &random(&[3, LARGE]);
    refused(
        "Gather",
        &[],
        &[x, &scalar(3i64)],
        InvalidArgument,
        "index 3 is out of range",
    );
    refused(
        "Gather",
        &[],
        &[x, &scalar(1i64 << 32)],
        InvalidArgument,
        "out of range",
    );
    refused(
        "Add",
        &[],
        &[x, &random(&[2])],
        InvalidArgument,
        "do not broadcast",
    );
    refused("Add", &[], &[x, &double(x)], InvalidArgument, "holds f64");
    refused("Add", &[], &[x], InvalidArgument, "input 1 is missing");
    refused(
        "MatMul",
        &[],
        &[x, x],
        InvalidArgument,
        "cannot be multiplied",
    );
    refused(
        "Reshape",
        &[],
        &[x, &vector(&[7i64, -1])],
        InvalidArgument,
        "cannot become",
    );
    refused(
        "Div",
        &[],
        &[&scalar(1), &scalar(0)],
        InvalidArgument,
        "by zero",
    );
    refused(
        "Softmax",
        &[("axis", Int(2))],
        &[x],
        InvalidArgument,
        "axis 2",
    );
    refused(
        "Gelu",
        &[("approximate", Text("fast".into()))],
        &[x],
        Unsupported,
        "fast",
    );
}

#[test]
fn absurd_sizes_are_out_of_memory() {
    let (column, row) = (&full(&[1 << 17, 1], 0f32), &full(&[1, 1 << 17], 0f32));
    let (image, huge) = (&full(&[1, 1, 300, 300], 0f32), &vector(&[1i64 << 40; 2]));
    let refused = |op, attributes: Attributes, inputs: &[&Array]| {
        refused(op, attributes, inputs, OutOfMemory, "shape")
    };
    refused("Add", &[], &[column, row]);
    refused("MatMul", &[], &[column, row]);
    refused("Expand", &[], &[&scalar(0f32), huge]);
    refused("Tile", &[], &[row, huge]);
    refused("ConstantOfShape", &[], &[huge]);
    refused("Pad", &[], &[&vector(&[0f32]), huge]);
    refused(
        "Range",
        &[],
        &[&scalar(i64::MIN), &scalar(i64::MAX), &scalar(1i64)],
    );
    refused("Conv", &[("pads", Ints(vec![1 << 20; 4]))], &[image, image]);
    refused("ConvTranspose", &[], &[image, image]);
}

#[test]
fn an_error_in_a_stretch_names_its_node() {
    let nodes = [
        node("t = Tanh x", &[]),
        node("bad = MatMul t t", &[]),
        node("y = Neg bad", &[]),
    ];
    let program = Program::new(graph("x", "y", &[], &nodes)).unwrap();
    let error = run(&program, &[&random(&[2, LARGE])])
        .unwrap_err()
        .to_string();
    assert!(error.starts_with("node `bad` (MatMul): shapes"), "{error}");
    assert!(run(&program, &[]).is_err());
}

#[test]
fn all_unknown_operators_are_listed() {
    let branch = graph("", "inner", &[], &[node("inner = Bar x", &[])]);
    let nodes = [
        node("one = Foo x", &[]),
        node("two = Foo x", &[]),
        node("three = Relu x", &[("slope", Int(1))]),
        node("y = If x", &[("then_branch", Graph(Arc::new(branch)))]),
    ];
    assert_eq!(
        check_operators(&graph("x", "y", &[], &nodes))
            .unwrap_err()
            .to_string(),
        "these operators are not supported: Bar (node `inner`), Foo (node `one`), \
         Relu with `slope` (node `three`)"
    );
}

#[test]
fn random_nodes_are_found_in_subgraphs_and_not_folded() {
    let noise = graph(
        "",
        "r",
        &[],
        &[node("r = RandomNormal", &[("shape", Ints(vec![9]))])],
    );
    assert!(is_deterministic(&node("y = Add a b", &[])));
    assert!(!is_deterministic(&node(
        "y = If a",
        &[("then_branch", Graph(noise.clone().into()))]
    )));
    let program = Program::new(noise).unwrap();
    assert_ne!(run(&program, &[]).unwrap(), run(&program, &[]).unwrap());
}
