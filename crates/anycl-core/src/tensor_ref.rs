//! Borrowed tensors whose element type is a value. Every operation takes its operands as these.

use std::ops::{Deref, Range};

use anycl_runtime::{self as runtime, Mem};

use crate::layout::{Extent, overlap};
use crate::memory::{Access, Mapping, Memory, Storage};
use crate::{ElementType, Error, Layout, Lines, Number, Result, Stream, Triangle, VectorLayout};

/// Elements of one type in one buffer, where a layout `L` places them: by default, a batch of
/// matrices. The layout is always inside the buffer, so the fields can be read but not set.
#[derive(Clone, Copy)]
pub struct TensorRef<'a, L = Layout>(Fields<'a, L>);

/// The fields of a [`TensorRef`].
#[derive(Clone, Copy)]
pub struct Fields<'a, L> {
    /// The stream that the buffer belongs to.
    pub stream: &'a Stream,
    /// The type of the elements.
    pub element: ElementType,
    /// Where they lie.
    pub layout: L,
    /// Whether they are read as their conjugates. Never so for a real type or an output.
    pub conj: bool,
    /// Whether the buffer holds packed weights, in which any aligned vector may be read whole.
    pub padded: bool,
    buffer: Place<'a>,
}

/// The whole buffer of a tensor.
#[derive(Clone, Copy)]
struct Place<'a> {
    access: Access<'a>,
    /// On the host: a pointer and not a slice, as an output may interleave with inputs.
    start: *mut u8,
    bytes: usize,
}

/// A tensor that an operation writes. No element is in it twice, or in any other tensor.
pub struct TensorMut<'a, L = Layout>(TensorRef<'a, L>);

/// A vector to read.
pub type VectorRef<'a> = TensorRef<'a, VectorLayout>;
/// A vector to write.
pub type VectorMut<'a> = TensorMut<'a, VectorLayout>;

// SAFETY: the memory is reached only in `unsafe` code, which answers for who may use it.
unsafe impl Send for Place<'_> {}
// SAFETY: as for `Send`.
unsafe impl Sync for Place<'_> {}

impl<'a, L> Deref for TensorRef<'a, L> {
    type Target = Fields<'a, L>;

    #[inline]
    fn deref(&self) -> &Fields<'a, L> {
        &self.0
    }
}

impl<'a, L> Deref for TensorMut<'a, L> {
    type Target = TensorRef<'a, L>;

    fn deref(&self) -> &TensorRef<'a, L> {
        &self.0
    }
}

impl<'a> TensorRef<'a> {
    /// All of some memory, as one row.
    pub(crate) fn whole(
        stream: &'a Stream,
        memory: &'a Memory,
        element: ElementType,
        writes: bool,
    ) -> Self {
        let start = match &memory.storage {
            Storage::Host(host) => host.start,
            Storage::Device(_) => std::ptr::null_mut(),
        };
        let (bytes, memory) = (memory.bytes, Some(memory));
        Self::row(
            stream,
            element,
            Place {
                access: Access { memory, writes },
                start,
                bytes,
            },
        )
    }

    fn row(stream: &'a Stream, element: ElementType, buffer: Place<'a>) -> Self {
        let layout = Layout::row_major(1, buffer.bytes / element.bytes());
        Self(Fields {
            stream,
            element,
            layout,
            conj: false,
            padded: false,
            buffer,
        })
    }

    /// A matrix in a slice. It belongs to native threads.
    pub fn in_slice<T: Number>(values: &'a [T], layout: Layout) -> Result<Self> {
        layout.check(values.len())?;
        // SAFETY: the layout lies in the slice, which stays borrowed.
        Ok(unsafe { Self::at(values.as_ptr().cast(), T::TYPE, layout) })
    }

