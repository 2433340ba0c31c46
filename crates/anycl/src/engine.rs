//! A device, and the operations on it.

use std::fmt;
use std::sync::Arc;

use anycl_blas::{Backend, Holds, Method};
use anycl_map::Mapper;
use anycl_runtime::{Needs, Request};

use crate::builder::Folders;
use crate::{
    Buffer, DeviceInfo, Element, EngineBuilder, F32Mode, Field, Matrix, Number, Output, Plan,
    Result, Tuner, View, ViewMut,
};

/// A device and its queue.
///
/// Clones are cheap, and share the queue, the built kernels and the buffers. Any thread may use an
/// engine. Buffers of one engine cannot be used on another.
#[derive(Clone)]
pub struct Engine {
    pub(crate) backend: Backend,
    notes: Arc<[String]>,
    pub(crate) mapper: Arc<Mapper>,
    pub(crate) folders: Arc<Folders>,
    pub(crate) mode: F32Mode,
}

impl Engine {
    /// Opens the device that `ANYCL_DEVICE` names, or else the best one: a GPU, an accelerator, an
    /// OpenCL CPU device or native threads.
    pub fn best() -> Result<Self> {
        Self::builder().build()
    }

    /// Starts to choose a device.
    pub fn builder() -> EngineBuilder {
        EngineBuilder::default()
    }

    /// `order` is the request that chose the device, along which Rust kernels fall back.
    pub(crate) fn new(
        backend: Backend,
        notes: Vec<String>,
        folders: Folders,
        order: Option<(Request, Needs)>,
    ) -> Self {
        Self {
            mapper: Arc::new(Mapper::new(backend.clone(), order)),
            backend,
            notes: notes.into(),
            folders: folders.into(),
            mode: F32Mode::Exact,
        }
    }

    /// The device.
    pub fn device(&self) -> DeviceInfo<'_> {
        DeviceInfo(self.backend.device())
    }

    /// What a user should know about the opening, in plain words: why a better device was passed
    /// over, or that the tuning file cannot be read.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// A clone that multiplies `f32` in this way.
    #[must_use]
    pub fn with_f32_mode(&self, mode: F32Mode) -> Self {
        Self {
            mode,
            ..self.clone()
        }
    }

    /// A buffer of `len` zeros.
    pub fn buffer<T: Number>(&self, len: usize) -> Result<Buffer<T>> {
        self.backend.zeros(len)
    }

    /// A buffer that holds a copy of `values`.
    ///
    /// ```
    /// let labels = anycl::Engine::best()?.upload(&[7u8, 0, 255])?;
    /// assert_eq!(labels.to_vec()?, [7, 0, 255]);
    /// # Ok::<(), anycl::Error>(())
    /// ```
    pub fn upload<T: Number>(&self, values: &[T]) -> Result<Buffer<T>> {
        self.backend.upload(values)
    }

    /// A matrix that holds `values`, row after row.
    pub fn matrix<T: Field>(&self, rows: usize, cols: usize, values: &[T]) -> Result<Matrix<T>> {
        let buffer = self.backend.dense(rows, cols, Some(values))?;
        Ok(Matrix::new(buffer, rows, cols))
    }

    /// A matrix of zeros.
    pub fn zeros<T: Field>(&self, rows: usize, cols: usize) -> Result<Matrix<T>> {
        Ok(Matrix::new(
            self.backend.dense(rows, cols, None)?,
            rows,
            cols,
        ))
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
        (self.backend).product_of(self.method(), None, [alpha, beta], [a, b], c)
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
        (self.backend.plan(self.method(), alpha, a, b, beta, c)).map(Plan)
    }

    /// Queues a copy, bit for bit, between matrices of one shape and any layouts. A
    /// [conjugate](View::conj) changes only signs.
    pub fn copy<T: Field>(&self, from: View<'_, T>, to: ViewMut<'_, T>) -> Result<()> {
        self.backend.copy(from, to)
    }

    /// Queues a copy of the transpose of `from`.
    pub fn transpose<T: Field>(&self, from: View<'_, T>, to: ViewMut<'_, T>) -> Result<()> {
        self.copy(from.t(), to)
    }

    /// Starts to describe a search for faster settings on this device. No other call ever tunes.
    pub fn tuner(&self) -> Tuner<'_> {
        Tuner::new(self)
    }

    /// Waits for everything that is queued.
    pub fn finish(&self) -> Result<()> {
        self.backend.finish()
    }

    pub(crate) fn method(&self) -> Method {
        Method {
            mode: self.mode,
            pinned: None,
        }
    }
}

impl fmt::Debug for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Engine({}, {:?})", self.device().name(), self.mode)
    }
}
