//! The operators, and the methods that integers and floats share.

use super::{Cause, Fault, KernelValue, Tracer, Val, divided};

/// OpenCL C that sets `b` to 1 unless it can divide `a`. For signed types it also finds the quotient
/// `q` and remainder `r`. With `?:` in place of the bit operations, `i8` crashes Mesa's compiler.
macro_rules! division {
    (signed $body:literal) => {
        concat!(
            "const int no = (b == 0) | ((a == $MIN) & (b == -1)); FAIL_IF(no); ",
            "b = (b & (no - 1)) | no; const $T q = a / b, r = a % b; ",
            $body
        )
    };
    (unsigned $body:literal) => {
        concat!("FAIL_IF(b == 0); b |= b == 0; ", $body)
    };
}
pub(super) use division;

macro_rules! comparisons {
    ($($name:ident $operator:tt)*) => {
        operations! {$(
            $name(a: Self, b: Self) -> bool {
                integers | floats | bool => a.$name(&b),
                    concat!("return a ", stringify!($operator), " b;");
            }
        )*}
    };
}

comparisons!(eq == ne != lt < le <= gt > ge >=);

operations! {
    add(a: Self, b: Self) -> Self {
        integers => a.wrapping_add(b), "return ($W)a + ($W)b;";
        floats => a + b, "return a + b;";
    }
    sub(a: Self, b: Self) -> Self {
        integers => a.wrapping_sub(b), "return ($W)a - ($W)b;";
        floats => a - b, "return a - b;";
    }
    mul(a: Self, b: Self) -> Self {
        integers => a.wrapping_mul(b), "return ($W)a * ($W)b;";
        floats => a * b, "return a * b;";
    }
    div(a: Self, b: Self) -> [Self] {
        signed => divided(a.checked_div(b), b), division!(signed "return q;");
        unsigned => divided(a.checked_div(b), b), division!(unsigned "return a / b;");
        floats => Ok(a / b), "return a / b;";
    }
    rem(a: Self, b: Self) -> [Self] {
        signed => divided(a.checked_rem(b), b), division!(signed "return r;");
        unsigned => divided(a.checked_rem(b), b), division!(unsigned "return a % b;");
        floats => Ok(a % b), "return fmod(a, b);";
    }
    neg(a: Self) -> Self {
        signed => a.wrapping_neg(), "return 0 - ($W)a;";
        floats => -a, "return -a;";
    }
    not(a: Self) -> Self {
        integers => !a, "return ~a;";
        bool => !a, "return !a;";
    }
    bitand(a: Self, b: Self) -> Self {
        integers | bool => a & b, "return a & b;";
    }
    bitor(a: Self, b: Self) -> Self {
        integers | bool => a | b, "return a | b;";
    }
    bitxor(a: Self, b: Self) -> Self {
        integers | bool => a ^ b, "return a ^ b;";
    }
    shl(a: Self, b: u32) -> Self {
        integers => a.wrapping_shl(b), "return ($W)a << (b & ($BITS - 1));";
    }
    shr(a: Self, b: u32) -> Self {
        integers => a.wrapping_shr(b), "return a >> (b & ($BITS - 1));";
    }

    // Rust leaves open which zero `min` and `max` give, so the host does not use its own.
    min(a: Self, b: Self) -> Self {
        integers => Ord::min(a, b), "return b < a ? b : a;";
        floats => if b < a || a.is_nan() { b } else { a }, "return (b < a) | (a != a) ? b : a;";
    }
    max(a: Self, b: Self) -> Self {
        integers => Ord::max(a, b), "return b > a ? b : a;";
        floats => if b > a || a.is_nan() { b } else { a }, "return (b > a) | (a != a) ? b : a;";
    }
    clamp(a: Self, b: Self, c: Self) -> [Self] {
        integers | floats => if b <= c { Ok(a.clamp(b, c)) } else { Err(Cause::Clamp.here()) },
            "FAIL_IF(!(b <= c)); return a < b ? b : a > c ? c : a;";
    }
    abs(a: Self) -> Self {
        signed => a.wrapping_abs(), "return a < 0 ? 0 - ($W)a : ($W)a;";
        floats => a.abs(), "return fabs(a);";
    }
    signum(a: Self) -> Self {
        signed => a.signum(), "return ($T)(a > 0) - ($T)(a < 0);";
        floats => a.signum(), "return a != a ? a : copysign(($T)1, a);";
    }
    rem_euclid(a: Self, b: Self) -> [Self] {
        signed => divided(a.checked_rem_euclid(b), b),
            division!(signed "return r >= 0 ? r : b < 0 ? r - b : r + b;");
        unsigned => divided(a.checked_rem(b), b), division!(unsigned "return a % b;");
        floats => Ok(a.rem_euclid(b)), "const $T r = fmod(a, b); return r < 0 ? r + fabs(b) : r;";
    }
}
