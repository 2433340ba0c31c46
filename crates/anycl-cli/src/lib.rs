//! Internal to anycl, with no stable API: the `anycl` program, which the Python package also runs.
//!
//! Results go to standard output, and everything else to standard error. The exit status is 0 when
//! done, 1 on failure and 2 on wrong usage.

// The exceptions are the launch of a user's kernel, and the handlers for signals.
#![deny(unsafe_code)]

mod bench;
mod child;
mod completions;
mod console;
mod device;
mod devices;
mod doctor;
mod exec;
mod files;
mod gemm;
mod infer;
mod preflight;
mod probe;
mod program;
mod progress;
mod tune;
mod values;

use std::ffi::OsString;

use anycl_runtime::Request;
pub use child::start_children_with;
use clap::{Args, Parser, Subcommand};
pub use preflight::discover_telling;

/// Fast linear algebra on any OpenCL device, or on none
#[derive(Parser)]
#[command(name = "anycl", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    common: Common,
}

#[derive(Args)]
#[command(next_help_heading = "Options of every command")]
struct Common {
    /// gpu, cpu, accelerator, native, an index or part of a name; a comma list is an order of preference
    #[arg(long, global = true, env = "ANYCL_DEVICE")]
    device: Option<Request>,
    /// Print the report as JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// List the devices, and mark the one that would be used
    Devices(devices::Options),
    /// Try every driver and device, and explain what does not work
    Doctor(doctor::Options),
    /// Multiply two matrices from files, or random ones
    Gemm(gemm::Options),
    /// Run an ONNX or Caffe model on files or pictures, or on random data
    Infer(infer::Options),
    /// Compile OpenCL C, and show the compiler's messages
    Build(program::build::Options),
    /// Compile OpenCL C, and launch a kernel with files and numbers as its arguments
    Run(program::run::Options),
    /// Measure anycl beside other BLAS libraries
    Bench(bench::Options),
    /// Search for faster kernel settings on this device, and keep them
    Tune(tune::Options),
    /// Run an unchanged program on the drop-ins for OpenCL and BLAS
    Exec(exec::Options),
    /// Print a script that completes commands and flags in a shell
    Completions(completions::Options),
    /// Internal: runs the tuner's candidates
    #[command(hide = true)]
    TuneWorker,
    /// Internal: runs the checks of `doctor --full`
    #[command(hide = true)]
    DoctorWorker,
    /// Internal: loads drivers and tries devices
    #[command(hide = true)]
    ProbeWorker,
}

/// Runs the program, whose name is the first argument, and gives its exit status.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let Cli { command, common } = match Cli::try_parse_from(arguments) {
        Ok(cli) => cli,
        Err(error) if error.use_stderr() => return wrong_usage(&error),
        Err(help) => help.exit(),
    };
    console::start_log();
    // The tuner draws a bar of its own, and `exec` leaves the terminal to its program.
    if !matches!(command, Command::Tune(_) | Command::Exec(_)) {
        progress::start();
    }
    let outcome = match command {
        Command::Devices(options) => devices::run(&options, &common),
        Command::Doctor(options) => doctor::run(options, &common),
        Command::Gemm(options) => gemm::run(&options, &common),
        Command::Infer(options) => infer::run(&options, &common),
        Command::Build(options) => program::build::run(&options, &common),
        Command::Run(options) => program::run::run(&options, &common),
        Command::Bench(options) => bench::run(options, &common),
        Command::Tune(options) => tune::run(&options, &common),
        Command::Exec(options) => exec::run(&options, &common),
        Command::Completions(options) => completions::run(&options),
        Command::TuneWorker => tune::serve(&common),
        Command::DoctorWorker => doctor::serve(&common),
        Command::ProbeWorker => probe::serve(),
    };
    progress::finish();
    let Err(error) = outcome else {
        return 0;
    };
    if let Some(usage) = error.downcast_ref::<clap::Error>() {
        return wrong_usage(usage);
    }
    console::progress(format_args!("{}{error:#}", console::ERROR_PREFIX));
    1
}

/// The parser's messages repeat arguments, which may be the names of any files.
fn wrong_usage(error: &clap::Error) -> u8 {
    console::progress(error);
    2
}
