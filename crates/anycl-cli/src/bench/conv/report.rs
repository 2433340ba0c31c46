//! The results of `anycl bench conv`, as JSON and as text.

use std::{fmt, iter};

use anycl_bench::Error;
use anycl_bench::conv::{self, Peer};
use serde::Serialize;

use super::Way;
use crate::bench::PeerName;
use crate::bench::json::{Figures, Skip};
use crate::console::{figure, table};
use crate::device::Identity;
use crate::values::spelling;

#[derive(Serialize)]
pub struct Report {
    device: Identity,
    cases: Vec<Case>,
    summaries: Vec<Summary>,
    skipped: Vec<Skip>,
}

#[derive(Serialize)]
pub struct Case {
    #[serde(rename = "type")]
    element: String,
    batch: usize,
    layer: &'static str,
    count: usize,
    shape: [usize; 3],
    anycl: Figures,
    peers: Vec<PeerFigures>,
    /// Against the faster peer.
    ratio: Option<f64>,
}

#[derive(Serialize)]
struct PeerFigures {
    peer: Way,
    #[serde(flatten)]
    figures: Figures,
}

/// The cases of one type and batch size, each as often as the network has it.
#[derive(Serialize)]
struct Summary {
    #[serde(rename = "type")]
    element: String,
    batch: usize,
    layers: usize,
    seconds: Option<f64>,
    ratio: Option<f64>,
}

impl Report {
    pub fn new(device: Identity) -> Self {
        Self {
            device,
            cases: Vec::new(),
            summaries: Vec::new(),
            skipped: Vec::new(),
        }
    }

    pub fn skip(&mut self, reason: &Error) {
        let (peer, reason) = (PeerName::Clblast, reason.to_string());
        self.skipped.push(Skip { peer, reason });
    }

    pub fn add(&mut self, case: &conv::Case) -> &Case {
        let shape = case.layer.shape(case.batch);
        let peers = case.peers.iter().map(|(peer, timing)| PeerFigures {
            peer: match peer {
                Peer::Convgemm => Way::Convgemm,
                Peer::Im2col => Way::Im2col,
            },
            figures: Figures::new(shape, timing),
        });
        let mut case = Case {
            element: case.element.to_string(),
            batch: case.batch,
            layer: case.layer.name,
            count: case.layer.count,
            shape: [shape.m, shape.n, shape.k],
            anycl: Figures::new(shape, &case.ours),
            peers: peers.collect(),
            ratio: None,
        };
        case.ratio = ratio(case.anycl.seconds, case.faster_peer());
        self.cases.push(case);
        &self.cases[self.cases.len() - 1]
    }

    pub fn sum_up(&mut self) {
        let summary = |cases: &[Case]| {
            let seconds = total(cases, |case| case.anycl.seconds);
            Summary {
                element: cases[0].element.clone(),
                batch: cases[0].batch,
                layers: cases.iter().map(|case| case.count).sum(),
                seconds,
                ratio: ratio(seconds, total(cases, Case::faster_peer)),
            }
        };
        self.summaries = self.groups().map(summary).collect();
    }

    fn groups(&self) -> impl Iterator<Item = &[Case]> {
        (self.cases).chunk_by(|x, y| (&x.element, x.batch) == (&y.element, y.batch))
    }
}

impl Case {
    fn faster_peer(&self) -> Option<f64> {
        let times = self.peers.iter().filter_map(|peer| peer.figures.seconds);
        times.reduce(f64::min)
    }

    fn contestants(&self) -> impl Iterator<Item = (String, &Figures)> {
        let peers = self.peers.iter().map(|x| (spelling(x.peer), &x.figures));
        iter::once(("anycl".into(), &self.anycl)).chain(peers)
    }
}

/// There is none if a case has no time.
fn total(cases: &[Case], seconds: impl Fn(&Case) -> Option<f64>) -> Option<f64> {
    let terms = cases.iter().map(|x| Some(x.count as f64 * seconds(x)?));
    terms.sum()
}

fn ratio(ours: Option<f64>, theirs: Option<f64>) -> Option<f64> {
    Some(theirs? / ours?)
}

fn milliseconds(seconds: Option<f64>) -> String {
    seconds.map_or("FAILED".into(), |seconds| figure(1e3 * seconds))
}

fn cell(number: Option<f64>, text: fn(f64) -> String) -> String {
    number.map(text).unwrap_or_default()
}

/// One line with all the times, so that an interrupted run loses nothing.
impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let outcomes = self.contestants().map(|(name, x)| match &x.failure {
            Some(failure) => format!("{name} FAILED ({failure})"),
            None => format!("{name} {} ms", milliseconds(x.seconds)),
        });
        let (label, outcomes) = (self.layer, Vec::from_iter(outcomes).join("; "));
        write!(
            f,
            "{} batch {} {label}: {outcomes}",
            self.element, self.batch
        )
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "ResNet-18's convolutions on {}\nTimes are in ms. A ratio is against the faster of \
             CLBlast's ways, and above 1 anycl is faster.",
            self.device
        )?;
        for (cases, summary) in self.groups().zip(&self.summaries) {
            let mut head = vec![format!("{}, batch {}", summary.element, summary.batch)];
            head.extend(["count", "GFLOP/s", "error"].map(String::from));
            head.extend(cases[0].contestants().map(|(name, _)| name));
            head.extend((!cases[0].peers.is_empty()).then(|| "ratio".into()));
            let mut rows = vec![head];
            for case in cases {
                let mut row = vec![case.layer.into(), case.count.to_string()];
                row.push(cell(case.anycl.gflops, figure));
                row.push(cell(case.anycl.relative_error, |x| format!("{x:.1e}")));
                row.extend(case.contestants().map(|(_, x)| milliseconds(x.seconds)));
                row.push(cell(case.ratio, figure));
                rows.push(row);
            }
            let mut all = vec!["in all".into(), summary.layers.to_string()];
            all.extend([String::new(), String::new()]);
            for column in 0..=cases[0].peers.len() {
                let seconds = |case: &Case| case.contestants().nth(column)?.1.seconds;
                all.push(milliseconds(total(cases, seconds)));
            }
            all.push(cell(summary.ratio, figure));
            rows.push(all);
            write!(f, "\n{}", table(&rows, |column| column > 0))?;
        }
        let failed = |case: &&Case| case.contestants().any(|(_, x)| x.failure.is_some());
        (self.cases.iter().filter(failed)).try_for_each(|case| write!(f, "\n{case}"))
    }
}
