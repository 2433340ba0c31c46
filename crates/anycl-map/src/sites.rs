//! Finds the first device in an engine's order of preference that can run a kernel, and runs it.

use std::sync::{Arc, Mutex};

use anycl_core::{Buffer, Error, ErrorKind, Result, Stream, lock};
use anycl_runtime::{self as runtime, Needs, Queue, Request, Target};

use crate::device::{Device, Stop, Style};
use crate::host::Host;
use crate::work::{HostBytes, Work};

/// The places where one stream's kernels may run, of which its own device is the first.
pub(crate) struct Sites {
    pub stream: Arc<Stream>,
    /// What chose the stream, and so what else may be used.
    order: Option<(Request, Needs)>,
    pub style: Option<Style>,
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

impl Sites {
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

    /// Each kernel that has run elsewhere than on the stream, where, and why.
    pub fn fallbacks(&self) -> Vec<String> {
        lock(&self.fallbacks).clone()
    }

    /// Queues or records work on the stream's own device. Elsewhere it is a job of the stream, which
    /// runs at once or in each replay. So is all work that `waits`, unless it is being recorded.
    ///
    /// # Safety
    /// The outputs must be the caller's to write, and overlap no other operand. All operands must be
    /// the stream's, or while it is not recording the caller's own slices.
    pub unsafe fn submit(self: &Arc<Self>, work: &Work<'_>, waits: bool) -> Result<()> {
        // SAFETY: the stream claims the operands, which are all that the job borrows.
        let as_job = || unsafe {
            let job = (Arc::clone(self), work.clone());
            (self.stream).run(&work.accesses(), job, |(sites, work)| sites.run(work))
        };
        if waits && !self.stream.is_recording() {
            return as_job();
        }
        self.first_fit(work.function.name, |device| {
            match device.filter(|device| Arc::ptr_eq(device.stream(), &self.stream)) {
                // SAFETY: as the caller promises.
                Some(device) => unsafe { device.queue(work) },
                None => Ok(as_job()?),
            }
        })
    }

    /// Does the work, and waits for it.
    ///
    /// # Safety
    /// As for [`submit`](Self::submit), and no replay may use the buffers meanwhile.
    unsafe fn run(&self, work: &Work<'_>) -> Result<()> {
        // SAFETY: as the caller promises.
        self.first_fit(work.function.name, |device| unsafe {
            let run = |work: &Work<'_>| match device {
                Some(device) => device.run(work),
                None => Ok(Host::new(work)?.run()?),
            };
            let stream = device.map_or(Stream::native(), Device::stream);
            if Arc::ptr_eq(stream, &self.stream) {
                return run(work);
            }
            // The stream has a device, since nothing comes after native threads.
            let copy = |bytes| stream.constant(&HostBytes::new(bytes)?);
            let mut copies: Vec<Buffer<u8>> =
                work.outputs.iter().map(copy).collect::<Result<_>>()?;
            let outputs = copies.iter_mut().map(|copy| *copy.whole_mut()).collect();
            run(&Work {
                outputs,
                ..work.clone()
            })?;
            let queue = self.stream.executor().expect("it has a device").queue();
            for (to, from) in work.outputs.iter().zip(&copies) {
                let buffer = to.device_buffer().expect("it is on that device");
                queue.write(buffer, to.layout.offset, &from.map()?)?;
            }
            Ok(())
        })
    }

    /// Tries each site in turn. `attempt` takes `None` for the host.
    fn first_fit<R>(
        &self,
        name: &str,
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
                    let reasons = reasons.join("; ");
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
                let reasons = reasons.join("; ");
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
        let device = Device::new(stream, self.style)?;
        Ok(Site::Device(Arc::new(device)))
    }
}

fn describe(device: &Device) -> String {
    let device = device.executor().queue().context().device();
    format!("device {} ({})", device.index(), device.profile().name)
}
