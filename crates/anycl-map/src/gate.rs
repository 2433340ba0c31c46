//! Keeps rustc from reporting one mistake in each copy of a function.
//!
//! A copy gets an [`Open`] through a constant that evaluates only if the copy before it compiles.
//! Otherwise rustc gives the `Open` no type, and says nothing about whatever passes through it.

/// Implemented for `[(); 0]`, where the 0 is that constant.
pub trait Gate {
    /// Always [`Open`].
    type Open;
    /// Its value.
    const OPEN: Self::Open;
}

impl Gate for [(); 0] {
    type Open = Open;
    const OPEN: Open = Open;
}

/// Shows that the copies so far have compiled.
#[derive(Clone, Copy)]
pub struct Open;

impl Open {
    /// Gives the value back.
    #[inline(always)]
    pub fn pass<T>(self, value: T) -> T {
        value
    }
}
