//! Preparing sources, and what real compilers make of the result.
#![cfg(target_os = "linux")]

mod device;
mod docs;
mod fuzz;
mod includes;
mod invariants;
mod legacy;
mod preprocessor;
mod random;
mod refusals;
mod signatures;
mod templates;
mod text;
mod work_items;

use anycl_source::{Options, Prepared, Result, Source, Target, prepare};

/// An OpenCL C 1.2 compiler with fp64.
fn modern() -> Target {
    Target::new((1, 2), "cl_khr_fp64")
}

/// Prepares one source, named `k.cl`.
fn prepare_for(target: &Target, text: &str, options: &str) -> Result<Prepared> {
    prepare(
        &[Source::new("k.cl", text)?],
        &Options::parse(options)?,
        target,
    )
}

#[track_caller]
fn prepared(text: &str) -> Prepared {
    prepare_for(&modern(), text, "").unwrap()
}

#[track_caller]
fn refusal(text: &str) -> String {
    prepare_for(&modern(), text, "").unwrap_err().to_string()
}

fn kernel_names(program: &Prepared) -> Vec<&str> {
    program.kernels.iter().map(|kernel| &*kernel.name).collect()
}
