//! The tuning file.
//!
//! It is the user's data, so every later release must read every file that this one writes.
//! Writers hold a lock while they read, merge and rename; readers need none.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use anycl_core::{Error, ErrorKind, Result, Target};
use anycl_kernels::{Math, Scalar, Setting};
use etcetera::base_strategy::{BaseStrategy, choose_native_strategy};
use fs4::fs_std::FileExt;
use serde::{Deserialize, Serialize};

use crate::{Class, Problem};

const FORMAT: u64 = 1;
const MAX_BYTES: u64 = 16 << 20;

/// The best setting found for one shape on one device.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    /// The device's name.
    pub device: String,
    /// Its driver's version.
    pub driver: String,
    /// Its architecture, where shipped entries serve its relatives.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub family: Option<String>,
    /// The type of A and B.
    #[serde(rename = "type")]
    pub element: Scalar,
    /// How `f32` is multiplied.
    #[serde(default, rename = "f32_mode")]
    pub math: Math,
    /// The shapes that the entry serves.
    pub class: Class,
    /// `nn`, `nt`, `tn` or `tt`; without it, the entry serves all four.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub transposes: Option<String>,
    /// M, N and K of the product that was timed.
    pub shape: [u64; 3],
    /// If that was a model's layer, the taps of its window. The entry then serves only that layer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub taps: Option<u64>,
    /// The setting.
    pub setting: Setting,
    /// Its speed there.
    pub gflops: f64,
}

impl Entry {
    /// How unlike a problem the timed product is.
    pub fn distance(&self, problem: &Problem) -> f64 {
        let sizes = self.shape.iter().zip([problem.m, problem.n, problem.k]);
        let apart: f64 = sizes.map(|(&x, y)| (x as f64 / y as f64).ln().abs()).sum();
        // An entry for particular transposes wins a tie.
        apart + if self.transposes.is_some() { 0.0 } else { 1e-3 }
    }

    /// Whether it was measured on this device, with this version of its driver.
    pub(super) fn is_for(&self, Target { profile, .. }: &Target) -> bool {
        self.device == profile.name && self.driver == profile.driver_version
    }

    /// A value that would keep the entry from ever being used.
    fn flaw(&self) -> Option<&'static str> {
        match self.transposes.as_deref() {
            None | Some("nn" | "nt" | "tn" | "tt") => {
                (self.shape.contains(&0)).then_some("the shape has a size of 0")
            }
            Some(_) => Some("the transposes are not nn, nt, tn or tt"),
        }
    }

    fn replaces(&self, other: &Self) -> bool {
        let with_their_result = Self {
            setting: other.setting,
            gflops: other.gflops,
            family: other.family.clone(),
            ..self.clone()
        };
        with_their_result == *other
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Contents {
    #[serde(rename = "format")]
    _format: u64,
    entries: Vec<Entry>,
}

pub(super) fn parse(bytes: &[u8]) -> Result<Vec<Entry>, String> {
    #[derive(Deserialize)]
    struct Header {
        format: u64,
    }
    if bytes.len() as u64 > MAX_BYTES {
        return Err(format!("it is over {MAX_BYTES} bytes long"));
    }
    // Editors on Windows add a byte-order mark.
    let bytes = bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes);
    let damaged = |error| format!("it is damaged ({error})");
    match serde_json::from_slice::<Header>(bytes)
        .map_err(damaged)?
        .format
    {
        FORMAT => {
            let Contents { entries, .. } = serde_json::from_slice(bytes).map_err(damaged)?;
            let flaw = |(entry, number): (&Entry, usize)| Some((number, entry.flaw()?));
            match entries.iter().zip(1..).find_map(flaw) {
                Some((number, flaw)) => Err(format!("it is damaged (in entry {number}, {flaw})")),
                None => Ok(entries),
            }
        }
        0 => Err("it is damaged (there is no format 0)".into()),
        newer => Err(format!(
            "it has format {newer}, from a newer anycl; this one reads format {FORMAT}"
        )),
    }
}

fn print(entries: &[Entry]) -> serde_json::Result<String> {
    let lines: Result<Vec<_>, _> = entries.iter().map(serde_json::to_string).collect();
    let lines = lines?.join(",\n");
    Ok(format!(
        "{{\"format\": {FORMAT}, \"entries\": [\n{lines}\n]}}\n"
    ))
}

/// The place of the user's tuning file.
#[derive(Clone, Debug)]
pub struct Store {
    path: PathBuf,
}

