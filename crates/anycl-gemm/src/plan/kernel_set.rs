//! Which kernels a setting needs for a problem.

use anycl_core::{Style, Target};
use anycl_kernels::{
    Access, Convert, CopyKernel, Form, Invalid, KernelSpec, Major, Math, Memory, Params,
    ReduceKernel, Repack, Requirement, Scalar, Setting,
};

use super::{Candidate, ensure, product_of};
use crate::Problem;
use crate::problem::Operation;

/// A copy costs about as much as this many uses of each element.
pub(super) const WORTH_A_COPY: u64 = 128;
/// The uses of each element from which it pays to align a 16-bit operand, to align a wider one,
/// and to transpose one.
const WORTH_REPACKING: [u64; 3] = [WORTH_A_COPY, 1024, 2560];

/// The most terms in one running total. Its rounding error grows with its length, and so does the
/// time of one work-group, so a longer sum is cut into slices.
const LONGEST_SUM: u64 = 1 << 15;

/// The scratch memory that the slices of a long sum need; 0 if it needs none.
pub(crate) fn long_sum_bytes(problem: &Problem) -> u64 {
    let Problem { m, n, k, batch, .. } = *problem;
    if k <= LONGEST_SUM {
        return 0;
    }
    let leading = n.next_multiple_of(ReduceKernel::WIDTH.into());
    let bytes = problem.input.sum().bytes().into();
    product_of(&[k.div_ceil(LONGEST_SUM), batch, m, leading, bytes])
}

/// The kernels of a plan, without any size. It is what the self-check passes or fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum KernelSet {
    Multiply(ProductKernels),
    Scale(ReduceKernel),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ProductKernels {
    pub params: Params,
    pub form: Form,
    /// Whether a column of C is computed as a row.
    pub as_row: bool,
    /// The copies of A and B to scratch memory.
    pub packs: [Option<CopyKernel>; 2],
    /// The kernel that adds the slices of K, if it is cut.
    pub reduce: Option<ReduceKernel>,
}

impl KernelSet {
    /// The kernels, and the slices that K is cut in. A frugal set uses scratch memory only where it
    /// must.
    pub fn new(
        target: &Target,
        problem: &Problem,
        candidate: &Candidate,
        frugal: bool,
    ) -> Result<(Self, u64), Invalid> {
        Ok(match (problem.operation, candidate.setting) {
            (Operation::Multiply, Some(setting)) => {
                let (product, slices) =
                    ProductKernels::new(target, problem, setting, [frugal, candidate.general])?;
                (Self::Multiply(product), slices)
            }
            (Operation::Multiply, None) => return Err(Invalid("it has no setting".into())),
            (Operation::Scale, _) => (Self::Scale(reduce(target, problem)), 0),
        })
    }

    /// The kernel that does the main work.
    pub fn main(&self) -> KernelSpec {
        match *self {
            Self::Multiply(product) => KernelSpec::Gemm(product.params, product.form),
            Self::Scale(kernel) => KernelSpec::Reduce(kernel),
        }
    }
}

impl ProductKernels {
    fn new(
        target: &Target,
        problem: &Problem,
        setting: Setting,
        [frugal, general]: [bool; 2],
    ) -> Result<(Self, u64), Invalid> {
        let Setting { params, schedule } = setting;
        let family = params.family();
        ensure(target.meets(family.requirement(), problem.input), || {
            "it is written for other devices".into()
        })?;
        let gemv = matches!(params, Params::Gemv(_));
        ensure(!gemv || problem.n == 1, || "B is not a vector".into())?;
        ensure(
            target.quirks.loop_limit.is_none() || !matches!(params, Params::Packed(_)),
            || "its loops are longer than the driver runs".into(),
        )?;
        let sides = problem.window[0].saturating_add(problem.window[1]);
        ensure(sides <= family.longest_window(), || {
            "the filters are too large for it".into()
        })?;
        let row = problem.as_row().filter(|_| !gemv);
        let problem = row.as_ref().unwrap_or(problem);
        let math = match family.computes(problem.input, problem.math) {
            true => problem.math,
            false => Math::Exact,
        };
        let [align_narrow, align_wide, transpose] = WORTH_REPACKING;
        let align = if problem.input.bytes() == 2 {
            align_narrow
        } else {
            align_wide
        };
        // The phone kernels gain much more from a transposed B.
        let transpose_b = match params {
            Params::Mobile(_) => align,
            _ => transpose,
        };
        let repack = |uses, transpose| {
            schedule.repack().min(match uses {
                _ if frugal || general || uses < align => Repack::Needed,
                _ if uses < transpose => Repack::Misaligned,
                _ => Repack::DepthMajor,
            })
        };
        let reader = Reader {
            target,
            problem,
            params,
            math,
            general,
        };
        let (a, pack_a) = match problem.patches {
            true => (
                Access {
                    major: Major::Depth,
                    aligned: problem.a.is_aligned(family.alignment(problem.input)),
                },
                None,
            ),
            false => reader.access(0, repack(problem.n, transpose)),
        };
        let (major, aligned) = (Major::Edge, false);
        let (b, pack_b) = match problem.gathered {
            true => (Access { major, aligned }, None),
            false => reader.access(1, repack(problem.m, transpose_b)),
        };
        let mut form = Form {
            input: problem.input,
            output: problem.output,
            math,
            a,
            b,
            gathered: problem.gathered,
            patches: problem.patches,
            curve: problem.curve,
            fused: problem.fused,
            wide: target.wide(),
            fp16: target.profile.fp16,
            hopper: target.meets(Requirement::Matrix("mma.m16"), Scalar::F64),
        };

        let [rows, cols, depth] = KernelSpec::Gemm(params, form)
            .footprint()?
            .tile
            .map(u64::from);
        let tiles = tiles(problem, rows, cols);
        let fill = if frugal { 0 } else { schedule.fill };
        let wanted = u64::from(fill) * target.units() / tiles;
        let worthwhile = problem.k / depth.max(schedule.slice.into());
        // Half of a driver's limit leaves room for the loops around the main one.
        let longest =
            (target.quirks.loop_limit).map_or(LONGEST_SUM, |n| LONGEST_SUM.min((n / 2).into()));
        let slices = wanted.min(worthwhile).max(problem.k.div_ceil(longest));
        if slices > 1 {
            form.output = problem.input.sum();
            (form.fused, form.curve) = (false, None);
        }
        let product = Self {
            params,
            form,
            as_row: row.is_some(),
            packs: [pack_a, pack_b],
            reduce: (slices > 1).then(|| reduce(target, problem)),
        };
        Ok((product, slices))
    }
}

