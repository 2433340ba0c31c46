//! A byte store on disk, shared between processes.
//!
//! An entry is one file, named after its key: a checksum of key and value, then the value. Files
//! appear by atomic rename, so a reader needs no lock, and a file's modification time is its last
//! use. Nothing is synced: the checksum catches a file that a power cut left incomplete.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::Profile;

const DEFAULT_MAX_BYTES: u64 = 256 << 20;
const CHECKSUM_LEN: usize = blake3::OUT_LEN;
const ENTRY_SUFFIX: &str = ".anycl";
const PARTIAL_SUFFIX: &str = ".anycl-partial";
/// The age at which a partial file's writer is taken to be dead.
const ABANDONED_AFTER: Duration = Duration::from_secs(3600);

/// The name of a cache entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Key(blake3::Hash);

impl Key {
    /// A key for `parts` on this device and driver. A new driver version gives new keys.
    pub fn new(profile: &Profile, parts: &[&str]) -> Self {
        let numbers = format!(
            "{} {} {}",
            profile.vendor_id,
            profile.address_bits,
            usize::BITS
        );
        let identity = [
            profile.name.as_str(),
            &profile.vendor,
            &profile.platform_name,
            &profile.platform_version_text,
            &profile.device_version_text,
            &profile.driver_version,
            &numbers,
        ];
        let mut hasher = blake3::Hasher::new();
        for part in identity.iter().chain(parts) {
            // Lengths keep ["ab", "c"] apart from ["a", "bc"].
            hasher
                .update(&(part.len() as u64).to_le_bytes())
                .update(part.as_bytes());
        }
        Self(hasher.finalize())
    }

    fn checksum(&self, value: &[u8]) -> blake3::Hash {
        blake3::keyed_hash(self.0.as_bytes(), value)
    }
}

/// A bounded store of bytes on disk.
///
/// No operation fails: a damaged entry is a miss, and what cannot be written is dropped.
#[derive(Clone, Debug)]
pub struct Cache {
    folder: Option<PathBuf>,
    max_bytes: u64,
}

impl Cache {
    /// The cache in `ANYCL_CACHE_DIR`, or else in the user's cache folder. If there is neither,
    /// it is disabled.
    pub fn open_default() -> Self {
        Self {
            folder: anycl_driver::cache_folder(),
            max_bytes: DEFAULT_MAX_BYTES,
        }
    }

    /// A cache of the usual size in `folder`.
    pub fn in_folder(folder: impl Into<PathBuf>) -> Self {
        Self::at(folder, DEFAULT_MAX_BYTES)
    }

    /// A cache of at most `max_bytes` in `folder`, which is made when it is first written.
    pub fn at(folder: impl Into<PathBuf>, max_bytes: u64) -> Self {
        Self {
            folder: Some(folder.into()),
            max_bytes,
        }
    }

    /// A cache that holds nothing.
    pub fn disabled() -> Self {
        Self {
            folder: None,
            max_bytes: 0,
        }
    }

    /// Where the entries are kept; `None` if the cache is disabled.
    pub fn folder(&self) -> Option<&Path> {
        self.folder.as_deref()
    }

    /// The value stored under `key`, if it is there and intact.
    pub fn get(&self, key: &Key) -> Option<Vec<u8>> {
        let path = entry_path(self.folder()?, key);
        let fits = |found: &fs::Metadata| found.is_file() && found.len() <= self.max_bytes;
        fs::metadata(&path).ok().filter(fits)?;
        let mut file = File::open(&path).ok()?.take(self.max_bytes);
        let (mut checksum, mut value) = ([0; CHECKSUM_LEN], Vec::new());
        let read = file
            .read_exact(&mut checksum)
            .and_then(|()| file.read_to_end(&mut value));
        if read.is_err() || key.checksum(&value) != checksum {
            tracing::warn!("ignoring the damaged cache entry {}", path.display());
            return None;
        }
        // On a read-only disk nothing is evicted, so the time does not matter.
        let _ = File::options()
            .write(true)
            .open(&path)
            .and_then(|file| file.set_modified(SystemTime::now()));
        Some(value)
    }

    /// Stores `value` under `key`, and evicts the least recently used entries to make room.
    pub fn put(&self, key: &Key, value: &[u8]) {
        let Some(folder) = self.folder() else { return };
        if (CHECKSUM_LEN + value.len()) as u64 > self.max_bytes {
            return self.remove(key);
        }
        if let Err(error) = store(folder, key, value).and_then(|()| evict(folder, self.max_bytes)) {
            tracing::debug!("cannot write to the cache in {}: {error}", folder.display());
        }
    }

    /// Forgets the value under `key`.
    pub fn remove(&self, key: &Key) {
        if let Some(folder) = self.folder() {
            let _ = fs::remove_file(entry_path(folder, key));
        }
    }
}

fn entry_path(folder: &Path, key: &Key) -> PathBuf {
    folder.join(format!("{}{ENTRY_SUFFIX}", key.0.to_hex()))
}

fn is_entry(name: &str) -> bool {
    name.strip_suffix(ENTRY_SUFFIX)
        .is_some_and(|stem| blake3::Hash::from_hex(stem).is_ok())
}

fn store(folder: &Path, key: &Key, value: &[u8]) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let mut file = tempfile::Builder::new()
        .suffix(PARTIAL_SUFFIX)
        .tempfile_in(folder)?;
    file.write_all(key.checksum(value).as_bytes())?;
    file.write_all(value)?;
    // The clock that `get` uses, which is finer than the file system's own.
    let _ = file.as_file().set_modified(SystemTime::now());
    file.persist(entry_path(folder, key))?;
    Ok(())
}

/// Deletes entries, oldest first, until the rest fit. Other processes may be doing the same, so
/// a file that has gone is no error.
fn evict(folder: &Path, max_bytes: u64) -> io::Result<()> {
    let mut entries = Vec::new();
    for file in fs::read_dir(folder)?.flatten() {
        let Ok(name) = file.file_name().into_string() else {
            continue;
        };
        let Ok(metadata) = file.metadata() else {
            continue;
        };
        let used = metadata.modified()?;
        if is_entry(&name) {
            entries.push((used, metadata.len(), file.path()));
        } else if name.ends_with(PARTIAL_SUFFIX)
            && used.elapsed().is_ok_and(|age| age > ABANDONED_AFTER)
        {
            let _ = fs::remove_file(file.path());
        }
    }
    entries.sort();
    let mut kept = 0u64;
    for (_, len, path) in entries.iter().rev() {
        kept = kept.saturating_add(*len);
        if kept > max_bytes {
            let _ = fs::remove_file(path);
        }
    }
    Ok(())
}
