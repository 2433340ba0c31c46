//! Runs kernels on an OpenCL device.

mod arguments;
mod build;
mod probe;
mod source;

use std::collections::HashSet;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use anycl_core::{
    ElementType, Error, ErrorKind, Executor, FaultCheck, Result, Stream, TensorRef, lock,
};
use anycl_runtime::{Arg, Buffer, DeviceKind, Mem};

use crate::call::Job;
use crate::host::Host;
use crate::reduction::{Reduction, block_len, total_type};
use crate::trace::Dialect;
use crate::types::{Type, word};
use arguments::{Slices, fit_narrow, rows, scalar};
use build::Built;
pub use source::Style;
use source::Variant;

/// The status of a launch in which all went well; see `entry.cl`. The last is the length of the
/// loop that finds out whether the driver still runs loops, and is more than any compiler unrolls.
const ALL_WELL: [u32; 3] = [u32::MAX, 0, 100];
/// The work-groups that each compute unit gets before a map's work-items take several elements, so
/// that none is left with all the slow ones.
const GROUPS_PER_UNIT: usize = 64;
/// The most elements in a work-item of a serial map.
const MAX_SERIAL_RUN: usize = 1 << 14;
/// The same on a GPU, where a few share the cost of starting a work-item.
const MAX_GPU_RUN: usize = 4;
/// The arithmetic operations that a statement is taken to cost.
const STATEMENT_COST: f64 = 4.0;

/// Why a device gave no result.
pub(crate) enum Stop {
    /// Another device may do better. The message completes "the device ...".
    Unfit(Error),
    Failed(Error),
}

impl<E: Into<Error>> From<E> for Stop {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}

/// The work of one launch.
pub(crate) struct Task<'a> {
    job: &'a Job<'a>,
    /// Not empty, and at most a span.
    span: Range<usize>,
    reduction: Option<Reduction>,
    /// With room for the span's elements, or for its blocks' totals, from `offset` on.
    out: Mem<'a>,
    offset: usize,
}

impl<'a> Task<'a> {
    /// Sets a row of device memory to the elements of a span.
    pub fn map(job: &'a Job<'a>, span: Range<usize>, row: &TensorRef<'a>) -> Self {
        let bytes = row.layout.cols() * row.element.bytes();
        assert_eq!(bytes, span.len() * job.result().bytes());
        let (reduction, out, offset) = (None, row.mem(), row.layout.offset);
        Self {
            job,
            span,
            reduction,
            out,
            offset,
        }
    }

    /// Whether a program whose sizes are 32 bits wide can hold its arguments.
    fn may_be_narrow(&self) -> bool {
        let ends = [self.span.end, self.offset + self.span.len()];
        usize::BITS > 32
            && ends.iter().all(|&end| i32::try_from(end).is_ok())
            && fit_narrow(self.job)
    }
}

/// An OpenCL device that runs Rust kernels.
pub(crate) struct Device {
    stream: Arc<Stream>,
    /// Whether the buffers of jobs are this stream's.
    owner: bool,
    style: Style,
    /// Stands in for empty slices.
    spare: anycl_core::Buffer<u64>,
    /// A status buffer that holds [`ALL_WELL`], and that no launch is using.
    status: Mutex<Option<Buffer<u32>>>,
    /// The functions that have needed `usize` or `isize` in 64 bits.
    wide: Mutex<HashSet<(usize, Type)>>,
}

/// A launch that has been queued or recorded.
struct Queued {
    built: Arc<Built>,
    status: Buffer<u32>,
    /// The time that it would take by the estimate, before what was learnt of the kernel's speed.
    estimate: f64,
    suspects: Suspects,
}

/// What is needed to read a launch's status.
#[derive(Clone)]
struct Suspects {
    span: Range<usize>,
    /// The elements among which a fault is known to lie.
    part: usize,
    /// Whether the fault may be only that a size outgrew 32 bits.
    narrow: bool,
    loop_limit: Option<u32>,
}

impl Suspects {
    /// The first elements among which one had a fault. It fails if the driver cut a loop short.
    fn find(&self, [first, cut_short, _]: [u32; 3]) -> Result<Option<Range<usize>>> {
        if let (Some(limit), 1..) = (self.loop_limit, cut_short) {
            let why = format!("ends a work-item's loops after {limit} rounds");
            return Err(Error::new(ErrorKind::Unsupported, why));
        }
        let (first, Range { start, end }) = (first as usize, self.span.clone());
        Ok((first < end - start).then(|| start + first..end.min(start + first + self.part)))
    }
}

