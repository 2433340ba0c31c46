//! Device memory.

use std::marker::PhantomData;
use std::ptr::null_mut;
use std::sync::Arc;

use anycl_driver::{MemId, sys};
use bytemuck::Pod;

use crate::memory::Allocation;
use crate::{Context, Error, Mem, Result};

/// An array of `T` in a device's memory. A clone is another handle to the same memory.
#[derive(Clone, Debug)]
pub struct Buffer<T: Pod> {
    pub(crate) allocation: Arc<Allocation>,
    len: usize,
    element: PhantomData<fn() -> T>,
}

/// A range of a buffer. Only kernels can use it.
#[derive(Debug)]
pub struct Part(Arc<Allocation>);

impl Part {
    /// The range as a kernel takes it.
    pub fn mem(&self) -> Mem<'_> {
        Mem::new(&self.0)
    }
}

impl<T: Pod> Buffer<T> {
    /// Allocates `len` elements, perhaps none, with unspecified contents.
    ///
    /// Where the device shares the host's memory, mapping the buffer copies nothing.
    pub fn new(context: &Context, len: usize) -> Result<Self> {
        Self::placed(context, len, context.device().profile().unified_memory)
    }

    /// A copy of `values`, which must not be empty. It waits for no queue.
    pub fn holding(context: &Context, values: &[T]) -> Result<Self> {
        assert!(size_of_val(values) > 0);
        // SAFETY: the driver only reads the values, during the call.
        unsafe {
            Self::create(
                context,
                values.len(),
                sys::CL_MEM_COPY_HOST_PTR,
                values.as_ptr().cast_mut(),
            )
        }
    }

    /// As [`new`](Self::new), in the host's memory or in the device's.
    pub(crate) fn placed(context: &Context, len: usize, on_host: bool) -> Result<Self> {
        let flags = if on_host {
            sys::CL_MEM_ALLOC_HOST_PTR
        } else {
            0
        };
        // SAFETY: these flags take no host pointer.
        unsafe { Self::create(context, len, flags, null_mut()) }
    }

    /// # Safety
    /// `host` must be what `clCreateBuffer` needs with these flags.
    unsafe fn create(context: &Context, len: usize, flags: u64, host: *mut T) -> Result<Self> {
        let device = context.device();
        let profile = device.profile();
        // A mapped buffer is a slice, and no slice is longer than `isize::MAX` bytes.
        let limit = profile.max_allocation.min(isize::MAX as u64);
        let bytes = len as u128 * size_of::<T>() as u128;
        if bytes > u128::from(limit) {
            return Err(Error::TooLarge {
                bytes,
                limit,
                device: profile.name.clone(),
            });
        }
        // OpenCL has no empty buffers.
        let size = (bytes as usize).max(1);
        let flags = sys::CL_MEM_READ_WRITE | flags;
        // SAFETY: the context is alive, and the caller answers for the pointer.
        let id = device.create(
            "clCreateBuffer",
            &format!("{size} bytes"),
            |status| unsafe {
                (context.api().clCreateBuffer)(context.id(), flags, size, host.cast(), status)
            },
        )?;
        Ok(Self::over(Allocation::adopt(context, id), len))
    }

    /// A buffer over memory that holds `len` elements.
    pub(crate) fn over(allocation: Allocation, len: usize) -> Self {
        Self {
            allocation: Arc::new(allocation),
            len,
            element: PhantomData,
        }
    }

    /// Another handle to the same memory, with as many elements of `U` as fit.
    pub fn cast<U: Pod>(&self) -> Buffer<U> {
        Buffer {
            allocation: Arc::clone(&self.allocation),
            len: (self.len * size_of::<T>())
                .checked_div(size_of::<U>())
                .unwrap_or(0),
            element: PhantomData,
        }
    }

    /// A sub-buffer of `count` elements from `offset` on, for a kernel to take.
    pub fn part(&self, offset: usize, count: usize) -> Result<Part> {
        let (context, device) = (self.context(), self.context().device());
        let region = [self.byte_offset(offset, count)?, count * size_of::<T>()];
        let bits: u32 = device.scalar(sys::CL_DEVICE_MEM_BASE_ADDR_ALIGN)?;
        let unit = (bits as usize / 8).div_ceil(size_of::<T>()).max(1);
        if count == 0 || offset % unit != 0 {
            return Err(Error::Invalid(format!(
                "a sub-buffer on {} starts at a multiple of {unit} elements and is not empty, \
                 unlike {offset}..{}",
                device.profile().name,
                offset + count
            )));
        }
        let kind = sys::CL_BUFFER_CREATE_TYPE_REGION;
        // SAFETY: the buffer is alive, and a `cl_buffer_region` is an origin and a size.
        let id = device.create("clCreateSubBuffer", "", |status| unsafe {
            (context.api().clCreateSubBuffer)(self.id(), 0, kind, region.as_ptr().cast(), status)
        })?;
        let mut part = Allocation::adopt(context, id);
        part.parent = Some(Arc::clone(&self.allocation));
        Ok(Part(Arc::new(part)))
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The context that the buffer belongs to.
    pub fn context(&self) -> &Context {
        &self.allocation.context
    }

    /// The buffer without its element type.
    pub fn mem(&self) -> Mem<'_> {
        Mem::new(&self.allocation)
    }

    pub(crate) fn id(&self) -> MemId {
        self.allocation.id
    }

    /// The byte offset of `count` elements at `offset`, if they lie inside the buffer.
    pub(crate) fn byte_offset(&self, offset: usize, count: usize) -> Result<usize> {
        match offset.checked_add(count) {
            Some(end) if end <= self.len => Ok(offset * size_of::<T>()),
            _ => Err(Error::OutOfBounds {
                offset,
                count,
                len: self.len,
            }),
        }
    }
}
