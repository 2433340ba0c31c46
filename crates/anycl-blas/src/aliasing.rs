//! Finds overlaps between different buffers over the same memory.
//!
//! Rust's borrows keep an output apart from its inputs, and so does `Buffer::split` within one
//! buffer. But other code can share one `cl_mem` twice, or a buffer and a sub-buffer of it. Each
//! routine therefore checks its output here, which costs one comparison when the memory differs.

use anycl_runtime::Mem;

use crate::buffer::Storage;
use crate::raw::{Place, Raw, RawVector};
use crate::storage::Lines;
use crate::{Buffer, Error, Layout, Number, Result, overlap};

/// The memory that an operand covers.
#[derive(Clone, Copy)]
pub struct Footprint<'a> {
    /// `None` on native threads, where no memory is shared.
    mem: Option<Mem<'a>>,
    /// The bytes in an element.
    size: usize,
    places: Layout,
}

impl<'a> Footprint<'a> {
    /// These elements, which must lie in the buffer.
    pub fn new<T: Number>(buffer: &'a Buffer<T>, places: Layout) -> Self {
        let mem = match &buffer.storage {
            Storage::Host(_) => None,
            Storage::Device(buffer) => Some(buffer.mem()),
        };
        let size = size_of::<T>();
        Self { mem, size, places }
    }

    /// The places of both as bytes of one memory, if different buffers put them in the same memory.
    fn in_common_memory(&self, other: &Footprint<'_>) -> Option<[Layout; 2]> {
        let [ours, theirs] = self.mem?.aliases(other.mem?)?;
        Some([self.bytes(ours), other.bytes(theirs)])
    }

    /// Whether both have a byte in common, through different buffers.
    pub fn meets(&self, other: &Footprint<'_>) -> bool {
        (self.in_common_memory(other)).is_some_and(|[x, y]| overlap::between(&x, &y))
    }

    /// Whether both are the very same elements, through different buffers.
    pub fn coincides(&self, other: &Footprint<'_>) -> bool {
        self.in_common_memory(other).is_some_and(|[x, y]| x == y)
    }

    /// As [`meets`](Self::meets), for batches in which each offset moves one matrix or vector.
    pub fn any_meet(&self, ours: &[usize], other: &Footprint<'_>, theirs: &[usize]) -> bool {
        let common = self.in_common_memory(other);
        let Some([x, y]) = common.filter(|both| !both.iter().any(Layout::is_empty)) else {
            return false;
        };
        let other_at = |by: usize| y.offset(y.offset + by * other.size);
        // Only the items whose span meets that of one of ours are looked at.
        let search = |sorted: &[usize]| {
            ours.iter().any(|by| {
                let x = x.offset(x.offset + by * self.size);
                let span = overlap::span(&x);
                let first =
                    sorted.partition_point(|&by| overlap::span(&other_at(by)).end <= span.start);
                (sorted[first..].iter().map(|&by| other_at(by)))
                    .take_while(|y| y.offset < span.end)
                    .any(|y| overlap::between(&x, &y))
            })
        };
        overlap::with_sorted(theirs, |by| by, search)
    }

    /// Refuses this output if it meets one of the other operands.
    pub fn check_apart<'b>(
        &self,
        others: impl IntoIterator<Item = (&'b str, Footprint<'b>)>,
    ) -> Result<()> {
        match others.into_iter().find(|(_, other)| self.meets(other)) {
            Some((name, _)) => Err(refusal(name)),
            None => Ok(()),
        }
    }

    /// The layout in bytes, for a buffer that starts at the byte `start`.
    fn bytes(&self, start: usize) -> Layout {
        let (x, size) = (self.places, self.size);
        if x.is_empty() {
            return Layout::row_major(0, 0);
        }
        // The distances after a lone line or matrix are unchecked, and might overflow.
        let leading = if x.lines > 1 { x.leading } else { x.length };
        let stride = if x.count > 1 { x.stride } else { 0 };
        let matrix = Layout::row_major(x.lines, x.length * size).leading(leading * size);
        (matrix.offset(start + x.offset * size)).batch(x.count, stride * size)
    }
}

/// The error for an output that overlaps the operand `name`.
pub(crate) fn refusal(name: &str) -> Error {
    Error::invalid(format!(
        "an output overlaps {name}, because their buffers share memory"
    ))
}

impl<'a> Raw<'a> {
    pub(crate) fn footprint(&self) -> Footprint<'a> {
        let mem = match self.place {
            Place::Host(_) => None,
            Place::Device(mem) => Some(mem),
        };
        let (size, places) = (self.domain.bytes() as usize, self.layout);
        Footprint { mem, size, places }
    }

    /// Refuses this output if it meets one of the named matrices.
    pub(crate) fn check_apart(&self, others: &[(&str, Raw<'_>)]) -> Result<()> {
        (self.footprint()).check_apart(
            others
                .iter()
                .map(|(name, other)| (*name, other.footprint())),
        )
    }
}

impl<'a> RawVector<'a> {
    pub(crate) fn footprint(&self) -> Footprint<'a> {
        self.with(self.layout.places()).footprint()
    }
}

impl Raw<'_, Lines> {
    /// Whether a stored element is also one of the vector's, through different buffers. The matrix
    /// must not be empty.
    pub(crate) fn meets(&self, vector: &RawVector<'_>) -> bool {
        let (lines, vector) = (self.layout, vector.footprint());
        let meets = |places: Layout| self.with(places).footprint().meets(&vector);
        let line = |i: usize| {
            let stored = lines.stored(i..i + 1);
            Layout::row_major(1, stored.len()).offset(lines.start(i).wrapping_add(stored.start))
        };
        // One test clears most matrices, as it covers all of their lines.
        let dense = Layout::row_major(lines.count, lines.width)
            .leading(lines.leading)
            .offset(lines.origin);
        let cover = match lines.curve == 0
            && lines.leading >= lines.width
            && dense.end() == Some(lines.end)
        {
            true => dense,
            false => Layout::row_major(1, lines.end),
        };
        meets(cover) && (0..lines.count).map(line).any(meets)
    }
}
