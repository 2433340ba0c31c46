//! `usize` and `isize` in 32 bits.
//!
//! They have the host's width in a kernel, but GPUs pay dearly for 64 bits, and some have none. So
//! a launch first runs a program in which they have 32, and which counts any result outside the
//! range of `i32` as a fault. If the host then finds no fault there, the launch runs again in 64
//! bits. A call that does not wait cannot run again, so it is narrow only where the
//! [bounds](super::bounds) prove that to be enough.
//!
//! Keeping `usize` below 2³¹ makes the sign of a sum or difference its whole test.

use crate::types::Class;

/// The test of an operation whose result always fits.
pub(super) const NEVER: &str = "0";

/// OpenCL C whose top bit is set if an operation's result does not fit. `None` means that the
/// program needs 64 bits from the start.
pub(super) fn overflow(operation: &str, class: Class) -> Option<&'static str> {
    use Class::{Signed, Unsigned};
    Some(match (operation, class) {
        ("eq" | "ne" | "lt" | "le" | "gt" | "ge" | "min" | "max" | "clamp" | "signum", _)
        | ("bitand" | "bitor" | "bitxor" | "step", _)
        // These test their own results.
        | ("count" | "count_inclusive", _)
        // `i32::MIN / -1` is a fault of its own.
        | ("div" | "rem" | "div_euclid" | "rem_euclid" | "div_ceil", _)
        | ("not", Signed)
        | ("saturating_sub" | "abs_diff", Unsigned) => NEVER,
        ("add" | "saturating_add" | "advance", Unsigned) => "a + b",
        ("sub", Unsigned) => "a - b",
        ("mul", Unsigned) => "a * b | (0 - HIGH_PRODUCT(a, b))",
        ("shl", Unsigned) => "a << b | -((b > 31) | (a << b >> b != a))",
        ("add" | "advance", Signed) => "(a ^ ((uint)a + b)) & (b ^ ((uint)a + b))",
        ("sub", Signed) => "(a ^ ((uint)a - b)) & (a ^ b)",
        ("mul", Signed) => "-(mul_hi(a, b) != (int)((uint)a * b) >> 31)",
        ("shl", Signed) => "-((b > 31) | ((int)((uint)a << b) >> b != a))",
        ("neg" | "abs", Signed) => "-(a == $MIN)",
        ("abs_diff", Signed) => "a < b ? (uint)b - a : (uint)a - b",
        ("shr", _) => "-(b > 31)",
        _ => return None,
    })
}
