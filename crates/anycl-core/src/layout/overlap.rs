//! Whether layouts share an element. The answers are exact, so matrices may interleave.
//!
//! Every layout here must have passed `Layout::check`.

use std::cell::Cell;
use std::ops::Range;

use super::{Extent, Layout};
use crate::{Error, Result};

thread_local! {
    /// Room in which offsets that come in no order are sorted.
    static SORTED: Cell<Vec<usize>> = const { Cell::new(Vec::new()) };
}

/// Refuses an output whose matrices share an element. It must lie inside its buffer.
pub fn check_output(output: &Layout) -> Result<()> {
    match within(output) {
        true => Err(Error::invalid(format!(
            "the output's matrices overlap: {output}"
        ))),
        false => Ok(()),
    }
}

/// Whether two matrices of one batch share an element.
fn within(layout: &Layout) -> bool {
    if layout.is_empty() {
        return false;
    }
    let matrix = Matrix::first(layout);
    (1..layout.count as i128)
        .map(|item| item * layout.stride as i128)
        .take_while(|&shift| shift < matrix.span())
        .any(|shift| matrix.meets(matrix.shifted(shift)))
}

/// Shows `look` the offsets in the order of their keys.
pub fn with_sorted<K: Ord, R>(
    offsets: &[usize],
    key: impl Fn(usize) -> K,
    look: impl FnOnce(&[usize]) -> R,
) -> R {
    // A thread that is ending may have lost its room.
    let mut sorted = SORTED.try_with(Cell::take).unwrap_or_default();
    offsets.clone_into(&mut sorted);
    sorted.sort_unstable_by_key(|&offset| key(offset));
    let seen = look(&sorted);
    let _ = SORTED.try_with(|room| room.set(sorted));
    seen
}

/// Two offsets at which copies of one matrix, which is not empty, share an element.
pub fn among(matrix: &Layout, offsets: &[usize]) -> Option<(usize, usize)> {
    let (span, leading, length) = (span(matrix).len(), matrix.leading, matrix.length);
    if offsets.is_sorted_by(|x, y| x + span <= *y) {
        return None;
    }
    let search = |sorted: &[usize]| {
        sorted.iter().enumerate().find_map(|(at, &x)| {
            let mut later = &sorted[at + 1..];
            while let Some(&y) = later.first().filter(|&&y| y - x < span) {
                let place = (y - x) % leading;
                if place < length || leading - place < length {
                    return Some((x, y));
                }
                // Its first line lies in a gap. So do all that end before the next line.
                let last = y + (leading - place - length);
                later = &later[later.partition_point(|&y| y <= last)..];
            }
            None
        })
    };
    with_sorted(offsets, |offset| offset, search)
}

/// The places from a layout's first element to its last.
pub fn span(layout: &Layout) -> Range<usize> {
    let end = layout.end().unwrap_or(usize::MAX);
    layout.offset.min(end)..end
}

/// Whether two layouts share an element.
pub fn between(x: &Layout, y: &Layout) -> bool {
    let before = |x: &Layout, y: &Layout| x.end().is_some_and(|end| end <= y.offset);
    if x.is_empty() || y.is_empty() || before(x, y) || before(y, x) {
        return false;
    }
    let meet = |shift| Matrix::first(x).meets(Matrix::first(y).shifted(shift));
    let steps = |layout: &Layout| match layout.stride {
        0 => (1, 0),
        stride => (layout.count as i128, stride as i128),
    };
    let ((x_count, x_stride), (y_count, y_stride)) = (steps(x), steps(y));
    if x_stride == y_stride {
        return (1 - x_count..y_count).any(|apart| meet(apart * x_stride));
    }
    // Only the matrices of `y` whose span meets that of the one of `x` are looked at.
    let (first, other) = (Matrix::first(x), Matrix::first(y));
    (0..x_count).any(|i| {
        let start = first.start + i * x_stride - other.start;
        let before = |place: i128| match y_stride {
            0 => i128::from(place > 0),
            _ => ((place - 1).div_euclid(y_stride) + 1).clamp(0, y_count),
        };
        (before(start - other.span() + 1)..before(start + first.span()))
            .any(|j| meet(j * y_stride - i * x_stride))
    })
}

#[derive(Clone, Copy)]
struct Matrix {
    start: i128,
    lines: i128,
    length: i128,
    leading: i128,
}

impl Matrix {
    fn first(layout: &Layout) -> Self {
        Self {
            start: layout.offset as i128,
            lines: layout.lines as i128,
            length: layout.length as i128,
            leading: layout.leading as i128,
        }
    }

    fn shifted(self, by: i128) -> Self {
        Self {
            start: self.start + by,
            ..self
        }
    }

    fn span(self) -> i128 {
        (self.lines - 1) * self.leading + self.length
    }

    /// Whether one of the lines has an element among the `length` that begin at `start`.
    fn touches(self, start: i128, length: i128) -> bool {
        let first = ((start - self.start - self.length).div_euclid(self.leading) + 1).max(0);
        first < self.lines && self.start + first * self.leading < start + length
    }

    fn meets(self, other: Self) -> bool {
        if self.leading == other.leading {
            // Only the difference between two lines' numbers matters.
            let differences = Self {
                start: self.start - (other.lines - 1) * self.leading,
                lines: self.lines + other.lines - 1,
                ..self
            };
            return differences.touches(other.start, other.length);
        }
        self.touches(other.start, other.span())
            && (0..other.lines)
                .any(|line| self.touches(other.start + line * other.leading, other.length))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    fn random(rng: &mut fastrand::Rng) -> (Layout, Vec<usize>) {
        let (rows, cols) = (rng.usize(0..4), rng.usize(0..4));
        let layout = Layout::row_major(rows, cols)
            .leading(cols + rng.usize(0..6))
            .offset(rng.usize(0..12))
            .batch(rng.usize(0..4), rng.usize(0..12));
        let places = (0..layout.count * rows * cols)
            .map(|at| layout.index(at / cols / rows, at / cols % rows, at % cols));
        (layout, places.collect())
    }

    /// Comparing every pair would take hours.
    #[test]
    fn long_batches_with_different_strides_may_interleave() {
        let input = Layout::row_major(2, 2).batch(1 << 20, 8);
        assert!(!between(
            &input,
            &input.item(0).offset(4).batch(1 << 20, 16)
        ));
    }

    #[test]
    fn answers_match_a_listing_of_every_element() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..50_000 {
            let ((x, xs), (y, ys)) = (random(&mut rng), random(&mut rng));
            let distinct: HashSet<_> = xs.iter().collect();
            assert_eq!(within(&x), distinct.len() < xs.len(), "{x}");
            let shared = ys.iter().any(|place| distinct.contains(place));
            assert_eq!(between(&x, &y), shared, "{x} and {y}");
        }
    }

    #[test]
    fn a_list_of_offsets_matches_a_comparison_of_every_pair() {
        let mut rng = fastrand::Rng::with_seed(2);
        for _ in 0..50_000 {
            let matrix = random(&mut rng).0.item(0);
            if matrix.is_empty() {
                continue;
            }
            let offsets = Vec::from_iter((0..rng.usize(..6)).map(|_| rng.usize(..30)));
            let meet = |(x, y)| between(&matrix.offset(x), &matrix.offset(y));
            let meets_earlier = |at: usize| offsets[..at].iter().any(|&x| meet((x, offsets[at])));
            let expected = (0..offsets.len()).any(meets_earlier).then_some(true);
            let found = among(&matrix, &offsets).map(meet);
            assert_eq!(found, expected, "{matrix} at {offsets:?}");
        }
    }
}
