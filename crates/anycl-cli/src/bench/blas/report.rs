//! The results of `anycl bench blas`, as text and as JSON.

use std::fmt;

use anycl_bench::blas::{self, Results, Work};
use anycl_bench::{Error, Timing};
use serde::Serialize;

use super::type_name;
use crate::bench::PeerName;
use crate::bench::json::Skip;
use crate::console::{figure, table};
use crate::device::Identity;

#[derive(Serialize)]
pub struct Report {
    device: Identity,
    cases: Vec<Case>,
    skipped: Vec<Skip>,
}

#[derive(Serialize)]
pub struct Case {
    routine: &'static str,
    #[serde(rename = "type")]
    element: &'static str,
    size: usize,
    unit: &'static str,
    ceiling: Option<f64>,
    share: Option<f64>,
    anycl: Figures,
    peers: Vec<PeerFigures>,
}

/// Either the three numbers, or the failure.
#[derive(Serialize)]
struct Figures {
    seconds: Option<f64>,
    rate: Option<f64>,
    relative_error: Option<f64>,
    failure: Option<String>,
}

#[derive(Serialize)]
struct PeerFigures {
    peer: PeerName,
    #[serde(flatten)]
    figures: Figures,
    ratio: Option<f64>,
}

impl Report {
    pub fn new(device: Identity, results: &Results) -> Self {
        let skipped = results.skipped.iter().map(|skip| Skip {
            peer: skip.peer.into(),
            reason: skip.reason.to_string(),
        });
        Self {
            device,
            cases: results.cases.iter().map(Case::new).collect(),
            skipped: skipped.collect(),
        }
    }
}

impl Case {
    pub fn new(case: &blas::Case) -> Self {
        let figures = |outcome: &Result<Timing, Error>| {
            let timing = outcome.as_ref().ok();
            Figures {
                seconds: timing.map(|timing| timing.seconds),
                rate: timing.map(|timing| case.work.rate(timing.seconds)),
                relative_error: timing.map(|timing| timing.relative_error),
                failure: outcome.as_ref().err().map(ToString::to_string),
            }
        };
        let peers = case.clblast.iter().map(|outcome| PeerFigures {
            peer: PeerName::Clblast,
            figures: figures(outcome),
            ratio: case.ratio(),
        });
        Self {
            routine: case.routine,
            element: type_name(case.element),
            size: case.size,
            unit: match case.work {
                Work::Bytes(_) => "GB/s",
                Work::Flops(_) => "GFLOP/s",
            },
            ceiling: case.ceiling,
            share: case.share(),
            anycl: figures(&case.ours),
            peers: peers.collect(),
        }
    }

    /// The cells under [`HEAD`].
    fn cells(&self) -> [String; 9] {
        let time = |figures: &Figures| figures.seconds.map_or("FAILED".into(), |s| figure(s * 1e6));
        let peer = self.peers.first();
        [
            Some(format!("{} {}", self.element, self.routine)),
            Some(self.size.to_string()),
            Some(time(&self.anycl)),
            self.anycl.rate.map(figure),
            self.anycl.rate.map(|_| self.unit.into()),
            self.share.map(|share| format!("{:.0}%", 100.0 * share)),
            self.anycl
                .relative_error
                .map(|error| format!("{error:.1e}")),
            peer.map(|peer| time(&peer.figures)),
            peer.and_then(|peer| peer.ratio)
                .map(|ratio| format!("{ratio:.2}")),
        ]
        .map(Option::unwrap_or_default)
    }
}

const HEAD: [&str; 9] = [
    "routine", "size", "anycl", "rate", "", "share", "error", "CLBlast", "ratio",
];

/// One line with all the figures of a case, so that an interrupted run loses nothing.
impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [name, size, time, rate, unit, share, _, theirs, ratio] = self.cells();
        write!(f, "{name} {size}: microseconds {time}")?;
        for (label, cell) in [
            (&*unit, rate),
            ("share", share),
            ("CLBlast", theirs),
            ("ratio", ratio),
        ] {
            if !cell.is_empty() {
                write!(f, ", {label} {cell}")?;
            }
        }
        Ok(())
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "BLAS on {}", self.device)?;
        writeln!(
            f,
            "Times are in microseconds. A ratio above 1 means that anycl is faster."
        )?;
        writeln!(
            f,
            "A share is of the rate of a copy, or of GEMM, in turns with the case."
        )?;
        let mut rows = vec![HEAD.map(String::from).to_vec()];
        rows.extend(self.cases.iter().map(|case| case.cells().to_vec()));
        write!(f, "\n{}", table(&rows, |column| column != 0 && column != 4))?;
        for case in &self.cases {
            let peers = case.peers.iter().map(|peer| ("CLBlast", &peer.figures));
            for (library, figures) in [("anycl", &case.anycl)].into_iter().chain(peers) {
                if let Some(failure) = &figures.failure {
                    let Case {
                        element,
                        routine,
                        size,
                        ..
                    } = case;
                    write!(f, "\n{element} {routine} {size}: {library}: {failure}")?;
                }
            }
        }
        Ok(())
    }
}
