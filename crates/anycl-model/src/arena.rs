//! The memory in which a model's plans keep their values, and the recordings that use it.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use std::time::Instant;

use anycl_core::{
    Alarm, ElementType, Error, ErrorKind, Layout, Recording, Result, Tensor, host_zeros,
};
use anycl_gemm::Planner;
use anycl_graph::Array;
use anycl_nn::operators::Call;
use foldhash::HashSet;

use crate::plan::{ALIGNMENT, Plan};
use crate::schedule::{Fault, Home, Schedule, Slot, Step};
use crate::value::Value;

/// An error, with the node that it belongs to if that is known.
pub struct Failure(pub Option<usize>, pub Error);

impl<E: Into<Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self(None, error.into())
    }
}

/// The tensor of a slot, where `block` gives each block's buffer and its offset in bytes.
pub fn tensor<'a>(slot: &'a Slot, block: impl Fn(usize) -> (&'a Tensor, usize)) -> Tensor {
    let (buffer, bytes) = match &slot.home {
        &Home::Block(index) => block(index),
        Home::Buffer(tensor) => (tensor, 0),
        Home::Constant(_) => unreachable!("a step's constants are on the device"),
    };
    let mut layout = slot.layout.clone();
    layout.offset += bytes / slot.element.bytes();
    buffer.recast(slot.element, layout)
}

/// Queues or records a step. `status` is one `u32`.
///
/// # Safety
/// `find` must give each block of the schedule memory of its own while the block is needed, which
/// is the caller's to write, as is `status`.
pub unsafe fn launch(
    planner: &Planner,
    step: &Step,
    status: Option<&Tensor>,
    find: impl Fn(&Slot) -> Tensor,
) -> Result<()> {
    let inputs = Vec::from_iter(step.inputs.iter().map(|slot| slot.as_ref().map(&find)));
    // SAFETY: as the caller promises, and the scheduler has given the operator what it takes.
    unsafe {
        let alarm = status.filter(|_| step.tag != 0).map(|status| Alarm {
            status: *status.borrow().with(Layout::row_major(1, 1)).into_output(),
            tag: step.tag,
        });
        step.operator.launch(Call {
            planner,
            inputs: &inputs,
            output: &find(&step.output),
            alarm,
        })
    }
}

impl Schedule {
    /// Fails if a kernel has left this tag.
    pub fn check(&self, tag: u32) -> Result<(), Failure> {
        let Some(&(node, fault)) = self.faults.get((tag as usize).wrapping_sub(1)) else {
            return Ok(());
        };
        Err(Failure(
            Some(node),
            match fault {
                Fault::Overflow => Error::new(
                    ErrorKind::Fault,
                    "a value is too large for f16, whose largest is 65504; run this model in f32",
                ),
                Fault::Index(size) => Error::invalid(format!(
                    "an index is out of range for an axis of size {size}"
                )),
            },
        ))
    }
}

/// Is told of each step of a run that is being examined.
pub trait Observer {
    /// Whether steps are to be timed.
    fn times(&self) -> bool;

    /// A step has run. `result` is its instruction's value, if that is complete.
    fn step(&mut self, step: &Step, seconds: f64, result: Option<Tensor>) -> Result<()>;
}

/// One model's memory on a device. Its plans take turns in it.
pub struct Arena {
    planner: Planner,
    chunks: Vec<Tensor>,
    status: Tensor,
    /// Whether `status` is known to hold 0.
    is_clear: bool,
    recordings: Vec<Recorded>,
}

/// A plan's steps, ready to be queued.
struct Recorded {
    plan: Weak<Plan>,
    /// Whether the caller's own tensors may take the place of the inputs and the outputs.
    lends: bool,
    pieces: Vec<Piece>,
}

enum Piece {
    Recorded(Recording),
    /// This step uses an input or an output, so its arguments are set in each run.
    Direct(usize),
}

