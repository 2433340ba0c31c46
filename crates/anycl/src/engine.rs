//! A device, and the operations on it.

use std::fmt;
use std::sync::Arc;

use anycl_core::{Complex64, widen};
use anycl_gemm::Planner;
use anycl_map::Mapper;

use crate::folders::Folders;
use crate::{
    Buffer, DeviceInfo, Element, F32Mode, Field, Holds, Number, Output, Plan, Recording, Result,
    View, ViewMut,
};

/// A device and its queue.
///
/// Clones are cheap, and share the queue, the built kernels and the buffers. Any thread may use an
/// engine. Buffers of one engine cannot be used on another.
#[derive(Clone)]
pub struct Engine {
    pub(crate) planner: Planner,
    pub(crate) notes: Arc<[String]>,
    pub(crate) mapper: Arc<Mapper>,
    pub(crate) folders: Arc<Folders>,
}

impl Engine {
    /// The device.
    pub fn device(&self) -> DeviceInfo<'_> {
        DeviceInfo(self.planner.device())
    }

    /// What a user should know about the opening, in plain words: why a better device was passed
    /// over, or that the tuning file cannot be read.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// A clone that multiplies `f32` in this way.
    #[must_use]
    pub fn with_f32_mode(&self, mode: F32Mode) -> Self {
        let mut engine = self.clone();
        engine.planner.mode = mode;
        engine
    }

    /// A clone whose `f16` products may be computed in `f16` on a phone's GPU, which is otherwise
    /// done only for the layers of networks. Runs of at most 16 terms are summed in `f16`, and each
    /// is then added to an `f32` sum. Where a run overflows, its sums are computed again in `f32`.
    ///
    /// It is a permission: other devices sum in `f32` as before.
    #[must_use]
    pub fn with_f16_arithmetic(&self, allowed: bool) -> Self {
        let mut engine = self.clone();
        engine.planner.half_runs = allowed;
        engine
    }

    /// For anycl's own tests and tools, and it may change in any release: a clone whose products all
    /// use this kernel setting, if one is given.
    #[doc(hidden)]
    #[must_use]
    pub fn with_setting(&self, setting: Option<anycl_kernels::Setting>) -> Self {
        let mut engine = self.clone();
        engine.planner.pinned = setting;
        engine
    }

    /// For anycl's own tests, tools and bindings, and it may change in any release.
    #[doc(hidden)]
    pub fn planner(&self) -> &Planner {
        &self.planner
    }

    /// A buffer of `len` zeros.
    pub fn buffer<T: Number>(&self, len: usize) -> Result<Buffer<T>> {
        self.planner.zeros(len)
    }

    /// A buffer that holds a copy of `values`.
    ///
    /// ```
    /// let labels = anycl::Engine::best()?.upload(&[7u8, 0, 255])?;
    /// assert_eq!(labels.to_vec()?, [7, 0, 255]);
    /// # Ok::<(), anycl::Error>(())
    /// ```
    pub fn upload<T: Number>(&self, values: &[T]) -> Result<Buffer<T>> {
        self.planner.upload(values)
    }

    /// Queues C = alpha·A·B + beta·C.
    ///
    /// - When beta is 0, C is not read. When alpha or K is 0, A and B are not read.
    /// - C has the type of A and B, which may be complex. `f16` and `bf16` are summed in `f32`, and
    ///   their C may be `f32`: see [`Output`].
    /// - If C is a [batch](crate::Layout::batch), each of A and B is a batch of the same size, or
    ///   one matrix that serves for all.
    /// - The same call on the same device, with the same tuning, gives the same bits.
    ///
    /// The first call of its kind builds and checks a kernel, which may take a second or two.
    pub fn gemm<T: Field, O: Holds<T>>(
        &self,
        alpha: T::Factor,
        a: View<'_, T>,
        b: View<'_, T>,
        beta: T::Factor,
        c: ViewMut<'_, O>,
    ) -> Result<()> {
        let (factors, inputs) = ([alpha, beta].map(widen), [a.into(), b.into()]);
        anycl_blas::gemm(&self.planner, factors, inputs, c.into())
    }

    /// Describes how [`gemm`](Self::gemm) would compute this real product, and gets its kernels ready.
    /// C is not changed.
    pub fn plan<T: Element, O: Output<T>>(
        &self,
        alpha: T::Sum,
        a: View<'_, T>,
        b: View<'_, T>,
        beta: T::Sum,
        c: ViewMut<'_, O>,
    ) -> Result<Plan> {
        let factors = [alpha, beta].map(Element::to_f64);
        let operands = [a.into(), b.into(), c.view().into()];
        anycl_gemm::describe(&self.planner, factors, operands).map(Plan)
    }

    /// Queues a copy, bit for bit, between matrices of one shape and any layouts. A
    /// [conjugate](View::conj) changes only signs.
    pub fn copy<T: Field>(&self, from: View<'_, T>, to: ViewMut<'_, T>) -> Result<()> {
        anycl_blas::omatcopy(&self.planner, Complex64::ONE, from.into(), to.into())
    }

    /// Queues a copy of the transpose of `from`.
    pub fn transpose<T: Field>(&self, from: View<'_, T>, to: ViewMut<'_, T>) -> Result<()> {
        self.copy(from.t(), to)
    }

    /// Waits for everything that is queued.
    pub fn finish(&self) -> Result<()> {
        self.planner.finish()
    }

    /// Records the calls that `calls` makes on this thread, and runs none of them. Each
    /// [replay](Recording::replay) then queues them all, for little more than the driver's own cost.
    ///
    /// ```
    /// let engine = anycl::Engine::best()?;
    /// let (x, mut y) = (engine.upload(&[1.0f32, 2.0])?, engine.buffer(2)?);
    /// let (mut step, ()) = engine.record(|| engine.axpy(0.5, x.as_vector(), y.as_vector_mut()))?;
    /// for _ in 0..4 {
    ///     step.replay()?;
    /// }
    /// assert_eq!(y.to_vec()?, [2.0, 4.0]);
    /// # Ok::<(), anycl::Error>(())
    /// ```
    ///
    /// A replay has the effect that the calls would have had, with the same bits. Sizes, factors and
    /// values from the host stay as they were recorded. What `calls` returns is passed on, so a
    /// result that was made during the recording can be read after each replay. A call that reads a
    /// result or waits is an error.
    pub fn record<R>(&self, calls: impl FnOnce() -> Result<R>) -> Result<(Recording, R)> {
        self.planner.record(calls)
    }
}

impl fmt::Debug for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, mode) = (self.device().name(), self.planner.mode);
        write!(f, "Engine({name}, {mode:?})")
    }
}
