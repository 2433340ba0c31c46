//! Builds the C clients, and runs programs on the drop-in.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anycl_testkit::Env;
use tempfile::TempDir;

const CLIENT: &str = include_str!("client.c");

/// The library that cargo built for these tests.
pub fn library() -> PathBuf {
    (env::current_exe().unwrap()).with_file_name("libanycl_system_blas.so")
}

/// A folder with a client in it, and the variables under which that runs.
pub struct Rig {
    folder: TempDir,
    variables: Env,
}

/// What a program that succeeded wrote.
#[derive(Debug)]
pub struct Run {
    pub stdout: String,
    pub log: String,
}

impl Rig {
    /// A client of OpenBLAS, with the drop-in preloaded.
    pub fn preloaded() -> Self {
        Self::in_front_of("-l:libopenblas.so.0", CLIENT)
    }

    /// A client of the BLAS that this option links, with the drop-in preloaded.
    pub fn in_front_of(blas: &str, source: &str) -> Self {
        Self::built(source, &[blas]).with("LD_PRELOAD", "./libanycl_blas.so")
    }

    /// A client that has no other BLAS, built with these options.
    pub fn alone(options: &[&str]) -> Self {
        let linked = ["-L.", "-lanycl_blas", "-Wl,-rpath,$ORIGIN"];
        Self::built(CLIENT, &[options, &linked].concat())
    }

    fn built(source: &str, options: &[&str]) -> Self {
        let rig = Self {
            folder: tempfile::tempdir().unwrap(),
            variables: Env::new(),
        };
        std::os::unix::fs::symlink(library(), rig.path("libanycl_blas.so")).unwrap();
        fs::write(rig.path("client.c"), source).unwrap();
        fs::write(rig.path("later.log"), "").unwrap();
        let common = [
            "-O1",
            "-Wall",
            "-pthread",
            "-rdynamic",
            "client.c",
            "-o",
            "client",
        ];
        rig.run_program("cc", &[&common, options, &["-lm"]].concat());
        rig
    }

    /// Builds a shared library from C, with options that are separated by spaces.
    pub fn add_library(&self, name: &str, source: &str, options: &str) {
        fs::write(self.path("library.c"), source).unwrap();
        let command = format!("-shared -fPIC -O2 library.c -o {name} {options}");
        self.run_program("cc", &Vec::from_iter(command.split_whitespace()));
    }

    pub fn with(self, name: &str, value: &str) -> Self {
        self.on(vec![(name.into(), value.into())])
    }

    pub fn on(mut self, driver: Env) -> Self {
        self.variables.extend(driver);
        self
    }

    pub fn forced(self) -> Self {
        self.with("ANYCL_OFFLOAD", "always")
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// The faulty driver's calls in children, or at exit.
    pub fn later_calls(&self) -> String {
        fs::read_to_string(self.path("later.log")).unwrap()
    }

    #[track_caller]
    pub fn run(&self, what: &str) -> Run {
        self.run_program("./client", &[what])
    }

    #[track_caller]
    pub fn run_program(&self, program: &str, arguments: &[&str]) -> Run {
        // Kernels are kept by their source and device, so all tests can share them.
        let kernels = Path::new(env!("CARGO_TARGET_TMPDIR"));
        let output = (Command::new(program).args(arguments))
            .current_dir(self.folder.path())
            .env_clear()
            .envs(env::var_os("PATH").map(|path| ("PATH", path)))
            .env("HOME", self.folder.path())
            .env("POCL_CACHE_DIR", kernels.join("pocl"))
            .env("ANYCL_CACHE_DIR", kernels.join("system-blas"))
            .env("ANYCL_LOG", "anycl_system_blas=debug")
            .env("OPENBLAS_NUM_THREADS", "1")
            .envs(self.variables.iter().cloned())
            .output()
            .unwrap();
        let [stdout, log] = [output.stdout, output.stderr].map(|x| String::from_utf8(x).unwrap());
        assert!(output.status.success(), "{}\n{stdout}{log}", output.status);
        Run { stdout, log }
    }
}

impl Run {
    /// Where each call in the log was computed, in order.
    pub fn places(&self) -> Vec<&str> {
        let calls = self.log.lines().filter(|line| line.contains("DEBUG"));
        Vec::from_iter(calls.map(|line| line.rsplit(" on ").next().unwrap()))
    }

    #[track_caller]
    pub fn logs(&self, text: &str) -> &Self {
        assert!(self.log.contains(text), "no {text:?} in {}", self.log);
        self
    }
}
