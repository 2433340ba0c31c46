//! The back end that needs no driver: the `gemm` crate on the host's threads.

use std::ops::Range;

use anycl_kernels::Scalar;
use gemm::Parallelism;
use half::{bf16, f16};
use rayon::prelude::*;

use crate::field::with_field;
use crate::raw::Raw;
use crate::{Element, Layout};

/// The side of the blocks in which 16-bit operands are widened, which bounds the extra memory.
const BLOCK: usize = 1024;
/// The rows that one task copies: enough to use whole cache lines of a transposed source.
const BAND: usize = 32;

/// # Safety
/// The product must have passed [`Problem::gemm`](crate::Problem::gemm), and C must be the caller's
/// to write.
pub(crate) unsafe fn gemm(alpha: f64, a: Raw<'_>, b: Raw<'_>, beta: f64, c: Raw<'_>) {
    let typed = match (a.domain.scalar, c.domain.scalar) {
        (Scalar::F16, Scalar::F16) => typed_gemm::<f16, f16>,
        (Scalar::F16, _) => typed_gemm::<f16, f32>,
        (Scalar::Bf16, Scalar::Bf16) => typed_gemm::<bf16, bf16>,
        (Scalar::Bf16, _) => typed_gemm::<bf16, f32>,
        (Scalar::F32, _) => typed_gemm::<f32, f32>,
        (Scalar::F64, _) => typed_gemm::<f64, f64>,
    };
    // SAFETY: as the caller promises, and these are the views' types.
    unsafe { typed(alpha, a, b, beta, c) }
}

/// # Safety
/// As for [`gemm`], with inputs of `T` and an output of `O`.
unsafe fn typed_gemm<T: Element, O: Element>(
    alpha: f64,
    a: Raw<'_>,
    b: Raw<'_>,
    beta: f64,
    c: Raw<'_>,
) {
    let (a, b, c) = (Host::<T>::of(&a), Host::of(&b), Host::<O>::of(&c));
    let (rows, cols) = (0..c.layout.rows(), 0..c.layout.cols());
    (0..c.layout.count).into_par_iter().for_each(|item| {
        let (a, b, c) = (a.item(item), b.item(item), c.item(item));
        // SAFETY: the shapes agree, each view lies in its buffer, and this item of C shares no
        // element with another or with A or B.
        unsafe {
            if alpha == 0.0 || a.layout.cols() == 0 {
                c.update(rows.clone(), cols.clone(), beta, |_, _| 0.0);
            } else if matches!(T::TYPE.scalar(), Scalar::F32 | Scalar::F64) {
                direct(alpha, a, b, beta, c.cast());
            } else {
                widened(alpha, a, b, beta, c);
            }
        }
    });
}

/// # Safety
/// The copy must have passed [`Problem::copy`](crate::Problem::copy), and `to` must be the caller's
/// to write.
pub(crate) unsafe fn copy(from: Raw<'_>, to: Raw<'_>) {
    // SAFETY: as the caller promises, and this is the views' type.
    with_field!(to.domain, T => unsafe { typed_copy::<T>(from, to) })
}

/// # Safety
/// As for [`copy`], with views of `T`.
unsafe fn typed_copy<T: Copy>(from: Raw<'_>, to: Raw<'_>) {
    let (from, to) = match to.layout.col_major {
        true => (from.t(), to.t()),
        false => (from, to),
    };
    let (from, to) = (Host::<T>::of(&from), Host::of(&to));
    let (rows, cols) = (to.layout.rows(), to.layout.cols());
    let bands = rows.div_ceil(BAND);
    (0..to.layout.count * bands).into_par_iter().for_each(|at| {
        let (from, to) = (from.item(at / bands), to.item(at / bands));
        let top = at % bands * BAND;
        for left in (0..cols).step_by(BAND) {
            for row in top..rows.min(top + BAND) {
                for col in left..cols.min(left + BAND) {
                    // SAFETY: both have this element, and no other task writes it.
                    unsafe { *to.at(row, col) = *from.at(row, col) };
                }
            }
        }
    });
}

/// A view of host memory.
#[derive(Clone, Copy)]
struct Host<T> {
    start: *mut T,
    layout: Layout,
}

// SAFETY: the pointer is only followed in `unsafe` code, whose tasks write distinct elements.
unsafe impl<T> Sync for Host<T> {}

impl<T> Host<T> {
    fn of(view: &Raw<'_>) -> Self {
        Self {
            start: view.host(),
            layout: view.layout,
        }
    }

    fn dense(values: &mut [T], layout: Layout) -> Self {
        let start = values.as_mut_ptr();
        Self { start, layout }
    }

    fn item(&self, item: usize) -> Self {
        Self {
            start: self.start,
            layout: self.layout.item(item),
        }
    }

