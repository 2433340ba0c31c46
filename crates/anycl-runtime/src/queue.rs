//! Command queues: transfers and launches.

use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::ptr::{null, null_mut};
use std::sync::Arc;

use anycl_driver::{EventId, QueueId, Status, shim, sys};
use bytemuck::Pod;

use crate::chain::Chain;
use crate::progress::Progress;
use crate::{
    Arg, Buffer, Context, Error, Event, Kernel, Mapped, MappedMut, Quirks, Result, callback,
};

/// An in-order command queue. Dropping it waits for its commands.
///
/// Once the driver has ended one of its commands, every launch, wait and read fails with
/// [`Error::Ended`].
#[derive(Debug)]
pub struct Queue {
    id: QueueId,
    context: Context,
    pub(crate) progress: Arc<Progress>,
    quirks: Quirks,
    /// It is `Some` if other code waits for the commands, so that dropping the queue need not.
    pub(crate) borrowed: Option<Arc<Chain>>,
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
            progress: Progress::new(context),
            quirks: Quirks::of(context.device().profile()),
            borrowed: None,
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
        self.call("clFlush", || unsafe {
            (self.context.api().clFlush)(self.id)
        })
    }

    /// Waits for every queued command.
    pub fn finish(&self) -> Result<()> {
        let count = self.progress.count();
        // A queue that has failed is drained too, as its transfers may use the host's memory.
        let marked = (self.quirks.forgets_flushed_commands).then(|| self.marker()?.wait());
        // SAFETY: the queue is alive.
        let finished = self.call("clFinish", || unsafe {
            (self.context.api().clFinish)(self.id)
        });
        marked.transpose().and(finished)?;
        self.progress.confirm(count)
    }

    /// An event that completes with every command so far.
    pub fn marker(&self) -> Result<Event> {
        let (earlier, mut id) = (self.progress.ticket(), EventId::NULL);
        // SAFETY: the queue is alive.
        let marker = || unsafe { shim::marker(self.context.api(), self.id, &[]) };
        self.call("clEnqueueMarker", || unshim(marker(), &mut id))?;
        Ok(Event::adopt(id, earlier))
    }

    /// Holds later commands until `events` are complete. Their queues must have been flushed.
    /// Drivers cannot wait across contexts, so for such an event this call does the waiting.
    pub fn wait_for(&self, events: &[&Event]) -> Result<()> {
        let mut list = Vec::new();
        for event in events {
            match *event.context() == self.context {
                true => {
                    self.progress.depend_on(&event.earlier);
                    list.push(EventId(event.raw()));
                }
                false => event.wait()?,
            }
        }
        if list.is_empty() {
            return Ok(());
        }
        // SAFETY: the queue and the events are alive, and of one context.
        let barrier = || unsafe { shim::barrier(self.context.api(), self.id, &list) };
        self.enqueue("clEnqueueBarrier", |event| unshim(barrier(), event))
    }

    /// Copies `data` into `buffer` from element `offset` on, and waits until it is there.
    pub fn write<T: Pod>(&self, buffer: &Buffer<T>, offset: usize, data: &[T]) -> Result<()> {
        self.admit(buffer)?;
        let start = buffer.byte_offset(offset, data.len())?;
        if size_of_val(data) == 0 {
            return Ok(());
        }
        let _alone = buffer.allocation.hold_alone(true)?;
        // SAFETY: the range is inside the buffer, which is of this context and is not mapped, and
        // the call blocks until the driver is done with `data`.
        self.blocking("clEnqueueWriteBuffer", || unsafe {
            (self.context.api().clEnqueueWriteBuffer)(
                self.id,
                buffer.id(),
                sys::CL_TRUE,
                start,
                size_of_val(data),
                data.as_ptr().cast(),
                0,
                null(),
                null_mut(),
            )
        })?;
        // A blocking write may return once the data is staged, before another queue can see it.
        self.finish()
    }

    /// Fills `data` from `buffer`, from element `offset` on, after every queued command.
    pub fn read<T: Pod>(&self, buffer: &Buffer<T>, offset: usize, data: &mut [T]) -> Result<()> {
        self.admit(buffer)?;
        let start = buffer.byte_offset(offset, data.len())?;
        if size_of_val(data) == 0 {
            return Ok(());
        }
        let _no_writes = buffer.allocation.hold(false)?;
        // SAFETY: the range is inside the buffer, which is of this context; any bytes are a valid
        // `T`; and the call blocks until the driver is done with `data`.
        self.blocking("clEnqueueReadBuffer", || unsafe {
            (self.context.api().clEnqueueReadBuffer)(
                self.id,
                buffer.id(),
                sys::CL_TRUE,
                start,
                size_of_val(data),
                data.as_mut_ptr().cast(),
                0,
                null(),
                null_mut(),
            )
        })
    }

    /// Runs `wait`, which must wait for this queue, and reads the start of each buffer in the same
    /// wait. It is quicker than a blocking read for each.
    pub fn read_during<T: Pod, const N: usize, R>(
        &self,
        buffers: &[&Buffer<T>],
        wait: impl FnOnce() -> Result<R>,
    ) -> Result<(R, Vec<[T; N]>)> {
        // If anything fails, the driver may still write the values, so they are not freed.
        let mut values = ManuallyDrop::new(vec![[T::zeroed(); N]; buffers.len()]);
        for (buffer, to) in buffers.iter().zip(values.iter_mut()) {
            self.admit(buffer)?;
            buffer.byte_offset(0, N)?;
            let (read, size) = (self.context.api().clEnqueueReadBuffer, size_of_val(to));
            let (mem, to) = (buffer.id(), to.as_mut_ptr().cast());
            // SAFETY: the range is inside the buffer, and `to` is left alone until the read is over.
            self.enqueue("clEnqueueReadBuffer", |event| unsafe {
                read(self.id, mem, sys::CL_FALSE, 0, size, to, 0, null(), event)
            })?;
        }
        let count = self.progress.count();
        let result = wait();
        self.progress.confirm(count)?;
        let values = ManuallyDrop::into_inner(values);
        Ok((result?, values))
    }

    /// Shows `buffer` to the host as a slice, after every queued command. While the view lives,
    /// whatever would write the buffer is refused.
    pub fn map<T: Pod>(&self, buffer: &Buffer<T>) -> Result<Mapped<'_, T>> {
        Mapped::new(self, buffer)
    }

    /// Shows `buffer` to the host as a mutable slice, after every queued command. Changes reach
    /// the device when the view is dropped. Until then, every other use of the buffer is refused.
    pub fn map_mut<T: Pod>(&self, buffer: &Buffer<T>) -> Result<MappedMut<'_, T>> {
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
        let event = unsafe { self.set_and_enqueue(kernel, args, global, local, false) }?;
        self.watch(event);
        Ok(())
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
        // SAFETY: as the caller promises.
        let event = unsafe { self.set_and_enqueue(kernel, args, global, local, true) }?;
        let retained = self.progress.retain(event);
        self.watch(event);
        Ok(Event::adopt(retained?, self.progress.ticket()))
    }

    /// # Safety
    /// As for [`launch`](Self::launch).
    unsafe fn set_and_enqueue(
        &self,
        kernel: &mut Kernel,
        args: &[Arg<'_>],
        global: &[usize],
        local: Option<&[usize]>,
        needs_event: bool,
    ) -> Result<EventId> {
        // Otherwise the arguments would be blamed for a kernel of another context.
        self.check_context(kernel)?;
        // SAFETY: as the caller promises.
        let event = unsafe {
            callback::harmless(|| kernel.set_args(args))?;
            self.enqueue_kernel(kernel, global, local, needs_event)
        };
        if self.quirks.retains_arguments {
            callback::harmless(|| kernel.clear_buffers(args));
        }
        event
    }

    /// Unless it `needs_event`, the event may be null.
    ///
    /// # Safety
    /// As for [`launch`](Self::launch), and every argument must be set and alive.
    pub(crate) unsafe fn enqueue_kernel(
        &self,
        kernel: &Kernel,
        global: &[usize],
        local: Option<&[usize]>,
        needs_event: bool,
    ) -> Result<EventId> {
        self.progress.check()?;
        self.check_context(kernel)?;
        // Drivers disagree about a size of zero: it is an error, or nothing, or a division by it.
        let fits = |sizes: &[usize]| sizes.len() == global.len() && !sizes.contains(&0);
        if !((1..=3).contains(&global.len()) && fits(global) && local.is_none_or(fits)) {
            return Err(Error::Invalid(format!(
                "kernel {} cannot run over {global:?} in work-groups of {local:?}: both need the \
                 same one to three sizes, none of them zero",
                kernel.name()
            )));
        }
        let mut event = EventId::NULL;
        let mut links = self.borrowed.as_deref().map(Chain::lock);
        let wait = links.as_ref().map_or(&[][..], |links| links.ends());
        let has_event = needs_event || links.is_some() || !self.quirks.slow_events;
        // SAFETY: the kernel is of this context and has all its arguments, each array has the
        // stated length, and the caller answers for what the kernel does.
        let status = callback::watched(|| unsafe {
            (self.context.api().clEnqueueNDRangeKernel)(
                self.id,
                kernel.id(),
                global.len() as u32,
                null(),
                global.as_ptr(),
                local.map_or(null(), <[usize]>::as_ptr),
                wait.len() as u32,
                if wait.is_empty() {
                    null()
                } else {
                    wait.as_ptr()
                },
                if has_event {
                    &raw mut event
                } else {
                    null_mut()
                },
            )
        });
        let failed =
            |status| (self.context.device()).error("clEnqueueNDRangeKernel", kernel.name(), status);
        status.check().map_err(failed)?;
        if let Some(links) = &mut links {
            links.mark_awaited();
        }
        Ok(event)
    }

    fn check_context(&self, kernel: &Kernel) -> Result<()> {
        match *kernel.context() == self.context {
            true => Ok(()),
            false => Err(Error::WrongContext(format!("kernel {}", kernel.name()))),
        }
    }

    /// Takes over the event of a command, so that the next wait learns what became of it.
    pub(crate) fn watch(&self, event: EventId) {
        match &self.borrowed {
            Some(chain) => chain.lock().events.push(event),
            None if event == EventId::NULL => {}
            None => self.progress.push(event),
        }
    }

    /// Holds later commands until the earlier ones are complete. Only a borrowed queue may need it.
    pub(crate) fn keep_order(&self) -> Result<()> {
        if (self.borrowed.as_ref()).is_some_and(|chain| chain.out_of_order) {
            // SAFETY: the queue is alive.
            let barrier = unsafe { shim::barrier(self.context.api(), self.id, &[]) };
            barrier
                .map_err(|status| self.context.device().error("clEnqueueBarrier", "", status))?;
        }
        Ok(())
    }

    pub(crate) fn call(&self, name: &'static str, call: impl FnOnce() -> Status) -> Result<()> {
        self.context.device().check(name, callback::watched(call))
    }

    /// Queues a command that does not block. `command` must store its event if it succeeds.
    pub(crate) fn enqueue(
        &self,
        name: &'static str,
        command: impl FnOnce(&mut EventId) -> Status,
    ) -> Result<()> {
        let mut event = EventId::NULL;
        self.keep_order()?;
        self.call(name, || command(&mut event))?;
        self.watch(event);
        Ok(())
    }

    /// Runs a command that blocks, and fails unless all the commands before it succeeded.
    pub(crate) fn blocking(
        &self,
        name: &'static str,
        command: impl FnOnce() -> Status,
    ) -> Result<()> {
        self.progress.check()?;
        let count = self.progress.count();
        self.call(name, command)?;
        self.progress.confirm(count)
    }

    /// Makes a buffer ready for a transfer on this queue.
    pub(crate) fn admit<T: Pod>(&self, buffer: &Buffer<T>) -> Result<()> {
        if *buffer.context() != self.context {
            return Err(Error::WrongContext("the buffer".to_owned()));
        }
        buffer.allocation.wait_for_other_queue(&self.progress)
    }
}

/// Gives a shim's result as a driver's call would: as a status, and an event stored in `event`.
pub(crate) fn unshim(result: Result<shim::Enqueued<'_>, Status>, event: &mut EventId) -> Status {
    let stored = result.map(|steps| *event = steps.into_event());
    stored.err().unwrap_or(Status::SUCCESS)
}

impl Drop for Queue {
    fn drop(&mut self) {
        let (api, device) = (self.context.api(), self.context.device());
        // Work left running would race with the driver's own tear-down when the process exits.
        if let Some(Err(error)) = self.borrowed.is_none().then(|| self.finish()) {
            tracing::warn!("{error}");
        }
        // SAFETY: this value owns one reference to the queue.
        let status = unsafe { (api.clReleaseCommandQueue)(self.id) };
        device.log_failure("clReleaseCommandQueue", status);
    }
}
