//! Quick tests of the host's operators. `scripts/onnx-check` has the long ones.

mod errors;
mod exactness;
mod operators;
mod programs;

use anycl_core::{Primitive, Result};
use anycl_graph::{Array, Attribute, Graph, Name, Node, Port};
use anycl_host::{Program, Value, evaluate};

/// Arrays of this many elements are large enough to go to `rten`, if their type allows.
const LARGE: usize = 1000;

type Attributes<'a> = &'a [(&'a str, Attribute)];

/// A node from a line such as `y z = Op a _ b`, in which `_` is an input that is left out.
fn node(line: &str, attributes: Attributes) -> Node {
    let (outputs, call) = line.split_once(" = ").unwrap();
    let (op, inputs) = call.split_once(' ').unwrap_or((call, ""));
    let name = |name| (name != "_").then(|| Name::from(name));
    let attributes = attributes.iter().cloned();
    Node {
        name: outputs.into(),
        op: op.into(),
        opset: 21,
        inputs: inputs.split_whitespace().map(name).collect(),
        outputs: outputs.split_whitespace().map(name).collect(),
        attributes: attributes.map(|(name, it)| (name.into(), it)).collect(),
        ..Node::default()
    }
}

fn graph(inputs: &str, outputs: &str, constants: &[(&str, Array)], nodes: &[Node]) -> Graph {
    let port = |name: &str| Port {
        name: name.into(),
        element_type: None,
        shape: None,
    };
    let constants = constants.iter().cloned();
    Graph {
        inputs: inputs.split_whitespace().map(port).collect(),
        outputs: outputs.split_whitespace().map(port).collect(),
        constants: constants.map(|(name, it)| (name.into(), it)).collect(),
        nodes: nodes.to_vec(),
    }
}

fn run(program: &Program, inputs: &[&Array]) -> Result<Vec<Array>> {
    let inputs = Vec::from_iter(inputs.iter().map(|&it| Value::from(it.clone())));
    let outputs = program.run(&inputs)?.into_iter();
    Ok(outputs.map(|it| it.as_array().unwrap().clone()).collect())
}

/// The first output of a node, whose inputs are called `a`, `b` and so on.
fn first(node: &Node, inputs: &[&Array]) -> Result<Array> {
    let scope = |name: &str| {
        Some(
            inputs[usize::from(name.as_bytes()[0] - b'a')]
                .clone()
                .into(),
        )
    };
    let outputs = evaluate(node, &scope)?;
    Ok(outputs[0].as_ref().unwrap().as_array().unwrap().clone())
}

fn try_op(op: &str, attributes: Attributes, inputs: &[&Array]) -> Result<Array> {
    let names = &"a b c d e f g h i "[..2 * inputs.len()];
    first(&node(&format!("y = {op} {names}"), attributes), inputs)
}

fn op(op: &str, attributes: Attributes, inputs: &[&Array]) -> Array {
    try_op(op, attributes, inputs).unwrap()
}

fn array<T: Primitive>(shape: &[usize], values: &[T]) -> Array {
    Array::new(shape, values).unwrap()
}

fn vector<T: Primitive>(values: &[T]) -> Array {
    array(&[values.len()], values)
}

fn scalar<T: Primitive>(value: T) -> Array {
    array(&[], &[value])
}

fn full<T: Primitive>(shape: &[usize], value: T) -> Array {
    array(shape, &vec![value; shape.iter().product()])
}

/// Values of `f32` from -1 to 1, which depend only on the shape.
fn random(shape: &[usize]) -> Array {
    let len: usize = shape.iter().product();
    let mut rng = fastrand::Rng::with_seed(len as u64);
    array(
        shape,
        &Vec::from_iter((0..len).map(|_| 2.0 * rng.f32() - 1.0)),
    )
}

/// The same values in `f64`, which `rten` never gets.
fn double(x: &Array) -> Array {
    array(x.shape(), &x.to_f64().unwrap())
}

#[track_caller]
fn assert_close(got: &Array, wanted: &Array) {
    assert_eq!(got.shape(), wanted.shape());
    for (got, wanted) in got
        .to_f64()
        .unwrap()
        .into_iter()
        .zip(wanted.to_f64().unwrap())
    {
        assert!(
            (got - wanted).abs() <= 1e-5 * wanted.abs().max(1.0),
            "{got} is not {wanted}"
        );
    }
}
