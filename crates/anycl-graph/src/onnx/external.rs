//! Reads the weights that an ONNX model keeps in other files.

use std::io::{Read, Seek, SeekFrom};
use std::path::{Component, Path, PathBuf};

use anycl_core::{Error, Result, host_zeros};
use bytes::Bytes;
use foldhash::HashMap;

use super::proto::StringStringEntryProto;
use crate::limits::Budget;
use crate::message::{at, ensure, quoted, unreadable};
use crate::{file, foreign};

/// The folder of a model, outside which nothing is read.
pub struct Folder<'a> {
    /// The model's file. There is none for a model that was given as bytes.
    model: Option<&'a Path>,
    /// What has been read, by file, offset and length. Tied weights name the same bytes twice.
    ranges: HashMap<(PathBuf, u64, u64), Bytes>,
    /// The bytes that have been read from each file.
    totals: HashMap<PathBuf, u64>,
}

impl<'a> Folder<'a> {
    pub fn of(model: Option<&'a Path>) -> Self {
        Self {
            model,
            ranges: HashMap::default(),
            totals: HashMap::default(),
        }
    }

    /// Reads the `len` bytes that a tensor's `external_data` points to.
    pub fn read(
        &mut self,
        entries: &[StringStringEntryProto],
        len: u64,
        budget: &mut Budget,
    ) -> Result<Bytes> {
        let entry = |key| {
            entries
                .iter()
                .rfind(|it| it.key == key)
                .map(|it| &*it.value)
        };
        let number = |key| {
            let text = entry(key).unwrap_or("0");
            let wrong = |_| Error::invalid(format!("its {key} {} is no size", quoted(text)));
            text.parse::<u64>().map_err(wrong)
        };
        let (offset, stated) = (number("offset")?, number("length")?);
        ensure!(
            stated == 0 || stated == len,
            "its external data has {stated} bytes, and its type and shape need {len}"
        );
        let location = entry("location").unwrap_or_default();
        ensure!(!location.is_empty(), "it names no file for its weights");
        self.find(location)
            .and_then(|path| self.read_range(path, offset, len, budget))
            .map_err(|error| at(format!("the weights file {}", quoted(location)), error))
    }

    /// The real path of a file that the model names.
    fn find(&self, location: &str) -> Result<PathBuf> {
        let model = self.model.ok_or_else(|| {
            Error::invalid("a model that is given as bytes has no folder; load it from its path")
        })?;
        let relative = PathBuf::from(location.replace('\\', "/"));
        let is_plain = |part| matches!(part, Component::Normal(_) | Component::CurDir);
        ensure!(
            relative.components().all(is_plain),
            "it must lie in the model's folder, so its path cannot be absolute or hold `..`"
        );
        // A model that is a link has two folders: that of the link, and that of its target.
        let real = |path: &Path| path.canonicalize().map_err(unreadable);
        let target = real(model)?;
        let folders = [
            real(&model.with_file_name("."))?,
            target.with_file_name("."),
        ];
        let mut paths = folders.iter().map(|folder| folder.join(&relative));
        let path = paths.find(|path| path.symlink_metadata().is_ok());
        let missing = || unreadable("it is missing; it must be in the model's folder");
        let path = real(&path.ok_or_else(missing)?)?;
        let is_cached = model.is_symlink() && is_in_cache(&folders[0], &path);
        ensure!(
            is_cached || folders.iter().any(|folder| path.starts_with(folder)),
            "it is a link that leads out of the model's folder"
        );
        Ok(path)
    }

    fn read_range(
        &mut self,
        path: PathBuf,
        offset: u64,
        len: u64,
        budget: &mut Budget,
    ) -> Result<Bytes> {
        let range = (path, offset, len);
        if let Some(bytes) = self.ranges.get(&range) {
            return Ok(bytes.clone());
        }
        let (mut file, size) = file::open(&range.0)?;
        let end = offset.saturating_add(len);
        if end > size {
            let error = Error::invalid(format!(
                "it is cut short: it has {size} bytes, and needs at least {end}"
            ));
            return Err(foreign::explain(&file::head(file)?, error));
        }
        let total = self.totals.entry(range.0.clone()).or_default();
        *total += len;
        let len = len.try_into().unwrap_or(usize::MAX);
        if *total > size {
            budget.expand(len)?;
        }
        let mut bytes = host_zeros::<u8>(len)?;
        file.seek(SeekFrom::Start(offset))
            .and_then(|_| file.read_exact(&mut bytes))
            .map_err(unreadable)?;
        Ok(self.ranges.entry(range).or_insert(bytes.into()).clone())
    }
}

/// Whether `folder` is in a snapshot of the Hugging Face cache, and `path` is where that cache keeps
/// the files that a snapshot links to: with the repository's blobs, or with those that all share.
fn is_in_cache(folder: &Path, path: &Path) -> bool {
    let Some(snapshots) = folder.ancestors().find(|it| it.ends_with("snapshots")) else {
        return false;
    };
    let shared = snapshots.parent().map(|it| it.with_file_name("blobs"));
    let shared = shared.filter(|it| it.join(".huggingface-shared-blobs").is_file());
    path.starts_with(snapshots.with_file_name("blobs"))
        || shared.is_some_and(|it| path.starts_with(it))
}
