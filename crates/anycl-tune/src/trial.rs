//! Builds, times and verifies one candidate.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anycl_core::{Buffer, ElementType, Error, ErrorKind, Layout, Result, Stream};
use anycl_gemm::tuning::Tuning;
use anycl_gemm::{Epilogue, F32Mode, Planner, Product};
use anycl_kernels::{Math, Scalar, Setting};
use anycl_runtime::{Cache, Context, Device, Queue};
use serde::{Deserialize, Serialize};

use crate::Workload;

/// Operands repeat after this many elements. It is prime, so that no two rows are alike.
const PERIOD: usize = 65521;
/// The time spent on a candidate that is in the running.
const TIME: Duration = Duration::from_millis(15);
/// Rows of C, and columns in each, that are recomputed on the host.
const SAMPLE: usize = 8;

/// A job for a [`Worker`].
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Request {
    /// The product.
    pub workload: Workload,
    /// The candidate.
    pub setting: Setting,
    /// Without it, the kernels are only built and checked on small ragged sizes. With it they are
    /// also timed and verified on the product, and dropped early if they take more seconds.
    pub cutoff: Option<f64>,
}

/// Somewhere to try candidates.
pub trait Worker: Send {
    /// The seconds that one product takes (0 if it was not timed), or why the candidate failed.
    /// A worker that can stop a candidate does so after `limit`.
    fn ask(&mut self, request: &Request, limit: Duration) -> Result<f64, String>;
}

/// A worker in this process, with a context of its own.
pub struct Trials {
    planner: Planner,
    operands: Option<Operands>,
}

struct Operands {
    workload: Workload,
    /// One period of A and B.
    values: Vec<f64>,
    buffers: [Buffer<u8>; 3],
}

impl Worker for Trials {
    fn ask(&mut self, request: &Request, _limit: Duration) -> Result<f64, String> {
        self.run(request).map_err(|error| error.to_string())
    }
}

impl Trials {
    /// A worker on `device`.
    pub fn new(device: &Device, cache: Cache) -> Result<Self> {
        let stream = Stream::open(Queue::new(&Context::new(device)?)?, cache);
        Ok(Self {
            planner: Planner::new(stream, Tuning::default()),
            operands: None,
        })
    }

    fn run(&mut self, request: &Request) -> Result<f64> {
        let planner = &mut self.planner;
        planner.pinned = Some(request.setting);
        planner.mode = match request.workload.math {
            Math::Exact | Math::HalfRuns => F32Mode::Exact,
            Math::Tf32 => F32Mode::Tf32,
            Math::SplitTf32 => F32Mode::SplitTf32,
        };
        planner.half_runs = request.workload.math == Math::HalfRuns;
        planner.prepare(&request.workload.problem())?;
        let Some(cutoff) = request.cutoff else {
            return Ok(0.0);
        };
        self.operands
            .take_if(|old| old.workload != request.workload);
        let operands = match &mut self.operands {
            Some(operands) => operands,
            none => none.insert(Operands::new(planner, request.workload)?),
        };
        operands.spoil()?;
        let mut time = || operands.time(planner);
        // A short first call is mostly waking up, so only a long one counts against a candidate.
        let mut samples = vec![time()?];
        if samples[0] < (2.0 * cutoff).max(TIME.as_secs_f64()) {
            let start = Instant::now();
            samples = vec![time()?, time()?];
            let promising = samples[0].min(samples[1]) < cutoff;
            while promising && (samples.len() < 3 || start.elapsed() < TIME) {
                samples.push(time()?);
            }
        }
        operands.verify()?;
        samples.sort_by(f64::total_cmp);
        Ok(samples[(samples.len() - 1) / 2])
    }
}

/// The seconds that native threads take for a product, at best of three.
pub fn native_seconds(workload: Workload) -> Result<f64> {
    let planner = Planner::native();
    let mut operands = Operands::new(&planner, workload)?;
    (0..3).try_fold(f64::MAX, |best, _| Ok(operands.time(&planner)?.min(best)))
}

