//! Shares a budget among workloads, runs their searches, and keeps what is really faster.

use std::fmt;
use std::time::{Duration, Instant};

use anycl_core::{Error, ErrorKind, Result, Target};
use anycl_gemm::tuning::{Entry, Store, Tuning};
use anycl_gemm::{Class, Plan, candidates};
use anycl_kernels::{Scalar, Setting};
use anycl_runtime::{Cache, Key, Profile};

use super::pool::{Pool, ran_short, stopped_after};
use super::search::{History, Search};
use super::{Request, Worker, Workload};

/// More workers than this gain little, and each holds a context and operands.
const MAX_WORKERS: usize = 12;
/// A candidate this much slower than the best is dropped after two calls.
const HOPELESS: f64 = 1.25;
/// A smaller gain is never kept, however steady the timings.
const LEAST_GAIN: f64 = 1.01;
/// The timings of each side in a comparison.
const ROUNDS: usize = 4;
/// The least time limit of the setting in use. If it is stopped, a slower one may be saved in its
/// place, so a slow compiler must not pass for a hang.
const PATIENCE: Duration = Duration::from_secs(40);
/// Any longer budget is as good as endless, and might not fit a clock.
const LONGEST: Duration = Duration::from_secs(1 << 28);

/// A tuning run.
pub struct Tuner<'a> {
    /// The device.
    pub profile: &'a Profile,
    /// Where results go.
    pub store: &'a Store,
    /// Where the candidates that were tried are remembered.
    pub cache: &'a Cache,
    /// The time for everything.
    pub budget: Duration,
    /// Whether to start as if no settings were shipped.
    pub ignore_shipped: bool,
    /// Starts a worker on the device.
    pub spawn: &'a dyn Fn() -> Result<Box<dyn Worker>>,
}

/// News from a run.
#[derive(Clone, Copy, Debug)]
pub struct Progress<'a> {
    /// The product that is being tuned.
    pub workload: &'a Workload,
    /// A candidate.
    pub setting: Setting,
    /// Its seconds, or why it was dropped.
    pub result: &'a Result<f64, String>,
}

/// What a run did for one workload.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// The product.
    pub workload: Workload,
    /// The setting in use before, and its GFLOP/s; `None` if none could be timed.
    pub before: Option<(Setting, f64)>,
    /// A faster setting that was saved, and its GFLOP/s.
    pub after: Option<(Setting, f64)>,
    /// The candidates of this run.
    pub tried: usize,
    /// Those of them that were wrong, hung, crashed or did not build.
    pub dropped: usize,
    /// The candidates of earlier runs, which were not tried again.
    pub resumed: usize,
    /// Whether the budget ended in the middle of a comparison.
    undecided: bool,
}