impl Device {
    /// `stream` must be an OpenCL one.
    pub fn new(stream: Arc<Stream>, owner: bool, style: Option<Style>) -> Result<Self> {
        let profile = stream.device().expect("it has a device").profile();
        Ok(Self {
            owner,
            style: style.unwrap_or_else(|| Style::of(profile)),
            spare: stream.constant(&[0])?,
            status: Mutex::default(),
            wide: Mutex::default(),
            stream,
        })
    }

    pub fn stream(&self) -> &Arc<Stream> {
        &self.stream
    }

    pub fn executor(&self) -> &Executor {
        self.stream.executor().expect("it has a device")
    }

    pub fn is_owner(&self) -> bool {
        self.owner
    }

    /// The total of each block of a span.
    ///
    /// # Safety
    /// Nothing may write the job's buffers meanwhile.
    pub unsafe fn totals(
        &self,
        job: &Job<'_>,
        by: Reduction,
        span: Range<usize>,
    ) -> Result<Vec<u64>, Stop> {
        let size = total_type(job.result()).bytes();
        let totals =
            (self.stream).unwritten::<u8>(size * span.len().div_ceil(block_len(span.len())))?;
        let (reduction, out, offset) = (Some(by), totals.whole().mem(), 0);
        // SAFETY: as the caller promises, and the output is new.
        unsafe {
            self.run(&Task {
                job,
                span,
                reduction,
                out,
                offset,
            })
        }?;
        Ok(totals.to_vec()?.chunks(size).map(word).collect())
    }

    /// Runs a task and waits for it, first with narrow sizes if they may do. The host explains any
    /// fault.
    ///
    /// # Safety
    /// The task's output must be the caller's to write, and no input. Nothing may write those.
    pub unsafe fn run(&self, task: &Task<'_>) -> Result<(), Stop> {
        let (job, executor, mut narrow) = (task.job, self.executor(), task.may_be_narrow());
        loop {
            // SAFETY: as the caller promises.
            let Queued {
                built,
                status,
                estimate,
                suspects,
            } = unsafe { self.launch(task, narrow) }?;
            let (start, mut words) = (Instant::now(), ALL_WELL);
            executor.wait(|queue| queue.read(&status, 0, &mut words))?;
            // The wait may include earlier work, which only makes later estimates more cautious.
            let share = (4.0 * start.elapsed().as_secs_f64() / estimate).min(1.0);
            built.share.store((share as f32).to_bits(), Relaxed);
            let Some(elements) = suspects.find(words).map_err(Stop::Unfit)? else {
                *lock(&self.status) = Some(status);
                return Ok(());
            };
            // SAFETY: as the caller promises.
            unsafe { Host::new(job) }?.check(elements.clone())?;
            let profile = &executor.target().profile;
            if !suspects.narrow {
                let message = format!(
                    "kernel `{}` failed on {} for an element in {elements:?}, where the host, \
                     whose floats may differ, finds no fault",
                    job.name, profile.name,
                );
                return Err(Error::new(ErrorKind::Fault, message).into());
            }
            tracing::debug!("kernel `{}` needs sizes of 64 bits", job.name);
            narrow = false;
            // A device that has only narrow sizes may still do for other arguments.
            if profile.int64 {
                lock(&self.wide).insert(job.identity);
            }
        }
    }

    /// Records a task. A replay cannot be tried again, so its sizes are wide if the device allows.
    ///
    /// # Safety
    /// As for [`run`](Self::run).
    pub unsafe fn record(&self, task: &Task<'_>) -> Result<(), Stop> {
        let narrow = !self.executor().target().profile.int64 && task.may_be_narrow();
        // SAFETY: as the caller promises.
        let Queued {
            status, suspects, ..
        } = unsafe { self.launch(task, narrow) }?;
        let name = task.job.name;
        let explain = Box::new(move |words| match suspects.find(words) {
            Err(why) => (why.clone()).reworded(format!(
                "kernel `{name}` failed in a replay: the device {why}"
            )),
            Ok(elements) => Error::new(
                ErrorKind::Fault,
                format!(
                    "kernel `{name}` failed in a replay for an element in {:?}; outside a recording, \
                     the same call names the cause",
                    elements.unwrap_or(suspects.span.clone())
                ),
            ),
        });
        let all_well = ALL_WELL;
        self.executor().record_check(FaultCheck {
            status,
            all_well,
            explain,
        });
        Ok(())
    }

