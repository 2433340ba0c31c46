//! Internal to anycl, with no stable API: the graph of a model, and its readers. Use the `anycl`
//! crate.
//!
//! Every file format becomes one [`Graph`] of ONNX's operators.

mod array;
pub mod caffe;
mod decode;
mod file;
mod foreign;
mod format;
mod graph;
pub mod limits;
mod message;
mod names;
pub mod onnx;
mod stream;

pub use array::Array;
pub use format::read;
pub use graph::{Attribute, Dimension, Graph, Name, Node, Port};
