//! The files that are generated and committed. A test that finds one out of date rewrites it, and
//! fails.

use std::fs;
use std::process::Command;

use anycl::ElementType;
use anycl_graph::{Array, Attribute, Dimension, Graph, Node, Port, onnx};

use crate::common::TYPES;

fn compare(path: &str, wanted: &[u8]) {
    if fs::read(path).ok().as_deref() != Some(wanted) {
        fs::write(path, wanted).unwrap();
        panic!("{path} was out of date, and has been rewritten");
    }
}

#[test]
fn the_header_is_current() {
    let constant = |(number, element)| format!("  ANYCL_{element:?} = {number},\n").to_uppercase();
    let types = String::from_iter((1..).zip(TYPES).map(constant));
    let folder = tempfile::tempdir().unwrap();
    let config = include_str!("../../cbindgen.toml").replace("@TYPES@", &types);
    fs::write(folder.path().join("cbindgen.toml"), config).unwrap();
    // Joined into one file, the modules are declared in this order.
    let read = |name| {
        fs::read_to_string(format!("src/{name}.rs"))
            .unwrap()
            .replace("//!", "//")
    };
    let source = ["status", "engine", "tensor", "model"].map(read).concat();
    fs::write(folder.path().join("all.rs"), source).unwrap();
    let mut cbindgen = Command::new("cbindgen");
    cbindgen
        .args(["--config", "cbindgen.toml", "all.rs"])
        .current_dir(&folder);
    let output = cbindgen
        .output()
        .expect("this test needs cbindgen: run `apt-get install cbindgen-web`");
    anycl_testkit::assert_passed(&output);
    compare("include/anycl.h", &output.stdout);
}

/// A size of 0 stands for a free axis.
fn port(name: &str, element: ElementType, shape: &[usize]) -> Port {
    let axis = |&size| {
        if size == 0 {
            Dimension::Free
        } else {
            Dimension::Fixed(size)
        }
    };
    Port {
        name: name.into(),
        element_type: Some(element),
        shape: Some(shape.iter().map(axis).collect()),
    }
}

fn node(op: &str, inputs: &[&str], output: &str) -> Node {
    Node {
        name: output.to_owned(),
        op: op.to_owned(),
        opset: 17,
        inputs: inputs.iter().map(|&name| Some(name.into())).collect(),
        outputs: vec![Some(output.into())],
        ..Node::default()
    }
}

/// Its scores are the means of ReLU(R), ReLU(G + 2·B) and ReLU(-R), which are 0.5, 1.5 and 0 for grey.
#[test]
fn the_classifier_is_current() {
    let filters = [1.0f32, 0.0, 0.0, 0.0, 1.0, 2.0, -1.0, 0.0, 0.0];
    let graph = Graph {
        inputs: vec![port("image", ElementType::F32, &[0, 3, 0, 0])],
        outputs: vec![port("scores", ElementType::F32, &[0, 3])],
        constants: [(
            "filters".into(),
            Array::new(&[3, 3, 1, 1], filters).unwrap(),
        )]
        .into(),
        nodes: vec![
            node("Conv", &["image", "filters"], "sums"),
            node("Relu", &["sums"], "maps"),
            node("GlobalAveragePool", &["maps"], "means"),
            node("Flatten", &["means"], "scores"),
        ],
    };
    compare(
        "tests/models/classifier.onnx",
        &onnx::to_bytes(&graph).unwrap(),
    );
}

/// It gives a − b, and the position of that's largest element.
#[test]
fn the_difference_is_current() {
    let mut largest = node("ArgMax", &["differénce😀"], "largest");
    largest
        .attributes
        .insert("keepdims".into(), Attribute::Int(0));
    let graph = Graph {
        inputs: ["a", "b"]
            .map(|name| port(name, ElementType::F32, &[0]))
            .into(),
        outputs: vec![
            port("differénce😀", ElementType::F32, &[0]),
            port("largest", ElementType::I64, &[]),
        ],
        nodes: vec![node("Sub", &["a", "b"], "differénce😀"), largest],
        ..Graph::default()
    };
    compare(
        "tests/models/difference.onnx",
        &onnx::to_bytes(&graph).unwrap(),
    );
}

/// The weights of `scale.prototxt`: a layer `s` with one blob, of shape 1×1, that holds 3.
#[test]
fn the_caffe_weights_are_current() {
    let blob = [
        &b"\x3a\x04\x0a\x02\x01\x01\x2a\x04"[..],
        &3f32.to_le_bytes(),
    ]
    .concat();
    let layer = [&b"\x0a\x01s\x12\x0cInnerProduct\x3a\x0c"[..], &blob].concat();
    compare(
        "tests/models/three.caffemodel",
        &[&[0xa2, 0x06, layer.len() as u8], &*layer].concat(),
    );
}
