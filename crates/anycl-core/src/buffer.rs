//! Typed memory on a stream.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, Range};
use std::sync::Arc;

use anycl_runtime as runtime;

use crate::layout::Extent;
use crate::memory::{Claim, Mapping, Memory, User, host_zeros};
use crate::{ElementType, Layout, Number, Result, Stream, TensorMut, TensorRef, cut, display};

/// An array of `T` where an engine computes. Matrices are [views](Self::view) of it.
///
/// Reading, writing, mapping and printing wait for the engine's queued work.
pub struct Buffer<T: Number> {
    pub(crate) stream: Arc<Stream>,
    memory: Arc<Memory>,
    element: PhantomData<T>,
}

impl Stream {
    /// A buffer whose every element the caller will write. Until then, they may be anything.
    pub fn unwritten<T: Number>(self: &Arc<Self>, len: usize) -> Result<Buffer<T>> {
        self.allocate(len, T::TYPE).map(Buffer::cast)
    }

    /// As [`unwritten`](Self::unwritten), for a type that is a value.
    pub fn allocate(self: &Arc<Self>, len: usize, element: ElementType) -> Result<Buffer<u8>> {
        let mut buffer = self.own(Memory::new(self.context(), len, element)?);
        if self.is_recording() {
            // It could be read before a replay has written it.
            buffer.clear()?;
        }
        Ok(buffer)
    }

    /// A buffer that holds `values` at once. A replay does not write them again.
    pub fn constant<T: Number>(self: &Arc<Self>, values: &[T]) -> Result<Buffer<T>> {
        let mut buffer = self.own(Memory::new(self.context(), values.len(), T::TYPE)?);
        buffer.store(0, values)?;
        Ok(buffer)
    }

    /// A buffer over device memory, which must be of this stream's context.
    pub fn wrap<T: Number>(self: &Arc<Self>, memory: runtime::Buffer<T>) -> Buffer<T> {
        assert!(self.context() == Some(memory.context()));
        self.own(Memory::of_device(memory.cast()))
    }

    fn own<T: Number>(self: &Arc<Self>, memory: Arc<Memory>) -> Buffer<T> {
        Buffer {
            stream: Arc::clone(self),
            memory,
            element: PhantomData,
        }
    }
}

impl<T: Number> Buffer<T> {
    /// The number of elements.
    pub fn len(&self) -> usize {
        self.memory.bytes / size_of::<T>()
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Its `cl_mem`, valid while it lives; `None` on native threads.
    pub fn raw(&self) -> Option<*mut std::ffi::c_void> {
        Some(self.memory.device()?.mem().raw())
    }

    /// Fills `values` from the buffer, from element `offset` on.
    pub fn read(&self, offset: usize, values: &mut [T]) -> Result<()> {
        let range = self.range(offset, values.len())?;
        let Some(buffer) = self.memory.device() else {
            values.copy_from_slice(&self.map()?[range]);
            return Ok(());
        };
        let (start, bytes) = (offset * size_of::<T>(), bytemuck::cast_slice_mut(values));
        (self.stream.opencl()).wait(|queue| queue.read(buffer, start, bytes))
    }

    /// A copy of every element.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let mut values = host_zeros(self.len())?;
        self.read(0, &mut values)?;
        Ok(values)
    }

