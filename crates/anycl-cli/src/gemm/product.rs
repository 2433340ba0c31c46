//! Computes and times a job: on the device if it fits, and else from the host's memory.

use std::time::Duration;

use anycl::{Buffer, Element, Engine, ErrorKind, Layout, Output, Plan};
use anycl_bench::{median, opencl_device, time_calls};
use anyhow::{Context, Result};

use super::job::Job;

type Operands<T, O> = (Buffer<T>, Buffer<T>, Buffer<O>);

pub struct Product<T: Element, O: Output<T>> {
    /// A, B and C.
    pub operands: Operands<T, O>,
    pub seconds: f64,
    pub plan: Plan,
    /// The shape of one step, if it went in panels.
    pub panel: Option<[usize; 3]>,
}

impl<T: Element, O: Output<T>> Product<T, O> {
    /// Gives the median time of the calls that fit in `repeat_for`, or that of one.
    pub fn compute(
        engine: &Engine,
        job: &Job,
        alpha: T::Sum,
        repeat_for: Duration,
    ) -> Result<Self> {
        let Some(device) = opencl_device(engine) else {
            return Self::resident(engine, job, alpha, repeat_for);
        };
        let (profile, [a, b, c]) = (device.profile(), job.lengths.map(|len| len as u128));
        let (input, output) = (size_of::<T>() as u128, size_of::<O>() as u128);
        let sizes = [a * input, b * input, c * output];
        if sizes
            .iter()
            .all(|&size| size <= profile.max_allocation.into())
            && sizes.iter().sum::<u128>() <= profile.global_memory.into()
        {
            // Other programs may hold much of that memory.
            let kind = |error: &anyhow::Error| error.downcast_ref().map(anycl::Error::kind);
            match Self::resident(engine, job, alpha, repeat_for) {
                Err(error) if kind(&error) == Some(ErrorKind::OutOfMemory) => {
                    tracing::info!("going in panels: {error:#}");
                }
                other => return other,
            }
        }
        Self::in_panels(engine, job, alpha, repeat_for)
    }

    fn resident(engine: &Engine, job: &Job, alpha: T::Sum, repeat_for: Duration) -> Result<Self> {
        let (a, b, mut c) = Self::load(engine, job)?;
        let (of_a, of_b) = (a.view(job.a.layout())?, b.view(job.b.layout())?);
        let (beta, of_c) = (T::Sum::from_f64(0.0), result_layout(job));
        // This builds the kernels, which is not to be timed.
        engine.plan(alpha, of_a, of_b, beta, c.view_mut(of_c)?)?;
        engine.finish()?;
        let seconds = median(&mut time_calls(repeat_for, || {
            engine.gemm(alpha, of_a, of_b, beta, c.view_mut(of_c)?)?;
            engine.finish()
        })?);
        // A launch may have stepped down from the first plan.
        let plan = engine.plan(alpha, of_a, of_b, beta, c.view_mut(of_c)?)?;
        Ok(Self {
            operands: (a, b, c),
            seconds,
            plan,
            panel: None,
        })
    }

    fn in_panels(engine: &Engine, job: &Job, alpha: T::Sum, repeat_for: Duration) -> Result<Self> {
        let mut operands = Self::load(&Engine::builder().device("native").build()?, job)?;
        let (a, b, mut c) = (operands.0.map()?, operands.1.map()?, operands.2.map_mut()?);
        let (of_a, of_b) = ((&*a, job.a.layout()), (&*b, job.b.layout()));
        let (beta, of_c) = (T::Sum::from_f64(0.0), result_layout(job));
        engine.plan_host(alpha, of_a, of_b, beta, (&mut c, of_c))?;
        let seconds = median(&mut time_calls(repeat_for, || {
            engine.gemm_host(alpha, of_a, of_b, beta, (&mut c, of_c))
        })?);
        let (plan, panel) = engine.plan_host(alpha, of_a, of_b, beta, (&mut c, of_c))?;
        drop((a, b, c));
        Ok(Self {
            operands,
            seconds,
            plan,
            panel,
        })
    }

    /// Fills A and B, and makes room for C, where `engine` computes.
    fn load(engine: &Engine, job: &Job) -> Result<Operands<T, O>> {
        let [a_len, b_len, c_len] = job.lengths;
        let mut a = engine.buffer(a_len).context("cannot allocate A")?;
        let mut b = engine.buffer(b_len).context("cannot allocate B")?;
        let c = (engine.buffer(c_len)).context("cannot allocate the product")?;
        job.a.fill(&mut a.map_mut()?)?;
        job.b.fill(&mut b.map_mut()?)?;
        Ok((a, b, c))
    }
}

fn result_layout(job: &Job) -> Layout {
    Layout::row_major(job.shape.m, job.shape.n)
}
