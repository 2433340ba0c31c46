//! Runs kernels on an OpenCL device.

mod arguments;
mod build;
mod probe;
mod source;

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use anycl_blas::{Backend, Error, ErrorKind, error};
use anycl_runtime::{Arg, Buffer, Cache, DeviceKind, Mem, Profile, Queue, Quirks};

use crate::call::Job;
use crate::host::Host;
use crate::reduction::{LANES, Reduction, block_len, total_type};
use crate::trace::Dialect;
use crate::types::{Type, word};
use arguments::{Slices, fit_narrow, rows, scalar};
use build::Built;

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
const POCL: &str = "Portable Computing Language";

/// How a launch shares its elements out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// Neighbouring work-items take neighbouring elements.
    Parallel,
    /// Each work-group is one work-item, which loops over its elements. PoCL vectorises that loop,
    /// checks and all, since the atomic function that reports a fault comes after it.
    Serial,
}

impl Style {
    fn of(profile: &Profile) -> Self {
        match profile.kind == DeviceKind::Cpu && profile.platform_name == POCL {
            true => Self::Serial,
            false => Self::Parallel,
        }
    }
}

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

/// One of the programs that a function gives.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Variant {
    function: (usize, Type),
    reduction: Option<Reduction>,
    narrow: bool,
}

/// One launch.
struct Task<'a> {
    job: &'a dyn Job,
    /// Not empty, and at most a span.
    span: Range<usize>,
    reduction: Option<Reduction>,
    /// With room for the span's elements, or for its blocks' totals, from `offset` on.
    out: Mem<'a>,
    offset: usize,
}

/// An OpenCL device, with the kernels that it has built.
pub(crate) struct Device {
    backend: Backend,
    /// Whether the buffers of jobs are this back end's.
    owner: bool,
    style: Style,
    quirks: Quirks,
    state: Mutex<State>,
}

struct State {
    status: Buffer<u32>,
    /// Whether `status` holds [`ALL_WELL`].
    clean: bool,
    /// Stands in for empty slices.
    spare: Buffer<u64>,
    kernels: HashMap<Variant, Result<Built, Error>>,
    /// The functions that have needed `usize` or `isize` in 64 bits.
    wide: HashSet<(usize, Type)>,
}

impl Device {
    /// `backend` must be an OpenCL one.
    pub fn new(backend: Backend, owner: bool, style: Option<Style>) -> Result<Self, Error> {
        let (queue, _) = opencl(&backend);
        let profile = queue.context().device().profile();
        let state = State {
            status: Buffer::new(queue.context(), ALL_WELL.len())?,
            clean: false,
            spare: Buffer::new(queue.context(), 1)?,
            kernels: HashMap::new(),
            wide: HashSet::new(),
        };
        queue.write(&state.spare, 0, &[0])?;
        Ok(Self {
            owner,
            style: style.unwrap_or_else(|| Style::of(profile)),
            quirks: Quirks::of(profile),
            state: Mutex::new(state),
            backend,
        })
    }

    pub fn queue(&self) -> &Queue {
        opencl(&self.backend).0
    }

    pub fn is_owner(&self) -> bool {
        self.owner
    }

    /// Has the kernels that a shortage kept from being built tried again.
    pub fn forget_shortages(&self) {
        let is_shortage = |why: &Error| why.kind() == ErrorKind::OutOfMemory;
        (self.lock().kernels).retain(|_, built| !built.as_ref().is_err_and(is_shortage));
    }

    /// Sets `out`, from `offset` on, to the elements of a span.
    pub fn map<T: anycl_blas::Number>(
        &self,
        job: &dyn Job,
        span: Range<usize>,
        out: &mut Buffer<T>,
        offset: usize,
    ) -> Result<(), Stop> {
        let fits = offset
            .checked_add(span.len())
            .is_some_and(|end| end <= out.len());
        assert!(fits && job.result() == Type::of::<T>());
        let out = out.mem().written(true);
        self.run(&Task {
            job,
            span,
            reduction: None,
            out,
            offset,
        })
    }

    /// The total of each block of a span.
    pub fn totals(
        &self,
        job: &dyn Job,
        reduction: Reduction,
        span: Range<usize>,
    ) -> Result<Vec<u64>, Stop> {
        let size = total_type(job.result()).bytes();
        let mut bytes = vec![0; size * span.len().div_ceil(block_len(span.len()))];
        let totals = Buffer::<u8>::new(self.queue().context(), bytes.len())?;
        let (reduction, out) = (Some(reduction), totals.mem());
        self.run(&Task {
            job,
            span,
            reduction,
            out,
            offset: 0,
        })?;
        self.queue().read(&totals, 0, &mut bytes)?;
        Ok(bytes.chunks(size).map(word).collect())
    }

    /// Runs a task, first with narrow sizes if they may do. The host explains any fault.
    fn run(&self, task: &Task<'_>) -> Result<(), Stop> {
        let job = task.job;
        let ends = [task.span.end, task.offset + task.span.len()];
        let mut try_narrow = usize::BITS > 32
            && ends.iter().all(|&end| i32::try_from(end).is_ok())
            && fit_narrow(job);
        loop {
            let Some(Suspect { elements, narrow }) = self.launch(task, try_narrow)? else {
                return Ok(());
            };
            Host::new(job)?.check(elements.clone())?;
            if !narrow {
                let message = format!(
                    "kernel `{}` failed on {} for an element in {elements:?}, where the host, \
                     whose floats may differ, finds no fault",
                    job.name(),
                    self.profile().name,
                );
                return Err(error(ErrorKind::Fault, message).into());
            }
            tracing::debug!("kernel `{}` needs sizes of 64 bits", job.name());
            try_narrow = false;
            // A device that has only narrow sizes may still do for other arguments.
            if self.profile().int64 {
                self.lock().wide.insert(job.identity());
            }
        }
    }

