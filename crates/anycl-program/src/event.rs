//! Events, and waiting for them.

use std::ffi::c_void;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use anycl_core::{Error, Result, Stream};
use anycl_runtime::{self as runtime, Status};

use crate::opencl;

/// The completion of queued work. Dropping it does not wait.
pub struct Event {
    stream: Arc<Stream>,
    /// A recorded launch has none.
    event: Option<runtime::Event>,
}

/// An event that completes with all that a stream has queued.
pub fn marker(stream: &Arc<Stream>) -> Result<Event> {
    let queue = opencl(stream)?.queue();
    let event = (!stream.is_recording()).then(|| queue.marker());
    Ok(Event::new(stream, event.transpose()?))
}

/// Holds a stream's later work until `events` are complete.
pub fn wait_for(stream: &Arc<Stream>, events: &[&Event]) -> Result<()> {
    stream.forbid_recording()?;
    let events = events.iter().map(|event| event.sent());
    let events = events.collect::<Result<Vec<_>>>()?;
    match stream.executor() {
        Some(executor) => Ok(executor.queue().wait_for(&events)?),
        None => Ok(events.into_iter().try_for_each(runtime::Event::wait)?),
    }
}

impl Event {
    pub(crate) fn new(stream: &Arc<Stream>, event: Option<runtime::Event>) -> Self {
        let stream = Arc::clone(stream);
        Self { stream, event }
    }

    fn queued(&self) -> Result<&runtime::Event> {
        let why = "the event of a recorded launch stands for no queued work";
        self.event.as_ref().ok_or_else(|| Error::invalid(why))
    }

    /// The event, once its queue is flushed. Another queue would otherwise wait for it for ever.
    fn sent(&self) -> Result<&runtime::Event> {
        opencl(&self.stream)?.queue().flush()?;
        self.queued()
    }

    /// Waits for the work.
    pub fn wait(&self) -> Result<()> {
        let event = self.queued()?;
        opencl(&self.stream)?.wait(|_| event.wait())
    }

    /// Waits for a launch, and gives the time that it ran, by the device's clock. The engine must
    /// have been opened with profiling.
    pub fn duration(&self) -> Result<Duration> {
        match self.queued()?.times() {
            Err(fault) if fault.status() == Some(Status::PROFILING_INFO_NOT_AVAILABLE) => Err(
                Error::invalid("the event has no times: its engine was opened without profiling"),
            ),
            times => Ok(times?.duration()),
        }
    }

    /// Its `cl_event`, valid while it lives. Its queue is flushed, so that others can wait for it.
    pub fn raw(&self) -> Result<*mut c_void> {
        self.sent().map(runtime::Event::raw)
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let raw = self.event.as_ref().map(runtime::Event::raw);
        write!(f, "Event({raw:?})")
    }
}
