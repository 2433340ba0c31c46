//! A wrong element of a product, and the reason for it.

use std::fmt;

use anycl::ElementType;

/// An element that is too far from its reference.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("C[{row}, {col}] {fault}")]
pub struct Mismatch {
    /// The element's row.
    pub row: usize,
    /// The element's column.
    pub col: usize,
    /// What is wrong with it.
    pub fault: Fault,
}

/// What is wrong with an element. It prints as the rest of a sentence that names the element.
#[derive(Clone, Copy, Debug)]
pub struct Fault {
    pub(super) found: f64,
    pub(super) expected: f64,
    pub(super) cause: Option<Cause>,
}

/// A limit of a type's range that explains a wrong element.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Cause {
    ResultOverflow(ElementType),
    ResultUnderflow(ElementType),
    SumOverflow(ElementType),
    TermUnderflow(ElementType),
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "is {:e}, but should be ", self.found)?;
        match self.cause {
            Some(Cause::ResultOverflow(_)) if !self.expected.is_finite() => write!(f, "a number"),
            Some(_) => write!(f, "{:.4e}", self.expected),
            None => write!(f, "{:e}", self.expected),
        }?;
        match self.cause {
            Some(Cause::ResultOverflow(of)) => write!(f, ", which is too large for {of}"),
            Some(Cause::ResultUnderflow(of)) => write!(f, ", which is too small for {of}"),
            Some(Cause::SumOverflow(of)) => write!(f, ": a partial sum overflowed {of}"),
            Some(Cause::TermUnderflow(of)) => write!(f, ": its terms underflowed {of}"),
            None => Ok(()),
        }
    }
}
