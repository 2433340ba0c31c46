//! The memory through which the host's matrices pass, which is kept between calls.

use anycl_kernels::Domain;
use anycl_runtime::Staging;

use super::runs::{gather, packed};
use crate::executor::{Executor, Scratch};
use crate::raw::{Place, Raw};
use crate::{Backend, Layout, Result, Triangle};

/// The first piece of a transfer overlaps nothing, so there are this many.
const PIECES: usize = 8;
/// The bytes in a piece: enough to pay for a wait, and little enough to pin.
const PIECE_BYTES: [usize; 2] = [1 << 20, 16 << 20];

/// One of a room's buffers.
#[derive(Clone, Copy)]
pub(super) struct Slot {
    /// 0 for A, 1 for B and 2 for the output.
    operand: usize,
    second: bool,
}

impl Slot {
    pub const OPERANDS: [Self; 3] = [Self::first(0), Self::first(1), Self::first(2)];

    const fn first(operand: usize) -> Self {
        let second = false;
        Self { operand, second }
    }

    /// The operand's other buffer.
    pub fn other(self) -> Self {
        let second = !self.second;
        Self { second, ..self }
    }

    fn index(self) -> usize {
        2 * self.operand + usize::from(self.second)
    }
}

/// Two device buffers for each operand, and the way to them. Each grows to its largest need so far.
#[derive(Default)]
pub(crate) struct Room {
    staging: Option<Staging>,
    buffers: [Scratch; 6],
    /// Host memory in which an output waits until all of it has arrived.
    landing: Vec<u64>,
}

/// A room in use on its device.
pub(super) struct Visit<'a> {
    pub backend: &'a Backend,
    pub executor: &'a Executor,
    room: Room,
}

impl Backend {
    /// Lends the room to `work`. No lock is held meanwhile, since a thread that waits for rayon may
    /// start another call. A failure frees the room, which kernels may still be using.
    pub(super) fn visit(&self, work: impl FnOnce(&mut Visit<'_>) -> Result<()>) -> Result<()> {
        let executor = self.executor().expect("native threads need no copies");
        let mut visit = Visit {
            backend: self,
            executor,
            room: executor.swap_room(Room::default()),
        };
        work(&mut visit)?;
        executor.swap_room(visit.room);
        Ok(())
    }
}

/// The size of a packed matrix.
pub(super) fn packed_bytes(domain: Domain, layout: Layout) -> usize {
    let elements = packed(layout).end().unwrap_or(usize::MAX);
    elements.saturating_mul(domain.bytes() as usize)
}

impl Visit<'_> {
    /// Makes a slot large enough for a matrix, and gives the matrix's size in bytes.
    pub fn reserve(&mut self, slot: Slot, domain: Domain, layout: Layout) -> Result<usize> {
        let bytes = packed_bytes(domain, layout);
        let (context, target) = (self.backend.queue().context(), self.executor.target());
        // A buffer grows beyond its need only while it is small.
        let roomy = target.scratch_limit() / 8;
        self.room.buffers[slot.index()].reserve(context, bytes.max(1), roomy)?;
        Ok(bytes)
    }

    /// The packed matrix of `domain` in a slot that was reserved for it. It is otherwise `like` one
    /// in the host's memory.
    pub fn matrix(&self, slot: Slot, domain: Domain, like: Raw<'_>) -> Raw<'_> {
        let place = Place::Device(self.room.buffers[slot.index()].mem());
        let mut matrix = Raw::new(self.backend, place, domain, packed(like.layout));
        matrix.conj = like.conj;
        matrix
    }

    /// Copies a matrix, or one of its triangles, to a slot that no queued kernel uses.
    pub fn upload(&mut self, slot: Slot, from: Raw<'_>, part: Option<Triangle>) -> Result<()> {
        let bytes = self.reserve(slot, from.domain, from.layout)?;
        let step = self.step(bytes, from.domain.bytes() as usize)?;
        let staging = self.room.staging.as_mut().expect("`step` made it");
        let buffer = self.room.buffers[slot.index()].buffer();
        let fill = &mut |at, piece: &mut [u8]| gather(from, part, at, piece);
        Ok(staging.write(buffer, [bytes, step], fill)?)
    }

    /// Gives `take` the first `bytes` of a slot that no queued kernel uses, in order, in pieces that
    /// start on multiples of `unit`.
    pub fn download(
        &mut self,
        slot: Slot,
        [bytes, unit]: [usize; 2],
        take: &mut dyn FnMut(usize, &[u8]),
    ) -> Result<()> {
        let step = self.step(bytes, unit)?;
        let staging = self.room.staging.as_mut().expect("`step` made it");
        let buffer = self.room.buffers[slot.index()].buffer();
        Ok(staging.read(buffer, [bytes, step], take)?)
    }

    /// The host memory that is kept for outputs.
    pub fn landing(&mut self) -> &mut Vec<u64> {
        &mut self.room.landing
    }

    /// Gets ready for a transfer, and gives the size of its pieces: all of it, or whole `unit`s.
    fn step(&mut self, bytes: usize, unit: usize) -> Result<usize> {
        let [least, most] = PIECE_BYTES;
        let piece = (bytes / PIECES).clamp(least, most);
        let step = ((piece / unit).max(1) * unit).min(bytes.max(1));
        if (self.room.staging.as_ref()).is_none_or(|staging| staging.capacity() < step) {
            self.room.staging = None;
            let context = self.backend.queue().context();
            let largest = context.device().profile().max_allocation;
            let roomy = (step.next_power_of_two() as u64).min(largest) as usize;
            self.room.staging = Some(Staging::new(context, roomy.max(step))?);
        }
        Ok(step)
    }
}
