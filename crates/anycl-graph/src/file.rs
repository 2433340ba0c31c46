//! Finds and opens a model's files.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use anycl_core::Result;

use crate::foreign::HEAD;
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

/// The first bytes of a file, which tell its format.
pub fn head(file: File) -> Result<Vec<u8>> {
    let mut head = Vec::new();
    let read = file.take(HEAD as u64).read_to_end(&mut head);
    read.map(|_| head).map_err(unreadable)
}

/// Whether a path has this extension, in any case.
pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension()
        .is_some_and(|it| it.eq_ignore_ascii_case(extension))
}

/// The file beside `path` that has its stem and this extension, in any case.
pub fn sibling(path: &Path, extension: &str) -> Option<PathBuf> {
    let plain = path.with_extension(extension);
    if plain.symlink_metadata().is_ok() {
        return Some(plain);
    }
    let entries = fs::read_dir(path.with_file_name(".")).ok()?.flatten();
    entries
        .map(|entry| path.with_file_name(entry.file_name()))
        .filter(|other| other.file_stem() == path.file_stem() && has_extension(other, extension))
        .min()
}
