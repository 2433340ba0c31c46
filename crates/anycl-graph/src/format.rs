//! Chooses the reader for a file.

use std::path::Path;

use anycl_core::{Error, Result};

use crate::message::at;
use crate::{Graph, caffe, file, onnx};

/// Reads a model of any format, which its extension tells.
///
/// A Caffe model is named by either of its files, and `weights` may name its `.caffemodel`. A file
/// with an unknown extension is a prototxt if there are `weights`, and else is ONNX.
pub fn read(path: &Path, weights: Option<&Path>) -> Result<Graph> {
    let is = |extension| file::has_extension(path, extension);
    let refusal = |message| at(path.display(), Error::invalid(message));
    match weights {
        None if is("caffemodel") => {
            file::open(path).map_err(|error| at(path.display(), error))?;
            let prototxt = file::sibling(path, "prototxt").ok_or_else(|| {
                refusal(
                    "this holds only Caffe's weights, and no .prototxt of the same name is beside \
                     it; give the .prototxt as the model, and this file as its weights",
                )
            })?;
            caffe::read(&prototxt, Some(path))
        }
        None if !is("prototxt") => onnx::read(path),
        Some(_) if is("caffemodel") => Err(refusal(
            "give the .prototxt as the model, and this file as its weights",
        )),
        Some(_) if is("onnx") => Err(refusal(
            "an ONNX model names its own weights; only a Caffe model takes a file of them",
        )),
        _ => caffe::read(path, weights),
    }
}
