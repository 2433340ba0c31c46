//! Compiles the test drivers that are written in C.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use crate::Driver;

/// A [`library`] in whose source the macro `POCL_LIBRARY` names PoCL's.
pub fn over_pocl(name: &str, source: &str) -> PathBuf {
    let pocl = format!("-DPOCL_LIBRARY={:?}", Driver::Pocl.library());
    library(name, source, &[pocl])
}

/// The shared library built from `source`, which is kept beside the test program.
pub fn library(name: &str, source: &str, options: &[String]) -> PathBuf {
    let mut hasher = DefaultHasher::new();
    (source, options).hash(&mut hasher);
    let program = env::current_exe().expect("cannot find the test program");
    let library = program.with_file_name(format!("lib{name}-{:016x}.so", hasher.finish()));
    if library.exists() {
        return library;
    }
    let folder = tempfile::tempdir_in(library.with_file_name("")).expect("cannot make a folder");
    let file = format!("{name}.c");
    fs::write(folder.path().join(&file), source).expect("cannot write the driver's source");
    // Without -Bsymbolic, a driver's calls to itself would go to a libOpenCL that loaded earlier.
    let output = Command::new("cc")
        .args(["-shared", "-fPIC", "-pthread", "-Wall", "-Wl,-Bsymbolic"])
        .args(options)
        .args([&file, "-o", "out.so", "-ldl"])
        .current_dir(folder.path())
        .output()
        .expect("this test needs `cc`: run `apt-get install gcc`");
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    fs::rename(folder.path().join("out.so"), &library).expect("cannot move the driver");
    library
}
