//! The geometry, arguments and scratch memory of a recipe's kernels.

use anycl_kernels::{
    Convert, CopyKernel, Footprint, Invalid, KernelSpec, Major, Params, ReduceKernel, Wgmma,
};

use super::Argument::{self, Alpha, Beta, Index, Int, Number, Operand, Scratch};
use super::blocks::Blocks;
use super::{Launch, Product, Recipe, Target, ensure};
use crate::Problem;
use crate::problem::Strided;

/// Kernels count rows, columns and depth in `int`, and step up to one tile past the end.
pub(crate) const MAX_SIZE: u64 = (1 << 31) - (1 << 16);
/// Pieces of scratch memory start on a multiple of this many bytes, as do repacked lines.
const SCRATCH_ALIGNMENT: u64 = 128;

/// The launches, and the bytes of scratch memory that they need.
pub(super) fn lay_out(
    target: &Target,
    problem: &Problem,
    recipe: &Recipe,
    slices: u64,
) -> Result<(Vec<Launch>, u64), Invalid> {
    let Problem { m, n, k, batch, .. } = *problem;
    ensure(m.max(n).max(k).max(batch) <= MAX_SIZE, || {
        format!("no size may exceed {MAX_SIZE} on an OpenCL device")
    })?;
    let row = match recipe {
        Recipe::Multiply(product) if product.as_row => problem.as_row(),
        _ => None,
    };
    let problem = row.as_ref().unwrap_or(problem);
    let mut builder = Builder {
        target,
        problem,
        launches: Vec::new(),
        scratch_bytes: 0,
    };
    match *recipe {
        Recipe::Multiply(product) => builder.multiply(&product, slices)?,
        // With no slices to add, the kernel never follows its first pointer.
        Recipe::Scale(kernel) => builder.reduce(kernel, 0, Number(0.0), Operand(2))?,
    }
    Ok((builder.launches, builder.scratch_bytes))
}

/// The arguments that place a matrix: its start, its leading dimension and its batch step.
#[derive(Clone, Copy)]
struct Matrix([Argument; 3]);

impl Matrix {
    fn caller(position: usize, strided: &Strided) -> Self {
        Self([
            Operand(position),
            Index(strided.leading),
            Index(strided.step),
        ])
    }
}

struct Builder<'a> {
    target: &'a Target,
    problem: &'a Problem,
    launches: Vec<Launch>,
    scratch_bytes: u64,
}

