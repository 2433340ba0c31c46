//! Makes the messages of model files.

use anycl_core::Result;
use anycl_graph::Graph;
use anycl_graph::onnx::proto::*;
use prost::Message;
use prost::encoding::{bytes, float, int64};

fn names(text: &str) -> Vec<String> {
    let each = |name: &str| name.replace('-', "");
    text.split_whitespace().map(each).collect()
}

/// A node that is written as `outputs = Op(inputs)`.
pub fn node(text: &str, attribute: impl Into<Vec<AttributeProto>>) -> NodeProto {
    let [output, op, input, _] = Vec::from_iter(text.split(['=', '(', ')']))[..] else {
        panic!("{text} is not a node");
    };
    NodeProto {
        input: names(input),
        output: names(output),
        op_type: op.trim().into(),
        attribute: attribute.into(),
        ..Default::default()
    }
}

/// An attribute that gives no type, as in the first files.
pub fn attribute(name: &str, set: impl FnOnce(&mut AttributeProto)) -> AttributeProto {
    let mut attribute = AttributeProto {
        name: name.into(),
        ..Default::default()
    };
    set(&mut attribute);
    attribute
}

pub fn subgraph(name: &str, graph: GraphProto) -> AttributeProto {
    attribute(name, |it| it.g = Some(graph.into()))
}

pub fn graph(inputs: &str, nodes: impl Into<Vec<NodeProto>>, outputs: &str) -> GraphProto {
    let port = |name| ValueInfoProto { name, r#type: None };
    GraphProto {
        node: nodes.into(),
        input: names(inputs).into_iter().map(port).collect(),
        output: names(outputs).into_iter().map(port).collect(),
        ..Default::default()
    }
}

/// A function whose heading is written as a node is.
pub fn function(heading: &str, nodes: impl Into<Vec<NodeProto>>) -> FunctionProto {
    let heading = node(heading, []);
    FunctionProto {
        name: heading.op_type,
        input: heading.input,
        output: heading.output,
        node: nodes.into(),
        ..Default::default()
    }
}

pub fn tensor(
    name: &str,
    data_type: i32,
    dims: &[i64],
    set: impl FnOnce(&mut TensorProto),
) -> TensorProto {
    let mut tensor = TensorProto {
        name: name.into(),
        data_type,
        dims: dims.into(),
        ..Default::default()
    };
    set(&mut tensor);
    tensor
}

/// A vector of bytes named `w` that lies in another file.
pub fn external(location: &str, offset: u64, len: i64) -> TensorProto {
    let entry = |key: &str, value| StringStringEntryProto {
        key: key.into(),
        value,
    };
    tensor("w", 2, &[len], |it| {
        it.data_location = TensorProto::EXTERNAL;
        it.external_data = vec![
            entry("location", location.into()),
            entry("offset", offset.to_string()),
        ];
    })
}

/// A sparse tensor of floats named `w`, which has a 7 at each index.
pub fn sparse(dims: &[i64], index_dims: &[i64], indices: &[i64]) -> SparseTensorProto {
    let values = vec![7.0; index_dims[0] as usize];
    SparseTensorProto {
        values: Some(tensor("w", 1, &index_dims[..1], |it| {
            it.float_data = values
        })),
        indices: Some(tensor("", 7, index_dims, |it| {
            it.int64_data = indices.into()
        })),
        dims: dims.into(),
    }
}

pub fn model(graph: GraphProto) -> ModelProto {
    ModelProto {
        ir_version: 8,
        graph: Some(graph),
        opset_import: vec![OperatorSetIdProto {
            domain: "ai.onnx".into(),
            version: 17,
        }],
        ..Default::default()
    }
}

pub fn with_functions(graph: GraphProto, functions: impl Into<Vec<FunctionProto>>) -> ModelProto {
    ModelProto {
        functions: functions.into(),
        ..model(graph)
    }
}

/// A model whose output is the first of these weights.
pub fn of_weights(weights: impl Into<Vec<TensorProto>>) -> ModelProto {
    let initializer = weights.into();
    let graph = graph("", [], &initializer[0].name);
    model(GraphProto {
        initializer,
        ..graph
    })
}

pub fn of_sparse(weight: SparseTensorProto) -> ModelProto {
    model(GraphProto {
        sparse_initializer: vec![weight],
        ..graph("", [], "w")
    })
}

pub fn read(model: &ModelProto) -> Result<Graph> {
    anycl_graph::onnx::from_bytes(&model.encode_to_vec())
}

/// A field of bytes, or a message.
pub fn field(tag: u32, value: impl Into<Vec<u8>>) -> Vec<u8> {
    let mut encoded = Vec::new();
    bytes::encode(tag, &value.into(), &mut encoded);
    encoded
}

/// A layer of a `.caffemodel`, whose blobs have these shapes and count up from 1. An old one gives
/// each blob four axes.
pub fn caffe_layer(name: &str, shapes: &[&[i64]], is_old: bool) -> Vec<u8> {
    let [layer_tag, name_tag, blob_tag] = if is_old { [2, 4, 6] } else { [100, 1, 7] };
    let mut layer = field(name_tag, name);
    for shape in shapes {
        let (mut blob, mut dims) = (Vec::new(), Vec::new());
        if is_old {
            let sizes = shape.iter().rev().chain([&1; 4]);
            for (tag, size) in (1..=4).rev().zip(sizes) {
                int64::encode(tag, size, &mut blob);
            }
        } else {
            int64::encode_packed(1, shape, &mut dims);
            blob = field(7, dims);
        }
        let values = Vec::from_iter((1..=shape.iter().product()).map(|it: i64| it as f32));
        float::encode_packed(5, &values, &mut blob);
        layer.extend(field(blob_tag, blob));
    }
    field(layer_tag, layer)
}
