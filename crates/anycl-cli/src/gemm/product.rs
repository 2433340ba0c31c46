//! Computes and times a job: on the device if it fits, and else from the host's memory.

use std::time::Duration;

use anycl::{Buffer, Engine, ErrorKind, Layout};
use anycl_bench::{median, opencl_device, time_calls};
use anyhow::{Context, Result};

use super::job::Job;
use super::types::{Method, Types};
use crate::progress;

/// A first call that takes this many seconds is not repeated just to leave its builds out of the time.
const LONG_CALL: f64 = 10.0;

type Operands<T, O> = (Buffer<T>, Buffer<T>, Buffer<O>);

pub struct Product<T: Types> {
    /// A, B and C.
    pub operands: Operands<T::In, T::Out>,
    pub seconds: f64,
    pub method: Method,
}

impl<T: Types> Product<T> {
    /// Gives the median time of the calls that fit in `repeat_for`, or that of one.
    pub fn compute(engine: &Engine, job: &Job, repeat_for: Duration) -> Result<Self> {
        let Some(device) = opencl_device(engine) else {
            return Self::resident(engine, job, repeat_for);
        };
        let (profile, [a, b, c]) = (device.profile(), job.lengths.map(|len| len as u128));
        let (input, output) = (job.element.size() as u128, job.output.size() as u128);
        let sizes = [a * input, b * input, c * output];
        if sizes
            .iter()
            .all(|&size| size <= profile.max_allocation.into())
            && sizes.iter().sum::<u128>() <= profile.global_memory.into()
        {
            // Other programs may hold much of that memory.
            let kind = |error: &anyhow::Error| error.downcast_ref().map(anycl::Error::kind);
            match Self::resident(engine, job, repeat_for) {
                Err(error) if kind(&error) == Some(ErrorKind::OutOfMemory) => {
                    tracing::info!("going in panels: {error:#}");
                }
                other => return other,
            }
        }
        Self::in_panels(engine, job, repeat_for)
    }

    fn resident(engine: &Engine, job: &Job, repeat_for: Duration) -> Result<Self> {
        let (a, b, mut c) = Self::load(engine, job)?;
        let (seconds, method) = time(engine, job, repeat_for, |task, [of_a, of_b, of_c]| {
            let views = (a.view(of_a)?, b.view(of_b)?, c.view_mut(of_c)?);
            match task {
                Task::Plan => T::plan(engine, job.alpha, views),
                Task::Compute => T::gemm(engine, job.alpha, views).map(|()| Method::default()),
            }
        })?;
        Ok(Self {
            operands: (a, b, c),
            seconds,
            method,
        })
    }

    fn in_panels(engine: &Engine, job: &Job, repeat_for: Duration) -> Result<Self> {
        let mut operands = Self::load(&Engine::builder().device("native").build()?, job)?;
        let (a, b, mut c) = (operands.0.map()?, operands.1.map()?, operands.2.map_mut()?);
        let (seconds, method) = time(engine, job, repeat_for, |task, [of_a, of_b, of_c]| {
            let slices = ((&*a, of_a), (&*b, of_b), (&mut *c, of_c));
            match task {
                Task::Plan => T::plan_host(engine, job.alpha, slices),
                Task::Compute => {
                    T::gemm_host(engine, job.alpha, slices).map(|()| Method::default())
                }
            }
        })?;
        drop((a, b, c));
        Ok(Self {
            operands,
            seconds,
            method,
        })
    }

    /// Fills A and B, and makes room for C, where `engine` computes.
    fn load(engine: &Engine, job: &Job) -> Result<Operands<T::In, T::Out>> {
        let [a_len, b_len, c_len] = job.lengths;
        let mut a = engine.buffer(a_len).context("cannot allocate A")?;
        let mut b = engine.buffer(b_len).context("cannot allocate B")?;
        let c = (engine.buffer(c_len)).context("cannot allocate the product")?;
        job.a.fill(&mut a.map_mut()?)?;
        job.b.fill(&mut b.map_mut()?)?;
        Ok((a, b, c))
    }
}

enum Task {
    Plan,
    Compute,
}

/// Times the job without its kernel builds. `call` does a task for the layouts of A, B and C.
fn time(
    engine: &Engine,
    job: &Job,
    repeat_for: Duration,
    mut call: impl FnMut(Task, [Layout; 3]) -> anycl::Result<Method>,
) -> Result<(f64, Method)> {
    let calls = job.calls();
    progress::step("building kernels");
    let mut is_built = true;
    for &layouts in &calls {
        is_built &= call(Task::Plan, layouts)?.plan.is_some();
    }
    engine.finish()?;
    progress::step(format_args!("multiplying {}", job.shape));
    let mut measure = |duration| {
        let samples = time_calls(duration, || {
            for &layouts in &calls {
                call(Task::Compute, layouts)?;
            }
            engine.finish()
        });
        samples.map(|mut samples| median(&mut samples))
    };
    let mut seconds = measure(repeat_for)?;
    if !is_built && seconds < LONG_CALL {
        seconds = measure(repeat_for)?;
    }
    // A launch may have stepped down from the first plan.
    Ok((seconds, call(Task::Plan, calls[0])?))
}
