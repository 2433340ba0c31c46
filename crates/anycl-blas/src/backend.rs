//! One face for OpenCL devices and native threads.

use std::sync::Arc;

use anycl_kernels::Setting;
use anycl_runtime::{Cache, Context, Device, Queue};

use crate::executor::{Call, Executor};
use crate::raw::Raw;
use crate::stage::Stage;
use crate::tuning::Tuning;
use crate::{
    Buffer, Element, Error, F32Mode, Field, Number, Output, OutputStage, Problem, Result, Summary,
    View, ViewMut, native,
};

/// An OpenCL device with its queue, or the host's threads. Clones share everything.
#[derive(Clone)]
pub struct Backend(Option<Arc<Executor>>);

/// How a product is to be computed.
#[derive(Clone, Copy, Debug, Default)]
pub struct Method {
    /// How `f32` is multiplied.
    pub mode: F32Mode,
    /// The one setting to use, with no step down, for tuning and tests.
    pub pinned: Option<Setting>,
}

impl Backend {
    /// The host's threads.
    pub const fn native() -> Self {
        Self(None)
    }

    /// The device of `context`.
    pub fn open(context: &Context, cache: Cache, tuning: Tuning) -> Result<Self> {
        Ok(Self::on_queue(Queue::new(context)?, cache, tuning))
    }

    /// The device of `queue`.
    pub fn on_queue(queue: Queue, cache: Cache, tuning: Tuning) -> Self {
        Self(Some(Arc::new(Executor::new(queue, cache, tuning))))
    }

    /// A back end on another queue of the same context and device, which shares this one's kernels
    /// and plans. It has buffers and scratch memory of its own.
    pub fn beside(&self, queue: Queue) -> Self {
        Self(self.executor().map(|other| Arc::new(other.beside(queue))))
    }

    pub(crate) fn executor(&self) -> Option<&Executor> {
        self.0.as_deref()
    }

    /// The queue of a back end that holds a device buffer.
    pub(crate) fn queue(&self) -> &Queue {
        let executor = self.executor();
        executor.expect("a device buffer has a device").queue()
    }

    /// The queue on which all of its buffers are used, and its cache. Native threads have neither.
    pub fn opencl(&self) -> Option<(&Queue, &Cache)> {
        let executor = self.executor()?;
        Some((executor.queue(), executor.cache()))
    }

    /// The OpenCL device, if there is one.
    pub fn device(&self) -> Option<&Device> {
        Some(self.executor()?.queue().context().device())
    }

    /// Plans with these settings from now on.
    pub fn retune(&self, tuning: Tuning) {
        if let Some(executor) = self.executor() {
            executor.retune(tuning);
        }
    }

    /// Frees the device's scratch memory and workspace where they exceed `limit` bytes, and gives
    /// the bytes that remain. It never waits, so it passes over memory that a call is using.
    pub fn trim_scratch(&self, limit: usize) -> usize {
        self.executor().map_or(0, |it| it.trim_scratch(limit))
    }

    /// A buffer of zeros.
    pub fn zeros<T: Number>(&self, len: usize) -> Result<Buffer<T>> {
        Buffer::new(self, len, &[])
    }

    /// A buffer that holds `values`.
    pub fn upload<T: Number>(&self, values: &[T]) -> Result<Buffer<T>> {
        Buffer::new(self, values.len(), values)
    }

    /// A buffer that is just a matrix of this shape, holding `values` or else zeros.
    pub fn dense<T: Field>(
        &self,
        rows: usize,
        cols: usize,
        values: Option<&[T]>,
    ) -> Result<Buffer<T>> {
        let why = match (rows.checked_mul(cols), values) {
            (Some(len), None) => return self.zeros(len),
            (Some(len), Some(values)) if values.len() == len => return self.upload(values),
            (Some(len), Some(values)) => format!("has {len} elements, not {}", values.len()),
            (None, _) => "is too large to address".into(),
        };
        Err(Error::invalid(format!("a {rows}x{cols} matrix {why}")))
    }

    /// Waits for all queued work.
    pub fn finish(&self) -> Result<()> {
        match self.executor() {
            Some(executor) => Ok(executor.queue().finish()?),
            None => Ok(()),
        }
    }

    /// Queues C = alpha·A·B + beta·C.
    pub fn gemm<T: Element, O: Output<T>>(
        &self,
        method: Method,
        alpha: T::Sum,
        a: View<'_, T>,
        b: View<'_, T>,
        beta: T::Sum,
        c: ViewMut<'_, O>,
    ) -> Result<()> {
        // SAFETY: C is borrowed mutably, so it is not mapped and shares no element with A or B.
        unsafe { self.multiply(method, alpha.to_f64(), a.raw, b.raw, beta.to_f64(), c.0.raw) }
    }

    /// As [`gemm`](Self::gemm). The views must be of real types that it takes.
    ///
    /// # Safety
    /// C must be the caller's to write, with no element twice or in common with A or B.
    pub(crate) unsafe fn multiply(
        &self,
        method: Method,
        alpha: f64,
        a: Raw<'_>,
        b: Raw<'_>,
        beta: f64,
        c: Raw<'_>,
    ) -> Result<()> {
        // SAFETY: as the caller promises.
        unsafe { self.multiply_staged(method, [alpha, beta], [a, b, c], &Stage::default()) }
    }

