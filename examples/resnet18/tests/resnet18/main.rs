//! The program as its users meet it. The tests download the weights once.
#![cfg(target_os = "linux")]

mod network;
mod pictures;
mod weights;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

/// The file's folder in a Hugging Face cache.
const SNAPSHOT: &str =
    "models--timm--resnet18.a1_in1k/snapshots/491b427b45c94c7fb0e78b5474cc919aff584bbf";

/// A folder with the real weights, which the program fetches itself.
static WEIGHTS: LazyLock<PathBuf> = LazyLock::new(|| {
    let cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join("hub");
    let folder = cache.join(SNAPSHOT);
    if !folder.join("model.safetensors").exists() {
        succeeds(program("--check --type f32").env("HF_HUB_CACHE", &cache));
    }
    folder
});

/// The program, on native threads unless the caller sets other variables.
fn program(arguments: &str) -> Command {
    let own = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let mut command = Command::new(env!("CARGO_BIN_EXE_resnet18"));
    (command.args(arguments.split_whitespace()))
        .env("ANYCL_DEVICE", "native")
        .env("ANYCL_CACHE_DIR", own.join("cache"))
        .env("ANYCL_DATA_DIR", own.join("data"));
    command
}

/// The same, with the real weights.
fn with_weights(arguments: &str) -> Command {
    let mut command = program(arguments);
    command.args([OsStr::new("--weights"), WEIGHTS.as_os_str()]);
    command
}

/// Standard output and standard error, after an exit with this status.
#[track_caller]
fn exits(command: &mut Command, status: i32) -> [String; 2] {
    let output = command.output().unwrap();
    let texts = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert_eq!(
        output.status.code(),
        Some(status),
        "{}{}",
        texts[0],
        texts[1]
    );
    texts
}

#[track_caller]
fn succeeds(command: &mut Command) -> String {
    let [stdout, _] = exits(command, 0);
    stdout
}

/// It must print no result, and an error with each of these words.
#[track_caller]
fn fails(command: &mut Command, words: &[&str]) {
    let [stdout, stderr] = exits(command, 1);
    let error = stderr.lines().find(|line| line.starts_with("error: "));
    let clear = error.is_some_and(|error| words.iter().all(|words| error.contains(words)));
    assert!(clear && stdout.is_empty(), "{words:?}: {stdout}{stderr}");
}
