//! Runs kernels on an OpenCL device.

mod arguments;
mod build;
mod launch;
mod probe;
mod proof;
mod source;
mod status;

use std::collections::HashSet;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use anycl_core::{ElementType, Error, ErrorKind, Executor, Result, Stream, lock};
use anycl_runtime::{Buffer, DeviceKind};

use crate::call::Signature;
use crate::host::Host;
use crate::reduction::{SCAN_BLOCK, block_len, chunk_len};
use crate::trace::Dialect;
use crate::work::{Mode, Work};
use arguments::{SPARE_BYTES, fit_narrow};
use build::Built;
use proof::{Geometry, Region};
pub use source::Style;
use source::{Key, Proof, Source, Variant};
use status::{ALL_WELL, Checks, Suspects};

/// The work-groups that each compute unit gets before a map's work-items take several elements, so
/// that none is left with all the slow ones.
const GROUPS_PER_UNIT: usize = 64;
/// The most elements in a work-item of a serial map.
const MAX_SERIAL_RUN: usize = 1 << 14;
/// The same on a GPU, where a few share the cost of starting a work-item.
const MAX_GPU_RUN: usize = 4;
/// The fewest elements for which a program with two versions of the function is worth its build.
const MIN_MIXED: usize = 1 << 14;
/// The shortest row that a serial loop takes by itself.
const MIN_ROW: u64 = 16;
/// The most bins of integers that are worth a private copy for each work-item.
const MAX_PRIVATE_BINS: usize = 2048;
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

/// An OpenCL device that runs Rust kernels.
pub(crate) struct Device {
    stream: Arc<Stream>,
    style: Style,
    /// Stands in for empty slices.
    spare: anycl_core::Buffer<u8>,
    /// A status buffer that holds [`ALL_WELL`], and that no launch is using.
    status: Mutex<Option<Buffer<u32>>>,
    checks: Arc<Checks>,
    /// The functions that have needed `usize` or `isize` in 64 bits.
    wide: Mutex<HashSet<Arc<Signature>>>,
}

/// How some work is launched.
struct Plan {
    source: Arc<Source>,
    built: Arc<Built>,
    /// The height and the width of the grid, and the box in which a proof holds if it has one.
    sides: [u64; 2],
    region: Option<Region>,
    /// The elements of one work-group, or of one work-item that takes a chunk.
    part: usize,
    /// Whether anything can make its status change.
    may_fail: bool,
    /// The time that it would take by the estimate, before what was learnt of the kernel's speed.
    estimate: f64,
    suspects: Suspects,
}

impl Plan {
    fn seconds(&self) -> f64 {
        match self.built.share.load(Relaxed) {
            0 => self.estimate,
            share => self.estimate * f64::from(f32::from_bits(share)),
        }
    }

    /// Notes how long a run took. That may include earlier work, which only makes later estimates
    /// more cautious.
    fn learn(&self, start: Instant) {
        let share = (4.0 * start.elapsed().as_secs_f64() / self.estimate).min(1.0) as f32;
        (self.built.share).store(share.max(f32::MIN_POSITIVE).to_bits(), Relaxed);
    }
}

