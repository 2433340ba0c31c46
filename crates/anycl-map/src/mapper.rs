//! Finds the first device in an engine's order of preference that can run a kernel, and runs it.

use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anycl_blas::tuning::Tuning;
use anycl_blas::{Backend, Buffer, ErrorKind, Footprint, Layout, MemoryMut, Number, Result, error};
use anycl_runtime::{Needs, Request, Target};

use crate::call::{Call, Data, Job};
use crate::device::{Device, Stop, Style};
use crate::host::Host;
use crate::reduction::{self, Reduction, spans};

/// Runs kernels for one back end, on its own device if it can.
pub struct Mapper {
    backend: Backend,
    /// What chose the back end, and so what else may be used.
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
    /// Kernels that `backend` cannot run go to whatever `order` would have chosen after it.
    pub fn new(backend: Backend, order: Option<(Request, Needs)>) -> Self {
        Self {
            backend,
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

    /// Each kernel that has run elsewhere than on the back end, where, and why.
    pub fn fallbacks(&self) -> Vec<String> {
        lock(&self.fallbacks).clone()
    }

    /// A new buffer of the elements in `range`.
    pub fn map<T: Number>(&self, range: Range<usize>, call: &Call<'_, T>) -> Result<Buffer<T>> {
        let mut out = self.backend.unwritten(range.len())?;
        self.map_at(range, call, &mut out, 0)?;
        Ok(out)
    }

    /// Sets each element of `out` whose index is in `range`.
    pub fn map_into<T: Number>(
        &self,
        range: Range<usize>,
        call: &Call<'_, T>,
        out: &mut Buffer<T>,
    ) -> Result<()> {
        if range.end > out.len() {
            let message = format!(
                "kernel `{}` cannot write the range {range:?} of an output of {} elements",
                call.name(),
                out.len()
            );
            return Err(error(ErrorKind::InvalidArgument, message));
        }
        self.map_at(range.clone(), call, out, range.start)
    }

    fn map_at<T: Number>(
        &self,
        range: Range<usize>,
        job: &dyn Job,
        out: &mut Buffer<T>,
        offset: usize,
    ) -> Result<()> {
        self.backend.memory("the output", out)?;
        self.check_inputs(job)?;
        let written = Footprint::new(out, Layout::row_major(1, range.len()).offset(offset));
        for argument in job.arguments() {
            if let Data::Buffer(buffer) = argument.data {
                written.check_apart([("an input", buffer.footprint())])?;
            }
        }
        for span in spans(range.clone()) {
            let start = offset + (span.start - range.start);
            let place = start..start + span.len();
            self.run(job, |device| {
                match (device, self.backend.memory_mut("the output", out)?) {
                    (Some(device), MemoryMut::Device(own)) if device.is_owner() => {
                        device.map(job, span.clone(), own, start)?;
                    }
                    (Some(device), _) => {
                        let queue = device.queue();
                        let mut there = anycl_runtime::Buffer::new(queue.context(), span.len())?;
                        device.map(job, span.clone(), &mut there, 0)?;
                        queue.read(&there, 0, &mut out.map_mut()?[place.clone()])?;
                    }
                    (None, _) => {
                        let elements = &mut out.map_mut()?[place.clone()];
                        Host::new(job)?.map(span.start, bytemuck::cast_slice_mut(elements))?;
                    }
                }
                Ok(())
            })?;
        }
        Ok(())
    }

    /// The elements in `range` combined, or `None` if it is empty.
    pub fn reduce<T: Number>(
        &self,
        reduction: Reduction,
        range: Range<usize>,
        call: &Call<'_, T>,
    ) -> Result<Option<T>> {
        Ok(self.total(reduction, range, call)?.map(reduction::element))
    }

    fn total(&self, by: Reduction, range: Range<usize>, job: &dyn Job) -> Result<Option<u64>> {
        self.check_inputs(job)?;
        let mut totals = Vec::new();
        for span in spans(range) {
            let blocks = self.run(job, |device| match device {
                Some(device) => device.totals(job, by, span.clone()),
                None => Ok(Host::new(job)?.totals(by, span.clone())?),
            })?;
            totals.extend(by.totals(job.result(), &blocks));
        }
        Ok(by.totals(job.result(), &totals))
    }

    fn check_inputs(&self, job: &dyn Job) -> Result<()> {
        for argument in job.arguments() {
            if let Data::Buffer(buffer) = argument.data {
                buffer.mem(&self.backend, "an input")?;
            }
        }
        Ok(())
    }

    /// Tries each site in turn. `attempt` takes `None` for the host.
    fn run<R>(
        &self,
        job: &dyn Job,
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
                            device.forget_shortages();
                        }
                    }
                    let (name, reasons) = (job.name(), reasons.join("; "));
                    let message = format!(
                        "kernel `{name}` cannot run, as no other device was allowed: {reasons}"
                    );
                    return Err(error(kind, message));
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
                let (name, reasons) = (job.name(), reasons.join("; "));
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
            Site::Device(device) => Some(device.queue().context().device().index()),
            _ => None,
        };
        let backend = match (before, self.order.as_ref().zip(self.backend.opencl())) {
            ([], _) => self.backend.clone(),
            (_, None) => return Ok(Site::Nothing),
            (_, Some(((request, needs), (_, cache)))) => {
                let passed: Vec<usize> = before.iter().filter_map(index).collect();
                match anycl_runtime::choose_next(cache, request, *needs, &passed) {
                    Some(Target::OpenCl(context)) => {
                        Backend::open(&context, cache.clone(), Tuning::default())?
                    }
                    Some(Target::Native) => Backend::native(),
                    None => return Ok(Site::Nothing),
                }
            }
        };
        if backend.device().is_none() {
            return Ok(Site::Host);
        }
        let device = Device::new(backend, before.is_empty(), self.style)?;
        Ok(Site::Device(Arc::new(device)))
    }
}

fn describe(device: &Device) -> String {
    let device = device.queue().context().device();
    format!("device {} ({})", device.index(), device.profile().name)
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
