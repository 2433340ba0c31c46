//! Moves elements between a matrix in the host's memory and its packed form, which a device holds.

use std::ops::Range;

use anycl_core::{
    Complex64, ElementType, Field, Layout, Result, StagingBuffers, TensorRef, Triangle, narrow,
    widen, with_field,
};
use rayon::prelude::*;

/// The bytes that one task moves. A single thread is far slower than a GPU's link.
pub(super) const TASK: usize = 256 << 10;
/// The first of the two staging slots of A, of B and of the output. The second follows it.
pub(super) const SLOTS: [usize; 3] = [0, 2, 4];
/// Packed lines start on multiples of this many elements, so that no kernel repacks them.
const ALIGNMENT: usize = 16;
/// A line shorter than this would be mostly padding.
const SHORT: usize = 64;

/// The distance between packed lines of this length.
pub(super) fn padded(length: usize) -> usize {
    match length < SHORT {
        true => length,
        false => length.next_multiple_of(ALIGNMENT),
    }
}

/// The longest line whose padded length is at most `room`.
pub(super) fn longest(room: usize) -> usize {
    match room < SHORT {
        true => room,
        false => room - room % ALIGNMENT,
    }
}

/// Where a device holds one matrix like this.
pub(super) fn packed(layout: Layout) -> Layout {
    layout.item(0).offset(0).leading(padded(layout.length))
}

/// The size of a packed matrix.
pub(super) fn packed_bytes(element: ElementType, layout: Layout) -> usize {
    let elements = packed(layout).required_len().unwrap_or(usize::MAX);
    elements.saturating_mul(element.bytes())
}

/// The device's packed copy, of this type and in this slot, of a matrix `like` one on the host.
pub(super) fn in_slot<'a>(
    staging: &'a StagingBuffers<'_>,
    slot: usize,
    element: ElementType,
    like: TensorRef<'_>,
) -> TensorRef<'a> {
    (staging.matrix(slot, element, packed(like.layout))).conj_if(like.conj)
}

/// The runs of a matrix, or of one of its triangles, among some places of its packed form. Each is
/// its first place in the host's memory, and its range counted from the start of `places`.
fn runs(
    layout: Layout,
    part: Option<Triangle>,
    places: Range<usize>,
) -> impl Iterator<Item = (usize, Range<usize>)> {
    let leading = padded(layout.length);
    let part = part.map(|part| if layout.col_major { part.t() } else { part });
    (places.start / leading..places.end.div_ceil(leading)).filter_map(move |line| {
        let along = match part {
            None => 0..layout.length,
            Some(Triangle::Lower) => 0..line + 1,
            Some(Triangle::Upper) => line..layout.length,
        };
        let first = line * leading;
        let start = places.start.max(first + along.start);
        let end = places.end.min(first + along.end);
        let host = layout.offset + line * layout.leading + (start - first);
        (start < end).then(|| (host, start - places.start..end - places.start))
    })
}

/// Copies a matrix, or one of its triangles, to a slot that no queued kernel uses.
pub(super) fn upload(
    staging: &mut StagingBuffers<'_>,
    slot: usize,
    from: TensorRef<'_>,
    part: Option<Triangle>,
) -> Result<()> {
    let bytes = packed_bytes(from.element, from.layout);
    let sizes = [bytes, from.element.bytes()];
    staging.upload(slot, sizes, &mut |at, piece| gather(from, part, at, piece))
}

/// Fills `piece`, which starts at byte `at` of the packed form. Its gaps stay as they are.
fn gather(from: TensorRef<'_>, part: Option<Triangle>, at: usize, piece: &mut [u8]) {
    let size = from.element.bytes();
    (piece.par_chunks_mut(TASK).enumerate()).for_each(|(task, chunk)| {
        let first = (at + task * TASK) / size;
        for (host, run) in runs(from.layout, part, first..first + chunk.len() / size) {
            let to = &mut chunk[run.start * size..run.end * size];
            // SAFETY: the run is part of one line of the view, which nothing writes.
            to.copy_from_slice(unsafe {
                std::slice::from_raw_parts(from.host::<u8>().add(host * size), to.len())
            });
        }
    });
}

/// Sets each element that `piece` covers to the piece's value plus beta times itself, without
/// reading it when beta is 0. The piece holds the type in which the matrix is summed, and starts at
/// byte `at` of the packed form.
///
/// # Safety
/// `to` must be the caller's to write.
pub(super) unsafe fn scatter(
    to: TensorRef<'_>,
    part: Option<Triangle>,
    beta: Complex64,
    at: usize,
    piece: &[u8],
) {
    let size = to.element.sum().bytes();
    (piece.par_chunks(TASK).enumerate()).for_each(|(task, chunk)| {
        let first = (at + task * TASK) / size;
        for (host, run) in runs(to.layout, part, first..first + chunk.len() / size) {
            let sums = &chunk[run.start * size..run.end * size];
            with_field!(to.element, T => {
                // SAFETY: the run is part of one line of the view, and no other task has it.
                let line = unsafe { std::slice::from_raw_parts_mut(to.host::<T>().add(host), run.len()) };
                add(bytemuck::cast_slice(sums), beta, line);
            });
        }
    });
}

fn add<T: Field>(sums: &[T::Factor], beta: Complex64, line: &mut [T]) {
    let pairs = line.iter_mut().zip(sums);
    if beta == Complex64::ZERO {
        pairs.for_each(|(to, &sum)| *to = narrow(widen(sum)));
    } else if beta.im == 0.0 {
        // An infinite part must not meet that zero.
        pairs.for_each(|(to, &sum)| *to = narrow(widen(sum) + widen(*to) * beta.re));
    } else {
        pairs.for_each(|(to, &sum)| *to = narrow(widen(sum) + widen(*to) * beta));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_cover_each_element_once_wherever_the_places_are_cut() {
        for side in [1, 5, SHORT + 3] {
            let layout = Layout::col_major(side, side).leading(side + 2).offset(7);
            let end = packed(layout).required_len().unwrap();
            for part in [None, Some(Triangle::Lower), Some(Triangle::Upper)] {
                let mut found = Vec::new();
                for at in (0..end).step_by(13) {
                    for (host, run) in runs(layout, part, at..end.min(at + 13)) {
                        found.extend((host..).zip(run.map(|place| at + place)));
                    }
                }
                let cells = (0..side * side).map(|at| (at % side, at / side));
                let cells = cells.filter(|(row, col)| match part {
                    None => true,
                    Some(Triangle::Lower) => row >= col,
                    Some(Triangle::Upper) => row <= col,
                });
                let places = |(row, col)| [layout, packed(layout)].map(|x| x.index(0, row, col));
                assert_eq!(found, Vec::from_iter(cells.map(places).map(Into::into)));
            }
        }
    }
}
