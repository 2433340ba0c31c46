//! The order in which settings are tried.

use std::fmt;

use anycl_kernels::{Math, Setting};
use serde::Serialize;

use super::{Target, convolution, heuristic};
use crate::Problem;
use crate::problem::Operation;
use crate::tuning::Tuning;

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
}

impl Candidate {
    /// A setting that the caller insists on.
    pub fn pinned(setting: Setting) -> Self {
        Self::product(setting, Origin::Pinned)
    }

    fn product(setting: Setting, origin: Origin) -> Self {
        Self {
            setting: Some(setting),
            origin,
        }
    }
}

/// Every way to solve a problem, from the fastest known to the simplest.
pub fn candidates(target: &Target, tuning: &Tuning, problem: &Problem) -> Vec<Candidate> {
    if problem.operation == Operation::Scale {
        let (setting, origin) = (None, Origin::Heuristic);
        return vec![Candidate { setting, origin }];
    }
    let mut maths = vec![problem.math, Math::Exact];
    maths.dedup();
    let mut found: Vec<Candidate> = Vec::new();
    for math in maths {
        let problem = Problem { math, ..*problem };
        let guessed = |setting| (setting, Origin::Heuristic);
        let first = convolution::setting(target, &problem).map(guessed);
        let guesses = heuristic::settings(target, &problem)
            .into_iter()
            .map(guessed);
        let measured = tuning.settings(target, &problem);
        for (setting, origin) in first.into_iter().chain(measured).chain(guesses) {
            if !found.iter().any(|known| known.setting == Some(setting)) {
                found.push(Candidate::product(setting, origin));
            }
        }
    }
    found
}
