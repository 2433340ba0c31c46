//! Pads the lines and the pixels of images that have few channels.

use anycl_core::{Arguments, ElementType, Result};
use anycl_kernels::nn::WidenKernel;

use super::Call;
use super::geometry::{Places, is_solo};

/// Copies channels-last images with any strides to a block with no gaps. The block's axes are the
/// images, their lines, the pieces of a line, the pixels of a piece, and at most 8 channels. All of
/// it that has no source becomes 0.
#[derive(Clone, Copy, Debug)]
pub struct Widen {
    /// The first piece starts this many pixels before the line does.
    pub before: usize,
    /// The pixels of the line from the start of one piece to the start of the next.
    pub stride: usize,
    /// The pixels of each piece that are copied.
    pub filled: usize,
}

impl Widen {
    pub(super) unsafe fn launch(&self, call: Call<'_>) -> Result<()> {
        let (executor, target) = (call.executor(), call.executor().target());
        let (from, to, solo) = (call.input(0), call.output, is_solo(target));
        let (sizes, [pieces, slots, pixel]) =
            (from.shape(), [2, 3, 4].map(|axis| to.shape()[axis]));
        let types = [from, to].map(|it| it.element_type().scalar());
        let spec = |items| WidenKernel {
            types,
            pixel: pixel as u32,
            solo,
            items,
            wide: target.wide(),
        };
        let (_, kernel) = executor.fit(if solo { 1 } else { 256 }, spec, |_| Ok(()))?;
        let (total, run) = (to.len() / pixel, if solo { slots } else { 1 });
        let mut list = Arguments::new(executor, ElementType::F32);
        list.ints(&[total, run, sizes[1], sizes[2], pieces, slots]);
        list.ints(&[self.before, self.stride, self.filled, sizes[3]]);
        list.input(from, 0)
            .strides(from.layout().axes.iter().copied());
        list.output(to, 0).alarm(call.alarm, &to.borrow());
        let groups = total.div_ceil(run * kernel.items);
        // SAFETY: these are the arguments in `widen.cl`, and the caller answers for the tensors.
        unsafe { list.launch(&kernel, groups, 2.0 * to.len() as f64) }
    }
}
