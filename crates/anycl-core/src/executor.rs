//! The OpenCL half of a stream. Every launch and every wait passes through here.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::thread::{self, ThreadId};

use anycl_kernels::{Generated, Source};
use anycl_runtime::{self as runtime, Arg, BoundLaunch, Event, Queue, Staging};

use crate::capture::{Capture, Step, StreamId};
use crate::memory::Memory;
use crate::{ElementType, Error, ErrorKind, FaultCheck, Kernel, KernelCache, Result, Target, lock};

/// A device's queue, with the kernels and the spare memory that its calls share.
pub struct Executor {
    target: Target,
    queue: Queue,
    /// Executors on other queues of the context may share it.
    pub(crate) kernels: Arc<KernelCache>,
    /// Workspaces that no call is queueing work on.
    pub(crate) spare: Mutex<Vec<Arc<Memory>>>,
    /// Scratch images that no call is queueing work on, from the least recently used.
    pub(crate) spare_images: Mutex<Vec<runtime::Image>>,
    /// The most workspaces that one thread has held at once.
    pub(crate) most_nested: AtomicUsize,
    pub(crate) staging: Mutex<StagingMemory>,
    /// The checks of replayed kernels that have not yet been reported.
    pending: Mutex<Vec<Pending>>,
    /// Counts launches, on a GPU whose queue is flushed at intervals.
    launches: AtomicUsize,
    /// Images that queued launches may still read.
    images: Mutex<Vec<runtime::Image>>,
}

impl Drop for Executor {
    fn drop(&mut self) {
        let _ = self.release_images();
    }
}

/// What one call on the host's matrices leaves for the next.
#[derive(Default)]
pub(crate) struct StagingMemory {
    pub pinned: Option<Staging>,
    pub slots: [Option<Arc<Memory>>; 6],
    pub landing: Vec<u64>,
}

#[derive(Clone)]
struct Pending {
    check: Arc<FaultCheck>,
    /// The thread that replayed it. A fault stands until that thread has been told.
    thread: ThreadId,
}

/// One run of a kernel.
#[derive(Clone, Copy)]
pub struct Launch<'a> {
    /// The kernel.
    pub kernel: &'a Kernel,
    /// The work-items along each dimension.
    pub global: &'a [usize],
    /// Those of one work-group.
    pub local: &'a [usize],
    /// The arguments.
    pub arguments: &'a [Arg<'a>],
}

/// The most bytes that OpenCL promises for a kernel's arguments.
const STRUCT_BYTES: usize = 1024;

/// The arguments as [`Source::with_gathered_scalars`] has a kernel take them.
fn gather<'a, 'b>(
    arguments: &[Arg<'a>],
    bytes: &'a mut [u8],
    list: &'b mut [Arg<'a>],
) -> &'b [Arg<'a>] {
    let (mut count, mut end, mut alignment) = (0, 0usize, 1);
    for argument in arguments {
        let value = match argument {
            Arg::I32(value) => bytemuck::bytes_of(value),
            Arg::U32(value) => bytemuck::bytes_of(value),
            Arg::U64(value) => bytemuck::bytes_of(value),
            Arg::F32(value) => bytemuck::bytes_of(value),
            Arg::F64(value) => bytemuck::bytes_of(value),
            Arg::Bytes(value) => value,
            Arg::Mem(_) | Arg::Local(_) => {
                (list[count], count) = (*argument, count + 1);
                continue;
            }
        };
        // OpenCL C aligns every scalar and vector to its size.
        let start = end.next_multiple_of(value.len());
        (end, alignment) = (start + value.len(), alignment.max(value.len()));
        bytes[start..end].copy_from_slice(value);
    }
    list[count] = Arg::Bytes(&bytes[..end.next_multiple_of(alignment)]);
    &list[..=count]
}

impl Executor {
    pub(crate) fn new(queue: Queue, kernels: Arc<KernelCache>) -> Self {
        Self {
            target: Target::new(queue.context().device().profile()),
            queue,
            kernels,
            spare: Mutex::default(),
            spare_images: Mutex::default(),
            most_nested: AtomicUsize::new(0),
            staging: Mutex::default(),
            pending: Mutex::default(),
            launches: AtomicUsize::new(0),
            images: Mutex::default(),
        }
    }

    /// What planning knows of the device.
    pub fn target(&self) -> &Target {
        &self.target
    }

    /// The queue on which all of the stream's memory is used.
    pub fn queue(&self) -> &Queue {
        &self.queue
    }

