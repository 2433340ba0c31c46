//! Where a vector lies in a buffer.

use std::fmt;

use super::{Extent, Layout};
use crate::{Error, Result};

/// Where a vector lies in a buffer. All numbers count elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VectorLayout {
    #[doc(hidden)]
    pub len: usize,
    /// The lowest place that it uses.
    #[doc(hidden)]
    pub offset: usize,
    #[doc(hidden)]
    pub step: isize,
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
    #[doc(hidden)]
    #[inline]
    pub fn index(&self, at: usize) -> usize {
        let steps = if self.step < 0 { self.len - 1 - at } else { at };
        self.offset + steps * self.step.unsigned_abs()
    }

    /// The places that it uses, as one column in the order of their addresses.
    #[doc(hidden)]
    pub fn places(&self) -> Layout {
        let (len, step) = match self.step.unsigned_abs() {
            0 => (self.len.min(1), 1),
            step => (self.len, step),
        };
        Layout::row_major(len, 1).leading(step).offset(self.offset)
    }

    /// The place of the first element, or 0 if there is none.
    #[doc(hidden)]
    pub fn first(&self) -> usize {
        if self.len == 0 { 0 } else { self.index(0) }
    }

    /// Fails if a step of 0 repeats an element.
    #[doc(hidden)]
    pub fn check_output(&self) -> Result<()> {
        match self.step == 0 && self.len > 1 {
            true => Err(Error::invalid(format!("{self} cannot be an output"))),
            false => Ok(()),
        }
    }
}

impl Extent for VectorLayout {
    fn end(&self) -> Option<usize> {
        self.places().end()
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
