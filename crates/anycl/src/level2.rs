//! BLAS level 2: a matrix and vectors.

use anycl_blas::Symmetry::{Hermitian, Symmetric};
use anycl_blas::{gemv, rank_update};
use anycl_core::widen;

use crate::{
    Diagonal, Engine, Field, Result, Stored, StoredMut, Triangle, VectorView, VectorViewMut,
    ViewMut,
};

/// BLAS level 2. Each method stands for BLAS's dense, banded and packed routine, by the kind of
/// view that it is given. Nothing outside the stored band or the named triangle is read or written.
impl Engine {
    /// Queues y = alpha·A·x + beta·y: BLAS's `gemv` and `gbmv`.
    ///
    /// When beta is 0, y is not read. When alpha is 0, A and x are not read. As in BLAS, an A with
    /// no columns leaves y as it is, whatever beta.
    ///
    /// ```
    /// use anycl::{BandLayout, Engine};
    ///
    /// let engine = Engine::best()?;
    /// // Three diagonals, row after row. The first and the last place are outside the matrix.
    /// let band = engine.upload(&[0.0f32, 2.0, -1.0, -1.0, 2.0, -1.0, -1.0, 2.0, 0.0])?;
    /// let a = band.band(BandLayout::row_major(3, 3, 1, 1))?;
    /// let (x, mut y) = (engine.upload(&[1.0, 4.0, 9.0])?, engine.buffer(3)?);
    /// engine.gemv(1.0, a, x.as_vector(), 0.0, y.as_vector_mut())?;
    /// assert_eq!(y.to_vec()?, [-2.0, -2.0, 14.0]);
    /// # Ok::<(), anycl::Error>(())
    /// ```
    pub fn gemv<T: Field>(
        &self,
        alpha: T::Factor,
        a: impl Stored<T>,
        x: VectorView<'_, T>,
        beta: T::Factor,
        y: VectorViewMut<'_, T>,
    ) -> Result<()> {
        let (half, factors) = (None, [alpha, beta].map(widen));
        gemv(&self.planner, half, factors, a.lines(), x.into(), y.into())
    }

    /// As [`gemv`](Self::gemv), for the symmetric matrix of which A holds one triangle: BLAS's
    /// `symv`, `sbmv` and `spmv`.
    pub fn symv<T: Field>(
        &self,
        triangle: Triangle,
        alpha: T::Factor,
        a: impl Stored<T>,
        x: VectorView<'_, T>,
        beta: T::Factor,
        y: VectorViewMut<'_, T>,
    ) -> Result<()> {
        let (half, factors) = (Some((Symmetric, triangle)), [alpha, beta].map(widen));
        gemv(&self.planner, half, factors, a.lines(), x.into(), y.into())
    }

    /// As [`symv`](Self::symv), for a Hermitian matrix: BLAS's `hemv`, `hbmv` and `hpmv`. The
    /// imaginary part of the diagonal is ignored.
    pub fn hemv<T: Field>(
        &self,
        triangle: Triangle,
        alpha: T::Factor,
        a: impl Stored<T>,
        x: VectorView<'_, T>,
        beta: T::Factor,
        y: VectorViewMut<'_, T>,
    ) -> Result<()> {
        let (half, factors) = (Some((Hermitian, triangle)), [alpha, beta].map(widen));
        gemv(&self.planner, half, factors, a.lines(), x.into(), y.into())
    }

    /// Queues x = A·x for a triangular A: BLAS's `trmv`, `tbmv` and `tpmv`.
    pub fn trmv<T: Field>(
        &self,
        triangle: Triangle,
        diagonal: Diagonal,
        a: impl Stored<T>,
        x: VectorViewMut<'_, T>,
    ) -> Result<()> {
        anycl_blas::trmv(&self.planner, (triangle, diagonal), a.lines(), x.into())
    }

