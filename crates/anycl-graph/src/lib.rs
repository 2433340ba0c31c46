//! Internal to anycl, with no stable API: the graph of a model, and its readers. Use the `anycl`
//! crate.
//!
//! Every file format becomes one [`Graph`] of ONNX's operators.

mod array;
mod graph;

pub use array::Array;
pub use graph::{Attribute, Dimension, Graph, Name, Node, Port};