impl Store {
    /// The file in `ANYCL_DATA_DIR`, or else in the user's data folder. Fails if there is neither.
    pub fn open_default() -> Result<Self> {
        let named = std::env::var_os("ANYCL_DATA_DIR").filter(|folder| !folder.is_empty());
        let usual = || Some(choose_native_strategy().ok()?.data_dir().join("anycl"));
        let folder = named.map(PathBuf::from).or_else(usual);
        let missing = "there is no folder for tuning results; name one in ANYCL_DATA_DIR";
        (folder.map(Self::in_folder)).ok_or_else(|| Error::new(ErrorKind::File, missing))
    }

    /// The file in `folder`, which is made when it is first written.
    pub fn in_folder(folder: impl AsRef<Path>) -> Self {
        let path = folder.as_ref().join("tuning.json");
        Self { path }
    }

    /// The file's path.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The entries; none if there is no file.
    pub fn load(&self) -> Result<Vec<Entry>> {
        let absent = [io::ErrorKind::NotFound, io::ErrorKind::NotADirectory];
        let entries = match self.read() {
            Err(error) if absent.contains(&error.kind()) => Ok(Vec::new()),
            Err(error) => Err(error.to_string()),
            Ok(bytes) => parse(&bytes),
        };
        entries.map_err(|why| self.error("read", why))
    }

    /// The entries of one device and driver, as `shipped.json` would hold them: with the device's
    /// family, and in order. Fails if there are none.
    pub fn export(&self, target: &Target) -> Result<String> {
        let (mut entries, profile) = (self.load()?, &target.profile);
        entries.retain(|it| it.is_for(target));
        if entries.is_empty() {
            let (name, driver) = (&profile.name, &profile.driver_version);
            let why =
                format!("it has nothing for {name} on driver {driver}; run `anycl tune` first");
            return Err(self.error("export", why));
        }
        entries
            .iter_mut()
            .for_each(|it| it.family = target.family());
        entries.sort_by_key(|it| (it.element, it.math, it.class as u8, it.shape));
        print(&entries).map_err(|why| self.error("export", why))
    }

    /// Fails if [`save`](Self::save) would, so that nobody tunes in vain.
    pub fn check_writable(&self) -> Result<()> {
        let _lock = self.lock().map_err(|why| self.error("write", why))?;
        let tried = self.draft(&self.load()?, |draft, _| fs::remove_file(draft));
        tried.map_err(|why| self.error("write", why))
    }

    /// Adds an entry, in place of any for the same product. A file that cannot be read is left as
    /// it is.
    pub fn save(&self, entry: Entry) -> Result<()> {
        let _lock = self.lock().map_err(|why| self.error("write", why))?;
        let mut entries = self.load()?;
        entries.retain(|old| !entry.replaces(old));
        entries.push(entry);
        self.draft(&entries, |draft, target| fs::rename(draft, target))
            .map_err(|why| self.error("write", why))
    }

    fn read(&self) -> io::Result<Vec<u8>> {
        // Opening a pipe would wait for ever.
        if !fs::metadata(&self.path)?.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        let mut bytes = Vec::new();
        (File::open(&self.path)?.take(MAX_BYTES + 1)).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new("."))
    }

    /// The system releases the lock when its holder ends, however that happens.
    fn lock(&self) -> io::Result<File> {
        fs::create_dir_all(self.folder())?;
        let file = File::create(self.path.with_extension("lock"))?;
        FileExt::lock_exclusive(&file)?;
        Ok(file)
    }

    /// Writes a new file beside the old one, and gives `finish` the paths of both.
    fn draft(
        &self,
        entries: &[Entry],
        finish: fn(&Path, &Path) -> io::Result<()>,
    ) -> io::Result<()> {
        let text = print(entries)?;
        let unreadable = |why| io::Error::other(format!("the new one could not be read: {why}"));
        parse(text.as_bytes()).map_err(unreadable)?;
        // A link, as into a folder of dotfiles, stays a link.
        let target = fs::canonicalize(&self.path).unwrap_or_else(|_| self.path.clone());
        // Only the holder of the lock writes here, so a killed writer leaves at most one stray file.
        let draft = target.with_extension("json.new");
        let write = || {
            let mut file = File::create(&draft)?;
            file.write_all(text.as_bytes())?;
            if let Ok(old) = fs::metadata(&target) {
                file.set_permissions(old.permissions())?;
            }
            file.sync_all()
        };
        // A stray one may have permissions that forbid writing.
        let _ = fs::remove_file(&draft);
        let written = write().and_then(|()| finish(&draft, &target));
        written.inspect_err(|_| drop(fs::remove_file(&draft)))
    }

    fn error(&self, verb: &str, why: impl std::fmt::Display) -> Error {
        let path = self.path.display();
        Error::new(
            ErrorKind::File,
            format!("cannot {verb} the tuning file {path}: {why}"),
        )
    }
}
