//! `anycl completions`: prints a script that completes commands and flags in a shell.

use anyhow::Result;
use clap::{Args, Command, CommandFactory};
use clap_complete::Shell;

use crate::{Cli, console};

#[derive(Args)]
pub struct Options {
    /// The shell
    shell: Shell,
}

pub fn run(options: &Options) -> Result<()> {
    // The generators would offer the hidden commands too.
    let whole = Cli::command();
    let shown = whole.get_subcommands().filter(|it| !it.is_hide_set());
    let mut command = Command::new("anycl")
        .version(env!("CARGO_PKG_VERSION"))
        .args(whole.get_arguments())
        .subcommands(shown);
    // They panic if a write fails.
    let mut script = Vec::new();
    clap_complete::generate(options.shell, &mut command, "anycl", &mut script);
    console::print(String::from_utf8(script)?)
}
