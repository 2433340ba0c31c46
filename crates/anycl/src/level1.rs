//! BLAS level 1, and its extras.

use anycl_blas::Elementwise::{Axpy, AxpyBy, Copy, Had, Rot, Rotm, Scal, ScalBy, ScalReal, Swap};
use anycl_blas::{Extreme, Reduction, elementwise, givens, reduce, search};
use anycl_core::{VectorMut, widen};

use crate::{
    Buffer, DeviceFactor, Element, Engine, Field, Result, ScalarMut, VectorLayout, VectorView,
    VectorViewMut, View, ViewMut,
};

/// BLAS level 1. The vectors of a call have one length. `docs/blas.md` has the conventions.
impl Engine {
    /// Queues y = x, bit for bit: BLAS's `copy`.
    pub fn copy_vector<T: Field>(
        &self,
        x: VectorView<'_, T>,
        y: VectorViewMut<'_, T>,
    ) -> Result<()> {
        elementwise(&self.planner, Copy, &[], &[x.into()], [y.into()])
    }

    /// Queues the exchange of x and y, bit for bit.
    pub fn swap<T: Field>(&self, x: VectorViewMut<'_, T>, y: VectorViewMut<'_, T>) -> Result<()> {
        elementwise(&self.planner, Swap, &[], &[], [x.into(), y.into()])
    }

    /// Queues x = alpha·x. As in reference BLAS, a NaN stays one when alpha is 0, and nothing is done
    /// unless x's step is positive.
    pub fn scal<T: Field>(&self, alpha: T::Factor, x: VectorViewMut<'_, T>) -> Result<()> {
        elementwise(&self.planner, Scal, &[widen(alpha)], &[], [x.into()])
    }

    /// As [`scal`](Self::scal), with a real alpha for each part of a complex x: BLAS's `csscal`.
    pub fn scal_real<T: Field>(&self, alpha: T::RealFactor, x: VectorViewMut<'_, T>) -> Result<()> {
        let routine = if T::TYPE.is_complex() { ScalReal } else { Scal };
        elementwise(&self.planner, routine, &[widen(alpha)], &[], [x.into()])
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
        let alpha = widen(alpha);
        elementwise(&self.planner, Axpy, &[alpha], &[x.into()], [y.into()])
    }

    /// As [`axpy`](Self::axpy), with an alpha that stays on the device, such as a dot product that
    /// has only been queued.
    ///
    /// ```
    /// let engine = anycl::Engine::best()?;
    /// let (x, mut y) = (engine.upload(&[1.0f32, 0.0])?, engine.upload(&[3.0, 4.0])?);
    /// let mut dots = engine.buffer(2)?;
    /// // Takes out of y its part along x.
    /// engine.dot(x.as_vector(), y.as_vector(), dots.scalar_mut(0)?)?;
    /// engine.dot(x.as_vector(), x.as_vector(), dots.scalar_mut(1)?)?;
    /// let alpha = dots.factor(0)?.over(&dots, 1)?.times(-1.0);
    /// engine.axpy_by(alpha, x.as_vector(), y.as_vector_mut())?;
    /// assert_eq!(y.to_vec()?, [0.0, 4.0]);
    /// # Ok::<(), anycl::Error>(())
    /// ```
    pub fn axpy_by<T: Field>(
        &self,
        alpha: DeviceFactor<'_, T>,
        x: VectorView<'_, T>,
        y: VectorViewMut<'_, T>,
    ) -> Result<()> {
        let inputs = [x.into(), alpha.value, alpha.divisor.unwrap_or(alpha.value)];
        let inputs = &inputs[..2 + usize::from(alpha.divisor.is_some())];
        elementwise(&self.planner, AxpyBy, &[alpha.scale], inputs, [y.into()])
    }

    /// As [`scal`](Self::scal), with an alpha that stays on the device.
    pub fn scal_by<T: Field>(
        &self,
        alpha: DeviceFactor<'_, T>,
        x: VectorViewMut<'_, T>,
    ) -> Result<()> {
        let inputs = [alpha.value, alpha.divisor.unwrap_or(alpha.value)];
        let inputs = &inputs[..1 + usize::from(alpha.divisor.is_some())];
        elementwise(&self.planner, ScalBy, &[alpha.scale], inputs, [x.into()])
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
        let (x, y) = ((x.0.whole(), x.1, x.2), (y.0.whole_mut(), y.1, y.2));
        let alpha = |item: usize| widen(alphas[item]);
        anycl_blas::axpy_batched(&self.planner, (alphas.len(), &alpha), x, y)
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
        let (factors, inputs) = ([alpha, beta].map(widen), [x.into(), y.into()]);
        elementwise(&self.planner, Had, &factors, &inputs, [z.into()])
    }

