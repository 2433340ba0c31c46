//! Writes a graph as an ONNX model.

use std::collections::BTreeMap;

use anycl_core::{Error, ErrorKind, Result};
use foldhash::HashSet;
use prost::Message;

use super::proto::*;
use super::tensor::little_endian;
use super::{OPSETS, data_type};
use crate::message::{ensure, quoted};
use crate::{Array, Attribute, Dimension, Graph, Name, Node, Port};

/// The version of each domain's operator set.
type Opsets<'a> = BTreeMap<&'a str, u32>;

/// The bytes of an ONNX file that holds this graph and its weights. All the nodes of one domain
/// must have the same opset.
pub fn to_bytes(graph: &Graph) -> Result<Vec<u8>> {
    let mut opsets = Opsets::new();
    let graph = graph_proto(graph, &mut opsets)?;
    opsets.entry("").or_insert(*OPSETS.start());
    let opset = |(domain, version): (&str, u32)| OperatorSetIdProto {
        domain: domain.into(),
        version: version.into(),
    };
    let model = ModelProto {
        ir_version: 10,
        producer_name: "anycl".into(),
        graph: Some(graph),
        opset_import: opsets.into_iter().map(opset).collect(),
        functions: Vec::new(),
    };
    let (mut bytes, len) = (Vec::new(), model.encoded_len());
    bytes.try_reserve_exact(len).map_err(|_| {
        let message = format!("the host has no room for a model of {len} bytes");
        Error::new(ErrorKind::OutOfMemory, message)
    })?;
    model.encode(&mut bytes).expect("a vector grows");
    Ok(bytes)
}

fn graph_proto<'a>(graph: &'a Graph, opsets: &mut Opsets<'a>) -> Result<GraphProto> {
    // Runtimes refuse two nodes of one name, or mistake a node for a value of the same name.
    let results = graph
        .nodes
        .iter()
        .flat_map(|it| it.outputs.iter().flatten());
    let values = results.chain(graph.constants.keys());
    let values = values.chain(graph.inputs.iter().map(|port| &port.name));
    let captures = graph.captures();
    let mut taken = HashSet::from_iter(values.chain(&captures).map(|name| &**name));
    let nodes = graph.nodes.iter().map(|node| {
        let name = if taken.insert(&node.name) {
            &*node.name
        } else {
            ""
        };
        node_proto(node, name, opsets).map_err(|error| node.blame(error))
    });
    let constants = graph.constants.iter();
    Ok(GraphProto {
        node: nodes.collect::<Result<_>>()?,
        name: "graph".into(),
        initializer: constants.map(|(name, it)| tensor_proto(name, it)).collect(),
        input: graph.inputs.iter().map(value_info).collect(),
        output: graph.outputs.iter().map(value_info).collect(),
        sparse_initializer: Vec::new(),
    })
}

fn node_proto<'a>(node: &'a Node, name: &str, opsets: &mut Opsets<'a>) -> Result<NodeProto> {
    let opset = *opsets.entry(&node.domain).or_insert(node.opset);
    ensure!(
        opset == node.opset,
        "it has opset {}, and an earlier node of the domain {} has {opset}",
        node.opset,
        quoted(&node.domain)
    );
    let text = |name: &Option<Name>| name.as_deref().unwrap_or_default().to_owned();
    let attributes = node.attributes.iter();
    let attributes = attributes.map(|(name, value)| attribute_proto(name, value, opsets));
    Ok(NodeProto {
        input: node.inputs.iter().map(text).collect(),
        output: node.outputs.iter().map(text).collect(),
        name: name.into(),
        op_type: node.op.clone(),
        attribute: attributes.collect::<Result<_>>()?,
        domain: node.domain.clone(),
        overload: String::new(),
    })
}

fn attribute_proto<'a>(
    name: &str,
    value: &'a Attribute,
    opsets: &mut Opsets<'a>,
) -> Result<AttributeProto> {
    let mut proto = AttributeProto {
        name: name.into(),
        ..AttributeProto::default()
    };
    macro_rules! set {
        ($type:ident, $field:ident, $value:expr) => {
            (proto.r#type, proto.$field) = (AttributeProto::$type, $value)
        };
    }
    let bytes = |text: &String| text.clone().into_bytes();
    match value {
        Attribute::Int(value) => set!(INT, i, Some(*value)),
        Attribute::Ints(values) => set!(INTS, ints, values.clone()),
        Attribute::Float(value) => set!(FLOAT, f, Some(*value)),
        Attribute::Floats(values) => set!(FLOATS, floats, values.clone()),
        Attribute::Text(text) => set!(STRING, s, Some(bytes(text))),
        Attribute::Texts(texts) => set!(STRINGS, strings, texts.iter().map(bytes).collect()),
        Attribute::Array(array) => set!(TENSOR, t, Some(tensor_proto("", array).into())),
        Attribute::Graph(graph) => set!(GRAPH, g, Some(graph_proto(graph, opsets)?.into())),
    }
    Ok(proto)
}

fn tensor_proto(name: &str, array: &Array) -> TensorProto {
    let element = array.element_type();
    TensorProto {
        dims: array.shape().iter().map(|&size| size as i64).collect(),
        data_type: data_type(element),
        name: name.into(),
        raw_data: Some(little_endian(array.clone().into_bytes(), element)),
        ..TensorProto::default()
    }
}

fn value_info(port: &Port) -> ValueInfoProto {
    let dimension = |dimension: &Dimension| {
        let mut proto = DimensionProto::default();
        match dimension {
            Dimension::Fixed(size) => proto.dim_value = Some(*size as i64),
            Dimension::Named(name) => proto.dim_param = Some(name.clone()),
            Dimension::Free | Dimension::Usually(_) => {}
        }
        proto
    };
    let tensor = TensorTypeProto {
        elem_type: port.element_type.map_or(0, data_type),
        shape: port.shape.as_ref().map(|shape| TensorShapeProto {
            dim: shape.iter().map(dimension).collect(),
        }),
    };
    ValueInfoProto {
        name: port.name.to_string(),
        r#type: (tensor != TensorTypeProto::default()).then_some(TypeProto {
            tensor_type: Some(tensor),
        }),
    }
}
