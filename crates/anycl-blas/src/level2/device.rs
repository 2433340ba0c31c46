//! Queues the jobs on an OpenCL device.

use anycl_kernels::{Level2Job, Level2Kernel as Kernel};
use anycl_runtime::{Arg, Mem};

use super::jobs::{Product, Structure, Symmetry, Terms, Update};
use super::shares::{self, Shares};
use crate::executor::{Arguments, Executor};
use crate::plan::MAX_SIZE;
use crate::raw::{Raw, RawVector};
use crate::storage::Lines;
use crate::{Layout, Result};

/// # Safety
/// The shapes must agree, with no size zero, and y must be the caller's to write.
pub(super) unsafe fn product(executor: &Executor, product: &Product<'_>) -> Result<()> {
    let (terms, in_place) = (&product.terms, product.in_place);
    let kernel = kernel(executor, &terms.a, &[terms.x, product.y], |_| {
        shares::product_job(executor.target(), terms)
    })?;
    let shares = shares::product(executor.target(), kernel.team, terms, in_place);
    if shares.slices == 1 && !in_place {
        let none = Parts::none(terms);
        // SAFETY: as the caller promises.
        return unsafe { sum(executor, kernel, product, shares, none, 0) };
    }
    let workspace = executor.workspace(part_bytes(terms, shares))?;
    let parts = Parts {
        mem: workspace.mem(),
        rows: shares.slices,
    };
    let structure = Structure::Zero;
    let gather = Product {
        terms: Terms {
            structure,
            ..*terms
        },
        ..*product
    };
    let whole = Shares {
        tile: shares::gathering_tile(kernel.team, terms.count(), shares.slices),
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
pub(super) unsafe fn solve(executor: &Executor, system: &Terms<'_>, backward: bool) -> Result<()> {
    let (target, n) = (executor.target(), system.count());
    let (a, lines) = (&system.a, system.a.layout);
    let solver = kernel(executor, a, &[system.x], |items| {
        Level2Job::Solve(shares::block(target, a.domain, items))
    })?;
    let panel = shares::panel(target, &lines);
    let summer = (n > panel).then(|| {
        kernel(executor, a, &[system.x], |_| {
            shares::product_job(target, system)
        })
    });
    let summer = summer.transpose()?;
    let steps = (0..n).step_by(panel).map(|done| {
        let solving = |from: usize, to: usize| if backward { n - to..n - from } else { from..to };
        let rows = solving(done, n.min(done + panel));
        let solved = solving(done.saturating_sub(lines.diagonals()), done);
        let earlier = summer.filter(|_| !solved.is_empty()).map(|summer| {
            let terms = system.block(rows.clone(), solved, Structure::General);
            let shares = shares::product(target, summer.team, &terms, true);
            (summer, terms, shares)
        });
        (earlier, system.block(rows.clone(), rows, system.structure))
    });
    let needs = (steps.clone().filter_map(|(earlier, _)| earlier))
        .map(|(_, terms, shares)| part_bytes(&terms, shares));
    let workspace = needs.max().map(|bytes| executor.workspace(bytes));
    let workspace = workspace.transpose()?;
    for (earlier, square) in steps {
        let mut parts = Parts::none(&square);
        if let Some(((summer, terms, shares), workspace)) = earlier.zip(workspace.as_ref()) {
            (parts.mem, parts.rows) = (workspace.mem(), shares.slices);
            // SAFETY: the block is inside the system, and the workspace has room for its parts.
            unsafe { sum_to_parts(executor, summer, &terms, shares, parts.mem) }?;
        }
        let arguments = sums(executor, &square, parts, flag(backward, Kernel::BACKWARD))?;
        // SAFETY: the square is on the system's diagonal, and the caller answers for x.
        unsafe { executor.launch(solver, 1, &arguments) }?;
    }
    Ok(())
}

/// # Safety
/// The lines must be rows. The shapes must agree, with no size zero, and A must be the caller's to
/// write.
pub(super) unsafe fn update(executor: &Executor, update: &Update<'_>) -> Result<()> {
    let Update { a, x, y, .. } = update;
    let kernel = kernel(executor, a, &[*x, *y], |_| Level2Job::Update)?;
    let [tile, height] = shares::update(executor.target(), &kernel, &a.layout);
    let groups = (a.layout.width.div_ceil(tile)).saturating_mul(a.layout.count.div_ceil(height));
    let flags = flag(y.conj, Kernel::CONJ_Y)
        | flag(update.hermitian, Kernel::HERMITIAN)
        | flag(update.twice, Kernel::TWICE);
    let mut arguments = operands(executor, a, x, flags)?;
    (arguments.vector(y).factor(update.alpha))
        .int(tile as i32)
        .int(height as i32);
    // SAFETY: as the caller promises.
    unsafe { executor.launch(kernel, groups, &arguments) }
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
    let row = shares.slices * terms.a.domain.sum().bytes() as usize;
    row.saturating_mul(terms.count())
}

/// Builds the kernel for a job on these operands. `job` is given the size of a work-group.
fn kernel(
    executor: &Executor,
    a: &Raw<'_, Lines>,
    vectors: &[RawVector<'_>],
    job: impl Fn(u32) -> Level2Job,
) -> Result<Kernel> {
    let (target, domain) = (executor.target(), a.domain);
    executor.check_has(domain.scalar)?;
    if a.layout.count.max(a.layout.width) as u64 > MAX_SIZE {
        return Err(executor.unsupported(&format!("takes no side longer than {MAX_SIZE}")));
    }
    let aligned = a.has_aligned_buffer() && vectors.iter().all(Raw::has_aligned_buffer);
    executor.fit(shares::most_items(target, domain), |items| Kernel {
        job: job(items),
        team: shares::team(target, domain, items, aligned),
        domain,
        wide: target.wide(),
    })
}

fn flag(wanted: bool, bit: i32) -> i32 {
    i32::from(wanted) * bit
}

/// An `OPERANDS_ARGUMENT`.
fn operands<'a>(
    executor: &Executor,
    a: &Raw<'a, Lines>,
    x: &RawVector<'a>,
    flags: i32,
) -> Result<Arguments<'a>> {
    let lines = a.layout;
    let span = Layout::row_major(1, lines.end - lines.origin).offset(lines.origin);
    let mut arguments = executor.arguments(a.domain)?;
    (arguments.matrix(&a.with(span)).index(lines.leading as u64))
        .int(lines.curve as i32)
        .int(lines.count as i32)
        .int(lines.width as i32)
        .int(lines.below as i32)
        .int(lines.above as i32)
        .vector(x)
        .int(flags | flag(x.conj, Kernel::CONJ_X));
    Ok(arguments)
}

/// What the kernels for products and solves both take first.
fn sums<'a>(
    executor: &Executor,
    terms: &Terms<'a>,
    parts: Parts<'a>,
    flags: i32,
) -> Result<Arguments<'a>> {
    let way = |way: Option<bool>, bit, conj_bit| way.map_or(0, |conj| bit | flag(conj, conj_bit));
    let structure = match terms.structure {
        Structure::Zero | Structure::General => 0,
        Structure::Unit => Kernel::UNIT,
        Structure::Mirrored(Symmetry::Symmetric) => Kernel::SYMMETRIC,
        Structure::Mirrored(Symmetry::Hermitian) => Kernel::SYMMETRIC | Kernel::HERMITIAN,
    };
    let ways = way(terms.along(), Kernel::ALONG, Kernel::CONJ_ALONG)
        | way(terms.across(), Kernel::ACROSS, Kernel::CONJ_ACROSS);
    let mut arguments = operands(executor, &terms.a, &terms.x, flags | structure | ways)?;
    (arguments.push(Arg::Mem(parts.mem)))
        .int(terms.count() as i32)
        .int(parts.rows as i32);
    Ok(arguments)
}

