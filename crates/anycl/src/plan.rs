//! How a product is computed.

use std::fmt;

use anycl_gemm::Summary;
use serde::Serialize;

/// How a product is computed: its kernels, their geometry, its scratch memory, and where its
/// setting came from. Print it, or serialize it as `anycl gemm --explain --json` does.
#[derive(Clone, Debug, Serialize)]
#[serde(transparent)]
pub struct Plan(pub(crate) Summary);

impl Plan {
    /// The main kernel's family and parameters, for people to read.
    pub fn kernel(&self) -> &str {
        &self.0.kernel
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