    /// Launches a task and waits for it. Gives the first elements among which one had a fault.
    fn launch(&self, task: &Task<'_>, narrow: bool) -> Result<Option<Suspect>, Stop> {
        let (queue, cache) = opencl(&self.backend);
        let state = &mut *self.lock();
        let variant = self.prepare(state, task, narrow);
        let built = state.kernels.get_mut(&variant).expect("it was prepared");
        let built = built.as_mut().map_err(|why| Stop::Unfit(why.clone()))?;
        let kinds = task.job.arguments().iter().map(|argument| argument.kind());
        assert!(
            kinds.eq(built.parameters.iter().copied()),
            "the arguments of a call do not match its function"
        );

        let len = task.span.len();
        let (part, local) = self.geometry(task, built.kernel.max_work_group());
        let global = len.div_ceil(part) * local;
        let dialect = self.dialect(variant.narrow);
        let size = |number: usize| scalar(dialect.held(Type::of::<usize>()), number as u64);
        let slices = Slices::new(task.job, queue, self.owner.then_some(&self.backend))?;
        let mut list = vec![
            Arg::Mem(task.out),
            size(task.offset),
            Arg::Mem(state.status.mem()),
            size(task.span.start),
            Arg::U32(len as u32),
            Arg::U32(part as u32),
        ];
        list.extend(rows(task.job, built.width));
        slices.append(&mut list, dialect, state.spare.mem());

        if !std::mem::take(&mut state.clean) {
            queue.write(&state.status, 0, &ALL_WELL)?;
        }
        let _alone = built.fresh.then(|| self.quirks.lock_first_calls());
        // SAFETY: the list matches the entry point and the traced parameters. A traced function
        // reads only below the lengths that come with its slices, or their element 0, which exists.
        // The entry point writes only the task's part of `out`, which the caller has borrowed
        // mutably, so it is no input and is not mapped. Only this queue uses these buffers.
        unsafe { queue.launch(&mut built.kernel, &list, &[global], Some(&[local])) }?;
        let mut status = ALL_WELL;
        queue.read(&state.status, 0, &mut status)?;
        built.launched(cache);
        state.clean = status == ALL_WELL;

        if let (Some(limit), 1..) = (self.quirks.loop_limit, status[1]) {
            let why = format!("ends a work-item's loops after {limit} rounds");
            return Err(Stop::Unfit(error(ErrorKind::Unsupported, why)));
        }
        let (first, part) = (status[0] as usize, if dialect.atomics { part } else { len });
        Ok((first < len).then(|| Suspect {
            elements: task.span.start + first..task.span.start + len.min(first + part),
            narrow: variant.narrow,
        }))
    }

    /// Chooses a task's program, and tries to build it unless that has been tried.
    fn prepare(&self, state: &mut State, task: &Task<'_>, narrow: bool) -> Variant {
        let function = task.job.identity();
        let variant = Variant {
            function,
            reduction: task.reduction,
            narrow: narrow && !state.wide.contains(&function),
        };
        if state.kernels.contains_key(&variant) {
            return variant;
        }
        let source = source::write(task.job, variant, self.style, self.dialect(variant.narrow));
        if variant.narrow && source.program.needs_wide {
            state.wide.insert(function);
            return self.prepare(state, task, false);
        }
        let (queue, cache) = opencl(&self.backend);
        let _alone = self.quirks.lock_first_calls();
        let built = Built::new(queue, cache, source);
        state.kernels.insert(variant, built);
        variant
    }

    /// The elements in a part, and the work-items in the group that takes one.
    fn geometry(&self, task: &Task<'_>, allowed: usize) -> (usize, usize) {
        let (len, profile) = (task.span.len(), self.profile());
        let units = profile.compute_units.max(1) as usize;
        let along = profile.max_work_items.first().copied().unwrap_or(1);
        let group = match self.style {
            Style::Parallel => 1 << allowed.min(along).clamp(1, LANES).ilog2(),
            Style::Serial => 1,
        };
        let most = match (self.style, profile.kind) {
            _ if task.reduction.is_some() => return (block_len(len), group),
            (Style::Serial, _) => MAX_SERIAL_RUN,
            (Style::Parallel, DeviceKind::Gpu) => MAX_GPU_RUN,
            (Style::Parallel, _) => 1,
        };
        let run = len / (group * units * GROUPS_PER_UNIT);
        (group * run.clamp(1, most), group)
    }

    fn dialect(&self, narrow: bool) -> Dialect {
        let serial = self.style == Style::Serial;
        Dialect {
            narrow,
            masked_reads: serial,
            wide_vectors: serial && self.profile().float_vector_width >= 16,
            opaque_indices: self.quirks.loop_limit.is_some(),
            opaque_widening: self.quirks.misreads_widened_integers,
            opaque_floats: self.quirks.folds_float_zeros,
            opaque_extremes: self.quirks.misfolds_extreme_floats,
            own_halves: serial || self.quirks.aborts_on_vload,
            atomics: !self.quirks.aborts_on_atomics,
        }
    }

    fn profile(&self) -> &Profile {
        self.queue().context().device().profile()
    }

    fn lock(&self) -> std::sync::MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Elements among which a device found a fault.
struct Suspect {
    elements: Range<usize>,
    /// The fault may be only that a size outgrew 32 bits.
    narrow: bool,
}

fn opencl(backend: &Backend) -> (&Queue, &Cache) {
    backend.opencl().expect("a device has an OpenCL back end")
}