    /// Queues C = alpha·A·B + beta·C, through an output stage.
    #[allow(clippy::too_many_arguments)]
    pub fn gemm_fused<T: Element, O: Output<T>>(
        &self,
        method: Method,
        alpha: T::Sum,
        a: View<'_, T>,
        b: View<'_, T>,
        beta: T::Sum,
        stage: OutputStage<'_, O>,
        c: ViewMut<'_, O>,
    ) -> Result<()> {
        let stage = stage.check(self, &c.0.raw)?;
        let factors = [alpha, beta].map(Element::to_f64);
        // SAFETY: C is borrowed mutably, so it is not mapped and shares no element with the rest.
        unsafe { self.multiply_staged(method, factors, [a.raw, b.raw, c.0.raw], &stage) }
    }

    /// # Safety
    /// As for [`multiply`](Self::multiply). The stage must be checked against C.
    unsafe fn multiply_staged(
        &self,
        method: Method,
        [alpha, beta]: [f64; 2],
        views: [Raw<'_>; 3],
        stage: &Stage<'_>,
    ) -> Result<()> {
        let staged = !stage.is_empty();
        let Some(problem) = self.product(method, [alpha, beta], &views, staged)? else {
            return Ok(());
        };
        let [a, b, c] = views;
        if problem.batch > 1 && !c.has_aligned_buffer() && !staged {
            return (0..c.layout.count).try_for_each(|item| {
                let views = views.map(|view| view.item(item));
                // SAFETY: as the caller promises.
                unsafe { self.multiply_staged(method, [alpha, beta], views, stage) }
            });
        }
        let Some(executor) = self.executor() else {
            // SAFETY: the product is checked, and the caller answers for C.
            unsafe { native::gemm(alpha, a, b, beta, stage, c) };
            return Ok(());
        };
        let call = Call {
            stage: staged.then_some(stage),
            ..Call::new(views.each_ref().map(Raw::operand), alpha, beta)
        };
        // SAFETY: the problem was made from these views, which lie in their buffers, and the caller
        // answers for C.
        unsafe { executor.run(&problem, method.pinned, &call) }
    }

    /// How [`gemm`](Self::gemm) would compute this product. Builds and checks its kernels.
    pub fn plan<T: Element, O: Output<T>>(
        &self,
        method: Method,
        alpha: T::Sum,
        a: View<'_, T>,
        b: View<'_, T>,
        beta: T::Sum,
        c: ViewMut<'_, O>,
    ) -> Result<Summary> {
        let factors = [alpha, beta].map(Element::to_f64);
        let problem = self.product(method, factors, &[a.raw, b.raw, c.0.raw], false)?;
        match (problem, self.executor()) {
            (Some(problem), Some(executor)) => executor.prepare(&problem, method.pinned),
            (Some(_), None) => Ok(Summary::without_launches("native")),
            (None, _) => Ok(Summary::without_launches("none")),
        }
    }

    /// Queues a copy of `from` to `to`.
    pub fn copy<T: Field>(&self, from: View<'_, T>, to: ViewMut<'_, T>) -> Result<()> {
        // SAFETY: `to` is borrowed mutably.
        unsafe { self.copy_scaled(1.0.into(), from.raw, to.0.raw) }
    }

    /// Checks a product, and gives what there is to do.
    fn product(
        &self,
        method: Method,
        [alpha, beta]: [f64; 2],
        [a, b, c]: &[Raw<'_>; 3],
        staged: bool,
    ) -> Result<Option<Problem>> {
        let input = a.domain;
        assert!(!input.complex && b.domain == input && [input, input.sum()].contains(&c.domain));
        self.check_owns(&[("A", a.backend), ("B", b.backend), ("C", c.backend)])?;
        c.check_apart(&[("A", *a), ("B", *b)])?;
        let layouts = [a.layout, b.layout, c.layout];
        let problem = Problem::product([input.scalar, c.domain.scalar], method.mode, layouts)?;
        let problem = problem.map(|problem| problem.padded([a.padded, b.padded]));
        let [a, b, c] = [a, b, c].map(Raw::has_aligned_buffer);
        let problem = problem.map(|problem| Problem { staged, ..problem });
        Ok(match problem.map(|problem| problem.in_buffers([a, b, c])) {
            Some(problem) if alpha == 0.0 || problem.k == 0 => {
                (beta != 1.0 || staged).then(|| problem.scale())
            }
            other => other,
        })
    }

    /// Fails unless each of the named things belongs to this back end.
    pub fn check_owns(&self, owners: &[(&str, &Self)]) -> Result<()> {
        let address = |backend: &Self| backend.0.as_ref().map(Arc::as_ptr);
        match owners.iter().find(|(_, o)| address(o) != address(self)) {
            Some((name, _)) => Err(Error::invalid(format!("{name} belongs to another engine"))),
            None => Ok(()),
        }
    }
}