impl Device {
    /// `stream` must be an OpenCL one.
    pub fn new(stream: Arc<Stream>, style: Option<Style>) -> Result<Self> {
        let profile = stream.device().expect("it has a device").profile();
        Ok(Self {
            style: style.unwrap_or_else(|| Style::of(profile)),
            spare: stream.constant(&[0; SPARE_BYTES])?,
            status: Mutex::default(),
            checks: Arc::default(),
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

    /// Does the work and waits for it, first with narrow sizes if they may do. The host explains any
    /// fault, unless the work has changed its own operands.
    ///
    /// # Safety
    /// The outputs must be on this device, the caller's to write, and apart from every other operand.
    /// Nothing may write the inputs.
    pub unsafe fn run(&self, work: &Work<'_>) -> Result<(), Stop> {
        let (executor, name) = (self.executor(), work.function.name);
        let (can_repeat, mut may_be_narrow) = (!work.mode.is_in_place(), true);
        loop {
            let plan = self
                .plan(work, may_be_narrow, can_repeat)
                .map_err(Stop::Unfit)?;
            let spare = lock(&self.status).take();
            let status = spare.map_or_else(|| status::all_well(executor), Ok)?;
            // SAFETY: as the caller promises.
            unsafe { self.launch(work, &plan, status.mem()) }?;
            let (start, mut words) = (Instant::now(), ALL_WELL);
            executor.wait(|queue| queue.read(&status, 0, &mut words))?;
            plan.learn(start);
            if words != ALL_WELL && !can_repeat {
                return Err(plan.suspects.explain(words).into());
            }
            let Some(elements) = plan.suspects.find(words).map_err(Stop::Unfit)? else {
                *lock(&self.status) = Some(status);
                return Ok(());
            };
            // SAFETY: as the caller promises.
            unsafe { Host::new(work) }?.check(elements.clone())?;
            let profile = &executor.target().profile;
            if !plan.source.key.dialect.narrow {
                let message = format!(
                    "kernel `{name}` failed on {} for an element in {elements:?}, where the host, \
                     whose floats may differ, finds no fault",
                    profile.name,
                );
                return Err(Error::new(ErrorKind::Fault, message).into());
            }
            tracing::debug!("kernel `{name}` needs sizes of 64 bits");
            may_be_narrow = false;
            // A device that has only narrow sizes may still do for other arguments.
            if profile.int64 {
                lock(&self.wide).insert(Arc::clone(&work.function.signature));
            }
        }
    }

    /// Queues or records the work. The next wait after it has run reports any fault.
    ///
    /// # Safety
    /// As for [`run`](Self::run), whenever the work runs.
    pub unsafe fn queue(&self, work: &Work<'_>) -> Result<(), Stop> {
        let (executor, plan) = (
            self.executor(),
            self.plan(work, true, false).map_err(Stop::Unfit)?,
        );
        // SAFETY: as the caller promises.
        let launch = |status| unsafe { self.launch(work, &plan, status) };
        if !plan.may_fail {
            launch(self.spare.whole().mem())?;
        } else if self.stream.is_recording() {
            let check = plan.suspects.clone().check(executor)?;
            launch(check.status.mem())?;
            executor.record_check(check);
        } else {
            let check = self.checks.get(executor, plan.suspects.clone())?;
            let launched = launch(check.status.mem());
            executor.expect(std::slice::from_ref(&check));
            launched?;
        }
        // The first estimate of a loop is so cautious that it is worth one wait to replace it.
        let is_timed = plan.built.share.load(Relaxed) != 0;
        if !is_timed && executor.target().launches(plan.estimate) > 1 && !self.stream.is_recording()
        {
            let start = Instant::now();
            executor.queue().finish()?;
            plan.learn(start);
        }
        Ok(())
    }

    /// Traces and builds what is new. The error completes "the device ...".
    fn plan(&self, work: &Work<'_>, may_be_narrow: bool, can_repeat: bool) -> Result<Plan> {
        let (target, len) = (self.executor().target(), work.span().len());
        let source = self.source(work, may_be_narrow, can_repeat)?;
        let (program, geometry) = (&source.program, Geometry::new(&source, work));
        let runs_rows =
            self.style == Style::Serial && matches!(work.mode, Mode::Map | Mode::Update);
        let short_rows = runs_rows && source.has_rows() && geometry.width < MIN_ROW;
        // A proof counts on every loop running to its end.
        let is_provable = target.quirks.loop_limit.is_none();
        let is_safe = !program.bounded_checks || is_provable && geometry.holds_everywhere();
        let may_mix = is_provable && runs_rows && !short_rows && len >= MIN_MIXED;
        let interior = may_mix.then(|| geometry.interior()).flatten();
        let (proof, region, outcomes) = match interior.filter(|it| !(is_safe && it.1.is_empty())) {
            Some((region, outcomes)) => (Proof::Inside, Some(region), outcomes),
            None if is_safe => (Proof::Everywhere, None, Vec::new()),
            None => (Proof::Nowhere, None, Vec::new()),
        };
        let (name, variant) = (
            work.function.name,
            Variant {
                proof,
                outcomes,
                short_rows,
            },
        );
        let build = || Built::new(&self.stream, name, &source, &variant).map(Arc::new);
        let built = self
            .executor()
            .kernels()
            .once((source.key.clone(), variant.clone()), build)?;

        // Until a run has been timed, a loop is taken to go over all of the longest slice.
        let shapes = work
            .function
            .signature
            .arguments
            .iter()
            .filter(|it| it.has_slices());
        let lengths = work
            .inputs()
            .zip(shapes)
            .map(|(it, of)| it.layout.cols() / of.widest().bytes());
        let rounds = lengths.max().filter(|_| source.loops).unwrap_or(1).max(1);
        let operations = STATEMENT_COST * len as f64 * source.statements as f64 * rounds as f64;
        let (part, loop_limit) = (
            self.part(work, &source.key, &built),
            target.quirks.loop_limit,
        );
        let suspected = if source.key.dialect.atomics {
            part
        } else {
            len
        };
        Ok(Plan {
            sides: [geometry.height, geometry.width],
            region,
            part,
            may_fail: program.other_checks || !is_safe || loop_limit.is_some(),
            estimate: target.seconds(operations, ElementType::F32),
            suspects: Suspects {
                name,
                span: work.span(),
                part: suspected,
                loop_limit,
            },
            built,
            source,
        })
    }

    /// The function traced with narrow sizes if those will do, or if a run can find out.
    fn source(
        &self,
        work: &Work<'_>,
        may_be_narrow: bool,
        can_repeat: bool,
    ) -> Result<Arc<Source>> {
        let (signature, rows) = (
            &work.function.signature,
            i32::try_from(work.span().end).is_ok(),
        );
        if signature.rank > 1 && !rows {
            let why = "cannot run a grid of 2^31 elements or more";
            return Err(Error::new(ErrorKind::Unsupported, why));
        }
        let trace = |narrow| {
            let (dialect, number) = (self.dialect(narrow, rows), work.number());
            // Integers give the same sum in any order.
            let is_atomic = work.mode == Mode::Scatter
                && (self.style == Style::Parallel && dialect.atomics)
                && (number.is_integer() && number.bits == 32 && work.bins() > MAX_PRIVATE_BINS);
            let (signature, mode, style) = (Arc::clone(signature), work.mode, self.style);
            let key = Key {
                signature,
                mode,
                dialect,
                style,
                is_atomic,
            };
            (self.executor().kernels()).once(key.clone(), || Ok(Arc::new(Source::trace(work, key))))
        };
        if may_be_narrow && fit_narrow(work) && !lock(&self.wide).contains(signature) {
            let source = trace(true)?;
            let is_enough =
                || !source.program.may_outgrow && Geometry::new(&source, work).holds_everywhere();
            let is_all_there_is = !self.executor().target().profile.int64;
            if !source.program.needs_wide && (can_repeat || is_all_there_is || is_enough()) {
                return Ok(source);
            }
        }
        trace(false)
    }

    fn part(&self, work: &Work<'_>, key: &Key, built: &Built) -> usize {
        let (len, target, group) = (
            work.span().len(),
            self.executor().target(),
            built.kernel.items,
        );
        let most = match (work.mode, self.style, target.profile.kind) {
            (Mode::Reduce(_), ..) => return block_len(len),
            (Mode::Scan, ..) => return SCAN_BLOCK,
            (Mode::Scatter, ..) if key.has_chunks() => return chunk_len(work.bins()),
            (_, Style::Serial, _) => MAX_SERIAL_RUN,
            (_, Style::Parallel, DeviceKind::Gpu) => MAX_GPU_RUN,
            (_, Style::Parallel, _) => 1,
        };
        group * (len / (group * target.units() as usize * GROUPS_PER_UNIT)).clamp(1, most)
    }

    fn dialect(&self, narrow: bool, rows: bool) -> Dialect {
        let (serial, target) = (self.style == Style::Serial, self.executor().target());
        let quirks = &target.quirks;
        Dialect {
            narrow,
            rows,
            masked_reads: serial,
            wide_vectors: serial && target.profile.float_vector_width >= 16,
            opaque_indices: quirks.loop_limit.is_some(),
            opaque_widening: quirks.misreads_widened_integers,
            opaque_floats: quirks.folds_float_zeros,
            opaque_extremes: quirks.misfolds_extreme_floats,
            own_halves: serial || quirks.aborts_on_vload,
            by_scalars: quirks.aborts_on_vload || quirks.misreads_widened_integers,
            optimises: !quirks.misreads_optimised_code,
            atomics: !quirks.aborts_on_atomics,
        }
    }
}
