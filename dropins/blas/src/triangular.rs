//! GEMMTR on native threads: one triangle of a product, from whole products.

use anycl_blas::StoredTriangle;
use anycl_core::{Complex64, Result};

use crate::call::{Call, Matrix, Terms, with_type};
use crate::plain::{cells, holds};

/// The side of the largest block on the diagonal whose other half is computed too.
const BLOCK: usize = 128;

impl Call {
    /// # Safety
    /// See the type. The call must be an update of this half with [`Terms::General`].
    pub unsafe fn triangular_product_natively(&self, half: StoredTriangle) -> Result<()> {
        let side = self.c.rows;
        if side > BLOCK {
            let parts = self.update_parts(half, Terms::General, [0..side / 2, side / 2..side]);
            // SAFETY: they are parts of this call.
            return (parts.iter()).try_for_each(|part| unsafe { part.natively() });
        }
        with_type!(self, T => {
            let mut values = vec![T::default(); side * side];
            let whole = Matrix {
                start: values.as_mut_ptr().cast(),
                leading: side,
                ..self.c
            };
            let copy_half = |from: Matrix, to: Matrix| {
                for (row, col) in cells(from).filter(|&(row, col)| holds(half.triangle, row, col)) {
                    // SAFETY: both matrices have this element.
                    unsafe { *to.place::<T>(row, col) = *from.place(row, col) };
                }
            };
            if self.beta != Complex64::ZERO {
                copy_half(self.c, whole);
            }
            let product = self.gemm([self.alpha, self.beta], [self.a, self.b.t(), whole]);
            // SAFETY: the inputs are the call's, and `values` outlives the product.
            unsafe { product.natively() }?;
            copy_half(whole, self.c);
        });
        Ok(())
    }
}
