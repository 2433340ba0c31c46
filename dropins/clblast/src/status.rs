//! What a call returns.

use std::ffi::c_int;

use anycl_core::{Error, ErrorKind};

/// A status of either library, which agree on the numbers that both have. Its constants are
/// generated, and have CLBlast's names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Status(pub c_int);

pub type Result<T = ()> = std::result::Result<T, Status>;

/// The statuses that blame one operand.
#[derive(Clone, Copy)]
pub struct Role {
    /// It is no buffer of the queue's context.
    pub invalid: Status,
    /// Its leading dimension or increment is wrong.
    pub spacing: Status,
    /// It does not fit in its buffer.
    pub short: Status,
}

macro_rules! roles {
    ($($role:ident: $invalid:ident, $spacing:ident, $short:ident;)*) => {$(
        pub const $role: Role = Role {
            invalid: Status::$invalid,
            spacing: Status::$spacing,
            short: Status::$short,
        };
    )*};
}

roles! {
    A: InvalidMatrixA, InvalidLeadDimA, InsufficientMemoryA;
    B: InvalidMatrixB, InvalidLeadDimB, InsufficientMemoryB;
    C: InvalidMatrixC, InvalidLeadDimC, InsufficientMemoryC;
    X: InvalidVectorX, InvalidIncrementX, InsufficientMemoryX;
    Y: InvalidVectorY, InvalidIncrementY, InsufficientMemoryY;
    Z: InvalidVectorZ, InvalidIncrementZ, InsufficientMemoryZ;
    SCALAR: InvalidVectorScalar, InvalidValue, InsufficientMemoryScalar;
}

impl Status {
    /// The nearest status that clBLAS has a name for.
    pub fn in_clblas(self) -> Self {
        match self {
            Self::InvalidVectorScalar => Self::InvalidVectorX,
            Self::InsufficientMemoryScalar => Self::InsufficientMemoryX,
            Self::NoDoublePrecision => Self::InvalidDevice,
            Self::TempBufferAllocFailure | Self::UnknownError | Self::UnexpectedError => {
                Self::OpenCLOutOfResources
            }
            other => other,
        }
    }

    /// Logs the cause, which a status cannot carry.
    pub fn because(self, cause: impl std::fmt::Display) -> Self {
        tracing::warn!("{cause}");
        self
    }
}

impl From<Error> for Status {
    fn from(error: Error) -> Self {
        let status = match (error.status(), error.kind()) {
            (Some(status), _) => Self(status),
            (_, ErrorKind::InvalidArgument) => Self::InvalidValue,
            (_, ErrorKind::OutOfMemory) => Self::TempBufferAllocFailure,
            (_, ErrorKind::Unsupported) => Self::NotImplemented,
            _ => Self::UnknownError,
        };
        status.because(error)
    }
}

impl From<anycl_runtime::Error> for Status {
    fn from(error: anycl_runtime::Error) -> Self {
        Error::from(error).into()
    }
}
