//! Builds C programs against the library, and runs them.

#[allow(dead_code)]
#[path = "../../../common.rs"]
mod common;
mod generated;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anycl_testkit::Driver;
use tempfile::{TempDir, tempdir};

/// Gives what a command printed on both streams, if it succeeds.
#[track_caller]
fn printed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(
        output.status.success(),
        "{command:?}: {}\n{text}",
        output.status
    );
    text
}

fn library() -> PathBuf {
    env::current_exe().unwrap().with_file_name("libanycl_c.so")
}

/// A folder with `program`, which is built from this source.
fn build(source: &str) -> TempDir {
    let folder = tempdir().unwrap();
    std::os::unix::fs::symlink(library(), folder.path().join("libanycl.so")).unwrap();
    printed(
        Command::new("cc")
            .args("-std=c99 -pedantic -Wall -Wextra -Werror -g -pthread -Iinclude".split(' '))
            .args([source, "-lanycl", "-Wl,-rpath,$ORIGIN", "-L"])
            .args([
                folder.path(),
                Path::new("-o"),
                &folder.path().join("program"),
            ]),
    );
    folder
}

/// Runs the client, which must print nothing but the kind of its device.
fn run_client(driver: Driver, device: &str) {
    let folder = build("tests/client.c");
    let mut client = Command::new(folder.path().join("program"));
    client.args(["tests/models", device]).arg(folder.path());
    assert_eq!(
        printed(client.envs(driver.env()).env_remove("ANYCL_LOG")),
        format!("passes on {device}\n")
    );
    assert_eq!(folder.path().join("cache").exists(), device != "native");
}

#[test]
fn the_client_passes_on_pocl() {
    run_client(Driver::Pocl, "cpu");
}

#[test]
fn the_client_passes_on_opencl_1_1() {
    run_client(Driver::Mask, "cpu");
}

#[test]
fn the_client_passes_on_native_threads() {
    run_client(Driver::Pocl, "native");
}

#[test]
fn the_example_is_short_and_logs_when_asked() {
    let source = fs::read_to_string("examples/classify.c").unwrap();
    assert!(source.lines().count() < 40);
    assert!(
        fs::read_to_string("../../docs/c.md")
            .unwrap()
            .contains(&source)
    );
    let folder = build("examples/classify.c");
    let text = printed(
        Command::new(folder.path().join("program"))
            .arg("tests/models/classifier.onnx")
            .envs([("ANYCL_DEVICE", "native"), ("ANYCL_LOG", "info")]),
    );
    assert!(text.starts_with("class 1 scores 1.50\n"), "{text}");
    assert!(text.contains("running on host threads"), "{text}");
}

#[test]
fn the_header_is_cpp_too_and_declares_every_export() {
    printed(
        Command::new("c++")
            .args("-pedantic -Wall -Werror -fsyntax-only -xc++ include/anycl.h".split(' ')),
    );
    let header = fs::read_to_string("include/anycl.h").unwrap();
    let symbols = printed(
        Command::new("nm")
            .args(["-Dj", "--defined-only"])
            .arg(library()),
    );
    assert!(symbols.contains("anycl_model_run"));
    for symbol in symbols.lines() {
        assert!(
            symbol.starts_with("anycl_") && header.contains(&format!("{symbol}(")),
            "{symbol}"
        );
    }
}

#[test]
fn a_panic_becomes_a_message() {
    let count = std::hint::black_box(2);
    assert_eq!(
        common::catch(|| panic!("plain")),
        Err::<(), _>("a bug in anycl: plain".into())
    );
    assert_eq!(
        common::catch(|| panic!("{count}")),
        Err::<(), _>("a bug in anycl: 2".into())
    );
}
