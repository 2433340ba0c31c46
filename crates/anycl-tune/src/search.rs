//! Which candidates to try next: a best-first walk from known settings to their neighbours.

use std::collections::{BTreeMap, HashSet};

use anycl_core::{Style, Target};
use anycl_gemm::tuning::Tuning;
use anycl_gemm::{Candidate, Plan, Problem, candidates};
use anycl_kernels::{KernelSpec, Params, Setting};
use serde::{Deserialize, Serialize};

use crate::Workload;

/// The settings whose neighbours are considered.
const PARENTS: usize = 8;
/// A change of two parameters is as promising as a change of one to a setting this much slower.
const DOUBLE_MOVE: f64 = 1.04;

/// Parameters whose every value is one step from every other.
const UNORDERED: [&str; 3] = ["order", "resident", "repack"];

/// The seconds, or the failure, of every candidate so far, by its text.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct History(pub BTreeMap<String, Result<f64, String>>);

impl History {
    /// The candidates that work, fastest first.
    pub fn ranking(&self) -> Vec<(Setting, f64)> {
        let timed = |(text, time): (&String, &Result<f64, _>)| {
            Some((text.parse().ok()?, *time.as_ref().ok()?))
        };
        let mut ranking: Vec<_> = self.0.iter().filter_map(timed).collect();
        ranking.sort_by(|x, y| f64::total_cmp(&x.1, &y.1));
        ranking
    }
}

pub(super) struct Search<'a> {
    target: &'a Target,
    problem: Problem,
    /// Not yet offered, the most promising last.
    seeds: Vec<Setting>,
    seen: HashSet<Setting>,
    /// Settings that differ only in what this problem does not use give one plan.
    plans: HashSet<String>,
    /// Settings that differ only in their schedule share a kernel, and its failure.
    broken: HashSet<Params>,
    rng: fastrand::Rng,
}

impl<'a> Search<'a> {
    pub fn new(target: &'a Target, tuning: &Tuning, workload: &Workload) -> Self {
        let problem = workload.problem();
        let known = candidates(target, tuning, &problem);
        // What won for other shapes and devices is a good guess too, the most similar first.
        let mut related: Vec<_> = tuning
            .entries()
            .filter(|entry| entry.element.bytes() == problem.input.bytes())
            .collect();
        related.sort_by(|x, y| x.distance(&problem).total_cmp(&y.distance(&problem)));
        let mut seeds: Vec<Setting> = known.iter().filter_map(|c| c.setting).collect();
        seeds.extend(related.iter().take(12).map(|entry| entry.setting));
        let spread = seeds_of(target).iter();
        seeds.extend(spread.filter_map(|text| text.parse::<Setting>().ok()));
        seeds.reverse();
        Self {
            target,
            problem,
            seeds,
            seen: HashSet::new(),
            plans: HashSet::new(),
            broken: HashSet::new(),
            rng: fastrand::Rng::with_seed(1),
        }
    }

    /// Up to `count` candidates that are not in the history. None means that the search is over.
    pub fn next(&mut self, history: &History, count: usize) -> Vec<Setting> {
        for (text, time) in &history.0 {
            let Ok(setting) = text.parse::<Setting>() else {
                continue;
            };
            self.admit(setting);
            self.broken.extend(time.is_err().then_some(setting.params));
        }
        let mut batch = Vec::new();
        while batch.len() < count {
            let Some(seed) = self.seeds.pop() else { break };
            batch.extend(self.admit(seed).then_some(seed));
        }
        let mut moves = Vec::new();
        for (parent, seconds) in history.ranking().into_iter().take(PARENTS) {
            for single in neighbours(parent) {
                let doubles = neighbours(single).map(|double| (seconds * DOUBLE_MOVE, double));
                moves.extend(doubles.chain([(seconds, single)]));
            }
        }
        self.rng.shuffle(&mut moves);
        moves.sort_by(|x, y| x.0.total_cmp(&y.0));
        let wanted = count - batch.len();
        let fresh = moves
            .into_iter()
            .filter(|&(_, setting)| self.admit(setting));
        batch.extend(fresh.take(wanted).map(|(_, setting)| setting));
        batch
    }

