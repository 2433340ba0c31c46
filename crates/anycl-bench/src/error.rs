//! What can go wrong in a measurement.

use anycl::ElementType;

use crate::{Mismatch, Shape};

/// Why a library gave no figure.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// anycl failed.
    #[error(transparent)]
    Engine(#[from] anycl::Error),
    /// An OpenCL call made for a peer failed.
    #[error(transparent)]
    Runtime(#[from] anycl_runtime::Error),
    /// A peer is not installed, or does not apply to the device.
    #[error("{0}")]
    Unavailable(String),
    /// A peer has no GEMM in this type on this device.
    #[error("it does not offer {0} on this device")]
    Unsupported(ElementType),
    /// A peer's function failed.
    #[error("{call} returned status {status}")]
    Status {
        /// The function's name.
        call: &'static str,
        /// What it returned.
        status: i32,
    },
    /// The matrices do not fit in host memory, or in a peer's integers.
    #[error("{0} is too large")]
    TooLarge(Shape),
    /// The result failed verification.
    #[error("wrong result: {0}")]
    Wrong(#[from] Mismatch),
    /// A routine's result does not meet its equations.
    #[error("wrong result: {0}")]
    Unmet(String),
}

pub(crate) type Result<T> = std::result::Result<T, Error>;
