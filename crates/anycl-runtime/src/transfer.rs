//! Fills, and copies of buffers and rectangles.

use std::ptr::{null, null_mut};

use anycl_driver::{shim, sys};
use bytemuck::Pod;

use crate::queue::unshim;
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
        buffer: &Buffer<T>,
        offset: usize,
        count: usize,
        value: T,
    ) -> Result<()> {
        self.admit(buffer)?;
        let start = buffer.byte_offset(offset, count)?;
        if count == 0 {
            return Ok(());
        }
        let _unmapped = buffer.allocation.hold(true)?;
        let (api, mem) = (self.context().api(), buffer.id());
        let (pattern, size) = (bytemuck::bytes_of(&value), count * size_of::<T>());
        // SAFETY: the queue and the buffer are alive, and the destination is not mapped.
        let fill = || unsafe { shim::fill_buffer(api, self.id(), mem, pattern, start, size, &[]) };
        self.enqueue("clEnqueueFillBuffer", |event| unshim(fill(), event))?;
        buffer.allocation.mark_in_use(&self.progress);
        Ok(())
    }

    /// Queues the copy of a whole buffer to the start of another.
    pub fn copy<T: Pod>(&self, from: &Buffer<T>, to: &Buffer<T>) -> Result<()> {
        self.admit(from)?;
        self.admit(to)?;
        to.byte_offset(0, from.len())?;
        if from.is_empty() {
            return Ok(());
        }
        let (copy, size) = (
            self.context().api().clEnqueueCopyBuffer,
            from.len() * size_of::<T>(),
        );
        from.allocation.check(false)?;
        let _unmapped = to.allocation.hold(true)?;
        let (source, target) = (from.id(), to.id());
        // SAFETY: both have that many bytes, and the destination is not mapped.
        self.enqueue("clEnqueueCopyBuffer", |event| unsafe {
            copy(self.id(), source, target, 0, 0, size, 0, null(), event)
        })?;
        [from, to]
            .iter()
            .for_each(|x| x.allocation.mark_in_use(&self.progress));
        Ok(())
    }

    /// Queues the copy of a rectangle between two buffers.
    pub fn copy_rect<T: Pod>(
        &self,
        (from, from_corner): (&Buffer<T>, Corner),
        (to, to_corner): (&Buffer<T>, Corner),
        size: [usize; 2],
    ) -> Result<()> {
        self.admit(from)?;
        self.admit(to)?;
        let Some(region) = region::<T>(size) else {
            return Ok(());
        };
        let (from_origin, from_pitch) = from_corner.within::<T>(size, from.len())?;
        let (to_origin, to_pitch) = to_corner.within::<T>(size, to.len())?;
        from.allocation.check(false)?;
        let _unmapped = to.allocation.hold(true)?;
        // SAFETY: each rectangle is inside its buffer, and the destination is not mapped.
        self.enqueue("clEnqueueCopyBufferRect", |event| unsafe {
            // Drivers are quicker with a plain copy, and some limit a rectangle's width.
            if let [bytes, 1, 1] = region {
                let [from_at, to_at] =
                    [from_corner, to_corner].map(|it| it.offset * size_of::<T>());
                let copy = self.context().api().clEnqueueCopyBuffer;
                return copy(
                    self.id(),
                    from.id(),
                    to.id(),
                    from_at,
                    to_at,
                    bytes,
                    0,
                    null(),
                    event,
                );
            }
            (self.context().api().clEnqueueCopyBufferRect)(
                self.id(),
                from.id(),
                to.id(),
                from_origin.as_ptr(),
                to_origin.as_ptr(),
                region.as_ptr(),
                from_pitch,
                0,
                to_pitch,
                0,
                0,
                null(),
                event,
            )
        })?;
        [from, to]
            .iter()
            .for_each(|x| x.allocation.mark_in_use(&self.progress));
        Ok(())
    }

    /// Copies a rectangle of `data` into `buffer`, and waits until it is there.
    pub fn write_rect<T: Pod>(
        &self,
        (data, host): (&[T], Corner),
        (buffer, corner): (&Buffer<T>, Corner),
        size: [usize; 2],
    ) -> Result<()> {
        self.admit(buffer)?;
        let Some(region) = region::<T>(size) else {
            return Ok(());
        };
        let (_, host_pitch) = host.within::<T>(size, data.len())?;
        let (origin, pitch) = corner.within::<T>(size, buffer.len())?;
        let _alone = buffer.allocation.hold_alone(true)?;
        // SAFETY: each rectangle is inside its array, the destination is not mapped, and
        // the call blocks until the driver is done with `data`.
        self.blocking("clEnqueueWriteBufferRect", || unsafe {
            (self.context().api().clEnqueueWriteBufferRect)(
                self.id(),
                buffer.id(),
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
        })?;
        self.finish()
    }

    /// Copies a rectangle of `buffer` into `data`, after every queued command.
    pub fn read_rect<T: Pod>(
        &self,
        (buffer, corner): (&Buffer<T>, Corner),
        (data, host): (&mut [T], Corner),
        size: [usize; 2],
    ) -> Result<()> {
        self.admit(buffer)?;
        let Some(region) = region::<T>(size) else {
            return Ok(());
        };
        let (origin, pitch) = corner.within::<T>(size, buffer.len())?;
        let (_, host_pitch) = host.within::<T>(size, data.len())?;
        let _no_writes = buffer.allocation.hold(false)?;
        // SAFETY: each rectangle is inside its array, any bytes are a valid `T`, and the call
        // blocks until the driver is done with `data`.
        self.blocking("clEnqueueReadBufferRect", || unsafe {
            (self.context().api().clEnqueueReadBufferRect)(
                self.id(),
                buffer.id(),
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
        })
    }
}
