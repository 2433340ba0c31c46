//! Copies of matrices, which may transpose, conjugate and scale.

use anycl_kernels::level1::{Elementwise, OmatcopyKernel};
use num_complex::Complex64;

use super::{carrier, native};
use crate::problem::check_batch;
use crate::raw::{Raw, RawVector};
use crate::{Backend, Error, Field, Result, VectorLayout, View, ViewMut, widen};

impl Backend {
    /// Queues B = alpha·A.
    pub fn omatcopy<T: Field>(
        &self,
        alpha: T::Factor,
        a: View<'_, T>,
        b: ViewMut<'_, T>,
    ) -> Result<()> {
        // SAFETY: B is borrowed mutably.
        unsafe { self.copy_scaled(widen(alpha), a.raw, b.0.raw) }
    }

    /// As [`omatcopy`](Self::omatcopy). An alpha of 1 keeps every bit, and one of 0 reads nothing.
    ///
    /// # Safety
    /// The views must be of one type. `to` must be the caller's to write, with no element twice or
    /// in common with `from`.
    pub(crate) unsafe fn copy_scaled(
        &self,
        alpha: Complex64,
        from: Raw<'_>,
        to: Raw<'_>,
    ) -> Result<()> {
        assert!(from.domain == to.domain);
        self.check_owns(&[("the source", from.backend), ("the output", to.backend)])?;
        let (source, output) = (from.layout, to.layout);
        if (source.rows(), source.cols()) != (output.rows(), output.cols()) {
            return Err(Error::invalid(format!("cannot copy {source} to {output}")));
        }
        check_batch("the source", &source, &output)?;
        to.check_apart(&[("the source", from)])?;
        if output.is_empty() {
            return Ok(());
        }
        let (from, to) = match to.layout.col_major {
            true => (from.t(), to.t()),
            false => (from, to),
        };
        let scaled = alpha != Complex64::ONE;
        if let (false, Some(vectors)) = (scaled, as_vectors(from, to)) {
            // SAFETY: these are the same elements.
            return unsafe { self.elementwise(Elementwise::Copy, &[], &vectors) };
        }
        let Some(executor) = self.executor() else {
            // SAFETY: the shapes agree, and the caller answers for `to`.
            unsafe { native::omatcopy(alpha, from, to) };
            return Ok(());
        };
        let domain = if scaled {
            to.domain
        } else {
            carrier(to.domain)
        };
        let (aligned, transposed) = (
            from.has_aligned_buffer() && to.has_aligned_buffer(),
            from.layout.col_major,
        );
        let kernel = executor.fit_lanes(domain, aligned, |lanes| OmatcopyKernel {
            transposed,
            scaled,
            lanes,
        })?;
        let (rows, cols, count) = (to.layout.rows(), to.layout.cols(), to.layout.count);
        let flags = i32::from(from.conj) | executor.stream_flag(domain, rows * cols * count);
        let mut arguments = executor.arguments(domain)?;
        arguments
            .index(rows as u64)
            .index(cols as u64)
            .int(flags)
            .factor(alpha);
        for matrix in [from, to] {
            let layout = matrix.layout;
            let stride = if layout.count == 1 { 0 } else { layout.stride };
            arguments.matrix(&Raw { domain, ..matrix });
            arguments.index(layout.leading as u64).index(stride as u64);
        }
        let [down, across] = kernel.tile().map(|side| side as usize);
        let groups = rows.div_ceil(down) * cols.div_ceil(across) * count;
        // SAFETY: these are the kernel's arguments, and it keeps to their common shape.
        unsafe { executor.launch(kernel, groups, &arguments) }
    }
}

/// Two matrices of one shape as vectors, if the same order takes both in even steps.
fn as_vectors<'a>(from: Raw<'a>, to: Raw<'a>) -> Option<[RawVector<'a>; 2]> {
    let sizes = [to.layout.cols(), to.layout.rows(), to.layout.count];
    let vector = |matrix: Raw<'a>| {
        let layout = matrix.layout;
        let (down, across) = layout.strides();
        let strides = [
            across,
            down,
            if layout.count == 1 { 0 } else { layout.stride },
        ];
        let (mut len, mut step) = (1, None);
        for (size, stride) in sizes.into_iter().zip(strides).filter(|&(size, _)| size > 1) {
            if step.get_or_insert(stride).checked_mul(len) != Some(stride) {
                return None;
            }
            len *= size;
        }
        let vector = VectorLayout::new(len).offset(layout.offset);
        Some(matrix.with(vector.step(step.unwrap_or(1) as isize)))
    };
    Some([vector(from)?, vector(to)?])
}
