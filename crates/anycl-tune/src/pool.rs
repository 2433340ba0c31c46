//! Workers that build candidates at once, and time them one by one.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use anycl_kernels::Setting;
use anycl_runtime::Status;

use super::{Request, Worker, Workload};

/// How the failure of a candidate that was stopped starts. Its time limit follows, in seconds.
const STOPPED: &str = "it ran for over ";

pub(super) struct Pool {
    workers: Vec<Box<dyn Worker>>,
    /// The worker that has each candidate's kernels.
    builders: HashMap<Setting, usize>,
}

impl Pool {
    pub fn new(workers: Vec<Box<dyn Worker>>) -> Self {
        let builders = HashMap::new();
        Self { workers, builders }
    }

    pub fn len(&self) -> usize {
        self.workers.len()
    }

    /// Builds and checks candidates, in order, for as long as `limit` gives the next one a time
    /// limit. Tells how each that was started went.
    pub fn build(
        &mut self,
        workload: Workload,
        batch: &[Setting],
        limit: &(dyn Fn(Setting) -> Option<Duration> + Sync),
    ) -> Vec<(Setting, Result<f64, String>)> {
        let next = AtomicUsize::new(0);
        let work = |number, worker: &mut dyn Worker| {
            let mut done = Vec::new();
            loop {
                let at = next.fetch_add(1, Ordering::Relaxed);
                let Some(&setting) = batch.get(at) else { break };
                let Some(limit) = limit(setting) else { break };
                let request = Request {
                    workload,
                    setting,
                    cutoff: None,
                };
                done.push((at, number, ask(worker, &request, limit)));
            }
            done
        };
        let mut done: Vec<_> = std::thread::scope(|scope| {
            let threads: Vec<_> = (self.workers.iter_mut().enumerate())
                .map(|(number, worker)| scope.spawn(move || work(number, &mut **worker)))
                .collect();
            let joined = threads.into_iter().map(|thread| thread.join());
            joined
                .flat_map(|done| done.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
                .collect()
        });
        done.sort_by_key(|&(at, ..)| at);
        let outcome = |(at, number, result)| {
            self.builders.insert(batch[at], number);
            (batch[at], result)
        };
        done.into_iter().map(outcome).collect()
    }

    /// Answers one request while every other worker is idle.
    pub fn ask(&mut self, request: &Request, limit: Duration) -> Result<f64, String> {
        let number = self.builders.get(&request.setting).copied().unwrap_or(0);
        ask(&mut *self.workers[number], request, limit)
    }
}

fn ask(worker: &mut dyn Worker, request: &Request, limit: Duration) -> Result<f64, String> {
    let start = Instant::now();
    let answer = worker.ask(request, limit);
    answer.map_err(|reason| match start.elapsed() >= limit {
        true => format!("{STOPPED}{} s", limit.as_secs()),
        false => reason,
    })
}

/// The time limit, in seconds, of a candidate that was stopped.
pub(super) fn stopped_after(result: &Result<f64, String>) -> Option<u64> {
    let limit = result.as_ref().err()?.strip_prefix(STOPPED)?;
    limit.strip_suffix(" s")?.parse().ok()
}

/// Whether a candidate failed because the driver ran short of something.
pub(super) fn ran_short(result: &Result<f64, String>) -> bool {
    let mut names = Status::SHORTAGES.into_iter().filter_map(Status::name);
    (result.as_ref()).is_err_and(|reason| names.any(|name| reason.contains(name)))
}