/// Queues a product, to whose sums the parts are added.
///
/// # Safety
/// As for [`product`], and the parts must have so many rows.
unsafe fn sum<'a>(
    executor: &Executor,
    kernel: Kernel,
    product: &Product<'a>,
    Shares { tile, slices }: Shares,
    parts: Parts<'a>,
    flags: i32,
) -> Result<()> {
    let mut arguments = sums(executor, &product.terms, parts, flags)?;
    (arguments.vector(&product.y))
        .factor(product.alpha)
        .factor(product.beta)
        .int(tile as i32)
        .int(slices as i32);
    let groups = product.terms.count().div_ceil(tile) * slices;
    // SAFETY: as the caller promises.
    unsafe { executor.launch(kernel, groups, &arguments) }
}

/// # Safety
/// The shapes must agree, and `mem` must be the caller's to write, with room for the parts.
unsafe fn sum_to_parts<'a>(
    executor: &Executor,
    kernel: Kernel,
    terms: &Terms<'a>,
    shares: Shares,
    mem: Mem<'a>,
) -> Result<()> {
    let (product, parts) = (Product::in_place(*terms), Parts { mem, rows: 0 });
    // SAFETY: as the caller promises. With this flag the kernel leaves y alone.
    unsafe { sum(executor, kernel, &product, shares, parts, Kernel::TO_PARTS) }
}
