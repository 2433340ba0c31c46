//! Queues and buffers that other code made.

use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind};

use anycl_driver::{ContextId, DeviceId, MemId, Object, Owned, QueueId, sys};
use bytemuck::Pod;

use crate::memory::{Address, Allocation};
use crate::{Buffer, Context, Device, Error, Queue, Result, discover};

/// The size of OpenCL C's largest vector.
const VECTOR_BYTES: usize = 128;

impl Queue {
    /// Shares an in-order `cl_command_queue` and its context. The device tells which driver they
    /// belong to, so no handle is ever followed to find out.
    ///
    /// # Safety
    /// `queue` must be null or a live queue of the same driver as `device`.
    pub unsafe fn share(device: *mut c_void, queue: *mut c_void) -> Result<Self> {
        let invalid = |why: &str| Error::Invalid(format!("the queue cannot be shared: {why}"));
        let found = discover().devices.iter().find(|d| d.raw() == device);
        let device = found.ok_or_else(|| invalid("its device is not one that anycl lists"))?;
        let (api, id) = (device.api(), QueueId(queue));
        let failed = |status| device.error("clGetCommandQueueInfo", "", status);
        // SAFETY: the caller's promise.
        let queue = unsafe { Object::new(api, id) };
        if queue
            .handle::<DeviceId>(sys::CL_QUEUE_DEVICE)
            .map_err(failed)?
            != device.id()
        {
            return Err(invalid("it is on another device"));
        }
        let properties: u64 = queue.scalar(sys::CL_QUEUE_PROPERTIES).map_err(failed)?;
        if properties & sys::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0 {
            return Err(invalid("it runs commands out of order"));
        }
        // SAFETY: the queries have shown that it is alive, and on this device.
        unsafe { Self::retain(device, id) }
    }

    /// Adds a reference to a queue, and one to its context.
    ///
    /// # Safety
    /// `id` must be a live queue on `device`.
    pub(crate) unsafe fn retain(device: &Device, id: QueueId) -> Result<Self> {
        let api = device.api();
        // SAFETY: the caller's promise.
        let context: ContextId = (unsafe { Object::new(api, id) }.handle(sys::CL_QUEUE_CONTEXT))
            .map_err(|status| device.error("clGetCommandQueueInfo", "", status))?;
        // SAFETY: the queue is alive, and keeps its context alive.
        let retained =
            unsafe { Owned::retain(api, context).and_then(|c| Ok((c, Owned::retain(api, id)?))) };
        let (context, queue) = retained.map_err(|status| device.error("clRetain", "", status))?;
        let context = Context::adopt(device, context.into_raw());
        Ok(Self::adopt(&context, queue.into_raw()))
    }
}

impl Context {
    /// Has the driver call `notify` when it deletes a `cl_mem`, which is once every owner has
    /// released it and its commands are over. Any thread may make that call, so it must not block.
    ///
    /// # Safety
    /// `mem` must be a live object of this context.
    pub unsafe fn on_deletion<F: FnOnce() + Send + 'static>(
        &self,
        mem: *mut c_void,
        notify: F,
    ) -> Result<()> {
        unsafe extern "system" fn deleted<F: FnOnce()>(_: MemId, data: *mut c_void) {
            // SAFETY: this is the box made below, and a driver calls back once.
            let notify = unsafe { Box::from_raw(data.cast::<F>()) };
            // A panic must not unwind into the driver.
            let _ = catch_unwind(AssertUnwindSafe(notify));
        }
        let (register, data) = (
            self.api().clSetMemObjectDestructorCallback,
            Box::into_raw(Box::new(notify)),
        );
        // SAFETY: the caller's promise, and `deleted` takes this box.
        let status = unsafe { register(MemId(mem), Some(deleted::<F>), data.cast()) };
        let registered = (self.device()).check("clSetMemObjectDestructorCallback", status);
        // SAFETY: a driver that refuses the callback never calls it.
        registered.inspect_err(|_| drop(unsafe { Box::from_raw(data) }))
    }
}

impl<T: Pod> Buffer<T> {
    /// Shares a `cl_mem` buffer, with as many whole elements as it holds.
    ///
    /// # Safety
    /// `mem` must be null or a live object of the context's driver. While the result is borrowed,
    /// or has commands queued, nothing may use the memory in a way that the borrow would forbid.
    pub unsafe fn share(context: &Context, mem: *mut c_void) -> Result<Self> {
        let (api, device, id) = (context.api(), context.device(), MemId(mem));
        let failed = |status| device.error("clGetMemObjectInfo", "", status);
        // SAFETY: the caller's promise.
        let mem = unsafe { Object::new(api, id) };
        if mem
            .handle::<ContextId>(sys::CL_MEM_CONTEXT)
            .map_err(failed)?
            != context.id()
        {
            return Err(Error::WrongContext("the buffer".to_owned()));
        }
        if mem.scalar::<u32>(sys::CL_MEM_TYPE).map_err(failed)? != sys::CL_MEM_OBJECT_BUFFER {
            return Err(Error::Invalid("the memory is not a buffer".to_owned()));
        }
        let bytes: usize = mem.scalar(sys::CL_MEM_SIZE).map_err(failed)?;
        let parent: MemId = (mem.handle(sys::CL_MEM_ASSOCIATED_MEMOBJECT)).map_err(failed)?;
        let (owner, byte) = match parent.0.is_null() {
            true => (id, 0),
            false => (parent, mem.scalar(sys::CL_MEM_OFFSET).map_err(failed)?),
        };
        // SAFETY: a sub-buffer keeps its parent alive.
        let whole = unsafe { Object::new(api, owner) };
        // A device that shares the host's memory may use `CL_MEM_USE_HOST_PTR`'s where it lies.
        let on_host = device.profile().unified_memory
            && whole.scalar::<u64>(sys::CL_MEM_FLAGS).map_err(failed)? & sys::CL_MEM_USE_HOST_PTR
                != 0;
        let address = match on_host {
            true => byte + (whole.scalar::<usize>(sys::CL_MEM_HOST_PTR)).map_err(failed)?,
            false => 0,
        };
        if address % size_of::<T>() != 0 {
            return Err(Error::Invalid(format!(
                "the buffer's address, {address:#x}, is not a multiple of {}, an element's size",
                size_of::<T>()
            )));
        }
        // SAFETY: the queries have shown that it is not null, so it is alive.
        let mem = unsafe { Owned::retain(api, id) }
            .map_err(|status| device.error("clRetainMemObject", "", status))?;
        let len = bytes.min(isize::MAX as usize) / size_of::<T>();
        let mut buffer = Allocation::adopt(context, mem.into_raw());
        buffer.aligned = address % VECTOR_BYTES == 0;
        buffer.address = match on_host {
            true => Address {
                space: 0,
                byte: address,
            },
            false => Address {
                byte,
                ..Address::of(owner)
            },
        };
        Ok(Self::over(buffer, len))
    }
}
