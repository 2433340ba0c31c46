//! Opens a model's files.

use std::fs::{self, File};
use std::path::Path;

use anycl_core::Result;

use crate::message::unreadable;

/// Opens a file and gives its length. Pipes and devices are refused, since they have no length and
/// may never end.
pub fn open(path: &Path) -> Result<(File, u64)> {
    let metadata = fs::metadata(path).map_err(unreadable)?;
    match (metadata.is_file(), metadata.is_dir()) {
        (true, _) => Ok((File::open(path).map_err(unreadable)?, metadata.len())),
        (_, true) => Err(unreadable("this is a folder, not a file")),
        _ => Err(unreadable("this is a pipe or a device, not a plain file")),
    }
}
