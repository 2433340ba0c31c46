//! `anycl._native`, the private extension module of the Python package.
//!
//! It converts arguments and errors, and releases the GIL. NumPy's rules for types and indices are
//! in the package's Python files, and `_native.pyi` gives the types of all that is here.

mod blas;
mod call;
mod engine;
mod host;
mod log;
mod model;
mod program;
mod tensor;
mod timing;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    use std::ffi::OsString;
    use std::io::Write;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{
        blas::BlasCall,
        call::{Error, abandon, check_process},
        engine::{Engine, devices, load_drivers},
        model::{Graph, Model},
        program::{Kernel, Program},
        tensor::Tensor,
        timing::{time_call, time_host_matmul, time_run},
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// Runs the `anycl` program, which starts its child processes with the words in `child`.
    #[pyfunction]
    fn main(py: Python<'_>, child: Vec<OsString>, arguments: Vec<OsString>) -> u8 {
        anycl_cli::start_children_with(child);
        let status = py.detach(|| anycl_cli::run(["anycl".into()].into_iter().chain(arguments)));
        // Rust does this at the end of its own `main`, and ignores a failure there too.
        let _ = std::io::stdout().flush();
        status
    }
}
