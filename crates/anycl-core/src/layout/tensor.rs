//! Where a tensor of any rank lies in a buffer.

use std::fmt;
use std::ops::Range;

use super::{Extent, Layout};

/// One axis of a tensor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Axis {
    /// The number of positions along it.
    pub size: usize,
    /// The distance between them. It is 0 where the tensor is broadcast, and may be negative.
    pub stride: isize,
}

impl Axis {
    /// An axis of one position.
    pub const ONE: Self = Self::new(1, 0);

    /// An axis. The stride of one position means nothing, and becomes 0.
    pub const fn new(size: usize, stride: isize) -> Self {
        let stride = if size > 1 { stride } else { 0 };
        Self { size, stride }
    }
}

/// The place of a tensor's first element, and its axes, slowest first. `A` holds the axes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TensorLayout<A = Vec<Axis>> {
    /// The place of the element whose indices are all 0.
    pub offset: usize,
    /// The axes.
    pub axes: A,
}

impl TensorLayout {
    /// A row-major tensor at the start of a buffer, with no gaps. `None` if it is too large.
    pub fn contiguous(shape: &[usize]) -> Option<Self> {
        let (mut axes, mut stride) = (vec![Axis::ONE; shape.len()], 1isize);
        for (axis, &size) in axes.iter_mut().zip(shape).rev() {
            *axis = Axis::new(size, stride);
            stride = stride.checked_mul(size.max(1).try_into().ok()?)?;
        }
        Some(Self { offset: 0, axes })
    }
}

impl TensorLayout {
    /// The layout whose axis i is this one's axis `order[i]`.
    #[must_use]
    pub fn permuted(&self, order: &[usize]) -> Self {
        self.with(order.iter().map(|&axis| self.axes[axis]).collect())
    }

    /// The same elements, in row-major order, in another shape. `None` unless strides can say that.
    pub fn reshaped(&self, shape: &[usize]) -> Option<Self> {
        if self.is_empty() {
            return Some(self.with(Self::contiguous(shape)?.axes));
        }
        let mut runs = merge_axes(self.axes.iter().map(|&axis| [axis]));
        let (mut axes, mut left) = (vec![Axis::ONE; shape.len()], Axis::ONE);
        for (axis, &size) in axes
            .iter_mut()
            .zip(shape)
            .rev()
            .filter(|(_, size)| **size != 1)
        {
            if left.size == 1 {
                [left] = runs.pop()?;
            }
            if left.size.checked_rem(size)? != 0 {
                return None;
            }
            *axis = Axis::new(size, left.stride);
            left = Axis::new(left.size / size, left.stride.wrapping_mul(size as isize));
        }
        (runs.is_empty() && left.size == 1).then(|| self.with(axes))
    }

    /// The layout repeated to fill a shape, by NumPy's rules. `None` if it does not fit them.
    pub fn broadcast(&self, shape: &[usize]) -> Option<Self> {
        let missing = std::iter::repeat_n(&Axis::ONE, shape.len().checked_sub(self.axes.len())?);
        let axes = missing.chain(&self.axes).zip(shape).map(|(own, &size)| {
            (own.size == size || own.size == 1).then(|| Axis::new(size, own.stride))
        });
        Some(self.with(axes.collect::<Option<_>>()?))
    }

    /// Keeps `count` positions along one axis, which must exist, from `start` on in steps of `step`.
    #[must_use]
    pub fn stepped(&self, axis: usize, start: usize, step: isize, count: usize) -> Self {
        let mut layout = self.clone().narrow(axis, start..start + count.min(1));
        layout.axes[axis] = Axis::new(count, self.axes[axis].stride.wrapping_mul(step));
        layout
    }
}

impl From<Layout> for TensorLayout<[Axis; 3]> {
    fn from(layout: Layout) -> Self {
        let (down, across) = layout.strides();
        let sizes = [layout.count, layout.rows(), layout.cols()];
        let strides = [layout.stride, down, across];
        let axes = [0, 1, 2].map(|at| Axis::new(sizes[at], strides[at] as isize));
        let offset = layout.offset;
        Self { offset, axes }
    }
}

impl<A: AsRef<[Axis]>> TensorLayout<A> {
    /// The same offset with other axes.
    pub fn with<B>(&self, axes: B) -> TensorLayout<B> {
        let offset = self.offset;
        TensorLayout { offset, axes }
    }

