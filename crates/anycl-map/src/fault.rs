//! What makes Rust panic, as a value.

use std::fmt;
use std::panic::Location;

use anycl_core::{Error, ErrorKind};

use crate::domain::Domain;

/// Why a function has no result.
#[derive(Clone, Copy, Debug)]
pub struct Fault {
    cause: Cause,
    place: &'static Location<'static>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Cause {
    Index {
        index: usize,
        len: usize,
    },
    Range {
        start: usize,
        end: usize,
        len: usize,
    },
    Bin {
        bin: usize,
        len: usize,
    },
    Step,
    Count,
    Zero,
    Overflow,
    Clamp,
}

impl Cause {
    /// The fault at the expression that the caller stands for.
    #[inline]
    #[track_caller]
    pub fn here(self) -> Fault {
        Fault {
            cause: self,
            place: Location::caller(),
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.cause {
            Cause::Index { index, len } => {
                write!(f, "index {index} is out of range for a length of {len}")?;
            }
            Cause::Range { start, end, len } => {
                write!(f, "{start}..{end} is not a range within a length of {len}")?;
            }
            // The engine adds into bins, so there is no place in the function to name.
            Cause::Bin { bin, len } => return write!(f, "there is no bin {bin} among {len}"),
            Cause::Step => f.write_str("a step, chunk or window of 0")?,
            Cause::Count => f.write_str("a range has more elements than a `usize` counts")?,
            Cause::Zero => f.write_str("division by zero")?,
            Cause::Overflow => f.write_str("division of the least integer by -1")?,
            Cause::Clamp => f.write_str("the bounds of `clamp` are out of order or NaN")?,
        }
        write!(f, ", at {}", self.place)
    }
}

/// The fault of one element.
#[derive(Clone, Copy, Debug)]
pub struct Failure {
    pub(crate) element: usize,
    pub(crate) fault: Fault,
}

impl Failure {
    pub(crate) fn in_kernel(self, name: &str, domain: &Domain) -> Error {
        let (element, fault) = (domain.name(self.element), self.fault);
        let message = format!("kernel `{name}` failed for element {element}: {fault}");
        Error::new(ErrorKind::Fault, message)
    }
}

/// `&values[index]`
#[inline]
#[track_caller]
pub fn index<T>(values: &[T], index: usize) -> Result<&T, Fault> {
    let len = values.len();
    match index < len {
        true => Ok(&values[index]),
        false => Err(Cause::Index { index, len }.here()),
    }
}

/// `&mut values[at]`
#[inline]
#[track_caller]
pub fn index_mut<T>(values: &mut [T], at: usize) -> Result<&mut T, Fault> {
    index(values, at)?;
    Ok(&mut values[at])
}

/// `&values[start..end]`, where a missing end is the slice's own.
#[inline]
#[track_caller]
pub fn sub_slice<T>(values: &[T], start: usize, end: Option<usize>) -> Result<&[T], Fault> {
    let (len, end) = (values.len(), end.unwrap_or(values.len()));
    match values.get(start..end) {
        Some(part) => Ok(part),
        None => Err(Cause::Range { start, end, len }.here()),
    }
}

/// The result of a marked function that is called as an ordinary one.
#[inline]
#[track_caller]
pub fn or_panic<T>(result: Result<T, Fault>) -> T {
    match result {
        Ok(value) => value,
        Err(fault) => panic!("{fault}"),
    }
}
