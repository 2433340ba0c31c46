//! Emulated commands, and their events.

use std::slice;
use std::sync::Arc;

use anycl_driver::shim::{self, Enqueued};
use anycl_driver::types::*;
use anycl_driver::{Function, Owned, Version, sys};

use crate::Result;
use crate::arguments::{Query, array};
use crate::driver::Driver;

/// What an emulated command's event would get wrong.
pub struct Command {
    kind: u32,
    /// The event of the first step, which tells when the command started.
    first: Option<Arc<Owned<'static, EventId>>>,
}

impl Driver {
    /// Enqueues a command of this kind through `shim`, which gets its wait list.
    ///
    /// # Safety
    /// The last three arguments of a `clEnqueue*` must be as OpenCL says.
    pub unsafe fn emulate(
        &self,
        kind: u32,
        (waits, wait, event): (u32, *const EventId, *mut EventId),
        shim: impl FnOnce(&[EventId]) -> Result<Enqueued<'static>>,
    ) -> Result {
        // SAFETY: the caller's promise.
        let Enqueued { first, last } =
            shim(unsafe { array(wait, waits, Status::INVALID_EVENT_WAIT_LIST) }?)?;
        if !event.is_null() {
            let first = first.map(Arc::new);
            self.events.insert(last.id(), Command { kind, first });
            // SAFETY: the caller's promise.
            unsafe { event.write(last.into_raw()) };
        }
        Ok(())
    }

    pub unsafe fn clEnqueueFillBuffer(
        &'static self,
        queue: QueueId,
        mem: MemId,
        pattern: *const c_void,
        unit: usize,
        offset: usize,
        size: usize,
        waits: u32,
        wait: *const EventId,
        event: *mut EventId,
    ) -> Result {
        // SAFETY: the arguments are the program's own, and `pattern` has `unit` bytes.
        unsafe {
            if !self.api.emulates(Function::clEnqueueFillBuffer) {
                let call = self.api.clEnqueueFillBuffer;
                return call(queue, mem, pattern, unit, offset, size, waits, wait, event).check();
            }
            let pattern = match unit {
                1..=128 if !pattern.is_null() => slice::from_raw_parts(pattern.cast(), unit),
                _ => &[],
            };
            self.emulate(sys::CL_COMMAND_FILL_BUFFER, (waits, wait, event), |wait| {
                shim::fill_buffer(&self.api, queue, mem, pattern, offset, size, wait)
            })
        }
    }

    pub unsafe fn clEnqueueFillImage(
        &'static self,
        queue: QueueId,
        image: MemId,
        color: *const c_void,
        origin: *const usize,
        region: *const usize,
        waits: u32,
        wait: *const EventId,
        event: *mut EventId,
    ) -> Result {
        // SAFETY: the arguments are the program's own: a colour has four words, and a place three.
        unsafe {
            if !self.api.emulates(Function::clEnqueueFillImage) {
                let call = self.api.clEnqueueFillImage;
                return call(queue, image, color, origin, region, waits, wait, event).check();
            }
            if color.is_null() || origin.is_null() || region.is_null() {
                return Err(Status::INVALID_VALUE);
            }
            let color = color.cast::<[u32; 4]>().read_unaligned();
            let [origin, region] = [origin, region].map(|place| place.cast::<[usize; 3]>().read());
            self.emulate(sys::CL_COMMAND_FILL_IMAGE, (waits, wait, event), |wait| {
                shim::fill_image(&self.api, queue, image, color, origin, region, wait)
            })
        }
    }

    pub unsafe fn clEnqueueMigrateMemObjects(
        &'static self,
        queue: QueueId,
        count: u32,
        mems: *const MemId,
        flags: u64,
        waits: u32,
        wait: *const EventId,
        event: *mut EventId,
    ) -> Result {
        // SAFETY: the arguments are the program's own.
        unsafe {
            if !self.api.emulates(Function::clEnqueueMigrateMemObjects) {
                let call = self.api.clEnqueueMigrateMemObjects;
                return call(queue, count, mems, flags, waits, wait, event).check();
            }
            let mems = array(mems, count, Status::INVALID_VALUE)?;
            self.emulate(
                sys::CL_COMMAND_MIGRATE_MEM_OBJECTS,
                (waits, wait, event),
                |wait| shim::migrate(&self.api, queue, mems, flags, wait),
            )
        }
    }

