//! The output stage on native threads.

use std::ops::Range;

use rayon::prelude::*;

use super::Host;
use super::blocks::TASK;
use crate::Element;
use crate::raw::Place;
use crate::stage::Stage;

/// One item of C, with what is added to it.
pub(super) struct Target<'a, T> {
    /// In a convolution, this is the first image.
    pub matrix: Host<T>,
    pub item: usize,
    pub cols: usize,
    pub beta: f64,
    pub stage: &'a Stage<'a>,
}

impl<T: Element> Target<'_, T> {
    /// Sets a block to `product` plus beta times itself, through the stage, without reading it when
    /// beta is 0. `product` counts from the block's corner.
    ///
    /// # Safety
    /// The block must be inside C, and the caller's to write. The stage must be C's, and of `T`.
    pub unsafe fn update(
        &self,
        rows: Range<usize>,
        cols: Range<usize>,
        product: impl Fn(usize, usize) -> f64 + Sync,
    ) {
        let Self { beta, stage, .. } = *self;
        let (pixels, step) = (stage.images).map_or((self.cols, 0), |x| (x.pixels, x.step));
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
                for term in stage.terms.iter().flatten() {
                    let Place::Host(start) = term.place else {
                        unreachable!("the native back end makes only host buffers");
                    };
                    let at = term.index([self.item, row, image, pixel]);
                    // SAFETY: a term has an element for each of C's, which nothing writes.
                    value += unsafe { *start.cast::<T>().add(at) }.to_f64();
                }
                *element = T::from_f64(if stage.relu && value < 0.0 {
                    0.0
                } else {
                    value
                });
                pixel += 1;
                if pixel == pixels {
                    (image, pixel) = (image + 1, 0);
                }
            }
        });
    }
}
