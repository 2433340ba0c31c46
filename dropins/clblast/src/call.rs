//! One call of a routine, from its queue to its event.

use std::cell::OnceCell;
use std::ffi::c_int;
use std::panic::{AssertUnwindSafe, catch_unwind};

use anycl_gemm::Planner;
use anycl_runtime::Turn;

use crate::arguments::{Decode, Handle, Library};
use crate::session::{self, Session};
use crate::status::{Result, Status};

pub struct Call<'a> {
    pub library: Library,
    pub session: &'a Session,
    /// The first of the caller's buffers that proved to be valid.
    pub first_buffer: OnceCell<Handle>,
    wait: &'a [Handle],
    wants_event: bool,
    /// It is set once the work has started.
    turn: OnceCell<Turn<'a>>,
}

/// Checks a routine's arguments, and queues its work.
pub type Routine<'a> = &'a dyn Fn(&Call) -> Result;

impl Call<'_> {
    pub fn decode<T: Decode>(&self, value: c_int) -> Result<T> {
        T::decode(self.library, value)
    }

    /// The planner on which to queue the work. Ask for it once the arguments have passed.
    pub fn start(&self) -> Result<&Planner> {
        if self.turn.get().is_none() {
            // SAFETY: the caller of `run` answers for the events.
            let turn = unsafe { self.session.queue.enter(self.wait, self.wants_event) }?;
            self.turn.get_or_init(|| turn);
        }
        Ok(&self.session.planner)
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
        first_buffer: OnceCell::new(),
        wait,
        wants_event: !event.is_null(),
        turn: OnceCell::new(),
    };
    // A routine with nothing to do has an event all the same.
    let outcome = routine(&call).and_then(|()| call.start().map(drop));
    let Some(turn) = call.turn.into_inner() else {
        return outcome;
    };
    if let Some(&buffer) = call.first_buffer.get() {
        // SAFETY: the buffer is of this context, and the caller keeps it alive.
        unsafe { session.tie_scratch_to(buffer) };
    }
    // After a failure some steps may be queued, and the caller's later commands must follow them.
    let last = turn.leave(outcome.is_ok())?;
    outcome?;
    if let Some(last) = last {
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
