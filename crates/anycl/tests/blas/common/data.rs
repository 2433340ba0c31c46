//! Seeded numbers and places.

use anycl::{Complex, ElementType, Field, Layout, Primitive, VectorLayout};
use fastrand::Rng;

use super::{Placement, narrow, widen};

/// The type in which references compute.
pub type Wide = Complex<f64>;

/// Whether `T` has an imaginary part.
pub fn is_complex<T: Field>() -> bool {
    size_of::<T>() > size_of::<T::Magnitude>()
}

/// The nearest number that `T` holds.
pub fn rounded<T: Field>(value: Wide) -> Wide {
    widen(narrow::<T>(value))
}

/// A number that `T` holds, with each part between -1 and 1.
pub fn random<T: Field>(rng: &mut Rng) -> Wide {
    rounded::<T>(Wide::new(2.0 * rng.f64() - 1.0, 2.0 * rng.f64() - 1.0))
}

/// An alpha or a beta that is not near 0, and the same number for the reference.
pub fn factor<T: Field>(rng: &mut Rng) -> (T::Factor, Wide) {
    let away = if rng.bool() { 1.5 } else { -1.5 };
    let value = narrow::<T::Factor>(random::<T>(rng) + away);
    (value, widen(value))
}

/// The most by which a stored sum of `terms` products may be wrong, in any order of addition.
/// `magnitude` is the sum of the terms' absolute values.
pub fn bound<T: Field>(terms: usize, magnitude: f64) -> f64 {
    let single = 2f64.powi(-24);
    // The roundoff of sums and of the stored result, and the spacing of its smallest numbers.
    let (summed, stored, least) = match T::Magnitude::TYPE {
        ElementType::F16 => (single, 2f64.powi(-11), 2f64.powi(-24)),
        ElementType::Bf16 => (single, 2f64.powi(-8), 0.0),
        ElementType::F32 => (single, 0.0, 0.0),
        // The reference rounds as much again.
        _ => (f64::EPSILON, 0.0, 0.0),
    };
    let steps = (terms + 2) as f64 * if is_complex::<T>() { 3.0 } else { 1.0 };
    (steps * summed + stored) * magnitude + least
}

/// Where a vector lies in an array.
#[derive(Clone, Copy, Debug)]
pub struct Vector {
    /// Its elements.
    pub len: usize,
    /// The lowest place that it uses.
    pub offset: usize,
    /// BLAS's increment.
    pub step: isize,
}

impl Vector {
    /// At the start of the array, with no gaps.
    pub fn dense(len: usize) -> Self {
        let (offset, step) = (0, 1);
        Self { len, offset, step }
    }

    /// At any small offset, with any small step but 0, and most often 1.
    pub fn random(rng: &mut Rng, len: usize) -> Self {
        let offset = if rng.bool() { 0 } else { rng.usize(..10) };
        let step = rng.choice([1, 1, 1, 1, 2, 3, -1, -2]).unwrap();
        Self { len, offset, step }
    }

    /// The place of an element.
    pub fn index(&self, at: usize) -> usize {
        let steps = if self.step < 0 { self.len - 1 - at } else { at };
        self.offset + steps * self.step.unsigned_abs()
    }

    /// The place of each element.
    pub fn places(self) -> impl Iterator<Item = usize> {
        (0..self.len).map(move |at| self.index(at))
    }

    /// The same, for the library.
    pub fn layout(&self) -> VectorLayout {
        (VectorLayout::new(self.len).offset(self.offset)).step(self.step)
    }
}

/// A batch of `count` matrices in either order, half of the time with an offset and with gaps.
pub fn place(rng: &mut Rng, rows: usize, cols: usize, count: usize) -> Placement {
    let (col_major, loose) = (rng.bool(), rng.bool());
    let (lines, length) = if col_major {
        (cols, rows)
    } else {
        (rows, cols)
    };
    let mut gap = || if loose { rng.usize(..6) } else { 0 };
    let leading = length + gap();
    Placement {
        rows,
        cols,
        col_major,
        offset: gap(),
        leading,
        count,
        stride: lines * leading + gap(),
    }
}

/// The same place, for the library.
pub fn layout(of: &Placement) -> Layout {
    let layout = match of.col_major {
        true => Layout::col_major(of.rows, of.cols),
        false => Layout::row_major(of.rows, of.cols),
    };
    (layout.offset(of.offset).leading(of.leading)).batch(of.count, of.stride)
}
