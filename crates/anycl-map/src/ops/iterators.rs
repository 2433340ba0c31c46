//! What the loops that iterators become are made of.

use super::{Cause, Fault, KernelValue, Tracer, Val};

operations! {
    // The elements of `a..b`.
    count(a: Self, b: Self) -> [usize] {
        integers => counted(b as i128 - a as i128),
            "const $U n = a < b ? ($W)b - ($W)a : 0; FAIL_IF(n > $SIZE_MAX); return n;";
    }
    count_inclusive(a: Self, b: Self) -> [usize] {
        integers => counted(b as i128 - a as i128 + 1),
            "const $U n = ($W)b - ($W)a; FAIL_IF((a <= b) & (n >= $SIZE_MAX)); \
             return a <= b ? ($SIZE)n + 1 : 0;";
    }
    // Element `b` of a range that starts at `a`.
    advance(a: Self, b: usize) -> Self {
        integers => a.wrapping_add(b as Self), "return ($W)a + ($W)b;";
    }
    // A step, or the size of a chunk or a window.
    step(a: Self) -> [Self] {
        unsigned => if a == 0 { Err(Cause::Step.here()) } else { Ok(a) },
            "FAIL_IF(a == 0); return a | (a == 0);";
    }
}

#[inline]
#[track_caller]
fn counted(difference: i128) -> Result<usize, Fault> {
    match usize::try_from(difference.max(0)) {
        Ok(count) => Ok(count),
        Err(_) => Err(Cause::Count.here()),
    }
}

/// An array as long as another, for `map` to fill.
#[inline]
pub fn blank<T, U: KernelValue, const N: usize>(_: [T; N]) -> [U; N] {
    [U::__from_scalars(&mut || 0); N]
}

/// A type that `sum` and `product` give.
#[diagnostic::on_unimplemented(message = "a kernel cannot add up `{Self}`: use `fold`")]
pub trait Totals: KernelValue {
    /// The sum of nothing. For a float it is -0, as in Rust's own `sum`.
    const EMPTY_SUM: Self;
    const EMPTY_PRODUCT: Self;
}

macro_rules! totals {
    ($type:ident ($zero:expr, $one:expr)) => {
        impl Totals for $type {
            const EMPTY_SUM: Self = $zero;
            const EMPTY_PRODUCT: Self = $one;
        }
    };
}

each_type!(integers, totals, (0, 1));
each_type!(floats, totals, (-0.0, 1.0));
