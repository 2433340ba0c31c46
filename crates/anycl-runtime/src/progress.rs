//! Notices commands that the driver has ended.
//!
//! When a watchdog stops a launch or a device is lost, `clFinish` and a blocking read may still
//! return success. The failure shows only in the command's event or in the context's callback. So a
//! queue keeps each command's event until it has seen it complete, and every wait looks at both.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use anycl_driver::{EventId, Status, info, sys};

use crate::{Context, Error, Result, callback};

/// The commands after which a queue that never waits lets go of the events that are complete.
const POLL_INTERVAL: u64 = 32;
/// The events that fit without an allocation.
const CAPACITY: usize = 1024;

/// How far one queue's commands are known to have succeeded.
#[derive(Debug)]
pub(crate) struct Progress {
    context: Context,
    pending: Mutex<Pending>,
    /// Why the queue's results cannot be trusted. Any later result may depend on the lost one.
    failure: OnceLock<Error>,
}

#[derive(Debug)]
struct Pending {
    /// The number of commands so far.
    count: u64,
    /// Those that have not been seen to succeed, oldest first, each with its number.
    commands: VecDeque<(u64, Command)>,
}

#[derive(Debug)]
enum Command {
    /// The list owns one reference to the event.
    Own(EventId),
    /// The queue waits for another one.
    Other(Ticket),
}

/// Stands for all the commands that a queue had at one moment.
#[derive(Clone, Debug)]
pub(crate) struct Ticket {
    pub progress: Arc<Progress>,
    count: u64,
}

impl Progress {
    pub fn new(context: &Context) -> Arc<Self> {
        let commands = VecDeque::with_capacity(CAPACITY);
        Arc::new(Self {
            context: context.clone(),
            pending: Mutex::new(Pending { count: 0, commands }),
            failure: OnceLock::new(),
        })
    }

    pub fn context(&self) -> &Context {
        &self.context
    }

    /// Fails if any work is known to be lost. It calls no driver.
    pub fn check(&self) -> Result<()> {
        match (self.failure.get(), self.context.reported_failure()) {
            (Some(failure), _) => Err(failure.clone()),
            (None, Some(report)) => Err(self.ended(format!("it reports \"{report}\""))),
            (None, None) => Ok(()),
        }
    }

    pub fn ticket(self: &Arc<Self>) -> Ticket {
        Ticket {
            progress: Arc::clone(self),
            count: self.count(),
        }
    }

    /// The number of commands so far.
    pub fn count(&self) -> u64 {
        self.lock().count
    }

    /// Takes over one reference to the event of a command that has just been queued.
    pub fn push(&self, event: EventId) {
        let pending = &mut *self.lock();
        pending.push(Command::Own(event));
        if pending.count % POLL_INTERVAL == 0 {
            // A query that fails leaves its event for the next wait, which reports it.
            let _ = self.poll(pending);
        }
    }

    /// Makes later results depend on another queue's work.
    pub fn depend_on(self: &Arc<Self>, ticket: &Ticket) {
        if !Arc::ptr_eq(self, &ticket.progress) {
            self.lock().push(Command::Other(ticket.clone()));
        }
    }

    /// Waits for the first `count` commands, and fails unless all of them succeeded. After a wait
    /// for the whole queue, this only looks at their events.
    pub fn confirm(&self, count: u64) -> Result<()> {
        loop {
            let mut pending = self.lock();
            self.poll(&mut pending)?;
            let (number, waited) = match pending.commands.front() {
                Some((number, Command::Own(event))) if *number < count => {
                    let (number, event) = (*number, self.retain(*event)?);
                    // Other threads may queue work meanwhile.
                    drop(pending);
                    let waited = self.wait(event);
                    self.release(event);
                    (number, waited)
                }
                Some((number, Command::Other(ticket))) if *number < count => {
                    let (number, ticket) = (*number, ticket.clone());
                    drop(pending);
                    (number, ticket.confirm())
                }
                _ => return self.check(),
            };
            if let Err(error @ Error::Ended { .. }) = &waited {
                self.failure.get_or_init(|| error.clone());
            }
            waited?;
            let pending = &mut *self.lock();
            if (pending.commands.front()).is_some_and(|(first, _)| *first == number) {
                self.pop(pending);
            }
        }
    }

