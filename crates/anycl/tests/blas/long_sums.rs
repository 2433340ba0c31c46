//! Sums of so many terms that one running total in `f32` would be far off.

use anycl::Diagonal::Unit;
use anycl::Triangle::Lower;
use anycl::{BandLayout, Buffer, Convolution, Engine, Layout, Result, VectorLayout};

use crate::common;

/// The sum of the elements of `terms`, by each routine that can find it.
fn sums(engine: &Engine, terms: &Buffer<f32>) -> Result<Vec<(&'static str, f32)>> {
    let (len, x, one) = (terms.len(), terms.as_vector(), engine.upload(&[1.0])?);
    let ones = one.vector(VectorLayout::new(len).step(0))?;
    let backwards = terms.vector(VectorLayout::new(len).step(-1))?;
    let row = terms.view(Layout::row_major(1, len))?;
    let column = terms.view(Layout::row_major(len, 1))?;
    let band = terms.band(BandLayout::row_major(1, len, 0, len - 1))?;
    let (mut result, mut sums) = (engine.buffer(1)?, Vec::new());
    for name in [
        "sum",
        "asum",
        "dot",
        "strided dot",
        "gemv",
        "transposed gemv",
        "gbmv",
    ] {
        match name {
            "sum" => engine.sum_vector(x, result.scalar_mut(0)?),
            "asum" => engine.asum(x, result.scalar_mut(0)?),
            "dot" => engine.dot(x, ones, result.scalar_mut(0)?),
            "strided dot" => engine.dot(backwards, ones, result.scalar_mut(0)?),
            "gemv" => engine.gemv(1.0, row, ones, 0.0, result.as_vector_mut()),
            "transposed gemv" => engine.gemv(1.0, column.t(), ones, 0.0, result.as_vector_mut()),
            _ => engine.gemv(1.0, band, ones, 0.0, result.as_vector_mut()),
        }?;
        sums.push((name, result.to_vec()?[0]));
    }
    engine.nrm2(x, result.scalar_mut(0)?)?;
    let (mut first, norm) = ([0.0], f64::from(result.to_vec()?[0]));
    terms.read(0, &mut first)?;
    let expected = f64::from(first[0]) * (len as f64).sqrt();
    assert!((norm / expected - 1.0).abs() < 5e-4, "nrm2: {norm}");
    Ok(sums)
}

fn check_vectors(engine: &Engine) {
    let filled = |len, value| {
        let mut terms = engine.buffer(len).unwrap();
        terms.fill(0..len, value).unwrap();
        sums(engine, &terms).unwrap()
    };
    for (name, sum) in filled(10_000_000, 0.1) {
        assert!((sum - 1e6).abs() <= 1e3, "{name}: {sum}");
    }
    for (name, sum) in filled(30_000_000, 1.0) {
        assert_eq!(sum, 3e7, "{name}");
    }
}

/// A row of `len` copies of a value times two columns of ones, in each order of the columns.
fn products(engine: &Engine, len: usize, value: f32) -> Result<Vec<f32>> {
    let (mut a, mut b, mut sums) = (engine.buffer(len)?, engine.buffer(2 * len)?, Vec::new());
    a.fill(0..len, value)?;
    b.fill(0..2 * len, 1.0)?;
    for layout in [Layout::row_major(len, 2), Layout::col_major(len, 2)] {
        let (row, mut c) = (
            a.view(Layout::row_major(1, len))?,
            engine.zeros::<f32>(1, 2)?,
        );
        engine.gemm(1.0, row, b.view(layout)?, 0.0, c.view_mut())?;
        sums.extend(c.to_vec()?);
    }
    // With two rows it is no product with a vector, and has other kernels.
    let (rows, mut c) = (
        a.view(Layout::row_major(2, len / 2))?,
        engine.zeros::<f32>(2, 2)?,
    );
    engine.gemm(
        2.0,
        rows,
        b.view(Layout::row_major(len / 2, 2))?,
        0.0,
        c.view_mut(),
    )?;
    Ok([sums, c.to_vec()?].concat())
}

fn check_products(engine: &Engine) {
    for sum in products(engine, 10_000_000, 0.1).unwrap() {
        assert!((sum - 1e6).abs() <= 1e3, "{sum}");
    }
    assert_eq!(products(engine, 30_000_000, 1.0).unwrap(), [3e7; 8]);
}

// In the other routines, n terms need about n² elements. So these sums begin with a number beside
// which a 1 is rounded away, and only the ones of its own block may be lost.
const LARGE: f32 = 33_554_432.0;

fn check_col2im(engine: &Engine) -> Result<()> {
    // Every tap covers the one pixel, each for another output.
    let taps = 3072;
    let convolution = Convolution::new([1, 1, 1], 1, [1, taps]).padding([0, taps - 1]);
    let mut columns = engine.buffer(taps * taps)?;
    columns.fill(0..taps * taps, 1.0)?;
    columns.fill(0..taps, LARGE)?;
    let mut image = engine.buffer(1)?;
    let columns = columns.view(convolution.columns_layout(1)?)?;
    engine.col2im(
        &convolution,
        columns,
        0.0,
        image.view_mut(Layout::row_major(1, 1))?,
    )?;
    let kept = image.to_vec()?[0] - LARGE;
    assert!((2048.0..=3072.0).contains(&kept), "{kept}");
    Ok(())
}

fn check_trsv(engine: &Engine) -> Result<()> {
    // The last unknown is minus the sum of the others.
    let n = 5121;
    let mut a = engine.buffer(n * n)?;
    let mut x = engine.buffer(n)?;
    let last_row = Layout::row_major(n, 1).leading(n).offset(n - 1);
    a.write_rect(last_row, &vec![1.0; n], Layout::row_major(n, 1))?;
    x.fill(1..n - 1, 1.0)?;
    x.write(0, &[LARGE])?;
    engine.trsv(
        Lower,
        Unit,
        a.view(Layout::col_major(n, n))?,
        x.as_vector_mut(),
    )?;
    let kept = -x.to_vec()?[n - 1] - LARGE;
    assert!((1024.0..=5120.0).contains(&kept), "{kept}");
    Ok(())
}

fn check(engine: &Engine) {
    check_vectors(engine);
    check_products(engine);
    check_col2im(engine).unwrap();
    check_trsv(engine).unwrap();
}

#[test]
fn on_native_threads() {
    check(&common::native());
}

#[test]
fn with_the_kernels_for_cpus() {
    common::on_pocl(check);
}

#[test]
fn with_the_kernels_for_gpus() {
    common::on_gpu_profile(check);
}

#[test]
#[ignore = "needs a GPU"]
fn on_a_gpu() {
    check(&common::gpu());
}
