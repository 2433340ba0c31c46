//! Short pieces of work on small whole numbers. Each gives an error, or checks its exact result.

use anycl::{Convolution, Diagonal, Engine, Layout, Matrix, OutputStage, Result, Side, Triangle};

/// Takes a size from [`SIZES`], and gives the number of operations that it asked of the engine.
pub type Job = fn(&Engine, usize) -> Result<u64>;

/// All have the same kernels.
pub const SIZES: std::ops::Range<usize> = 33..41;

pub const JOBS: [(&str, Job); 10] = [
    ("transfers", transfers),
    ("gemm", |engine, n| product(engine, [n, n + 1, 9])),
    ("gemm with K cut", |engine, n| product(engine, cut(n))),
    ("gemm_host", on_the_host),
    ("level 1", level1),
    ("level 2", level2),
    ("level 3", level3),
    ("convolution", convolution),
    ("Rust kernel", rust_kernel),
    ("OpenCL C", opencl_c),
];

/// A shape whose K is cut on a device of many compute units.
pub fn cut(n: usize) -> [usize; 3] {
    [n, 2, 2048]
}

fn numbers(len: usize, seed: usize) -> Vec<f32> {
    let period =
        Vec::from_iter((0..len.min(251)).map(|at| (at * (at + seed) % 251 % 7) as f32 - 3.0));
    let mut values = period.repeat(len.div_ceil(251));
    values.truncate(len);
    values
}

fn matrix(
    engine: &Engine,
    [rows, cols]: [usize; 2],
    seed: usize,
) -> Result<(Vec<f32>, Matrix<f32>)> {
    let values = numbers(rows * cols, seed);
    let matrix = engine.matrix(rows, cols, &values)?;
    Ok((values, matrix))
}

/// A·B + beta·C, where all are row-major. The loops are plain for the sake of a debug build.
fn times(a: &[f32], b: &[f32], beta: f32, c: &[f32], n: usize) -> Vec<f32> {
    let mut c = Vec::from_iter(c.iter().map(|value| beta * value));
    let (k, sums, mut at) = (b.len() / n, &mut c[..], 0);
    while at < a.len() * n {
        let (term, col) = (at / n, at % n);
        sums[term / k * n + col] += a[term] * b[term % k * n + col];
        at += 1;
    }
    c
}

fn transfers(engine: &Engine, n: usize) -> Result<u64> {
    let (mut values, mut buffer) = (numbers(n * n, 1), engine.buffer::<f32>(n * n)?);
    buffer.map_mut()?.copy_from_slice(&values);
    assert_eq!(*buffer.map()?, values);
    buffer.write(n, &[9.0; 5])?;
    values[n..n + 5].fill(9.0);
    assert_eq!(buffer.to_vec()?, values);
    Ok(5)
}

/// The product reads C, so one that is done twice is wrong. Then C is only scaled.
pub fn product(engine: &Engine, [m, n, k]: [usize; 3]) -> Result<u64> {
    let ((a, of_a), (b, of_b)) = (matrix(engine, [m, k], 3)?, matrix(engine, [k, n], 5)?);
    let (c, mut of_c) = matrix(engine, [m, n], 7)?;
    assert_eq!(of_a.buffer().map()?[..9], a[..9]);
    if let Err(error) = engine.gemm(-1.0, of_a.view(), of_b.view(), -2.0, of_c.view_mut()) {
        assert!(
            of_c.to_vec().ok().is_none_or(|found| found == c),
            "C was changed: {error}"
        );
        return Err(error);
    }
    engine.gemm(0.0, of_a.view(), of_b.view(), -1.0, of_c.view_mut())?;
    assert_eq!(of_c.to_vec()?, times(&a, &b, 2.0, &c, n));
    Ok(7)
}

fn on_the_host(engine: &Engine, n: usize) -> Result<u64> {
    let (a, b, old) = (numbers(n * 9, 3), numbers(9 * n, 5), numbers(n * n, 7));
    let [of_a, of_b, of_c] = [[n, 9], [9, n], [n, n]].map(|[x, y]| Layout::row_major(x, y));
    let mut c = old.clone();
    engine.gemm_host(1.0, (&a, of_a), (&b, of_b), 2.0, (&mut c, of_c))?;
    assert_eq!(c, times(&a, &b, 2.0, &old, n));
    Ok(1)
}

