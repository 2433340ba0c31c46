//! Level 3: the checks of its routines. All of them run on the real GEMM.

mod arena;
mod arrange;
mod blocks;
mod diagonal;
mod direct;
mod jobs;
mod launch;
mod list;
mod matrix;
mod native;
mod product;
mod rank;
mod triangular;

use anycl_core::{
    Complex64, Diagonal, Error, Layout, MAX_SIZE, Result, Side, Stream, TensorMut, TensorRef,
    Triangle, refusal,
};
use anycl_gemm::{Epilogue, Planner};
use jobs::Triangular;
use list::{List, Moved};
use matrix::Matrix;
pub use matrix::StoredTriangle;
use product::Product;

/// How a triangular matrix is applied.
#[derive(Clone, Copy, Debug)]
pub struct TriangularOp {
    /// Whether it is its inverse that multiplies, as in `trsm`.
    pub solve: bool,
    /// From which side.
    pub side: Side,
    /// Its stored half.
    pub triangle: Triangle,
    /// Its diagonal.
    pub diagonal: Diagonal,
}

/// Queues C = alpha·A·B + beta·C, in real or complex types. C may have the type of the sums.
pub fn gemm(
    planner: &Planner,
    [alpha, beta]: [Complex64; 2],
    [a, b]: [TensorRef<'_>; 2],
    c: TensorMut<'_>,
) -> Result<()> {
    if !c.element.is_complex() {
        return anycl_gemm::multiply(planner, [alpha.re, beta.re], [a, b], Epilogue::default(), c);
    }
    let ([m, n], k) = (c.shape(), a.layout.cols());
    let named = [("A", a), ("B", b), ("C", *c)];
    if !has_work(planner, &named, &[[m, k], [k, n]], "")? {
        return Ok(());
    }
    // SAFETY: C is an output.
    unsafe { Product::new(planner, [alpha, beta], [a, b, *c]).queue() }
}

/// As [`gemm`], where only half of A is stored, and it multiplies from this side: `symm` and `hemm`.
pub fn symm(
    planner: &Planner,
    (side, half): (Side, StoredTriangle),
    [alpha, beta]: [Complex64; 2],
    [a, b]: [TensorRef<'_>; 2],
    c: TensorMut<'_>,
) -> Result<()> {
    let wanted = [[side_of(side, &c); 2], c.shape()];
    let rule = "; A must be square, and B of C's shape";
    if !has_work(planner, &[("A", a), ("B", b), ("C", *c)], &wanted, rule)? {
        return Ok(());
    }
    let [a, b, c] = [Matrix::from(a).with_half(Some(half)), b.into(), (*c).into()];
    let (a, b) = if side == Side::Right { (b, a) } else { (a, b) };
    // SAFETY: C is an output.
    unsafe { Product::new(planner, [alpha, beta], [a, b, c]).queue() }
}

/// Queues a product for each item, whose alpha and beta `factors` gives. A, B and C are each a whole
/// buffer, the layout of one matrix, and for each item an offset that is added to the layout's.
pub fn gemm_batched(
    planner: &Planner,
    (count, factors): (usize, &(dyn Fn(usize) -> [Complex64; 2] + Sync)),
    [a, b]: [(TensorRef<'_>, Layout, &[usize]); 2],
    c: (TensorMut<'_>, Layout, &[usize]),
) -> Result<()> {
    let (a, b) = (Moved::new("A", count, a)?, Moved::new("B", count, b)?);
    let c = Moved::new("C", count, (*c.0, c.1, c.2))?;
    let ([m, n], k) = (c.matrix.shape(), a.matrix.layout.cols());
    let named = [("A", a.matrix), ("B", b.matrix), ("C", c.matrix)];
    if !check_shapes(planner, &named, &[[m, k], [k, n]], "")? || count == 0 {
        return Ok(());
    }
    for (name, input) in [("A", a), ("B", b)] {
        if input.matrix.any_meet(input.offsets, &c.matrix, c.offsets) {
            return Err(refusal(name));
        }
    }
    c.check_output()?;
    let list = List {
        planner,
        factors,
        matrices: [a, b, c],
    };
    // SAFETY: C's buffer is an output, and its matrices do not overlap.
    unsafe { list.queue() }
}

/// Queues half of C = alpha·A·Aᵀ + beta·C, or with a B, of alpha·A·Bᵀ + alpha·B·Aᵀ + beta·C: `syrk`
/// and `syr2k`. If C is Hermitian, the transposes and the second alpha are conjugates: `herk` and
/// `her2k`.
pub fn syrk(
    planner: &Planner,
    half: StoredTriangle,
    [alpha, beta]: [Complex64; 2],
    (a, b): (TensorRef<'_>, Option<TensorRef<'_>>),
    c: TensorMut<'_>,
) -> Result<()> {
    let (square, each) = ([a.layout.rows(); 2], a.shape());
    let rule = "; C must be square, with as many rows as each input";
    let has_work = match b.map(|b| [("A", a), ("B", b), ("C", *c)]) {
        Some(named) => has_work(planner, &named, &[each, each, square], rule),
        None => has_work(planner, &[("A", a), ("C", *c)], &[each, square], rule),
    };
    let right = b.unwrap_or(a).t().conj_if(half.hermitian);
    let routine = [rank::single, rank::double][usize::from(b.is_some())];
    (0..if has_work? { c.layout.count } else { 0 }).try_for_each(|item| {
        let [a, b, c] = [a, right, *c].map(|x| Matrix::from(x.item(item)));
        let product = Product::new(planner, [alpha, beta], [a, b, c.with_half(Some(half))]);
        // SAFETY: C is an output.
        unsafe { routine(product) }
    })
}

/// Queues B = alpha·B, multiplied by a triangular A or by its inverse.
pub fn trmm_or_trsm(
    planner: &Planner,
    how: TriangularOp,
    alpha: Complex64,
    a: TensorRef<'_>,
    b: TensorMut<'_>,
) -> Result<()> {
    let rule = match how.side {
        Side::Left => "; A must be square, with a side for each row of B",
        Side::Right => "; A must be square, with a side for each column of B",
    };
    let square = [side_of(how.side, &b); 2];
    if !has_work(planner, &[("A", a), ("B", *b)], &[square], rule)? {
        return Ok(());
    }
    let (triangle, a, b) = match how.side {
        Side::Left => (how.triangle, a, *b),
        Side::Right => (how.triangle.t(), a.t(), b.t()),
    };
    (0..b.layout.count).try_for_each(|item| {
        let job = Triangular {
            solve: how.solve,
            triangle,
            diagonal: how.diagonal,
            alpha,
            a: a.item(item),
            b: b.item(item),
        };
        // SAFETY: B is an output.
        unsafe { job.queue(planner) }
    })
}

type Named<'a> = (&'a str, TensorRef<'a>);

/// As [`check_shapes`], and refuses an output that overlaps an input.
fn has_work(
    stream: &Stream,
    matrices: &[Named<'_>],
    wanted: &[[usize; 2]],
    rule: &str,
) -> Result<bool> {
    let has_work = check_shapes(stream, matrices, wanted, rule)?;
    let (inputs, output) = matrices.split_at(matrices.len() - 1);
    output[0].1.check_inputs(inputs).map(|()| has_work)
}

/// Checks a routine's matrices, and says whether the last, its output, has any elements. The first
/// few must have the `wanted` shapes, which `rule` explains.
fn check_shapes(
    stream: &Stream,
    matrices: &[Named<'_>],
    wanted: &[[usize; 2]],
    rule: &str,
) -> Result<bool> {
    let (_, output) = matrices[matrices.len() - 1];
    for (name, matrix) in matrices {
        assert_eq!(matrix.element, output.element);
        matrix.check(name, stream)?;
    }
    if (matrices.iter().zip(wanted)).any(|((_, matrix), wanted)| matrix.shape() != *wanted) {
        let describe =
            |(name, x): &Named<'_>| format!("{name} is {}x{}", x.shape()[0], x.shape()[1]);
        let mut all: Vec<String> = matrices.iter().map(describe).collect();
        let last = all.pop().unwrap_or_default();
        let all = all.join(", ");
        return Err(Error::invalid(format!(
            "the shapes do not agree: {all} and {last}{rule}"
        )));
    }
    for (name, matrix) in matrices {
        matrix.layout.check_batch(name, &output.layout)?;
    }
    if let Some(executor) = stream.executor().filter(|_| !output.layout.is_empty()) {
        // A routine of several launches must not be refused after its first.
        executor.check_has(output.element)?;
        let mut sides = matrices.iter().flat_map(|(_, x)| x.shape());
        if sides.any(|side| side > MAX_SIZE) {
            return Err(executor.unsupported(&format!("takes no side above {MAX_SIZE}")));
        }
    }
    Ok(!output.layout.is_empty())
}

/// The side of a square matrix that multiplies this one.
fn side_of(side: Side, matrix: &TensorRef<'_>) -> usize {
    matrix.shape()[usize::from(side == Side::Right)]
}
