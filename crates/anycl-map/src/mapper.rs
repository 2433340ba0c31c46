//! Finds the first device in an engine's order of preference that can run a kernel, and runs it.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use anycl_core::{Buffer, Error, ErrorKind, Layout, Number, Result, Stream, TensorRef, lock};
use anycl_runtime::{self as runtime, Needs, Queue, Request, Target};

use crate::call::{Call, Data, Job};
use crate::device::{Device, Stop, Style, Task};
use crate::host::Host;
use crate::reduction::{self, Reduction, spans};

/// Runs kernels for one stream, on its own device if it can.
pub struct Mapper {
    stream: Arc<Stream>,
    /// What chose the stream, and so what else may be used.
    order: Option<(Request, Needs)>,
    style: Option<Style>,
    /// The order of preference, as far as it has been needed.
    sites: Mutex<Vec<Site>>,
    fallbacks: Mutex<Vec<String>>,
}

#[derive(Clone)]
enum Site {
    Device(Arc<Device>),
    Host,
    /// The order has ended.
    Nothing,
}

impl Mapper {
    /// Kernels that `stream` cannot run go to whatever `order` would have chosen after it.
    pub fn new(stream: Arc<Stream>, order: Option<(Request, Needs)>) -> Self {
        Self {
            stream,
            order,
            style: None,
            sites: Mutex::default(),
            fallbacks: Mutex::default(),
        }
    }

    /// Uses this style on every device, so that a test can run it under a simulator.
    #[must_use]
    pub fn with_style(self, style: Style) -> Self {
        Self {
            style: Some(style),
            ..self
        }
    }

    /// Each kernel that has run elsewhere than on the stream, where, and why.
    pub fn fallbacks(&self) -> Vec<String> {
        lock(&self.fallbacks).clone()
    }

    /// A new buffer of the elements in `range`.
    pub fn map<T: Number>(
        self: &Arc<Self>,
        range: Range<usize>,
        call: Call<'_, T>,
    ) -> Result<Buffer<T>> {
        let mut out = self.stream.unwritten(range.len())?;
        // SAFETY: the output is new.
        unsafe { self.fill(range, call.into(), *out.whole_mut()) }?;
        Ok(out)
    }

    /// Sets each element of `out` whose index is in `range`.
    pub fn map_into<T: Number>(
        self: &Arc<Self>,
        range: Range<usize>,
        call: Call<'_, T>,
        out: &mut Buffer<T>,
    ) -> Result<()> {
        let (job, len) = (Job::from(call), out.len());
        if range.end > len {
            return Err(Error::invalid(format!(
                "kernel `{}` cannot write the range {range:?} of an output of {len} elements",
                job.name
            )));
        }
        let part = Layout::row_major(1, range.len()).offset(range.start);
        // SAFETY: the output is borrowed mutably.
        unsafe { self.fill(range, job, out.whole_mut().with(part)) }
    }

    /// Sets one row, which has an element for each index in `range`, or records that.
    ///
    /// # Safety
    /// The row must be the caller's to write, in a buffer that is no input.
    unsafe fn fill(
        self: &Arc<Self>,
        range: Range<usize>,
        job: Job<'_>,
        out: TensorRef<'_>,
    ) -> Result<()> {
        out.check_owner("the output", &self.stream)?;
        self.check_inputs(&job)?;
        if job.slices().any(|input| out.meets(input)) {
            return Err(anycl_core::refusal("an input"));
        }
        spans(range.clone()).try_for_each(|span| {
            let out = out.block(0..1, span.start - range.start..span.end - range.start);
            // SAFETY: as the caller promises.
            let as_job = || unsafe { self.fill_as_job(&job, span.clone(), out) };
            if !self.stream.is_recording() {
                return as_job();
            }
            self.run(&job, |device| {
                match device.filter(|device| device.is_owner()) {
                    // SAFETY: as the caller promises.
                    Some(device) => unsafe { device.record(&Task::map(&job, span.clone(), &out)) },
                    None => Ok(as_job()?),
                }
            })
        })
    }

