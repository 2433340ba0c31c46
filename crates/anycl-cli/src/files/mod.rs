//! Reading arrays from files, and writing results. Nothing here knows which command asks.

mod array;
mod csv;
mod destination;
mod format;
#[cfg(all(test, target_os = "linux"))]
mod fuzz;
mod names;
pub mod npy;
mod npz;
mod output;
pub mod picture;
pub mod range;
mod safetensors;
mod scalar;
mod signals;

pub use array::Array;
pub use destination::Destination;
pub use format::{Format, Location};
pub use output::ArrayOutput;
pub use scalar::Scalar;

use std::fs::{self, File};
use std::io::{Read, Seek};
use std::path::Path;

use anyhow::{Result, ensure};

/// Elements converted at a time, so that no second copy of a matrix is ever held.
const CHUNK: usize = 1 << 16;

/// What a file says about one array.
struct Header {
    scalar: Scalar,
    big_endian: bool,
    col_major: bool,
    shape: Vec<u64>,
    /// Where the elements start in the file.
    offset: u64,
}

/// Opens a file that should be in `format`, and gives its length too.
fn open(path: &Path, format: Format) -> Result<(File, u64)> {
    let (file, start) = open_plain(path)?;
    ensure!(
        format == Format::Npy || !start.starts_with(npy::MAGIC),
        "this is a .npy file; give it that extension"
    );
    let length = file.metadata()?.len();
    Ok((file, length))
}

/// Opens a regular file that holds data, and gives its first bytes too.
fn open_plain(path: &Path) -> Result<(File, Vec<u8>)> {
    // Opening a pipe could block, and its length could not be checked.
    ensure!(fs::metadata(path)?.is_file(), "not a regular file");
    let mut file = File::open(path)?;
    let mut start = Vec::new();
    (&file).take(64).read_to_end(&mut start)?;
    file.rewind()?;
    ensure!(!start.is_empty(), "the file is empty");
    ensure!(
        !start.starts_with(b"version https://git-lfs."),
        "this is a Git LFS pointer, not the data; fetch that with `git lfs pull`"
    );
    Ok((file, start))
}

pub fn read_text_file(path: &Path) -> Result<String> {
    read_text(open_plain(path)?.0)
}

/// Reads a whole file of text, which is UTF-8 unless it has a byte-order mark.
fn read_text(mut file: File) -> Result<String> {
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    let text = encoding_rs::UTF_8.decode(&bytes).0;
    ensure!(
        !text.contains('\0'),
        "this is not text, or it is UTF-16 without a byte-order mark; save it as UTF-8"
    );
    Ok(text.into_owned())
}

/// Reads a header's text, whose length comes from the file and so may be anything.
fn read_header_text(file: &mut dyn Read, length: u64, left: u64, limit: u64) -> Result<Vec<u8>> {
    ensure!(
        length <= left,
        "truncated or damaged: the header claims {length} bytes, but only {left} follow"
    );
    ensure!(
        length <= limit,
        "the header claims {length} bytes, above the limit of {limit}"
    );
    let mut text = Vec::new();
    file.take(length).read_to_end(&mut text)?;
    Ok(text)
}