impl Tuner<'_> {
    /// Tunes each workload in turn, saving as it goes.
    pub fn run(
        &self,
        workloads: &[Workload],
        progress: &mut dyn FnMut(Progress<'_>),
    ) -> Result<Vec<Outcome>> {
        let deadline = Instant::now() + self.budget.min(LONGEST);
        self.store.check_writable()?;
        let target = Target::new(self.profile);
        if !self.profile.fp64 && workloads.iter().any(|w| w.element == Scalar::F64) {
            let message = format!("{} has no f64 (it lacks cl_khr_fp64)", self.profile.name);
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        let largest = workloads.iter().map(Workload::bytes).max().unwrap_or(1);
        let room = self.profile.global_memory / 4 / largest;
        if room == 0 {
            let message = format!(
                "tuning takes at most a quarter of the device's memory, and these matrices need {largest} bytes"
            );
            return Err(Error::new(ErrorKind::OutOfMemory, message));
        }
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let count = cores.min(room.min(MAX_WORKERS as u64) as usize);
        let mut pool = Pool::new((0..count).map(|_| (self.spawn)()).collect::<Result<_>>()?);
        let mut outcomes = Vec::new();
        for (done, workload) in workloads.iter().enumerate() {
            let share = remaining(deadline) / (workloads.len() - done) as u32;
            let mut tuning = Tuning::new(self.store.load()?);
            tuning.ignore_shipped = self.ignore_shipped;
            let mut session = Session::new(
                self, &target, *workload, share, deadline, &mut pool, progress,
            );
            session.run(&tuning)?;
            outcomes.push(session.outcome);
        }
        Ok(outcomes)
    }
}

/// The tuning of one workload.
struct Session<'a> {
    tuner: &'a Tuner<'a>,
    target: &'a Target,
    pool: &'a mut Pool,
    progress: &'a mut dyn FnMut(Progress<'_>),
    /// When the last candidate may start.
    end: Instant,
    /// The end of the whole budget, when candidates are stopped.
    deadline: Instant,
    /// How long the latest round took for each candidate that a worker built.
    latest_round: Duration,
    /// The time that one request may take. It is well short of the budget, so that a hang can be told
    /// from the end of the budget.
    allowance: Duration,
    /// The setting that ordinary calls would use.
    incumbent: Option<Setting>,
    cache: Cache,
    key: Key,
    history: History,
    outcome: Outcome,
}

