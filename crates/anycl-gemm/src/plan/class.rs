//! The classes of shapes that share a setting.

use std::str::FromStr;

use serde::de::{IntoDeserializer, value};
use serde::{Deserialize, Serialize};

use crate::Problem;

/// A class of shapes. A product belongs to the first that describes it.
///
/// Tuning files hold these names, so a class may be split but never renamed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Class {
    /// C is one row or one column.
    Vector,
    /// M and N are at most 96.
    Tiny,
    /// M is at most 32.
    FewRows,
    /// N is at most 32.
    FewCols,
    /// M is at most 96.
    Short,
    /// N is at most 96.
    Narrow,
    /// C has at most 384² elements, over the whole batch.
    Small,
    /// At most 768².
    Modest,
    /// At most 1536².
    Medium,
    /// At most 3072².
    Large,
    /// More.
    Huge,
}

impl FromStr for Class {
    type Err = value::Error;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        Self::deserialize(name.into_deserializer())
    }
}

impl Class {
    /// The class of a product.
    pub fn of(problem: &Problem) -> Self {
        let Problem { m, n, batch, .. } = *problem;
        match (m, n) {
            (1, _) | (_, 1) => Self::Vector,
            (..=96, ..=96) => Self::Tiny,
            (..=32, _) => Self::FewRows,
            (_, ..=32) => Self::FewCols,
            (..=96, _) => Self::Short,
            (_, ..=96) => Self::Narrow,
            _ => match (m.saturating_mul(n).saturating_mul(batch) - 1).isqrt() {
                ..384 => Self::Small,
                384..768 => Self::Modest,
                768..1536 => Self::Medium,
                1536..3072 => Self::Large,
                _ => Self::Huge,
            },
        }
    }
}
