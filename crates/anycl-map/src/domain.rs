//! The indices at which a kernel is computed.

use std::ops::Range;

use anycl_core::KernelValue;

/// The indices at which a kernel is computed: a range, or a grid such as `[rows, cols]` or
/// `[planes, rows, cols]`. The elements of a grid come in row-major order.
#[derive(Clone, Debug)]
pub struct Domain {
    /// The index of each element, or in a grid its number.
    pub(crate) range: Range<usize>,
    /// The sides of a grid. A range has none.
    pub(crate) sides: Vec<usize>,
}

impl From<Range<usize>> for Domain {
    fn from(range: Range<usize>) -> Self {
        Self {
            range,
            sides: Vec::new(),
        }
    }
}

impl<const N: usize> From<[usize; N]> for Domain {
    fn from(sides: [usize; N]) -> Self {
        // A grid that is too large to count is refused when it is used.
        let range = 0..sides.into_iter().fold(1, usize::saturating_mul);
        Self {
            range,
            sides: sides.into(),
        }
    }
}

impl From<(usize, usize)> for Domain {
    fn from(sides: (usize, usize)) -> Self {
        <[usize; 2]>::from(sides).into()
    }
}

impl From<(usize, usize, usize)> for Domain {
    fn from(sides: (usize, usize, usize)) -> Self {
        <[usize; 3]>::from(sides).into()
    }
}

impl Domain {
    pub(crate) fn rank(&self) -> usize {
        self.sides.len().max(1)
    }

    /// The rows of a plane, and the columns of a row.
    pub(crate) fn height_and_width(&self) -> [usize; 2] {
        match self.sides[..] {
            [.., height, width] => [height, width],
            _ => [1, usize::MAX],
        }
    }

    /// The plane, row and column of an element. The index of a range is its column.
    pub(crate) fn locate(&self, element: usize) -> [usize; 3] {
        let [height, width] = self.height_and_width();
        [
            element / width / height,
            element / width % height,
            element % width,
        ]
    }

    /// An element's index, as a message gives it.
    pub(crate) fn name(&self, element: usize) -> String {
        match self.rank() {
            1 => element.to_string(),
            rank => format!("{:?}", &self.locate(element)[3 - rank..]),
        }
    }
}

/// The type of a kernel's first parameter.
pub trait Index: KernelValue {
    /// The number of coordinates.
    const RANK: usize;

    /// The index with the last `RANK` of these coordinates.
    fn new(plane: usize, row: usize, column: usize) -> Self;
}

macro_rules! indices {
    (|$plane:ident, $row:ident, $column:ident| $($type:ty, $rank:literal => $index:expr;)*) => {$(
        impl Index for $type {
            const RANK: usize = $rank;

            #[inline]
            #[allow(unused_variables)]
            fn new($plane: usize, $row: usize, $column: usize) -> Self {
                $index
            }
        }
    )*};
}

indices! { |plane, row, column|
    usize, 1 => column;
    (usize, usize), 2 => (row, column);
    [usize; 2], 2 => [row, column];
    (usize, usize, usize), 3 => (plane, row, column);
    [usize; 3], 3 => [plane, row, column];
}
