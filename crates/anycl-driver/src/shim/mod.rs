//! Newer OpenCL calls on any driver.
//!
//! Each function calls the driver's own where that is [native](crate::Support::Native), and
//! otherwise does the same with OpenCL 1.1 calls. It keeps the specification's checks, statuses and
//! order of commands, on out-of-order queues too, and it never blocks or compiles.
//!
//! These shims keep no state. Those that must see a program's every call, such as cloning a kernel,
//! are part of the libOpenCL drop-in.
//!
//! # Safety
//! Every handle that is given to a shim must be a live one of `api`'s.

mod fill;
mod flags;
mod image;
mod launch;
mod order;
mod pixel;
mod properties;

use std::ffi::c_void;
use std::ptr::null;

pub use fill::{fill_buffer, fill_image};
pub use flags::{HOST_ACCESS, map_flags, mem_flags};
pub use image::create_image;
pub use launch::{GroupLimits, NdRange, launch_parts};
pub use order::{barrier, marker, migrate};
pub use properties::{create_queue, create_sampler};

use crate::{Api, ContextId, EventId, MemId, Object, Owned, QueueId, Status, create, sys};

/// The events of a command that a shim may have split into steps. Dropping it releases them.
#[derive(Debug)]
pub struct Enqueued<'a> {
    /// The first step's, if there are several. Its profile tells when the command started.
    pub first: Option<Owned<'a, EventId>>,
    /// The one that completes with the command.
    pub last: Owned<'a, EventId>,
}

impl<'a> Enqueued<'a> {
    /// The event that completes with the command. The caller must release it.
    pub fn into_event(self) -> EventId {
        self.last.into_raw()
    }

    /// Enqueues one step through `call`, which gets the three last arguments of a `clEnqueue*`.
    ///
    /// # Safety
    /// If `call` succeeds, it must have stored a new event of `api`'s.
    unsafe fn start(
        api: &'a Api,
        wait: &[EventId],
        call: impl FnOnce(u32, *const EventId, *mut EventId) -> Status,
    ) -> Result<Self, Status> {
        let count = u32::try_from(wait.len()).map_err(|_| Status::INVALID_EVENT_WAIT_LIST)?;
        if wait.contains(&EventId::NULL) {
            return Err(Status::INVALID_EVENT_WAIT_LIST);
        }
        let list = if count == 0 { null() } else { wait.as_ptr() };
        let mut event = EventId::NULL;
        call(count, list, &raw mut event).check()?;
        // SAFETY: the caller's promise.
        let last = unsafe { Owned::adopt(api, event) };
        Ok(Self { first: None, last })
    }

    /// Enqueues a step that waits for the one before it.
    ///
    /// # Safety
    /// As for [`start`](Self::start).
    unsafe fn then(
        self,
        call: impl FnOnce(u32, *const EventId, *mut EventId) -> Status,
    ) -> Result<Self, Status> {
        // SAFETY: the caller's promise.
        let next = unsafe { Self::start(self.last.api(), &[self.last.id()], call) }?;
        Ok(Self {
            first: self.first.or(Some(self.last)),
            last: next.last,
        })
    }
}

/// Releases `buffer` once `steps` are done. A driver should keep it that long itself, but Mesa's
/// Clover does not, and then crashes.
fn release_after(steps: &Enqueued, buffer: Owned<MemId>) {
    type Release = (unsafe extern "system" fn(MemId) -> Status, MemId);

    unsafe extern "system" fn release(_: EventId, _: i32, data: *mut c_void) {
        // SAFETY: this is the box made below, with its reference, and a driver calls back once.
        unsafe {
            let (release, mem) = *Box::from_raw(data.cast::<Release>());
            release(mem).check().ok();
        }
    }

    let (api, event) = (buffer.api(), steps.last.id());
    let data = Box::<Release>::new((api.clReleaseMemObject, buffer.into_raw()));
    let data = Box::into_raw(data).cast();
    // SAFETY: the event is live, and `release` runs once either way.
    unsafe {
        if (api.clSetEventCallback)(event, sys::CL_COMPLETE, Some(release), data) != Status::SUCCESS
        {
            release(event, sys::CL_COMPLETE, data);
        }
    }
}

/// The context of `queue`, which must be that of every one of `mems`.
///
/// # Safety
/// The handles must be null or live ones of `api`'s.
unsafe fn shared_context(api: &Api, queue: QueueId, mems: &[MemId]) -> Result<ContextId, Status> {
    // SAFETY: the caller's promise.
    let context = unsafe { Object::new(api, queue) }.handle(sys::CL_QUEUE_CONTEXT)?;
    for &mem in mems {
        // SAFETY: the caller's promise.
        if unsafe { Object::new(api, mem) }.handle::<ContextId>(sys::CL_MEM_CONTEXT)? != context {
            return Err(Status::INVALID_CONTEXT);
        }
    }
    Ok(context)
}

/// A new buffer that holds a copy of `bytes`.
///
/// # Safety
/// `context` must be a live one of `api`'s.
unsafe fn staged<'a>(
    api: &'a Api,
    context: ContextId,
    bytes: &[u8],
) -> Result<Owned<'a, MemId>, Status> {
    let flags = sys::CL_MEM_READ_WRITE | sys::CL_MEM_COPY_HOST_PTR;
    let host = bytes.as_ptr().cast_mut().cast();
    // SAFETY: the driver only reads `bytes`, and only during the call; the buffer is new.
    unsafe {
        let mem = create(|status| (api.clCreateBuffer)(context, flags, bytes.len(), host, status))?;
        Ok(Owned::adopt(api, mem))
    }
}
