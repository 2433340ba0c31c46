//! Element-wise chains, which also move data: a copy, a cast and a gather are chains too.

use anycl_core::{Arguments, Axis, ElementType, Error, Result, Tensor};
use anycl_kernels::nn::{Kind, MapKernel, Operand, Storage, Term, Walk};

use super::Call;
use super::geometry::{Places, is_solo, joint_axes, run_length};

/// The axes of the kernel that serves nearly all chains.
const USUAL_AXES: usize = 4;

/// Functions that are applied to each element. Every input has the output's shape, by broadcasting
/// if need be. Operand 0 is the output, so operand 1 is the first input.
#[derive(Clone, Debug, Default)]
pub struct Chain {
    /// The values that are computed, of which the last is stored.
    pub terms: Vec<Term>,
    /// The numbers that they name.
    pub scalars: Vec<f32>,
    /// The operands that hold indices, which are `i32` or `i64`.
    pub indices: Vec<Index>,
}

/// An operand that holds positions along an axis of another. A negative one counts from the end.
#[derive(Clone, Copy, Debug)]
pub struct Index {
    /// The operand's number.
    pub operand: usize,
    /// That axis, which is not empty. The other operand's own layout stays at its first position.
    pub axis: Axis,
}

/// How a chain stores this type, if it can.
pub fn storage(element: ElementType) -> Option<Storage> {
    Some(match element {
        ElementType::F32 => Storage::F32,
        ElementType::F16 => Storage::F16,
        ElementType::Bool => Storage::Bool,
        ElementType::I8 => Storage::I8,
        ElementType::U8 => Storage::U8,
        ElementType::I16 => Storage::I16,
        ElementType::U16 => Storage::U16,
        ElementType::I32 => Storage::I32,
        ElementType::I64 => Storage::I64,
        _ => return None,
    })
}

impl Chain {
    /// The most inputs of a chain, which keep its arguments within the 1,024 bytes that OpenCL promises.
    pub const MAX_INPUTS: usize = 10;
    /// The most scalars.
    pub const MAX_SCALARS: usize = 24;
    /// The most axes.
    pub const MAX_RANK: usize = 8;

    /// Copies its one input, and converts it if both types are floats.
    pub fn copy() -> Self {
        let terms = vec![Term::Load(1, Vec::new())];
        Self {
            terms,
            ..Self::default()
        }
    }

    /// Sets each element to a float.
    pub fn fill(value: f32) -> Self {
        let (terms, scalars) = (vec![Term::Scalar(0)], vec![value]);
        Self {
            terms,
            scalars,
            ..Self::default()
        }
    }

    fn index(&self, operand: usize) -> Option<Axis> {
        self.indices
            .iter()
            .find(|it| it.operand == operand)
            .map(|it| it.axis)
    }

    /// Whether the kernel can take `width` elements of the first of `axes` at once.
    fn takes_vectors(
        &self,
        tensors: &[&Tensor],
        axes: &[Vec<Axis>],
        width: usize,
        solo: bool,
    ) -> bool {
        let mut bits = axes[0][0].size;
        for (operand, tensor) in tensors.iter().enumerate() {
            match (axes[0][operand].stride, self.index(operand)) {
                (0, Some(axis)) => bits |= axis.stride as usize,
                (0, None) => {}
                (1, None) => {
                    let strides = axes[1..].iter().map(|axis| axis[operand].stride as usize);
                    bits =
                        strides.fold(bits | tensor.layout().offset, |bits, stride| bits | stride);
                }
                _ => return false,
            }
        }
        axes[0][0].size >= width && (solo || bits % width == 0)
    }

    pub(super) unsafe fn launch(&self, call: Call<'_>) -> Result<()> {
        let (executor, target) = (call.executor(), call.executor().target());
        let tensors = Vec::from_iter(
            [call.output]
                .into_iter()
                .chain(call.inputs.iter().flatten()),
        );
        let stored =
            |operand: usize| storage(tensors[operand].element_type()).expect("a chain's type");
        let kinds = MapKernel::kinds(&self.terms, stored).map_err(|why| Error::invalid(why.0))?;

        let mut axes = joint_axes(&Vec::from_iter(
            tensors.iter().map(|it| &it.layout().axes[..]),
        ));
        let solo = is_solo(target);
        // A CPU finds each row by dividing, so very short rows are walked across.
        if solo && axes.len() > 1 && axes[0][0].size < 8 && axes[1][0].size >= 8 {
            axes.swap(0, 1);
        }
        // A GPU transposes in tiles of 8 columns, so that it reads and writes whole cache sectors.
        let is_fastest = |axis: &Vec<Axis>| axis.get(1).is_some_and(|input| input.stride == 1);
        if let Some(along @ 1..) = axes.iter().position(is_fastest).filter(|_| {
            !solo
                && axes.len() < USUAL_AXES
                && axes[0][1].stride > 1
                && axes[0][0].size % 8 == 0
                && axes[0][0].size > 8
        }) {
            let rest = Vec::from_iter(
                axes[0]
                    .iter()
                    .map(|axis| Axis::new(axis.size / 8, 8 * axis.stride)),
            );
            axes[0].iter_mut().for_each(|axis| axis.size = 8);
            axes[1..=along].rotate_right(1);
            axes.insert(2, rest);
        }
        axes.resize(axes.len().max(USUAL_AXES), vec![Axis::ONE; tensors.len()]);
        let widest = if solo {
            target.vector_width() as usize
        } else {
            4
        };
        let has_vectors =
            !kinds.contains(&Kind::Long) && self.takes_vectors(&tensors, &axes, widest, solo);
        let width = if has_vectors { widest } else { 1 };
        let operands = Vec::from_iter((0..tensors.len()).map(|operand| Operand {
            storage: stored(operand),
            walk: match (has_vectors, axes[0][operand].stride) {
                (false, _) => Walk::Strided,
                (true, 0) => Walk::Same,
                (true, _) => Walk::Next,
            },
            is_index: self.index(operand).is_some(),
        }));
        let spec = |items| MapKernel {
            operands: operands.clone(),
            terms: self.terms.clone(),
            axes: axes.len(),
            width: width as u32,
            solo,
            items,
            wide: target.wide(),
        };
        let (_, kernel) = executor.fit(if solo { 1 } else { 256 }, spec, |_| Ok(()))?;

        let (len, row) = (call.output.len(), axes[0][0].size);
        let total = len / row * row.div_ceil(width);
        let run = if solo {
            run_length(target, total, 1)
        } else {
            1
        };
        let mut list = Arguments::<192>::with_capacity(executor, ElementType::F32);
        list.ints(&[total, run])
            .alarm(call.alarm, &call.output.borrow());
        for axis in &axes {
            list.ints(&[axis[0].size]);
        }
        for (operand, tensor) in tensors.iter().enumerate() {
            match operand {
                0 => list.output(tensor, 0),
                _ => list.input(tensor, 0),
            };
            list.strides(axes.iter().map(|axis| axis[operand]));
            if let Some(axis) = self.index(operand) {
                list.ints(&[axis.size]).strides([axis]);
            }
        }
        for &scalar in &self.scalars {
            list.float(scalar);
        }
        let (groups, work) = (
            total.div_ceil(run * kernel.items),
            tensors.len() + self.terms.len() / 2,
        );
        // SAFETY: these are the arguments in `map.cl`, which checks every index.
        unsafe { list.launch(&kernel, groups, work as f64 * len as f64) }
    }
}
