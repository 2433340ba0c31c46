//! Reads and writes ONNX files.

mod export;
mod external;
mod import;
mod narrow;
mod order;
#[doc(hidden)]
pub mod proto;
mod tensor;
mod types;

use std::io::Read;
use std::path::Path;

use anycl_core::Result;

pub use self::export::to_bytes;
pub use self::types::{data_type, element_type};
use crate::decode::decode;
use crate::message::at;
use crate::{Graph, file};

/// The versions of ONNX's operator set that are read.
pub const OPSETS: std::ops::RangeInclusive<u32> = 7..=29;

/// Reads an ONNX file, and any files of weights that it names in its folder.
pub fn read(path: &Path) -> Result<Graph> {
    file::open(path)
        .and_then(|(mut file, len)| load(&mut file, len, Some(path)))
        .map_err(|error| at(path.display(), error))
}

/// Reads an ONNX model that holds all of its weights.
pub fn from_bytes(mut bytes: &[u8]) -> Result<Graph> {
    let len = bytes.len() as u64;
    load(&mut bytes, len, None)
}

fn load(reader: &mut dyn Read, len: u64, path: Option<&Path>) -> Result<Graph> {
    let has_graph = |model: &proto::ModelProto| model.graph.is_some();
    import::model(&decode(reader, len, "an ONNX model", has_graph)?, path)
}