    pub unsafe fn clEnqueueMarkerWithWaitList(
        &'static self,
        queue: QueueId,
        waits: u32,
        wait: *const EventId,
        event: *mut EventId,
    ) -> Result {
        // SAFETY: the arguments are the program's own.
        unsafe {
            if !self.api.emulates(Function::clEnqueueMarkerWithWaitList) {
                return (self.api.clEnqueueMarkerWithWaitList)(queue, waits, wait, event).check();
            }
            self.emulate(sys::CL_COMMAND_MARKER, (waits, wait, event), |wait| {
                shim::marker(&self.api, queue, wait)
            })
        }
    }

    pub unsafe fn clEnqueueBarrierWithWaitList(
        &'static self,
        queue: QueueId,
        waits: u32,
        wait: *const EventId,
        event: *mut EventId,
    ) -> Result {
        // SAFETY: the arguments are the program's own.
        unsafe {
            if !self.api.emulates(Function::clEnqueueBarrierWithWaitList) {
                return (self.api.clEnqueueBarrierWithWaitList)(queue, waits, wait, event).check();
            }
            self.emulate(sys::CL_COMMAND_BARRIER, (waits, wait, event), |wait| {
                shim::barrier(&self.api, queue, wait)
            })
        }
    }

    pub unsafe fn clRetainEvent(&self, event: EventId) -> Result {
        // SAFETY: the event is the program's own.
        unsafe { self.retain(&self.events, event) }
    }

    pub unsafe fn clReleaseEvent(&self, event: EventId) -> Result {
        self.events.release(event);
        // SAFETY: the reference is the program's own.
        unsafe { self.release(event) }
    }

    pub unsafe fn clGetEventInfo(
        &self,
        event: EventId,
        name: u32,
        size: usize,
        value: *mut c_void,
        size_out: *mut usize,
    ) -> Result {
        // SAFETY: the arguments are the program's own.
        unsafe {
            let query = Query::new(size, value, size_out);
            let asks_kind = name == sys::CL_EVENT_COMMAND_TYPE;
            match asks_kind.then(|| self.events.with(event, |command| command.kind)) {
                Some(Some(kind)) => query.scalar(kind),
                _ => query.pass(&self.api, event, name),
            }
        }
    }

    pub unsafe fn clGetEventProfilingInfo(
        &self,
        event: EventId,
        name: u32,
        size: usize,
        value: *mut c_void,
        size_out: *mut usize,
    ) -> Result {
        let name = match name {
            sys::CL_PROFILING_COMMAND_COMPLETE if self.lacks(Version::V2_0) => {
                sys::CL_PROFILING_COMMAND_END
            }
            _ => name,
        };
        let early =
            (sys::CL_PROFILING_COMMAND_QUEUED..=sys::CL_PROFILING_COMMAND_START).contains(&name);
        // SAFETY: the arguments are the program's own, and `first` is live.
        let ask = |event| unsafe {
            (self.api.clGetEventProfilingInfo)(event, name, size, value, size_out)
        };
        // There is no profile until the last step is done.
        ask(event).check()?;
        match self
            .events
            .with(event, |command| command.first.clone())
            .flatten()
        {
            Some(first) if early => ask(first.id()).check(),
            _ => Ok(()),
        }
    }

    pub unsafe fn clSetEventCallback(
        &'static self,
        event: EventId,
        state: i32,
        callback: EventCallback,
        user_data: *mut c_void,
    ) -> Result {
        type Call = (&'static Driver, EventCallback, *mut c_void);

        unsafe extern "system" fn relay(event: EventId, state: i32, call: *mut c_void) {
            // SAFETY: this is the box made below, and a driver calls back once.
            let (driver, callback, user_data) = *unsafe { Box::from_raw(call.cast::<Call>()) };
            if let Some(callback) = callback {
                // SAFETY: the program asked for this call.
                unsafe { callback(event, state, user_data) };
            }
            driver.events.release(event);
        }

        // SAFETY: the arguments are the program's own, and the box is freed once.
        unsafe {
            // The callback may ask about the event after the program has released it.
            if callback.is_none() || !self.events.retain(event) {
                return (self.api.clSetEventCallback)(event, state, callback, user_data).check();
            }
            let call = Box::into_raw(Box::<Call>::new((self, callback, user_data)));
            let status = (self.api.clSetEventCallback)(event, state, Some(relay), call.cast());
            status.check().inspect_err(|_| {
                drop(Box::from_raw(call));
                self.events.release(event);
            })
        }
    }
}
