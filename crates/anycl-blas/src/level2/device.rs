//! Queues the jobs on an OpenCL device.

use std::sync::Arc;

use anycl_core::{
    Arguments, ElementType, Executor, Kernel, Lines, MAX_SIZE, Result, Stream, TensorRef,
    VectorRef, flag,
};
use anycl_kernels::{Level2Job, Level2Kernel as Spec};
use anycl_runtime::{Arg, Mem};

use super::jobs::{Product, Structure, Symmetry, Terms, Update};
use super::shares::{self, Shares};

/// A kernel, with the description that it was built from.
pub(super) type Built = (Spec, Arc<Kernel>);
/// Says whether a kernel for products gives right values on this type.
pub(super) type SelfTest = fn(&Stream, &Spec, ElementType) -> Result<()>;
const UNTESTED: SelfTest = |_, _, _| Ok(());

/// # Safety
/// The shapes must agree, with no size zero, and y must be the caller's to write.
pub(super) unsafe fn product(
    executor: &Executor,
    product: &Product<'_>,
    test: SelfTest,
) -> Result<()> {
    let (terms, target) = (&product.terms, executor.target());
    let job = |_| shares::product_job(target, terms);
    let kernel = kernel(executor, &terms.a, &[terms.x, product.y], job, test)?;
    let shares = shares::product(target, kernel.0.team, terms, product.in_place);
    // SAFETY: as the caller promises.
    unsafe { product_with(executor, &kernel, product, shares) }
}

/// # Safety
/// As for [`product`], with a kernel that goes along or across the lines as the product does.
pub(super) unsafe fn product_with(
    executor: &Executor,
    kernel: &Built,
    product: &Product<'_>,
    shares: Shares,
) -> Result<()> {
    let (terms, in_place) = (&product.terms, product.in_place);
    if shares.slices == 1 && !in_place {
        let none = Parts::none(terms);
        // SAFETY: as the caller promises.
        return unsafe { sum(executor, kernel, product, shares, none, 0) };
    }
    let workspace = terms.x.stream.workspace(part_bytes(terms, shares))?;
    let parts = Parts {
        mem: workspace.bytes().mem(),
        rows: shares.slices,
    };
    let mut gather = *product;
    gather.terms.structure = Structure::Zero;
    let whole = Shares {
        tile: shares::gathering_tile(kernel.0.team, terms.count(), shares.slices),
        slices: 1,
    };
    // SAFETY: as the caller promises, and the workspace has room for the parts.
    unsafe {
        sum_to_parts(executor, kernel, terms, shares, parts.mem)?;
        sum(executor, kernel, &gather, whole, parts, 0)
    }
}

/// Solves in panels. For each, one launch sums what the unknowns so far contribute, with the whole
/// device, and a second one substitutes.
///
/// # Safety
/// The matrix must be square, triangular and not empty, with lines that leave out the diagonal. x
/// must be as long, and the caller's to write.
pub(super) unsafe fn solve(
    executor: &Executor,
    system: &Terms<'_>,
    backward: bool,
    test: SelfTest,
) -> Result<()> {
    let (target, n) = (executor.target(), system.count());
    let (a, lines) = (&system.a, system.a.layout);
    let job = |items| Level2Job::Solve(shares::block(target, a.element.domain(), items));
    let (_, solver) = kernel(executor, a, &[system.x], job, UNTESTED)?;
    let (panel, job) = (shares::panel(target, &lines), |_| {
        shares::product_job(target, system)
    });
    let summer = (n > panel).then(|| kernel(executor, a, &[system.x], job, test));
    let summer = summer.transpose()?;
    let steps = (0..n).step_by(panel).map(|done| {
        let solving = |from: usize, to: usize| if backward { n - to..n - from } else { from..to };
        let rows = solving(done, n.min(done + panel));
        let solved = solving(done.saturating_sub(lines.diagonals()), done);
        let earlier = summer
            .as_ref()
            .filter(|_| !solved.is_empty())
            .map(|summer| {
                let terms = system.block(rows.clone(), solved, Structure::General);
                let shares = shares::product(target, summer.0.team, &terms, true);
                (summer, terms, shares)
            });
        (earlier, system.block(rows.clone(), rows, system.structure))
    });
    let needs = (steps.clone().filter_map(|(earlier, _)| earlier))
        .map(|(_, terms, shares)| part_bytes(&terms, shares));
    let workspace = needs.max().map(|bytes| a.stream.workspace(bytes));
    let workspace = workspace.transpose()?;
    for (earlier, square) in steps {
        let mut parts = Parts::none(&square);
        if let Some(((summer, terms, shares), workspace)) = earlier.zip(workspace.as_ref()) {
            (parts.mem, parts.rows) = (workspace.bytes().mem(), shares.slices);
            // SAFETY: the block is inside the system, and the workspace has room for its parts.
            unsafe { sum_to_parts(executor, summer, &terms, shares, parts.mem) }?;
        }
        let mut arguments = sums(executor, &square, parts, flag(backward, Spec::BACKWARD));
        // SAFETY: the square is on the system's diagonal, and the caller answers for x.
        unsafe { arguments.launch(&solver, 1, 0.0) }?;
    }
    Ok(())
}

