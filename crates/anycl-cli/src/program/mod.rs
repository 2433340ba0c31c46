//! `anycl build` and `anycl run`, and the flags that describe a program to both.

mod argument;
pub mod build;
#[cfg(all(test, target_os = "linux"))]
mod fuzz;
mod held;
mod numbers;
pub mod run;

use std::path::PathBuf;

use anycl::cl::ProgramBuilder;
use anycl::{ElementType, Engine};
use anycl_source::Scalar;
use anyhow::Result;
use clap::Args;

use crate::{Common, device};
use numbers::with_type;

#[derive(Args)]
struct Sources {
    /// OpenCL C files, joined in this order
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Define T, T2, T4, T8 and T16 as this type and its vectors
    #[arg(long = "type", value_name = "TYPE", value_parser = numbers::parser())]
    element: Option<Scalar>,
    /// Define a macro; its value is 1 by default
    #[arg(short = 'D', long, value_name = "NAME[=VALUE]")]
    define: Vec<String>,
    /// Look for included files in this folder too
    #[arg(short = 'I', long, value_name = "FOLDER")]
    include_dir: Vec<PathBuf>,
    /// The version of OpenCL C, such as 1.2
    #[arg(long, value_name = "VERSION", value_parser = version)]
    language_version: Option<(u32, u32)>,
    /// Fail if the compiler gives a warning
    #[arg(long)]
    warnings_as_errors: bool,
    /// More options for the compiler, such as "-cl-fast-relaxed-math"
    #[arg(long, allow_hyphen_values = true)]
    options: Vec<String>,
}

fn version(text: &str) -> Result<(u32, u32), &'static str> {
    let numbers = |(major, minor): (&str, &str)| Some((major.parse().ok()?, minor.parse().ok()?));
    (text.split_once('.').and_then(numbers)).ok_or("expected a version such as 1.2")
}

impl Sources {
    /// The device that the user asked for, or else the best that has the program's type.
    fn open(&self, common: &Common) -> Result<Engine> {
        let mut builder = device::builder(common).profiling();
        if self.element == Some(Scalar::Double) {
            builder = builder.require(ElementType::F64);
        }
        device::build(&builder)
    }

    fn describe(&self, engine: &Engine) -> ProgramBuilder {
        let mut program = self
            .files
            .iter()
            .fold(engine.program(), ProgramBuilder::file);
        program = (self.include_dir.iter()).fold(program, ProgramBuilder::include_dir);
        for define in &self.define {
            let (name, value) = define.split_once('=').unwrap_or((define, "1"));
            program = program.define(name, value);
        }
        for options in &self.options {
            program = program.options(options);
        }
        if let Some((major, minor)) = self.language_version {
            program = program.language_version(major, minor);
        }
        if self.warnings_as_errors {
            program = program.warnings_as_errors();
        }
        match self.element {
            Some(scalar) => with_type!(scalar, T => program.for_type::<T>()),
            None => program,
        }
    }
}