/// Where an output of a run goes.
pub enum Destination<'a> {
    Host,
    /// To this tensor, which is the caller's to write, if it suits. Otherwise to a new one.
    Device(Option<&'a Tensor>),
}

/// Bytes that a transfer keeps alive.
struct Upload(Array);

impl AsRef<[u8]> for Upload {
    fn as_ref(&self) -> &[u8] {
        self.0.bytes()
    }
}

impl Arena {
    pub fn new(planner: &Planner) -> Result<Self> {
        let (planner, status) = (
            planner.clone(),
            planner.unwritten_tensor(ElementType::U32, &[1])?,
        );
        Ok(Self {
            planner,
            chunks: Vec::new(),
            status,
            is_clear: false,
            recordings: Vec::new(),
        })
    }

    /// The tensor of a slot. `lent` has the blocks that lie in the caller's tensors.
    fn tensor(&self, plan: &Plan, slot: &Slot, lent: &[(usize, &Tensor)]) -> Tensor {
        tensor(slot, |block| {
            match lent.iter().find(|(own, _)| *own == block) {
                Some((_, tensor)) => (tensor, start(tensor)),
                None => (&self.chunks[plan.places[block].0], plan.places[block].1),
            }
        })
    }

    /// Queues or records a step.
    fn launch(&self, plan: &Plan, step: &Step, lent: &[(usize, &Tensor)]) -> Result<()> {
        // SAFETY: the plan keeps its blocks apart, and only the holder of the arena queues work on it.
        // Of the tensors that are lent, only outputs are written.
        unsafe {
            launch(&self.planner, step, Some(&self.status), |slot| {
                self.tensor(plan, slot, lent)
            })
        }
    }

    fn record(&self, plan: &Plan, steps: &[Step]) -> Result<Recording, Failure> {
        let mut node = None;
        let recorded = self.planner.record(|| {
            steps.iter().try_for_each(|step| {
                node = Some(step.node);
                self.launch(plan, step, &[])
            })
        });
        recorded
            .map(|(recording, ())| recording)
            .map_err(|error| Failure(node, error))
    }

    /// Builds a plan's kernels on several threads. Any failure will come again when it is recorded.
    fn build(&self, plan: &Plan) {
        let (next, steps) = (AtomicUsize::new(0), &plan.schedule.steps);
        let threads = std::thread::available_parallelism()
            .map_or(1, usize::from)
            .min(16)
            .min(steps.len() / 4);
        let work = || {
            let is_built = |step| self.record(plan, std::slice::from_ref(step)).is_ok();
            while steps.get(next.fetch_add(1, Relaxed)).is_some_and(is_built) {}
        };
        std::thread::scope(|scope| {
            (0..threads).for_each(|_| drop(std::thread::Builder::new().spawn_scoped(scope, work)))
        });
    }

    /// The position of a plan's recording, which is made if there is none.
    fn prepare(&mut self, plan: &Arc<Plan>, lends: bool) -> Result<usize, Failure> {
        let is_wanted = |it: &Recorded| it.plan.as_ptr() == Arc::as_ptr(plan) && it.lends == lends;
        if let Some(known) = self.recordings.iter().position(is_wanted) {
            return Ok(known);
        }
        let is_first = self.chunks.is_empty();
        self.recordings.retain(|it| it.plan.strong_count() > 0);
        for (at, &bytes) in plan.chunks.iter().enumerate() {
            if self.chunks.get(at).is_none_or(|chunk| chunk.len() < bytes) {
                // The recordings would keep the old chunks alive beside the new ones.
                self.recordings.clear();
                self.chunks.truncate(at);
                self.chunks
                    .push(self.planner.unwritten_tensor(ElementType::U8, &[bytes])?);
            }
        }
        let target = self
            .planner
            .executor()
            .expect("an arena is on a device")
            .target();
        if is_first && !target.quirks.races_in_first_calls {
            self.build(plan);
        }
        let Schedule {
            steps,
            inputs,
            outputs,
            ..
        } = &plan.schedule;
        let ends = HashSet::from_iter(
            inputs
                .iter()
                .map(|(_, slot)| slot)
                .chain(outputs)
                .filter_map(Slot::block),
        );
        let is_direct = |step: &Step| {
            lends
                && step
                    .inputs
                    .iter()
                    .flatten()
                    .chain([&step.output])
                    .filter_map(Slot::block)
                    .any(|it| ends.contains(&it))
        };
        let (mut pieces, mut at) = (Vec::new(), 0);
        for run in steps.chunk_by(|x, y| !is_direct(x) && !is_direct(y)) {
            pieces.push(match is_direct(&run[0]) {
                true => Piece::Direct(at),
                false => Piece::Recorded(self.record(plan, run)?),
            });
            at += run.len();
        }
        self.recordings.push(Recorded {
            plan: Arc::downgrade(plan),
            lends,
            pieces,
        });
        Ok(self.recordings.len() - 1)
    }

