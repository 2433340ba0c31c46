//! OpenCL handles, to and from other code in the process.

use std::ffi::c_void;
use std::sync::Arc;

use anycl_core::{Buffer, Number, Result, Stream};
use anycl_runtime::{self as runtime, Queue};

use crate::opencl;

/// An engine's OpenCL objects, which are valid while it lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Handles {
    /// The `cl_device_id`.
    pub device: *mut c_void,
    /// The `cl_context`.
    pub context: *mut c_void,
    /// The `cl_command_queue`, which runs in order.
    pub queue: *mut c_void,
}

/// A stream's handles; `None` for native threads.
pub fn handles(stream: &Arc<Stream>) -> Option<Handles> {
    let queue = stream.executor()?.queue();
    Some(Handles {
        device: queue.context().device().raw(),
        context: queue.context().raw(),
        queue: queue.raw(),
    })
}

/// A command queue that other code made, on which an engine can be opened.
#[derive(Debug)]
pub struct SharedQueue(Queue);

impl SharedQueue {
    /// Retains an in-order `cl_command_queue`. `device` is its `cl_device_id`, and must be one of
    /// those that `anycl devices` lists.
    ///
    /// # Safety
    /// `queue` must be a live queue of the driver that `device` belongs to.
    pub unsafe fn new(device: *mut c_void, queue: *mut c_void) -> Result<Self> {
        // SAFETY: the caller's promise.
        Ok(Self(unsafe { Queue::share(device, queue) }?))
    }
}

/// The queue itself.
pub fn share_queue(queue: SharedQueue) -> Queue {
    queue.0
}

/// A `cl_mem` buffer that other code made, which an engine in the same context can use.
#[derive(Debug)]
pub struct SharedBuffer(*mut c_void);

impl SharedBuffer {
    /// Wraps the handle. It is checked and retained when an engine takes it.
    ///
    /// # Safety
    /// `mem` must be a live object of that engine's driver until then. Afterwards, other code must
    /// not write the memory while anycl has it mapped, nor map it while anycl writes it, and must
    /// use the engine's queue or put its own commands in order with it. The same goes for a second
    /// buffer over the same memory. An operation's output must not be `CL_MEM_READ_ONLY`. Nothing
    /// that a kernel reads may be `CL_MEM_WRITE_ONLY`, and a product may read its own output.
    pub unsafe fn new(mem: *mut c_void) -> Self {
        Self(mem)
    }
}

/// The memory as one of a stream's buffers.
pub fn share_buffer<T: Number>(stream: &Arc<Stream>, buffer: SharedBuffer) -> Result<Buffer<T>> {
    let context = opencl(stream)?.queue().context();
    // SAFETY: as was promised to `SharedBuffer::new`.
    Ok(stream.wrap(unsafe { runtime::Buffer::share(context, buffer.0) }?))
}
