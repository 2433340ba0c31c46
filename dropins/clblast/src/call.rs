//! One call of a routine, from its queue to its event.

use std::cell::Cell;
use std::ffi::c_int;
use std::panic::{AssertUnwindSafe, catch_unwind};

use anycl_blas::Backend;

use crate::arguments::{Decode, Handle, Library};
use crate::session::{self, Session};
use crate::status::{Result, Status};

pub struct Call<'a> {
    pub library: Library,
    pub session: &'a Session,
    wait: &'a [Handle],
    started: Cell<bool>,
}

/// Checks a routine's arguments, and queues its work.
pub type Routine<'a> = &'a dyn Fn(&Call) -> Result;

impl Call<'_> {
    pub fn decode<T: Decode>(&self, value: c_int) -> Result<T> {
        T::decode(self.library, value)
    }

    /// The back end on which to queue the work. Ask for it once the arguments have passed.
    pub fn start(&self) -> Result<&Backend> {
        if !self.started.get() {
            // SAFETY: the caller of `run` answers for the events.
            unsafe { self.session.queue.enter(self.wait) }?;
            self.started.set(true);
        }
        Ok(&self.session.backend)
    }
}

/// Runs a routine on `*queue`, behind the events in `wait`.
///
/// # Safety
/// Each pointer must be null or valid, and each handle null or live: the routine's buffers too.
pub unsafe fn run(
    library: Library,
    queue: *const Handle,
    wait: &[Handle],
    event: *mut Handle,
    routine: Routine,
) -> Result {
    // SAFETY: the caller's promise.
    let session = unsafe { session::of(*queue.as_ref().ok_or(Status::InvalidCommandQueue)?) }?;
    let call = Call {
        library,
        session: &session,
        wait,
        started: Cell::new(false),
    };
    if let Err(status) = routine(&call) {
        if call.started.get() {
            // Some steps may be queued, and the caller's `clFinish` must cover them.
            session.queue.leave(false)?;
        }
        return Err(status);
    }
    // A routine with nothing to do has an event all the same.
    call.start()?;
    if let Some(last) = session.queue.leave(!event.is_null())? {
        // SAFETY: the caller's promise, and there is an event only if this is not null.
        unsafe { event.write(last) };
    }
    Ok(())
}

/// The status of an exported function's body, which may panic.
pub fn status(name: &str, body: &dyn Fn() -> Result) -> Status {
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        crate::log::start();
        let status = body().err().unwrap_or(Status::Success);
        tracing::debug!("{name} returns {}", status.0);
        status
    }));
    outcome.unwrap_or(Status::UnexpectedError)
}
