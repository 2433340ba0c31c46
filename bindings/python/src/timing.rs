//! Times the Rust API, so that `benchmark.py` can alternate it with Python's in one process.
//!
//! Each function gives the seconds that `count` calls on `f32` take.

use std::time::Instant;

use anycl::{Layout, Result, Value};
use pyo3::prelude::*;

use crate::call::call;
use crate::engine::Engine;
use crate::host::import;
use crate::model::{Model, feed};
use crate::tensor::{Tensor, copy};

fn time<T>(count: usize, mut work: impl FnMut() -> Result<T>) -> Result<f64> {
    let start = Instant::now();
    (0..count).try_for_each(|_| work().map(drop))?;
    Ok(start.elapsed().as_secs_f64())
}

/// Queues `matmul`, `gemm` or one of ONNX's operators, on a square matrix and itself.
#[pyfunction]
pub fn time_call(
    py: Python<'_>,
    engine: &Engine,
    name: &str,
    a: &Tensor,
    count: usize,
) -> PyResult<f64> {
    let (engine, a) = (&*engine.0, &*a.0);
    call(py, || {
        let mut c = copy(engine, a)?;
        let (inputs, view): ([Value; 2], _) = ([a.into(), a.into()], a.view::<f32>()?);
        match name {
            "matmul" => time(count, || engine.matmul(a, a)),
            "gemm" => time(count, || {
                engine.gemm::<f32, f32>(1.0, view, view, 0.0, c.view_mut()?)
            }),
            operator => time(count, || engine.apply(operator, &[], &inputs)),
        }
    })
}

/// Multiplies two square matrices in the host's memory into a new one.
#[pyfunction]
pub fn time_host_matmul(
    engine: &Engine,
    a: &Bound<'_, PyAny>,
    b: &Bound<'_, PyAny>,
    count: usize,
) -> PyResult<f64> {
    let (py, a, b) = (a.py(), import(a)?, import(b)?);
    call(py, || {
        let square = Layout::row_major(a.len().isqrt(), a.len().isqrt());
        let (a, b) = (a.values::<f32>()?, b.values()?);
        time(count, || {
            let mut c = vec![0.0f32; a.len()];
            (engine.0).gemm_host(1.0, (a, square), (b, square), 0.0, (&mut c, square))
        })
    })
}

/// Runs a model.
#[pyfunction]
pub fn time_run(
    py: Python<'_>,
    model: &Model,
    inputs: Vec<(String, Bound<'_, PyAny>)>,
    count: usize,
) -> PyResult<f64> {
    let inputs = feed(inputs)?;
    call(py, || {
        time(count, || model.model.run(inputs.iter().cloned()))
    })
}
