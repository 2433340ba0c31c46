//! What every kind of layout knows: how much of its buffer it needs.

use std::fmt::Display;

use crate::{Error, Result};

/// A layout that can be held against the length of a buffer.
pub trait Extent: Display {
    /// One past the furthest element; 0 if there is none, and `None` if no buffer can hold it.
    fn end(&self) -> Option<usize>;

    /// Checks the rules of this kind of layout, which do not depend on a buffer.
    fn check_form(&self) -> Result<()> {
        Ok(())
    }

    /// Checks that the layout is sound and lies in a buffer of `len` elements.
    fn check(&self, len: usize) -> Result<()> {
        self.check_form()?;
        match self.end() {
            Some(end) if end <= len => Ok(()),
            Some(end) => Err(Error::invalid(format!(
                "{self} needs {end} elements, but its buffer has {len}"
            ))),
            None => Err(Error::invalid(format!("{self} is too large to address"))),
        }
    }
}
