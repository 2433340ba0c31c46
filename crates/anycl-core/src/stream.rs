//! Where work goes: to an OpenCL queue or to the host's threads, at once or into a recording.

use std::sync::{Arc, LazyLock};

use anycl_runtime::{self as runtime, Cache, Context, Queue};

use crate::capture::{Capture, Step, StreamId};
use crate::memory::{Access, Claim, User};
use crate::{Executor, KernelCache, Result};

/// An OpenCL device with its queue, or the host's threads. Work runs in the order of its calls.
pub struct Stream(Option<Executor>);

impl Stream {
    /// The host's threads, which all callers share.
    pub fn native() -> &'static Arc<Self> {
        static NATIVE: LazyLock<Arc<Stream>> = LazyLock::new(|| Arc::new(Stream(None)));
        &NATIVE
    }

    /// The device of `queue`. Its kernels are saved in `cache`.
    pub fn open(queue: Queue, cache: Cache) -> Arc<Self> {
        let kernels = Arc::new(KernelCache::new(queue.context(), cache));
        Arc::new(Self(Some(Executor::new(queue, kernels))))
    }

    /// A stream on another queue of the same context and device, which shares this one's kernels.
    pub fn beside(&self, queue: Queue) -> Arc<Self> {
        assert!(self.context() == Some(queue.context()));
        let executor = |it: &Executor| Executor::new(queue, Arc::clone(&it.kernels));
        Arc::new(Self(self.executor().map(executor)))
    }

    /// The OpenCL half. Native threads have none.
    pub fn executor(&self) -> Option<&Executor> {
        self.0.as_ref()
    }

    /// The OpenCL device, if there is one.
    pub fn device(&self) -> Option<&runtime::Device> {
        self.context().map(Context::device)
    }

    pub(crate) fn context(&self) -> Option<&Context> {
        Some(self.executor()?.queue().context())
    }

    /// The executor of a stream that is known to have device memory.
    pub(crate) fn opencl(&self) -> &Executor {
        self.executor().expect("device memory has a device")
    }

    pub(crate) fn id(&self) -> StreamId {
        self.executor().map_or(0, Executor::id)
    }

    /// Whether this thread's calls are being recorded.
    pub fn is_recording(&self) -> bool {
        Capture::with(self.id(), |_| ()).is_some()
    }

    /// Fails if this thread is recording, and so cannot have results.
    pub fn forbid_recording(&self) -> Result<()> {
        Capture::forbid_waiting(self.id())
    }

    /// Waits for all queued work.
    pub fn finish(&self) -> Result<()> {
        match self.executor() {
            Some(executor) => executor.wait(Queue::finish),
            None => self.forbid_recording(),
        }
    }

    /// Runs a job that is no launch, or records it: a transfer, or work for the host's threads.
    ///
    /// `run` is a plain function, so that all that it uses is in `job`.
    ///
    /// # Safety
    /// `run` must be safe to call on `job` whenever no one else uses the operands. A recorded job
    /// outlives this call, so it may borrow only what is kept for it: tensors that are among the
    /// operands and are in this stream's buffers or workspaces.
    pub unsafe fn run<J: Send + Sync>(
        &self,
        operands: &[Access<'_>],
        job: J,
        run: unsafe fn(&J) -> Result<()>,
    ) -> Result<()> {
        if !self.is_recording() {
            // SAFETY: as the caller promises.
            return claimed(operands, || unsafe { run(&job) });
        }
        type Job<'a> = Box<dyn Fn() -> Result<()> + Send + Sync + 'a>;
        // SAFETY: a replay claims the operands before it calls this.
        let job: Job<'_> = Box::new(move || unsafe { run(&job) });
        // SAFETY: the recording keeps the stream and the operands, which are all that it borrows.
        let job = unsafe { std::mem::transmute::<Job<'_>, Job<'static>>(job) };
        Capture::with(self.id(), |capture| {
            operands.iter().for_each(|&access| capture.keep(access));
            capture.steps.push(Step::Job(job));
        });
        Ok(())
    }
}

/// Calls `work` while no replay uses the operands.
pub fn claimed<R>(operands: &[Access<'_>], work: impl FnOnce() -> Result<R>) -> Result<R> {
    let Some((&first, others)) = operands.split_first() else {
        return work();
    };
    let _claim = Claim::new(first, User::Call)?;
    claimed(others, work)
}