    /// Has the stream call [`fill_now`](Self::fill_now), at once or in each replay.
    ///
    /// # Safety
    /// As for [`fill`](Self::fill).
    unsafe fn fill_as_job(
        self: &Arc<Self>,
        job: &Job<'_>,
        span: Range<usize>,
        out: TensorRef<'_>,
    ) -> Result<()> {
        // A recording outlives the caller's own slices, so it gets copies of them.
        let is_copied = |slice: &TensorRef<'_>| slice.is_foreign() && self.stream.is_recording();
        // SAFETY: the caller's slices stay borrowed.
        let copy =
            |slice: &TensorRef<'_>| self.stream.constant(unsafe { slice.map() }?.slice::<u8>());
        let copies: Vec<_> = job
            .slices()
            .filter(|x| is_copied(x))
            .map(copy)
            .collect::<Result<_>>()?;
        let (mut job, mut copies): (Job<'_>, _) = (job.clone(), copies.iter());
        for argument in &mut job.arguments {
            match &mut argument.data {
                Data::Slice(slice) if is_copied(slice) => {
                    let copy = copies.next().expect("there is a copy of each");
                    *slice = copy.whole().cast(slice.element, slice.layout);
                }
                _ => {}
            }
        }
        let operands = Vec::from_iter(job.slices().chain([&out]).map(|x| x.access()));
        // SAFETY: the stream claims the operands, which are all that the job borrows.
        unsafe {
            (self.stream).run(
                &operands,
                (Arc::clone(self), job, span, out),
                |(mapper, job, span, out)| mapper.fill_now(job, span, out),
            )
        }
    }

    /// Sets a row to the elements of a span, and waits for it.
    ///
    /// # Safety
    /// As for [`fill`](Self::fill), and no replay may use the buffers meanwhile.
    unsafe fn fill_now(
        &self,
        job: &Job<'_>,
        span: &Range<usize>,
        out: &TensorRef<'_>,
    ) -> Result<()> {
        let (start, size) = (out.layout.offset, job.result().bytes());
        let bytes = start * size..(start + span.len()) * size;
        // SAFETY: as the caller promises.
        self.run(job, |device| unsafe {
            match device {
                Some(device) if device.is_owner() => {
                    device.run(&Task::map(job, span.clone(), out))?
                }
                Some(device) => {
                    let mut there = device.stream().allocate(span.len(), out.element)?;
                    device.run(&Task::map(job, span.clone(), &there.whole_mut()))?;
                    there.read(0, &mut out.map()?.slice_mut()[bytes.clone()])?;
                }
                None => {
                    Host::new(job)?.map(span.start, &mut out.map()?.slice_mut()[bytes.clone()])?
                }
            }
            Ok(())
        })
    }

    /// The elements in `range` combined, or `None` if it is empty.
    pub fn reduce<T: Number>(
        &self,
        reduction: Reduction,
        range: Range<usize>,
        call: Call<'_, T>,
    ) -> Result<Option<T>> {
        Ok(self
            .total(reduction, range, &call.into())?
            .map(reduction::element))
    }

    fn total(&self, by: Reduction, range: Range<usize>, job: &Job<'_>) -> Result<Option<u64>> {
        self.stream.forbid_recording()?;
        self.check_inputs(job)?;
        let (operands, mut totals) = (Vec::from_iter(job.slices().map(|x| x.access())), Vec::new());
        for span in spans(range) {
            // SAFETY: the inputs are borrowed, and claimed against replays.
            let blocks = |device: Option<&Device>| unsafe {
                match device {
                    Some(device) => device.totals(job, by, span.clone()),
                    None => Ok(Host::new(job)?.totals(by, span.clone())?),
                }
            };
            let blocks = anycl_core::claimed(&operands, || self.run(job, blocks))?;
            totals.extend(by.totals(job.result(), &blocks));
        }
        Ok(by.totals(job.result(), &totals))
    }

    fn check_inputs(&self, job: &Job<'_>) -> Result<()> {
        let mut buffers = job.slices().filter(|slice| !slice.is_foreign());
        buffers.try_for_each(|buffer| buffer.check_owner("an input", &self.stream))
    }

    /// Tries each site in turn. `attempt` takes `None` for the host.
    fn run<R>(
        &self,
        job: &Job<'_>,
        mut attempt: impl FnMut(Option<&Device>) -> Result<R, Stop>,
    ) -> Result<R> {
        let (mut reasons, mut kind) = (Vec::new(), ErrorKind::Unsupported);
        loop {
            let device = match self.site(reasons.len())? {
                Site::Device(device) => Some(device),
                Site::Host => None,
                Site::Nothing => {
                    // A shortage may pass. It is worth remembering only while another site serves.
                    for site in lock(&self.sites).iter() {
                        if let Site::Device(device) = site {
                            device.executor().kernels().forget_shortages();
                        }
                    }
                    let (name, reasons) = (job.name, reasons.join("; "));
                    let message = format!(
                        "kernel `{name}` cannot run, as no other device was allowed: {reasons}"
                    );
                    return Err(Error::new(kind, message));
                }
            };
            let site = || device.as_deref().map_or("native threads".into(), describe);
            let result = match attempt(device.as_deref()) {
                Ok(result) => Ok(result),
                Err(Stop::Failed(error)) => Err(error),
                Err(Stop::Unfit(why)) => {
                    kind = why.kind();
                    reasons.push(format!("{} {why}", site()));
                    continue;
                }
            };
            if !reasons.is_empty() {
                let (name, reasons) = (job.name, reasons.join("; "));
                self.note(format!("kernel `{name}` ran on {}: {reasons}", site()));
            }
            return result;
        }
    }

    fn note(&self, note: String) {
        let mut fallbacks = lock(&self.fallbacks);
        if !fallbacks.contains(&note) {
            tracing::warn!("{note}");
            fallbacks.push(note);
        }
    }

    /// The site at this place in the order, all before it being devices.
    fn site(&self, place: usize) -> Result<Site> {
        let mut sites = lock(&self.sites);
        if place == sites.len() {
            let next = self.open(&sites)?;
            sites.push(next);
        }
        Ok(sites[place].clone())
    }

    fn open(&self, before: &[Site]) -> Result<Site> {
        let index = |site: &Site| match site {
            Site::Device(device) => device.stream().device().map(runtime::Device::index),
            _ => None,
        };
        let stream = match (before, self.order.as_ref().zip(self.stream.executor())) {
            ([], _) => self.stream.clone(),
            (_, None) => return Ok(Site::Nothing),
            (_, Some(((request, needs), executor))) => {
                let cache = executor.kernels().disk();
                let passed: Vec<usize> = before.iter().filter_map(index).collect();
                match runtime::choose_next(cache, request, *needs, &passed) {
                    Some(Target::OpenCl(context)) => {
                        Stream::open(Queue::new(&context)?, cache.clone())
                    }
                    Some(Target::Native) => Arc::clone(Stream::native()),
                    None => return Ok(Site::Nothing),
                }
            }
        };
        if stream.device().is_none() {
            return Ok(Site::Host);
        }
        let device = Device::new(stream, before.is_empty(), self.style)?;
        Ok(Site::Device(Arc::new(device)))
    }
}

fn describe(device: &Device) -> String {
    let device = device.executor().queue().context().device();
    format!("device {} ({})", device.index(), device.profile().name)
}
