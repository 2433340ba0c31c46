//! Buffers seen from the host as slices.

use std::ops::{Deref, DerefMut};
use std::ptr::{NonNull, null, null_mut};
use std::sync::atomic::Ordering::SeqCst;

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
    buffer: Buffer<T>,
    /// `None` for a buffer of no bytes, which is never really mapped.
    host: Option<NonNull<T>>,
}

// SAFETY: a mapping is a borrowed slice of `T`, and any thread may unmap it.
unsafe impl<T: Pod + Send + Sync> Send for Mapping<'_, T> {}
// SAFETY: a shared mapping gives only `&[T]`.
unsafe impl<T: Pod + Sync> Sync for Mapping<'_, T> {}

impl<'a, T: Pod> Mapping<'a, T> {
    fn new(queue: &'a Queue, buffer: &Buffer<T>, writes: bool) -> Result<Self> {
        const CALL: &str = "clEnqueueMapBuffer";
        let mut mapping = Self {
            queue,
            buffer: buffer.clone(),
            host: None,
        };
        let (allocation, bytes) = (&buffer.allocation, buffer.len() * size_of::<T>());
        let alone = allocation.hold_alone(writes)?;
        queue.admit(buffer)?;
        if bytes == 0 {
            return Ok(mapping);
        }
        let (map, device) = (
            queue.context().api().clEnqueueMapBuffer,
            queue.context().device(),
        );
        let flags = sys::CL_MAP_READ | if writes { sys::CL_MAP_WRITE } else { 0 };
        let mapped = queue.blocking(CALL, || {
            let (queue, mem, mut status) = (queue.id(), buffer.id(), Status::SUCCESS);
            // SAFETY: the range is the whole buffer, which is of the queue's context.
            let host = unsafe {
                map(
                    queue,
                    mem,
                    sys::CL_TRUE,
                    flags,
                    0,
                    bytes,
                    0,
                    null(),
                    null_mut(),
                    &mut status,
                )
            };
            mapping.host = NonNull::new(host.cast()).filter(|_| status == Status::SUCCESS);
            status
        });
        // Only the drop takes these back, so a mapping that is leaked leaves the buffer refused.
        if mapping.host.is_some() {
            allocation.mappings.fetch_add(1, SeqCst);
            allocation.mapped_for_writing.store(writes, SeqCst);
        }
        drop(alone);
        mapped?;
        match mapping.host {
            Some(host) if host.is_aligned() => Ok(mapping),
            _ => Err(device.error(CALL, "it gave a bad address", Status::MAP_FAILURE)),
        }
    }

    fn elements(&self) -> NonNull<[T]> {
        NonNull::slice_from_raw_parts(self.host.unwrap_or(NonNull::dangling()), self.buffer.len())
    }
}

impl<T: Pod> Drop for Mapping<'_, T> {
    fn drop(&mut self) {
        let Some(host) = self.host else { return };
        let context = self.queue.context();
        let (queue, allocation) = (self.queue.id(), &self.buffer.allocation);
        // SAFETY: `host` is this buffer's mapping, and no slice of it outlives this value.
        let unmapped = self
            .queue
            .enqueue("clEnqueueUnmapMemObject", |event| unsafe {
                let host = host.as_ptr().cast();
                (context.api().clEnqueueUnmapMemObject)(
                    queue,
                    allocation.id,
                    host,
                    0,
                    null(),
                    event,
                )
            });
        // The buffer's next use may come through another queue.
        if let Err(error) = unmapped.and(self.queue.finish()) {
            tracing::warn!("{error}");
            allocation.lost.get_or_init(|| Box::new(error));
        }
        allocation.mapped_for_writing.store(false, SeqCst);
        allocation.mappings.fetch_sub(1, SeqCst);
    }
}

impl<'a, T: Pod> Mapped<'a, T> {
    pub(crate) fn new(queue: &'a Queue, buffer: &Buffer<T>) -> Result<Self> {
        Mapping::new(queue, buffer, false).map(Self)
    }
}

impl<'a, T: Pod> MappedMut<'a, T> {
    pub(crate) fn new(queue: &'a Queue, buffer: &Buffer<T>) -> Result<Self> {
        Mapping::new(queue, buffer, true).map(Self)
    }
}

impl<T: Pod> Deref for Mapped<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: the memory is mapped and aligned, and any bytes are a valid `T`. Nothing changes
        // it: transfers refuse a mapped buffer, and a launch promises not to.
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
        // this is the buffer's only mapping.
        unsafe { self.0.elements().as_mut() }
    }
}
