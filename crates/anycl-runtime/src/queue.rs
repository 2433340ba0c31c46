//! Command queues: transfers and launches.

use std::ffi::c_void;
use std::ptr::{null, null_mut};

use anycl_driver::{EventId, QueueId, Status, shim, sys};
use bytemuck::Pod;

use crate::{Arg, Buffer, Context, Error, Event, Kernel, Mapped, MappedMut, Quirks, Result};

/// An in-order command queue. Dropping it waits for its commands.
#[derive(Debug)]
pub struct Queue {
    id: QueueId,
    context: Context,
    /// See [`Quirks::forgets_flushed_commands`].
    forgetful: bool,
    /// Whether other code answers for its commands, so that dropping it need not wait.
    pub(crate) lent: bool,
}

impl Queue {
    /// Makes a queue.
    pub fn new(context: &Context) -> Result<Self> {
        Self::with_properties(context, 0)
    }

    /// Makes a queue whose events have [`times`](Event::times).
    pub fn with_profiling(context: &Context) -> Result<Self> {
        Self::with_properties(context, sys::CL_QUEUE_PROFILING_ENABLE)
    }

    fn with_properties(context: &Context, properties: u64) -> Result<Self> {
        let device = context.device();
        // SAFETY: the context is alive, and this is its device.
        let id = device.create("clCreateCommandQueue", "", |status| unsafe {
            (context.api().clCreateCommandQueue)(context.id(), device.id(), properties, status)
        })?;
        Ok(Self::adopt(context, id))
    }

    /// Takes over one reference to an in-order queue of `context`.
    pub(crate) fn adopt(context: &Context, id: QueueId) -> Self {
        Self {
            id,
            context: context.clone(),
            forgetful: Quirks::of(context.device().profile()).forgets_flushed_commands,
            lent: false,
        }
    }

    /// The context that the queue belongs to.
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// The `cl_command_queue`, valid while this value lives.
    pub fn raw(&self) -> *mut c_void {
        self.id.0
    }

    pub(crate) fn id(&self) -> QueueId {
        self.id
    }

    /// Sends the queued commands to the device, without waiting for them.
    pub fn flush(&self) -> Result<()> {
        // SAFETY: the queue is alive.
        let status = unsafe { (self.context.api().clFlush)(self.id) };
        self.context.device().check("clFlush", status)
    }

    /// Waits for every queued command.
    pub fn finish(&self) -> Result<()> {
        if self.forgetful {
            self.marker()?.wait()?;
        }
        // SAFETY: the queue is alive.
        let status = unsafe { (self.context.api().clFinish)(self.id) };
        self.context.device().check("clFinish", status)
    }

    /// An event that completes with every command so far.
    pub fn marker(&self) -> Result<Event> {
        // SAFETY: the queue is alive.
        let marker = unsafe { shim::marker(self.context.api(), self.id, &[]) };
        let failed = |status| (self.context.device()).error("clEnqueueMarker", "", status);
        let id = marker.map_err(failed)?.into_event();
        Ok(Event::adopt(id, &self.context))
    }

    /// Holds later commands until `events` are complete. Their queues must have been flushed.
    /// Drivers cannot wait across contexts, so for such an event this call does the waiting.
    pub fn wait_for(&self, events: &[&Event]) -> Result<()> {
        let mut list = Vec::new();
        for event in events {
            match *event.context() == self.context {
                true => list.push(EventId(event.raw())),
                false => event.wait()?,
            }
        }
        if list.is_empty() {
            return Ok(());
        }
        // SAFETY: the queue and the events are alive, and of one context.
        let barrier = unsafe { shim::barrier(self.context.api(), self.id, &list) };
        let status = barrier.err().unwrap_or(Status::SUCCESS);
        self.context.device().check("clEnqueueBarrier", status)
    }

    /// Copies `data` into `buffer` from element `offset` on, and waits until it is there.
    pub fn write<T: Pod>(&self, buffer: &Buffer<T>, offset: usize, data: &[T]) -> Result<()> {
        self.check_owns(buffer)?;
        let start = buffer.byte_offset(offset, data.len())?;
        if size_of_val(data) == 0 {
            return Ok(());
        }
        let mappings = buffer.lock();
        if *mappings > 0 {
            return Err(Error::Mapped);
        }
        // SAFETY: the range is inside the buffer, which is of this context and is not mapped, and
        // the call blocks until the driver is done with `data`.
        let status = unsafe {
            (self.context.api().clEnqueueWriteBuffer)(
                self.id,
                buffer.mem().id,
                sys::CL_TRUE,
                start,
                size_of_val(data),
                data.as_ptr().cast(),
                0,
                null(),
                null_mut(),
            )
        };
        self.context
            .device()
            .check("clEnqueueWriteBuffer", status)?;
        // A blocking write may return once the data is staged, before another queue can see it.
        self.finish()
    }

