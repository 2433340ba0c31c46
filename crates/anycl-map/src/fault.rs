//! What makes Rust panic, as a value.

use std::fmt;
use std::panic::Location;

use anycl_core::{Error, ErrorKind};

/// Why a function has no result.
#[derive(Clone, Copy, Debug)]
pub struct Fault {
    cause: Cause,
    place: &'static Location<'static>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Cause {
    Index { index: usize, len: usize },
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
    pub(crate) fn in_kernel(self, name: &str) -> Error {
        let Self { element, fault } = self;
        let message = format!("kernel `{name}` failed for element {element}: {fault}");
        Error::new(ErrorKind::Fault, message)
    }
}

/// `values[index]`.
#[inline]
#[track_caller]
pub fn index<T: Copy>(values: &[T], index: usize) -> Result<T, Fault> {
    let len = values.len();
    match index < len {
        true => Ok(values[index]),
        false => Err(Cause::Index { index, len }.here()),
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
