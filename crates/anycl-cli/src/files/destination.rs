//! Output files that appear whole or not at all.

use std::cell::Cell;
use std::fs::{self, File, OpenOptions};
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tempfile::NamedTempFile;

use super::signals;
use crate::progress;
use crate::values::usage_error;

/// As many symbolic links as Linux follows.
const LINK_LIMIT: usize = 40;
/// The most bytes that are written without a look for a signal.
const WRITE_LIMIT: usize = 4 << 20;

/// A path that was found writable before any work was spent on its contents.
pub struct Destination {
    path: PathBuf,
}

impl Destination {
    /// Checks that `path` can be written, and leaves nothing behind.
    pub(super) fn new(path: &Path) -> Result<Self> {
        let destination = Self { path: path.into() };
        let check = || {
            ensure!(!path.as_os_str().is_empty(), "the name is empty");
            let ends_in_separator = path.to_string_lossy().ends_with(std::path::is_separator);
            ensure!(!path.is_dir() && !ends_in_separator, "it is a directory");
            if path.is_file() {
                // A rename would replace even a file that its owner has protected.
                OpenOptions::new().write(true).open(path)?;
            }
            if !destination.is_stream() {
                let target = destination.target()?;
                signals::deferred(|| temporary_beside(&target).map(drop))?;
            }
            Ok(())
        };
        check().with_context(|| destination.failure())?;
        Ok(destination)
    }

    /// The same for a file whose name must end in `extension`, if it has one at all.
    pub fn with_extension(path: &Path, extension: &str) -> Result<Self> {
        match path.extension() {
            Some(other) if !other.eq_ignore_ascii_case(extension) => Err(usage_error(format!(
                "{}: this file is written as .{extension}, so give it that extension",
                path.display()
            ))),
            _ => Self::new(path),
        }
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    /// Writes a temporary file and renames it into place, so the old file survives any failure.
    pub fn write(&self, contents: impl Fn(&mut Writer<'_>) -> io::Result<()>) -> Result<()> {
        Self::write_all(&[self], |_, _, out| contents(out))
    }

    /// The same for several files, none of which is renamed before all are written.
    ///
    /// `contents` gets a destination's index, and a path with what that destination holds so far.
    pub(super) fn write_all(
        all: &[&Self],
        contents: impl Fn(usize, &Path, &mut Writer<'_>) -> io::Result<()>,
    ) -> Result<()> {
        let current = Cell::new(0);
        let begin = |index: usize| {
            current.set(index);
            progress::step(format_args!("writing {}", all[index].path.display()));
            all[index]
        };
        let (streams, files): (Vec<_>, Vec<_>) = (0..all.len()).partition(|&i| all[i].is_stream());
        let replace = || {
            let mut written: Vec<(usize, NamedTempFile, PathBuf)> = Vec::new();
            for &index in &files {
                let target = begin(index).target()?;
                let file = temporary_beside(&target)?;
                if let Ok(old) = fs::metadata(&target) {
                    file.as_file().set_permissions(old.permissions())?;
                }
                let folder = fs::canonicalize(directory_of(&target))?;
                let target = folder.join(target.file_name().unwrap_or_default());
                let earlier = written.iter().rfind(|(.., other)| *other == target);
                let so_far = earlier.map_or(&*target, |(_, file, _)| file.path());
                contents(index, so_far, &mut Writer(file.as_file()))?;
                file.as_file().sync_all()?;
                written.push((index, file, target));
            }
            signals::check()?;
            for (index, file, target) in written {
                current.set(index);
                file.persist(target)?;
            }
            Ok(())
        };
        let streamed = streams.into_iter().try_for_each(|index| {
            let path = &begin(index).path;
            let stream = OpenOptions::new().write(true).open(path)?;
            contents(index, path, &mut Writer(&stream))
        });
        let written = streamed.and_then(|()| signals::deferred(replace));
        written.with_context(|| all[current.get()].failure())
    }

    /// Devices and pipes are written to, never replaced.
    fn is_stream(&self) -> bool {
        fs::metadata(&self.path).is_ok_and(|found| !found.is_file())
    }

    /// The path with its links followed, even to a file that does not exist yet.
    fn target(&self) -> io::Result<PathBuf> {
        let mut path = self.path.clone();
        for _ in 0..LINK_LIMIT {
            match fs::read_link(&path) {
                Ok(link) => path = directory_of(&path).join(link),
                Err(_) => return Ok(path),
            }
        }
        Err(io::Error::other("too many levels of symbolic links"))
    }

    pub(super) fn failure(&self) -> String {
        format!("cannot write {}", self.path.display())
    }
}

/// A file whose writes fail once a signal has asked the program to stop.
pub struct Writer<'a>(&'a File);

impl Write for Writer<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        signals::check()?;
        self.0.write(&bytes[..bytes.len().min(WRITE_LIMIT)])
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

impl Seek for Writer<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.0.seek(to)
    }
}

fn directory_of(path: &Path) -> &Path {
    let parent = path.parent().filter(|dir| !dir.as_os_str().is_empty());
    parent.unwrap_or(Path::new("."))
}

/// Opened like any new file, so that the umask decides its permissions.
fn temporary_beside(target: &Path) -> io::Result<NamedTempFile> {
    let create = |path: &Path| OpenOptions::new().write(true).create_new(true).open(path);
    tempfile::Builder::new()
        .prefix(".anycl-")
        .make_in(directory_of(target), create)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_halfway_keeps_the_old_file_and_leaves_no_other() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("c.npy");
        fs::write(&path, "old").unwrap();
        let outcome = Destination::new(&path).unwrap().write(|out| {
            out.write_all(b"half")?;
            Err(io::ErrorKind::StorageFull.into())
        });
        assert!(outcome.is_err());
        assert_eq!(fs::read(&path).unwrap(), b"old");
        assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 1);
    }
}