/// # Safety
/// The lines must be rows. The shapes must agree, with no size zero, and A must be the caller's to
/// write.
pub(super) unsafe fn update(executor: &Executor, update: &Update<'_>) -> Result<()> {
    let Update { a, x, y, .. } = update;
    let (spec, kernel) = kernel(executor, a, &[*x, *y], |_| Level2Job::Update, UNTESTED)?;
    let [tile, height] = shares::update(executor.target(), &spec, &a.layout);
    let groups = (a.layout.width.div_ceil(tile)).saturating_mul(a.layout.count.div_ceil(height));
    let flags = flag(y.conj, Spec::CONJ_Y)
        | flag(update.hermitian, Spec::HERMITIAN)
        | flag(update.twice, Spec::TWICE);
    let mut arguments = operands(executor, a, x, flags);
    (arguments.vector(y).factor(update.alpha)).ints(&[tile, height]);
    let elements = 2.0 * a.layout.count as f64 * a.layout.width as f64;
    // SAFETY: as the caller promises.
    unsafe { arguments.launch(&kernel, groups, elements) }
}

/// Sums that wait between two launches.
#[derive(Clone, Copy)]
struct Parts<'a> {
    mem: Mem<'a>,
    /// One for each slice.
    rows: usize,
}

impl<'a> Parts<'a> {
    /// The kernel takes a pointer all the same.
    fn none(terms: &Terms<'a>) -> Self {
        let mem = terms.x.mem();
        Self { mem, rows: 0 }
    }
}

fn part_bytes(terms: &Terms<'_>, shares: Shares) -> usize {
    let row = shares.slices * terms.a.element.sum().bytes();
    row.saturating_mul(terms.count())
}

/// Builds the kernel for a job on these operands. `job` is given the size of a work-group.
fn kernel(
    executor: &Executor,
    a: &TensorRef<'_, Lines>,
    vectors: &[VectorRef<'_>],
    job: impl Fn(u32) -> Level2Job,
    test: SelfTest,
) -> Result<Built> {
    let (target, domain) = (executor.target(), a.element.domain());
    executor.check_has(a.element)?;
    if a.layout.count.max(a.layout.width) > MAX_SIZE {
        return Err(executor.unsupported(&format!("takes no side longer than {MAX_SIZE}")));
    }
    let aligned = a.has_aligned_buffer() && vectors.iter().all(VectorRef::has_aligned_buffer);
    let spec = |items| Spec {
        job: job(items),
        team: shares::team(target, domain, items, aligned),
        domain,
        wide: target.wide(),
    };
    executor.fit(shares::most_items(target, domain), spec, |spec| {
        test(a.stream, spec, a.element)
    })
}

/// An `OPERANDS_ARGUMENT`.
fn operands<'a>(
    executor: &'a Executor,
    a: &TensorRef<'a, Lines>,
    x: &VectorRef<'a>,
    flags: i32,
) -> Arguments<'a> {
    let lines = a.layout;
    let mut arguments = Arguments::new(executor, a.element);
    (arguments.place(a, lines.origin).indices(&[lines.leading]))
        .int(lines.curve as i32)
        .ints(&[lines.count, lines.width])
        .int(lines.below as i32)
        .int(lines.above as i32)
        .vector(x)
        .int(flags | flag(x.conj, Spec::CONJ_X));
    arguments
}

/// What the kernels for products and solves both take first.
fn sums<'a>(
    executor: &'a Executor,
    terms: &Terms<'a>,
    parts: Parts<'a>,
    flags: i32,
) -> Arguments<'a> {
    let way = |way: Option<bool>, bit, conj_bit| way.map_or(0, |conj| bit | flag(conj, conj_bit));
    let structure = match terms.structure {
        Structure::Zero | Structure::General => 0,
        Structure::Unit => Spec::UNIT,
        Structure::Mirrored(Symmetry::Symmetric) => Spec::SYMMETRIC,
        Structure::Mirrored(Symmetry::Hermitian) => Spec::SYMMETRIC | Spec::HERMITIAN,
    };
    let ways = way(terms.along(), Spec::ALONG, Spec::CONJ_ALONG)
        | way(terms.across(), Spec::ACROSS, Spec::CONJ_ACROSS);
    let mut arguments = operands(executor, &terms.a, &terms.x, flags | structure | ways);
    (arguments.push(Arg::Mem(parts.mem))).ints(&[terms.count(), parts.rows]);
    arguments
}

/// Queues a product, to whose sums the parts are added.
///
/// # Safety
/// As for [`product`], and the parts must have so many rows.
unsafe fn sum<'a>(
    executor: &'a Executor,
    kernel: &Built,
    product: &Product<'a>,
    Shares { tile, slices }: Shares,
    parts: Parts<'a>,
    flags: i32,
) -> Result<()> {
    let mut arguments = sums(executor, &product.terms, parts, flags);
    (arguments.vector(&product.y))
        .factor(product.alpha)
        .factor(product.beta)
        .ints(&[tile, slices]);
    let (count, depth) = (product.terms.count(), product.terms.depth() + parts.rows);
    let (groups, elements) = (count.div_ceil(tile) * slices, count as f64 * depth as f64);
    // SAFETY: as the caller promises.
    unsafe { arguments.launch(&kernel.1, groups, elements) }
}

/// # Safety
/// The shapes must agree, and `mem` must be the caller's to write, with room for the parts.
unsafe fn sum_to_parts<'a>(
    executor: &'a Executor,
    kernel: &Built,
    terms: &Terms<'a>,
    shares: Shares,
    mem: Mem<'a>,
) -> Result<()> {
    let (product, parts) = (Product::in_place(*terms), Parts { mem, rows: 0 });
    // SAFETY: as the caller promises. With this flag the kernel leaves y alone.
    unsafe { sum(executor, kernel, &product, shares, parts, Spec::TO_PARTS) }
}
