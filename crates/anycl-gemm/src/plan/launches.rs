//! The geometry, arguments and scratch memory of a set of kernels.

use anycl_core::{MAX_SIZE, Target};
use anycl_kernels::{
    Convert, CopyKernel, Footprint, Generated, ImageKernel, Invalid, KernelSpec, Major, Memory,
    Params, ReduceKernel, Wgmma,
};

use self::Argument::{Alpha, Beta, Index, Int, Number, Operand, Scratch};
use super::blocks::Blocks;
use super::image::ImageLayout;
use super::{Candidate, KernelSet, ProductKernels, ensure, product_of};
use crate::Problem;
use crate::problem::Storage;

/// Pieces of scratch memory start on a multiple of this many bytes, as do repacked lines.
const SCRATCH_ALIGNMENT: u64 = 128;

/// The launches that solve a problem. Only the last one writes C.
#[derive(Clone, Debug)]
pub struct Plan {
    pub(crate) candidate: Candidate,
    pub(crate) kernels: KernelSet,
    pub(crate) launches: Vec<Launch>,
    pub(crate) scratch_bytes: u64,
    /// The width and height of the scratch images for the caller's A and B.
    pub(crate) images: [Option<[usize; 2]>; 2],
    pub(crate) image_bytes: u64,
}

/// One kernel over a one-dimensional range.
#[derive(Clone, Debug)]
pub(crate) struct Launch {
    pub kernel: KernelSpec,
    pub groups: usize,
    pub items: usize,
    /// A cautious estimate of its time on a GPU, by which it is cut into `pieces`.
    pub seconds: f64,
    pub pieces: usize,
    pub arguments: Vec<Argument>,
}

/// A kernel's argument, as far as it is known before the call.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Argument {
    Int(i32),
    /// An offset or a stride.
    Index(u64),
    /// A number of the sum type.
    Number(f64),
    Alpha,
    Beta,
    /// The caller's A, B or C, by position: its buffer and then its offset.
    Operand(usize),
    /// The scratch buffer and then this offset, in elements of the kernel's type for it.
    Scratch(u64),
    /// The caller's epilogue, for a C of this many columns that may be the caller's transposed.
    Epilogue {
        cols: u64,
        swapped: bool,
    },
    /// The caller's window.
    Window,
    /// An image of the buffer of the caller's A or B, by position.
    View(usize),
    /// The scratch image for the caller's A or B, by position.
    Image(usize),
}

impl Plan {
    /// The plan for one candidate, or why that candidate does not suit.
    pub fn new(target: &Target, problem: &Problem, candidate: Candidate) -> Result<Self, Invalid> {
        let attempt = |frugal| {
            let (kernels, slices) = KernelSet::new(target, problem, &candidate, frugal)?;
            Self::following(target, problem, candidate, kernels, slices)
        };
        attempt(false).or_else(|_| attempt(true))
    }

    /// The plan that uses exactly these kernels, which must suit the problem, and cuts K
    /// into at most `slices`.
    pub(crate) fn following(
        target: &Target,
        problem: &Problem,
        candidate: Candidate,
        kernels: KernelSet,
        slices: u64,
    ) -> Result<Self, Invalid> {
        let Problem { m, n, k, batch, .. } = *problem;
        ensure(m.max(n).max(k).max(batch) <= MAX_SIZE as u64, || {
            format!("no size may exceed {MAX_SIZE} on an OpenCL device")
        })?;
        let row = match kernels {
            KernelSet::Multiply(product) if product.as_row => problem.as_row(),
            _ => None,
        };
        let mut plan = Self {
            candidate,
            kernels,
            launches: Vec::new(),
            scratch_bytes: 0,
            images: [None; 2],
            image_bytes: 0,
        };
        let mut builder = Builder {
            target,
            problem: row.as_ref().unwrap_or(problem),
            plan: &mut plan,
        };
        match kernels {
            KernelSet::Multiply(product) => builder.multiply(&product, slices)?,
            // With no slices to add, the kernel never follows its first pointer.
            KernelSet::Scale(kernel) => builder.reduce(kernel, 0, Number(0.0), Operand(2))?,
        }
        Ok(plan)
    }

    /// The main kernel, and whether it computes a column of C as a row.
    pub fn main(&self) -> (KernelSpec, bool) {
        let as_row = matches!(self.kernels, KernelSet::Multiply(product) if product.as_row);
        (self.kernels.main(), as_row)
    }

    /// The bytes of its scratch buffer and scratch images.
    pub(crate) fn all_scratch_bytes(&self) -> u64 {
        self.scratch_bytes + self.image_bytes
    }

    /// The kernel of each launch.
    pub fn kernel_specs(&self) -> impl Iterator<Item = KernelSpec> {
        self.launches.iter().map(|launch| launch.kernel)
    }

    /// Text that is equal for two plans only if their launches are.
    pub fn fingerprint(&self) -> String {
        format!("{:?}", self.launches)
    }
}