    /// A matrix in memory that other code owns. It belongs to native threads.
    ///
    /// # Safety
    /// The layout's lines must not overlap. Those of its elements that a routine reads must be
    /// valid, aligned and unchanged for `'a`.
    pub unsafe fn at(start: *const u8, element: ElementType, layout: Layout) -> Self {
        let bytes = overlap::span(&layout).end.saturating_mul(element.bytes());
        let buffer = Place {
            access: Access::default(),
            start: start.cast_mut(),
            bytes,
        };
        Self::row(Stream::native(), element, buffer).with(layout)
    }

    /// The transpose.
    #[must_use]
    pub fn t(self) -> Self {
        self.unchecked(self.layout.t())
    }

    /// One matrix of the batch.
    #[must_use]
    pub fn item(self, item: usize) -> Self {
        self.with(self.layout.item(item))
    }

    /// These rows and columns, which must exist, of each matrix.
    #[must_use]
    pub fn block(self, rows: Range<usize>, cols: Range<usize>) -> Self {
        self.unchecked(self.layout.block(rows, cols))
    }

    /// The rows and the columns.
    pub fn shape(&self) -> [usize; 2] {
        [self.layout.rows(), self.layout.cols()]
    }
}

impl<'a> TensorMut<'a> {
    /// A matrix in a slice. It belongs to native threads.
    pub fn in_slice<T: Number>(values: &'a mut [T], layout: Layout) -> Result<Self> {
        layout.check(values.len())?;
        overlap::check_output(&layout)?;
        // SAFETY: the layout lies in the slice, which stays borrowed, and has no element twice.
        Ok(unsafe { TensorRef::at(values.as_mut_ptr().cast(), T::TYPE, layout).into_output() })
    }
}

