//! Remembers, between processes, which drivers failed as they loaded.
//!
//! While a process loads drivers, it keeps a locked file that names the current one, and deletes
//! the file afterwards. So a file that nobody has locked tells of a load that never ended. A
//! program that has watched a driver fail in a child process leaves such a file on purpose.

use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use fs4::fs_std::FileExt;
use tempfile::NamedTempFile;

use crate::Settings;

/// A driver that takes longer than this to load is taken to hang.
pub const LOAD_LIMIT: Duration = Duration::from_secs(30);
/// A process may be killed in a sound driver, so one unfinished load counts only for this long.
const RETRY_AFTER: Duration = Duration::from_secs(600);
/// The age at which a record of another machine, or of an older driver, is deleted.
const OBSOLETE_AFTER: Duration = Duration::from_secs(7 * 24 * 3600);
const SUFFIX: &str = ".anycl-load";

/// How a load failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LoadFault {
    /// Its process ended or is still waiting, and nothing watched it.
    Unfinished,
    /// It was seen to end a child process.
    Crashed,
    /// It was seen to take longer than [`LOAD_LIMIT`].
    Hung,
}

/// One load that failed.
#[derive(Clone, Debug)]
pub struct FailedLoad {
    /// The driver, named as in [`Attempt::path`](crate::Attempt::path).
    pub library: String,
    /// How it failed.
    pub fault: LoadFault,
    /// The same in words.
    pub reason: String,
    age: Duration,
    file: PathBuf,
}

impl FailedLoad {
    /// The loads that failed with the drivers that are installed now, since the machine started.
    pub fn all(settings: &Settings) -> Vec<Self> {
        let folder = (settings.journal.as_ref()).and_then(|folder| fs::read_dir(folder).ok());
        let files = folder.into_iter().flatten().flatten();
        let files = files.filter(|file| file.file_name().to_string_lossy().ends_with(SUFFIX));
        Vec::from_iter(files.filter_map(|file| Self::read(settings, file.path())))
    }

    /// Records that a driver failed in a child process.
    pub fn record(settings: &Settings, library: &str, fault: LoadFault, reason: &str) {
        let mut marker = Marker::new(settings);
        marker.write(library, fault, reason);
        marker.file.map(NamedTempFile::keep);
    }

    /// Whether it happened so lately that another try is not worth the wait or the risk.
    pub fn is_recent(&self) -> bool {
        self.age < RETRY_AFTER
    }

    /// Whether the driver should be passed over because of it. An unfinished load counts while it
    /// is recent, and for good if the next try ended in the same way.
    pub fn counts_among(&self, all: &[Self]) -> bool {
        let is_earlier_try =
            |other: &Self| other.library == self.library && other.age >= self.age + RETRY_AFTER;
        self.fault != LoadFault::Unfinished || self.is_recent() || all.iter().any(is_earlier_try)
    }

    /// Deletes the record.
    pub fn forget(&self) {
        let _ = fs::remove_file(&self.file);
    }

    fn read(settings: &Settings, path: PathBuf) -> Option<Self> {
        let metadata = fs::metadata(&path).ok().filter(fs::Metadata::is_file)?;
        let age = metadata.modified().ok()?.elapsed().unwrap_or_default();
        let mut file = File::open(&path).ok()?;
        let is_loading = age < LOAD_LIMIT && !FileExt::try_lock_shared(&file).unwrap_or(false);
        // The file of a load that has just ended well is unlocked too, but it is deleted first.
        if is_loading || !path.exists() {
            return None;
        }
        let mut text = String::new();
        file.read_to_string(&mut text).ok()?;
        match Vec::from_iter(text.splitn(4, '\0'))[..] {
            [library, stamp, fault, reason] if stamp == version_stamp(settings, library) => {
                let mut faults = [LoadFault::Crashed, LoadFault::Hung].into_iter();
                let fault = faults.find(|known| format!("{known:?}") == fault);
                return Some(Self {
                    library: library.to_owned(),
                    fault: fault.unwrap_or(LoadFault::Unfinished),
                    reason: reason.to_owned(),
                    age,
                    file: path,
                });
            }
            _ if age > OBSOLETE_AFTER => drop(fs::remove_file(path)),
            _ => {}
        }
        None
    }
}

/// This process's file, which is deleted on drop. There is none if the folder cannot be written.
pub(crate) struct Marker<'a> {
    settings: &'a Settings,
    file: Option<NamedTempFile>,
}

impl<'a> Marker<'a> {
    pub fn new(settings: &'a Settings) -> Self {
        let create = |folder: &PathBuf| {
            fs::create_dir_all(folder)?;
            let file = (tempfile::Builder::new().suffix(SUFFIX)).tempfile_in(folder)?;
            FileExt::lock_exclusive(file.as_file())?;
            io::Result::Ok(file)
        };
        let file = (settings.journal.as_ref()).and_then(|folder| create(folder).ok());
        Self { settings, file }
    }

    /// Notes that this library's code is about to run.
    pub fn enter(&mut self, library: &str) {
        let reason = "its last load never ended; `anycl doctor` tries it again";
        self.write(library, LoadFault::Unfinished, reason);
    }

    fn write(&mut self, library: &str, fault: LoadFault, reason: &str) {
        let Some(file) = self.file.as_mut().map(NamedTempFile::as_file_mut) else {
            return;
        };
        let stamp = version_stamp(self.settings, library);
        let text = format!("{library}\0{stamp}\0{fault:?}\0{reason}");
        let emptied = file.set_len(0).and_then(|()| file.rewind());
        let _ = emptied.and_then(|()| file.write_all(text.as_bytes()));
    }
}

/// Text that changes when a library is updated, and when the machine restarts. It also differs
/// between machines that share a home folder, and between sets of drivers, since a sound driver may
/// crash beside another.
pub(crate) fn version_stamp(settings: &Settings, library: &str) -> String {
    let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
    let library = settings.system.library(Path::new(library));
    let file = settings.locate(&library).into_iter().next();
    // Installing any shared library from a package rewrites the linker's cache.
    let changed = [file, Some("/etc/ld.so.cache".into())]
        .map(|file| fs::metadata(file?).ok()?.modified().ok());
    let sources = settings.sources();
    format!("{} {} {changed:?} {sources:?}", boot.trim(), usize::BITS)
}
