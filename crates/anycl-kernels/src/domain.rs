//! Real and complex types.

use std::fmt;

use serde::Serialize;

use crate::Scalar;

/// The type of a routine's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Domain {
    /// The type of an element, or of each of its parts.
    pub scalar: Scalar,
    /// Whether an element is a real part and then an imaginary one.
    pub complex: bool,
}

impl Domain {
    /// Real numbers of this type.
    pub const fn real(scalar: Scalar) -> Self {
        let complex = false;
        Self { scalar, complex }
    }

    /// The scalars in one element.
    pub const fn parts(self) -> u32 {
        1 + self.complex as u32
    }

    /// The size of one element.
    pub const fn bytes(self) -> u32 {
        self.parts() * self.scalar.bytes()
    }

    /// The type that is computed in.
    pub const fn sum(self) -> Self {
        let scalar = self.scalar.sum();
        Self { scalar, ..self }
    }
}

impl fmt::Display for Domain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.complex {
            true => write!(f, "Complex<{}>", self.scalar),
            false => self.scalar.fmt(f),
        }
    }
}
