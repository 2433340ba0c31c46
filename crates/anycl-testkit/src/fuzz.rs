//! Seeded mutation fuzzing, in a child process whose memory and processor time are capped.

use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::ptr::null_mut;
use std::{env, fs, mem};

use crate::child::describe;
use crate::stress::{self, Rng};
use crate::{Env, is_child, rerun};

/// The most that the child may allocate.
const MEMORY: u64 = 512 << 20;
/// The processor time that one input may take.
const SECONDS: u8 = 3;
const FOLDER: &str = "ANYCL_TEST_FOLDER";
const LONGEST_INPUT: usize = 1 << 17;

/// Text that troubles any parser.
const AWKWARD: &str = "0 1 -1 255 256 65536 2147483647 2147483648 4294967295 4294967296 \
    9223372036854775807 9223372036854775808 18446744073709551615 18446744073709551616 1e999 1e-999 \
    nan inf 0x 00 + - . , : ; = \" ' \\ ( ) [ ] { } < > \0 \t \r \n \u{feff} é İ \u{a0} \u{1f600}";

/// A parser's turn in the child.
#[derive(Debug)]
pub struct Fuzzer {
    folder: PathBuf,
}

/// Runs `body` in a child process, and shows the last input if that panics, crashes or passes a cap.
#[track_caller]
pub fn capped(body: impl FnOnce(&Fuzzer)) {
    capped_under(Env::new(), body);
}

/// The same, with these variables.
#[track_caller]
pub fn capped_under(mut variables: Env, body: impl FnOnce(&Fuzzer)) {
    if is_child() {
        limit(libc::RLIMIT_CORE as _, 0);
        limit(libc::RLIMIT_DATA as _, MEMORY);
        let folder = env::var_os(FOLDER).expect("the parent names it").into();
        return body(&Fuzzer { folder });
    }
    let folder = tempfile::tempdir().expect("cannot make a temporary folder");
    variables.push((FOLDER.into(), folder.path().display().to_string()));
    let output = rerun(variables);
    let input = fs::read(folder.path().join("input")).unwrap_or_default();
    assert!(
        output.status.success(),
        "after an input of {} bytes, b\"{}\", the child failed: {}",
        input.len(),
        input[..input.len().min(20_000)].escape_ascii(),
        describe(&output)
    );
}

impl Fuzzer {
    /// An empty folder, for parsers that read files.
    pub fn folder(&self) -> PathBuf {
        let folder = self.folder.join("files");
        fs::create_dir_all(&folder).unwrap();
        folder
    }

    /// Gives `parse` damaged copies of `samples`, `short` of them in a short run. It tells whether
    /// it accepted one, as it must each sample. `words` are the parser's own, between spaces.
    #[track_caller]
    pub fn run(
        &self,
        (name, short): (&str, u64),
        samples: &[impl AsRef<[u8]>],
        words: &str,
        mut parse: impl FnMut(&[u8]) -> bool,
    ) {
        let mut parse = |input: &[u8]| {
            overwrite(&self.folder.join("input"), input);
            quickly(|| parse(input))
        };
        let mut pool = Vec::from_iter(samples.iter().map(|sample| sample.as_ref().to_vec()));
        assert!(pool.iter().all(|x| parse(x)), "a sample was refused");
        let words = [AWKWARD, words].map(|words| Vec::from_iter(words.split(' ')));
        let (count, mut accepted, rng) = (stress::count(short), 0, &mut stress::rng(0));
        for _ in 0..count {
            let mut input = rng.choice(&pool).unwrap().clone();
            for _ in 0..[1, 1, 2, 4][rng.usize(..4)] {
                let (other, words) = (rng.choice(&pool).unwrap(), rng.choice(&words).unwrap());
                mutate(rng, &mut input, other, words);
            }
            if parse(&input) {
                accepted += 1;
                // Damage builds up in a few that pass, beside the samples.
                if input.len() < 2 * pool[0].len().max(200) {
                    pool.truncate(2 * samples.len() - 1);
                    pool.push(input);
                    rng.shuffle(&mut pool[samples.len()..]);
                }
            }
        }
        assert!(0 < accepted && accepted < count, "{name} took {accepted}");
        stress::report(format_args!(
            "{count} inputs of {name}, {accepted} accepted"
        ));
    }

