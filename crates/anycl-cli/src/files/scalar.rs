//! Element types as files store them, and NumPy's rules for mixing them.

use std::fmt;

use anycl::{ElementType, bf16, f16};

/// The type of a stored element. Integers carry their size in bytes: 1, 2, 4 or 8.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    Bool,
    Signed(usize),
    Unsigned(usize),
    Float(ElementType),
    /// A real and an imaginary part, each of this type.
    Complex(ElementType),
}

/// The types that are not real floats, as files and as tensors name them.
const TYPES: [(Scalar, ElementType); 11] = [
    (Scalar::Bool, ElementType::Bool),
    (Scalar::Signed(1), ElementType::I8),
    (Scalar::Signed(2), ElementType::I16),
    (Scalar::Signed(4), ElementType::I32),
    (Scalar::Signed(8), ElementType::I64),
    (Scalar::Unsigned(1), ElementType::U8),
    (Scalar::Unsigned(2), ElementType::U16),
    (Scalar::Unsigned(4), ElementType::U32),
    (Scalar::Unsigned(8), ElementType::U64),
    (Scalar::Complex(ElementType::F32), ElementType::Complex32),
    (Scalar::Complex(ElementType::F64), ElementType::Complex64),
];

impl From<ElementType> for Scalar {
    fn from(element: ElementType) -> Self {
        let listed = TYPES.into_iter().find(|pair| pair.1 == element);
        listed.map_or(Self::Float(element), |pair| pair.0)
    }
}

impl Scalar {
    pub fn element_type(self) -> ElementType {
        match (self, TYPES.into_iter().find(|pair| pair.0 == self)) {
            (Self::Float(element), _) | (_, Some((_, element))) => element,
            _ => unreachable!("no file holds {self}"),
        }
    }

    pub fn size(self) -> usize {
        match self {
            Self::Bool => 1,
            Self::Signed(size) | Self::Unsigned(size) => size,
            Self::Float(ElementType::F16 | ElementType::Bf16) => 2,
            Self::Float(ElementType::F32) => 4,
            Self::Float(_) => 8,
            Self::Complex(_) => 2 * self.part().size(),
        }
    }

    /// The type of each part of a complex number. Any other type is its own part.
    pub fn part(self) -> Self {
        match self {
            Self::Complex(part) => Self::Float(part),
            real => real,
        }
    }

    pub fn is_complex(self) -> bool {
        self != self.part()
    }

    /// The type of a product of the two, or `None` if neither is a float.
    pub fn promote(self, other: Self) -> Option<Self> {
        let kind = match self.is_complex() || other.is_complex() {
            true => Self::Complex,
            false => Self::Float,
        };
        let (float, other) = match (self.part(), other.part()) {
            (Self::Float(float), other) | (other, Self::Float(float)) => (float, other),
            _ => return None,
        };
        let needs_f64 = match other {
            Self::Float(other) => other == ElementType::F64,
            integer => integer.size() > 2,
        };
        Some(kind(if needs_f64 || float == ElementType::F64 {
            ElementType::F64
        } else if other == Self::Float(float) || other.size() == 1 {
            float
        } else {
            ElementType::F32
        }))
    }

    /// Widens numbers in the host's byte order. A complex number gives two values.
    pub(super) fn decode(self, bytes: &[u8], values: &mut [f64]) {
        fn each<const N: usize>(bytes: &[u8], values: &mut [f64], read: impl Fn([u8; N]) -> f64) {
            for (value, bytes) in values.iter_mut().zip(bytes.chunks_exact(N)) {
                *value = read(bytemuck::pod_read_unaligned(bytes));
            }
        }
        use ElementType::{Bf16, F16, F32};
        match self {
            Self::Bool => each(bytes, values, |[byte]| u8::from(byte != 0).into()),
            Self::Signed(1) => each(bytes, values, |x| i8::from_ne_bytes(x).into()),
            Self::Signed(2) => each(bytes, values, |x| i16::from_ne_bytes(x).into()),
            Self::Signed(4) => each(bytes, values, |x| i32::from_ne_bytes(x).into()),
            Self::Signed(_) => each(bytes, values, |x| i64::from_ne_bytes(x) as f64),
            Self::Unsigned(1) => each(bytes, values, |[byte]| byte.into()),
            Self::Unsigned(2) => each(bytes, values, |x| u16::from_ne_bytes(x).into()),
            Self::Unsigned(4) => each(bytes, values, |x| u32::from_ne_bytes(x).into()),
            Self::Unsigned(_) => each(bytes, values, |x| u64::from_ne_bytes(x) as f64),
            Self::Float(F16) => each(bytes, values, |x| f16::from_ne_bytes(x).into()),
            Self::Float(Bf16) => each(bytes, values, |x| bf16::from_ne_bytes(x).into()),
            Self::Float(F32) => each(bytes, values, |x| f32::from_ne_bytes(x).into()),
            Self::Float(_) => each(bytes, values, f64::from_ne_bytes),
            Self::Complex(_) => self.part().decode(bytes, values),
        }
    }
}

/// The type's name on the command line. A complex type is named after its parts.
impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bits = 8 * self.part().size();
        match self {
            Self::Bool => f.write_str("bool"),
            Self::Signed(_) => write!(f, "i{bits}"),
            Self::Unsigned(_) => write!(f, "u{bits}"),
            Self::Float(float) => float.fmt(f),
            Self::Complex(_) => write!(f, "c{bits}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use ElementType::{Bf16, F16, F32, F64};

    // NumPy is the oracle for the other types, in the end-to-end tests. It has no bf16.
    #[test]
    fn bf16_widens_to_hold_the_other_operand() {
        for (other, expected) in [
            (Scalar::Float(Bf16), Bf16),
            (Scalar::Unsigned(1), Bf16),
            (Scalar::Float(F16), F32),
            (Scalar::Signed(2), F32),
            (Scalar::Float(F32), F32),
            (Scalar::Signed(4), F64),
        ] {
            let expected = Scalar::Float(expected);
            assert_eq!(Scalar::Float(Bf16).promote(other), Some(expected));
            assert_eq!(other.promote(Scalar::Float(Bf16)), Some(expected));
        }
    }
}
