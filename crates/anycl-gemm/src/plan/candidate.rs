//! One way to solve a problem, and where it came from.

use std::fmt;

use anycl_kernels::Setting;
use serde::Serialize;

/// Where a setting came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Origin {
    /// The caller insisted on it.
    Pinned,
    /// The user's tuning file.
    User,
    /// Measured on a device of this name.
    ShippedDevice,
    /// Measured on a device of this architecture.
    ShippedFamily,
    /// Derived from the device's profile.
    Heuristic,
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Pinned => "the caller",
            Self::User => "your tuning file",
            Self::ShippedDevice => "the settings shipped for this device",
            Self::ShippedFamily => "the settings shipped for this family of devices",
            Self::Heuristic => "the device's profile",
        })
    }
}

/// One way to solve a problem.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Candidate {
    /// The setting of a product. Scaling has none.
    pub setting: Option<Setting>,
    /// Where it came from.
    pub origin: Origin,
    /// Whether its kernel is to read operands of any alignment, so that it serves more products.
    pub general: bool,
}

impl Candidate {
    /// A setting that the caller insists on.
    pub fn pinned(setting: Setting) -> Self {
        Self::new(Some(setting), Origin::Pinned)
    }

    pub(crate) fn new(setting: Option<Setting>, origin: Origin) -> Self {
        Self {
            setting,
            origin,
            general: false,
        }
    }
}
