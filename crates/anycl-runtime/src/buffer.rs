//! Device memory.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::ptr::null_mut;
use std::sync::{OnceLock, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use anycl_driver::{MemId, sys};
use bytemuck::Pod;

use crate::{Context, Error, Result};

/// An array of `T` in a device's memory.
#[derive(Debug)]
pub struct Buffer<T: Pod> {
    id: MemId,
    len: usize,
    context: Context,
    /// How many [`Mapped`](crate::Mapped) views are alive. Transfers hold the lock while they
    /// run, so that none can change memory that the host is reading.
    mappings: RwLock<usize>,
    /// Why a mapping did not end well. The device may then lack what the host wrote.
    pub(crate) lost: OnceLock<Box<Error>>,
    /// See [`Mem::is_aligned`].
    pub(crate) aligned: bool,
    element: PhantomData<fn() -> T>,
}

/// A range of a buffer. Only kernels can use it.
#[derive(Debug)]
pub struct Part<'a>(Buffer<u8>, PhantomData<&'a ()>);

impl Part<'_> {
    /// The range as a kernel takes it.
    pub fn mem(&self) -> Mem<'_> {
        self.0.mem()
    }
}

/// A borrowed buffer of any element type, as a kernel takes it.
#[derive(Clone, Copy, Debug)]
pub struct Mem<'a> {
    pub(crate) id: MemId,
    pub(crate) context: &'a Context,
    pub(crate) aligned: bool,
    pub(crate) lost: Option<&'a Error>,
}

impl<T: Pod> Buffer<T> {
    /// Allocates `len` elements, perhaps none, with unspecified contents.
    ///
    /// Where the device shares the host's memory, mapping the buffer copies nothing.
    pub fn new(context: &Context, len: usize) -> Result<Self> {
        Self::placed(context, len, context.device().profile().unified_memory)
    }

    /// As [`new`](Self::new), in the host's memory or in the device's.
    pub(crate) fn placed(context: &Context, len: usize, on_host: bool) -> Result<Self> {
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
        let placement = if on_host {
            sys::CL_MEM_ALLOC_HOST_PTR
        } else {
            0
        };
        let flags = sys::CL_MEM_READ_WRITE | placement;
        // SAFETY: the context is alive, and these flags take no host pointer.
        let id = device.create(
            "clCreateBuffer",
            &format!("{size} bytes"),
            |status| unsafe {
                (context.api().clCreateBuffer)(context.id(), flags, size, null_mut(), status)
            },
        )?;
        Ok(Self::adopt(context, id, len))
    }

    /// Takes over one reference to a buffer of `context` that holds `len` elements.
    pub(crate) fn adopt(context: &Context, id: MemId, len: usize) -> Self {
        Self {
            id,
            len,
            context: context.clone(),
            mappings: RwLock::new(0),
            lost: OnceLock::new(),
            aligned: true,
            element: PhantomData,
        }
    }

    /// A sub-buffer of `count` elements from `offset` on, for a kernel to take.
    pub fn part(&self, offset: usize, count: usize) -> Result<Part<'_>> {
        let (context, device) = (&self.context, self.context.device());
        self.mem().check_sound()?;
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
            (context.api().clCreateSubBuffer)(self.id, 0, kind, region.as_ptr().cast(), status)
        })?;
        Ok(Part(Buffer::adopt(context, id, region[1]), PhantomData))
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
        &self.context
    }

    /// The buffer without its element type.
    pub fn mem(&self) -> Mem<'_> {
        Mem {
            id: self.id,
            context: &self.context,
            aligned: self.aligned,
            lost: self.lost.get().map(Box::as_ref),
        }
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

    /// Keeps writes out.
    pub(crate) fn lock_shared(&self) -> RwLockReadGuard<'_, usize> {
        self.mappings.read().unwrap_or_else(PoisonError::into_inner)
    }

    /// Keeps every other transfer out, and gives the number of mappings.
    pub(crate) fn lock(&self) -> RwLockWriteGuard<'_, usize> {
        self.mappings
            .write()
            .unwrap_or_else(PoisonError::into_inner)
    }
}

impl<T: Pod> Drop for Buffer<T> {
    fn drop(&mut self) {
        // SAFETY: this value owns one reference; the driver keeps the memory for queued commands.
        let status = unsafe { (self.context.api().clReleaseMemObject)(self.id) };
        self.context
            .device()
            .log_failure("clReleaseMemObject", status);
    }
}

impl Mem<'_> {
    /// Fails if its contents are in doubt.
    pub(crate) fn check_sound(self) -> Result<()> {
        (self.lost).map_or(Ok(()), |cause| Err(Error::Lost(Box::new(cause.clone()))))
    }

    /// Whether it starts where any vector may. Only memory that other code placed may not.
    pub fn is_aligned(self) -> bool {
        self.aligned
    }

    /// The `cl_mem`, valid while the buffer lives.
    pub fn raw(self) -> *mut c_void {
        self.id.0
    }
}
