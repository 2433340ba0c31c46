//! Transfers through pinned memory, beside the work of other queues.

use std::ops::Range;
use std::ptr::{NonNull, null, null_mut};

use anycl_driver::{Status, sys};

use crate::{Buffer, Context, Queue, Result};

/// A piece starts on a multiple of this, so that it may hold any type.
const ALIGNMENT: usize = 16;

/// A queue, and two pieces of host memory that the device reaches at full speed. One travels while
/// the caller fills or empties the other.
///
/// A transfer is over when its call returns. It waits for no other queue.
#[derive(Debug)]
pub struct Staging {
    queue: Queue,
    /// Each is mapped for as long as it is here.
    pieces: Vec<(Buffer<u8>, NonNull<u8>)>,
}

// SAFETY: the mapped memory is reached only through `&mut self`, and any thread may unmap it.
unsafe impl Send for Staging {}

impl Staging {
    /// Makes two pieces of `bytes`, which must not be 0.
    pub fn new(context: &Context, bytes: usize) -> Result<Self> {
        const CALL: &str = "clEnqueueMapBuffer";
        let device = context.device();
        let mut staging = Self {
            queue: Queue::new(context)?,
            pieces: Vec::new(),
        };
        for _ in 0..2 {
            let buffer = Buffer::placed(context, bytes, true)?;
            let (queue, mem) = (staging.queue.id(), buffer.id());
            let (map, flags) = (context.api().clEnqueueMapBuffer, sys::CL_MAP_WRITE);
            let flags = flags | sys::CL_MAP_READ;
            // SAFETY: the range is the whole buffer, which is of the queue's context.
            let start = device.create(CALL, "", |status| unsafe {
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
                    status,
                )
            })?;
            let start = NonNull::new(start.cast::<u8>())
                .filter(|start| start.align_offset(ALIGNMENT) == 0)
                .ok_or_else(|| device.error(CALL, "it gave a bad address", Status::MAP_FAILURE))?;
            staging.pieces.push((buffer, start));
        }
        Ok(staging)
    }

    /// The bytes in a piece.
    pub fn capacity(&self) -> usize {
        self.pieces[0].0.len()
    }

    /// Writes the first `bytes` of `buffer`, `step` at a time. `fill` gets each piece, with old
    /// values in it, and its offset.
    pub fn write(
        &mut self,
        buffer: &Buffer<u8>,
        [bytes, step]: [usize; 2],
        fill: &mut dyn FnMut(usize, &mut [u8]),
    ) -> Result<()> {
        let (context, mem) = (self.queue.context(), buffer.id());
        let _alone = buffer.allocation.hold_alone(true)?;
        for (range, start) in self.steps(buffer, bytes, step)? {
            let (at, len, host) = (range.start, range.len(), start.as_ptr());
            // SAFETY: the piece has that room, and only the other one may be travelling.
            fill(at, unsafe { std::slice::from_raw_parts_mut(host, len) });
            self.queue.finish()?;
            let (write, queue) = (context.api().clEnqueueWriteBuffer, self.queue.id());
            // SAFETY: the range is inside the buffer, and the piece is left alone until the queue
            // has finished.
            self.queue.enqueue("clEnqueueWriteBuffer", |event| unsafe {
                write(
                    queue,
                    mem,
                    sys::CL_FALSE,
                    at,
                    len,
                    host.cast(),
                    0,
                    null(),
                    event,
                )
            })?;
            self.queue.flush()?;
        }
        self.queue.finish()
    }

    /// Reads the first `bytes` of `buffer`, `step` at a time. `take` gets each piece that has
    /// arrived whole, in order, and its offset.
    pub fn read(
        &mut self,
        buffer: &Buffer<u8>,
        [bytes, step]: [usize; 2],
        take: &mut dyn FnMut(usize, &[u8]),
    ) -> Result<()> {
        let (context, mem) = (self.queue.context(), buffer.id());
        let _no_writes = buffer.allocation.hold(false)?;
        let mut arrived: Option<(Range<usize>, NonNull<u8>)> = None;
        for next in self.steps(buffer, bytes, step)?.map(Some).chain([None]) {
            if let Some((range, start)) = &next {
                let (at, len, host) = (range.start, range.len(), start.as_ptr());
                let (read, queue) = (context.api().clEnqueueReadBuffer, self.queue.id());
                // SAFETY: as in `write`.
                self.queue.enqueue("clEnqueueReadBuffer", |event| unsafe {
                    read(
                        queue,
                        mem,
                        sys::CL_FALSE,
                        at,
                        len,
                        host.cast(),
                        0,
                        null(),
                        event,
                    )
                })?;
                self.queue.flush()?;
            }
            if let Some((range, start)) = std::mem::replace(&mut arrived, next) {
                // SAFETY: the piece holds that much, and only the other one may be travelling.
                let piece = unsafe { std::slice::from_raw_parts(start.as_ptr(), range.len()) };
                take(range.start, piece);
            }
            self.queue.finish()?;
        }
        Ok(())
    }

    /// Checks a transfer, and gives the range and the piece of each of its steps.
    fn steps(
        &self,
        buffer: &Buffer<u8>,
        bytes: usize,
        step: usize,
    ) -> Result<impl Iterator<Item = (Range<usize>, NonNull<u8>)> + use<>> {
        assert!((1..=self.capacity()).contains(&step));
        self.queue.admit(buffer)?;
        buffer.byte_offset(0, bytes)?;
        // A transfer that failed may have left a piece travelling.
        self.queue.finish()?;
        let starts = [self.pieces[0].1, self.pieces[1].1];
        let ranges = (0..bytes).step_by(step);
        let ranges = ranges.map(move |at| at..bytes.min(at + step));
        Ok(ranges.zip(starts.into_iter().cycle()))
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        let (context, queue) = (self.queue.context(), self.queue.id());
        for (buffer, start) in &self.pieces {
            let (unmap, mem) = (context.api().clEnqueueUnmapMemObject, buffer.id());
            // SAFETY: `start` is this buffer's mapping, and the queue runs its transfers first.
            let status = unsafe { unmap(queue, mem, start.as_ptr().cast(), 0, null(), null_mut()) };
            (context.device()).log_failure("clEnqueueUnmapMemObject", status);
        }
    }
}
