//! Keeps rustc from reporting one mistake in each copy of a function.
//!
//! A copy gets an [`Open`] through a constant that evaluates only if the copy before it compiles.
//! Otherwise rustc gives the `Open` no type, and says nothing about whatever passes through it.

use anycl_core::KernelValue;

/// Compiles only for a type that a kernel can hold.
pub const fn check_type<T: KernelValue>() {}

/// No type has this. It is the bound of the `with` of a function that only other kernels can call.
#[diagnostic::on_unimplemented(
    message = "an engine cannot run this function",
    label = "write its first parameter as `usize`, or a tuple or array of two or three",
    note = "its result cannot hold a slice, and neither can a tuple, array or slice that it takes"
)]
pub trait Runnable {}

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
