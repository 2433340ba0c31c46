//! Vectors borrowed from buffers.

use std::fmt;
use std::marker::PhantomData;

use crate::raw::RawVector;
use crate::{Buffer, Error, Field, Layout, Result, overlap};

/// Where a vector lies in a buffer. All numbers count elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VectorLayout {
    pub(crate) len: usize,
    /// The lowest place that it uses.
    pub(crate) offset: usize,
    pub(crate) step: isize,
}

impl VectorLayout {
    /// `len` elements at the start of the buffer, with no gaps.
    pub const fn new(len: usize) -> Self {
        Self {
            len,
            offset: 0,
            step: 1,
        }
    }

    /// Puts the element with the lowest address here.
    #[must_use]
    pub const fn offset(self, offset: usize) -> Self {
        Self { offset, ..self }
    }

    /// Puts elements this far apart: BLAS's increment. With a negative step the vector runs
    /// backwards and ends at the offset. An input may have a step of 0.
    #[must_use]
    pub const fn step(self, step: isize) -> Self {
        Self { step, ..self }
    }

    /// The place of an element in its buffer. The layout must have passed its check.
    pub(crate) fn index(&self, at: usize) -> usize {
        let steps = if self.step < 0 { self.len - 1 - at } else { at };
        self.offset + steps * self.step.unsigned_abs()
    }

    /// The places that it uses, as one column in the order of their addresses.
    pub(crate) fn places(&self) -> Layout {
        let (len, step) = match self.step.unsigned_abs() {
            0 => (self.len.min(1), 1),
            step => (self.len, step),
        };
        Layout::row_major(len, 1).leading(step).offset(self.offset)
    }

    /// Checks that it lies in a buffer of `len` elements.
    pub(crate) fn check(&self, len: usize) -> Result<()> {
        match self.places().end() {
            Some(end) if end <= len => Ok(()),
            Some(end) => Err(Error::invalid(format!(
                "{self} needs {end} elements, but its buffer has {len}"
            ))),
            None => Err(Error::invalid(format!("{self} is too large to address"))),
        }
    }
}

impl fmt::Display for VectorLayout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a vector of {}", self.len)?;
        if self.offset != 0 {
            write!(f, " at offset {}", self.offset)?;
        }
        if self.step != 1 {
            write!(f, " with step {}", self.step)?;
        }
        Ok(())
    }
}

/// A vector that an operation reads.
#[derive(Clone, Copy)]
pub struct VectorView<'a, T: Field> {
    pub(crate) raw: RawVector<'a>,
    element: PhantomData<T>,
}

/// A vector that an operation writes. No element appears in it twice, or in any other view.
#[derive(Debug)]
pub struct VectorViewMut<'a, T: Field>(pub(crate) VectorView<'a, T>);

impl<'a, T: Field> VectorView<'a, T> {
    pub(crate) fn new(raw: RawVector<'a>) -> Self {
        let element = PhantomData;
        Self { raw, element }
    }

    /// The complex conjugate, which for a real type is the same vector. Nothing is moved.
    #[must_use]
    pub fn conj(self) -> Self {
        Self::new(self.raw.conj())
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.raw.layout.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

impl<T: Field> VectorViewMut<'_, T> {
    /// The vector as an input, for a while.
    pub fn view(&self) -> VectorView<'_, T> {
        self.0
    }

    /// The vector as an output, for a while.
    pub fn view_mut(&mut self) -> VectorViewMut<'_, T> {
        VectorViewMut(self.0)
    }
}

impl<T: Field> fmt::Debug for VectorView<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "VectorView<{}>({})", T::NAME, self.raw.layout)
    }
}

impl<T: Field> Buffer<T> {
    /// The whole buffer as a vector, to read.
    pub fn as_vector(&self) -> VectorView<'_, T> {
        VectorView::new(self.erase(VectorLayout::new(self.len())))
    }

    /// The whole buffer as a vector, to write.
    pub fn as_vector_mut(&mut self) -> VectorViewMut<'_, T> {
        let layout = VectorLayout::new(self.len());
        VectorViewMut(VectorView::new(self.erase_mut(layout)))
    }

    /// A vector in the buffer, to read. Fails unless it lies inside the buffer.
    pub fn vector(&self, layout: VectorLayout) -> Result<VectorView<'_, T>> {
        layout.check(self.len())?;
        Ok(VectorView::new(self.erase(layout)))
    }

    /// A vector in the buffer, to write. Fails also if a step of 0 repeats an element.
    pub fn vector_mut(&mut self, layout: VectorLayout) -> Result<VectorViewMut<'_, T>> {
        let [vector] = self.vectors_mut([layout])?;
        Ok(vector)
    }

    /// Several vectors in the buffer, to write. They may interleave, but share no element.
    pub fn vectors_mut<const N: usize>(
        &mut self,
        layouts: [VectorLayout; N],
    ) -> Result<[VectorViewMut<'_, T>; N]> {
        for (at, layout) in layouts.iter().enumerate() {
            layout.check(self.len())?;
            if layout.step == 0 && layout.len > 1 {
                return Err(Error::invalid(format!("{layout} cannot be an output")));
            }
            let meets = |other: &&VectorLayout| overlap::between(&other.places(), &layout.places());
            if let Some(other) = layouts[..at].iter().find(meets) {
                return Err(Error::invalid(format!("{layout} overlaps {other}")));
            }
        }
        let raw = self.erase_mut(());
        Ok(layouts.map(|layout| VectorViewMut(VectorView::new(raw.with(layout)))))
    }
}
