//! The real and complex types that BLAS computes in.

use anycl_kernels::{Domain, Scalar};
use half::{bf16, f16};
use num_complex::{Complex32, Complex64};

use crate::{Element, Number};

/// A type that matrices and vectors hold: an [`Element`], or a complex `f32` or `f64`.
#[diagnostic::on_unimplemented(
    message = "a matrix or vector cannot hold `{Self}`",
    label = "not a real or complex float"
)]
pub trait Field: Number {
    /// The type in which alpha and beta are given: `f32` for the 16-bit types, and else `Self`.
    type Factor: Field;

    /// The type of a factor that must be real, such as `herk`'s alpha: `f32` or `f64`.
    type RealFactor: Element;

    /// The real type of the same precision, in which norms are stored.
    type Magnitude: Element;

    /// This type as a value.
    #[doc(hidden)]
    const DOMAIN: Domain;
}

macro_rules! fields {
    ($($type:ty: $factor:ty, $real:ty, $scalar:ident, $complex:literal;)*) => {$(
        impl Field for $type {
            type Factor = $factor;
            type RealFactor = <$real as Element>::Sum;
            type Magnitude = $real;
            const DOMAIN: Domain = Domain { scalar: Scalar::$scalar, complex: $complex };
        }
    )*};
}

fields! {
    f16: f32, f16, F16, false;
    bf16: f32, bf16, Bf16, false;
    f32: f32, f32, F32, false;
    f64: f64, f64, F64, false;
    Complex32: Complex32, f32, F32, true;
    Complex64: Complex64, f64, F64, true;
}

/// Evaluates an expression in which `$t` names the [`Field`] that a [`Domain`] stands for.
macro_rules! with_field {
    ($domain:expr, $t:ident => $body:expr) => {{
        use anycl_kernels::Scalar;
        let domain: anycl_kernels::Domain = $domain;
        match (domain.scalar, domain.complex) {
            (Scalar::F16, _) => with_field!(@ half::f16, $t, $body),
            (Scalar::Bf16, _) => with_field!(@ half::bf16, $t, $body),
            (Scalar::F32, false) => with_field!(@ f32, $t, $body),
            (Scalar::F64, false) => with_field!(@ f64, $t, $body),
            (Scalar::F32, true) => with_field!(@ num_complex::Complex32, $t, $body),
            (Scalar::F64, true) => with_field!(@ num_complex::Complex64, $t, $body),
        }
    }};
    (@ $type:ty, $t:ident, $body:expr) => {{
        type $t = $type;
        $body
    }};
}

pub(crate) use with_field;

/// The same number in the widest type.
#[inline]
pub fn widen<T: Field>(value: T) -> Complex64 {
    let parts: &[T::Magnitude] = bytemuck::cast_slice(std::slice::from_ref(&value));
    Complex64::new(parts[0].to_f64(), parts.get(1).map_or(0.0, |x| x.to_f64()))
}

/// `value`, rounded to `T`. A real type drops the imaginary part.
#[inline]
pub fn narrow<T: Field>(value: Complex64) -> T {
    let parts = [value.re, value.im].map(T::Magnitude::from_f64);
    bytemuck::cast_slice(&parts)[0]
}

/// A real factor keeps the parts apart, so that an infinity in one makes no NaN in the other.
#[inline]
pub(crate) fn scale(factor: Complex64, value: Complex64) -> Complex64 {
    if factor.im == 0.0 {
        value * factor.re
    } else {
        value * factor
    }
}

/// Smith's method, which squares nothing and so overflows only with the quotient.
#[inline]
pub(crate) fn divide(mut a: Complex64, mut b: Complex64) -> Complex64 {
    if b.im == 0.0 {
        return a / b.re;
    }
    if b.re.abs() < b.im.abs() {
        (a, b) = (Complex64::new(a.im, -a.re), Complex64::new(b.im, -b.re));
    }
    let ratio = b.im / b.re;
    Complex64::new(a.re + a.im * ratio, a.im - a.re * ratio) / (b.re + b.im * ratio)
}
