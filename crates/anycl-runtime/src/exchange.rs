//! Uploads, work and downloads with one wait for them all.

use std::mem::ManuallyDrop;
use std::ptr::null;

use anycl_driver::sys;

use crate::{Buffer, Error, Queue};

/// Bytes on the host, and the buffer and offset that they go to or come from.
pub type Transfer<'a, B> = (&'a Buffer<u8>, usize, B);

impl Queue {
    /// Queues `uploads`, calls `work`, queues `downloads`, and then waits once. Gives back what was
    /// downloaded.
    ///
    /// It owns the host's bytes, because after a failed wait the driver may still use them.
    ///
    /// # Safety
    /// None of the buffers may be mapped, or be used through another queue, until it returns.
    pub unsafe fn exchange<U: AsRef<[u8]> + 'static, E: From<Error>>(
        &self,
        uploads: Vec<Transfer<'_, U>>,
        work: impl FnOnce() -> Result<(), E>,
        downloads: Vec<Transfer<'_, Vec<u8>>>,
    ) -> Result<Vec<Vec<u8>>, E> {
        let mut all = ManuallyDrop::new((uploads, downloads));
        let api = self.context().api();
        let ((uploads, downloads), id) = (&mut *all, self.id());
        // NVIDIA's driver takes three times as long over a small transfer that does not block.
        let blocks = if self.quirks.slow_events {
            sys::CL_TRUE
        } else {
            sys::CL_FALSE
        };
        let queued = (|| {
            for (buffer, offset, bytes) in uploads {
                let bytes = bytes.as_ref();
                self.admit(buffer)?;
                let (at, size, from) = (
                    buffer.byte_offset(*offset, bytes.len())?,
                    bytes.len(),
                    bytes.as_ptr().cast(),
                );
                // SAFETY: the range is inside the buffer, and the bytes are kept until the wait is over.
                self.enqueue("clEnqueueWriteBuffer", |event| unsafe {
                    (api.clEnqueueWriteBuffer)(
                        id,
                        buffer.id(),
                        blocks,
                        at,
                        size,
                        from,
                        0,
                        null(),
                        event,
                    )
                })?;
            }
            work()?;
            for (buffer, offset, bytes) in downloads {
                self.admit(buffer)?;
                let (at, size, to) = (
                    buffer.byte_offset(*offset, bytes.len())?,
                    bytes.len(),
                    bytes.as_mut_ptr().cast(),
                );
                // SAFETY: as above.
                self.enqueue("clEnqueueReadBuffer", |event| unsafe {
                    (api.clEnqueueReadBuffer)(
                        id,
                        buffer.id(),
                        blocks,
                        at,
                        size,
                        to,
                        0,
                        null(),
                        event,
                    )
                })?;
            }
            Ok::<(), E>(())
        })();
        self.finish()?;
        let (_, downloads) = ManuallyDrop::into_inner(all);
        queued.map(|()| downloads.into_iter().map(|(_, _, bytes)| bytes).collect())
    }
}
