//! The real and complex types that BLAS computes in.

use half::{bf16, f16};
use num_complex::{Complex32, Complex64};

use crate::{ElementType, Number};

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
}

/// A real type that matrices hold: [`f16`](struct@f16), [`bf16`], `f32` or `f64`.
pub trait Element:
    Field<Factor = <Self as Element>::Sum, RealFactor = <Self as Element>::Sum, Magnitude = Self>
{
    /// The type in which products are summed, and in which alpha and beta are given.
    type Sum: Element;

    /// The same number as an `f64`.
    fn to_f64(self) -> f64;

    /// `value`, rounded to this type.
    fn from_f64(value: f64) -> Self;

    /// This number, rounded to `f32`.
    fn to_f32(self) -> f32;

    /// `value`, rounded to this type.
    fn from_f32(value: f32) -> Self;
}

/// A type in which a product of `T` can be stored: `T` itself, or `f32` for the 16-bit types.
pub trait Output<T: Element>: Element + Holds<T> {}

/// As [`Output`], for complex types too.
#[diagnostic::on_unimplemented(
    message = "a product of `{T}` cannot be stored as `{Self}`",
    label = "not `{T}`, or `f32` for a 16-bit type"
)]
pub trait Holds<T: Field>: Field {}

impl<T: Field> Holds<T> for T {}
impl Holds<f16> for f32 {}
impl Holds<bf16> for f32 {}

impl<T: Element> Output<T> for T {}
impl Output<f16> for f32 {}
impl Output<bf16> for f32 {}

macro_rules! fields {
    ($($type:ty: $factor:ty, $real:ty;)*) => {$(
        impl Field for $type {
            type Factor = $factor;
            type RealFactor = <$real as Element>::Sum;
            type Magnitude = $real;
        }
    )*};
}

fields! {
    f16: f32, f16;
    bf16: f32, bf16;
    f32: f32, f32;
    f64: f64, f64;
    Complex32: Complex32, f32;
    Complex64: Complex64, f64;
}

macro_rules! elements {
    ($($type:ident in $sum:ty, $widen:expr, $round:expr, $to_f32:expr, $from_f32:expr;)*) => {$(
        impl Element for $type {
            type Sum = $sum;

            #[inline]
            fn to_f64(self) -> f64 {
                $widen(self)
            }

            #[inline]
            fn from_f64(value: f64) -> Self {
                $round(value)
            }

            #[inline]
            fn to_f32(self) -> f32 {
                $to_f32(self)
            }

            #[inline]
            fn from_f32(value: f32) -> Self {
                $from_f32(value)
            }
        }
    )*};
}

elements! {
    f16 in f32, f16::to_f64, |value| f16::from_f32(to_odd(value)), f16::to_f32, f16::from_f32;
    bf16 in f32, bf16::to_f64, |value| bf16::from_f32(to_odd(value)), bf16::to_f32, bf16::from_f32;
    f32 in f32, f64::from, |value| value as f32, f32::from, f32::from;
    f64 in f64, f64::from, f64::from, |value| value as f32, f64::from;
}

/// Of the `f32` on either side of `value`, the odd one. Rounding that to a shorter type gives the
/// nearest to `value`, which `half`'s own conversion misses just beside a tie.
#[inline]
fn to_odd(value: f64) -> f32 {
    let near = value as f32;
    let above = f64::from(near).abs() > value.abs();
    let inexact = f64::from(near) != value;
    f32::from_bits((near.to_bits() - u32::from(above)) | u32::from(inexact))
}

/// Evaluates an expression in which `$t` names the [`Field`] that an [`ElementType`] stands for.
#[macro_export]
macro_rules! with_field {
    ($element:expr, $t:ident => $body:expr) => {
        $crate::with_field!($element, $t => $body;
            F16 $crate::f16, Bf16 $crate::bf16, F32 f32, F64 f64,
            Complex32 $crate::Complex32, Complex64 $crate::Complex64)
    };
    ($element:expr, $t:ident => $body:expr; $($variant:ident $type:ty),*) => {
        match $element {
            $($crate::ElementType::$variant => {
                type $t = $type;
                $body
            })*
            other => panic!("{other} is not a floating-point type"),
        }
    };
}

#[doc(hidden)]
impl ElementType {
    /// The bytes of `values`, rounded to this floating-point type. A complex element takes two.
    pub fn encode(self, values: &[f64]) -> Vec<u8> {
        with_field!(self.real(), T => {
            let rounded = Vec::from_iter(values.iter().map(|&x| narrow::<T>(x.into())));
            bytemuck::cast_slice(&rounded).to_vec()
        })
    }

    /// The inverse of [`encode`](Self::encode).
    pub fn decode(self, bytes: &[u8]) -> Vec<f64> {
        with_field!(self.real(), T => {
            let value = |bytes| widen::<T>(bytemuck::pod_read_unaligned(bytes)).re;
            bytes.chunks_exact(size_of::<T>()).map(value).collect()
        })
    }
}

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
pub fn scale(factor: Complex64, value: Complex64) -> Complex64 {
    if factor.im == 0.0 {
        value * factor.re
    } else {
        value * factor
    }
}

/// Smith's method, which squares nothing and so overflows only with the quotient.
#[inline]
pub fn divide(mut a: Complex64, mut b: Complex64) -> Complex64 {
    if b.im == 0.0 {
        return a / b.re;
    }
    if b.re.abs() < b.im.abs() {
        (a, b) = (Complex64::new(a.im, -a.re), Complex64::new(b.im, -b.re));
    }
    let ratio = b.im / b.re;
    Complex64::new(a.re + a.im * ratio, a.im - a.re * ratio) / (b.re + b.im * ratio)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sixteen_bit_types_round_once() {
        fn check<T: Element>(step: f64) {
            let (tie, nudge) = (1.0 + step / 2.0, f64::EPSILON);
            for (value, expected) in [
                (tie, 1.0),
                (tie + nudge, 1.0 + step),
                (tie + step - nudge, 1.0 + step),
                (tie + step, 1.0 + 2.0 * step),
                (1e-300, 0.0),
                (1e300, f64::INFINITY),
            ] {
                for sign in [1.0, -1.0] {
                    assert_eq!(T::from_f64(sign * value).to_f64(), sign * expected);
                }
            }
            assert!(T::from_f64(f64::NAN).to_f64().is_nan());
        }
        check::<f16>(1.0 / 1024.0);
        check::<bf16>(1.0 / 128.0);
    }
}
