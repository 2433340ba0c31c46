//! BLAS level 2.
//!
//! Every routine is one of three jobs on a matrix seen as [`Lines`]: a product with a vector, a
//! triangular solve, or an update by outer products. This module checks the arguments, and the
//! jobs run in `device` or `native`. The product of a dense real matrix is a GEMM with one column.

mod device;
mod jobs;
mod native;
mod self_test;
mod shares;

use anycl_core::{
    Complex64, Diagonal, Error, Lines, Result, Stream, TensorMut, TensorRef, Triangle, VectorMut,
    VectorRef, refusal,
};
use anycl_gemm::{Epilogue, F32Mode, Planner};
pub use jobs::Symmetry;
use jobs::{Product, Structure, Terms, Update};

/// Queues y = alpha·A·x + beta·y, where A may be given by one half.
pub fn gemv(
    planner: &Planner,
    half: Option<(Symmetry, Triangle)>,
    [alpha, beta]: [Complex64; 2],
    a: TensorRef<'_, Lines>,
    x: VectorRef<'_>,
    y: VectorMut<'_>,
) -> Result<()> {
    let has_elements = check(planner, &a, half.map(|half| half.1), ("y", &y), ("x", &x))?;
    if !has_elements || alpha == Complex64::ZERO && beta == Complex64::ONE {
        return Ok(());
    }
    check_apart(&a, &y, "A")?;
    y.places().check_inputs(&[("x", x.places())])?;
    let forwards = |vector: &VectorRef<'_>| vector.layout.step > 0 || vector.layout.len == 1;
    let is_plain = half.is_none() && !a.element.is_complex() && forwards(&x) && forwards(&y);
    if let Some(dense) = a.layout.dense().filter(|_| is_plain) {
        let mut exact = planner.clone();
        exact.mode = F32Mode::Exact;
        let inputs = [a.with(dense), x.places()];
        // SAFETY: these are the elements of y, which is given up.
        let y = unsafe { y.places().into_output() };
        return anycl_gemm::multiply(&exact, [alpha.re, beta.re], inputs, Epilogue::default(), y);
    }
    let (a, structure) = match half {
        _ if alpha == Complex64::ZERO => (a, Structure::Zero),
        Some((how, triangle)) => (a.triangle(triangle, true), Structure::Mirrored(how)),
        None => (a, Structure::General),
    };
    let product = Product::new(Terms { a, structure, x }, [alpha, beta], *y);
    // SAFETY: the shapes agree, and y is an output.
    unsafe { multiply(product) }
}

/// Queues x = A·x for a triangular A.
pub fn trmv(
    stream: &Stream,
    (triangle, diagonal): (Triangle, Diagonal),
    a: TensorRef<'_, Lines>,
    x: VectorMut<'_>,
) -> Result<()> {
    let strict = diagonal == Diagonal::Unit;
    let Some(terms) = triangular(stream, (triangle, diagonal), strict, a, *x)? else {
        return Ok(());
    };
    // SAFETY: the shapes agree, and x is an output.
    unsafe { multiply(Product::in_place(terms)) }
}

/// Queues x = A⁻¹·x for a triangular A.
pub fn trsv(
    stream: &Stream,
    (triangle, diagonal): (Triangle, Diagonal),
    a: TensorRef<'_, Lines>,
    x: VectorMut<'_>,
) -> Result<()> {
    let Some(system) = triangular(stream, (triangle, diagonal), true, a, *x)? else {
        return Ok(());
    };
    let backward = triangle == Triangle::Upper;
    // SAFETY: the shapes agree, x is an output, and the job borrows only A and x.
    unsafe {
        match stream.executor() {
            Some(executor) => device::solve(executor, &system, backward, self_test::product),
            None => stream.run(&[a.access(), x.access()], (system, backward), native::solve),
        }
    }
}

