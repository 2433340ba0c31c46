//! The types that buffers and matrices hold.

use std::fmt;
use std::str::FromStr;

use anycl_kernels::{Math, Scalar};
use bytemuck::{CheckedBitPattern, NoUninit, Pod};
use half::{bf16, f16};
use num_complex::{Complex32, Complex64};

use crate::{Error, Field};

mod sealed {
    pub trait Sealed {}
}

/// A [`Number`], `usize`, `isize` or `bool`: what the variables of a Rust kernel hold.
///
/// It lives here so that every `Number` is known to be one. The `anycl` crate does not export it.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot use the type `{Self}`",
    label = "not `bool`, a float or an integer of up to 64 bits"
)]
pub trait Primitive:
    NoUninit + CheckedBitPattern + Send + Sync + PartialEq + fmt::Debug + sealed::Sealed
{
    /// The type's name in Rust.
    #[doc(hidden)]
    const NAME: &str;

    /// Whether it is a complex number, which buffers hold but Rust kernels do not.
    #[doc(hidden)]
    const IS_COMPLEX: bool = false;
}

/// A type that buffers hold: a [`Field`], or an integer of 8, 16, 32 or 64 bits.
///
/// `usize` and `isize` are not among them, because a device's may differ from the host's.
#[diagnostic::on_unimplemented(
    message = "a buffer cannot hold `{Self}`",
    label = "not a float or an integer of 8, 16, 32 or 64 bits"
)]
pub trait Number: Pod + Primitive {}

/// A real type that matrices hold: [`f16`](struct@f16), [`bf16`], `f32` or `f64`.
pub trait Element:
    Field<Factor = <Self as Element>::Sum, RealFactor = <Self as Element>::Sum, Magnitude = Self>
{
    /// The type in which products are summed, and in which alpha and beta are given.
    type Sum: Element;

    /// This type as a value.
    const TYPE: ElementType;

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

/// As [`Output`], for complex types too. The `anycl` crate does not export it.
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

macro_rules! primitives {
    (numbers: $($number:ident)*; others: $($other:ident)*) => {
        $(impl Number for $number {})*
        primitives!($($number)* $($other)*);
    };
    ($($type:ident)*) => {$(
        impl sealed::Sealed for $type {}

        impl Primitive for $type {
            const NAME: &str = stringify!($type);
        }
    )*};
}

primitives!(numbers: i8 u8 i16 u16 i32 u32 i64 u64 f16 bf16 f32 f64; others: isize usize bool);

macro_rules! complex {
    ($($type:ident $name:literal),*) => {$(
        impl sealed::Sealed for $type {}
        impl Number for $type {}

        impl Primitive for $type {
            const NAME: &str = $name;
            const IS_COMPLEX: bool = true;
        }
    )*};
}

complex!(Complex32 "Complex<f32>", Complex64 "Complex<f64>");

macro_rules! elements {
    ($($variant:ident $type:ident in $sum:ty, $widen:expr, $round:expr, $to_f32:expr, $from_f32:expr;)*) => {
        /// An [`Element`] type as a value. It prints and parses as the type's name.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum ElementType {
            $(#[doc = concat!("`", stringify!($type), "`")] $variant,)*
        }

        impl ElementType {
            pub(crate) fn scalar(self) -> Scalar {
                match self { $(Self::$variant => Scalar::$variant,)* }
            }
        }

        impl FromStr for ElementType {
            type Err = Error;

            fn from_str(name: &str) -> Result<Self, Error> {
                match name {
                    $(stringify!($type) => Ok(Self::$variant),)*
                    _ => Err(Error::invalid(format!(
                        "there is no type `{name}`; the types are {}",
                        [$(stringify!($type)),*].join(", ")
                    ))),
                }
            }
        }

        $(
            impl Element for $type {
                type Sum = $sum;
                const TYPE: ElementType = ElementType::$variant;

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
        )*
    };
}

elements! {
    F16 f16 in f32, f16::to_f64, |value| f16::from_f32(to_odd(value)), f16::to_f32, f16::from_f32;
    Bf16 bf16 in f32, bf16::to_f64, |value| bf16::from_f32(to_odd(value)), bf16::to_f32, bf16::from_f32;
    F32 f32 in f32, f64::from, |value| value as f32, f32::from, f32::from;
    F64 f64 in f64, f64::from, f64::from, |value| value as f32, f64::from;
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

impl fmt::Display for ElementType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.scalar().fmt(f)
    }
}

/// The bytes of `values`, rounded to a type that is known only at run time.
pub(crate) fn encode(scalar: Scalar, values: &[f64]) -> Vec<u8> {
    fn typed<T: Element>(values: &[f64]) -> Vec<u8> {
        let rounded: Vec<T> = values.iter().copied().map(T::from_f64).collect();
        bytemuck::cast_slice(&rounded).to_vec()
    }
    match scalar {
        Scalar::F16 => typed::<f16>(values),
        Scalar::Bf16 => typed::<bf16>(values),
        Scalar::F32 => typed::<f32>(values),
        Scalar::F64 => typed::<f64>(values),
    }
}

/// The inverse of [`encode`].
pub(crate) fn decode(scalar: Scalar, bytes: &[u8]) -> Vec<f64> {
    fn typed<T: Element>(bytes: &[u8]) -> Vec<f64> {
        let element = |bytes| bytemuck::pod_read_unaligned::<T>(bytes).to_f64();
        bytes.chunks_exact(size_of::<T>()).map(element).collect()
    }
    match scalar {
        Scalar::F16 => typed::<f16>(bytes),
        Scalar::Bf16 => typed::<bf16>(bytes),
        Scalar::F32 => typed::<f32>(bytes),
        Scalar::F64 => typed::<f64>(bytes),
    }
}

/// How `f32` matrices are multiplied.
///
/// A mode is a permission: a device without the matrix units for it uses true `f32`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum F32Mode {
    /// True `f32`.
    #[default]
    Exact,
    /// Operands are rounded to TF32, which keeps 11 significant bits.
    Tf32,
    /// Each operand is split into two TF32 parts, and three products take the place of one. The
    /// error is about that of true `f32`.
    SplitTf32,
}

impl F32Mode {
    pub(crate) fn math(self, input: Scalar) -> Math {
        match (self, input) {
            (Self::Tf32, Scalar::F32) => Math::Tf32,
            (Self::SplitTf32, Scalar::F32) => Math::SplitTf32,
            _ => Math::Exact,
        }
    }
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