fn tiles(problem: &Problem, rows: u64, cols: u64) -> u64 {
    let Problem { m, n, batch, .. } = *problem;
    product_of(&[m.div_ceil(rows), n.div_ceil(cols), batch])
}

/// The jobs that a setting cuts a problem into, its slices of K, and its tile. `None` if it does not suit.
pub(super) fn jobs(
    target: &Target,
    problem: &Problem,
    setting: Setting,
) -> Option<(u64, u64, [u64; 3])> {
    let (product, slices) = ProductKernels::new(target, problem, setting, [false; 2]).ok()?;
    let row = problem.as_row().filter(|_| product.as_row);
    let footprint = KernelSpec::Gemm(product.params, product.form).footprint();
    let tile @ [rows, cols, _] = footprint.ok()?.tile.map(u64::from);
    Some((
        tiles(&row.unwrap_or(*problem), rows, cols).saturating_mul(slices),
        slices,
        tile,
    ))
}

/// The share of the device's time that goes to elements of C, rather than to the padding of tiles
/// or to compute units that idle in the last round. `None` if the setting does not suit.
pub(crate) fn occupancy(target: &Target, problem: &Problem, setting: Setting) -> Option<f64> {
    let (jobs, slices, [rows, cols, _]) = jobs(target, problem, setting)?;
    let rounds = jobs.div_ceil(target.units());
    let product = |sizes: [u64; 4]| sizes.iter().map(|&size| size as f64).product::<f64>();
    Some(
        product([problem.m, problem.n, problem.batch, slices])
            / product([rounds, target.units(), rows, cols]),
    )
}

/// Decides how a kernel gets at its operands.
struct Reader<'a> {
    target: &'a Target,
    problem: &'a Problem,
    params: Params,
    math: Math,
    /// See [`Candidate::general`].
    general: bool,
}

impl Reader<'_> {
    /// How the kernel reads A or B, by `side`, and the copy to a buffer that comes first.
    fn access(&self, side: usize, repack: Repack) -> (Access, Option<CopyKernel>) {
        let Problem { a, b, m, n, .. } = *self.problem;
        let (operand, extent) = [(a, m), (b, n)][side];
        // The copy to an image takes any alignment.
        if matches!(self.params, Params::Mobile(it) if it.sources()[side] == Memory::Image) {
            let (major, aligned) = (operand.major, false);
            return (Access { major, aligned }, None);
        }
        let family = self.params.family();
        let alignment = family.alignment(self.problem.input);
        let whole_vectors = operand.major == Major::Depth
            || operand.padded
            || !family.reads_whole_vectors()
            || extent % u64::from(alignment) == 0;
        let aligned =
            operand.is_aligned(alignment) && whole_vectors && (!self.general || alignment == 1);
        let tma = matches!(self.params, Params::Wgmma(_));
        let convert = match self.math {
            Math::Tf32 if tma => Convert::Tf32,
            Math::SplitTf32 => Convert::SplitTf32,
            _ => Convert::None,
        };
        let major = match convert {
            Convert::None if repack == Repack::DepthMajor => Major::Edge,
            Convert::None => operand.major,
            _ => Major::Depth,
        };
        let transpose = major != operand.major;
        let realign = !aligned && (tma || repack >= Repack::Misaligned);
        let pack = (transpose || realign || convert != Convert::None)
            .then(|| copy(self.target, self.problem, transpose, convert));
        let aligned = aligned || pack.is_some();
        (Access { major, aligned }, pack)
    }
}

fn copy(target: &Target, problem: &Problem, transpose: bool, convert: Convert) -> CopyKernel {
    CopyKernel {
        bytes: problem.input.bytes(),
        transpose,
        convert,
        solo: target.style == Style::Cpu,
        wide: target.wide(),
    }
}

fn reduce(target: &Target, problem: &Problem) -> ReduceKernel {
    ReduceKernel {
        output: problem.output,
        fused: problem.fused,
        curve: problem.curve,
        wide: target.wide(),
    }
}