impl Builder<'_> {
    fn multiply(&mut self, product: &Product, slices: u64) -> Result<(), Invalid> {
        let problem = self.problem;
        let Problem { m, n, k, batch, .. } = *problem;
        let kernel = KernelSpec::Gemm(product.params, product.form);
        let footprint = self.target.admit(&kernel)?;
        let [rows, cols, step] = footprint.tile.map(u64::from);
        let depth = match slices {
            1 => k,
            _ => k.div_ceil(slices).next_multiple_of(step),
        };
        let slices = k.div_ceil(depth);

        let first = usize::from(problem.swapped);
        let a = self.operand(first, &problem.a, m, product.packs[0])?;
        let b = self.operand(1 - first, &problem.b, n, product.packs[1])?;
        let (scales, c) = match product.reduce {
            None => ([Alpha, Beta], Matrix::caller(2, &problem.c)),
            Some(_) => {
                let leading = n.next_multiple_of(ReduceKernel::WIDTH.into());
                let bytes = product.form.output.bytes();
                let parts = self.reserve(&[batch, slices, m, leading], bytes)?;
                let parts = Matrix([parts, Index(leading), Index(m * leading)]);
                ([Number(1.0), Number(0.0)], parts)
            }
        };
        let mut arguments = [m, n, k, batch, slices, depth].map(int).to_vec();
        arguments.extend(scales);
        arguments.extend([a, b, c].iter().flat_map(|matrix| matrix.0));
        arguments.extend(product.form.staged.then(|| self.stage()));
        arguments.extend(product.form.gathered.then_some(Argument::Window));

        let jobs = |rows, cols| {
            let jobs = product_of(&[m.div_ceil(rows), n.div_ceil(cols), batch, slices]);
            ensure(jobs < 1 << 31, || "it has too many tiles".into()).map(|()| jobs)
        };
        let groups = match product.params {
            Params::Packed(packed) => {
                let has_work = product.form.output.bytes() == 2 || product.form.staged;
                let holds_sums = has_work && depth > step;
                let units = self.target.units();
                let blocks = Blocks::new(&packed, [m, n], batch * slices, units, holds_sums);
                arguments.extend([int(blocks.rows), int(blocks.cols)]);
                let mut groups = jobs(blocks.rows, blocks.cols)?;
                if holds_sums {
                    groups = groups.min(2 * units);
                    let bytes = problem.input.sum().bytes();
                    arguments.push(self.reserve(&[groups, blocks.rows, blocks.cols], bytes)?);
                } else if has_work {
                    arguments.push(Operand(2));
                }
                groups
            }
            Params::Wgmma(_) => {
                let groups = jobs(rows, cols)?.min(self.resident(&footprint) * self.target.units());
                arguments.push(self.reserve(&[groups, Wgmma::MAP_BYTES.into()], 1)?);
                groups
            }
            _ => jobs(rows, cols)?,
        };
        self.launch(kernel, groups, arguments)?;
        match product.reduce {
            Some(kernel) => self.reduce(kernel, slices, Alpha, c.0[0]),
            None => Ok(()),
        }
    }

    fn stage(&self) -> Argument {
        let (cols, swapped) = (self.problem.n, self.problem.swapped);
        Argument::Stage { cols, swapped }
    }

    /// The work-groups of a persistent kernel that fit on one of Hopper's compute units at once.
    fn resident(&self, footprint: &Footprint) -> u64 {
        let two_fit = 2 * u64::from(footprint.local_bytes) + 1024 <= self.target.local_limit()
            && 2 * footprint.items * (footprint.registers + 8) <= 1 << 16;
        1 + u64::from(two_fit)
    }

    /// An input where the main kernel finds it: in place, or repacked.
    fn operand(
        &mut self,
        position: usize,
        strided: &Strided,
        extent: u64,
        pack: Option<CopyKernel>,
    ) -> Result<Matrix, Invalid> {
        let from = Matrix::caller(position, strided);
        let Some(kernel) = pack else { return Ok(from) };
        let major = match (strided.major, kernel.transpose) {
            (Major::Depth, false) | (Major::Edge, true) => Major::Depth,
            _ => Major::Edge,
        };
        let (lines, length) = Strided { major, ..*strided }.lines(extent, self.problem.k);
        let parts = 1 + u64::from(kernel.convert == Convert::SplitTf32);
        let leading = parts * length.next_multiple_of(SCRATCH_ALIGNMENT / u64::from(kernel.bytes));
        ensure(leading <= MAX_SIZE, || "its lines are too long".into())?;
        let (count, step) = match strided.step {
            0 => (1, 0),
            _ => (self.problem.batch, lines * leading),
        };
        let start = self.reserve(&[count, lines, leading], kernel.bytes)?;
        let to = Matrix([start, Index(leading), Index(step)]);
        self.copy(kernel, [lines, length, count], from, to)?;
        Ok(to)
    }

    fn copy(
        &mut self,
        kernel: CopyKernel,
        [rows, cols, count]: [u64; 3],
        from: Matrix,
        to: Matrix,
    ) -> Result<(), Invalid> {
        let kernel = KernelSpec::Copy(kernel);
        let [down, across, _] = kernel.footprint()?.tile.map(u64::from);
        let groups = product_of(&[rows.div_ceil(down), cols.div_ceil(across), count]);
        let arguments = [&[int(rows), int(cols)][..], &from.0, &to.0].concat();
        self.launch(kernel, groups, arguments)
    }

    fn reduce(
        &mut self,
        kernel: ReduceKernel,
        slices: u64,
        alpha: Argument,
        parts: Argument,
    ) -> Result<(), Invalid> {
        let Problem { m, n, batch, .. } = *self.problem;
        let stage = kernel.staged.then(|| self.stage());
        let kernel = KernelSpec::Reduce(kernel);
        let items = product_of(&[batch, m, n.div_ceil(ReduceKernel::WIDTH.into())]);
        let groups = items.div_ceil(kernel.footprint()?.items.into());
        let mut arguments = [m, n, batch, slices].map(int).to_vec();
        arguments.extend([alpha, Beta, parts]);
        arguments.extend(Matrix::caller(2, &self.problem.c).0);
        arguments.extend(stage);
        self.launch(kernel, groups, arguments)
    }

    fn launch(
        &mut self,
        kernel: KernelSpec,
        groups: u64,
        arguments: Vec<Argument>,
    ) -> Result<(), Invalid> {
        let items = self.target.admit(&kernel)?.items;
        // Many drivers count work-items in 32 bits, whatever their `size_t`.
        let fits = groups < 1 << 31 && groups * u64::from(items) <= u32::MAX.into();
        ensure(fits, || "it needs more than 2^32 work-items".into())?;
        self.launches.push(Launch {
            kernel,
            groups: groups as usize,
            items: items as usize,
            arguments,
        });
        Ok(())
    }

    /// Sets aside an array of these sizes, with elements of `bytes`.
    fn reserve(&mut self, sizes: &[u64], bytes: u32) -> Result<Argument, Invalid> {
        let start = self.scratch_bytes.next_multiple_of(SCRATCH_ALIGNMENT);
        let end = start.saturating_add(product_of(sizes).saturating_mul(bytes.into()));
        let limit = self.target.scratch_limit();
        let addressable = self.target.wide() || end <= u32::MAX.into();
        ensure(end <= limit && addressable, || {
            format!("it needs {end} bytes of scratch memory, and the limit is {limit}")
        })?;
        self.scratch_bytes = end;
        Ok(Scratch(start / u64::from(bytes)))
    }
}

/// A size that is at most [`MAX_SIZE`], or one tile more.
fn int(size: u64) -> Argument {
    Int(size as i32)
}

fn product_of(sizes: &[u64]) -> u64 {
    sizes.iter().copied().fold(1, u64::saturating_mul)
}
