//! How an operand lies in a two-dimensional image, whose pixels each hold four elements.
//!
//! A matrix has one line in each row of the image. A convolution's input is cut into slices of four
//! channels, which lie one below another, with the images of the batch side by side.

use super::product_of;
use crate::Problem;

/// The arguments of `templates/image.cl`, which explains them.
pub(super) struct ImageLayout {
    /// The width and height.
    pub size: [u64; 2],
    pub length: u64,
    pub inner_sizes: [u64; 3],
    pub strides: [u64; 5],
}

impl ImageLayout {
    /// The layout of A if `side` is 0, and of B if it is 1.
    pub fn new(problem: &Problem, side: usize) -> Self {
        let (storage, extent) = [(problem.a, problem.m), (problem.b, problem.n)][side];
        if side == 0 && problem.patches {
            let ([count, height, width, channels], [image, line]) =
                (problem.image_shape, problem.image_strides);
            let size =
                [&[count, width][..], &[problem.batch, channels / 4, height]].map(product_of);
            return Self {
                size,
                length: size[0].saturating_mul(4),
                inner_sizes: [width, height, channels / 4],
                strides: [storage.leading, image, line, 4, storage.step],
            };
        }
        let (lines, length) = storage.lines(extent, problem.k);
        let count = if storage.step == 0 { 1 } else { problem.batch };
        Self {
            size: [length.div_ceil(4), product_of(&[count, lines])],
            length,
            inner_sizes: [1, lines, 1],
            strides: [0, 4, storage.leading, 0, storage.step],
        }
    }
}
