//! Writers of the cache and of the tuning file are killed, or find the disk full or read-only.

use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs, thread};

use anycl_gemm::tuning::{Entry, Store};
use anycl_runtime::{Cache, Key, Profile};
use anycl_testkit::{Disk, assert_passed, is_child, rerun, stress};
use rustix::process::{Signal, getpid, kill_process};

const FOLDER: &str = "STORAGE_FOLDER";
/// The number of a child's first write.
const FIRST: &str = "STORAGE_FIRST";
/// Writes go round this many places, so most replace something.
const PLACES: u64 = 5;

/// Somewhere to keep a number in each place.
trait Shelf {
    fn open(folder: &Path) -> Self;
    /// Tells whether the number was kept.
    fn write(&self, number: u64) -> bool;
    /// Checks what a place holds, and gives its number.
    fn read(&self, place: u64) -> Option<u64>;
}

fn key(place: u64) -> Key {
    Key::new(&Profile::default(), &[&place.to_string()])
}

fn value(number: u64) -> Vec<u8> {
    number.to_le_bytes().repeat(1 << (number % 15))
}

impl Shelf for Cache {
    fn open(folder: &Path) -> Self {
        Self::in_folder(folder)
    }

    fn write(&self, number: u64) -> bool {
        self.put(&key(number % PLACES), &value(number));
        self.read(number % PLACES) == Some(number)
    }

    fn read(&self, place: u64) -> Option<u64> {
        let bytes = self.get(&key(place))?;
        let number = u64::from_le_bytes(*bytes.first_chunk().unwrap());
        assert!(bytes == value(number));
        Some(number)
    }
}

fn entry(number: u64) -> Entry {
    let entry = serde_json::json!({
        "device": (number % PLACES).to_string(), "driver": "1", "type": "f32", "class": "small",
        "shape": [200, 200, 200], "setting": "blocked", "gflops": number,
    });
    serde_json::from_value(entry).unwrap()
}

impl Shelf for Store {
    fn open(folder: &Path) -> Self {
        Self::in_folder(folder)
    }

    fn write(&self, number: u64) -> bool {
        let (checked, saved) = (self.check_writable(), self.save(entry(number)));
        assert!(checked.is_ok() || saved.is_err(), "{checked:?}");
        saved.is_ok()
    }

    fn read(&self, place: u64) -> Option<u64> {
        let entries = self.load().unwrap();
        let found = entries.iter().find(|x| x.device == place.to_string())?;
        assert_eq!(*found, entry(found.gflops as u64));
        Some(found.gflops as u64)
    }
}

/// In a child, its shelf and the number of its first write.
fn inherited<S: Shelf>() -> Option<(S, u64)> {
    let folder = PathBuf::from(env::var_os(FOLDER).filter(|_| is_child())?);
    Some((S::open(&folder), env::var(FIRST).unwrap().parse().unwrap()))
}

fn bequeath(folder: &Path, first: u64) -> Vec<(String, String)> {
    vec![
        (FOLDER.into(), folder.display().to_string()),
        (FIRST.into(), first.to_string()),
    ]
}

/// A shelf in a new folder, with a number in every place.
fn filled<S: Shelf>() -> (tempfile::TempDir, S) {
    let folder = tempfile::tempdir_in(env::temp_dir().canonicalize().unwrap()).unwrap();
    let shelf = S::open(folder.path());
    assert!((0..PLACES).all(|number| shelf.write(number)));
    (folder, shelf)
}

/// Checks that a shelf holds the latest numbers that it was given, and gives the next.
#[track_caller]
fn next_number(shelf: &impl Shelf) -> u64 {
    let mut held = Vec::from_iter((0..PLACES).map(|place| shelf.read(place).expect("it is lost")));
    held.sort();
    assert_eq!(held, Vec::from_iter(held[0]..held[0] + PLACES));
    held[0] + PLACES
}

fn survives_kills<S: Shelf>(name: &str) {
    if let Some((shelf, first)) = inherited::<S>() {
        assert!(shelf.write(first), "the last writer left it unusable");
        thread::spawn(move || {
            thread::sleep(Duration::from_micros(stress::rng(first).u64(..8000)));
            kill_process(getpid(), Signal::KILL).unwrap();
        });
        for number in first + 1.. {
            println!("\nkept {}", number - 1);
            assert!(shelf.write(number));
        }
    }
    let ((folder, shelf), count) = (filled::<S>(), stress::count(100));
    for _ in 0..count {
        let output = rerun(bequeath(folder.path(), next_number(&shelf)));
        assert_eq!(output.status.signal(), Some(9), "{output:?}");
        let printed = String::from_utf8_lossy(&output.stdout);
        let kept = printed
            .lines()
            .filter_map(|line| line.strip_prefix("kept ")?.parse().ok());
        assert!(kept.max() < Some(next_number(&shelf)), "{printed}");
    }
    stress::report(format_args!(
        "{count} kills of {name}, among {} writes",
        next_number(&shelf)
    ));
}

#[test]
fn a_killed_cache_writer_loses_nothing() {
    survives_kills::<Cache>("a cache writer");
}

#[test]
fn a_killed_tuning_file_writer_loses_nothing() {
    survives_kills::<Store>("a writer of the tuning file");
}

/// `need` is more bytes than one write takes.
fn survives_bad_disks<S: Shelf>(name: &str, need: u64) {
    if let Some((shelf, first)) = inherited::<S>() {
        let kept = shelf.write(first);
        return assert_eq!(next_number(&shelf), first + u64::from(kept));
    }
    let step = if stress::is_long() {
        1
    } else {
        need as usize / 20
    };
    let rooms = (0..need).step_by(step).chain([need]).map(Disk::Room);
    let mut outcomes = Vec::new();
    for disk in [Disk::ReadOnly].into_iter().chain(rooms) {
        let (folder, shelf) = filled::<S>();
        let files = || fs::read_dir(folder.path()).unwrap().count();
        let before = files();
        assert_passed(&rerun(
            [bequeath(folder.path(), PLACES), disk.env(folder.path())].concat(),
        ));
        assert_eq!(files(), before, "{disk:?} leaves a file");
        let next = next_number(&shelf);
        outcomes.push(next > PLACES);
        assert!(shelf.write(next));
    }
    assert!(
        outcomes.starts_with(&[false, false]) && outcomes.ends_with(&[true]),
        "{outcomes:?}"
    );
    stress::report(format_args!("{} bad disks under {name}", outcomes.len()));
}

#[test]
fn a_full_or_read_only_disk_loses_nothing_from_the_cache() {
    survives_bad_disks::<Cache>("the cache", 300);
}

#[test]
fn a_full_or_read_only_disk_loses_nothing_from_the_tuning_file() {
    survives_bad_disks::<Store>("the tuning file", 2000);
}

#[test]
fn a_tuning_file_is_never_replaced_by_one_that_cannot_be_read() {
    let (_folder, store) = filled::<Store>();
    let vast = Entry {
        driver: "x".repeat(16 << 20),
        ..entry(0)
    };
    let endless = Entry {
        gflops: f64::INFINITY,
        ..entry(0)
    };
    for entry in [vast, endless] {
        let error = store.save(entry).unwrap_err().to_string();
        assert!(error.starts_with("cannot write the tuning file"), "{error}");
        assert_eq!(next_number(&store), PLACES);
    }
}
