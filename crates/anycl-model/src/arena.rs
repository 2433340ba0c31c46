//! The memory in which a model's plans keep their values, and the recordings that use it.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use std::time::Instant;

use anycl_core::{Alarm, ElementType, Error, ErrorKind, Layout, Recording, Result, Tensor};
use anycl_gemm::Planner;
use anycl_graph::Array;
use anycl_nn::operators::Call;

use crate::schedule::{Fault, Home, Schedule, Slot, Step};
use crate::value::Value;

/// Blocks start on a multiple of this many bytes, which suits every vector load.
const ALIGNMENT: usize = 256;

/// An error, with the node that it belongs to if that is known.
pub struct Failure(pub Option<usize>, pub Error);

impl<E: Into<Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self(None, error.into())
    }
}

/// A schedule whose blocks have their places. Blocks that are never needed at once share memory.
pub struct Plan {
    pub schedule: Schedule,
    /// The chunk of each block, and its offset in bytes.
    places: Vec<(usize, usize)>,
    /// The bytes of each chunk.
    chunks: Vec<usize>,
}

impl Plan {
    /// No chunk is larger than `limit`, unless one block is.
    pub fn new(schedule: Schedule, limit: usize) -> Self {
        let mut lives = vec![(usize::MAX, 0); schedule.blocks.len()];
        let mut touch = |slot: &Slot, time: usize| {
            if let Home::Block(block) = slot.home {
                lives[block] = (lives[block].0.min(time), lives[block].1.max(time));
            }
        };
        schedule.inputs.iter().for_each(|(_, slot)| touch(slot, 0));
        for (time, step) in schedule.steps.iter().enumerate() {
            step.inputs
                .iter()
                .flatten()
                .chain([&step.output])
                .for_each(|slot| touch(slot, time));
        }
        schedule
            .outputs
            .iter()
            .for_each(|slot| touch(slot, usize::MAX));

        let mut order = Vec::from_iter(0..lives.len());
        order.sort_by_key(|&block| lives[block].0);
        // The start, the end and the last step of the blocks in each chunk, by their starts.
        let mut taken: Vec<Vec<[usize; 3]>> = Vec::new();
        let (mut places, mut chunks) = (vec![(0, 0); lives.len()], Vec::new());
        for block in order {
            let ((first, last), size) = (
                lives[block],
                schedule.blocks[block].next_multiple_of(ALIGNMENT),
            );
            let gap = |(chunk, blocks): (usize, &mut Vec<[usize; 3]>)| {
                blocks.retain(|&[_, _, last]| last >= first);
                let start = |at: usize| at.checked_sub(1).map_or(0, |before| blocks[before][1]);
                let fits = |&at: &usize| {
                    blocks
                        .get(at)
                        .map_or(limit, |next| next[0])
                        .saturating_sub(start(at))
                        >= size
                };
                (0..=blocks.len())
                    .find(fits)
                    .map(|at| (chunk, at, start(at)))
            };
            let (chunk, at, start) =
                taken
                    .iter_mut()
                    .enumerate()
                    .find_map(gap)
                    .unwrap_or((chunks.len(), 0, 0));
            if chunk == chunks.len() {
                taken.push(Vec::new());
                chunks.push(0);
            }
            taken[chunk].insert(at, [start, start + size, last]);
            (places[block], chunks[chunk]) = ((chunk, start), chunks[chunk].max(start + size));
        }
        Self {
            schedule,
            places,
            chunks,
        }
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
    recordings: Vec<(Weak<Plan>, Recording)>,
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

    fn tensor(&self, plan: &Plan, slot: &Slot) -> Tensor {
        tensor(slot, |block| {
            (&self.chunks[plan.places[block].0], plan.places[block].1)
        })
    }

    fn record(&self, plan: &Plan, steps: &[Step]) -> Result<Recording, Failure> {
        let mut node = None;
        let recorded = self.planner.record(|| {
            steps.iter().try_for_each(|step| {
                node = Some(step.node);
                // SAFETY: the plan keeps its blocks apart, and only the holder of the arena replays.
                unsafe {
                    launch(&self.planner, step, Some(&self.status), |slot| {
                        self.tensor(plan, slot)
                    })
                }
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
        let (planner, chunks, status) = (&self.planner, &self.chunks, &self.status);
        let work = || {
            while let Some(step) = steps.get(next.fetch_add(1, Relaxed)) {
                let find = |slot: &Slot| {
                    tensor(slot, |block| {
                        (&chunks[plan.places[block].0], plan.places[block].1)
                    })
                };
                // SAFETY: the recording is never replayed.
                if planner
                    .record(|| unsafe { launch(planner, step, Some(status), find) })
                    .is_err()
                {
                    break;
                }
            }
        };
        std::thread::scope(|scope| {
            (0..threads).for_each(|_| drop(std::thread::Builder::new().spawn_scoped(scope, work)))
        });
    }

    /// The position of a plan's recording, which is made if there is none.
    fn prepare(&mut self, plan: &Arc<Plan>) -> Result<usize, Failure> {
        if let Some(known) = self
            .recordings
            .iter()
            .position(|(of, _)| of.as_ptr() == Arc::as_ptr(plan))
        {
            return Ok(known);
        }
        let is_first = self.chunks.is_empty();
        self.recordings.retain(|(of, _)| of.strong_count() > 0);
        for (at, &bytes) in plan.chunks.iter().enumerate() {
            if self.chunks.get(at).is_none_or(|chunk| chunk.len() < bytes) {
                // The recordings would keep the old chunks alive beside the new ones.
                self.recordings.clear();
                self.chunks.truncate(at);
                self.chunks
                    .push(self.planner.unwritten_tensor(ElementType::U8, &[bytes])?);
            }
        }
        if is_first {
            self.build(plan);
        }
        self.recordings.push((
            Arc::downgrade(plan),
            self.record(plan, &plan.schedule.steps)?,
        ));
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
                    .map(|(_, slot)| self.tensor(plan, slot)),
            )?;
        }
        Ok(())
    }

    /// Runs a plan, with one wait. An output stays on the device if its entry in `stays` says so.
    pub fn run(
        &mut self,
        plan: &Arc<Plan>,
        inputs: &[Value],
        stays: &[bool],
        observer: Option<&mut dyn Observer>,
    ) -> Result<Vec<Value>, Failure> {
        let (position, schedule) = (self.prepare(plan)?, &plan.schedule);
        let is_watched = !schedule.faults.is_empty();
        if is_watched && !std::mem::take(&mut self.is_clear) {
            self.status.write(&[0u32])?;
        }
        let targets = Vec::from_iter(
            schedule
                .inputs
                .iter()
                .map(|(at, slot)| (&inputs[*at], self.tensor(plan, slot))),
        );
        let sources = Vec::from_iter(schedule.outputs.iter().map(|slot| self.tensor(plan, slot)));
        let copy = |(source, &stays): (&Tensor, &bool)| {
            stays
                .then(|| {
                    self.planner
                        .unwritten_tensor(source.element_type(), &source.shape())
                })
                .transpose()
        };
        let copies = sources
            .iter()
            .zip(stays)
            .map(copy)
            .collect::<Result<Vec<_>>>()?;

        fn transfer<B>(tensor: &Tensor, bytes: B) -> (&anycl_runtime::Buffer<u8>, usize, B) {
            let buffer = tensor
                .borrow()
                .device_buffer()
                .expect("an arena is on a device");
            (
                buffer,
                tensor.layout().offset * tensor.element_type().bytes(),
                bytes,
            )
        }
        let mut uploads = Vec::new();
        for (input, target) in &targets {
            match input {
                Value::Array(array) => uploads.push(transfer(target, Upload(array.clone()))),
                // SAFETY: the arena is ours, and the plan was made for this type and shape.
                Value::Tensor(tensor) => unsafe { target.assign(tensor) }?,
            }
        }
        let (planner, status) = (self.planner.clone(), self.status.clone());
        let read = sources
            .iter()
            .zip(stays)
            .filter(|(_, stays)| !**stays)
            .map(|(source, _)| source)
            .chain(is_watched.then_some(&status));
        let download = |tensor| {
            anycl_core::host_zeros(Tensor::len(tensor) * tensor.element_type().bytes())
                .map(|bytes| transfer(tensor, bytes))
        };
        let downloads = read.map(download).collect::<Result<Vec<_>>>()?;
        let work = || {
            match observer {
                Some(observer) => self.examine(plan, observer)?,
                None => self.recordings[position].1.replay()?,
            }
            for (copy, source) in copies.iter().zip(&sources) {
                // SAFETY: the copy is new, and has the same type and shape.
                copy.as_ref()
                    .map_or(Ok(()), |copy| unsafe { copy.assign(source) })?;
            }
            Ok::<_, Failure>(())
        };
        let queue = planner.executor().expect("an arena is on a device").queue();
        // SAFETY: no one else can reach the arena's buffers.
        let mut results = unsafe { queue.exchange(uploads, work, downloads) }?;
        if is_watched {
            schedule.check(bytemuck::pod_read_unaligned(
                &results.pop().expect("it was read last"),
            ))?;
            self.is_clear = true;
        }
        let mut results = results.into_iter();
        let outputs = copies
            .into_iter()
            .zip(&sources)
            .map(|(copy, source)| match copy {
                Some(tensor) => Ok(Value::Tensor(tensor)),
                None => Array::from_bytes(
                    source.element_type(),
                    &source.shape(),
                    results.next().expect("it was read"),
                )
                .map(Value::Array),
            });
        Ok(outputs.collect::<Result<_>>()?)
    }
}