    /// The device's kernels.
    pub fn kernels(&self) -> &KernelCache {
        &self.kernels
    }

    pub(crate) fn id(&self) -> StreamId {
        std::ptr::from_ref(self).addr()
    }

    /// The kernel with the largest work-groups that builds and that `test` accepts: `most`, which
    /// must be a power of two, or a half or a quarter of it and so on.
    pub fn fit<K: Generated>(
        &self,
        most: u32,
        spec: impl Fn(u32) -> K,
        test: impl Fn(&K) -> Result<()>,
    ) -> Result<(K, Arc<Kernel>)> {
        let mut items = 1 << self.target.max_items().clamp(1, most as usize).ilog2();
        loop {
            let spec = spec(items);
            match test(&spec).and_then(|()| self.kernels.kernel(&spec)) {
                Ok(kernel) => return Ok((spec, kernel)),
                Err(error) if items == 1 || error.kind() == ErrorKind::OutOfMemory => {
                    self.kernels.forget_shortages();
                    return Err(error);
                }
                Err(error) => tracing::trace!("stepping down from {spec}: {error}"),
            }
            items /= 2;
        }
    }

    /// Queues or records a launch. Gives its event if that is `wanted` and it was queued.
    ///
    /// # Safety
    /// As for [`Queue::launch`], each time that the launch runs.
    pub unsafe fn submit(&self, launch: Launch<'_>, wanted: bool) -> Result<Option<Event>> {
        let (kernel, arguments) = (launch.kernel, launch.arguments);
        let (global, local) = (launch.global, launch.local);
        let is_first = !kernel.launched.load(Relaxed);
        let _alone = is_first.then(|| self.target.quirks.lock_first_calls());
        let handle = &mut *lock(&kernel.handle);
        let record = |capture: &mut Capture| {
            // SAFETY: as the caller promises.
            let bound = unsafe { BoundLaunch::new(handle, arguments, global, local) }?;
            capture.steps.push(Step::Launch(bound));
            Ok(None)
        };
        if let Some(recorded) = Capture::with(self.id(), record) {
            return recorded;
        }
        let (queue, local) = (&self.queue, Some(local));
        // SAFETY: as the caller promises.
        let event = unsafe {
            if wanted {
                Some(queue.launch_with_event(handle, arguments, global, local)?)
            } else {
                queue.launch(handle, arguments, global, local)?;
                None
            }
        };
        kernel.launched.store(true, Relaxed);
        Ok(event)
    }

