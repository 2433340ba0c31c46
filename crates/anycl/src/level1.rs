//! BLAS level 1, and its extras.

use anycl_blas::Extreme;

use crate::{
    Buffer, Element, Engine, Field, Result, ScalarMut, VectorLayout, VectorView, VectorViewMut,
    View, ViewMut,
};

/// BLAS level 1. The vectors of a call have one length. `docs/blas.md` has the conventions.
impl Engine {
    /// Queues y = x, bit for bit: BLAS's `copy`.
    pub fn copy_vector<T: Field>(
        &self,
        x: VectorView<'_, T>,
        y: VectorViewMut<'_, T>,
    ) -> Result<()> {
        self.backend.copy_vector(x, y)
    }

    /// Queues the exchange of x and y, bit for bit.
    pub fn swap<T: Field>(&self, x: VectorViewMut<'_, T>, y: VectorViewMut<'_, T>) -> Result<()> {
        self.backend.swap(x, y)
    }

    /// Queues x = alpha·x. As in reference BLAS, a NaN stays one when alpha is 0, and nothing is done
    /// unless x's step is positive.
    pub fn scal<T: Field>(&self, alpha: T::Factor, x: VectorViewMut<'_, T>) -> Result<()> {
        self.backend.scal(alpha, x)
    }

    /// As [`scal`](Self::scal), with a real alpha for each part of a complex x: BLAS's `csscal`.
    pub fn scal_real<T: Field>(&self, alpha: T::RealFactor, x: VectorViewMut<'_, T>) -> Result<()> {
        self.backend.scal_real(alpha, x)
    }

    /// Queues y = alpha·x + y. When alpha is 0, nothing is done.
    ///
    /// ```
    /// let engine = anycl::Engine::best()?;
    /// let (x, mut y) = (engine.upload(&[1.0f32, 2.0])?, engine.upload(&[10.0, 20.0])?);
    /// engine.axpy(3.0, x.as_vector(), y.as_vector_mut())?;
    /// assert_eq!(y.to_vec()?, [13.0, 26.0]);
    /// # Ok::<(), anycl::Error>(())
    /// ```
    pub fn axpy<T: Field>(
        &self,
        alpha: T::Factor,
        x: VectorView<'_, T>,
        y: VectorViewMut<'_, T>,
    ) -> Result<()> {
        self.backend.axpy(alpha, x, y)
    }

    /// Queues an [`axpy`](Self::axpy) for each alpha. x and y are each a buffer, a layout, and for
    /// each item an offset that is added to the layout's. The ys may interleave, but not overlap.
    ///
    /// ```
    /// let engine = anycl::Engine::best()?;
    /// let (x, mut y) = (engine.upload(&[1.0f32, 2.0])?, engine.buffer(4)?);
    /// let pair = anycl::VectorLayout::new(2);
    /// engine.axpy_batched(&[1.0, 10.0], (&x, pair, &[0, 0]), (&mut y, pair, &[2, 0]))?;
    /// assert_eq!(y.to_vec()?, [10.0, 20.0, 1.0, 2.0]);
    /// # Ok::<(), anycl::Error>(())
    /// ```
    pub fn axpy_batched<T: Field>(
        &self,
        alphas: &[T::Factor],
        x: (&Buffer<T>, VectorLayout, &[usize]),
        y: (&mut Buffer<T>, VectorLayout, &[usize]),
    ) -> Result<()> {
        self.backend.axpy_batched(alphas, x, y)
    }

    /// Queues z = alpha·x·y + beta·z, element by element: the Hadamard product.
    pub fn had<T: Field>(
        &self,
        alpha: T::Factor,
        x: VectorView<'_, T>,
        y: VectorView<'_, T>,
        beta: T::Factor,
        z: VectorViewMut<'_, T>,
    ) -> Result<()> {
        self.backend.had(alpha, x, y, beta, z)
    }

    /// Queues B = alpha·A, as [`copy`](Self::copy) does for an alpha of 1.
    pub fn omatcopy<T: Field>(
        &self,
        alpha: T::Factor,
        a: View<'_, T>,
        b: ViewMut<'_, T>,
    ) -> Result<()> {
        self.backend.omatcopy(alpha, a, b)
    }

    /// Queues the sum of x·y. With `x.conj()` it is BLAS's `dotc`.
    ///
    /// ```
    /// let engine = anycl::Engine::best()?;
    /// let (x, mut result) = (engine.upload(&[3.0f32, 4.0])?, engine.buffer(1)?);
    /// engine.dot(x.as_vector(), x.as_vector(), result.scalar_mut(0)?)?;
    /// assert_eq!(result.to_vec()?, [25.0]);
    /// # Ok::<(), anycl::Error>(())
    /// ```
    pub fn dot<T: Field>(
        &self,
        x: VectorView<'_, T>,
        y: VectorView<'_, T>,
        result: ScalarMut<'_, T>,
    ) -> Result<()> {
        self.backend.dot(x, y, result)
    }

