//! Times one kernel and its peer in turns, and verifies both.

use std::time::{Duration, Instant};

use anycl::{Engine, Number};
use anycl_runtime::{Arg, Buffer, Program, Queue};

pub type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

/// How long the contestants of one problem take turns, and the fewest turns.
const BUDGET: Duration = Duration::from_millis(400);
const MIN_TURNS: usize = 5;
/// The results of a problem that the host computes too.
const SAMPLES: usize = 499;

/// OpenCL C on an engine's device.
pub struct Peer<'a> {
    pub engine: &'a Engine,
    queue: Queue,
    program: Program,
}

impl<'a> Peer<'a> {
    /// `None` on native threads.
    pub fn on(engine: &'a Engine, source: &str) -> Outcome<Option<Self>> {
        let Some(handles) = engine.raw() else {
            return Ok(None);
        };
        // A GPU is slow to switch between contexts, so the peer shares the engine's.
        // SAFETY: the engine keeps its handles alive.
        let queue = unsafe { Queue::share(handles.device, handles.queue) }?;
        Ok(Some(Self {
            program: Program::build(queue.context(), source, "")?,
            queue,
            engine,
        }))
    }

    pub fn upload<T: Number>(&self, values: &[T]) -> Outcome<Buffer<T>> {
        let buffer = Buffer::new(self.queue.context(), values.len())?;
        self.queue.write(&buffer, 0, values)?;
        Ok(buffer)
    }
}

/// One computation as a marked function and in OpenCL C.
pub struct Problem<'a, T: Number> {
    /// Its first word is the name of the peer's kernel.
    pub name: &'a str,
    /// The peer's range. 256 divides its first side.
    pub grid: &'a [usize],
    /// The number of results.
    pub len: usize,
    pub ours: &'a dyn Fn(&mut anycl::Buffer<T>) -> anycl::Result<()>,
    /// One result, as the host computes it.
    pub expected: &'a dyn Fn(usize) -> T,
    /// How far from that a result may be, as a share of it or of 1.
    pub tolerance: f64,
    /// What the peer's kernel takes after its output.
    pub arguments: &'a [Arg<'a>],
}

impl<T: Number + Into<f64>> Problem<'_, T> {
    /// The peer is given the better of two work-group sizes.
    pub fn race(
        &self,
        Peer {
            engine,
            queue,
            program,
        }: &Peer<'_>,
    ) -> Outcome<()> {
        let (name, len) = (self.name, self.len);
        let mut kernel = program.kernel(name.split(' ').next().unwrap_or_default())?;
        let (mut ours, theirs) = (engine.buffer(len)?, Buffer::<T>::new(queue.context(), len)?);
        let arguments = [&[Arg::Mem(theirs.mem())], self.arguments].concat();
        let row = [1 << kernel.max_work_group().min(256).ilog2(), 1];
        let groups = [None, Some(&row[..self.grid.len()])];
        let times = least_times(1 + groups.len(), |turn| {
            if turn == 0 {
                (self.ours)(&mut ours)?;
                return Ok(engine.finish()?);
            }
            // SAFETY: each kernel of `peers.cl` is given its own arguments, with buffers of the
            // sizes that it uses.
            unsafe { queue.launch(&mut kernel, &arguments, self.grid, groups[turn - 1]) }?;
            Ok(queue.finish()?)
        })?;

        let (ours, theirs) = (ours.map()?, queue.map(&theirs)?);
        let differ = |a: T, b: T, by: f64| {
            let difference = (a.into() - b.into()).abs();
            difference.is_nan() || difference > by * b.into().abs().max(1.0)
        };
        let mut samples = (0..=SAMPLES).map(|at| at * (len - 1) / SAMPLES);
        let is_wrong = samples.any(|i| differ(ours[i], (self.expected)(i), self.tolerance));
        // Fused operations round differently, which moves a few points on the edge of a fractal.
        let apart = ours
            .iter()
            .zip(theirs.iter())
            .filter(|(a, b)| differ(**a, **b, 1e-2))
            .count();
        if is_wrong || apart > len / 30 || !engine.fallbacks().is_empty() {
            return Err(format!("{name} is wrong, or fell back: {:?}", engine.fallbacks()).into());
        }
        report(name, len, [times[0], times[1].min(times[2])]);
        Ok(())
    }
}

pub fn heading(engine: &Engine, peer: &str) {
    println!("{}, beside {peer}", engine.device().name());
    println!(
        "  {:<24}{:>12}{:>12}{peer:>12}{:>8}",
        "", "results", "Rust", "ratio"
    );
}

pub fn report(name: &str, len: usize, [ours, theirs]: [f64; 2]) {
    println!(
        "  {name:<24}{len:>12}{ours:>9.3} ms{theirs:>9.3} ms{:>8.2}",
        theirs / ours
    );
}

/// Each contestant's least time in milliseconds, after one turn that builds its kernels.
pub fn least_times(
    contestants: usize,
    mut run: impl FnMut(usize) -> Outcome<()>,
) -> Outcome<Vec<f64>> {
    (0..contestants).try_for_each(&mut run)?;
    let (mut times, begun, mut turns) = (vec![f64::INFINITY; contestants], Instant::now(), 0);
    while turns < MIN_TURNS || begun.elapsed() < BUDGET {
        for (contestant, least) in times.iter_mut().enumerate() {
            let start = Instant::now();
            run(contestant)?;
            *least = least.min(start.elapsed().as_secs_f64() * 1e3);
        }
        turns += 1;
    }
    Ok(times)
}
