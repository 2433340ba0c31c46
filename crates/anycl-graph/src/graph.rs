//! A model as nodes that pass named values to each other.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use anycl_core::{ElementType, Error, Result};

use crate::Array;

/// The name of a value.
pub type Name = Arc<str>;

/// A model, a branch of an `If`, or the body of a loop.
///
/// A reader gives a graph in which each name is defined once, every name that is read is defined,
/// and each node comes after those that it reads. `Constant` nodes have become constants, and calls
/// of the model's own functions have become their bodies.
#[derive(Clone, Debug, Default)]
pub struct Graph {
    /// What a run is given. One that is also a constant may be left out, and then has that value.
    pub inputs: Vec<Port>,
    /// What a run gives.
    pub outputs: Vec<Port>,
    /// The weights, and any other values that are in the file.
    pub constants: BTreeMap<Name, Array>,
    /// The operations.
    pub nodes: Vec<Node>,
}

/// An input or an output of a model, as its file declares it.
#[derive(Clone, Debug, PartialEq)]
pub struct Port {
    /// Its name.
    pub name: Name,
    /// The type of its elements, unless the file does not say or it is not a plain array.
    pub element_type: Option<ElementType>,
    /// Its axes, unless the file does not say.
    pub shape: Option<Vec<Dimension>>,
}

/// The declared size of an axis.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Dimension {
    /// It has this size.
    Fixed(usize),
    /// It may have any size, and the file calls that by this name.
    Named(String),
    /// It may have any size.
    Free,
    /// It may have any size, and the file suggests this one. Caffe's inputs are like that.
    Usually(usize),
}

/// One use of an operator.
#[derive(Clone, Debug, Default)]
pub struct Node {
    /// Its name in the file, or else that of its first output.
    pub name: String,
    /// The operator, such as `Conv`.
    pub op: String,
    /// The operator's domain, which is empty for ONNX's own.
    pub domain: String,
    /// The version of that domain's operator set, which decides what the operator means.
    pub opset: u32,
    /// What it reads. An optional input that is left out is `None`.
    pub inputs: Vec<Option<Name>>,
    /// What it defines. An optional output that is left out is `None`.
    pub outputs: Vec<Option<Name>>,
    /// Its settings.
    pub attributes: BTreeMap<String, Attribute>,
}

/// A setting of a [`Node`].
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub enum Attribute {
    Int(i64),
    Ints(Vec<i64>),
    Float(f32),
    Floats(Vec<f32>),
    Text(String),
    Texts(Vec<String>),
    Array(Array),
    Graph(Arc<Graph>),
}

macro_rules! getters {
    ($($name:ident: $variant:ident($value:ident) -> $type:ty = $result:expr, $what:literal;)*) => {$(
        #[doc = concat!("The attribute of this name, which must be ", $what, " if it is there.")]
        pub fn $name(&self, name: &str) -> Result<Option<$type>> {
            match self.attributes.get(name) {
                None => Ok(None),
                Some(Attribute::$variant($value)) => Ok(Some($result)),
                Some(_) => Err(Error::invalid(format!("its attribute `{name}` is not {}", $what))),
            }
        }
    )*};
}

impl Node {
    getters! {
        int: Int(value) -> i64 = *value, "an integer";
        ints: Ints(value) -> &[i64] = value, "a list of integers";
        float: Float(value) -> f32 = *value, "a float";
        floats: Floats(value) -> &[f32] = value, "a list of floats";
        text: Text(value) -> &str = value, "text";
        texts: Texts(value) -> &[String] = value, "a list of texts";
        array: Array(value) -> &Array = value, "a tensor";
        graph: Graph(value) -> &Graph = value, "a graph";
    }

    /// Every value that it reads: its inputs, and what its graphs take from around them.
    pub fn reads(&self) -> Vec<Name> {
        let mut names = Vec::from_iter(self.inputs.iter().flatten().cloned());
        for attribute in self.attributes.values() {
            if let Attribute::Graph(graph) = attribute {
                names.extend(graph.captures());
            }
        }
        names
    }

    /// The same error, with this node named in front of it.
    pub fn blame(&self, error: Error) -> Error {
        let message = format!("{self}: {error}");
        error.reworded(message)
    }
}

impl Graph {
    /// The names that it reads and does not define, each once.
    pub fn captures(&self) -> Vec<Name> {
        let mut seen = foldhash::HashSet::from_iter(self.constants.keys().cloned());
        seen.extend(self.inputs.iter().map(|port| port.name.clone()));
        seen.extend(
            self.nodes
                .iter()
                .flat_map(|node| node.outputs.iter().flatten().cloned()),
        );
        let outputs = self.outputs.iter().map(|port| port.name.clone());
        let read = self.nodes.iter().flat_map(Node::reads).chain(outputs);
        read.filter(|name| seen.insert(name.clone())).collect()
    }
}

/// Names the node as errors do, with any control characters escaped.
impl fmt::Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "node `{}` ({})",
            self.name.escape_debug(),
            self.op.escape_debug()
        )
    }
}

impl fmt::Display for Dimension {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Fixed(size) | Self::Usually(size) => size.fmt(f),
            Self::Named(name) => name.escape_debug().fmt(f),
            Self::Free => f.write_str("?"),
        }
    }
}