    /// Queues the Euclidean norm of x. It overflows or underflows only if the norm itself does.
    pub fn nrm2<T: Field>(
        &self,
        x: VectorView<'_, T>,
        result: ScalarMut<'_, T::Magnitude>,
    ) -> Result<()> {
        self.backend.nrm2(x, result)
    }

    /// Queues the sum of |re| + |im| over x. As in reference BLAS, it is 0 unless x's step is
    /// positive.
    pub fn asum<T: Field>(
        &self,
        x: VectorView<'_, T>,
        result: ScalarMut<'_, T::Magnitude>,
    ) -> Result<()> {
        self.backend.asum(x, result)
    }

    /// Queues the sum of x: CLBlast's `sum`. As with [`asum`](Self::asum), it is 0 unless x's step
    /// is positive.
    pub fn sum_vector<T: Field>(
        &self,
        x: VectorView<'_, T>,
        result: ScalarMut<'_, T>,
    ) -> Result<()> {
        self.backend.sum_vector(x, result)
    }

    /// Queues the search for the first element of x with the greatest |re| + |im|. The index counts
    /// from 0.
    ///
    /// As in reference BLAS, a NaN is found only if it is the first element, and the index is 0 if x
    /// is empty or its step is not positive.
    pub fn iamax<T: Field>(&self, x: VectorView<'_, T>, index: ScalarMut<'_, u32>) -> Result<()> {
        self.backend.search(Extreme::Amax, false, x, index)
    }

    /// As [`iamax`](Self::iamax), for the least |re| + |im|.
    pub fn iamin<T: Field>(&self, x: VectorView<'_, T>, index: ScalarMut<'_, u32>) -> Result<()> {
        self.backend.search(Extreme::Amin, false, x, index)
    }

    /// As [`iamax`](Self::iamax), but a real element counts with its sign.
    pub fn imax<T: Field>(&self, x: VectorView<'_, T>, index: ScalarMut<'_, u32>) -> Result<()> {
        self.backend.search(Extreme::Max, false, x, index)
    }

    /// As [`iamin`](Self::iamin), but a real element counts with its sign.
    pub fn imin<T: Field>(&self, x: VectorView<'_, T>, index: ScalarMut<'_, u32>) -> Result<()> {
        self.backend.search(Extreme::Min, false, x, index)
    }

    /// Queues the rotation (x, y) = (c·x + s·y, c·y − s·x), with real c and s.
    pub fn rot<T: Field>(
        &self,
        c: T::RealFactor,
        s: T::RealFactor,
        x: VectorViewMut<'_, T>,
        y: VectorViewMut<'_, T>,
    ) -> Result<()> {
        self.backend.rot(c, s, x, y)
    }

    /// Queues the making of the rotation that turns (a, b) into (r, 0), and puts r in a.
    ///
    /// A real b becomes BLAS's z, from which c and s can be had again. A complex b is only read.
    pub fn rotg<T: Field>(
        &self,
        a: ScalarMut<'_, T>,
        b: ScalarMut<'_, T>,
        c: ScalarMut<'_, T::Magnitude>,
        s: ScalarMut<'_, T>,
    ) -> Result<()> {
        self.backend.rotg(a, b, c, s)
    }

    /// Queues the modified rotation (x, y) = (h11·x + h12·y, h21·x + h22·y).
    ///
    /// `param` holds a flag, h11, h21, h12 and h22. A flag of -1 means just those. 0 implies that h11
    /// and h22 are 1; 1 that h21 is -1 and h12 is 1; and -2 that nothing changes.
    pub fn rotm<T: Element>(
        &self,
        param: VectorView<'_, T>,
        x: VectorViewMut<'_, T>,
        y: VectorViewMut<'_, T>,
    ) -> Result<()> {
        self.backend.rotm(param, x, y)
    }

    /// Queues the making of the [modified rotation](Self::rotm) that zeroes the second element of
    /// (√d1·x1, √d2·y1), and updates d1, d2 and x1. y1 is only read, and those of `param`'s five
    /// numbers that its flag implies are not written.
    pub fn rotmg<T: Element>(
        &self,
        d1: ScalarMut<'_, T>,
        d2: ScalarMut<'_, T>,
        x1: ScalarMut<'_, T>,
        y1: ScalarMut<'_, T>,
        param: VectorViewMut<'_, T>,
    ) -> Result<()> {
        self.backend.rotmg(d1, d2, x1, y1, param)
    }
}
