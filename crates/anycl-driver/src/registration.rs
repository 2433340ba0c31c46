//! The `.icd` files that register drivers.

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

/// A link to the system's folder, which conda's package of this name puts in an environment's.
const SYSTEM_LINK: &str = "ocl-icd-system";

pub(crate) fn is_registration(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "icd")
}

/// The `.icd` files of a folder. They are sorted, so that device indices do not depend on the file
/// system's order.
pub(crate) fn files_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let entries = fs::read_dir(folder)?;
    let linked = fs::read_dir(folder.join(SYSTEM_LINK)).into_iter().flatten();
    let files = entries.chain(linked).flatten().map(|entry| entry.path());
    let mut files: Vec<_> = files.filter(|file| is_registration(file)).collect();
    files.sort();
    Ok(files)
}

/// The first line of an `.icd` file.
pub(crate) fn library(file: &Path) -> io::Result<String> {
    const LONGEST_FILE: u64 = 4096;
    // Opening a pipe would wait for ever.
    if !fs::metadata(file)?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let mut bytes = Vec::new();
    (fs::File::open(file)?.take(LONGEST_FILE + 1)).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > LONGEST_FILE {
        return Err(io::Error::other(format!(
            "it is over {LONGEST_FILE} bytes long"
        )));
    }
    // Editors on Windows add a byte-order mark.
    let bytes = bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&bytes);
    let line = bytes.trim_ascii_start().split(|&byte| byte == b'\n').next();
    let line = std::str::from_utf8(line.unwrap_or_default()).map_err(io::Error::other)?;
    Ok(line.trim().to_owned())
}
