//! `anycl exec`: runs a program on the drop-ins.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::process::Command;

use anycl_runtime::{Offload, Version};
use anyhow::{Context, Result, anyhow, ensure};
use clap::Args;

const LIBRARY: &str = "libOpenCL.so.1";
const BLAS: &str = "libanycl_blas.so";

#[derive(Args)]
pub struct Options {
    /// Use only the libOpenCL drop-in, and leave the program its own BLAS, CLBlast and clBLAS
    #[arg(long)]
    no_blas: bool,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    command: Vec<OsString>,
}

/// Returns only if the program cannot be started.
pub fn run(options: &Options, common: &crate::Common) -> Result<()> {
    ensure!(
        cfg!(target_os = "linux"),
        "the drop-ins are installed only on Linux"
    );
    // The libraries have no way to say so themselves.
    Version::to_report().map_err(|reason| anyhow!(reason))?;
    Offload::from_env()?;
    let opencl = folder()?;
    let blas = opencl.with_file_name("blas");
    let mut drop_ins = vec![(opencl, LIBRARY)];
    if !options.no_blas && blas.join(BLAS).is_file() {
        drop_ins.push((blas, BLAS));
    }
    // The search path serves programs that open a library by name, CLBlast and clBLAS among them.
    // Preloading serves those that bring their own, but its list is split at spaces too.
    let folders = drop_ins.iter().map(|(folder, _)| folder.into());
    let libraries = drop_ins.iter().map(|(folder, library)| {
        match folder.to_string_lossy().contains(char::is_whitespace) {
            true => library.into(),
            false => folder.join(library).into(),
        }
    });
    let program = &options.command[0];
    let mut command = Command::new(program);
    command
        .args(&options.command[1..])
        .env(
            "LD_LIBRARY_PATH",
            joined(folders.chain([value("LD_LIBRARY_PATH")])),
        )
        .env(
            "LD_PRELOAD",
            joined([value("LD_PRELOAD")].into_iter().chain(libraries)),
        )
        .envs(
            common
                .device
                .as_ref()
                .map(|list| ("ANYCL_DEVICE", list.to_string())),
        );
    Err(replace_process(command))
        .with_context(|| format!("cannot run {}", program.to_string_lossy()))
}

/// Where `scripts/install` puts the libOpenCL drop-in, seen from this program.
fn folder() -> Result<PathBuf> {
    let program = env::current_exe().context("cannot find the anycl program")?;
    let prefix = program.ancestors().nth(2).unwrap_or(&program);
    let folder = prefix.join("lib/anycl/opencl");
    ensure!(
        folder.join(LIBRARY).is_file(),
        "{} is missing: install anycl with scripts/install",
        folder.join(LIBRARY).display()
    );
    ensure!(
        !folder.to_string_lossy().contains([':', ';']),
        "{} cannot go on the library path, which is split at `:` and `;`: install anycl elsewhere",
        folder.display()
    );
    Ok(folder)
}

fn value(variable: &str) -> OsString {
    env::var_os(variable).unwrap_or_default()
}

/// Leaves out an empty part, which the linker would take for the current folder.
fn joined(parts: impl Iterator<Item = OsString>) -> OsString {
    let parts: Vec<_> = parts.filter(|part| !part.is_empty()).collect();
    parts.join(OsStr::new(":"))
}

#[cfg(unix)]
fn replace_process(mut command: Command) -> std::io::Error {
    std::os::unix::process::CommandExt::exec(&mut command)
}

#[cfg(not(unix))]
fn replace_process(_: Command) -> std::io::Error {
    std::io::ErrorKind::Unsupported.into()
}
