//! BLAS level 3, apart from [`Engine::gemm`].

use anycl_blas::{StoredTriangle, TriangularOp, symm, syrk, trmm_or_trsm};
use anycl_core::widen;

use crate::{
    Buffer, Diagonal, Engine, Error, Field, Layout, Result, Side, Triangle, View, ViewMut,
};

fn half(triangle: Triangle, hermitian: bool) -> StoredTriangle {
    StoredTriangle {
        triangle,
        hermitian,
    }
}

/// As in [`gemm`](Self::gemm), an output may be a [batch](Layout::batch), and each input is then a
/// batch of the same size or one matrix. For a real type, a Hermitian routine is the symmetric one.
impl Engine {
    /// Queues a [`gemm`](Self::gemm) for each alpha and beta. A, B and C are each a buffer, the
    /// layout of one matrix, and for each item an offset that is added to the layout's. The Cs may
    /// interleave, but not overlap. `conjugate` says whether A, and B, are read as their conjugates.
    ///
    /// ```
    /// let engine = anycl::Engine::best()?;
    /// let (a, mut c) = (engine.upload(&[1.0f32, 2.0, 3.0])?, engine.buffer(2)?);
    /// let (row, one) = (anycl::Layout::row_major(1, 2), anycl::Layout::row_major(1, 1));
    /// let (left, right) = ((&a, row, &[0, 1][..]), (&a, row.t(), &[0, 0][..]));
    /// engine.gemm_batched([false; 2], &[1.0, 10.0], left, right, &[0.0; 2], (&mut c, one, &[1, 0]))?;
    /// assert_eq!(c.to_vec()?, [80.0, 5.0]);
    /// # Ok::<(), anycl::Error>(())
    /// ```
    pub fn gemm_batched<T: Field>(
        &self,
        conjugate: [bool; 2],
        alphas: &[T::Factor],
        a: (&Buffer<T>, Layout, &[usize]),
        b: (&Buffer<T>, Layout, &[usize]),
        betas: &[T::Factor],
        c: (&mut Buffer<T>, Layout, &[usize]),
    ) -> Result<()> {
        let (count, given) = (alphas.len(), betas.len());
        if given != count {
            return Err(Error::invalid(format!(
                "there are {count} alphas, but {given} betas"
            )));
        }
        let inputs = [(a, conjugate[0]), (b, conjugate[1])]
            .map(|(x, conj)| (x.0.whole().conj_if(conj), x.1, x.2));
        let factors = |item: usize| [alphas[item], betas[item]].map(widen);
        let output = (c.0.whole_mut(), c.1, c.2);
        anycl_blas::gemm_batched(&self.planner, (count, &factors), inputs, output)
    }

    /// Queues C = alpha·A·B + beta·C, or from the right alpha·B·A + beta·C, where A is symmetric.
    ///
    /// ```
    /// use anycl::{Side, Triangle};
    ///
    /// let engine = anycl::Engine::best()?;
    /// let a = engine.matrix(2, 2, &[1.0, f32::NAN, 2.0, 3.0])?;
    /// let (b, mut c) = (engine.matrix(2, 1, &[1.0, 10.0])?, engine.zeros(2, 1)?);
    /// engine.symm(Side::Left, Triangle::Lower, 1.0, a.view(), b.view(), 0.0, c.view_mut())?;
    /// assert_eq!(c.to_vec()?, [21.0, 32.0]);
    /// # Ok::<(), anycl::Error>(())
    /// ```
    #[expect(clippy::too_many_arguments, reason = "they are BLAS's")]
    pub fn symm<T: Field>(
        &self,
        side: Side,
        triangle: Triangle,
        alpha: T::Factor,
        a: View<'_, T>,
        b: View<'_, T>,
        beta: T::Factor,
        c: ViewMut<'_, T>,
    ) -> Result<()> {
        let (how, factors) = ((side, half(triangle, false)), [alpha, beta].map(widen));
        symm(&self.planner, how, factors, [a.into(), b.into()], c.into())
    }

    /// As [`symm`](Self::symm), where A is Hermitian. Its diagonal is taken to be real.
    #[expect(clippy::too_many_arguments, reason = "they are BLAS's")]
    pub fn hemm<T: Field>(
        &self,
        side: Side,
        triangle: Triangle,
        alpha: T::Factor,
        a: View<'_, T>,
        b: View<'_, T>,
        beta: T::Factor,
        c: ViewMut<'_, T>,
    ) -> Result<()> {
        let (how, factors) = ((side, half(triangle, true)), [alpha, beta].map(widen));
        symm(&self.planner, how, factors, [a.into(), b.into()], c.into())
    }

