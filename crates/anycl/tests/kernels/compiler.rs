//! Other crates that use the macro. What is outside the subset is an error at that expression.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anycl_testkit::Driver;

/// The folder of the libraries that this program was built from, and the `anycl` crate there.
fn library() -> (PathBuf, PathBuf) {
    let folder = std::env::current_exe().unwrap().with_file_name("");
    let files = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap());
    let is_anycl = |name: &str| name.starts_with("libanycl-") && name.ends_with(".rlib");
    let newest = files
        .filter(|file| file.file_name().to_str().is_some_and(is_anycl))
        .max_by_key(|file| file.metadata().unwrap().modified().unwrap());
    (folder, newest.expect("the anycl crate is built").path())
}

fn source(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/kernels/crates")
        .join(name)
}

/// Compiles a file of `crates/` into `out`, and gives rustc's report.
fn compile(name: &str, out: &Path, flags: &str) -> String {
    let (folder, anycl) = library();
    let output = Command::new(std::env::var_os("RUSTC").unwrap_or("rustc".into()))
        .args(flags.split(' '))
        .arg(format!("-Ldependency={}", folder.display()))
        .arg(format!("--extern=anycl={}", anycl.display()))
        .args([
            Path::new("-L"),
            out,
            Path::new("--out-dir"),
            out,
            &source(name),
        ])
        .output()
        .unwrap();
    String::from_utf8_lossy(&output.stderr).into_owned()
}

/// In the file, a comment with `^` says where an error starts and what it contains. There may be no
/// other error. Unlike a copy of rustc's output, that holds for any release.
fn check(name: &str) {
    let (file, scratch) = (source(name), tempfile::tempdir().unwrap());
    // Only the long form has rustc's hints.
    let [report, long] = ["short", "human"].map(|form| {
        let flags = format!("--edition=2024 --crate-type=lib -Awarnings --error-format={form}");
        compile(name, scratch.path(), &flags)
    });
    let text = fs::read_to_string(&file).unwrap();
    let prefix = format!("{}:", file.display());
    let mut errors = Vec::from_iter(report.lines().filter_map(|line| line.strip_prefix(&prefix)));
    assert!(!errors.is_empty(), "{report}");

    for (above, line) in text.lines().enumerate() {
        let mark = line
            .split_once("^ ")
            .filter(|(before, _)| before.trim() == "//");
        if let Some((before, words)) = mark {
            let place = format!("{above}:{}:", before.len() + 1);
            let is_it = |error: &&str| error.starts_with(&place) && error.contains(words);
            let found = errors.iter().position(is_it);
            errors.remove(
                found.unwrap_or_else(|| panic!("no error at {place} says {words:?}\n{report}")),
            );
        }
    }
    assert!(!long.contains("__private"), "{long}");
    assert_eq!(errors, [""; 0]);
}

#[test]
fn syntax() {
    check("syntax.rs");
}

#[test]
fn types() {
    check("types.rs");
}

#[test]
fn recursion() {
    check("recursion.rs");
}

#[test]
fn lints() {
    check("lints.rs");
}

#[test]
fn kernels_cross_crates_and_editions_without_a_warning() {
    let scratch = tempfile::tempdir().unwrap();
    let out = scratch.path();
    assert_eq!(
        compile("provider.rs", out, "--edition=2021 --crate-type=lib -O"),
        ""
    );
    assert_eq!(
        compile("user.rs", out, "--edition=2024 --extern=provider"),
        ""
    );
    let output = Command::new(out.join("user"))
        .envs(Driver::Pocl.env())
        .env("ANYCL_CACHE_DIR", out)
        .output()
        .unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stderr), "");
    assert_eq!(
        String::from_utf8_lossy(&output.stdout),
        "Cpu [7, 107, 207, 51] 51\n"
    );
}
