//! Gives each block of a schedule its place in the arena.

use crate::schedule::{Schedule, Slot};

/// Blocks start on a multiple of this many bytes, which suits every vector load.
pub const ALIGNMENT: usize = 256;

/// A schedule whose blocks have their places. Blocks that are never needed at once share memory.
pub struct Plan {
    pub schedule: Schedule,
    /// The chunk of each block, and its offset in bytes.
    pub places: Vec<(usize, usize)>,
    /// The bytes of each chunk.
    pub chunks: Vec<usize>,
}

impl Plan {
    /// No chunk is larger than `limit`, unless one block is.
    pub fn new(schedule: Schedule, limit: usize) -> Self {
        let mut lives = vec![(usize::MAX, 0); schedule.blocks.len()];
        let mut touch = |slot: &Slot, time: usize| {
            if let Some(block) = slot.block() {
                lives[block] = (lives[block].0.min(time), lives[block].1.max(time));
            }
        };
        schedule.inputs.iter().for_each(|(_, slot)| touch(slot, 0));
        for (time, step) in schedule.steps.iter().enumerate() {
            step.inputs
                .iter()
                .flatten()
                .chain([&step.output])
                .for_each(|slot| touch(slot, time));
        }
        schedule
            .outputs
            .iter()
            .for_each(|slot| touch(slot, usize::MAX));

        let mut order = Vec::from_iter(0..lives.len());
        order.sort_by_key(|&block| lives[block].0);
        // The start, the end and the last step of the blocks in each chunk, by their starts.
        let mut taken: Vec<Vec<[usize; 3]>> = Vec::new();
        let (mut places, mut chunks) = (vec![(0, 0); lives.len()], Vec::new());
        for block in order {
            let ((first, last), size) = (
                lives[block],
                schedule.blocks[block].next_multiple_of(ALIGNMENT),
            );
            let gap = |(chunk, blocks): (usize, &mut Vec<[usize; 3]>)| {
                blocks.retain(|&[_, _, last]| last >= first);
                let start = |at: usize| at.checked_sub(1).map_or(0, |before| blocks[before][1]);
                let fits = |&at: &usize| {
                    blocks
                        .get(at)
                        .map_or(limit, |next| next[0])
                        .saturating_sub(start(at))
                        >= size
                };
                (0..=blocks.len())
                    .find(fits)
                    .map(|at| (chunk, at, start(at)))
            };
            let (chunk, at, start) =
                taken
                    .iter_mut()
                    .enumerate()
                    .find_map(gap)
                    .unwrap_or((chunks.len(), 0, 0));
            if chunk == chunks.len() {
                taken.push(Vec::new());
                chunks.push(0);
            }
            taken[chunk].insert(at, [start, start + size, last]);
            (places[block], chunks[chunk]) = ((chunk, start), chunks[chunk].max(start + size));
        }
        Self {
            schedule,
            places,
            chunks,
        }
    }
}
