//! The epilogue on native threads.

use std::ops::Range;

use anycl_core::Element;
use rayon::prelude::*;

use super::matrix::{Host, TASK};
use crate::Product;

/// One item of C, with what is added to it.
pub(super) struct Output<'a, T> {
    /// In a convolution, this is the first image.
    pub matrix: Host<T>,
    pub item: usize,
    pub beta: f64,
    pub product: &'a Product<'a>,
}

impl<T: Element> Output<'_, T> {
    /// Sets a block to `product` plus beta times itself, through the epilogue, without reading it when
    /// beta is 0. `product` counts from the block's corner.
    ///
    /// # Safety
    /// The block must be inside C, and the caller's to write. The epilogue must be C's, and of `T`.
    pub unsafe fn update(
        &self,
        rows: Range<usize>,
        cols: Range<usize>,
        product: impl Fn(usize, usize) -> f64 + Sync,
    ) {
        let (beta, epilogue) = (self.beta, &self.product.epilogue);
        let (pixels, step) = (
            self.matrix.layout.cols(),
            self.product.images.map_or(0, |x| x.step),
        );
        let tasks = rows.clone().into_par_iter();
        tasks.with_min_len(TASK / cols.len()).for_each(|row| {
            let (mut image, mut pixel) = (cols.start / pixels, cols.start % pixels);
            for col in 0..cols.len() {
                // SAFETY: as the caller promises, and each task has a row of its own.
                let element = unsafe { &mut *self.matrix.at(row, pixel).add(image * step) };
                let mut value = product(row - rows.start, col);
                if beta != 0.0 {
                    value += beta * element.to_f64();
                }
                for addend in epilogue.addends.iter().flatten() {
                    let at = addend.layout.index(&[self.item, row, image, pixel]);
                    // SAFETY: an addend has an element for each of C's, which nothing writes.
                    value += unsafe { *addend.host::<T>().add(at) }.to_f64();
                }
                *element = T::from_f64(epilogue.activation.apply(value));
                pixel += 1;
                if pixel == pixels {
                    (image, pixel) = (image + 1, 0);
                }
            }
        });
    }
}
