//! Finds overlaps between different buffers over the same memory.
//!
//! Rust's borrows keep an output apart from its inputs, and so does `Buffer::split` within one
//! buffer. But other code can share one `cl_mem` twice, or a buffer and a sub-buffer of it. Each
//! routine therefore checks its output here, which costs one comparison when the memory differs.

use crate::layout::overlap;
use crate::{Error, Layout, Lines, Result, TensorRef, VectorRef};

/// The error for an output that overlaps the operand `name`.
pub fn refusal(name: &str) -> Error {
    Error::invalid(format!(
        "an output overlaps {name}, because their buffers share memory"
    ))
}

impl<L> TensorRef<'_, L> {
    /// The bytes at which both buffers start, if they are different ones in the same memory.
    fn aliases<M>(&self, other: &TensorRef<'_, M>) -> Option<[usize; 2]> {
        (self.device_buffer()?.mem()).aliases(other.device_buffer()?.mem())
    }
}

impl TensorRef<'_> {
    /// The places of both as bytes of one memory, if different buffers put them in the same memory.
    fn in_common_memory(&self, other: &TensorRef<'_>) -> Option<[Layout; 2]> {
        let bytes = |tensor: &TensorRef<'_>, start: usize| {
            let layout = tensor.layout.in_parts(tensor.element.bytes());
            let by_rows = if layout.col_major { layout.t() } else { layout };
            by_rows.offset(start + layout.offset)
        };
        let [ours, theirs] = self.aliases(other)?;
        Some([bytes(self, ours), bytes(other, theirs)])
    }

    /// Whether both have a byte in common, through different buffers.
    pub fn meets(&self, other: &TensorRef<'_>) -> bool {
        (self.in_common_memory(other)).is_some_and(|[x, y]| overlap::between(&x, &y))
    }

    /// Whether both are the very same elements, through different buffers.
    pub fn coincides(&self, other: &TensorRef<'_>) -> bool {
        self.in_common_memory(other).is_some_and(|[x, y]| x == y)
    }

    /// As [`meets`](Self::meets), for batches in which each offset moves one matrix or vector.
    pub fn any_meet(&self, ours: &[usize], other: &TensorRef<'_>, theirs: &[usize]) -> bool {
        let common = self.in_common_memory(other);
        let Some([x, y]) = common.filter(|both| !both.iter().any(Layout::is_empty)) else {
            return false;
        };
        let other_at = |by: usize| y.offset(y.offset + by * other.element.bytes());
        // Only the items whose span meets that of one of ours are looked at.
        let search = |sorted: &[usize]| {
            ours.iter().any(|by| {
                let x = x.offset(x.offset + by * self.element.bytes());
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

    /// Checks that this output and its named inputs belong to one stream, and do not overlap.
    pub fn check_inputs(&self, inputs: &[(&str, TensorRef<'_>)]) -> Result<()> {
        inputs.iter().try_for_each(|(name, input)| {
            input.check(name, self.stream)?;
            match self.meets(input) {
                true => Err(refusal(name)),
                false => Ok(()),
            }
        })
    }
}

impl TensorRef<'_, Lines> {
    /// Whether a stored element is also one of the vector's, through different buffers. The matrix
    /// must not be empty.
    pub fn meets(&self, vector: &VectorRef<'_>) -> bool {
        let lines = self.layout;
        let meets = |places: Layout| self.with(places).meets(&vector.places());
        let line = |i: usize| {
            let stored = lines.stored(i..i + 1);
            Layout::row_major(1, stored.len()).offset(lines.start(i).wrapping_add(stored.start))
        };
        self.aliases(vector).is_some()
            && match lines.dense() {
                Some(dense) => meets(dense),
                None => {
                    meets(Layout::row_major(1, lines.end)) && (0..lines.count).map(line).any(meets)
                }
            }
    }
}
