//! The memory through which the host's matrices reach a device. It is kept between calls.

use anycl_runtime::{self as runtime, Staging};

use crate::executor::StagingMemory;
use crate::memory::Memory;
use crate::{ElementType, Layout, Result, Stream, TensorRef, lock};

/// The first piece of a transfer overlaps nothing, so there are this many.
const PIECES: usize = 8;
/// The bytes in a piece: enough to pay for a wait, and little enough to pin.
const PIECE_BYTES: [usize; 2] = [1 << 20, 16 << 20];

/// Six numbered slots of device memory, and pinned host memory on the way to them. Each grows to its
/// largest need so far.
pub struct StagingBuffers<'a> {
    stream: &'a Stream,
    memory: StagingMemory,
}

impl Stream {
    /// Lends an OpenCL stream's staging buffers to `work`. No lock is held meanwhile, since a thread
    /// that waits for rayon may start another call. A failure frees the buffers, which kernels may
    /// still be using.
    pub fn stage(&self, work: impl FnOnce(&mut StagingBuffers<'_>) -> Result<()>) -> Result<()> {
        self.forbid_recording()?;
        let kept = &self.opencl().staging;
        let memory = std::mem::take(&mut *lock(kept));
        let mut buffers = StagingBuffers {
            stream: self,
            memory,
        };
        work(&mut buffers)?;
        *lock(kept) = buffers.memory;
        Ok(())
    }
}

impl StagingBuffers<'_> {
    /// Makes a slot this large.
    pub fn reserve(&mut self, slot: usize, bytes: usize) -> Result<()> {
        // A slot grows beyond its need only while it is small.
        let sizes = [bytes.max(1), self.stream.workspace_limit() / 8];
        let slot = &mut self.memory.slots[slot];
        *slot = Some(Memory::grown(slot.take(), self.stream.context(), sizes)?);
        Ok(())
    }

    /// A matrix in a slot that was reserved for it.
    pub fn matrix(&self, slot: usize, element: ElementType, layout: Layout) -> TensorRef<'_> {
        let memory = self.memory.slots[slot]
            .as_ref()
            .expect("the slot was reserved");
        TensorRef::whole(self.stream, memory, element, false).with(layout)
    }

    /// Fills the first `bytes` of a slot that no queued kernel uses. `fill` is given each piece with
    /// its first byte, which is a multiple of `unit`.
    pub fn upload(
        &mut self,
        slot: usize,
        [bytes, unit]: [usize; 2],
        fill: &mut dyn FnMut(usize, &mut [u8]),
    ) -> Result<()> {
        self.reserve(slot, bytes)?;
        let (pinned, buffer, step) = self.prepare(slot, bytes, unit)?;
        Ok(pinned.write(&buffer, [bytes, step], fill)?)
    }

    /// The reverse of [`upload`](Self::upload). `take` is given the pieces in order.
    pub fn download(
        &mut self,
        slot: usize,
        [bytes, unit]: [usize; 2],
        take: &mut dyn FnMut(usize, &[u8]),
    ) -> Result<()> {
        let (pinned, buffer, step) = self.prepare(slot, bytes, unit)?;
        Ok(pinned.read(&buffer, [bytes, step], take)?)
    }

    /// Host memory in which an output can wait until all of it has arrived.
    pub fn landing(&mut self) -> &mut Vec<u64> {
        &mut self.memory.landing
    }

    /// Gets ready for a transfer, and gives the size of its pieces: all of it, or whole `unit`s.
    fn prepare(
        &mut self,
        slot: usize,
        bytes: usize,
        unit: usize,
    ) -> Result<(&mut Staging, runtime::Buffer<u8>, usize)> {
        let [least, most] = PIECE_BYTES;
        let piece = (bytes / PIECES).clamp(least, most);
        let step = ((piece / unit).max(1) * unit).min(bytes.max(1));
        let buffer = self.memory.slots[slot].as_ref().and_then(|it| it.device());
        let buffer = buffer.expect("the slot was reserved").clone();
        let pinned = match self.memory.pinned.take().filter(|it| it.capacity() >= step) {
            Some(pinned) => pinned,
            None => {
                let largest = buffer.context().device().profile().max_allocation;
                let roomy = (step.next_power_of_two() as u64).min(largest) as usize;
                Staging::new(buffer.context(), roomy.max(step))?
            }
        };
        Ok((self.memory.pinned.insert(pinned), buffer, step))
    }
}