    /// The buffer as a slice. Nothing is copied where the device shares the host's memory.
    pub fn map(&self) -> Result<Mapped<'_, T>> {
        self.stream.forbid_recording()?;
        Mapped::new(self.whole())
    }

    /// The buffer as a mutable slice. Changes reach the device when it is dropped. If the driver
    /// fails then, as after [`map`](Self::map), every later use of the buffer is an error.
    pub fn map_mut(&mut self) -> Result<MappedMut<'_, T>> {
        self.stream.forbid_recording()?;
        Mapped::new(*self.whole_mut()).map(MappedMut)
    }

    pub(crate) fn range(&self, offset: usize, count: usize) -> Result<Range<usize>> {
        let len = self.len();
        match offset.checked_add(count) {
            Some(end) if end <= len => Ok(offset..end),
            _ => Err(runtime::Error::OutOfBounds { offset, count, len }.into()),
        }
    }

    /// Writes at once, even during a recording.
    pub(crate) fn store(&mut self, offset: usize, values: &[T]) -> Result<()> {
        let range = self.range(offset, values.len())?;
        let Some(buffer) = self.memory.device() else {
            MappedMut(Mapped::new(*self.whole_mut())?)[range].copy_from_slice(values);
            return Ok(());
        };
        let (start, bytes) = (offset * size_of::<T>(), bytemuck::cast_slice(values));
        Ok(self.stream.opencl().queue().write(buffer, start, bytes)?)
    }

    /// Sets a new buffer to zeros at once. On the host it starts so.
    pub(crate) fn clear(&mut self) -> Result<()> {
        // OpenCL 1.1 cannot fill a buffer, and a kernel for it would cost a build.
        const CHUNK: usize = 1 << 20;
        let len = self.memory.device().map_or(0, |_| self.len());
        let zeros = host_zeros(len.min(CHUNK))?;
        cut(0..len, CHUNK).try_for_each(|part| self.store(part.start, &zeros[..part.len()]))
    }

    /// The same memory, which must be aligned for `U`.
    pub(crate) fn cast<U: Number>(self) -> Buffer<U> {
        self.stream.own(self.memory)
    }
}

#[doc(hidden)]
impl<T: Number> Buffer<T> {
    /// Every element as one row, to read.
    pub fn whole(&self) -> TensorRef<'_> {
        TensorRef::whole(&self.stream, &self.memory, T::TYPE, false)
    }

    /// Every element as one row, to write.
    pub fn whole_mut(&mut self) -> TensorMut<'_> {
        // SAFETY: the buffer is borrowed mutably.
        unsafe { self.whole().into_output() }
    }

    /// Some of the elements, to read. Fails unless they lie inside the buffer.
    pub fn part<L: Extent>(&self, layout: L) -> Result<TensorRef<'_, L>> {
        layout.check(self.len())?;
        Ok(self.whole().with(layout))
    }

    /// Prints the elements as row-major matrices or tensors of this shape.
    pub fn print(&self, f: &mut fmt::Formatter<'_>, shape: &[usize]) -> fmt::Result {
        let bytes = self.map().map(|all| bytemuck::cast_slice(&all).to_vec());
        display::print(f, T::TYPE, shape, bytes)
    }
}

impl<T: Number> fmt::Debug for Buffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Buffer<{}>({} elements)", T::NAME, self.len())
    }
}

/// Prints the values. Of more than a thousand, only the first and last three are shown.
impl<T: Number> fmt::Display for Buffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.print(f, &[self.len()])
    }
}

/// A [`Buffer`] that the host reads as a slice.
pub struct Mapped<'a, T: Number> {
    mapping: Mapping<'a>,
    _claim: Claim<'a>,
    element: PhantomData<T>,
}

/// A [`Buffer`] that the host changes as a slice.
#[derive(Debug)]
pub struct MappedMut<'a, T: Number>(Mapped<'a, T>);

impl<'a, T: Number> Mapped<'a, T> {
    fn new(whole: TensorRef<'a, Layout>) -> Result<Self> {
        Ok(Self {
            _claim: Claim::new(whole.access(), User::Call)?,
            // SAFETY: the buffer stays borrowed, mutably if it is an output, and no replay uses it.
            mapping: unsafe { whole.map() }?,
            element: PhantomData,
        })
    }
}

impl<T: Number> fmt::Debug for Mapped<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.deref().fmt(f)
    }
}

impl<T: Number> Deref for Mapped<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        self.mapping.slice()
    }
}

impl<T: Number> Deref for MappedMut<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T: Number> DerefMut for MappedMut<'_, T> {
    fn deref_mut(&mut self) -> &mut [T] {
        self.0.mapping.slice_mut()
    }
}