/// The vectors are long enough for a dot product in two launches.
fn level1(engine: &Engine, n: usize) -> Result<u64> {
    let x = numbers(512 * n, 3);
    let (of_x, mut of_y) = (engine.upload(&x)?, engine.upload(&x)?);
    let mut dot = engine.buffer::<f32>(1)?;
    engine.axpy(2.0, of_x.as_vector(), of_y.as_vector_mut())?;
    engine.dot(of_x.as_vector(), of_y.as_vector(), dot.scalar_mut(0)?)?;
    assert_eq!(dot.to_vec()?, [3.0 * times(&x, &x, 0.0, &[0.0], 1)[0]]);
    Ok(6)
}

/// A square matrix, and the lower triangle with a unit diagonal that routines take from it.
fn triangle(engine: &Engine, n: usize) -> Result<(Vec<f32>, Matrix<f32>)> {
    let (mut values, matrix) = matrix(engine, [n, n], 3)?;
    for (row, line) in values.chunks_mut(n).enumerate() {
        line[row..].fill(0.0);
        line[row] = 1.0;
    }
    Ok((values, matrix))
}

/// It works in place, through the workspace.
fn level2(engine: &Engine, n: usize) -> Result<u64> {
    let ((a, of_a), x) = (triangle(engine, n)?, numbers(n, 5));
    let mut of_x = engine.upload(&x)?;
    engine.trmv(
        Triangle::Lower,
        Diagonal::Unit,
        of_a.view(),
        of_x.as_vector_mut(),
    )?;
    assert_eq!(of_x.to_vec()?, times(&a, &x, 0.0, &x, 1));
    Ok(4)
}

/// A solve of several blocks, with a product between them.
fn level3(engine: &Engine, n: usize) -> Result<u64> {
    let ((a, of_a), x) = (triangle(engine, n + 128)?, numbers((n + 128) * 3, 5));
    let mut b = engine.matrix(n + 128, 3, &times(&a, &x, 0.0, &x, 3))?;
    let (side, half, unit) = (Side::Left, Triangle::Lower, Diagonal::Unit);
    engine.trsm(side, half, unit, 1.0, of_a.view(), b.view_mut())?;
    assert_eq!(b.to_vec()?, x);
    Ok(4)
}

fn convolution(engine: &Engine, n: usize) -> Result<u64> {
    let ((weights, of_weights), (image, of_image)) =
        (matrix(engine, [5, 3], 3)?, matrix(engine, [1, n + 2], 5)?);
    let (layer, mut output) = (
        Convolution::new([1, 1, n + 2], 5, [1, 3]),
        engine.zeros::<f32>(5, n)?,
    );
    let stage = OutputStage::new().relu();
    engine.convolve(
        &layer,
        of_weights.view(),
        of_image.view(),
        stage,
        output.view_mut(),
    )?;
    let patches = [&image[..n], &image[1..=n], &image[2..]].concat();
    let sums = times(&weights, &patches, 0.0, &vec![0.0; 5 * n], n);
    assert_eq!(
        output.to_vec()?,
        Vec::from_iter(sums.iter().map(|sum| sum.max(0.0)))
    );
    Ok(5)
}

#[anycl::kernel]
fn shifted(i: usize, x: &[f32], by: f32) -> f32 {
    x[i] + by
}

fn rust_kernel(engine: &Engine, n: usize) -> Result<u64> {
    let x = numbers(n, 3);
    let moved = engine.map(0..n, shifted::with(&engine.upload(&x)?, 2.0))?;
    assert_eq!(moved.to_vec()?, Vec::from_iter(x.iter().map(|x| x + 2.0)));
    Ok(3)
}

fn opencl_c(engine: &Engine, n: usize) -> Result<u64> {
    let source = "__kernel void scale(__global float *x, float by) { x[get_global_id(0)] *= by; }";
    let scale = engine
        .program()
        .source("scale.cl", source)
        .build()?
        .kernel("scale")?;
    let (x, of_x) = matrix(engine, [1, n], 3)?;
    let launch = scale
        .launch(&[n])
        .work_group(&[1])
        .buffer(of_x.buffer())
        .value(2.0f32);
    // SAFETY: there is one element for each work-item.
    unsafe { launch.run() }?.wait()?;
    assert_eq!(of_x.to_vec()?, Vec::from_iter(x.iter().map(|x| 2.0 * x)));
    Ok(5)
}
