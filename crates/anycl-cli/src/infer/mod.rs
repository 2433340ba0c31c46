//! `anycl infer`.

mod classes;
mod convert;
mod inputs;
mod job;
mod outputs;
mod picture;
mod ports;
mod profile;
mod random;
mod report;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context, Result};
use clap::Args;

use crate::{Common, console, progress};
use classes::Labels;
pub use job::{Job, JobOptions, inputs, load};
use profile::Profile;
pub use report::Summary;
use report::{Placed, Report};

#[derive(Args)]
pub struct Options {
    /// Print the N largest values of the first output, and their classes [default: 5 with --labels]
    #[arg(long, value_name = "N")]
    top: Option<NonZeroUsize>,
    /// A text file with the name of each class on a line of its own
    #[arg(long, value_name = "FILE")]
    labels: Option<PathBuf>,
    /// Print which nodes ran on the host, and why
    #[arg(long)]
    explain: bool,
    /// Print the time of each layer, and of each kind of operator
    #[arg(long)]
    profile: bool,
    #[command(flatten)]
    job: JobOptions,
}

pub fn run(options: &Options, common: &Common) -> Result<()> {
    let labels = options.labels.as_deref().map(Labels::read).transpose()?;
    let job = Job::new(&options.job, common)?;
    let start = Instant::now();
    let outputs = job.run()?;
    let run_seconds = start.elapsed().as_secs_f64();

    let count = (options.top.map(usize::from)).or(labels.as_ref().map(|_| 5));
    let top = count.map(|count| {
        let scores = outputs.first().context("the model has no output")?;
        classes::top(scores, count, labels.as_ref())
    });
    let profile = options.profile.then(|| {
        progress::step("timing each layer");
        job.model.profile(job.feed()).map(Profile::new)
    });
    let placement = || outputs.placement().into_iter().map(Placed::from).collect();
    let report = Report {
        top: top.transpose()?,
        profile: profile.transpose()?,
        placement: options.explain.then(placement),
        run_seconds,
        summary: job.conclude(&outputs)?,
    };
    console::report(&report, common.json)?;
    report.summary.verdict()
}
