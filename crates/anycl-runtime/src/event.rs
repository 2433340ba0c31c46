//! Events and their profiling times.

use std::time::Duration;

use anycl_driver::{EventId, info, sys};

use crate::progress::Ticket;
use crate::{Context, Result, callback};

/// A queued command.
#[derive(Debug)]
pub struct Event {
    id: EventId,
    /// The earlier commands of its queue, on which its own result may depend.
    pub(crate) earlier: Ticket,
}

/// When a command passed each stage, in nanoseconds on the device's clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Times {
    /// The host queued it.
    pub queued: u64,
    /// The driver sent it to the device.
    pub submitted: u64,
    /// It began to run.
    pub start: u64,
    /// It finished.
    pub end: u64,
}

impl Times {
    /// How long the command ran.
    pub fn duration(&self) -> Duration {
        Duration::from_nanos(self.end.saturating_sub(self.start))
    }
}

impl Event {
    /// Takes over one reference to the event of a command that follows `earlier`.
    pub(crate) fn adopt(id: EventId, earlier: Ticket) -> Self {
        Self { id, earlier }
    }

    /// Its `cl_event`, valid while this value lives.
    pub fn raw(&self) -> *mut std::ffi::c_void {
        self.id.0
    }

    pub(crate) fn context(&self) -> &Context {
        self.earlier.progress.context()
    }

    /// Waits for the command to finish. Fails if the driver ended it, or an earlier one.
    pub fn wait(&self) -> Result<()> {
        self.earlier.progress.wait(self.id)?;
        self.earlier.confirm()
    }

    /// Waits for the command, and gives its times. Its queue must have been made
    /// [`with_profiling`](crate::Queue::with_profiling).
    pub fn times(&self) -> Result<Times> {
        self.wait()?;
        let (api, device) = (self.context().api(), self.context().device());
        let time = |name| {
            // SAFETY: the event is alive, and `info` gives valid destinations.
            let get =
                |n, to, size| unsafe { (api.clGetEventProfilingInfo)(self.id, name, n, to, size) };
            let time = callback::harmless(|| info::scalar(get));
            time.map_err(|status| device.error("clGetEventProfilingInfo", "", status))
        };
        Ok(Times {
            queued: time(sys::CL_PROFILING_COMMAND_QUEUED)?,
            submitted: time(sys::CL_PROFILING_COMMAND_SUBMIT)?,
            start: time(sys::CL_PROFILING_COMMAND_START)?,
            end: time(sys::CL_PROFILING_COMMAND_END)?,
        })
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        self.earlier.progress.release(self.id);
    }
}
