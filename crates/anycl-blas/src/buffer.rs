//! Memory on a back end.

use std::fmt;
use std::ops::{Deref, DerefMut};

use crate::raw::{Place, Raw};
use crate::{Backend, Error, ErrorKind, Field, Layout, Number, Result, View, ViewMut, overlap};

/// An array of `T` where an engine computes. Matrices are [views](Self::view) of it.
///
/// Reading, writing and mapping wait for the engine's queued work.
pub struct Buffer<T: Number> {
    pub(crate) backend: Backend,
    pub(crate) storage: Storage<T>,
}

pub(crate) enum Storage<T: Number> {
    Host(Vec<T>),
    Device(anycl_runtime::Buffer<T>),
}

/// The memory behind a [`Buffer`], from [`Backend::memory`].
#[derive(Clone, Copy, Debug)]
pub enum Memory<'a, T: Number> {
    /// On native threads.
    Host(&'a [T]),
    /// On an OpenCL device. Only the back end's queue may use it, and only to read.
    Device(&'a anycl_runtime::Buffer<T>),
}

/// The memory behind a [`Buffer`] that is to be written, from [`Backend::memory_mut`].
#[derive(Debug)]
pub enum MemoryMut<'a, T: Number> {
    /// On native threads.
    Host(&'a mut [T]),
    /// On an OpenCL device. Only the back end's queue may use it.
    Device(&'a mut anycl_runtime::Buffer<T>),
}

// These are the back end's methods so that the `anycl` crate, which exports `Buffer`, lacks them.
impl Backend {
    /// A buffer whose every element the caller will write. Until then, they may be anything.
    pub fn unwritten<T: Number>(&self, len: usize) -> Result<Buffer<T>> {
        let storage = match self.executor() {
            Some(executor) => {
                Storage::Device(anycl_runtime::Buffer::new(executor.queue().context(), len)?)
            }
            None => Storage::Host(host_zeros(len)?),
        };
        Ok(Buffer {
            backend: self.clone(),
            storage,
        })
    }

    /// The memory of one of this back end's buffers. The error calls any other buffer `name`.
    pub fn memory<'a, T: Number>(&self, name: &str, of: &'a Buffer<T>) -> Result<Memory<'a, T>> {
        self.check_owns(&[(name, &of.backend)])?;
        Ok(match &of.storage {
            Storage::Host(values) => Memory::Host(values),
            Storage::Device(buffer) => Memory::Device(buffer),
        })
    }

    /// A buffer over device memory, which must be of this back end's context.
    pub fn wrap<T: Number>(&self, memory: anycl_runtime::Buffer<T>) -> Buffer<T> {
        assert!(memory.context() == self.queue().context());
        Buffer {
            backend: self.clone(),
            storage: Storage::Device(memory),
        }
    }

    /// As [`memory`](Self::memory), to write.
    pub fn memory_mut<'a, T: Number>(
        &self,
        name: &str,
        of: &'a mut Buffer<T>,
    ) -> Result<MemoryMut<'a, T>> {
        self.check_owns(&[(name, &of.backend)])?;
        Ok(match &mut of.storage {
            Storage::Host(values) => MemoryMut::Host(values),
            Storage::Device(buffer) => MemoryMut::Device(buffer),
        })
    }
}

pub(crate) fn host_zeros<T: Number>(len: usize) -> Result<Vec<T>> {
    bytemuck::try_zeroed_vec(len).map_err(|()| {
        let message = format!("the host has no room for {len} elements of {}", T::NAME);
        Error::new(ErrorKind::OutOfMemory, message)
    })
}

impl<T: Number> Buffer<T> {
    /// A buffer that starts with `values` and goes on with zeros.
    pub(crate) fn new(backend: &Backend, len: usize, values: &[T]) -> Result<Self> {
        let mut buffer = backend.unwritten(len)?;
        buffer.write(0, values)?;
        if backend.executor().is_some() {
            // OpenCL 1.1 cannot fill a buffer, and a kernel for it would cost a build.
            const CHUNK: usize = 1 << 20;
            let zeros = host_zeros((len - values.len()).min(CHUNK))?;
            for start in (values.len()..len).step_by(CHUNK) {
                buffer.write(start, &zeros[..CHUNK.min(len - start)])?;
            }
        }
        Ok(buffer)
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        match &self.storage {
            Storage::Host(values) => values.len(),
            Storage::Device(buffer) => buffer.len(),
        }
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub(crate) fn range(&self, offset: usize, count: usize) -> Result<std::ops::Range<usize>> {
        let len = self.len();
        match offset.checked_add(count) {
            Some(end) if end <= len => Ok(offset..end),
            _ => Err(anycl_runtime::Error::OutOfBounds { offset, count, len }.into()),
        }
    }

    /// Its `cl_mem`, valid while it lives; `None` on native threads.
    pub fn raw(&self) -> Option<*mut std::ffi::c_void> {
        match &self.storage {
            Storage::Host(_) => None,
            Storage::Device(buffer) => Some(buffer.mem().raw()),
        }
    }

    /// Copies `values` into the buffer, from element `offset` on.
    pub fn write(&mut self, offset: usize, values: &[T]) -> Result<()> {
        let range = self.range(offset, values.len())?;
        match &mut self.storage {
            Storage::Host(host) => host[range].copy_from_slice(values),
            Storage::Device(buffer) => self.backend.queue().write(buffer, offset, values)?,
        }
        Ok(())
    }

    /// Fills `values` from the buffer, from element `offset` on.
    pub fn read(&self, offset: usize, values: &mut [T]) -> Result<()> {
        let range = self.range(offset, values.len())?;
        match &self.storage {
            Storage::Host(host) => values.copy_from_slice(&host[range]),
            Storage::Device(buffer) => self.backend.queue().read(buffer, offset, values)?,
        }
        Ok(())
    }

    /// A copy of every element.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let mut values = host_zeros(self.len())?;
        self.read(0, &mut values)?;
        Ok(values)
    }