/// The arguments that place a matrix: its start, its leading dimension and its batch step.
#[derive(Clone, Copy)]
struct Matrix([Argument; 3]);

impl Matrix {
    fn caller(position: usize, storage: &Storage) -> Self {
        let (leading, step) = (Index(storage.leading), Index(storage.step));
        Self([Operand(position), leading, step])
    }
}

struct Builder<'a> {
    target: &'a Target,
    problem: &'a Problem,
    plan: &'a mut Plan,
}

impl Builder<'_> {
    fn multiply(&mut self, product: &ProductKernels, slices: u64) -> Result<(), Invalid> {
        let problem = self.problem;
        let Problem { m, n, k, batch, .. } = *problem;
        let kernel = KernelSpec::Gemm(product.params, product.form);
        let footprint = self.admit(&kernel)?;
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
        arguments.extend(product.form.fused.then(|| self.epilogue()));
        arguments.extend(problem.convolves().then_some(Argument::Window));
        if let Params::Mobile(mobile) = product.params {
            for (side, memory) in mobile.sources().into_iter().enumerate() {
                let storage = [problem.a, problem.b][side];
                arguments.extend(match memory {
                    Memory::Buffer => None,
                    Memory::View => {
                        ensure(storage.viewable && product.packs[side].is_none(), || {
                            "an operand cannot be read through an image".into()
                        })?;
                        Some(Argument::View(side ^ first))
                    }
                    Memory::Image => Some(self.copy_to_image(side, side ^ first)?),
                });
            }
        }

        let jobs = |rows, cols| {
            let jobs = product_of(&[m.div_ceil(rows), n.div_ceil(cols), batch, slices]);
            ensure(jobs < 1 << 31, || "it has too many tiles".into()).map(|()| jobs)
        };
        // Each step of a tile multiplies, and also loads a row and a column, which a small tile waits for.
        let tiles = product_of(&[m.div_ceil(rows), n.div_ceil(cols), batch]) as f64;
        let each = (2 * rows * cols).max(16 * (rows + cols)) as f64;
        let on_matrix_units = matches!(product.params, Params::Mma(_) | Params::Wgmma(_));
        let is_fast = on_matrix_units && problem.input.bytes() == 2;
        let speed = if is_fast { 4.0 } else { 1.0 };
        let seconds = (self.target).seconds(tiles * each * k as f64 / speed, problem.input.into());
        // A persistent kernel gets a set of work-groups for each launch that it is cut into.
        let launches = self.target.launches(seconds) as u64;
        let groups = match product.params {
            Params::Packed(packed) => {
                let has_work = product.form.output.bytes() == 2 || product.form.fused;
                let holds_sums = has_work && depth > step;
                let units = self.target.units();
                let blocks = Blocks::new(&packed, [m, n], batch * slices, units, holds_sums);
                arguments.extend([int(blocks.rows), int(blocks.cols)]);
                let mut groups = jobs(blocks.rows, blocks.cols)?;
                if holds_sums {
                    groups = groups.min((2 * units).saturating_mul(launches));
                    let bytes = problem.input.sum().bytes();
                    arguments.push(self.reserve(&[groups, blocks.rows, blocks.cols], bytes)?);
                } else if has_work {
                    arguments.push(Operand(2));
                }
                groups
            }
            Params::Wgmma(_) => {
                let resident = u64::from(Wgmma::resident(&footprint)) * self.target.units();
                let groups = jobs(rows, cols)?.min(resident.saturating_mul(launches));
                arguments.push(self.reserve(&[groups, Wgmma::MAP_BYTES.into()], 1)?);
                groups
            }
            _ => jobs(rows, cols)?,
        };
        self.launch(kernel, groups, seconds, arguments)?;
        match product.reduce {
            Some(kernel) => self.reduce(kernel, slices, Alpha, c.0[0]),
            None => Ok(()),
        }
    }

    fn epilogue(&self) -> Argument {
        let (cols, swapped) = (self.problem.n, self.problem.swapped);
        Argument::Epilogue { cols, swapped }
    }

    /// An input where the main kernel finds it: in place, or repacked.
    fn operand(
        &mut self,
        position: usize,
        storage: &Storage,
        extent: u64,
        pack: Option<CopyKernel>,
    ) -> Result<Matrix, Invalid> {
        let from = Matrix::caller(position, storage);
        let Some(kernel) = pack else { return Ok(from) };
        let major = match (storage.major, kernel.transpose) {
            (Major::Depth, false) | (Major::Edge, true) => Major::Depth,
            _ => Major::Edge,
        };
        let (lines, length) = Storage { major, ..*storage }.lines(extent, self.problem.k);
        let parts = 1 + u64::from(kernel.convert == Convert::SplitTf32);
        let leading = parts * length.next_multiple_of(SCRATCH_ALIGNMENT / u64::from(kernel.bytes));
        ensure(leading <= MAX_SIZE as u64, || {
            "its lines are too long".into()
        })?;
        let (count, step) = match storage.step {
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
        let seconds = self.moving(&[2, rows, cols, count]);
        self.launch(kernel, groups, seconds, arguments)
    }

    /// Copies A or B, by `side`, to an image. It is the caller's operand at `position`.
    fn copy_to_image(&mut self, side: usize, position: usize) -> Result<Argument, Invalid> {
        let (layout, input) = (ImageLayout::new(self.problem, side), self.problem.input);
        let ([width, height], pixels) = (layout.size, product_of(&layout.size));
        let fits = self.target.profile.images.is_some_and(|most| {
            pixels > 0 && width <= most.width as u64 && height <= most.height as u64
        });
        let bytes = pixels.saturating_mul(4 * u64::from(input.bytes()));
        self.plan.image_bytes = self.plan.image_bytes.saturating_add(bytes);
        ensure(
            fits && self.plan.image_bytes <= self.target.scratch_limit(),
            || format!("the device has no room for an image of {width}x{height}"),
        )?;
        self.plan.images[position] = Some(layout.size.map(|size| size as usize));

        let mut arguments = [width, height, layout.length].map(int).to_vec();
        arguments.extend(layout.inner_sizes.map(int));
        arguments.push(Operand(position));
        arguments.extend(layout.strides.map(Index));
        arguments.push(Argument::Image(position));
        let wide = self.target.wide();
        let kernel = KernelSpec::Image(ImageKernel { input, wide });
        let groups = pixels.div_ceil(kernel.footprint()?.items.into());
        self.launch(kernel, groups, self.moving(&[8, pixels]), arguments)?;
        Ok(Argument::Image(position))
    }

    fn reduce(
        &mut self,
        kernel: ReduceKernel,
        slices: u64,
        alpha: Argument,
        parts: Argument,
    ) -> Result<(), Invalid> {
        let Problem { m, n, batch, .. } = *self.problem;
        let epilogue = kernel.fused.then(|| self.epilogue());
        let kernel = KernelSpec::Reduce(kernel);
        let items = product_of(&[batch, m, n.div_ceil(ReduceKernel::WIDTH.into())]);
        let groups = items.div_ceil(kernel.footprint()?.items.into());
        let mut arguments = [m, n, batch, slices].map(int).to_vec();
        arguments.extend([alpha, Beta, parts]);
        arguments.extend(Matrix::caller(2, &self.problem.c).0);
        arguments.extend(epilogue);
        let seconds = self.moving(&[slices + 2, m, n, batch]);
        self.launch(kernel, groups, seconds, arguments)
    }

    fn launch(
        &mut self,
        kernel: KernelSpec,
        groups: u64,
        seconds: f64,
        arguments: Vec<Argument>,
    ) -> Result<(), Invalid> {
        let items = self.admit(&kernel)?.items;
        // Many drivers count work-items in 32 bits, whatever their `size_t`.
        let fits = groups < 1 << 31 && groups * u64::from(items) <= u32::MAX.into();
        ensure(fits, || "it needs more than 2^32 work-items".into())?;
        self.plan.launches.push(Launch {
            kernel,
            groups: groups as usize,
            items: items as usize,
            seconds,
            pieces: (groups as usize)
                .div_ceil(self.target.groups_per_launch(groups as usize, seconds)),
            arguments,
        });
        Ok(())
    }

    /// The estimated time to read or write an array of these sizes.
    fn moving(&self, sizes: &[u64]) -> f64 {
        (self.target).seconds_to_move(product_of(sizes) as f64, self.problem.input.into())
    }

    /// The kernel's footprint, if the device has room for it.
    fn admit(&self, kernel: &KernelSpec) -> Result<Footprint, Invalid> {
        let footprint @ Footprint {
            items, local_bytes, ..
        } = kernel.footprint()?;
        let (max_items, max_bytes) = (self.target.max_items(), self.target.local_limit());
        ensure(
            items as usize <= max_items || kernel.takes_smaller_groups(),
            || format!("it needs {items} work-items in a group, and the device allows {max_items}"),
        )?;
        ensure(u64::from(local_bytes) <= max_bytes, || {
            format!("it needs {local_bytes} bytes of local memory, and the device has {max_bytes}")
        })?;
        Ok(footprint)
    }

    /// Sets aside an array of these sizes, with elements of `bytes`.
    fn reserve(&mut self, sizes: &[u64], bytes: u32) -> Result<Argument, Invalid> {
        let start = self.plan.scratch_bytes.next_multiple_of(SCRATCH_ALIGNMENT);
        let end = start.saturating_add(product_of(sizes).saturating_mul(bytes.into()));
        let limit = self.target.scratch_limit();
        let addressable = self.target.wide() || end <= u32::MAX.into();
        ensure(end <= limit && addressable, || {
            format!("it needs {end} bytes of scratch memory, and the limit is {limit}")
        })?;
        self.plan.scratch_bytes = end;
        Ok(Scratch(start / u64::from(bytes)))
    }
}

/// A size that is at most [`MAX_SIZE`], or one tile more.
fn int(size: u64) -> Argument {
    Int(size as i32)
}
