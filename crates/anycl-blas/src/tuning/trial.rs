//! Builds, times and verifies one candidate.

use std::time::{Duration, Instant};

use anycl_kernels::{Math, Scalar, Setting};
use anycl_runtime::{Buffer, Cache, Context, Device, Queue};
use serde::{Deserialize, Serialize};

use super::{Tuning, Workload};
use crate::element::{decode, encode};
use crate::executor::{Call, Executor, Operand};
use crate::{Error, ErrorKind, Result};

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
    executor: Executor,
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
        let context = Context::new(device)?;
        Ok(Self {
            executor: Executor::new(Queue::new(&context)?, cache, Tuning::default()),
            operands: None,
        })
    }

    fn run(&mut self, request: &Request) -> Result<f64> {
        let (problem, pinned) = (request.workload.problem(), Some(request.setting));
        let executor = &self.executor;
        executor.prepare(&problem, pinned)?;
        let Some(cutoff) = request.cutoff else {
            return Ok(0.0);
        };
        self.operands
            .take_if(|old| old.workload != request.workload);
        let operands = match &mut self.operands {
            Some(operands) => operands,
            none => none.insert(Operands::new(executor, request.workload)?),
        };
        let call = operands.call();
        let time = || -> Result<f64> {
            let start = Instant::now();
            // SAFETY: the buffers were made for this workload, and are used nowhere else.
            unsafe { executor.run(&problem, pinned, &call) }?;
            executor.queue().finish()?;
            Ok(start.elapsed().as_secs_f64())
        };
        operands.spoil(executor)?;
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
        operands.verify(executor)?;
        samples.sort_by(f64::total_cmp);
        Ok(samples[(samples.len() - 1) / 2])
    }
}

/// Some of `0..size`, with both ends.
fn sample(size: usize) -> impl Iterator<Item = usize> {
    let mut rng = fastrand::Rng::with_seed(size as u64);
    [0, size - 1]
        .into_iter()
        .chain((2..SAMPLE).map(move |_| rng.usize(..size)))
}

impl Operands {
    fn new(executor: &Executor, workload: Workload) -> Result<Self> {
        let (queue, scalar) = (executor.queue(), workload.element);
        let mut rng = fastrand::Rng::with_seed(1);
        let period = encode(
            scalar,
            &Vec::from_iter((0..PERIOD).map(|_| 2.0 * rng.f64() - 1.0)),
        );
        let chunk = period.repeat(16);
        let [a, b, c] = workload.layouts().map(|layout| -> Result<Buffer<u8>> {
            let len = layout.end().unwrap_or(0) * scalar.bytes() as usize;
            let buffer = Buffer::new(queue.context(), len)?;
            for start in (0..len).step_by(chunk.len()) {
                queue.write(&buffer, start, &chunk[..chunk.len().min(len - start)])?;
            }
            Ok(buffer)
        });
        Ok(Self {
            workload,
            values: decode(scalar, &period),
            buffers: [a?, b?, c?],
        })
    }

    fn call(&self) -> Call<'_> {
        let operands = self.buffers.each_ref().map(|buffer| Operand {
            mem: buffer.mem(),
            offset: 0,
            end: buffer.len() as u64 / u64::from(self.workload.element.bytes()),
        });
        Call::new(operands, 1.0, 0.0)
    }

    fn row_bytes(&self) -> usize {
        self.workload.shape[1] * self.workload.element.bytes() as usize
    }

    /// Fills the sampled rows of C with NaN, so that an earlier result cannot pass.
    fn spoil(&self, executor: &Executor) -> Result<()> {
        let nans = vec![0xff; self.row_bytes()];
        for row in sample(self.workload.shape[0]) {
            executor
                .queue()
                .write(&self.buffers[2], row * nans.len(), &nans)?;
        }
        Ok(())
    }

    fn verify(&self, executor: &Executor) -> Result<()> {
        let Workload { element, math, .. } = self.workload;
        let ([m, n, k], [a, b, _]) = (self.workload.shape, self.workload.layouts());
        let epsilon = |scalar| match scalar {
            Scalar::F16 => 2f64.powi(-10),
            Scalar::Bf16 => 2f64.powi(-7),
            Scalar::F32 => f32::EPSILON.into(),
            Scalar::F64 => f64::EPSILON,
        };
        let shortened = if math == Math::Tf32 {
            2f64.powi(-9)
        } else {
            0.0
        };
        let relative = (k as f64 + 32.0) * epsilon(element.sum()) + shortened;
        let mut bytes = vec![0; self.row_bytes()];
        for row in sample(m) {
            let start = row * bytes.len();
            executor.queue().read(&self.buffers[2], start, &mut bytes)?;
            let found = decode(element, &bytes);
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