/// Some of `0..size`, with both ends.
fn sample(size: usize) -> impl Iterator<Item = usize> {
    let mut rng = fastrand::Rng::with_seed(size as u64);
    [0, size - 1]
        .into_iter()
        .chain((2..SAMPLE).map(move |_| rng.usize(..size)))
}

impl Operands {
    fn new(stream: &Arc<Stream>, workload: Workload) -> Result<Self> {
        let element = ElementType::from(workload.element);
        let mut rng = fastrand::Rng::with_seed(1);
        let period = element.encode(&Vec::from_iter((0..PERIOD).map(|_| 2.0 * rng.f64() - 1.0)));
        let chunk = period.repeat(16);
        let [a, b, c] = workload.lengths().map(|len| -> Result<Buffer<u8>> {
            let mut buffer = stream.allocate(len, element)?;
            for part in anycl_core::cut(0..buffer.len(), chunk.len()) {
                buffer.write(part.start, &chunk[..part.len()])?;
            }
            Ok(buffer)
        });
        Ok(Self {
            workload,
            values: element.decode(&period),
            buffers: [a?, b?, c?],
        })
    }

    /// The seconds that one product takes.
    fn time(&mut self, planner: &Planner) -> Result<f64> {
        let (element, mut layouts) = (self.workload.element.into(), self.workload.layouts());
        let patches = self.workload.patches();
        if let Some(patches) = patches {
            layouts[0] = Layout::row_major(1, patches.channels);
        }
        let [a, b, c] = [0, 1, 2].map(|at| self.buffers[at].whole().cast(element, layouts[at]));
        let start = Instant::now();
        // SAFETY: the buffers are the planner's, and are borrowed mutably. Each operand has one of its
        // own, with room for a layer's windows and padding.
        unsafe {
            let b = if self.workload.taps.is_some() {
                b.padded()
            } else {
                b
            };
            let product = Product {
                factors: [1.0, 0.0],
                operands: [a, b, *c.into_output()],
                epilogue: Epilogue::default(),
                images: None,
                patches,
            };
            anycl_gemm::run(planner, &product)?;
        }
        planner.finish()?;
        Ok(start.elapsed().as_secs_f64())
    }

    fn row_bytes(&self) -> usize {
        self.workload.shape[1] * self.workload.element.bytes() as usize
    }

    /// Fills the sampled rows of C with NaN, so that an earlier result cannot pass.
    fn spoil(&mut self) -> Result<()> {
        let nans = vec![0xff; self.row_bytes()];
        sample(self.workload.shape[0])
            .try_for_each(|row| self.buffers[2].write(row * nans.len(), &nans))
    }

    fn verify(&self) -> Result<()> {
        let Workload { element, math, .. } = self.workload;
        let ([m, n, k], [a, b, _]) = (self.workload.shape, self.workload.layouts());
        let epsilon = |scalar| match scalar {
            Scalar::F16 => 2f64.powi(-10),
            Scalar::Bf16 => 2f64.powi(-7),
            Scalar::F32 => f32::EPSILON.into(),
            Scalar::F64 => f64::EPSILON,
        };
        let shortened = match math {
            Math::Tf32 => 2f64.powi(-9),
            // Each of a run's 16 terms may round once.
            Math::HalfRuns => 2f64.powi(-7),
            _ => 0.0,
        };
        let relative = (k as f64 + 32.0) * epsilon(element.sum()) + shortened;
        let mut bytes = vec![0; self.row_bytes()];
        for row in sample(m) {
            let start = row * bytes.len();
            self.buffers[2].read(start, &mut bytes)?;
            let found = ElementType::from(element).decode(&bytes);
            for col in sample(n) {
                let value = |index| self.values[index % PERIOD];
                let terms = (0..k).map(|p| value(a.index(0, row, p)) * value(b.index(0, p, col)));
                let (sum, size) = terms.fold((0.0, 0.0), |(x, y), t: f64| (x + t, y + t.abs()));
                let bound = size * relative + (f64::abs(sum) + 1e-3) * epsilon(element);
                let right = (found[col] - sum).abs() <= bound;
                if !right {
                    let message = format!("C[{row}, {col}] is {}, not {sum}", found[col]);
                    return Err(Error::new(ErrorKind::Driver, message));
                }
            }
        }
        Ok(())
    }
}
