//! What `anycl tune` prints, as it runs and at the end.

use std::fmt;
use std::time::Duration;

use anycl_gemm::tuning::Store;
use anycl_tune::{Outcome, Progress, Workload};
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;

use crate::console;
use crate::device::Identity;
use crate::values::F32Mode;

/// A bar on a terminal. Each new best and each dropped candidate also gets a line.
pub struct Display {
    bar: ProgressBar,
    best: Option<(Workload, f64)>,
}

impl Display {
    pub fn new(budget: Duration) -> Self {
        let bar = ProgressBar::new(budget.as_secs());
        if let Ok(style) = ProgressStyle::with_template("{bar:20} {pos}/{len} s  {wide_msg}") {
            bar.set_style(style);
        }
        bar.tick();
        Self { bar, best: None }
    }

    pub fn show(&mut self, progress: Progress<'_>) {
        self.bar.set_position(self.bar.elapsed().as_secs());
        self.bar
            .set_message(console::printable(&progress.to_string()));
        if let Ok(seconds) = *progress.result {
            if (self.best).is_some_and(|best| best.0 == *progress.workload && best.1 <= seconds) {
                return tracing::info!("{progress}");
            }
            self.best = Some((*progress.workload, seconds));
        }
        self.bar.suspend(|| console::progress(progress));
    }
}

impl Drop for Display {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

#[derive(Serialize)]
pub struct Report {
    device: Identity,
    f32_mode: F32Mode,
    file: String,
    cases: Vec<Row>,
}

#[derive(Serialize)]
struct Row {
    #[serde(rename = "type")]
    element: String,
    shape: [usize; 3],
    transposes: String,
    before: Option<Speed>,
    /// Absent unless a faster setting was saved.
    after: Option<Speed>,
    tried: usize,
    dropped: usize,
    resumed: usize,
    #[serde(skip)]
    text: String,
}

#[derive(Serialize)]
struct Speed {
    kernel: String,
    gflops: f64,
}

impl Report {
    pub fn new(device: Identity, f32_mode: F32Mode, store: &Store, outcomes: Vec<Outcome>) -> Self {
        let row = |outcome: Outcome| {
            let (element, shape, transposes) = outcome.workload.outline();
            let [before, after] = [outcome.before, outcome.after].map(|speed| {
                speed.map(|(setting, gflops)| Speed {
                    kernel: setting.to_string(),
                    gflops,
                })
            });
            Row {
                element: element.to_string(),
                shape,
                transposes,
                before,
                after,
                tried: outcome.tried,
                dropped: outcome.dropped,
                resumed: outcome.resumed,
                text: outcome.to_string(),
            }
        };
        Self {
            device,
            f32_mode,
            file: store.path().display().to_string(),
            cases: outcomes.into_iter().map(row).collect(),
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "Tuned {}", self.device)?;
        for row in &self.cases {
            writeln!(f, "{}", row.text)?;
        }
        match self.cases.iter().any(|row| row.after.is_some()) {
            true => writeln!(f, "Saved in {}", self.file),
            false => writeln!(f, "Nothing was saved."),
        }
    }
}
