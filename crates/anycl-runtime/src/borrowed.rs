//! Work on behalf of a program, in the order of that program's own queue.

use std::ffi::c_void;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anycl_driver::{EventId, Object, QueueId, shim, sys};

use crate::chain::Chain;
use crate::owner::device_of;
use crate::{Queue, Result};

/// A `cl_command_queue` of any driver, in order or not, on which its owner has asked for work.
///
/// The work is queued on a [`worker`](Self::worker), between [`enter`](Self::enter) and
/// [`Turn::leave`]. It follows the owner's earlier commands, and precedes the later ones. Nothing
/// here waits for the device, not even a drop.
#[derive(Debug)]
pub struct BorrowedQueue {
    queue: Queue,
    chain: Arc<Chain>,
    /// Threads take turns, so that each call's event stands for that call's commands.
    turn: Mutex<()>,
}

/// One call's sole use of a [`BorrowedQueue`].
#[derive(Debug)]
pub struct Turn<'a> {
    borrowed: &'a BorrowedQueue,
    wants_event: bool,
    _alone: MutexGuard<'a, ()>,
}

impl BorrowedQueue {
    /// Keeps `queue` and its context alive, and finds their driver among the loaded libraries.
    ///
    /// # Safety
    /// `queue` must be null or a live queue. If a driver with plain exports is loaded, it must
    /// either know the queue or refuse it with a status.
    pub unsafe fn new(queue: *mut c_void) -> Result<Self> {
        let id = QueueId(queue);
        // SAFETY: the caller's promise.
        let device = unsafe { device_of(id) }?;
        // SAFETY: the queue is alive, and of this device's driver.
        let properties = unsafe { Object::new(device.api(), id) }.scalar(sys::CL_QUEUE_PROPERTIES);
        let properties: u64 =
            properties.map_err(|status| device.error("clGetCommandQueueInfo", "", status))?;
        let out_of_order = properties & sys::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0;
        let chain = Arc::new(Chain::new(out_of_order));
        // SAFETY: its driver has said that it is on this device.
        let mut queue = unsafe { Queue::retain(&device, id) }?;
        queue.borrowed = Some(Arc::clone(&chain));
        let turn = Mutex::new(());
        Ok(Self { queue, chain, turn })
    }

    /// The `cl_command_queue`.
    pub fn raw(&self) -> *mut c_void {
        self.queue.raw()
    }

    /// A handle on which launches, fills and copies run in order. It is not for waits or reads.
    pub fn worker(&self) -> Result<Queue> {
        // SAFETY: the queue is alive, and this is its device.
        let mut worker = unsafe { Queue::retain(self.queue.context().device(), self.queue.id()) }?;
        worker.borrowed = Some(Arc::clone(&self.chain));
        Ok(worker)
    }

    /// Whether only this value and one worker still hold the queue. Drivers count references as
    /// they please, so this is a hint.
    pub fn is_abandoned(&self) -> bool {
        // SAFETY: the queue is alive.
        let queue = unsafe { Object::new(self.queue.context().api(), self.queue.id()) };
        (queue.scalar::<u32>(sys::CL_QUEUE_REFERENCE_COUNT)).is_ok_and(|count| count <= 2)
    }

    /// Starts a call. Its work waits for the owner's earlier commands and the `cl_event`s in `wait`.
    ///
    /// # Safety
    /// Each event must be null or a live one of the queue's driver.
    pub unsafe fn enter(&self, wait: &[*mut c_void], wants_event: bool) -> Result<Turn<'_>> {
        let turn = Turn {
            borrowed: self,
            wants_event,
            _alone: self.turn.lock().unwrap_or_else(PoisonError::into_inner),
        };
        self.chain.lock().linked = wants_event || self.chain.out_of_order;
        self.queue.keep_order()?;
        if !wait.is_empty() {
            let wait = Vec::from_iter(wait.iter().copied().map(EventId));
            let context = self.queue.context();
            // SAFETY: the queue is alive, and the caller answers for the events.
            let barrier = unsafe { shim::barrier(context.api(), self.queue.id(), &wait) };
            let failed = |status| context.device().error("clEnqueueBarrier", "", status);
            self.queue.watch(barrier.map_err(failed)?.into_event());
        }
        Ok(turn)
    }
}

impl Turn<'_> {
    /// Holds the owner's later commands until the work is complete. If an event was wanted and the
    /// work is `all_queued`, it gives a `cl_event` for the owner to release. That event fails if
    /// any of the commands does.
    pub fn leave(self, all_queued: bool) -> Result<Option<*mut c_void>> {
        let BorrowedQueue { queue, chain, .. } = self.borrowed;
        if chain.out_of_order {
            queue.keep_order()?;
            queue.flush()?;
        }
        let event = (self.wants_event && all_queued).then(|| self.event());
        Ok(event.transpose()?.map(|event| event.0))
    }

    fn event(&self) -> Result<EventId> {
        let queue = &self.borrowed.queue;
        let (context, links) = (queue.context(), &mut *self.borrowed.chain.lock());
        if links.ends().len() != 1 {
            // SAFETY: the queue and the events are alive, and of one context.
            let marker = unsafe { shim::marker(context.api(), queue.id(), links.ends()) };
            let failed = |status| context.device().error("clEnqueueMarker", "", status);
            links.events.push(marker.map_err(failed)?.into_event());
        }
        // OpenCL does not oblige a driver to pass a failure on through wait lists, so the event of
        // a command that has already failed is given in place of the last one.
        let has_failed = |&event: &EventId| {
            // SAFETY: the list keeps the event alive.
            let event = unsafe { Object::new(context.api(), event) };
            let state = event.scalar::<u32>(sys::CL_EVENT_COMMAND_EXECUTION_STATUS);
            state.is_ok_and(|state| (state as i32) < sys::CL_COMPLETE)
        };
        let last = links.events.len() - 1;
        let chosen = links.events[..last].iter().position(has_failed);
        Ok(links.events.swap_remove(chosen.unwrap_or(last)))
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        let BorrowedQueue { queue, chain, .. } = self.borrowed;
        (chain.lock().drain()).for_each(|event| queue.progress.release(event));
    }
}