impl<'a, L> TensorRef<'a, L> {
    /// Other elements of the same buffer. Panics unless they are inside it.
    pub fn with<M: Extent>(&self, layout: M) -> TensorRef<'a, M> {
        self.cast(self.element, layout)
    }

    /// As [`with`](Self::with), for elements of a type that needs no stricter alignment.
    pub fn cast<M: Extent>(&self, element: ElementType, layout: M) -> TensorRef<'a, M> {
        let fits = |end: usize| end as u128 * element.bytes() as u128 <= self.buffer.bytes as u128;
        assert!(
            layout.end().is_some_and(fits),
            "{layout} is outside its buffer"
        );
        let mut tensor = self.unchecked(layout);
        (tensor.0.element, tensor.0.conj) = (element, self.conj && element.is_complex());
        tensor
    }

    fn unchecked<M>(&self, layout: M) -> TensorRef<'a, M> {
        TensorRef(Fields {
            stream: self.stream,
            element: self.element,
            layout,
            conj: self.conj,
            padded: self.padded,
            buffer: self.buffer,
        })
    }

    /// The complex conjugate, if that is `wanted`.
    #[must_use]
    pub fn conj_if(mut self, wanted: bool) -> Self {
        self.0.conj ^= wanted && self.element.is_complex();
        self
    }

    /// The complex conjugate, which for a real type is the same tensor.
    #[must_use]
    pub fn conj(self) -> Self {
        self.conj_if(true)
    }

    /// Marks the buffer as one of packed weights.
    ///
    /// # Safety
    /// The buffer must go on to a multiple of 16 elements, so that every aligned vector is in it.
    #[must_use]
    pub unsafe fn padded(mut self) -> Self {
        self.0.padded = true;
        self
    }

    /// The tensor as an output.
    ///
    /// # Safety
    /// Its elements must be the caller's to write while the result lives, with none there twice.
    pub unsafe fn into_output(mut self) -> TensorMut<'a, L> {
        self.0.buffer.access.writes = true;
        TensorMut(self)
    }

    /// The number of elements in the whole buffer.
    pub fn capacity(&self) -> usize {
        self.buffer.bytes / self.element.bytes()
    }

    /// The buffer, as [`Stream::run`] takes it.
    pub fn access(&self) -> Access<'a> {
        self.buffer.access
    }

    /// Whether it lies in the caller's own memory, and so in no buffer.
    pub fn is_foreign(&self) -> bool {
        self.buffer.access.memory.is_none()
    }

    /// Whether its buffer starts where a kernel may load a vector.
    pub fn has_aligned_buffer(&self) -> bool {
        self.device_buffer()
            .is_none_or(|buffer| buffer.mem().is_aligned())
    }

    /// The buffer, if it is on an OpenCL device.
    pub fn device_buffer(&self) -> Option<&'a runtime::Buffer<u8>> {
        self.buffer.access.memory?.device()
    }

    /// The buffer as a kernel takes it. It must be on an OpenCL device.
    pub fn mem(&self) -> Mem<'a> {
        let buffer = self.device_buffer().expect("it is on a device");
        buffer.mem().written(self.buffer.access.writes)
    }

    /// The start of the buffer, on native threads.
    #[inline]
    pub fn host<T>(&self) -> *mut T {
        debug_assert!(self.device_buffer().is_none());
        self.buffer.start.cast()
    }

    /// Shows the whole buffer to the host, after all queued work. An output is mapped to be written.
    ///
    /// # Safety
    /// No one else may write the buffer while the mapping lives, or use it at all if it is an output.
    pub unsafe fn map(&self) -> Result<Mapping<'a>> {
        let how = (self.element, self.buffer.access.writes);
        match self.device_buffer() {
            Some(buffer) => {
                (self.stream.opencl()).wait(|queue| Mapping::of_device(queue, buffer, how))
            }
            // SAFETY: as the caller promises.
            None => Ok(unsafe {
                Mapping::of_host(
                    self.buffer.start,
                    self.buffer.bytes,
                    self.buffer.access.writes,
                )
            }),
        }
    }

    /// Fails unless it belongs to `stream`. The error calls it `name`.
    pub fn check_owner(&self, name: &str, stream: &Stream) -> Result<()> {
        match std::ptr::eq(self.stream, stream) {
            true => Ok(()),
            false => Err(Error::invalid(format!("{name} belongs to another engine"))),
        }
    }

    /// As [`check_owner`](Self::check_owner), and fails unless kernels can address its whole buffer.
    pub fn check(&self, name: &str, stream: &Stream) -> Result<()> {
        self.check_owner(name, stream)?;
        let (bytes, part) = (self.buffer.bytes, self.element.real());
        let executor = stream.executor().filter(|_| u32::try_from(bytes).is_err());
        executor.map_or(Ok(()), |it| it.check_reach(bytes / part.bytes()))
    }
}

impl<'a> VectorRef<'a> {
    /// The places that it uses, as one column in the order of their addresses.
    pub fn places(&self) -> TensorRef<'a> {
        self.unchecked(self.layout.places())
    }
}

impl<'a, L: Copy + Into<Lines>> TensorRef<'a, L> {
    /// A dense, banded or packed matrix as a run of lines.
    pub fn lines(&self) -> TensorRef<'a, Lines> {
        self.unchecked(self.layout.into())
    }
}

impl TensorRef<'_, Lines> {
    /// What is stored of a triangle, without the diagonal if `strict`. The matrix must be square.
    #[must_use]
    pub fn triangle(self, triangle: Triangle, strict: bool) -> Self {
        assert_eq!(self.layout.count, self.layout.width);
        self.unchecked(self.layout.triangle(triangle, strict))
    }

    /// These rows and columns of a square matrix.
    #[must_use]
    pub fn block(self, rows: Range<usize>, cols: Range<usize>) -> Self {
        let (all_rows, all_cols) = self.layout.shape();
        assert!(rows.end <= all_rows && cols.end <= all_cols);
        self.unchecked(self.layout.block(rows, cols))
    }

    /// The transpose.
    #[must_use]
    pub fn t(mut self) -> Self {
        self.0.layout.col_major ^= true;
        self
    }
}
