//! Finds the indices of a launch at which a program's [bounds](crate::trace::bounds) hold.

use super::source::{Outcomes, Source};
use crate::trace::bounds::{self, Bound, Inputs, Interval};
use crate::work::Work;

/// Every index whose row and column the entry point finds is below this, so a wider row is no
/// different.
const MAX_WIDTH: u64 = 1 << 31;

/// The first and the last plane, row and column. Without rows, the columns are the indices.
pub(super) type Region = [Interval; 3];

/// How a launch's indices lie in planes, rows and columns.
pub(super) struct Geometry<'a> {
    source: &'a Source,
    arguments: Vec<u64>,
    span: Interval,
    pub height: u64,
    pub width: u64,
}

impl<'a> Geometry<'a> {
    pub fn new(source: &'a Source, work: &Work<'_>) -> Self {
        let arguments = Vec::from_iter(work.scalars().into_iter().map(|(_, bits)| bits));
        let [height, width] = work.domain.height_and_width().map(|side| side as u64);
        let width = match source.program.width {
            Some(Bound::Argument(at, _)) => arguments[at],
            Some(Bound::Constant(value)) => value as u64,
            _ => width,
        };
        // The function itself fails if it divides by zero.
        let [height, width] = [height, width].map(|side| side.clamp(1, MAX_WIDTH));
        let span = [work.span().start, work.span().end - 1].map(|at| at as i128);
        Self {
            source,
            arguments,
            span,
            height,
            width,
        }
    }

    /// A box around every index of the launch.
    fn whole(&self) -> Region {
        let (height, width) = (i128::from(self.height), i128::from(self.width));
        let rows = self.span.map(|at| at / width);
        match self.source.key.signature.rank {
            _ if !self.source.has_rows() => [[0; 2], [0; 2], self.span],
            3 => [
                rows.map(|row| row / height),
                [0, height - 1],
                [0, width - 1],
            ],
            _ => [[0; 2], rows, [0, (width - 1).min(self.span[1])]],
        }
    }

    fn evaluate(&self, region @ [_, rows, columns]: Region) -> Option<Vec<Interval>> {
        let [first, last] = [0, 1].map(|end| rows[end] * i128::from(self.width) + columns[end]);
        let inputs = Inputs {
            index: [first, last].map(|at| at.clamp(self.span[0], self.span[1])),
            coordinates: region,
            arguments: &self.arguments,
            narrow: self.source.key.dialect.narrow,
        };
        bounds::evaluate(&self.source.program.bounds, &inputs)
    }

    pub fn holds_everywhere(&self) -> bool {
        self.evaluate(self.whole()).is_some()
    }

    /// A box around the middle in which the bounds hold, and the tests that have one outcome all over
    /// it. Each of its margins is at most about twice what it must be.
    pub fn interior(&self) -> Option<(Region, Outcomes)> {
        let (whole, bounds) = (self.whole(), &self.source.program.bounds);
        let mut region = whole.map(|[first, last]| {
            let margin = (last - first + 6) / 8;
            [first + margin, last - margin]
        });
        // Only an outcome that holds in most of the launch is worth a box.
        let outcomes = Vec::from_iter(
            self.evaluate(region)
                .into_iter()
                .flatten()
                .enumerate()
                .filter_map(|(at, [low, high])| {
                    (matches!(bounds[at], Bound::Test(..)) && low == high).then_some((at, low == 1))
                }),
        );
        let holds_in = |region| {
            let agrees = |all: Vec<_>| {
                outcomes
                    .iter()
                    .all(|&(at, it)| all[at] == [i128::from(it); 2])
            };
            self.evaluate(region).is_some_and(agrees)
        };
        if !holds_in(region) {
            region = whole.map(|[first, last]| [(first + last) / 2; 2]);
            holds_in(region).then_some(())?;
        }
        for (axis, end) in [(2, 0), (2, 1), (1, 0), (1, 1), (0, 0), (0, 1)] {
            let (edge, middle) = (whole[axis][end], region[axis][end]);
            let margins = [0].into_iter().chain((0..64).map(|power| 1 << power));
            for margin in margins.take_while(|&margin| margin < (middle - edge).abs()) {
                let mut wider = region;
                wider[axis][end] = edge + margin * (middle - edge).signum();
                if holds_in(wider) {
                    region = wider;
                    break;
                }
            }
        }
        if !self.source.has_rows() {
            region[2] = region[2].map(|at| at - self.span[0]);
        }
        Some((region, outcomes))
    }
}