    /// The same, for a parser that takes only UTF-8.
    #[track_caller]
    pub fn run_text(
        &self,
        name_and_short: (&str, u64),
        samples: &[impl AsRef<[u8]>],
        words: &str,
        mut parse: impl FnMut(&str) -> bool,
    ) {
        let parse = |bytes: &[u8]| parse(&String::from_utf8_lossy(bytes));
        self.run(name_and_short, samples, words, parse);
    }
}

/// Runs `work` inside [`capped`], with as much processor time as one input has.
pub fn quickly<T>(work: impl FnOnce() -> T) -> T {
    assert!(is_child(), "the cap would bind every test of the process");
    let mut timer = null_mut();
    // SAFETY: zeros are a valid time, and the timer is made first. Its signal ends the process.
    let status = unsafe {
        let mut time: libc::itimerspec = mem::zeroed();
        time.it_value.tv_sec = SECONDS.into();
        libc::timer_create(libc::CLOCK_PROCESS_CPUTIME_ID, null_mut(), &mut timer)
            | libc::timer_settime(timer, 0, &time, null_mut())
    };
    assert_eq!(status, 0, "cannot set a timer");
    let result = work();
    // SAFETY: it was made above.
    unsafe { libc::timer_delete(timer) };
    result
}

/// Writes a file without emptying it first, after which some file systems would wait for the disk.
pub fn overwrite(path: &Path, bytes: &[u8]) {
    let file = fs::File::options()
        .write(true)
        .create(true)
        .truncate(false)
        .open(path)
        .unwrap();
    file.write_all_at(bytes, 0).unwrap();
    file.set_len(bytes.len() as u64).unwrap();
}

/// Makes a file of 16 GiB that starts with `start`, and takes no room on disk.
pub fn vast_file(path: &Path, start: &[u8]) {
    fs::write(path, start).unwrap();
    let file = fs::File::options().write(true).open(path).unwrap();
    file.set_len(16 << 30).unwrap();
}

fn limit(resource: i32, most: u64) {
    // SAFETY: zeros are a valid limit, and the calls write and read one.
    let status = unsafe {
        let mut limit: libc::rlimit = mem::zeroed();
        libc::getrlimit(resource as _, &mut limit);
        limit.rlim_cur = limit.rlim_max.min(most as _);
        libc::setrlimit(resource as _, &limit)
    };
    assert_eq!(status, 0, "cannot set limit {resource}");
}

/// A word, a number or one other byte of `text`, or else a few bytes.
fn piece(rng: &mut Rng, text: &[u8]) -> std::ops::Range<usize> {
    let at = rng.usize(..=text.len());
    if rng.u8(..4) == 0 {
        return at..text.len().min(at + rng.usize(..24));
    }
    let in_word = |byte: &&u8| byte.is_ascii_alphanumeric() || **byte == b'_';
    match text[at..].iter().take_while(in_word).count() {
        0 => at..text.len().min(at + 1),
        after => at - text[..at].iter().rev().take_while(in_word).count()..at + after,
    }
}

fn mutate(rng: &mut Rng, input: &mut Vec<u8>, other: &[u8], words: &[&str]) {
    let mut place = piece(rng, input);
    let mut new = input[place.clone()].to_vec();
    match rng.u8(..16) {
        0 => (place.end, new) = (input.len(), Vec::new()),
        1 | 2 => new.clear(),
        3 => (new.iter_mut().take(1)).for_each(|byte| *byte ^= 1 << rng.u8(..8)),
        4 => new.fill(*rng.choice(&[0, 0x7f, 0x80, 0xff]).unwrap()),
        5 => new = new.repeat((1 << rng.u32(1..14)).min(LONGEST_INPUT / (new.len() + 1))),
        6..10 => new = other[piece(rng, other)].to_vec(),
        _ => new = rng.choice(words).unwrap().as_bytes().to_vec(),
    }
    if rng.u8(..4) == 0 {
        place.end = place.start;
    }
    input.splice(place, new);
    input.truncate(LONGEST_INPUT);
}
