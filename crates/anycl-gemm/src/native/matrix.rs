//! Matrices in the host's memory, and their product by the `gemm` crate.

use anycl_core::{Element, Layout, TensorRef};
use gemm::Parallelism;

/// The least number of elements that is worth a task.
pub(super) const TASK: usize = 8192;

/// A view of host memory.
#[derive(Clone, Copy)]
pub(super) struct Host<T> {
    pub start: *mut T,
    pub layout: Layout,
}

// SAFETY: the pointer is only followed in `unsafe` code, whose tasks write distinct elements.
unsafe impl<T> Sync for Host<T> {}

impl<T> Host<T> {
    pub fn of(view: &TensorRef<'_>) -> Self {
        let (start, layout) = (view.host(), view.layout);
        Self { start, layout }
    }

    pub fn dense(values: &mut [T], layout: Layout) -> Self {
        let start = values.as_mut_ptr();
        Self { start, layout }
    }

    pub fn item(&self, item: usize) -> Self {
        let (start, layout) = (self.start, self.layout.item(item));
        Self { start, layout }
    }

    pub fn cast<U>(self) -> Host<U> {
        let (start, layout) = (self.start.cast(), self.layout);
        Host { start, layout }
    }

    pub fn at(&self, row: usize, col: usize) -> *mut T {
        self.start.wrapping_add(self.layout.index(0, row, col))
    }
}

/// # Safety
/// `T` must be `f32` or `f64`. The shapes must agree, with no size zero, and C must be the
/// caller's to write.
pub(super) unsafe fn direct<T: Element>(alpha: f64, a: Host<T>, b: Host<T>, beta: f64, c: Host<T>) {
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