    /// Queues or records `groups` work-groups of a generated kernel. If their [estimated
    /// time](Target::seconds) is long, they are cut into several launches, with the same results.
    ///
    /// An error that has a status means that nothing was queued.
    ///
    /// # Safety
    /// As for [`submit`](Self::submit). The first two arguments are those of `grid.cl`, and are set
    /// here.
    pub unsafe fn launch(
        &self,
        kernel: &Kernel,
        groups: usize,
        seconds: f64,
        arguments: &mut [Arg<'_>],
    ) -> Result<()> {
        // Many drivers count work-items in 32 bits, whatever their `size_t`.
        if groups as u64 * kernel.items as u64 > u32::MAX.into() || groups >= 1 << 31 {
            return Err(self.unsupported("cannot run more than 2^32 work-items at once"));
        }
        let each = self.target.groups_per_launch(groups, seconds);
        for some in crate::cut(0..groups, each) {
            arguments[..2].copy_from_slice(&[some.start, groups].map(|x| Arg::U32(x as u32)));
            let (global, local) = (&[some.len() * kernel.items], &[kernel.items]);
            let (mut scalars, mut pointers) =
                ([0; STRUCT_BYTES], [Arg::I32(0); Source::MOST_POINTERS + 1]);
            let arguments = match kernel.gathers_scalars {
                true => gather(arguments, &mut scalars, &mut pointers),
                false => arguments,
            };
            let launch = Launch {
                kernel,
                global,
                local,
                arguments,
            };
            // A watchdog times all that a driver sends at once, so each launch is sent alone.
            let is_due = self.is_flush_due() || some.start > 0;
            let sent = if is_due { self.flush() } else { Ok(()) };
            // SAFETY: as the caller promises.
            match sent.and_then(|()| unsafe { self.submit(launch, false) }) {
                Err(error) if some.start > 0 => {
                    let message = format!("long work failed after its first launch: {error}");
                    return Err(Error::new(ErrorKind::Driver, message));
                }
                other => drop(other?),
            }
        }
        Ok(())
    }

    /// Counts a launch. A phone's driver may start no work until its queue is flushed.
    fn is_flush_due(&self) -> bool {
        let interval = self.target.architecture.and_then(|row| row.flush_interval);
        interval.is_some_and(|each| self.launches.fetch_add(1, Relaxed) % each == each - 1)
    }

    /// Sends the queued work to the device, or records that step.
    pub fn flush(&self) -> Result<()> {
        match Capture::with(self.id(), |capture| capture.steps.push(Step::Flush)) {
            Some(()) => Ok(()),
            None => Ok(self.queue.flush()?),
        }
    }

    /// Has every replay of the recording in progress followed by this check.
    pub fn record_check(&self, check: FaultCheck) {
        Capture::with(self.id(), |capture| capture.checks.push(Arc::new(check)));
    }

    /// Has the next wait make these checks.
    pub fn expect(&self, checks: &[Arc<FaultCheck>]) {
        for check in checks {
            let pending = &mut *lock(&self.pending);
            pending.retain(|old| !Arc::ptr_eq(&old.check, check));
            let (check, thread) = (Arc::clone(check), thread::current().id());
            pending.push(Pending { check, thread });
        }
    }

    /// Runs a call that waits for the queue. It fails if the driver has ended any work, if a
    /// replayed kernel had a fault, or if this thread is recording.
    pub fn wait<'a, R>(&'a self, call: impl FnOnce(&'a Queue) -> runtime::Result<R>) -> Result<R> {
        Capture::forbid_waiting(self.id())?;
        drop(self.surplus_workspaces());
        self.release_images()?;
        let mut pending = lock(&self.pending);
        if pending.is_empty() {
            drop(pending);
            return Ok(call(&self.queue)?);
        }
        // The lock is kept, so that no other wait returns before these checks are made.
        let buffers = Vec::from_iter(pending.iter().map(|it| &it.check.status));
        let (result, statuses) = self.queue.read_during(&buffers, || call(&self.queue))?;
        let mut fault = None;
        for (it, status) in std::mem::take(&mut *pending).into_iter().zip(statuses) {
            if status != it.check.all_well {
                fault.get_or_insert_with(|| (it.check.explain)(status));
                let has_recording = Arc::strong_count(&it.check) > 1;
                let stands = has_recording && it.thread != thread::current().id();
                let clear = || self.queue.write(&it.check.status, 0, &it.check.all_well);
                if stands || clear().is_err() {
                    pending.push(it);
                }
            }
        }
        fault.map_or(Ok(result), Err)
    }

    /// Keeps images that a launch reads until the next wait. A driver should do that itself, but
    /// PoCL does not for an image that is a view of a buffer, and then crashes.
    pub fn keep(&self, images: impl Iterator<Item = runtime::Image>) -> Result<()> {
        const MOST: usize = 1024;
        for image in images {
            if lock(&self.images).len() >= MOST {
                self.release_images()?;
            }
            lock(&self.images).push(image);
        }
        Ok(())
    }

    fn release_images(&self) -> Result<()> {
        let images = std::mem::take(&mut *lock(&self.images));
        match images.is_empty() {
            true => Ok(()),
            false => Ok(self.queue.finish()?),
        }
    }

    /// Takes out the workspaces that were made because threads queued work at the same moment. That
    /// is left to waits, since a queue that is never drained would keep each one that was freed.
    fn surplus_workspaces(&self) -> Vec<Arc<Memory>> {
        let (mut spare, kept) = (lock(&self.spare), self.most_nested.load(Relaxed));
        if spare.len() <= kept {
            return Vec::new();
        }
        spare.sort_by_key(|memory| std::cmp::Reverse(memory.bytes));
        spare.split_off(kept)
    }

    /// Fails unless the device computes in this type.
    pub fn check_has(&self, element: ElementType) -> Result<()> {
        match element.real() == ElementType::F64 && !self.target.profile.fp64 {
            true => Err(self.unsupported("has no f64 (it lacks cl_khr_fp64)")),
            false => Ok(()),
        }
    }

    /// Fails unless kernels can count this many elements.
    pub fn check_reach(&self, count: usize) -> Result<()> {
        match u32::try_from(count).is_err() && !self.target.wide() {
            true => Err(self.unsupported("cannot address more than 2^32 elements")),
            false => Ok(()),
        }
    }

    /// The error that completes "the device ..." with `why`.
    pub fn unsupported(&self, why: &str) -> Error {
        let name = &self.target.profile.name;
        Error::new(ErrorKind::Unsupported, format!("{name} {why}"))
    }
}
