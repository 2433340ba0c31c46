//! Prints the values of buffers, matrices and tensors.

use std::fmt::{self, Formatter};

use crate::{ElementType, Result};

/// With more elements than this, only both ends of each axis are printed.
const MOST: usize = 1000;
/// The positions that are printed at each end.
const ENDS: usize = 3;

/// Prints row-major elements in nested brackets, or else why they could not be read.
pub(crate) fn print(
    f: &mut Formatter<'_>,
    element: ElementType,
    shape: &[usize],
    bytes: Result<Vec<u8>>,
) -> fmt::Result {
    match bytes {
        Ok(bytes) if bytes.is_empty() => f.write_str("[]"),
        Ok(bytes) => {
            let elides = bytes.len() / element.bytes() > MOST;
            Printer { element, elides }.axis(f, shape, &bytes, 1)
        }
        Err(error) => write!(f, "<{error}>"),
    }
}

struct Printer {
    element: ElementType,
    elides: bool,
}

impl Printer {
    fn axis(
        &self,
        f: &mut Formatter<'_>,
        shape: &[usize],
        bytes: &[u8],
        depth: usize,
    ) -> fmt::Result {
        let Some((&size, inner)) = shape.split_first() else {
            return self.element.print(bytes, f);
        };
        let separator = match inner.len() {
            0 => ", ".to_owned(),
            lines => format!(",{}{}", "\n".repeat(lines), " ".repeat(depth)),
        };
        let skips = |at| self.elides && at >= ENDS && at + ENDS < size;
        for (at, part) in bytes.chunks(bytes.len() / size).enumerate() {
            if !skips(at) {
                f.write_str(if at == 0 { "[" } else { &separator })?;
                self.axis(f, inner, part, depth + 1)?;
            } else if at == ENDS {
                write!(f, "{separator}...")?;
            }
        }
        f.write_str("]")
    }
}
