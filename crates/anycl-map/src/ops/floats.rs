//! The methods of floats.

use super::{KernelValue, Tracer, Val, Width};

/// Methods that are one built-in function of OpenCL C.
macro_rules! built_in {
    ($($name:ident($($other:ident),*) $c:ident)*) => {
        operations! {$(
            $name(a: Self $(, $other: Self)*) -> Self {
                floats => a.$name($($other),*),
                    concat!("return ", stringify!($c), "(a", $(", ", stringify!($other),)* ");");
            }
        )*}
    };
}

built_in! {
    floor() floor  ceil() ceil  round() round  round_ties_even() rint  trunc() trunc
    copysign(b) copysign  mul_add(b, c) fma  sqrt() sqrt  cbrt() cbrt  hypot(b) hypot  powf(b) pow
    exp() exp  exp2() exp2  exp_m1() expm1  ln() log  log2() log2  log10() log10  ln_1p() log1p
    sin() sin  cos() cos  tan() tan  asin() asin  acos() acos  atan() atan  atan2(b) atan2
    sinh() sinh  cosh() cosh  tanh() tanh  to_degrees() degrees  to_radians() radians
}

operations! {
    erf(a: Self) -> Self {
        floats => libm::Libm::<Self>::erf(a), "return erf(a);";
    }
    rsqrt(a: Self) -> Self {
        floats => a.sqrt().recip(), "return rsqrt(a);";
    }
    fract(a: Self) -> Self {
        floats => a.fract(), "return a - trunc(a);";
    }
    recip(a: Self) -> Self {
        floats => a.recip(), "return 1 / a;";
    }
    log(a: Self, b: Self) -> Self {
        floats => a.ln() / b.ln(), "return log(a) / log(b);";
    }
    // Rust's own depends on the platform and on the optimiser.
    powi(a: Self, b: i32) -> Self {
        floats => {
            let (mut r, mut x, mut n) = (1.0, a, b.unsigned_abs());
            while n != 0 {
                r *= if n & 1 == 1 { x } else { 1.0 };
                (x, n) = (x * x, n >> 1);
            }
            if b < 0 { 1.0 / r } else { r }
        }, "$T r = 1; for (uint n = b < 0 ? 0 - (uint)b : b; n; n >>= 1, a *= a) r *= n & 1 ? a : 1; \
            return b < 0 ? 1 / r : r;";
    }
    to_f64(a: Self) -> f64 {
        floats => a as _, "return a;";
    }
    from_f64(a: f64) -> Self {
        floats => a as Self, "return a;";
    }
    is_nan(a: Self) -> bool {
        floats => a.is_nan(), "return isnan(a);";
    }
    is_finite(a: Self) -> bool {
        floats => a.is_finite(), "return isfinite(a);";
    }
    is_infinite(a: Self) -> bool {
        floats => a.is_infinite(), "return isinf(a);";
    }
    is_sign_negative(a: Self) -> bool {
        floats => a.is_sign_negative(), "return as_$U(a) >> ($BITS - 1);";
    }
    is_sign_positive(a: Self) -> bool {
        floats => a.is_sign_positive(), "return !(as_$U(a) >> ($BITS - 1));";
    }
    to_bits: Width(a: Self) -> (Self::Unsigned) {
        floats => a.to_bits(), "return as_$U(a);";
    }
    from_bits: Width(a: Self::Unsigned) -> Self {
        floats => Self::from_bits(a), "return as_$T(a);";
    }
}
