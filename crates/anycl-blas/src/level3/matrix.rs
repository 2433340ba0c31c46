//! A view with what level 3 knows of its structure.

use std::ops::Range;

use anycl_core::{Arguments, Layout, TensorRef, Triangle, flag};
use anycl_kernels::Level3Kernel as Spec;

/// The stored half of a symmetric or Hermitian matrix.
#[derive(Clone, Copy, Debug)]
pub struct StoredTriangle {
    /// Which half it is.
    pub triangle: Triangle,
    /// Whether the other is its conjugate, and the diagonal real.
    pub hermitian: bool,
}

impl StoredTriangle {
    pub(super) fn lacks(self, row: usize, col: usize) -> bool {
        match self.triangle {
            Triangle::Lower => row < col,
            Triangle::Upper => row > col,
        }
    }
}

/// The offsets of a batch, on the device.
#[derive(Clone, Copy)]
pub(super) struct Listed<'a> {
    /// A row for each matrix, as in `update.cl`.
    pub records: TensorRef<'a>,
    /// Which of a record's offsets is this batch's.
    pub operand: i32,
}

#[derive(Clone, Copy)]
pub(super) struct Matrix<'a> {
    pub tensor: TensorRef<'a>,
    /// In an input the other half is its mirror image. In an output it is left alone.
    pub half: Option<StoredTriangle>,
    /// These are added to the layout's offset. A listed output has listed factors too.
    pub listed: Option<Listed<'a>>,
}

impl<'a> From<TensorRef<'a>> for Matrix<'a> {
    fn from(tensor: TensorRef<'a>) -> Self {
        let (half, listed) = (None, None);
        Self {
            tensor,
            half,
            listed,
        }
    }
}

impl<'a> Matrix<'a> {
    pub fn with_half(self, half: Option<StoredTriangle>) -> Self {
        Self { half, ..self }
    }

    pub fn t(mut self) -> Self {
        self.tensor = self.tensor.t();
        if let Some(half) = &mut self.half {
            half.triangle = half.triangle.t();
        }
        self
    }

    /// Whether its layout says all that there is to know.
    pub fn is_plain(&self) -> bool {
        self.half.is_none() && self.listed.is_none()
    }

    pub fn is_hermitian(&self) -> bool {
        self.half.is_some_and(|half| half.hermitian)
    }

    /// Whether one matrix serves for the whole batch.
    pub fn is_shared(&self) -> bool {
        let Layout { count, stride, .. } = self.tensor.layout;
        self.listed.is_none() && (count == 1 || stride == 0)
    }

    /// These matrices of the batch.
    pub fn items(mut self, items: Range<usize>) -> Self {
        let kept = if self.is_shared() { &(0..1) } else { &items };
        self.tensor = self.tensor.with(self.tensor.layout.items(kept.clone()));
        if let Some(Listed { records, .. }) = &mut self.listed {
            *records = records.block(items, 0..records.layout.cols());
        }
        self
    }

    /// A block. If only a half exists, it must lie on the diagonal.
    pub fn block(self, rows: Range<usize>, cols: Range<usize>) -> Self {
        let tensor = self.tensor.block(rows, cols);
        Self { tensor, ..self }
    }

    /// Adds a `MATRIX_ARGUMENT`, with these flags beside its own.
    pub fn pass(&self, arguments: &mut Arguments<'a>, flags: i32) {
        let half = match self.half.map(|half| half.triangle) {
            Some(Triangle::Lower) => Spec::LOWER,
            Some(Triangle::Upper) => Spec::UPPER,
            None => 0,
        };
        let own = half
            | flag(self.tensor.conj, Spec::CONJUGATE)
            | flag(self.is_hermitian(), Spec::HERMITIAN)
            | (self.listed).map_or(0, |listed| Spec::LISTED * (1 + listed.operand));
        let layout = self.tensor.layout;
        let (down, across) = layout.strides();
        (arguments
            .matrix(&self.tensor)
            .indices(&[down, across, layout.batch_stride()]))
        .int(own | flags);
    }
}

/// Adds a `LIST_ARGUMENT`, and then the matrices, the last of them with `flags`.
pub(super) fn pass_all<'a>(arguments: &mut Arguments<'a>, matrices: &[Matrix<'a>], flags: i32) {
    // With no list, the kernel never follows its pointer.
    let listed = matrices.iter().find_map(|matrix| matrix.listed);
    arguments.matrix(&listed.map_or(matrices[0].tensor, |listed| listed.records));
    for (at, matrix) in matrices.iter().enumerate() {
        matrix.pass(arguments, flag(at + 1 == matrices.len(), flags));
    }
}
