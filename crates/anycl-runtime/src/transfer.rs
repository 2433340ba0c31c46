//! Fills, and copies of buffers and rectangles.

use std::ptr::{null, null_mut};

use anycl_driver::{shim, sys};
use bytemuck::Pod;

use crate::{Buffer, Error, Queue, Result};

/// Where a rectangle lies in an array, in elements. Its size is `[length, lines]`.
#[derive(Clone, Copy, Debug)]
pub struct Corner {
    /// The first element.
    pub offset: usize,
    /// The distance between lines.
    pub leading: usize,
}

impl Corner {
    /// The origin and row pitch in bytes, if a rectangle that is not empty fits in `len` elements.
    fn within<T>(self, [length, lines]: [usize; 2], len: usize) -> Result<([usize; 3], usize)> {
        let Self { offset, leading } = self;
        let leading = if lines == 1 { length } else { leading };
        let count = (lines - 1).saturating_mul(leading).saturating_add(length);
        if leading < length || offset.checked_add(count).is_none_or(|end| end > len) {
            return Err(Error::OutOfBounds { offset, count, len });
        }
        let size = size_of::<T>();
        let origin = [offset % leading * size, offset / leading, 0];
        Ok((origin, leading * size))
    }
}

/// A rectangle's region in bytes, or `None` if it is empty.
fn region<T>([length, lines]: [usize; 2]) -> Option<[usize; 3]> {
    (length > 0 && lines > 0).then_some([length.saturating_mul(size_of::<T>()), lines, 1])
}

impl Queue {
    /// Queues the setting of `count` elements from `offset` on to `value`.
    pub fn fill<T: Pod>(
        &self,
        buffer: &mut Buffer<T>,
        offset: usize,
        count: usize,
        value: T,
    ) -> Result<()> {
        self.check_owns(buffer)?;
        let start = buffer.byte_offset(offset, count)?;
        if count == 0 {
            return Ok(());
        }
        let (api, mem) = (self.context().api(), buffer.mem().id);
        let (pattern, size) = (bytemuck::bytes_of(&value), count * size_of::<T>());
        // SAFETY: the queue and the buffer are alive, and the unique borrow rules out a mapping.
        let filled = unsafe { shim::fill_buffer(api, self.id(), mem, pattern, start, size, &[]) };
        let status = filled.err().unwrap_or(anycl_driver::Status::SUCCESS);
        self.context().device().check("clEnqueueFillBuffer", status)
    }

    /// Queues the copy of a whole buffer to the start of another.
    pub fn copy<T: Pod>(&self, from: &Buffer<T>, to: &mut Buffer<T>) -> Result<()> {
        self.check_owns(from)?;
        self.check_owns(to)?;
        to.byte_offset(0, from.len())?;
        if from.is_empty() {
            return Ok(());
        }
        let (copy, size) = (
            self.context().api().clEnqueueCopyBuffer,
            from.len() * size_of::<T>(),
        );
        let (from, to) = (from.mem().id, to.mem().id);
        // SAFETY: both have that many bytes, and the unique borrow rules out a mapping.
        let status = unsafe { copy(self.id(), from, to, 0, 0, size, 0, null(), null_mut()) };
        self.context().device().check("clEnqueueCopyBuffer", status)
    }

    /// Queues the copy of a rectangle between two buffers.
    pub fn copy_rect<T: Pod>(
        &self,
        (from, from_corner): (&Buffer<T>, Corner),
        (to, to_corner): (&mut Buffer<T>, Corner),
        size: [usize; 2],
    ) -> Result<()> {
        self.check_owns(from)?;
        self.check_owns(to)?;
        let Some(region) = region::<T>(size) else {
            return Ok(());
        };
        let (from_origin, from_pitch) = from_corner.within::<T>(size, from.len())?;
        let (to_origin, to_pitch) = to_corner.within::<T>(size, to.len())?;
        // SAFETY: each rectangle is inside its buffer, and the unique borrow rules out a mapping.
        let status = unsafe {
            (self.context().api().clEnqueueCopyBufferRect)(
                self.id(),
                from.mem().id,
                to.mem().id,
                from_origin.as_ptr(),
                to_origin.as_ptr(),
                region.as_ptr(),
                from_pitch,
                0,
                to_pitch,
                0,
                0,
                null(),
                null_mut(),
            )
        };
        (self.context().device()).check("clEnqueueCopyBufferRect", status)
    }

    /// Copies a rectangle of `data` into `buffer`, and waits until it is there.
    pub fn write_rect<T: Pod>(
        &self,
        (data, host): (&[T], Corner),
        (buffer, corner): (&mut Buffer<T>, Corner),
        size: [usize; 2],
    ) -> Result<()> {
        self.check_owns(buffer)?;
        let Some(region) = region::<T>(size) else {
            return Ok(());
        };
        let (_, host_pitch) = host.within::<T>(size, data.len())?;
        let (origin, pitch) = corner.within::<T>(size, buffer.len())?;
        // SAFETY: each rectangle is inside its array, the unique borrow rules out a mapping, and
        // the call blocks until the driver is done with `data`.
        let status = unsafe {
            (self.context().api().clEnqueueWriteBufferRect)(
                self.id(),
                buffer.mem().id,
                sys::CL_TRUE,
                origin.as_ptr(),
                [0; 3].as_ptr(),
                region.as_ptr(),
                pitch,
                0,
                host_pitch,
                0,
                data[host.offset..].as_ptr().cast(),
                0,
                null(),
                null_mut(),
            )
        };
        (self.context().device()).check("clEnqueueWriteBufferRect", status)?;
        self.finish()
    }

    /// Copies a rectangle of `buffer` into `data`, after every queued command.
    pub fn read_rect<T: Pod>(
        &self,
        (buffer, corner): (&Buffer<T>, Corner),
        (data, host): (&mut [T], Corner),
        size: [usize; 2],
    ) -> Result<()> {
        self.check_owns(buffer)?;
        let Some(region) = region::<T>(size) else {
            return Ok(());
        };
        let (origin, pitch) = corner.within::<T>(size, buffer.len())?;
        let (_, host_pitch) = host.within::<T>(size, data.len())?;
        let _no_writes = buffer.lock_shared();
        // SAFETY: each rectangle is inside its array, any bytes are a valid `T`, and the call
        // blocks until the driver is done with `data`.
        let status = unsafe {
            (self.context().api().clEnqueueReadBufferRect)(
                self.id(),
                buffer.mem().id,
                sys::CL_TRUE,
                origin.as_ptr(),
                [0; 3].as_ptr(),
                region.as_ptr(),
                pitch,
                0,
                host_pitch,
                0,
                data[host.offset..].as_mut_ptr().cast(),
                0,
                null(),
                null_mut(),
            )
        };
        (self.context().device()).check("clEnqueueReadBufferRect", status)
    }
}
