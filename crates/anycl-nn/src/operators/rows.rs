//! Reductions and normalisations along the last axis.

use anycl_core::{Arguments, Axis, ElementType, Result, Target, flag};
use anycl_kernels::Scalar;
use anycl_kernels::nn::{RowOp, RowsKernel};

use super::Call;
use super::geometry::{Places, for_each_position, is_solo, joint_axes, run_length};

/// The most elements of a row that one work-item of a GPU takes, where a work-group has room.
const LONGEST_SHARE: usize = 2048;

/// Works on each row of a tensor of floats, whose rows are not empty. The output has the same
/// shape, or rows of one element. A norm's optional second and third inputs are its gain and its
/// bias: `f32`, with one element for each of a row's, and no gaps.
#[derive(Clone, Copy, Debug)]
pub struct Rows {
    /// What is computed.
    pub op: RowOp,
    /// What a reduction is divided by, or a norm's epsilon. A search takes 1 for the first of equal
    /// elements, and -1 for the last.
    pub factor: f32,
}

impl Rows {
    /// The longest row that this device takes.
    pub fn longest(self, target: &Target) -> usize {
        match target.quirks.loop_limit {
            Some(rounds) => 2 * rounds as usize,
            // A position is counted in `f32`.
            None if self.op.locates() => 1 << 24,
            None => 1 << 30,
        }
    }

    /// The work-items of a GPU that share each of `rows` rows of this many steps.
    fn lanes(target: &Target, [rows, steps]: [usize; 2], is_dense: bool, items: usize) -> usize {
        let to_fill = 512 * target.units() as usize / rows;
        let usual = if is_dense {
            steps.div_ceil(4).clamp(steps.min(4), 32)
        } else {
            1
        };
        let wanted = to_fill
            .min(steps.div_ceil(2))
            .max(usual)
            .max(steps / LONGEST_SHARE);
        wanted.next_power_of_two().min(items)
    }

    pub(super) unsafe fn launch(&self, call: Call<'_>) -> Result<()> {
        let (executor, target) = (call.executor(), call.executor().target());
        let (x, y, solo) = (call.input(0), call.output, is_solo(target));
        let last = x.rank() - 1;
        let [x_row, y_row] = [x, y].map(|it| it.layout().axes[last]);
        let mut axes = joint_axes(&[x, y].map(|it| &it.layout().axes[..last]));
        axes.resize(axes.len().max(3), vec![Axis::ONE; 2]);

        let affine = [1, 2].map(|at| call.optional(at));
        let bits = |tensor: usize, skipped: usize| {
            let strides = axes[skipped..]
                .iter()
                .map(|axis| axis[tensor].stride as usize);
            strides.fold([x, y][tensor].layout().offset, |bits, stride| bits | stride)
        };
        let suits = |&(width, along): &(usize, bool)| {
            let (size, is_dense, bits) = match along {
                true if self.op.reduces() => (x_row.size, x_row.stride == 1, bits(0, 0)),
                true => {
                    let offsets = affine
                        .iter()
                        .flatten()
                        .fold(0, |bits, it| bits | it.layout().offset);
                    (
                        x_row.size,
                        x_row.stride == 1 && y_row.stride == 1,
                        bits(0, 0) | bits(1, 0) | offsets,
                    )
                }
                false => {
                    let steps = (x_row.stride | y_row.stride) as usize;
                    (
                        axes[0][0].size,
                        axes[0].iter().all(|axis| axis.stride == 1),
                        bits(0, 1) | bits(1, 1) | steps,
                    )
                }
            };
            !self.op.locates() && is_dense && size >= width && (solo || (bits | size) % width == 0)
        };
        // Two of a CPU's vectors keep two chains of additions going.
        let widest = if solo {
            16
        } else {
            16 / x.element_type().bytes()
        };
        let (width, along) = [(widest, true), (widest, false)]
            .into_iter()
            .find(suits)
            .unwrap_or((1, false));
        let output = if self.op.locates() {
            Scalar::F32
        } else {
            y.element_type().scalar()
        };
        let spec = |items| RowsKernel {
            kind: self.op,
            types: [x.element_type().scalar(), output],
            width: width as u32,
            along,
            solo,
            items,
            wide: target.wide(),
        };
        let (_, kernel) = executor.fit(if solo { 1 } else { 128 }, spec, |_| Ok(()))?;

        let (inner, outer) = axes.split_at(3);
        let [size0, size1, size2] = [0, 1, 2].map(|axis| inner[axis][0].size);
        let (rows, steps) = match along {
            true => (size0 * size1 * size2, x_row.size.div_ceil(width)),
            false => (size0.div_ceil(width) * size1 * size2, x_row.size),
        };
        let share = match solo {
            true => run_length(target, rows, steps),
            false => Self::lanes(target, [rows, steps], x_row.stride == 1, kernel.items),
        };
        let groups = rows.div_ceil(if solo { share } else { kernel.items / share });
        for_each_position(outer, |[from, to]| {
            let mut list = Arguments::new(executor, ElementType::F32);
            list.ints(&[rows, share, x_row.size])
                .float(self.factor)
                .ints(&[size0, size1]);
            list.input(x, from)
                .strides([x_row])
                .strides(inner.iter().map(|axis| axis[0]));
            list.output(y, to)
                .strides([y_row])
                .strides(inner.iter().map(|axis| axis[1]));
            list.int(flag(affine[0].is_some(), 1) | flag(affine[1].is_some(), 2));
            for tensor in affine {
                list.input(tensor.unwrap_or(x), 0);
            }
            list.alarm(call.alarm, &y.borrow());
            // SAFETY: these are the arguments in `rows.cl`, and the caller answers for the tensors.
            unsafe { list.launch(&kernel, groups, 4.0 * x.len() as f64) }
        })
    }
}
