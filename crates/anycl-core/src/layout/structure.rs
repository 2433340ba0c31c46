//! How a routine reads a square matrix.

/// The half of a square matrix that is stored, with its diagonal. The other half is never read or
/// written. It describes the view as it is passed: the lower half of `a.t()` is the upper of `a`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Triangle {
    /// The diagonal and what is below it.
    Lower,
    /// The diagonal and what is above it.
    Upper,
}

impl std::fmt::Display for Triangle {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Lower => "lower",
            Self::Upper => "upper",
        })
    }
}

impl Triangle {
    /// The same elements in the transpose.
    #[must_use]
    pub const fn t(self) -> Self {
        match self {
            Self::Lower => Self::Upper,
            Self::Upper => Self::Lower,
        }
    }
}

/// The diagonal of a triangular matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Diagonal {
    /// It is read from the matrix.
    NonUnit,
    /// It is all ones, and is not read.
    Unit,
}

/// The side from which a square matrix A multiplies a matrix B.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Side {
    /// A·B
    Left,
    /// B·A
    Right,
}