    /// # Safety
    /// As for [`run`](Self::run).
    unsafe fn launch(&self, task: &Task<'_>, narrow: bool) -> Result<Queued, Stop> {
        let (job, executor, len) = (task.job, self.executor(), task.span.len());
        let (built, narrow) = self.built(task, narrow).map_err(Stop::Unfit)?;
        let kinds = job.arguments.iter().map(|argument| argument.kind());
        assert!(
            kinds.eq(built.parameters.iter().copied()),
            "the arguments of a call do not match its function"
        );
        let (part, dialect) = (self.part(task, built.kernel.items), self.dialect(narrow));
        let size = |number: usize| scalar(dialect.held(Type::of::<usize>()), number as u64);
        // SAFETY: as the caller promises.
        let (slices, status) = (unsafe { Slices::new(job, &self.stream) }?, self.status()?);
        let mut list = vec![Arg::U32(0); 2];
        list.extend([
            Arg::Mem(task.out),
            size(task.offset),
            Arg::Mem(status.mem()),
        ]);
        list.extend([
            size(task.span.start),
            Arg::U32(len as u32),
            Arg::U32(part as u32),
        ]);
        list.extend(rows(job, built.width));
        slices.append(&mut list, dialect, self.spare.whole().mem());

        // Until a run has been timed, a loop is taken to go over all of the longest slice.
        let longest = job
            .slices()
            .map(TensorRef::capacity)
            .max()
            .filter(|_| built.loops);
        let statements = len as f64 * built.statements as f64 * longest.unwrap_or(1).max(1) as f64;
        let estimate = (executor.target()).seconds(STATEMENT_COST * statements, ElementType::F32);
        let seconds = estimate * f64::from(f32::from_bits(built.share.load(Relaxed)));
        // SAFETY: the list matches the entry point and the traced parameters. A traced function
        // reads only below the lengths that come with its slices, or their element 0, which exists.
        // The entry point writes only the task's part of `out`, for which the caller answers.
        unsafe { executor.launch(&built.kernel, len.div_ceil(part), seconds, &mut list) }?;
        let suspects = Suspects {
            span: task.span.clone(),
            part: if dialect.atomics { part } else { len },
            narrow,
            loop_limit: executor.target().quirks.loop_limit,
        };
        Ok(Queued {
            built,
            status,
            estimate,
            suspects,
        })
    }

    fn status(&self) -> Result<Buffer<u32>> {
        if let Some(status) = lock(&self.status).take() {
            return Ok(status);
        }
        let queue = self.executor().queue();
        let status = Buffer::new(queue.context(), ALL_WELL.len())?;
        queue.write(&status, 0, &ALL_WELL)?;
        Ok(status)
    }

    /// A task's program, which is built if it is new, and whether its sizes are narrow.
    fn built(&self, task: &Task<'_>, narrow: bool) -> Result<(Arc<Built>, bool)> {
        let (job, style) = (task.job, self.style);
        let narrow = narrow && !lock(&self.wide).contains(&job.identity);
        let variant = Variant {
            function: job.identity,
            reduction: task.reduction,
            narrow,
            style,
        };
        let built = self.executor().kernels().once(variant, || {
            let source = source::write(job, variant, self.dialect(narrow));
            let suits = !(narrow && source.program.needs_wide);
            suits
                .then(|| Built::new(&self.stream, job.name, source, style).map(Arc::new))
                .transpose()
        })?;
        built.map_or_else(|| self.built(task, false), |built| Ok((built, narrow)))
    }

    /// The elements that one work-group of this many work-items takes.
    fn part(&self, task: &Task<'_>, group: usize) -> usize {
        let (len, target) = (task.span.len(), self.executor().target());
        let most = match (self.style, target.profile.kind) {
            _ if task.reduction.is_some() => return block_len(len),
            (Style::Serial, _) => MAX_SERIAL_RUN,
            (Style::Parallel, DeviceKind::Gpu) => MAX_GPU_RUN,
            (Style::Parallel, _) => 1,
        };
        group * (len / (group * target.units() as usize * GROUPS_PER_UNIT)).clamp(1, most)
    }

    fn dialect(&self, narrow: bool) -> Dialect {
        let (serial, target) = (self.style == Style::Serial, self.executor().target());
        let quirks = &target.quirks;
        Dialect {
            narrow,
            masked_reads: serial,
            wide_vectors: serial && target.profile.float_vector_width >= 16,
            opaque_indices: quirks.loop_limit.is_some(),
            opaque_widening: quirks.misreads_widened_integers,
            opaque_floats: quirks.folds_float_zeros,
            opaque_extremes: quirks.misfolds_extreme_floats,
            own_halves: serial || quirks.aborts_on_vload,
            atomics: !quirks.aborts_on_atomics,
        }
    }
}
