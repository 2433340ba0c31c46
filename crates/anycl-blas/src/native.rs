//! The back end that needs no driver: the `gemm` crate on the host's threads.

mod blocks;
mod output;

use anycl_kernels::Scalar;
use gemm::Parallelism;
use half::{bf16, f16};
use rayon::prelude::*;

use crate::raw::Raw;
use crate::stage::Stage;
use crate::window::Window;
use crate::{Element, Layout};
use output::Target;

/// # Safety
/// The product must have passed [`Problem::gemm`](crate::Problem::gemm), the stage must be checked
/// against C, and C must be the caller's to write.
pub(crate) unsafe fn gemm(
    alpha: f64,
    a: Raw<'_>,
    b: Raw<'_>,
    beta: f64,
    stage: &Stage<'_>,
    c: Raw<'_>,
) {
    let (window, cols) = (None, c.layout.cols());
    let product = Product {
        alpha,
        beta,
        views: [a, b, c],
        window,
        stage,
        cols,
    };
    // SAFETY: as the caller promises.
    unsafe { product.run() }
}

/// The views are those of [`Problem::convolution`](crate::Problem::convolution). Without a window
/// the sums are 0.
///
/// # Safety
/// As for [`gemm`], and the window's and the stage's images must lie in their buffers.
pub(crate) unsafe fn convolve(
    a: Raw<'_>,
    b: Raw<'_>,
    window: Option<&Window>,
    stage: &Stage<'_>,
    c: Raw<'_>,
    cols: usize,
) {
    let (alpha, beta) = (window.map_or(0.0, |_| 1.0), 0.0);
    let product = Product {
        alpha,
        beta,
        views: [a, b, c],
        window,
        stage,
        cols,
    };
    // SAFETY: as the caller promises.
    unsafe { product.run() }
}

struct Product<'a> {
    alpha: f64,
    beta: f64,
    views: [Raw<'a>; 3],
    window: Option<&'a Window>,
    stage: &'a Stage<'a>,
    cols: usize,
}

impl Product<'_> {
    /// # Safety
    /// As for [`gemm`] or [`convolve`].
    unsafe fn run(&self) {
        let typed = match (self.views[0].domain.scalar, self.views[2].domain.scalar) {
            (Scalar::F16, Scalar::F16) => Self::typed::<f16, f16>,
            (Scalar::F16, _) => Self::typed::<f16, f32>,
            (Scalar::Bf16, Scalar::Bf16) => Self::typed::<bf16, bf16>,
            (Scalar::Bf16, _) => Self::typed::<bf16, f32>,
            (Scalar::F32, _) => Self::typed::<f32, f32>,
            (Scalar::F64, _) => Self::typed::<f64, f64>,
        };
        // SAFETY: as the caller promises, and these are the views' types.
        unsafe { typed(self) }
    }

    /// # Safety
    /// As for [`run`](Self::run), with inputs of `T` and an output of `O`.
    unsafe fn typed<T: Element, O: Element>(&self) {
        let Self {
            alpha,
            beta,
            views: [a, b, c],
            window,
            stage,
            cols,
        } = *self;
        let (a, b, c) = (Host::<T>::of(&a), Host::of(&b), Host::<O>::of(&c));
        let rows = c.layout.rows();
        (0..c.layout.count).into_par_iter().for_each(|item| {
            let (a, b, matrix) = (a.item(item), b.item(item), c.item(item));
            let c = Target {
                matrix,
                item,
                cols,
                beta,
                stage,
            };
            // SAFETY: the shapes agree, each view lies in its buffer, and this item of C shares no
            // element with another or with an input.
            unsafe {
                if alpha == 0.0 || a.layout.cols() == 0 {
                    c.update(0..rows, 0..cols, |_, _| 0.0);
                } else if T::TYPE != T::Sum::TYPE || window.is_some() {
                    blocks::multiply(alpha, a, b, window, &c);
                } else {
                    direct(alpha, a, b, beta, matrix.cast());
                    if !stage.is_empty() {
                        Target { beta: 1.0, ..c }.update(0..rows, 0..cols, |_, _| 0.0);
                    }
                }
            }
        });
    }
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
