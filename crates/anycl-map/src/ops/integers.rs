//! The methods of integers.

use super::operators::division;
use super::{Fault, KernelValue, Tracer, Val, Width, divided};

operations! {
    pow(a: Self, b: u32) -> Self {
        integers => a.wrapping_pow(b),
            "$W r = 1, x = a; for (; b; b >>= 1, x *= x) r *= b & 1 ? x : 1; return r;";
    }
    div_euclid(a: Self, b: Self) -> [Self] {
        signed => divided(a.checked_div_euclid(b), b),
            division!(signed "return q + (r >= 0 ? 0 : b < 0 ? 1 : -1);");
        unsigned => divided(a.checked_div(b), b), division!(unsigned "return a / b;");
    }
    div_ceil(a: Self, b: Self) -> [Self] {
        unsigned => divided((b != 0).then(|| a.div_ceil(b)), b),
            division!(unsigned "return a / b + (a % b != 0);");
    }
    wrapping_neg(a: Self) -> Self {
        integers => a.wrapping_neg(), "return 0 - ($W)a;";
    }
    saturating_add(a: Self, b: Self) -> Self {
        signed => a.saturating_add(b),
            "const $T r = ($W)a + ($W)b; return ((a ^ r) & (b ^ r)) >= 0 ? r : a < 0 ? $MIN : $MAX;";
        unsigned => a.saturating_add(b), "const $T r = ($W)a + ($W)b; return r < a ? $MAX : r;";
    }
    saturating_sub(a: Self, b: Self) -> Self {
        signed => a.saturating_sub(b),
            "const $T r = ($W)a - ($W)b; return ((a ^ r) & (a ^ b)) >= 0 ? r : a < 0 ? $MIN : $MAX;";
        unsigned => a.saturating_sub(b), "return a < b ? 0 : a - b;";
    }
    abs_diff: Width(a: Self, b: Self) -> (Self::Unsigned) {
        integers => a.abs_diff(b), "return a < b ? ($W)b - ($W)a : ($W)a - ($W)b;";
    }
    // OpenCL 1.1 has no `popcount`.
    count_ones(a: Self) -> u32 {
        integers => a.count_ones(),
            "const $W all = ~($W)0; $W x = ($U)a; x -= x >> 1 & all / 3; \
             x = (x & all / 5) + (x >> 2 & all / 5); x = (x + (x >> 4)) & all / 17; \
             return x * (all / 255) >> (8 * sizeof x - 8);";
    }
    leading_zeros(a: Self) -> u32 {
        integers => a.leading_zeros(), "return clz(($W)($U)a) - (8 * sizeof($W) - $BITS);";
    }
    trailing_zeros(a: Self) -> u32 {
        integers => a.trailing_zeros(),
            "const $W below = ($U)(~($W)a & (($W)a - 1)); return 8 * sizeof below - clz(below);";
    }
    rotate_left(a: Self, b: u32) -> Self {
        integers => a.rotate_left(b),
            "const $W x = ($U)a; return x << (b & ($BITS - 1)) | x >> ((0 - b) & ($BITS - 1));";
    }
    rotate_right(a: Self, b: u32) -> Self {
        integers => a.rotate_right(b),
            "const $W x = ($U)a; return x >> (b & ($BITS - 1)) | x << ((0 - b) & ($BITS - 1));";
    }
}