    /// Waits for one event, and fails unless its command succeeded.
    pub fn wait(&self, event: EventId) -> Result<()> {
        // SAFETY: the list is this one live event.
        let wait = || unsafe { (self.context.api().clWaitForEvents)(1, &event) };
        let waited = callback::watched(wait);
        self.has_ended(event)?;
        self.check()?;
        self.context.device().check("clWaitForEvents", waited)
    }

    /// Adds a reference to a live event.
    pub fn retain(&self, event: EventId) -> Result<EventId> {
        // SAFETY: the caller holds a reference.
        let status = unsafe { (self.context.api().clRetainEvent)(event) };
        (self.context.device().check("clRetainEvent", status)).map(|()| event)
    }

    pub fn release(&self, event: EventId) {
        // SAFETY: the caller gives up one reference.
        let status = unsafe { (self.context.api().clReleaseEvent)(event) };
        self.context.device().log_failure("clReleaseEvent", status);
    }

    /// Drops the oldest commands, as long as they have ended. It never waits.
    fn poll(&self, pending: &mut Pending) -> Result<()> {
        while let Some((_, command)) = pending.commands.front() {
            let ended = match command {
                Command::Own(event) => self.has_ended(*event)?,
                Command::Other(ticket) => ticket.has_succeeded(),
            };
            if !ended {
                break;
            }
            self.pop(pending);
        }
        Ok(())
    }

    /// Whether a command has ended. If it ended badly, that is recorded as the queue's failure.
    fn has_ended(&self, event: EventId) -> Result<bool> {
        let get = self.context.api().clGetEventInfo;
        let name = sys::CL_EVENT_COMMAND_EXECUTION_STATUS;
        // SAFETY: the event is alive, and `info` gives valid destinations.
        let state = info::scalar::<u32>(|n, to, size| unsafe { get(event, name, n, to, size) });
        let failed = |status| self.context.device().error("clGetEventInfo", "", status);
        let state = state.map_err(failed)? as i32;
        if state < sys::CL_COMPLETE {
            let cause = format!("a command failed with {}", Status(state));
            self.failure.get_or_init(|| self.ended(cause));
        }
        Ok(state <= sys::CL_COMPLETE)
    }

    fn pop(&self, pending: &mut Pending) {
        if let Some((_, Command::Own(event))) = pending.commands.pop_front() {
            self.release(event);
        }
    }

    fn ended(&self, cause: String) -> Error {
        let device = self.context.device().profile().name.clone();
        Error::Ended { cause, device }
    }

    fn lock(&self) -> MutexGuard<'_, Pending> {
        self.pending.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        let pending = &mut *self.lock();
        while !pending.commands.is_empty() {
            self.pop(pending);
        }
    }
}

impl Pending {
    fn push(&mut self, command: Command) {
        self.commands.push_back((self.count, command));
        self.count += 1;
    }
}

impl Ticket {
    /// Waits for the commands, and fails unless all of them succeeded.
    pub fn confirm(&self) -> Result<()> {
        self.progress.confirm(self.count)
    }

    /// Whether the commands are known to have succeeded. Two queues may wait for each other, so
    /// this does not wait for the other one's lock.
    fn has_succeeded(&self) -> bool {
        let progress = &self.progress;
        progress.pending.try_lock().is_ok_and(|mut pending| {
            let polled = progress.poll(&mut pending).and_then(|()| progress.check());
            let first = pending.commands.front();
            polled.is_ok() && first.is_none_or(|(number, _)| *number >= self.count)
        })
    }
}