    /// The buffer as a slice. Nothing is copied where the device shares the host's memory.
    pub fn map(&self) -> Result<Mapped<'_, T>> {
        Ok(Mapped(match &self.storage {
            Storage::Host(host) => Either::Host(host),
            Storage::Device(buffer) => Either::Device(self.backend.queue().map(buffer)?),
        }))
    }

    /// The buffer as a mutable slice. Changes reach the device when it is dropped. If the driver
    /// fails then, as after [`map`](Self::map), every later use of the buffer is an error.
    pub fn map_mut(&mut self) -> Result<MappedMut<'_, T>> {
        Ok(MappedMut(match &mut self.storage {
            Storage::Host(host) => Either::Host(host),
            Storage::Device(buffer) => Either::Device(self.backend.queue().map_mut(buffer)?),
        }))
    }
}

impl<T: Field> Buffer<T> {
    /// The elements of `layout`, which must lie in the buffer, to read.
    pub(crate) fn erase<L>(&self, layout: L) -> Raw<'_, L> {
        let place = match &self.storage {
            Storage::Host(host) => Place::Host(host.as_ptr().cast_mut().cast()),
            Storage::Device(buffer) => Place::Device(buffer.mem()),
        };
        Raw::new(&self.backend, place, T::DOMAIN, layout)
    }

    /// As [`erase`](Self::erase), to write.
    pub(crate) fn erase_mut<L>(&mut self, layout: L) -> Raw<'_, L> {
        let place = match &mut self.storage {
            Storage::Host(host) => Place::Host(host.as_mut_ptr().cast()),
            Storage::Device(buffer) => Place::Device(buffer.mem().written(true)),
        };
        Raw::new(&self.backend, place, T::DOMAIN, layout)
    }

    /// A matrix in the buffer, to read. Fails unless it lies inside the buffer.
    pub fn view(&self, layout: Layout) -> Result<View<'_, T>> {
        layout.check(self.len())?;
        Ok(View::new(self.erase(layout)))
    }

    /// A matrix in the buffer, to write. Fails also if the matrices of a batch overlap.
    pub fn view_mut(&mut self, layout: Layout) -> Result<ViewMut<'_, T>> {
        Ok(self.split(layout, [])?.0)
    }

    /// One matrix to write and others to read, all in this buffer. They may interleave, as the
    /// blocks of one matrix do, but the output may share no element with an input.
    pub fn split<const N: usize>(
        &mut self,
        output: Layout,
        inputs: [Layout; N],
    ) -> Result<(ViewMut<'_, T>, [View<'_, T>; N])> {
        output.check(self.len())?;
        overlap::check_output(&output)?;
        for input in &inputs {
            input.check(self.len())?;
            if overlap::between(input, &output) {
                return Err(Error::invalid(format!(
                    "the output, {output}, overlaps an input, {input}"
                )));
            }
        }
        let raw = self.erase_mut(());
        let view = |layout| View::new(raw.with(layout));
        Ok((ViewMut(view(output)), inputs.map(view)))
    }
}

impl<T: Number> fmt::Debug for Buffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Buffer<{}>({} elements)", T::NAME, self.len())
    }
}

#[derive(Debug)]
enum Either<H, D> {
    Host(H),
    Device(D),
}

/// A [`Buffer`] that the host reads as a slice.
#[derive(Debug)]
pub struct Mapped<'a, T: Number>(Either<&'a [T], anycl_runtime::Mapped<'a, T>>);

/// A [`Buffer`] that the host changes as a slice.
#[derive(Debug)]
pub struct MappedMut<'a, T: Number>(Either<&'a mut [T], anycl_runtime::MappedMut<'a, T>>);

macro_rules! slices {
    ($($type:ident),*) => {$(
        impl<T: Number> Deref for $type<'_, T> {
            type Target = [T];

            fn deref(&self) -> &[T] {
                match &self.0 {
                    Either::Host(values) => values,
                    Either::Device(values) => values,
                }
            }
        }
    )*};
}

slices!(Mapped, MappedMut);

impl<T: Number> DerefMut for MappedMut<'_, T> {
    fn deref_mut(&mut self) -> &mut [T] {
        match &mut self.0 {
            Either::Host(values) => values,
            Either::Device(values) => values,
        }
    }
}