    /// Runs each step by itself.
    fn examine(&self, plan: &Plan, observer: &mut dyn Observer) -> Result<(), Failure> {
        for step in &plan.schedule.steps {
            let mut recording = self.record(plan, std::slice::from_ref(step))?;
            let mut time = |replays: u32| {
                let start = Instant::now();
                (0..replays).try_for_each(|_| recording.replay())?;
                self.planner
                    .finish()
                    .map(|()| start.elapsed().as_secs_f64() / f64::from(replays))
            };
            let mut seconds = time(1)?;
            if observer.times() {
                // Repeats hide the cost of the wait. No step writes what it reads.
                let replays = (1e-3 / seconds).clamp(1.0, 20.0) as u32;
                seconds = time(replays)?.min(time(replays)?);
            }
            observer.step(
                step,
                seconds,
                step.result
                    .as_ref()
                    .map(|(_, slot)| self.tensor(plan, slot, &[])),
            )?;
        }
        Ok(())
    }

    fn replay(
        &mut self,
        plan: &Plan,
        position: usize,
        lent: &[(usize, &Tensor)],
    ) -> Result<(), Failure> {
        for at in 0..self.recordings[position].pieces.len() {
            match &mut self.recordings[position].pieces[at] {
                Piece::Recorded(recording) => recording.replay()?,
                &mut Piece::Direct(step) => {
                    let step = &plan.schedule.steps[step];
                    self.launch(plan, step, lent)
                        .map_err(|error| Failure(Some(step.node), error))?;
                }
            }
        }
        Ok(())
    }

