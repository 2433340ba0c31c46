//! The libraries as they are installed, and the client.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::{env, fs};

use anycl_testkit::Env;

/// The system's OpenCL library, as the linker is told of it.
pub const LOADER: &str = "-lOpenCL";

/// Runs a command, and gives its output if it succeeds.
#[track_caller]
pub fn succeed(command: &mut Command) -> Output {
    let output = command.output().unwrap();
    let complaint = String::from_utf8_lossy(&output.stderr);
    let status = output.status;
    assert!(status.success(), "{command:?}: {status}\n{complaint}");
    output
}

/// Where the static library that cargo built for these tests is installed.
pub fn prefix() -> &'static Path {
    static PREFIX: OnceLock<PathBuf> = OnceLock::new();
    PREFIX.get_or_init(|| {
        let deps = env::current_exe().unwrap().with_file_name("");
        let archives = fs::read_dir(deps).unwrap().flatten().filter(|file| {
            let name = file.file_name().into_string().unwrap();
            name.starts_with("libanycl_clblast-") && name.ends_with(".a")
        });
        let newest = archives.max_by_key(|file| file.metadata().unwrap().modified().unwrap());
        // cargo-nextest runs several tests at once, each in a process of its own.
        let slot = env::var("NEXTEST_TEST_GLOBAL_SLOT").unwrap_or_default();
        let prefix = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("clblast{slot}"));
        succeed(
            Command::new("./install")
                .arg(newest.expect("no static library").path())
                .arg(concat!(env!("OUT_DIR"), "/include"))
                .arg(&prefix),
        );
        prefix
    })
}

pub fn library(name: &str) -> PathBuf {
    prefix().join("lib/anycl/blas").join(name)
}

/// The client, linked to this OpenCL library.
fn client(opencl: &str) -> PathBuf {
    static BUILT: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());
    let mut built = BUILT.lock().unwrap_or_else(PoisonError::into_inner);
    let object = prefix().join("client.o");
    let program = prefix().join(format!("client{}", opencl.rsplit('/').next().unwrap()));
    if built.is_empty() {
        succeed(
            Command::new("c++")
                .args("-std=c++17 -Wall -Werror -c tests/client/main.cpp -I".split(' '))
                .args([&prefix().join("include/anycl"), Path::new("-o"), &object]),
        );
    }
    if !built.contains(&program) {
        succeed(
            Command::new("c++")
                .args([object, library("libclblast.so"), library("libclBLAS.so")])
                // The loader has the calls that a test driver lacks.
                .args([opencl, LOADER, "-pthread", "-ldl", "-o"])
                .arg(&program),
        );
        built.push(program.clone());
    }
    program
}

/// Runs scenarios, with OpenCL from the library that the linker finds by this argument.
#[track_caller]
pub fn run(opencl: &str, variables: Env, scenarios: &[&str]) -> String {
    let home = tempfile::tempdir().unwrap();
    let output = succeed(
        Command::new(client(opencl))
            .args(scenarios)
            .env_remove("ANYCL_DRIVER")
            .env("ANYCL_LOG", "anycl_clblast=warn")
            .env("ANYCL_CACHE_DIR", home.path())
            .env("ANYCL_DATA_DIR", home.path())
            .env("LD_LIBRARY_PATH", library(""))
            .envs(variables),
    );
    let passed = String::from_iter(scenarios.iter().map(|name| format!("{name} passes\n")));
    assert_eq!(String::from_utf8_lossy(&output.stdout), passed);
    String::from_utf8_lossy(&output.stderr).into_owned()
}
