//! A product whose operands have been checked.

use std::ops::Range;

use anycl_core::{Access, Result, TensorRef};

use crate::{Epilogue, F32Mode, Patches, Problem, Window};

/// C = alpha·A·B + beta·C, through an epilogue, in real types.
#[derive(Clone, Copy)]
pub struct Product<'a> {
    /// Alpha and beta.
    pub factors: [f64; 2],
    /// A, B and C. In a convolution, B and C are the groups of the first image.
    pub operands: [TensorRef<'a>; 3],
    /// What happens to the sums.
    pub epilogue: Epilogue<'a>,
    /// Where the columns of a convolution's B and C lie.
    pub images: Option<Images>,
    /// How A is found in a channels-last convolution, on a device. The operand is then the groups
    /// of the first pixel.
    pub patches: Option<Patches>,
}

/// The columns of a convolution: each output pixel of each image is one.
#[derive(Clone, Copy)]
pub struct Images {
    /// The number of images.
    pub count: usize,
    /// The distance between output images.
    pub step: usize,
    /// How B is found in the input images.
    pub window: Window,
}

impl<'a> Product<'a> {
    /// The columns of C.
    pub(crate) fn cols(&self) -> usize {
        self.operands[2].layout.cols() * self.images.map_or(1, |images| images.count)
    }

    /// What there is to do, if anything. Fails unless the shapes agree.
    pub(crate) fn problem(&self, mode: F32Mode) -> Result<Option<Problem>> {
        let ([alpha, beta], operands @ [a, b, c]) = (self.factors, &self.operands);
        let types = [a.element, c.element];
        let layouts = operands.each_ref().map(|x| x.layout);
        let [a_aligned, b_aligned, c_aligned] = operands.each_ref().map(|x| x.has_aligned_buffer());
        let mut problem = match (&self.images, &self.patches) {
            (_, Some(patches)) => {
                Problem::patches(types, mode, layouts, patches).padded([false, b.padded])
            }
            (Some(Images { window, .. }), _) => {
                let problem =
                    Problem::convolution(types, mode, layouts, window.kernel, self.cols());
                problem
                    .padded([a.padded, false])
                    .in_buffers([a_aligned, true, true])
            }
            _ => {
                let Some(mut problem) = Problem::gemm(types, mode, layouts)? else {
                    return Ok(None);
                };
                problem.fused = !self.epilogue.is_empty();
                (problem.padded([a.padded, b.padded])).in_buffers([a_aligned, b_aligned, c_aligned])
            }
        };
        problem.curve = self.epilogue.activation.curve();
        Ok(match alpha == 0.0 || problem.k == 0 {
            true => (beta != 1.0 || problem.fused).then(|| problem.scale()),
            false => Some(problem),
        })
    }

    /// The product for these items of the batch.
    pub(crate) fn items(&self, items: Range<usize>) -> Self {
        Self {
            operands: self.operands.map(|x| x.with(x.layout.items(items.clone()))),
            epilogue: self.epilogue.narrow(0, items),
            ..*self
        }
    }

    /// The product for these rows of C.
    pub(crate) fn rows(&self, rows: Range<usize>) -> Self {
        let [a, b, c] = self.operands;
        let [a, c] = [a, c].map(|x| x.block(rows.clone(), 0..x.layout.cols()));
        Self {
            operands: [a, b, c],
            epilogue: self.epilogue.narrow(1, rows),
            ..*self
        }
    }

    /// All the memory that it uses.
    pub(crate) fn accesses(&self) -> [Access<'a>; 6] {
        let [a, b, c] = self.operands.map(|x| x.access());
        let [x, y, z] = (self.epilogue.addends).map(|x| x.map(|x| x.access()).unwrap_or_default());
        [a, b, c, x, y, z]
    }
}
