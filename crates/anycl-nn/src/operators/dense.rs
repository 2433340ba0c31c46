//! Convolutions and fully connected layers, as products with packed weights.

use anycl_core::{Layout, Result, Tensor, VectorLayout};
use anycl_gemm::{Activation, Epilogue, Patches, Product, Window};

use super::packing::Format;
use super::{Call, Packing, Slide, direct};

/// Convolves images. A fully connected layer is a window of one tap on one line of pixels.
///
/// Its inputs are the images; the packed weights, of the same type; an optional bias with no gaps;
/// an optional residual; and, if the window has padding, a pixel's worth of zeros of the images'
/// type. The bias and the residual have the output's type. All pixels of the output are evenly
/// spaced, and so are those of the residual.
#[derive(Clone, Copy, Debug)]
pub struct Dense {
    /// How the window moves down an image, and across it.
    pub slides: [Slide; 2],
    /// Where the weights lie. A filter goes by line, pixel and channel.
    pub packing: Packing,
    /// What is applied to each sum.
    pub activation: Activation,
    /// Whether the residual is added after that, which must then be a curve.
    pub late_residual: bool,
}

/// A tensor's pixels as the rows of a matrix, if they are evenly spaced.
pub(super) fn matrix(images: &Tensor) -> Option<Layout> {
    let channels = images.layout().axes[3].size;
    images
        .layout()
        .reshaped(&[images.len() / channels, channels])?
        .as_matrices()
        .filter(|it| !it.col_major)
}

impl Dense {
    /// The most weights in one filter. A longer sum would need slices.
    pub const MAX_DEPTH: usize = 1 << 15;

    pub(super) unsafe fn launch(&self, call: Call<'_>) -> Result<()> {
        let (images, output) = (call.input(0), call.output);
        let (from, to, groups) = (&images.layout().axes, output.shape(), self.packing.groups);
        let each = |get: fn(&Slide) -> usize| self.slides.each_ref().map(get);
        let patches = Patches {
            window: Window {
                size: [from[1].size, from[2].size],
                kernel: each(|slide| slide.taps),
                stride: each(|slide| slide.stride),
                padding: each(|slide| slide.padding[0]),
                dilation: each(|slide| slide.dilation),
                flipped: false,
                output: [to[1], to[2]],
                image: 0,
                end: 0,
            },
            channels: from[3].size / groups,
            strides: [0, 1, 2].map(|axis| from[axis].stride as usize),
        };
        let plain = matrix(images).filter(|_| self.slides == [Slide::POINT; 2]);
        let b = match self.packing.format {
            Format::Strips(width) => {
                // SAFETY: as the caller promises.
                return unsafe { direct::launch(self, call, &patches, plain, width) };
            }
            Format::Matrices(matrices) => matrices,
        };

        let rows = |tensor| matrix(tensor).expect("its pixels are evenly spaced");
        let (weights, c) = (call.input(1), output.borrow().with(rows(output)));
        let bias = call.optional(2).map(|it| {
            it.borrow()
                .with(VectorLayout::new(it.len()).offset(it.layout().offset))
        });
        let residual = call.optional(3).map(|it| it.borrow().with(rows(it)));
        let mut epilogue =
            Epilogue::new(&c, [None, bias], residual, self.activation)?.in_column_groups(groups);
        (epilogue.late_residual, epilogue.alarm) = (self.late_residual, call.alarm);
        let in_groups = |all: Layout| {
            all.block(0..all.rows(), 0..all.cols() / groups)
                .batch(groups, all.cols() / groups)
        };
        let first_pixel = Layout::row_major(1, from[3].size).offset(images.layout().offset);
        let a = images
            .borrow()
            .with(in_groups(plain.unwrap_or(first_pixel)));
        // SAFETY: as the caller promises, and the lines of the weights are padded to whole vectors.
        unsafe {
            let b = weights
                .borrow()
                .with(b.offset(weights.layout().offset))
                .padded();
            let product = Product {
                factors: [1.0, 0.0],
                operands: [a, b, *c.with(in_groups(c.layout)).into_output()],
                epilogue,
                images: None,
                patches: plain.is_none().then_some(patches),
            };
            anycl_gemm::run(&call.planner.with_half_runs(true), &product)
        }
    }
}
