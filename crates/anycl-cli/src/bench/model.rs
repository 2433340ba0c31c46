//! `anycl bench model`.

use std::fmt;
use std::time::{Duration, Instant};

use anycl::Array;
use anyhow::{Result, ensure};
use clap::Args;
use serde::Serialize;

use crate::console::{self, figure};
use crate::infer::{Job, JobOptions, Summary};
use crate::{Common, progress, values};

/// A median is taken from at least this many runs, however long they take.
const MIN_RUNS: usize = 3;

#[derive(Args)]
#[group(skip)]
pub struct Options {
    /// The time spent measuring, such as 250ms
    #[arg(long, default_value = "2s", value_parser = values::duration)]
    time: Duration,
    #[command(flatten)]
    job: JobOptions,
}

#[derive(Serialize)]
struct Report {
    #[serde(flatten)]
    summary: Summary,
    seconds: f64,
    device_seconds: f64,
    first_seconds: f64,
}

pub fn run(options: &Options, common: &Common) -> Result<()> {
    let start = Instant::now();
    let job = Job::new(&options.job, common)?;
    let first = job.run()?;
    let first_seconds = start.elapsed().as_secs_f64();

    progress::step("measuring");
    let (seconds, outputs) = median(options.time / 2, || job.model.run(job.feed()))?;
    let mut tensors = Vec::new();
    for (name, array) in job.feed() {
        tensors.push((name, job.engine.to_tensor(array)?));
    }
    let inputs = || tensors.iter().map(|(name, tensor)| (name, tensor));
    let mut results = job.model.run_on_device(inputs())?.into_vec();
    // Outputs whose shapes change from run to run, or that are inputs, cannot be written again.
    let (device_seconds, ()) = match job.model.run_into(inputs(), &mut results) {
        Ok(()) => median(options.time / 2, || {
            job.model.run_into(inputs(), &mut results)
        }),
        Err(_) => median(options.time / 2, || {
            job.model
                .run_on_device(inputs())
                .map(|it| results = it.into_vec())
        }),
    }?;
    let results = results.iter().map(|tensor| job.engine.to_array(tensor));
    let results = results.collect::<Result<Vec<Array>, _>>()?;
    // A model that draws random numbers differs in every run. Any other never does.
    ensure!(
        *outputs == *results || *outputs != *first,
        "the results with inputs on the device differ from those with inputs on the host"
    );

    let report = Report {
        summary: job.conclude(&outputs)?,
        seconds,
        device_seconds,
        first_seconds,
    };
    console::report(&report, common.json)?;
    report.summary.verdict()
}

/// The median time of warm runs that take `time` in all, and the result of the last one.
fn median<T>(time: Duration, mut run: impl FnMut() -> anycl::Result<T>) -> Result<(f64, T)> {
    run()?;
    let (begin, mut times) = (Instant::now(), Vec::new());
    loop {
        let start = Instant::now();
        let result = run()?;
        times.push(start.elapsed().as_secs_f64());
        if times.len() >= MIN_RUNS && begin.elapsed() >= time {
            return Ok((anycl_bench::median(&mut times), result));
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [warm, on_device] = [self.seconds, self.device_seconds].map(|it| figure(1e3 * it));
        let first = figure(self.first_seconds);
        write!(f, "{}", self.summary)?;
        writeln!(f, "first:   {first} s from the start to the first result")?;
        writeln!(
            f,
            "warm:    {warm} ms, or {on_device} ms with inputs and outputs on the device"
        )
    }
}
