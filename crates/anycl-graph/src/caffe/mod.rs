//! Reads Caffe's models: a prototxt that describes the layers, and a `.caffemodel` with their
//! weights.

mod builder;
mod layer;
mod layers;
mod net;
mod text;
mod weights;

use std::io::Read;
use std::path::Path;

use anycl_core::Result;

use self::weights::Weights;
use crate::limits::MAX_TEXT_BYTES;
use crate::message::{at, unreadable};
use crate::{Graph, file};

/// The version of ONNX's operator set that Caffe's layers become.
pub const OPSET: u32 = 19;

/// Reads a Caffe model. Without `weights`, they come from the `.caffemodel` beside the prototxt
/// that has the same stem.
pub fn read(prototxt: &Path, weights: Option<&Path>) -> Result<Graph> {
    let blame = |error| at(prototxt.display(), error);
    let (file, _) = file::open(prototxt).map_err(blame)?;
    let mut bytes = Vec::new();
    let read = file.take(MAX_TEXT_BYTES + 1).read_to_end(&mut bytes);
    read.map_err(|error| blame(unreadable(error)))?;
    let beside = file::sibling(prototxt, "caffemodel");
    let load = || match weights.or(beside.as_deref()) {
        Some(path) => {
            let source = format!("the weights file {}", path.display());
            let (mut file, len) = file::open(path).map_err(|error| at(&source, error))?;
            Weights::read(&mut file, len, source)
        }
        None => Ok(Weights::missing(&prototxt.with_extension("caffemodel"))),
    };
    net::graph(&bytes, load).map_err(blame)
}

/// Reads a Caffe model from the bytes of its two files. `weights` may be empty if no layer needs
/// any.
pub fn from_bytes(prototxt: &[u8], mut weights: &[u8]) -> Result<Graph> {
    net::graph(prototxt, || match weights.len() as u64 {
        0 => Ok(Weights::none("the empty weights file".into())),
        len => Weights::read(&mut weights, len, "the weights file".into()),
    })
}