    /// Runs a plan, with one wait.
    pub fn run(
        &mut self,
        plan: &Arc<Plan>,
        inputs: &[Value],
        destinations: &[Destination<'_>],
        observer: Option<&mut dyn Observer>,
    ) -> Result<Vec<Value>, Failure> {
        let (planner, schedule) = (self.planner.clone(), &plan.schedule);
        let results = schedule
            .outputs
            .iter()
            .zip(destinations)
            .map(|(slot, destination)| {
                let shape = slot.layout.shape();
                match destination {
                    Destination::Host => Ok(None),
                    Destination::Device(Some(given))
                        if given.element_type() == slot.element && given.shape() == shape =>
                    {
                        Ok(Some((*given).clone()))
                    }
                    Destination::Device(_) => {
                        planner.unwritten_tensor(slot.element, &shape).map(Some)
                    }
                }
            });
        let results = results.collect::<Result<Vec<_>>>()?;
        let lent = if observer.is_some() {
            Vec::new()
        } else {
            lendable(schedule, inputs, &results)
        };
        let (position, is_watched) = (
            self.prepare(plan, !lent.is_empty())?,
            !schedule.faults.is_empty(),
        );
        if is_watched && !std::mem::take(&mut self.is_clear) {
            self.status.write(&[0u32])?;
        }

        let targets = Vec::from_iter(
            schedule
                .inputs
                .iter()
                .map(|(at, slot)| (&inputs[*at], self.tensor(plan, slot, &lent))),
        );
        let sources = Vec::from_iter(
            schedule
                .outputs
                .iter()
                .map(|slot| self.tensor(plan, slot, &lent)),
        );
        let mut uploads = Vec::new();
        for (input, target) in &targets {
            match input {
                Value::Array(array) => uploads.push(transfer(target, Upload(array.clone()))),
                // SAFETY: the arena is ours, and the plan was made for this type and shape.
                Value::Tensor(tensor) => unsafe { target.assign(tensor) }?,
            }
        }
        let status = self.status.clone();
        let read = sources
            .iter()
            .zip(&results)
            .filter(|(_, result)| result.is_none())
            .map(|(source, _)| source);
        let download = |tensor| {
            host_zeros(Tensor::len(tensor) * tensor.element_type().bytes())
                .map(|bytes| transfer(tensor, bytes))
        };
        let downloads = read
            .chain(is_watched.then_some(&status))
            .map(download)
            .collect::<Result<Vec<_>>>()?;
        let work = || {
            match observer {
                Some(observer) => self.examine(plan, observer)?,
                None => self.replay(plan, position, &lent)?,
            }
            for (result, source) in results.iter().zip(&sources) {
                if let Some(result) = result {
                    // SAFETY: the result is ours to write, and has the same type and shape.
                    unsafe { result.assign(source) }?;
                }
            }
            Ok::<_, Failure>(())
        };
        let queue = planner.executor().expect("an arena is on a device").queue();
        // SAFETY: the buffers are the arena's, or those of tensors, which cannot be mapped.
        let mut read = unsafe { queue.exchange(uploads, work, downloads) }?;
        if is_watched {
            schedule.check(bytemuck::pod_read_unaligned(
                &read.pop().expect("it was read last"),
            ))?;
            self.is_clear = true;
        }
        let mut read = read.into_iter();
        let outputs = results
            .into_iter()
            .zip(&sources)
            .map(|(result, source)| match result {
                Some(tensor) => Ok(Value::Tensor(tensor)),
                None => Array::from_bytes(
                    source.element_type(),
                    &source.shape(),
                    read.next().expect("it was read"),
                )
                .map(Value::Array),
            });
        Ok(outputs.collect::<Result<_>>()?)
    }
}

/// The byte of its buffer at which a tensor starts.
fn start(tensor: &Tensor) -> usize {
    tensor.layout().offset * tensor.element_type().bytes()
}

fn transfer<B>(tensor: &Tensor, bytes: B) -> (&anycl_runtime::Buffer<u8>, usize, B) {
    let buffer = tensor
        .borrow()
        .device_buffer()
        .expect("an arena is on a device");
    (buffer, start(tensor), bytes)
}

/// The blocks that the caller's own tensors can stand for, which saves copying them.
fn lendable<'a>(
    schedule: &Schedule,
    inputs: &'a [Value],
    results: &'a [Option<Tensor>],
) -> Vec<(usize, &'a Tensor)> {
    let given = schedule.inputs.iter().map(|(at, slot)| match &inputs[*at] {
        Value::Tensor(tensor) => (slot, Some(tensor)),
        Value::Array(_) => (slot, None),
    });
    let all = given.chain(
        schedule
            .outputs
            .iter()
            .zip(results.iter().map(Option::as_ref)),
    );
    let mut seen = HashSet::default();
    let lent = all.filter_map(|(slot, tensor)| {
        let (block, tensor) = (slot.block().filter(|&block| seen.insert(block))?, tensor?);
        let is_aligned =
            tensor.borrow().has_aligned_buffer() && start(tensor).is_multiple_of(ALIGNMENT);
        let is_whole = slot.layout.len() * slot.element.bytes() == schedule.blocks[block];
        (is_aligned && is_whole && tensor.is_contiguous()).then_some((block, tensor))
    });
    lent.collect()
}