/// Queues A += alpha·x·yᵀ. Where A is given by one half, y may be left out to stand for x, and is
/// otherwise also added with x in its place.
pub fn rank_update(
    stream: &Stream,
    half: Option<(Symmetry, Triangle)>,
    alpha: Complex64,
    (x, y): (VectorRef<'_>, Option<VectorRef<'_>>),
    a: TensorMut<'_, Lines>,
) -> Result<()> {
    let triangle = half.map(|(_, triangle)| triangle);
    let second = y.as_ref().map_or(("x", &x), |y| ("y", y));
    if !check(stream, &a, triangle, ("x", &x), second)? || alpha == Complex64::ZERO {
        return Ok(());
    }
    check_apart(&a, &x, "x")?;
    check_apart(&a, second.1, second.0)?;
    let update = Update {
        a: triangle.map_or(*a, |half| a.triangle(half, false)),
        alpha,
        x,
        y: *second.1,
        hermitian: a.element.is_complex() && matches!(half, Some((Symmetry::Hermitian, _))),
        twice: half.is_some() && y.is_some(),
    };
    let operands = [a.access(), x.access(), update.y.access()];
    // SAFETY: the shapes agree, A is an output, and the job borrows only these.
    unsafe {
        match stream.executor() {
            Some(executor) => device::update(executor, &update.by_rows()),
            None => stream.run(&operands, update.by_rows(), native::update),
        }
    }
}

/// # Safety
/// The shapes must agree, with no size zero, and y must be the caller's to write.
unsafe fn multiply(product: Product<'_>) -> Result<()> {
    let Product { terms, y, .. } = product;
    let operands = [terms.a.access(), terms.x.access(), y.access()];
    // SAFETY: as the caller promises. The job borrows only these operands.
    unsafe {
        match y.stream.executor() {
            Some(executor) => device::product(executor, &product, self_test::product),
            None => y.stream.run(&operands, product, native::product),
        }
    }
}

/// Checks a triangular matrix and its vector, and gives them if there is anything to do. With
/// `strict`, the lines leave out the diagonal.
fn triangular<'a>(
    stream: &Stream,
    (triangle, diagonal): (Triangle, Diagonal),
    strict: bool,
    a: TensorRef<'a, Lines>,
    x: VectorRef<'a>,
) -> Result<Option<Terms<'a>>> {
    if !check(stream, &a, Some(triangle), ("x", &x), ("x", &x))? {
        return Ok(None);
    }
    check_apart(&a, &x, "A")?;
    let structure = match diagonal {
        Diagonal::NonUnit => Structure::General,
        Diagonal::Unit => Structure::Unit,
    };
    let a = a.triangle(triangle, strict);
    Ok(Some(Terms { a, structure, x }))
}

/// Refuses a matrix and a vector that overlap. One is an output, and `input` names the other.
fn check_apart(a: &TensorRef<'_, Lines>, vector: &VectorRef<'_>, input: &str) -> Result<()> {
    match a.meets(vector) {
        true => Err(refusal(input)),
        false => Ok(()),
    }
}

/// Checks a matrix with a vector as long as its columns and one as long as its rows, and says
/// whether it has any elements.
fn check(
    stream: &Stream,
    a: &TensorRef<'_, Lines>,
    triangle: Option<Triangle>,
    down: (&str, &VectorRef<'_>),
    across: (&str, &VectorRef<'_>),
) -> Result<bool> {
    a.check("A", stream)?;
    for (name, vector) in [down, across] {
        assert_eq!(vector.element, a.element);
        vector.check(name, stream)?;
    }
    let lines = a.layout;
    let (rows, cols) = lines.shape();
    let refuse = |why: String| Err(Error::invalid(format!("A is {rows}x{cols}, {why}")));
    if lines.batch != 1 {
        return refuse(format!("in a batch of {}, not one matrix", lines.batch));
    }
    if triangle.is_some() && rows != cols {
        return refuse("but must be square".into());
    }
    let is_missing = |half| lines.curve != 0 && lines.starts_hold(half) != (lines.curve > 0);
    if let Some(half) = triangle.filter(|&half| is_missing(half)) {
        let (packed, wanted) = (half.t(), half);
        return refuse(format!(
            "with its {packed} triangle packed, not its {wanted}"
        ));
    }
    for ((name, vector), len) in [(across, cols), (down, rows)] {
        if vector.layout.len != len {
            let found = vector.layout.len;
            return refuse(format!("so {name} needs {len} elements, not {found}"));
        }
    }
    Ok(rows != 0 && cols != 0)
}
