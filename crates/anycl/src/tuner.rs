//! Searching for faster settings.

use std::fmt;
use std::time::Duration;

use anycl_core::Target;
use anycl_gemm::tuning::Tuning;
use anycl_tune::{Outcome, Trials, Workload};

use crate::{ElementType, Engine, Result};

/// A search for faster kernel settings on an engine's device, in its [`F32Mode`](crate::F32Mode).
///
/// Results go to the user's tuning file, so this engine and every later one use them. Candidates
/// run in this process, where one that hangs or crashes the driver cannot be stopped; `anycl tune`
/// runs them in child processes. Each is logged through `tracing` at the `info` level.
///
/// ```no_run
/// let engine = anycl::Engine::best()?;
/// let budget = std::time::Duration::from_secs(20);
/// for tuned in engine.tuner().shape(128, 3072, 768).run(budget)? {
///     println!("{tuned}");
/// }
/// # Ok::<(), anycl::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Tuner<'a> {
    engine: &'a Engine,
    element: ElementType,
    transposes: [bool; 2],
    shapes: Vec<[usize; 3]>,
}

impl Engine {
    /// Starts to describe a search for faster settings on this device. No other call ever tunes.
    pub fn tuner(&self) -> Tuner<'_> {
        Tuner {
            engine: self,
            element: ElementType::F32,
            transposes: [false; 2],
            shapes: Vec::new(),
        }
    }
}

impl Tuner<'_> {
    /// Tunes this type rather than `f32`.
    pub fn element(self, element: ElementType) -> Self {
        Self { element, ..self }
    }

    /// Tunes for a column-major A, or B, with a row-major C.
    pub fn transposes(self, a: bool, b: bool) -> Self {
        Self {
            transposes: [a, b],
            ..self
        }
    }

    /// Adds a shape. With none, the classes of shapes that matter most on the device are tuned.
    pub fn shape(mut self, m: usize, n: usize, k: usize) -> Self {
        self.shapes.push([m, n, k]);
        self
    }

    /// Searches for about `budget`, and tells what became of each shape. It goes on from where
    /// earlier searches stopped.
    pub fn run(&self, budget: Duration) -> Result<Vec<Tuned>> {
        let device = anycl_tune::tunable(self.engine.planner.device())?;
        let shapes = match self.shapes.is_empty() {
            true => Workload::default_shapes(&Target::new(device.profile()), budget),
            false => self.shapes.clone(),
        };
        let mode = self.engine.planner.mode;
        let workload = |shape| Workload::new(self.element, mode, shape, self.transposes);
        let workloads: Vec<_> = shapes.into_iter().map(workload).collect::<Result<_>>()?;
        let (store, cache) = (self.engine.folders.store()?, self.engine.folders.cache());
        let tuner = anycl_tune::Tuner {
            profile: device.profile(),
            store: &store,
            cache: &cache,
            budget,
            ignore_shipped: false,
            spawn: &|| Ok(Box::new(Trials::new(device, cache.clone())?)),
        };
        self.engine.finish()?;
        let outcomes = tuner.run(&workloads, &mut |progress| tracing::info!("{progress}"))?;
        self.engine.planner.retune(Tuning::new(store.load()?));
        Ok(outcomes.into_iter().map(Tuned).collect())
    }
}

/// What a [`Tuner`] did for one shape. It prints as a short report.
#[derive(Clone, Debug)]
pub struct Tuned(Outcome);

impl Tuned {
    /// The speed of the setting that was in use, in GFLOP/s; `None` if the budget ended first.
    pub fn before(&self) -> Option<f64> {
        Some(self.0.before?.1)
    }

    /// The speed of the setting that was saved; `None` if nothing was faster by more than the noise.
    pub fn after(&self) -> Option<f64> {
        Some(self.0.after?.1)
    }
}

impl fmt::Display for Tuned {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