    fn cast<U>(self) -> Host<U> {
        Host {
            start: self.start.cast(),
            layout: self.layout,
        }
    }

    fn at(&self, row: usize, col: usize) -> *mut T {
        self.start.wrapping_add(self.layout.index(0, row, col))
    }
}

impl<T: Element> Host<T> {
    /// Sets a block to `product` plus beta times itself, without reading it when beta is 0.
    /// `product` counts from the block's corner.
    ///
    /// # Safety
    /// The block must be inside the matrix, and the caller's to write.
    unsafe fn update(
        &self,
        rows: Range<usize>,
        cols: Range<usize>,
        beta: f64,
        product: impl Fn(usize, usize) -> f64 + Sync,
    ) {
        rows.clone().into_par_iter().for_each(|row| {
            for col in cols.clone() {
                // SAFETY: as the caller promises, and each task has a row of its own.
                let element = unsafe { &mut *self.at(row, col) };
                let mut value = product(row - rows.start, col - cols.start);
                if beta != 0.0 {
                    value += beta * element.to_f64();
                }
                *element = T::from_f64(value);
            }
        });
    }

    /// A block as `f32`, in `room`, in the matrix's own order.
    ///
    /// # Safety
    /// The block must be inside the matrix, and not empty.
    unsafe fn widen(
        &self,
        rows: Range<usize>,
        cols: Range<usize>,
        room: &mut Vec<f32>,
    ) -> Host<f32> {
        let layout = match self.layout.col_major {
            true => Layout::col_major(rows.len(), cols.len()),
            false => Layout::row_major(rows.len(), cols.len()),
        };
        room.resize(rows.len() * cols.len(), 0.0);
        let lines = room.par_chunks_mut(layout.length).enumerate();
        lines.for_each(|(line, to)| {
            let corner = self.at(rows.start, cols.start);
            // SAFETY: this is one line of the block, which nothing writes.
            let from = unsafe {
                std::slice::from_raw_parts(corner.add(line * self.layout.leading), to.len())
            };
            for (to, from) in to.iter_mut().zip(from) {
                *to = from.to_f64() as f32;
            }
        });
        Host::dense(room, layout)
    }
}

/// # Safety
/// `T` must be `f32` or `f64`. The shapes must agree, with no size zero, and C must be the
/// caller's to write.
unsafe fn direct<T: Element>(alpha: f64, a: Host<T>, b: Host<T>, beta: f64, c: Host<T>) {
    // The distance after a lone line is unchecked, and may not fit an `isize`.
    let strides = |x: &Host<T>| {
        let tight = x.layout.leading(x.layout.length);
        let (down, across) = if x.layout.lines == 1 { tight } else { x.layout }.strides();
        (across as isize, down as isize)
    };
    let (of_a, of_b, of_c) = (strides(&a), strides(&b), strides(&c));
    // SAFETY: as the caller promises. The crate's alpha scales C, and its beta the product.
    unsafe {
        gemm::gemm(
            c.layout.rows(),
            c.layout.cols(),
            a.layout.cols(),
            c.at(0, 0),
            of_c.0,
            of_c.1,
            beta != 0.0,
            a.at(0, 0),
            of_a.0,
            of_a.1,
            b.at(0, 0),
            of_b.0,
            of_b.1,
            T::from_f64(beta),
            T::from_f64(alpha),
            false,
            false,
            false,
            Parallelism::Rayon(0),
        );
    }
}

/// # Safety
/// As for [`direct`], but with any types.
unsafe fn widened<T: Element, O: Element>(
    alpha: f64,
    a: Host<T>,
    b: Host<T>,
    beta: f64,
    c: Host<O>,
) {
    let blocks = |size: usize| {
        (0..size)
            .step_by(BLOCK)
            .map(move |at| at..size.min(at + BLOCK))
    };
    let (mut left, mut right, mut sums) = (Vec::new(), Vec::new(), Vec::new());
    for rows in blocks(c.layout.rows()) {
        for cols in blocks(c.layout.cols()) {
            sums.resize(rows.len() * cols.len(), 0.0f32);
            let block = Host::dense(&mut sums, Layout::row_major(rows.len(), cols.len()));
            for depth in blocks(a.layout.cols()) {
                let keep = if depth.start == 0 { 0.0 } else { 1.0 };
                // SAFETY: each block is inside its matrix, and `block` is all of `sums`.
                unsafe {
                    let left = a.widen(rows.clone(), depth.clone(), &mut left);
                    let right = b.widen(depth, cols.clone(), &mut right);
                    direct(1.0, left, right, keep, block);
                }
            }
            let product = |row, col| alpha * f64::from(sums[row * cols.len() + col]);
            // SAFETY: the block is inside C.
            unsafe { c.update(rows.clone(), cols.clone(), beta, product) };
        }
    }
}
