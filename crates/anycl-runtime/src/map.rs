//! Buffers seen from the host as slices.

use std::ops::{Deref, DerefMut};
use std::ptr::{NonNull, null, null_mut};

use anycl_driver::{Status, sys};
use bytemuck::Pod;

use crate::{Buffer, Queue, Result};

/// A buffer that the host can read as a slice. Dropping it unmaps the buffer and waits for the
/// queue.
#[derive(Debug)]
pub struct Mapped<'a, T: Pod>(Mapping<'a, T>);

/// A buffer that the host can change as a slice. Dropping it unmaps the buffer and waits for the
/// queue, after which every queue sees the changes. If either fails, so does every later use of the
/// buffer.
#[derive(Debug)]
pub struct MappedMut<'a, T: Pod>(Mapping<'a, T>);

#[derive(Debug)]
struct Mapping<'a, T: Pod> {
    queue: &'a Queue,
    buffer: &'a Buffer<T>,
    /// `None` for a buffer of no bytes, which is never really mapped.
    host: Option<NonNull<T>>,
}

// SAFETY: a mapping is a borrowed slice of `T`, and any thread may unmap it.
unsafe impl<T: Pod + Send + Sync> Send for Mapping<'_, T> {}
// SAFETY: a shared mapping gives only `&[T]`.
unsafe impl<T: Pod + Sync> Sync for Mapping<'_, T> {}

impl<'a, T: Pod> Mapping<'a, T> {
    fn new(queue: &'a Queue, buffer: &'a Buffer<T>, flags: u64) -> Result<Self> {
        const CALL: &str = "clEnqueueMapBuffer";
        queue.check_owns(buffer)?;
        let bytes = buffer.len() * size_of::<T>();
        if bytes == 0 {
            return Ok(Self {
                queue,
                buffer,
                host: None,
            });
        }
        let (api, device) = (queue.context().api(), queue.context().device());
        let mut mappings = buffer.lock();
        // SAFETY: the range is the whole buffer, which is of the queue's context.
        let host = device.create(CALL, "", |status| unsafe {
            (api.clEnqueueMapBuffer)(
                queue.id(),
                buffer.mem().id,
                sys::CL_TRUE,
                flags,
                0,
                bytes,
                0,
                null(),
                null_mut(),
                status,
            )
        })?;
        let host = NonNull::new(host.cast::<T>())
            .ok_or_else(|| device.error(CALL, "it gave no address", Status::MAP_FAILURE))?;
        *mappings += 1;
        drop(mappings);
        let mapping = Self {
            queue,
            buffer,
            host: Some(host),
        };
        if !host.is_aligned() {
            return Err(device.error(CALL, "it gave a misaligned address", Status::MAP_FAILURE));
        }
        Ok(mapping)
    }

    fn elements(&self) -> NonNull<[T]> {
        NonNull::slice_from_raw_parts(self.host.unwrap_or(NonNull::dangling()), self.buffer.len())
    }
}

impl<T: Pod> Drop for Mapping<'_, T> {
    fn drop(&mut self) {
        let Some(host) = self.host else { return };
        let context = self.queue.context();
        let (queue, mem) = (self.queue.id(), self.buffer.mem().id);
        // SAFETY: `host` is this buffer's mapping, and no slice of it outlives this value.
        let status = unsafe {
            let host = host.as_ptr().cast();
            (context.api().clEnqueueUnmapMemObject)(queue, mem, host, 0, null(), null_mut())
        };
        let unmapped = context.device().check("clEnqueueUnmapMemObject", status);
        // The buffer's next use may come through another queue.
        if let Err(error) = unmapped.and(self.queue.finish()) {
            tracing::warn!("{error}");
            self.buffer.lost.get_or_init(|| Box::new(error));
        }
        *self.buffer.lock() -= 1;
    }
}

impl<'a, T: Pod> Mapped<'a, T> {
    pub(crate) fn new(queue: &'a Queue, buffer: &'a Buffer<T>) -> Result<Self> {
        Mapping::new(queue, buffer, sys::CL_MAP_READ).map(Self)
    }
}

impl<'a, T: Pod> MappedMut<'a, T> {
    pub(crate) fn new(queue: &'a Queue, buffer: &'a mut Buffer<T>) -> Result<Self> {
        Mapping::new(queue, buffer, sys::CL_MAP_READ | sys::CL_MAP_WRITE).map(Self)
    }
}

impl<T: Pod> Deref for Mapped<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: the memory is mapped and aligned, and any bytes are a valid `T`. Nothing changes
        // it: `write` refuses a mapped buffer, and a launch promises not to.
        unsafe { self.0.elements().as_ref() }
    }
}

impl<T: Pod> Deref for MappedMut<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: as in `deref_mut`.
        unsafe { self.0.elements().as_ref() }
    }
}

impl<T: Pod> DerefMut for MappedMut<'_, T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: the memory is mapped for writing and aligned, any bytes are a valid `T`, and
        // this value holds the only borrow of the buffer.
        unsafe { self.0.elements().as_mut() }
    }
}