    /// Fills `data` from `buffer`, from element `offset` on, after every queued command.
    pub fn read<T: Pod>(&self, buffer: &Buffer<T>, offset: usize, data: &mut [T]) -> Result<()> {
        self.check_owns(buffer)?;
        let start = buffer.byte_offset(offset, data.len())?;
        if size_of_val(data) == 0 {
            return Ok(());
        }
        let _no_writes = buffer.lock_shared();
        // SAFETY: the range is inside the buffer, which is of this context; any bytes are a valid
        // `T`; and the call blocks until the driver is done with `data`.
        let status = unsafe {
            (self.context.api().clEnqueueReadBuffer)(
                self.id,
                buffer.mem().id,
                sys::CL_TRUE,
                start,
                size_of_val(data),
                data.as_mut_ptr().cast(),
                0,
                null(),
                null_mut(),
            )
        };
        self.context.device().check("clEnqueueReadBuffer", status)
    }

    /// Shows `buffer` to the host as a slice, after every queued command. While the view lives,
    /// [`write`](Self::write) refuses the buffer.
    pub fn map<'a, T: Pod>(&'a self, buffer: &'a Buffer<T>) -> Result<Mapped<'a, T>> {
        Mapped::new(self, buffer)
    }

    /// Shows `buffer` to the host as a mutable slice, after every queued command. Changes reach
    /// the device when the view is dropped.
    pub fn map_mut<'a, T: Pod>(&'a self, buffer: &'a mut Buffer<T>) -> Result<MappedMut<'a, T>> {
        MappedMut::new(self, buffer)
    }

    /// Queues `kernel` over `global` work-items, in work-groups of `local`. Allocates nothing.
    ///
    /// # Safety
    /// Each argument must have the type that the kernel declares. The kernel must stay inside its
    /// buffers. Until it has finished, no buffer that it writes may be mapped or be used through
    /// another queue, and no buffer that it reads may be written through another queue.
    pub unsafe fn launch(
        &self,
        kernel: &mut Kernel,
        args: &[Arg<'_>],
        global: &[usize],
        local: Option<&[usize]>,
    ) -> Result<()> {
        // SAFETY: as the caller promises.
        unsafe { self.enqueue(kernel, args, global, local, None) }
    }

    /// As [`launch`](Self::launch), and gives the launch's event.
    ///
    /// # Safety
    /// As for [`launch`](Self::launch).
    pub unsafe fn launch_with_event(
        &self,
        kernel: &mut Kernel,
        args: &[Arg<'_>],
        global: &[usize],
        local: Option<&[usize]>,
    ) -> Result<Event> {
        let mut event = EventId::NULL;
        // SAFETY: as the caller promises.
        unsafe { self.enqueue(kernel, args, global, local, Some(&mut event)) }?;
        Ok(Event::adopt(event, &self.context))
    }

    /// # Safety
    /// As for [`launch`](Self::launch).
    unsafe fn enqueue(
        &self,
        kernel: &mut Kernel,
        args: &[Arg<'_>],
        global: &[usize],
        local: Option<&[usize]>,
        event: Option<&mut EventId>,
    ) -> Result<()> {
        if *kernel.context() != self.context {
            return Err(Error::WrongContext(format!("kernel {}", kernel.name())));
        }
        // Drivers disagree about a size of zero: it is an error, or nothing, or a division by it.
        let fits = |sizes: &[usize]| sizes.len() == global.len() && !sizes.contains(&0);
        if !((1..=3).contains(&global.len()) && fits(global) && local.is_none_or(fits)) {
            return Err(Error::Invalid(format!(
                "kernel {} cannot run over {global:?} in work-groups of {local:?}: both need the \
                 same one to three sizes, none of them zero",
                kernel.name()
            )));
        }
        // SAFETY: the caller promises that the types match.
        unsafe { kernel.set_args(args) }?;
        // SAFETY: the kernel is of this context and has all its arguments, both arrays have the
        // stated length, and the caller answers for what the kernel does.
        let status = unsafe {
            (self.context.api().clEnqueueNDRangeKernel)(
                self.id,
                kernel.id(),
                global.len() as u32,
                null(),
                global.as_ptr(),
                local.map_or(null(), <[usize]>::as_ptr),
                0,
                null(),
                event.map_or(null_mut(), std::ptr::from_mut),
            )
        };
        let device = self.context.device();
        status
            .check()
            .map_err(|status| device.error("clEnqueueNDRangeKernel", kernel.name(), status))
    }

    pub(crate) fn check_owns<T: Pod>(&self, buffer: &Buffer<T>) -> Result<()> {
        if *buffer.context() == self.context {
            buffer.mem().check_sound()
        } else {
            Err(Error::WrongContext("the buffer".to_owned()))
        }
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        let (api, device) = (self.context.api(), self.context.device());
        // Work left running would race with the driver's own tear-down when the process exits.
        if let Some(Err(error)) = (!self.lent).then(|| self.finish()) {
            tracing::warn!("{error}");
        }
        // SAFETY: this value owns one reference to the queue.
        let status = unsafe { (api.clReleaseCommandQueue)(self.id) };
        device.log_failure("clReleaseCommandQueue", status);
    }
}
