//! Reductions and normalisations along one axis.

use std::fmt;

use minijinja::context;
use serde::Serialize;

use crate::{Generated, Invalid, Scalar, Source, render};

/// What is computed from each row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum RowOp {
    Sum,
    Product,
    Max,
    Min,
    ArgMax,
    ArgMin,
    Softmax,
    LogSoftmax,
    LayerNorm,
    RmsNorm,
}

impl RowOp {
    /// Whether a row gives one number, rather than another row.
    pub fn reduces(self) -> bool {
        !matches!(
            self,
            Self::Softmax | Self::LogSoftmax | Self::LayerNorm | Self::RmsNorm
        )
    }

    /// Whether that number is a position, as an `i64`.
    pub fn locates(self) -> bool {
        matches!(self, Self::ArgMax | Self::ArgMin)
    }
}

/// The kernel for one [`RowOp`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct RowsKernel {
    /// What it computes.
    pub kind: RowOp,
    /// The types of the input and of the output.
    pub types: [Scalar; 2],
    /// The elements that are loaded at once. It is 1 for a position.
    pub width: u32,
    /// Whether those are neighbours in a row, rather than in neighbouring rows.
    pub along: bool,
    /// Whether each work-item has a long run of work, as suits a CPU. If not, vectors must be aligned.
    pub solo: bool,
    /// The work-items in a work-group.
    pub items: u32,
    /// Whether offsets are 64 bits wide rather than 32.
    pub wide: bool,
}

impl Generated for RowsKernel {
    const KEEPS_BINARY: bool = true;

    fn source(&self) -> Result<Source, Invalid> {
        let (template, values) = (
            include_str!("../../templates/nn/rows.cl"),
            context! { p => self, wide => self.wide },
        );
        render::operator(template, "anycl_rows", self.types, &[self.width], values)
    }

    fn items(&self) -> u32 {
        self.items
    }
}

impl fmt::Display for RowsKernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} ({} x{})", self.kind, self.types[0], self.width)
    }
}
