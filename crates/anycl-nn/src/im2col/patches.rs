//! The geometry of a checked im2col or col2im.

use anycl_core::{Complex64, TensorRef};

/// About how many elements of the columns one task on a CPU handles, so that they stay in a cache.
const TASK: usize = 1 << 15;

/// A convolution along the height or the width. Every number fits an `int`.
#[derive(Clone, Copy)]
pub(super) struct Axis {
    pub size: usize,
    pub taps: usize,
    pub outs: usize,
    pub stride: usize,
    pub pad: usize,
    pub dilation: usize,
}

/// A checked call, with something to write.
pub(super) struct Patches<'a> {
    pub y: Axis,
    pub x: Axis,
    pub flipped: bool,
    pub image: TensorRef<'a>,
    pub columns: TensorRef<'a>,
    /// The beta of col2im, and `None` for im2col.
    pub beta: Option<Complex64>,
}

impl Patches<'_> {
    /// The channels in the whole batch.
    pub fn planes(&self) -> usize {
        self.image.layout.count * self.image.layout.rows()
    }

    /// The height and width of a plane of what is written, or for im2col of each of its taps.
    pub fn written(&self) -> [usize; 2] {
        [self.y, self.x].map(|axis| match self.beta {
            Some(_) => axis.size,
            None => axis.outs,
        })
    }

    /// How many lines of those planes make a task on a CPU.
    pub fn run(&self) -> usize {
        (TASK / (self.y.taps * self.x.taps) / self.written()[1]).max(1)
    }
}
