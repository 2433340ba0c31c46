//! OpenCL C's number types, on the command line and in files.

use anycl::{ElementType, Number, f16};
use anycl_source::Scalar;
use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};

use crate::files::{self, Array};

/// Evaluates `$body` with `$T` as Rust's type for a [`Scalar`].
macro_rules! with_type {
    ($scalar:expr, $T:ident => $body:expr) => {
        with_type!($scalar, $T, $body, Char i8, Uchar u8, Short i16, Ushort u16, Int i32, Uint u32,
            Long i64, Ulong u64, Half anycl::f16, Float f32, Double f64)
    };
    ($scalar:expr, $T:ident, $body:expr, $($variant:ident $type:ty),*) => {
        match $scalar {$(
            anycl_source::Scalar::$variant => {
                type $T = $type;
                $body
            }
        )*}
    };
}
pub(super) use with_type;

/// A number that can be read from text and summarised.
pub trait Numeric: Number + std::str::FromStr {
    fn widen(self) -> f64;

    /// Reads an array as this type, which must be able to hold its values.
    fn convert(array: &Array, values: &mut [Self]) -> Result<()>;
}

macro_rules! numeric {
    ($read:ident, $widen:expr, $($type:ty),*) => {$(
        impl Numeric for $type {
            fn widen(self) -> f64 {
                $widen(self)
            }

            fn convert(array: &Array, values: &mut [Self]) -> Result<()> {
                array.$read(values)
            }
        }
    )*};
}
numeric!(
    read_integers,
    |x| x as f64,
    i8,
    u8,
    i16,
    u16,
    i32,
    u32,
    i64,
    u64
);
numeric!(read_floats, f64::from, f16, f32, f64);

/// The type's name on the command line, which is Rust's.
pub fn name(scalar: Scalar) -> &'static str {
    fn of<T: Number>() -> &'static str {
        T::NAME
    }
    with_type!(scalar, T => of::<T>())
}

pub fn named(text: &str) -> Option<Scalar> {
    Scalar::ALL.into_iter().find(|&scalar| name(scalar) == text)
}

pub fn parser() -> impl TypedValueParser<Value = Scalar> {
    PossibleValuesParser::new(Scalar::ALL.map(name)).try_map(|text| named(&text).ok_or("no type"))
}

/// How a file stores the type.
pub fn stored(scalar: Scalar) -> files::Scalar {
    match scalar {
        Scalar::Half => files::Scalar::Float(ElementType::F16),
        Scalar::Float => files::Scalar::Float(ElementType::F32),
        Scalar::Double => files::Scalar::Float(ElementType::F64),
        _ if name(scalar).starts_with('u') => files::Scalar::Unsigned(scalar.size()),
        _ => files::Scalar::Signed(scalar.size()),
    }
}

/// The type in which a kernel gets what a file stores. Booleans are bytes, and `bf16` is its bits.
pub fn from_stored(scalar: files::Scalar) -> Scalar {
    let same = Scalar::ALL
        .into_iter()
        .find(|&s| stored(s) == scalar.part());
    same.unwrap_or(match scalar {
        files::Scalar::Bool => Scalar::Uchar,
        _ => Scalar::Ushort,
    })
}
