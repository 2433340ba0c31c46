//! The types that buffers and tensors hold.

use std::fmt;
use std::str::FromStr;

use anycl_kernels::{Domain, Scalar};
use bytemuck::{CheckedBitPattern, NoUninit, Pod};
use half::{bf16, f16};
use num_complex::{Complex32, Complex64};

use crate::{Error, KernelValue};

mod sealed {
    pub trait Sealed {}
}

/// A [`Number`], `usize`, `isize` or `bool`: what tensors hold.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a primitive type",
    label = "not `bool`, a float or an integer of up to 64 bits"
)]
pub trait Primitive:
    NoUninit + CheckedBitPattern + KernelValue + PartialEq + fmt::Debug + sealed::Sealed
{
    /// This type as a value. `usize` and `isize` count as the integers of their size.
    const TYPE: ElementType;

    /// The type's name in Rust.
    #[doc(hidden)]
    const NAME: &str;
}

/// A type that buffers hold: a [`Field`](crate::Field), or an integer of 8, 16, 32 or 64 bits.
///
/// `usize` and `isize` are not among them, because a device's may differ from the host's.
#[diagnostic::on_unimplemented(
    message = "a buffer cannot hold `{Self}`",
    label = "not a float or an integer of 8, 16, 32 or 64 bits"
)]
pub trait Number: Pod + Primitive {}

macro_rules! primitive {
    ($type:ty, $name:expr, $value:expr) => {
        impl sealed::Sealed for $type {}

        impl Primitive for $type {
            const TYPE: ElementType = $value;
            const NAME: &str = $name;
        }
    };
}

macro_rules! element_types {
    ($($variant:ident $type:ident $name:literal $($number:ident)?,)*) => {
        /// The type of an element, as a value. It prints and parses as the type's name in Rust.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum ElementType {
            $(#[doc = concat!("`", $name, "`")] $variant,)*
        }

        impl ElementType {
            const ALL: &[Self] = &[$(Self::$variant),*];

            /// The size of one element.
            pub const fn bytes(self) -> usize {
                match self { $(Self::$variant => size_of::<$type>(),)* }
            }

            const fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// Prints the element that these bytes hold, with the formatter's options.
            pub(crate) fn print(self, bytes: &[u8], f: &mut fmt::Formatter<'_>) -> fmt::Result {
                use bytemuck::checked::try_pod_read_unaligned as read;
                match self {
                    $(Self::$variant => match read::<$type>(bytes) {
                        Ok(value) => fmt::Display::fmt(&value, f),
                        Err(_) => write!(f, "{bytes:?}"),
                    },)*
                }
            }
        }

        $(
            primitive!($type, $name, ElementType::$variant);
            $(impl $number for $type {})?
        )*
    };
}

element_types! {
    F16 f16 "f16" Number,
    Bf16 bf16 "bf16" Number,
    F32 f32 "f32" Number,
    F64 f64 "f64" Number,
    Complex32 Complex32 "Complex<f32>" Number,
    Complex64 Complex64 "Complex<f64>" Number,
    I8 i8 "i8" Number,
    U8 u8 "u8" Number,
    I16 i16 "i16" Number,
    U16 u16 "u16" Number,
    I32 i32 "i32" Number,
    U32 u32 "u32" Number,
    I64 i64 "i64" Number,
    U64 u64 "u64" Number,
    Bool bool "bool",
}

const IS_WIDE: bool = usize::BITS == 64;
primitive!(usize, "usize", if IS_WIDE { u64::TYPE } else { u32::TYPE });
primitive!(isize, "isize", if IS_WIDE { i64::TYPE } else { i32::TYPE });

impl ElementType {
    /// Whether an element is a real part and then an imaginary one.
    pub const fn is_complex(self) -> bool {
        matches!(self, Self::Complex32 | Self::Complex64)
    }

    /// Whether it is a real or complex floating-point type.
    pub const fn is_float(self) -> bool {
        matches!(self.real(), Self::F16 | Self::Bf16 | Self::F32 | Self::F64)
    }

    /// The type of each part of a complex type. Any other type is its own.
    pub const fn real(self) -> Self {
        match self {
            Self::Complex32 => Self::F32,
            Self::Complex64 => Self::F64,
            other => other,
        }
    }

    /// The type in which elements are summed: `f32` for the 16-bit floats, and else the same.
    pub const fn sum(self) -> Self {
        match self {
            Self::F16 | Self::Bf16 => Self::F32,
            other => other,
        }
    }
}

#[doc(hidden)]
impl ElementType {
    /// The real numbers in one element.
    pub const fn parts(self) -> usize {
        1 + self.is_complex() as usize
    }

    /// The real part of a floating-point type, as the kernel generator names it.
    pub fn scalar(self) -> Scalar {
        match self.real() {
            Self::F16 => Scalar::F16,
            Self::Bf16 => Scalar::Bf16,
            Self::F32 => Scalar::F32,
            Self::F64 => Scalar::F64,
            _ => panic!("{self} is not a floating-point type"),
        }
    }

    /// A floating-point type, as the kernel generator names it.
    pub fn domain(self) -> Domain {
        let (scalar, complex) = (self.scalar(), self.is_complex());
        Domain { scalar, complex }
    }
}

#[doc(hidden)]
impl From<Scalar> for ElementType {
    fn from(scalar: Scalar) -> Self {
        match scalar {
            Scalar::F16 => Self::F16,
            Scalar::Bf16 => Self::Bf16,
            Scalar::F32 => Self::F32,
            Scalar::F64 => Self::F64,
        }
    }
}

impl fmt::Display for ElementType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for ElementType {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let known = Self::ALL.iter().copied().find(|it| it.name() == name);
        known.ok_or_else(|| {
            let all = Vec::from_iter(Self::ALL.iter().map(|it| it.name())).join(", ");
            Error::invalid(format!("there is no type `{name}`; the types are {all}"))
        })
    }
}
