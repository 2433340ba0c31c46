//! The bound that lets one kernel compute in `f32` and in `f64`.

use std::iter::{Product, Sum};
use std::ops::Neg;

use anycl_core::Element;
use num_traits::NumAssignRef;

use super::*;

macro_rules! real {
    ($constants:tt $methods:tt) => {
        real!(@trait $constants $methods);
        real!(@impl f32 $constants $methods);
        real!(@impl f64 $constants $methods);
    };
    (@trait [$($constant:ident $_value:expr,)*]
        [$($method:ident($($other:ident: $type:ty),*) -> $result:ty;)*]
    ) => {
        /// `f32` or `f64`. A kernel with a parameter `T: Real` computes in either.
        ///
        /// It has the operators, and the methods of floats that kernels have. Write a literal as
        /// `T::from_f64(0.5)`, which a device without `f64` can use too.
        pub trait Real:
            Element + Default + PartialOrd + NumAssignRef + num_traits::NumRef + Neg<Output = Self>
            + Sum + Product + for<'a> Sum<&'a Self> + for<'a> Product<&'a Self>
            + Totals + add + sub + mul + div + rem + neg + eq + ne + lt + le + gt + ge
            + erf + rsqrt + to_f64 + from_f64 $(+ $method)*
        {
            $(
                #[doc = concat!("`", stringify!($constant), "` in this type.")]
                const $constant: Self;
            )*

            /// The error function.
            fn erf(self) -> Self;

            /// `1 / sqrt(self)`, which a GPU approximates far faster than it divides exactly.
            fn rsqrt(self) -> Self;

            $(
                #[doc = concat!("As [`f32::", stringify!($method), "`].")]
                fn $method(self $(, $other: $type)*) -> $result;
            )*
        }
    };
    (@impl $self:ident [$($constant:ident $value:expr,)*]
        [$($method:ident($($other:ident: $type:ty),*) -> $result:ty;)*]
    ) => {
        impl Real for $self {
            $(const $constant: Self = $value;)*

            fn rsqrt(self) -> Self {
                <Self as rsqrt>::host(self)
            }

            fn erf(self) -> Self {
                <Self as erf>::host(self)
            }

            $(
                #[inline]
                fn $method(self $(, $other: $type)*) -> $result {
                    $self::$method(self $(, $other)*)
                }
            )*
        }
    };
}

real! {
    [
        ZERO 0.0, ONE 1.0, PI std::f64::consts::PI as Self, EPSILON Self::EPSILON, MIN Self::MIN,
        MAX Self::MAX, INFINITY Self::INFINITY, NEG_INFINITY Self::NEG_INFINITY, NAN Self::NAN,
    ]
    [
        min(b: Self) -> Self; max(b: Self) -> Self; clamp(low: Self, high: Self) -> Self;
        abs() -> Self; signum() -> Self; rem_euclid(b: Self) -> Self; floor() -> Self;
        ceil() -> Self; round() -> Self; round_ties_even() -> Self; trunc() -> Self;
        fract() -> Self; copysign(sign: Self) -> Self; mul_add(a: Self, b: Self) -> Self;
        recip() -> Self; sqrt() -> Self; powi(n: i32) -> Self; cbrt() -> Self;
        hypot(b: Self) -> Self; powf(n: Self) -> Self; exp() -> Self; exp2() -> Self;
        exp_m1() -> Self; ln() -> Self; log(base: Self) -> Self; log2() -> Self; log10() -> Self;
        ln_1p() -> Self; sin() -> Self; cos() -> Self; tan() -> Self; asin() -> Self;
        acos() -> Self; atan() -> Self; atan2(b: Self) -> Self; sinh() -> Self; cosh() -> Self;
        tanh() -> Self; to_degrees() -> Self; to_radians() -> Self; is_nan() -> bool;
        is_finite() -> bool; is_infinite() -> bool; is_sign_negative() -> bool;
        is_sign_positive() -> bool;
    ]
}
