//! NumPy's `.npz` format: a zip archive of `.npy` files.

use std::fs::File;
use std::io::{self, BufReader, Seek, Write};
use std::mem::ManuallyDrop;
use std::path::Path;

use anyhow::{Context, Result};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::{Format, names};

pub(super) type Archive = ZipArchive<BufReader<File>>;

pub(super) fn open(path: &Path) -> Result<Archive> {
    let (file, _) = super::open(path, Format::Npz)?;
    ZipArchive::new(BufReader::new(file)).context("truncated, or not a .npz file")
}

/// The index of the array that has this name, with or without its `.npy`.
pub(super) fn find(archive: &Archive, name: Option<&str>) -> Result<usize> {
    fn stem(name: &str) -> &str {
        name.strip_suffix(".npy").unwrap_or(name)
    }
    let members: Vec<_> = archive.file_names().collect::<Result<_, _>>()?;
    let listed = Vec::from_iter(members.iter().map(|member| stem(member)));
    let name = name.map(|name| {
        if listed.contains(&name) {
            name
        } else {
            stem(name)
        }
    });
    names::choose(&listed, name, "array")
}

/// Writes an archive with the array `name`, after all the other members of `earlier`.
pub(super) fn write(
    out: impl Write + Seek,
    earlier: Option<Archive>,
    name: &str,
    array: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    // A writer that is dropped after a failure would print a message of its own.
    let mut zip = ManuallyDrop::new(ZipWriter::new(out));
    let member = format!("{name}.npy");
    if let Some(mut earlier) = earlier {
        let replaced = earlier.index_for_name(&member);
        for index in (0..earlier.len()).filter(|&index| Some(index) != replaced) {
            zip.raw_copy_file(earlier.by_index_raw(index)?)?;
        }
    }
    let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
    zip.start_file(member, options.large_file(true))?;
    array(&mut *zip)?;
    ManuallyDrop::into_inner(zip).finish()?;
    Ok(())
}
