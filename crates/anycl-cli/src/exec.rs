//! `anycl exec`: runs a program on the drop-ins.

use std::collections::BTreeMap;
use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

use anycl_runtime::{Offload, Report, Settings, conda_vendors};
use anyhow::{Context, Result, anyhow, ensure};
use clap::{Args, ValueEnum};

use crate::preflight;

#[derive(Args)]
pub struct Options {
    /// Use just these drop-ins, and offer them even where the system has no such library
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    drop_ins: Vec<DropIn>,
    /// Use only the libOpenCL drop-in, and leave the program its own BLAS, CLBlast and clBLAS
    #[arg(long, conflicts_with = "drop_ins")]
    no_blas: bool,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    command: Vec<OsString>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum DropIn {
    Opencl,
    Blas,
    Clblast,
    Clblas,
}

/// When a library is given to the program.
#[derive(Clone, Copy, PartialEq)]
enum Supply {
    /// It is preloaded, which also serves programs that bring such a library of their own.
    Preloaded,
    /// It is always on the search path. This is the name that programs are linked to.
    Linked,
    /// It is on the search path if the system has one too, or if the user names the drop-in. Programs
    /// try this name to learn whether the library is installed.
    Optional,
}

/// Each library, and its folder under `lib/anycl`. `scripts/install` gives most a folder of their
/// own, so that the search path can offer them one by one.
#[rustfmt::skip]
const LIBRARIES: [(DropIn, &str, &str, Supply); 6] = [
    (DropIn::Opencl,  "opencl",                "libOpenCL.so.1",   Supply::Preloaded),
    (DropIn::Blas,    "exec/blas",             "libanycl_blas.so", Supply::Preloaded),
    (DropIn::Clblast, "exec/clblast",          "libclblast.so.1",  Supply::Linked),
    (DropIn::Clblast, "exec/clblast-optional", "libclblast.so",    Supply::Optional),
    (DropIn::Clblas,  "exec/clblas",           "libclBLAS.so.2",   Supply::Linked),
    (DropIn::Clblas,  "exec/clblas-optional",  "libclBLAS.so",     Supply::Optional),
];

/// Returns only if the program cannot be started.
pub fn run(options: &Options, common: &crate::Common) -> Result<()> {
    ensure!(
        cfg!(target_os = "linux"),
        "the drop-ins are installed only on Linux"
    );
    ensure!(
        crate::child::HOSTED.get().is_none(),
        "the Python package holds no drop-ins: for `anycl exec`, install anycl with scripts/install"
    );
    // The libraries have no way to say so themselves.
    Report::from_env().map_err(|reason| anyhow!(reason))?;
    Offload::from_env()?;
    let (program, settings) = (&options.command[0], Settings::from_env());
    let drop_ins = chosen_libraries(options, &settings)?;
    let folders = drop_ins.iter().map(|(folder, ..)| folder.into());
    let preloaded = (drop_ins.iter()).filter(|&&(.., supply)| supply == Supply::Preloaded);
    // `LD_PRELOAD` is split at spaces too, so such a folder is left to the search path.
    let libraries = preloaded.map(|(folder, library, _)| {
        match folder.to_string_lossy().contains(char::is_whitespace) {
            true => library.into(),
            false => folder.join(library).into(),
        }
    });
    let avoid = bad_drivers(program, settings);

    let mut command = Command::new(program);
    command
        .args(&options.command[1..])
        .envs(preflight::skip_variable(&avoid))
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

/// The rows of [`LIBRARIES`] that the program gets, each with its whole folder.
fn chosen_libraries(
    options: &Options,
    settings: &Settings,
) -> Result<Vec<(PathBuf, &'static str, Supply)>> {
    let program = env::current_exe().context("cannot find the anycl program")?;
    let root = (program.ancestors().nth(2).unwrap_or(&program)).join("lib/anycl");
    let named = match options.no_blas {
        true => &[DropIn::Opencl],
        false => &options.drop_ins[..],
    };
    let mut chosen = Vec::new();
    for (drop_in, folder, library, supply) in LIBRARIES {
        let folder = root.join(folder);
        let is_wanted = match named {
            [] => supply != Supply::Optional || !settings.locate(Path::new(library)).is_empty(),
            named => named.contains(&drop_in),
        };
        let is_installed = folder.join(library).is_file();
        ensure!(
            is_installed || !is_wanted || (named.is_empty() && drop_in != DropIn::Opencl),
            "{} is missing: install anycl with scripts/install",
            folder.join(library).display()
        );
        if is_wanted && is_installed {
            chosen.push((folder, library, supply));
        }
    }
    ensure!(
        !root.to_string_lossy().contains([':', ';']),
        "{} cannot go on the library path, which is split at `:` and `;`: install anycl elsewhere",
        root.display()
    );
    Ok(chosen)
}

/// The drivers that fail as they load. The program, or one that it starts, may use the system's or a
/// conda environment's, and the two sets are not safe in one process.
fn bad_drivers(program: &OsStr, mut settings: Settings) -> BTreeMap<String, String> {
    let active = settings.conda_vendors.take();
    let conda = (on_path(program).and_then(|file| conda_vendors(&file))).or(active);
    let mut settings = preflight::check(settings);
    if settings.vendor_path.is_none() && conda.is_some() {
        settings.vendor_path = conda;
        settings = preflight::check(settings);
    }
    settings.avoid
}

/// The file that a command's first word names.
fn on_path(program: &OsStr) -> Option<PathBuf> {
    if !anycl_runtime::is_bare(Path::new(program)) {
        return Some(program.into());
    }
    (env::split_paths(&value("PATH")).map(|folder| folder.join(program))).find(|it| it.is_file())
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