    /// Queues x = A⁻¹·x for a triangular A, by substitution: BLAS's `trsv`, `tbsv` and `tpsv`. A
    /// zero on the diagonal gives infinities or NaN, not an error.
    ///
    /// ```
    /// use anycl::{Diagonal, Engine, PackedLayout, Triangle};
    ///
    /// let engine = Engine::best()?;
    /// let factor = engine.upload(&[2.0f32, 1.0, 4.0])?;
    /// let l = factor.packed(PackedLayout::row_major(2, Triangle::Lower))?;
    /// // Solves L·Lᵀ·x = b.
    /// let mut x = engine.upload(&[8.0, 36.0])?;
    /// engine.trsv(Triangle::Lower, Diagonal::NonUnit, l, x.as_vector_mut())?;
    /// engine.trsv(Triangle::Upper, Diagonal::NonUnit, l.t(), x.as_vector_mut())?;
    /// assert_eq!(x.to_vec()?, [1.0, 2.0]);
    /// # Ok::<(), anycl::Error>(())
    /// ```
    pub fn trsv<T: Field>(
        &self,
        triangle: Triangle,
        diagonal: Diagonal,
        a: impl Stored<T>,
        x: VectorViewMut<'_, T>,
    ) -> Result<()> {
        anycl_blas::trsv(&self.planner, (triangle, diagonal), a.lines(), x.into())
    }

    /// Queues A += alpha·x·yᵀ: BLAS's `ger` and `geru`, and with `y.conj()` its `gerc`. When alpha
    /// is 0, this and the other updates read and write nothing.
    pub fn ger<T: Field>(
        &self,
        alpha: T::Factor,
        x: VectorView<'_, T>,
        y: VectorView<'_, T>,
        mut a: ViewMut<'_, T>,
    ) -> Result<()> {
        let (half, vectors) = (None, (x.into(), Some(y.into())));
        rank_update(&self.planner, half, widen(alpha), vectors, a.lines_mut())
    }

    /// Queues A += alpha·x·xᵀ on one triangle: BLAS's `syr` and `spr`.
    pub fn syr<T: Field>(
        &self,
        triangle: Triangle,
        alpha: T::Factor,
        x: VectorView<'_, T>,
        mut a: impl StoredMut<T>,
    ) -> Result<()> {
        let (half, vectors) = (Some((Symmetric, triangle)), (x.into(), None));
        rank_update(&self.planner, half, widen(alpha), vectors, a.lines_mut())
    }

    /// Queues A += alpha·x·xᴴ on one triangle, for a real alpha: BLAS's `her` and `hpr`. The
    /// imaginary part of the diagonal becomes 0.
    pub fn her<T: Field>(
        &self,
        triangle: Triangle,
        alpha: T::RealFactor,
        x: VectorView<'_, T>,
        mut a: impl StoredMut<T>,
    ) -> Result<()> {
        let (half, vectors) = (Some((Hermitian, triangle)), (x.into(), None));
        rank_update(&self.planner, half, widen(alpha), vectors, a.lines_mut())
    }

    /// Queues A += alpha·x·yᵀ + alpha·y·xᵀ on one triangle: BLAS's `syr2` and `spr2`.
    pub fn syr2<T: Field>(
        &self,
        triangle: Triangle,
        alpha: T::Factor,
        x: VectorView<'_, T>,
        y: VectorView<'_, T>,
        mut a: impl StoredMut<T>,
    ) -> Result<()> {
        let (half, vectors) = (Some((Symmetric, triangle)), (x.into(), Some(y.into())));
        rank_update(&self.planner, half, widen(alpha), vectors, a.lines_mut())
    }

    /// Queues A += alpha·x·yᴴ + conj(alpha)·y·xᴴ on one triangle: BLAS's `her2` and `hpr2`. The
    /// imaginary part of the diagonal becomes 0.
    pub fn her2<T: Field>(
        &self,
        triangle: Triangle,
        alpha: T::Factor,
        x: VectorView<'_, T>,
        y: VectorView<'_, T>,
        mut a: impl StoredMut<T>,
    ) -> Result<()> {
        let (half, vectors) = (Some((Hermitian, triangle)), (x.into(), Some(y.into())));
        rank_update(&self.planner, half, widen(alpha), vectors, a.lines_mut())
    }
}
