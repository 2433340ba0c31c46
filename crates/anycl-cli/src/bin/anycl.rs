//! The `anycl` program.

use std::process::ExitCode;

fn main() -> ExitCode {
    anycl_cli::run(std::env::args_os()).into()
}