    /// Queues B = alpha·A, as [`copy`](Self::copy) does for an alpha of 1.
    pub fn omatcopy<T: Field>(
        &self,
        alpha: T::Factor,
        a: View<'_, T>,
        b: ViewMut<'_, T>,
    ) -> Result<()> {
        anycl_blas::omatcopy(&self.planner, widen(alpha), a.into(), b.into())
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
        let inputs = [x.into(), y.into()];
        reduce(&self.planner, Reduction::Dot, &inputs, result.into())
    }

    /// Queues the Euclidean norm of x. It overflows or underflows only if the norm itself does.
    pub fn nrm2<T: Field>(
        &self,
        x: VectorView<'_, T>,
        result: ScalarMut<'_, T::Magnitude>,
    ) -> Result<()> {
        reduce(&self.planner, Reduction::Nrm2, &[x.into()], result.into())
    }

    /// Queues the sum of |re| + |im| over x. As in reference BLAS, it is 0 unless x's step is
    /// positive.
    pub fn asum<T: Field>(
        &self,
        x: VectorView<'_, T>,
        result: ScalarMut<'_, T::Magnitude>,
    ) -> Result<()> {
        reduce(&self.planner, Reduction::Asum, &[x.into()], result.into())
    }

    /// Queues the sum of x: CLBlast's `sum`. As with [`asum`](Self::asum), it is 0 unless x's step
    /// is positive.
    pub fn sum_vector<T: Field>(
        &self,
        x: VectorView<'_, T>,
        result: ScalarMut<'_, T>,
    ) -> Result<()> {
        reduce(&self.planner, Reduction::Sum, &[x.into()], result.into())
    }

    /// Queues the search for the first element of x with the greatest |re| + |im|. The index counts
    /// from 0.
    ///
    /// As in reference BLAS, a NaN is found only if it is the first element, and the index is 0 if x
    /// is empty or its step is not positive.
    pub fn iamax<T: Field>(&self, x: VectorView<'_, T>, index: ScalarMut<'_, u32>) -> Result<()> {
        search(&self.planner, Extreme::Amax, false, x.into(), index.into())
    }

    /// As [`iamax`](Self::iamax), for the least |re| + |im|.
    pub fn iamin<T: Field>(&self, x: VectorView<'_, T>, index: ScalarMut<'_, u32>) -> Result<()> {
        search(&self.planner, Extreme::Amin, false, x.into(), index.into())
    }

    /// As [`iamax`](Self::iamax), but a real element counts with its sign.
    pub fn imax<T: Field>(&self, x: VectorView<'_, T>, index: ScalarMut<'_, u32>) -> Result<()> {
        search(&self.planner, Extreme::Max, false, x.into(), index.into())
    }

    /// As [`iamin`](Self::iamin), but a real element counts with its sign.
    pub fn imin<T: Field>(&self, x: VectorView<'_, T>, index: ScalarMut<'_, u32>) -> Result<()> {
        search(&self.planner, Extreme::Min, false, x.into(), index.into())
    }

    /// Queues the rotation (x, y) = (c·x + s·y, c·y − s·x), with real c and s.
    pub fn rot<T: Field>(
        &self,
        c: T::RealFactor,
        s: T::RealFactor,
        x: VectorViewMut<'_, T>,
        y: VectorViewMut<'_, T>,
    ) -> Result<()> {
        let factors = [c, s].map(widen);
        elementwise(&self.planner, Rot, &factors, &[], [x.into(), y.into()])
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
        let numbers = [a.into(), b.into(), c.into(), s.into()];
        givens(&self.planner, numbers, None)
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
        let outputs = [x.into(), y.into()];
        elementwise(&self.planner, Rotm, &[], &[param.into()], outputs)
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
        let numbers = [d1, d2, x1, y1].map(VectorMut::from);
        givens(&self.planner, numbers, Some(param.into()))
    }
}