impl<'a> Session<'a> {
    fn new(
        tuner: &'a Tuner<'a>,
        target: &'a Target,
        workload: Workload,
        time: Duration,
        deadline: Instant,
        pool: &'a mut Pool,
        progress: &'a mut dyn FnMut(Progress<'_>),
    ) -> Self {
        // What shipped settings led to must not guide a run that ignores them.
        let kind = match tuner.ignore_shipped {
            true => "trials without shipped settings",
            false => "trials",
        };
        let parts = [kind, env!("CARGO_PKG_VERSION"), &workload.to_string()];
        let (cache, key) = (tuner.cache.clone(), Key::new(tuner.profile, &parts));
        let allowance = Duration::from_secs((time.as_secs() / 4).clamp(8, 120));
        let mut history = recall(&cache, &key);
        // A candidate that was stopped may only be slow, so twice the time gives it a new chance.
        history.0.retain(|_, result| {
            stopped_after(result).is_none_or(|limit| allowance.as_secs() < 2 * limit)
        });
        // One that met a shortage gets a new chance in every run.
        history.0.retain(|_, result| !ran_short(result));
        Self {
            tuner,
            target,
            pool,
            progress,
            end: Instant::now() + time,
            deadline,
            latest_round: Duration::ZERO,
            allowance,
            incumbent: None,
            cache,
            key,
            outcome: Outcome {
                workload,
                before: None,
                after: None,
                tried: 0,
                dropped: 0,
                resumed: history.0.len(),
                undecided: false,
            },
            history,
        }
    }

    fn run(&mut self, tuning: &Tuning) -> Result<()> {
        let workload = self.outcome.workload;
        let problem = workload.problem();
        let mut search = Search::new(self.target, tuning, &workload);
        let usable = (candidates(self.target, tuning, &problem).into_iter())
            .filter(|&candidate| Plan::new(self.target, &problem, candidate).is_ok())
            .filter_map(|candidate| candidate.setting);
        // Whether ordinary calls would meet a setting that fails before one that works.
        let mut displaced = false;
        for (place, setting) in usable.enumerate() {
            displaced = place > 0;
            // Any other failure of the setting in use is quick to repeat, and may have passed.
            let known = self.history.0.get(&setting.to_string());
            if known.and_then(stopped_after) >= Some(PATIENCE.as_secs()) {
                continue;
            }
            self.incumbent = Some(setting);
            // The other workers would be idle, so they get their contexts ready on other candidates,
            // unless an earlier run may have left a winner to confirm.
            let others = if self.outcome.resumed == 0 {
                self.pool.len()
            } else {
                0
            };
            let mut batch = search.next(&self.history, others);
            batch.retain(|&other| other != setting);
            batch.insert(0, setting);
            let mut result = self.try_first(&batch);
            // One failure may be chance, as when memory was short, and must not displace it.
            if result
                .as_ref()
                .is_some_and(|r| r.is_err() && stopped_after(r).is_none())
            {
                result = self.try_first(&[setting]);
            }
            match result {
                Some(Ok(seconds)) => {
                    self.outcome.before = Some((setting, workload.gflops(seconds)));
                    break;
                }
                Some(Err(_)) => {}
                None => return Ok(()),
            }
        }
        let Some((original, speed)) = self.outcome.before else {
            return Ok(());
        };
        if displaced {
            self.save(original, speed)?;
        }
        let mut judged = original;
        let mut judging = Duration::ZERO;
        loop {
            let best = self.history.ranking().first().map_or(judged, |best| best.0);
            let holder = self.outcome.after.map_or(original, |(setting, _)| setting);
            if best != judged && best != holder {
                let start = Instant::now();
                self.judge(original, holder, best)?;
                (judged, judging) = (best, start.elapsed());
            }
            // With two for each worker, few wait for the slowest build.
            let batch = search.next(&self.history, 2 * self.pool.len());
            // The last round must leave time to confirm its winner.
            let end = self.deadline.checked_sub(self.latest_round + judging);
            self.end = end.map_or(Instant::now(), |end| end.min(self.end));
            if batch.is_empty() || remaining(self.end).is_zero() {
                return Ok(());
            }
            self.try_all(&batch);
        }
    }

    /// The time limit of a request that starts now.
    fn limit(&self) -> impl Fn(Setting) -> Duration + use<> {
        let (allowance, incumbent, deadline) = (self.allowance, self.incumbent, self.deadline);
        move |setting| match incumbent == Some(setting) {
            true => allowance.max(PATIENCE).min(remaining(deadline)),
            false => allowance.min(remaining(deadline)),
        }
    }

    fn is_spent(&self) -> bool {
        remaining(self.deadline).is_zero()
    }

    /// Tries a batch, and tells how its first did; `None` if time ran out before that was known.
    fn try_first(&mut self, batch: &[Setting]) -> Option<Result<f64, String>> {
        let text = batch[0].to_string();
        (self.history.0).retain(|known, result| *known != text || result.is_ok());
        self.try_all(batch);
        self.history.0.get(&text).cloned()
    }

    /// Builds candidates at once, and then times them one by one.
    fn try_all(&mut self, batch: &[Setting]) {
        let (start, end, limit) = (Instant::now(), self.end, self.limit());
        let limit = |setting| (Instant::now() < end).then(|| limit(setting));
        for (setting, built) in self.pool.build(self.outcome.workload, batch, &limit) {
            let best = self.history.ranking().first().map_or(1e9, |best| best.1);
            let result = built.and_then(|_| self.time(setting, best * HOPELESS));
            // A candidate that the end of the budget cut short is not to blame.
            if result.is_ok() || !self.is_spent() {
                self.outcome.tried += 1;
                self.outcome.dropped += usize::from(result.is_err());
                self.record(setting, result);
            }
        }
        self.latest_round = start.elapsed() / batch.len().div_ceil(self.pool.len()) as u32;
    }

    fn time(&mut self, setting: Setting, cutoff: f64) -> Result<f64, String> {
        let request = Request {
            workload: self.outcome.workload,
            setting,
            cutoff: Some(cutoff),
        };
        match self.limit()(setting) {
            Duration::ZERO => Err("the budget is spent".into()),
            limit => self.pool.ask(&request, limit),
        }
    }

    fn record(&mut self, setting: Setting, result: Result<f64, String>) {
        self.history.0.insert(setting.to_string(), result.clone());
        // Another tuner may have added to it meanwhile.
        let mut all = recall(&self.cache, &self.key);
        all.0.extend(self.history.0.clone());
        if let Ok(bytes) = serde_json::to_vec(&all) {
            self.cache.put(&self.key, &bytes);
        }
        (self.progress)(Progress {
            workload: &self.outcome.workload,
            setting,
            result: &result,
        });
    }

    /// Times a challenger in alternation with the setting to beat, and saves it if it wins by more
    /// than the noise: its slowest round must beat the other's fastest.
    fn judge(&mut self, original: Setting, holder: Setting, challenger: Setting) -> Result<()> {
        let mut times = [Vec::new(), Vec::new()];
        for round in 0..2 * ROUNDS {
            // In the order ABBA, so that a drift touches both alike.
            let side = round.div_ceil(2) % 2;
            match self.time([holder, challenger][side], 1e9) {
                Ok(seconds) => times[side].push(seconds),
                Err(_) if self.is_spent() => {
                    self.outcome.undecided = true;
                    return Ok(());
                }
                Err(reason) => {
                    self.record([holder, challenger][side], Err(reason));
                    return Ok(());
                }
            }
        }
        let [old, new] = times.map(|mut times| {
            times.sort_by(f64::total_cmp);
            times
        });
        let (old_median, new_median) = (old[ROUNDS / 2], new[ROUNDS / 2]);
        self.record(holder, Ok(old_median));
        self.record(challenger, Ok(new_median));
        let workload = self.outcome.workload;
        if holder == original {
            self.outcome.before = Some((original, workload.gflops(old_median)));
        }
        // A small step from a saved winner still leaves the first gain standing.
        let gain = if holder == original { LEAST_GAIN } else { 1.0 };
        if new[ROUNDS - 1] >= old[0] || new_median * gain >= old_median {
            return Ok(());
        }
        self.save(challenger, workload.gflops(new_median))
    }

    fn save(&mut self, setting: Setting, gflops: f64) -> Result<()> {
        let workload = self.outcome.workload;
        let problem = workload.problem();
        self.outcome.after = Some((setting, gflops));
        self.tuner.store.save(Entry {
            device: self.tuner.profile.name.clone(),
            driver: self.tuner.profile.driver_version.clone(),
            family: self.target.family(),
            element: workload.element,
            math: workload.math,
            class: Class::of(&problem),
            transposes: Some(problem.transposes().into()),
            shape: [problem.m, problem.n, problem.k],
            taps: problem.taps(),
            setting,
            gflops: (gflops * 10.0).round() / 10.0,
        })
    }
}