    /// Queues one triangle of C = alpha·A·Aᵀ + beta·C. For Aᵀ·A, pass `a.t()`.
    ///
    /// ```
    /// let engine = anycl::Engine::best()?;
    /// let (a, mut c) = (engine.matrix(2, 1, &[2.0f32, 3.0])?, engine.zeros(2, 2)?);
    /// engine.syrk(anycl::Triangle::Upper, 1.0, a.view(), 0.0, c.view_mut())?;
    /// assert_eq!(c.to_vec()?, [4.0, 6.0, 0.0, 9.0]);
    /// # Ok::<(), anycl::Error>(())
    /// ```
    pub fn syrk<T: Field>(
        &self,
        triangle: Triangle,
        alpha: T::Factor,
        a: View<'_, T>,
        beta: T::Factor,
        c: ViewMut<'_, T>,
    ) -> Result<()> {
        let (half, factors) = (half(triangle, false), [alpha, beta].map(widen));
        syrk(&self.planner, half, factors, (a.into(), None), c.into())
    }

    /// Queues one triangle of C = alpha·A·Aᴴ + beta·C, with real factors. For Aᴴ·A, pass
    /// `a.t().conj()`.
    ///
    /// The imaginary parts of C's diagonal are ignored and set to 0, unless beta is 1 and alpha or K
    /// is 0: then nothing is done.
    pub fn herk<T: Field>(
        &self,
        triangle: Triangle,
        alpha: T::RealFactor,
        a: View<'_, T>,
        beta: T::RealFactor,
        c: ViewMut<'_, T>,
    ) -> Result<()> {
        let (half, factors) = (half(triangle, true), [alpha, beta].map(widen));
        syrk(&self.planner, half, factors, (a.into(), None), c.into())
    }

    /// Queues one triangle of C = alpha·A·Bᵀ + alpha·B·Aᵀ + beta·C.
    pub fn syr2k<T: Field>(
        &self,
        triangle: Triangle,
        alpha: T::Factor,
        a: View<'_, T>,
        b: View<'_, T>,
        beta: T::Factor,
        c: ViewMut<'_, T>,
    ) -> Result<()> {
        let (half, factors) = (half(triangle, false), [widen(alpha), widen(beta)]);
        let inputs = (a.into(), Some(b.into()));
        syrk(&self.planner, half, factors, inputs, c.into())
    }

    /// Queues one triangle of C = alpha·A·Bᴴ + conj(alpha)·B·Aᴴ + beta·C, with a real beta. C's
    /// diagonal is as in [`herk`](Self::herk).
    pub fn her2k<T: Field>(
        &self,
        triangle: Triangle,
        alpha: T::Factor,
        a: View<'_, T>,
        b: View<'_, T>,
        beta: T::RealFactor,
        c: ViewMut<'_, T>,
    ) -> Result<()> {
        let (half, factors) = (half(triangle, true), [widen(alpha), widen(beta)]);
        let inputs = (a.into(), Some(b.into()));
        syrk(&self.planner, half, factors, inputs, c.into())
    }

    /// Queues B = alpha·A·B, or from the right alpha·B·A, where A is triangular.
    pub fn trmm<T: Field>(
        &self,
        side: Side,
        triangle: Triangle,
        diagonal: Diagonal,
        alpha: T::Factor,
        a: View<'_, T>,
        b: ViewMut<'_, T>,
    ) -> Result<()> {
        let how = TriangularOp {
            solve: false,
            side,
            triangle,
            diagonal,
        };
        trmm_or_trsm(&self.planner, how, widen(alpha), a.into(), b.into())
    }

    /// Solves A·X = alpha·B, or from the right X·A = alpha·B, where A is triangular. X replaces B.
    ///
    /// It is as accurate as substitution. A zero on the diagonal gives infinities or NaNs, not an
    /// error.
    ///
    /// ```
    /// use anycl::{Diagonal, Side, Triangle};
    ///
    /// let engine = anycl::Engine::best()?;
    /// let a = engine.matrix(2, 2, &[2.0, f32::NAN, 1.0, 4.0])?;
    /// let mut b = engine.matrix(2, 1, &[6.0, 11.0])?;
    /// engine.trsm(Side::Left, Triangle::Lower, Diagonal::NonUnit, 1.0, a.view(), b.view_mut())?;
    /// assert_eq!(b.to_vec()?, [3.0, 2.0]);
    /// # Ok::<(), anycl::Error>(())
    /// ```
    pub fn trsm<T: Field>(
        &self,
        side: Side,
        triangle: Triangle,
        diagonal: Diagonal,
        alpha: T::Factor,
        a: View<'_, T>,
        b: ViewMut<'_, T>,
    ) -> Result<()> {
        let how = TriangularOp {
            solve: true,
            side,
            triangle,
            diagonal,
        };
        trmm_or_trsm(&self.planner, how, widen(alpha), a.into(), b.into())
    }
}
