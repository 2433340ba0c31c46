//! The order in which settings are tried.

use anycl_core::Target;
use anycl_kernels::{Math, Params, Setting};

use crate::plan::{convolution, heuristic, is_ragged, layer};
use crate::problem::Operation;
use crate::tuning::Tuning;
use crate::{Candidate, Origin, Plan, Problem};

/// Every way to solve a problem, from the fastest known to the simplest.
pub fn candidates(target: &Target, tuning: &Tuning, problem: &Problem) -> Vec<Candidate> {
    if problem.operation == Operation::Scale {
        return vec![Candidate::new(None, Origin::Heuristic)];
    }
    let mut maths = vec![problem.math, Math::Exact];
    maths.dedup();
    let mut found: Vec<Candidate> = Vec::new();
    for math in maths {
        let problem = Problem { math, ..*problem };
        let guessed = |setting| (setting, Origin::Heuristic);
        let first = convolution::setting(target, &problem)
            .or_else(|| layer::ranking(target, &problem).first().copied())
            .map(guessed);
        let guesses = heuristic::settings(target, &problem)
            .into_iter()
            .map(guessed);
        let measured = tuning.settings(target, &problem);
        let first = tuning.layer(target, &problem).into_iter().chain(first);
        for (setting, origin) in first.chain(measured).chain(guesses) {
            if !found.iter().any(|known| known.setting == Some(setting)) {
                found.push(Candidate::new(Some(setting), origin));
            }
        }
    }
    let best = found.first().filter(|best| best.origin != Origin::User);
    if let Some(general) = best.and_then(|best| general(target, tuning, problem, best)) {
        found.retain(|other| other.setting != general.setting);
        found.insert(0, general);
    }
    found
}

/// A setting of each family that suits a problem on this device, whether or not it is a default.
/// A family that can read images comes with them and without.
pub fn families(target: &Target, problem: &Problem) -> Vec<Setting> {
    let mut all = heuristic::families(target, problem);
    all.extend(layer::ranking(target, problem));
    all.retain(|&setting| Plan::new(target, problem, Candidate::pinned(setting)).is_ok());
    all
}

/// The general kernel that a ragged product takes in place of `best`, if that is a portable one for GPUs.
fn general(
    target: &Target,
    tuning: &Tuning,
    problem: &Problem,
    best: &Candidate,
) -> Option<Candidate> {
    let (problem, usual) = (&problem.with_math(Math::Exact), best.setting?);
    if !matches!(
        usual.params,
        Params::Tiled(_) | Params::Blocked(_) | Params::Mobile(_)
    ) || !is_ragged(problem)
        || (problem.is_layer() && target.ptx.is_some())
    {
        return None;
    }
    let guess = (heuristic::general(target, problem)?, Origin::Heuristic);
    let (mut setting, mut origin) = tuning.general(target, problem).unwrap_or(guess);
    match (setting.params, usual.params) {
        (ours, theirs) if ours == theirs => (setting, origin) = (usual, best.origin),
        // A smaller tile needs more work-groups to keep as many loads in flight.
        (Params::Tiled(ours), Params::Tiled(theirs)) if ours.m * ours.n < theirs.m * theirs.n => {
            setting.schedule = usual.schedule;
            setting.schedule.fill = (2 * usual.schedule.fill).min(4);
        }
        _ => {}
    }
    Some(Candidate {
        general: true,
        ..Candidate::new(Some(setting), origin)
    })
}