    /// The size of each axis.
    pub fn shape(&self) -> Vec<usize> {
        self.axes.as_ref().iter().map(|axis| axis.size).collect()
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        let sizes = self.axes.as_ref().iter().map(|axis| axis.size);
        sizes.fold(1, usize::saturating_mul)
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether the elements follow each other in row-major order with no gaps.
    pub fn is_contiguous(&self) -> bool {
        let merged = merge_axes(self.axes.as_ref().iter().map(|&axis| [axis]));
        self.is_empty() || matches!(merged[..], [] | [[Axis { stride: 1, .. }]])
    }

    /// The place of the element with these indices, which must exist.
    #[inline]
    pub fn index(&self, indices: &[usize]) -> usize {
        let pairs = indices.iter().zip(self.axes.as_ref());
        let steps = pairs.map(|(&at, axis)| at as isize * axis.stride);
        self.offset.wrapping_add_signed(steps.sum())
    }

    /// The place of the element that is number `at` in row-major order.
    pub fn nth(&self, mut at: usize) -> usize {
        (self.axes.as_ref().iter().rev()).fold(self.offset, |place, axis| {
            let index = at % axis.size;
            at /= axis.size;
            place.wrapping_add_signed(index as isize * axis.stride)
        })
    }

    /// Keeps these positions, which must exist, along one axis.
    #[must_use]
    pub fn narrow(mut self, axis: usize, range: Range<usize>) -> Self
    where
        A: AsMut<[Axis]>,
    {
        let axis = &mut self.axes.as_mut()[axis];
        let skipped = if range.is_empty() { 0 } else { range.start };
        self.offset = (self.offset).wrapping_add_signed(skipped as isize * axis.stride);
        *axis = Axis::new(range.len(), axis.stride);
        self
    }

    /// Up to three axes as a batch of matrices, if BLAS can describe them.
    pub fn as_matrices(&self) -> Option<Layout> {
        let (axes, mut three) = (self.axes.as_ref(), [Axis::ONE; 3]);
        three[3usize.checked_sub(axes.len())?..].copy_from_slice(axes);
        let [batch, rows, cols] = three;
        if self.is_empty() {
            return Some(Layout::row_major(rows.size, cols.size).batch(batch.size, 0));
        }
        let by_rows = |lines: Axis, along: Axis| {
            let leading = match lines.size {
                1 => along.size,
                _ => lines.stride.try_into().ok()?,
            };
            let fits = (along.size == 1 || along.stride == 1) && leading >= along.size;
            fits.then(|| Layout::row_major(lines.size, along.size).leading(leading))
        };
        let matrix = by_rows(rows, cols).or_else(|| Some(by_rows(cols, rows)?.t()))?;
        let stride = batch.stride.try_into().ok()?;
        Some(matrix.offset(self.offset).batch(batch.size, stride))
    }
}

impl<A: AsRef<[Axis]>> Extent for TensorLayout<A> {
    fn end(&self) -> Option<usize> {
        if self.is_empty() {
            return Some(0);
        }
        let (mut first, mut last) = (self.offset, self.offset);
        for axis in self.axes.as_ref() {
            let span = (axis.size - 1).checked_mul(axis.stride.unsigned_abs())?;
            match axis.stride < 0 {
                true => first = first.checked_sub(span)?,
                false => last = last.checked_add(span)?,
            }
        }
        last.checked_add(1)
    }
}

impl<A: AsRef<[Axis]>> fmt::Display for TensorLayout<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a tensor of shape {:?}", self.shape())
    }
}

/// The fewest axes that walk `N` tensors of one shape in the same order as the given axes do.
pub fn merge_axes<const N: usize>(axes: impl IntoIterator<Item = [Axis; N]>) -> Vec<[Axis; N]> {
    let mut merged: Vec<[Axis; N]> = Vec::new();
    for inner in axes.into_iter().filter(|axes| axes[0].size != 1) {
        let continues = |(outer, inner): (&Axis, &Axis)| {
            inner.stride.checked_mul(inner.size as isize) == Some(outer.stride)
        };
        match merged.last_mut() {
            Some(outer) if outer.iter().zip(&inner).all(continues) => {
                let size = outer[0].size * inner[0].size;
                *outer = inner.map(|axis| Axis { size, ..axis });
            }
            _ => merged.push(inner),
        }
    }
    merged
}