    /// Whether a setting is new and could be fast. It is not new afterwards.
    fn admit(&mut self, setting: Setting) -> bool {
        if !self.seen.insert(setting) || self.broken.contains(&setting.params) {
            return false;
        }
        let plan = Plan::new(self.target, &self.problem, Candidate::pinned(setting));
        plan.is_ok_and(|plan| self.plausible(&plan) && self.plans.insert(plan.fingerprint()))
    }

    /// The resource model: a kernel that spills, idles most lanes or is mostly padding is slow.
    fn plausible(&self, plan: &Plan) -> bool {
        let (kernel, as_row) = plan.main();
        let (KernelSpec::Gemm(params, _), Ok(footprint)) = (kernel, kernel.footprint()) else {
            return false;
        };
        let (items, registers) = (footprint.items, footprint.registers);
        let [rows, cols, _] = footprint.tile.map(u64::from);
        let (m, n) = match as_row {
            true => (1, self.problem.m),
            false => (self.problem.m, self.problem.n),
        };
        let snug = rows <= (2 * m).max(64) && cols <= (2 * n).max(64);
        let width = self.target.profile.float_vector_width;
        match (self.target.style, params) {
            (Style::Cpu, Params::Packed(_)) => {
                registers <= if width == 8 { 128 } else { 32 * width.max(4) }
            }
            (Style::Cpu, Params::Gemv(_)) => true,
            (Style::Cpu, _) | (_, Params::Packed(_)) => false,
            (Style::Desktop, Params::Blocked(_)) if self.target.nvidia.is_some() => false,
            (Style::Desktop, _) => {
                snug && items >= 32 && registers <= 255 && items * registers <= 1 << 16
            }
            (Style::Phone, _) => snug && items >= 8 && registers <= 128,
        }
    }
}

/// The settings one step away along one parameter.
fn neighbours(setting: Setting) -> impl Iterator<Item = Setting> {
    setting
        .space()
        .into_iter()
        .flat_map(move |(name, value, legal)| {
            let at = legal.iter().position(|&x| x == value).unwrap_or(0);
            let steps = match UNORDERED.contains(&name) {
                true => 0..legal.len(),
                false => at.saturating_sub(1)..at + 2,
            };
            let steps = steps.filter(move |&to| to != at);
            steps.filter_map(move |to| setting.with(name, *legal.get(to)?).ok())
        })
}

/// Starting points that are far apart, so that the walk need not cross slow ground.
fn seeds_of(target: &Target) -> &'static [&'static str] {
    match target.style {
        Style::Cpu => &[],
        Style::Desktop => &[
            "tiled m=128 n=128 k=16 rows=8 cols=8 resident=2 fill=2 repack=1",
            "tiled m=128 n=128 k=8 rows=8 cols=8 fill=2 repack=1",
            "tiled m=128 n=256 k=8 rows=8 cols=16 fill=1 repack=2",
            "tiled m=128 n=128 k=8 rows=16 cols=8 fill=2 repack=2",
            "tiled m=64 n=128 k=16 rows=8 cols=8 fill=2",
            "tiled m=64 n=64 k=16 rows=8 cols=4 fill=4 slice=64",
            "tiled m=32 n=64 k=32 rows=4 cols=4 fill=4 slice=64",
            "wgmma m=64 n=64 stages=6 fill=1 slice=512",
            "wgmma m=64 n=128 stages=4 fill=1 slice=512",
        ],
        Style::Phone => &[
            "blocked rows=2 cols=2 width=4",
            "blocked rows=1 cols=1 width=8",
            "blocked rows=4 cols=8 width=4",
            "blocked rows=8 cols=4 width=4",
            "tiled m=64 n=64 k=8 rows=8 cols=4",
        ],
    }
}
