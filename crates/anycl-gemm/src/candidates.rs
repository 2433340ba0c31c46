//! The order in which settings are tried.

use anycl_core::Target;
use anycl_kernels::Math;

use crate::plan::{convolution, heuristic};
use crate::problem::Operation;
use crate::tuning::Tuning;
use crate::{Candidate, Origin, Problem};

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