fn remaining(until: Instant) -> Duration {
    until.saturating_duration_since(Instant::now())
}

fn recall(cache: &Cache, key: &Key) -> History {
    let bytes = cache.get(key).unwrap_or_default();
    serde_json::from_slice(&bytes).unwrap_or_default()
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (workload, tried, dropped) = (self.workload, self.tried, self.dropped);
        write!(f, "{workload}: {tried} tried, {dropped} dropped")?;
        if self.resumed > 0 {
            write!(f, ", {} known from earlier runs", self.resumed)?;
        }
        let Some((setting, before)) = self.before else {
            return write!(f, "\n  no setting was timed within the budget");
        };
        writeln!(f, "\n  before: {before:.1} GFLOP/s with {setting}")?;
        f.write_str("  after:  ")?;
        match self.after {
            Some((setting, after)) => write!(f, "{after:.1} GFLOP/s with {setting}"),
            None if self.undecided => write!(f, "the same; run again to confirm a faster setting"),
            None => write!(f, "the same; nothing was faster by more than the noise"),
        }
    }
}

impl fmt::Display for Progress<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}: ", self.workload, self.setting)?;
        match self.result {
            Ok(seconds) => write!(f, "{:.1} GFLOP/s", self.workload.gflops(*seconds)),
            Err(reason) => write!(f, "dropped: {}", reason.lines().next().unwrap_or("")),
        }
    }
}
