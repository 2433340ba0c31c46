//! Work on behalf of a program, in the order of that program's own queue.

use std::ffi::c_void;
use std::sync::Arc;

use anycl_driver::{DeviceId, Entry, EventId, Object, PlatformId, QueueId, Status, shim, sys};

use crate::{Device, Error, Queue, Result, discover};

/// A `cl_command_queue` of any driver, in order or not, on which its owner has asked for work.
///
/// The work is queued on a [`worker`](Self::worker), between [`enter`](Self::enter) and
/// [`leave`](Self::leave). It follows the owner's earlier commands, and precedes the later ones.
/// Nothing here waits, not even a drop.
#[derive(Debug)]
pub struct LentQueue {
    theirs: Queue,
    /// Where the work runs if `theirs` is out of order.
    detour: Option<Queue>,
}

impl LentQueue {
    /// Keeps `queue` and its context alive, and finds their driver and device.
    ///
    /// # Safety
    /// `queue` must be null or a live queue. If discovery entered any library through its exports,
    /// the first such library must know the queue, as a loader knows every ICD's.
    pub unsafe fn new(queue: *mut c_void) -> Result<Self> {
        let id = QueueId(queue);
        // SAFETY: the caller's promise.
        let device = unsafe { device_of(id) }?;
        let lent = |mut queue: Queue| {
            queue.lent = true;
            queue
        };
        // SAFETY: its driver has said that it is on this device.
        let theirs = lent(unsafe { Queue::retain(&device, id) }?);
        let properties: u64 = (object(&theirs).scalar(sys::CL_QUEUE_PROPERTIES))
            .map_err(|status| device.error("clGetCommandQueueInfo", "", status))?;
        let detour = match properties & sys::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE {
            0 => None,
            _ => Some(lent(Queue::new(theirs.context())?)),
        };
        Ok(Self { theirs, detour })
    }

    /// The `cl_command_queue`.
    pub fn raw(&self) -> *mut c_void {
        self.theirs.raw()
    }

    fn working(&self) -> &Queue {
        self.detour.as_ref().unwrap_or(&self.theirs)
    }

    /// The in-order queue for the work.
    pub fn worker(&self) -> Result<Queue> {
        let working = self.working();
        // SAFETY: the queue is alive, and this is its device.
        let mut worker = unsafe { Queue::retain(working.context().device(), working.id()) }?;
        worker.lent = true;
        worker.progress = Arc::clone(&working.progress);
        Ok(worker)
    }

    /// Whether only this value and one worker still hold the queue. Drivers count references as
    /// they please, so this is a hint.
    pub fn is_abandoned(&self) -> bool {
        let ours = if self.detour.is_some() { 1 } else { 2 };
        let count = object(&self.theirs).scalar::<u32>(sys::CL_QUEUE_REFERENCE_COUNT);
        count.is_ok_and(|count| count <= ours)
    }

    /// Holds the work until the owner's earlier commands and the `cl_event`s in `wait` are complete.
    ///
    /// # Safety
    /// Each event must be null or a live one of the queue's driver.
    pub unsafe fn enter(&self, wait: &[*mut c_void]) -> Result<()> {
        if !wait.is_empty() {
            let wait = Vec::from_iter(wait.iter().copied().map(EventId));
            // SAFETY: the caller's promise.
            unsafe { barrier(self.working(), &wait) }?;
        }
        if let Some(detour) = &self.detour {
            follow(detour, &self.theirs)?;
        }
        Ok(())
    }

    /// Holds the owner's later commands until the work is complete. If asked, it gives a `cl_event`
    /// of the owner's queue that completes with the work, for the owner to release.
    pub fn leave(&self, event: bool) -> Result<Option<*mut c_void>> {
        // The owner waits for the work itself, so the events of its commands are not kept.
        let progress = &self.working().progress;
        progress.drain(|event| progress.release(event));
        let last = match &self.detour {
            Some(detour) => follow(&self.theirs, detour)?,
            None if event => marker(&self.theirs)?,
            None => return Ok(None),
        };
        Ok(event.then(|| last.into_event().0))
    }
}

fn object(queue: &Queue) -> Object<'_, QueueId> {
    // SAFETY: the queue is alive while it is borrowed.
    unsafe { Object::new(queue.context().api(), queue.id()) }
}

fn marker(queue: &Queue) -> Result<shim::Enqueued<'_>> {
    let context = queue.context();
    // SAFETY: the queue is alive.
    let marker = unsafe { shim::marker(context.api(), queue.id(), &[]) };
    marker.map_err(|status| context.device().error("clEnqueueMarker", "", status))
}

/// # Safety
/// Each event must be null or a live one of the queue's driver.
unsafe fn barrier<'a>(queue: &'a Queue, wait: &[EventId]) -> Result<shim::Enqueued<'a>> {
    let context = queue.context();
    // SAFETY: the queue is alive, and the caller answers for the events.
    let barrier = unsafe { shim::barrier(context.api(), queue.id(), wait) };
    barrier.map_err(|status| context.device().error("clEnqueueBarrier", "", status))
}

/// Holds the later commands of `queue` until the earlier ones of `leader` are complete.
fn follow<'a>(queue: &'a Queue, leader: &Queue) -> Result<shim::Enqueued<'a>> {
    let reached = marker(leader)?;
    // One queue may wait for another's command only once that has been flushed.
    leader.flush()?;
    // SAFETY: the event is alive, and both queues are of one context.
    unsafe { barrier(queue, &[reached.last.id()]) }
}

/// The device of a queue, which may be part of one that discovery found.
///
/// # Safety
/// As for [`LentQueue::new`].
unsafe fn device_of(queue: QueueId) -> Result<Device> {
    let unknown = || Error::Call {
        call: "clGetCommandQueueInfo",
        subject: "if it is a queue, name its driver in ANYCL_DRIVER".to_owned(),
        status: Status::INVALID_COMMAND_QUEUE,
        device: "every device that anycl lists".to_owned(),
    };
    if queue.0.is_null() {
        return Err(unknown());
    }
    let devices = &discover().devices;
    // SAFETY: this runs only if every driver is an ICD, whose handles start with a dispatch table.
    let table = |handle: *mut c_void| unsafe { handle.cast::<usize>().read() };
    let opaque = (devices.iter()).find(|device| device.platform().entry == Entry::Exports);
    let by_table = || (devices.iter()).find(|device| table(device.raw()) == table(queue.0));
    let driver = opaque.or_else(by_table).ok_or_else(unknown)?;

    let failed = |call, status| driver.error(call, "", status);
    // SAFETY: the queue is alive, and this driver knows it.
    let id: DeviceId = (unsafe { Object::new(driver.api(), queue) }.handle(sys::CL_QUEUE_DEVICE))
        .map_err(|status| failed("clGetCommandQueueInfo", status))?;
    let candidates = || std::iter::once(driver).chain(devices);
    if let Some(device) = candidates().find(|device| device.id() == id) {
        return Ok(device.clone());
    }
    // SAFETY: the queue keeps its device alive.
    let part = unsafe { Object::new(driver.api(), id) };
    let platform: PlatformId = (part.handle(sys::CL_DEVICE_PLATFORM))
        .map_err(|status| failed("clGetDeviceInfo", status))?;
    let whole = candidates().find(|device| device.platform_id() == platform);
    let whole = whole.ok_or_else(unknown)?;
    Device::new(whole.platform(), id, whole.index())
}
