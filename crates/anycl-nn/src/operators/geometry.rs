//! What the operators share in walking tensors.

use anycl_core::{Arguments, Axis, Style, Target, Tensor, TensorLayout};

/// How a window moves along one axis of an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slide {
    /// The taps of the window.
    pub taps: usize,
    /// How far it moves from one output to the next.
    pub stride: usize,
    /// The distance between its taps.
    pub dilation: usize,
    /// The padding before the image and after it.
    pub padding: [usize; 2],
}

impl Slide {
    /// A window of one tap that visits each position.
    pub const POINT: Self = Self {
        taps: 1,
        stride: 1,
        dilation: 1,
        padding: [0; 2],
    };
}

/// Whether the last axis can be read in aligned vectors of this width, as far as it has whole ones.
pub fn is_aligned(layout: &TensorLayout, width: usize) -> bool {
    let Some((last, others)) = layout.axes.split_last() else {
        return width == 1;
    };
    let bits = others
        .iter()
        .fold(layout.offset, |bits, axis| bits | axis.stride as usize);
    (last.stride == 1 || last.size == 1) && bits % width == 0
}

/// The fewest axes that walk all the elements of several layouts of one shape, in the order of the
/// first one's memory. The fastest comes first, with an entry for each layout.
pub(super) fn joint_axes(layouts: &[&[Axis]]) -> Vec<Vec<Axis>> {
    let mut order = Vec::from_iter((0..layouts[0].len()).filter(|&at| layouts[0][at].size != 1));
    order.sort_by_key(|&at| layouts[0][at].stride.unsigned_abs().wrapping_sub(1));
    let mut joint: Vec<Vec<Axis>> = Vec::new();
    for at in order {
        let outer = Vec::from_iter(layouts.iter().map(|axes| axes[at]));
        let continues =
            |(inner, outer): (&Axis, &Axis)| inner.stride * inner.size as isize == outer.stride;
        match joint.last_mut() {
            Some(inner) if inner.iter().zip(&outer).all(continues) => {
                inner.iter_mut().for_each(|axis| axis.size *= outer[0].size);
            }
            _ => joint.push(outer),
        }
    }
    joint
}

/// Calls `launch` with how far each of `N` tensors is moved, for each position along these axes.
pub(super) fn for_each_position<const N: usize, E>(
    axes: &[Vec<Axis>],
    mut launch: impl FnMut([usize; N]) -> Result<(), E>,
) -> Result<(), E> {
    let layouts: [TensorLayout; N] = std::array::from_fn(|tensor| TensorLayout {
        offset: 0,
        axes: axes.iter().map(|axis| axis[tensor]).collect(),
    });
    (0..layouts[0].len()).try_for_each(|at| launch(layouts.each_ref().map(|layout| layout.nth(at))))
}

/// Whether each work-item should have a long run of work.
pub(super) fn is_solo(target: &Target) -> bool {
    target.style == Style::Cpu
}

/// How many of `total` units each of a CPU's work-items takes, if a unit has this many vectors.
pub(super) fn run_length(target: &Target, total: usize, vectors: usize) -> usize {
    // Less work than this is not worth another thread.
    const LEAST_VECTORS: usize = 512;
    total
        .div_ceil(2 * target.units() as usize)
        .max(LEAST_VECTORS.div_ceil(vectors.max(1)))
}

/// Adds tensors to a kernel's arguments.
pub(super) trait Places<'a> {
    /// A buffer, and the place of the tensor's first element once it is moved by `shift`.
    fn input(&mut self, tensor: &'a Tensor, shift: usize) -> &mut Self;

    /// The same, for a tensor that the kernel writes.
    fn output(&mut self, tensor: &'a Tensor, shift: usize) -> &mut Self;

    /// An `int` for the stride of each axis.
    fn strides(&mut self, axes: impl IntoIterator<Item = Axis>) -> &mut Self;
}

impl<'a, const N: usize> Places<'a> for Arguments<'a, N> {
    fn input(&mut self, tensor: &'a Tensor, shift: usize) -> &mut Self {
        self.place(&tensor.borrow(), tensor.layout().offset.wrapping_add(shift))
    }

    fn output(&mut self, tensor: &'a Tensor, shift: usize) -> &mut Self {
        // SAFETY: nothing is written before the launch, whose caller answers for that.
        let output = unsafe { tensor.borrow().into_output() };
        self.place(&output, tensor.layout().offset.wrapping_add(shift))
    }

    fn strides(&mut self, axes: impl IntoIterator<Item = Axis>) -> &mut Self {
        axes.into_iter()
            .fold(self, |list, axis| list.int(axis.stride as i32))
    }
}
