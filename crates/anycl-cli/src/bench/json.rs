//! Benchmark results as JSON.

use anycl_bench::{Error, Results, Shape, Summary, Timing, peers_of};
use serde::Serialize;

use super::PeerName;
use super::gemm::Conditions;

#[derive(Serialize)]
pub struct Report<'a> {
    #[serde(flatten)]
    conditions: &'a Conditions,
    cases: Vec<Case<'a>>,
    summaries: Vec<PeerSummary>,
    skipped: Vec<Skip>,
}

#[derive(Serialize)]
struct Case<'a> {
    #[serde(rename = "type")]
    element: String,
    shape: [usize; 3],
    transposes: String,
    kernel: Option<&'a str>,
    anycl: Figures,
    peers: Vec<PeerFigures>,
}

/// Either the three numbers, or the failure.
#[derive(Serialize)]
pub struct Figures {
    pub seconds: Option<f64>,
    pub gflops: Option<f64>,
    pub relative_error: Option<f64>,
    pub failure: Option<String>,
}

#[derive(Serialize)]
struct PeerFigures {
    peer: PeerName,
    #[serde(flatten)]
    figures: Figures,
    ratio: Option<f64>,
}

#[derive(Serialize)]
struct PeerSummary {
    #[serde(rename = "type")]
    element: String,
    peer: PeerName,
    cases: usize,
    geometric_mean: f64,
    lowest: f64,
}

#[derive(Serialize)]
pub struct Skip {
    pub(super) peer: PeerName,
    pub(super) reason: String,
}

impl<'a> Report<'a> {
    pub fn new(conditions: &'a Conditions, results: &'a Results) -> Self {
        let skip = |skip: &anycl_bench::Skip| Skip {
            peer: skip.peer.into(),
            reason: skip.reason.to_string(),
        };
        Self {
            conditions,
            cases: results.cases.iter().map(Case::new).collect(),
            summaries: results.by_type().flat_map(summaries).collect(),
            skipped: results.skipped.iter().map(skip).collect(),
        }
    }
}

fn summaries(cases: &[anycl_bench::Case]) -> impl Iterator<Item = PeerSummary> {
    peers_of(cases).into_iter().filter_map(|peer| {
        let summary = Summary::of(cases, peer)?;
        Some(PeerSummary {
            element: cases[0].element.to_string(),
            peer: peer.into(),
            cases: summary.cases,
            geometric_mean: summary.geometric_mean,
            lowest: summary.lowest,
        })
    })
}

impl<'a> Case<'a> {
    fn new(case: &'a anycl_bench::Case) -> Self {
        let Shape { m, n, k } = case.shape;
        let peers = case.peers.iter().map(|outcome| PeerFigures {
            peer: outcome.peer.into(),
            figures: Figures::new(case.shape, &outcome.timing),
            ratio: outcome.ratio,
        });
        Self {
            element: case.element.to_string(),
            shape: [m, n, k],
            transposes: case.transposes.to_string(),
            kernel: case.kernel.as_deref(),
            anycl: Figures::new(case.shape, &case.ours),
            peers: peers.collect(),
        }
    }
}

impl Figures {
    pub fn new(shape: Shape, outcome: &Result<Timing, Error>) -> Self {
        let timing = outcome.as_ref().ok();
        Self {
            seconds: timing.map(|timing| timing.seconds),
            gflops: timing.map(|timing| shape.gflops(timing.seconds)),
            relative_error: timing.map(|timing| timing.relative_error),
            failure: outcome.as_ref().err().map(ToString::to_string),
        }
    }
}
