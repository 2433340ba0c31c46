//! Work that is recorded once and replayed many times.

use std::fmt;
use std::sync::Arc;

use crate::capture::{Capture, Step};
use crate::memory::{Access, Claim, User};
use crate::{Error, Result, Stream};

/// Calls that were recorded, with their kernels and arguments ready. It keeps their buffers alive.
pub struct Recording {
    /// Its jobs borrow the stream, so it is dropped first.
    capture: Capture,
    stream: Arc<Stream>,
    replayed: bool,
}

impl Stream {
    /// Records the work that `calls` gives this stream on this thread, and does none of it.
    pub fn record<R>(
        self: &Arc<Self>,
        calls: impl FnOnce() -> Result<R>,
    ) -> Result<(Recording, R)> {
        let (capture, result) = Capture::during(self.id(), calls)?;
        let (stream, replayed) = (Arc::clone(self), false);
        let recording = Recording {
            capture,
            stream,
            replayed,
        };
        Ok((recording, result))
    }
}

impl Recording {
    /// Queues the recorded work, on what its buffers hold by then. It checks no shapes, sets no
    /// arguments and does not wait. Native threads do the work before this returns.
    ///
    /// Nothing is queued if a mapping of one of its buffers is in the way. A Rust kernel's fault on a device is
    /// reported by the next call that waits.
    pub fn replay(&mut self) -> Result<()> {
        let (steps, checks) = (&self.capture.steps, &self.capture.checks);
        if self.stream.is_recording() {
            return Err(Error::invalid("a replay cannot be recorded"));
        }
        let claims = self.capture.memory.iter().map(|(memory, writes)| {
            let (memory, writes) = (Some(&**memory), *writes);
            Claim::new(Access { memory, writes }, User::Replay)
        });
        let _claims = claims.collect::<Result<Vec<_>>>()?;
        for step in steps {
            if let Step::Launch(launch) = step {
                launch.check()?;
            }
        }
        if let Some(executor) = self.stream.executor() {
            // From here on, another thread's wait cannot clear a fault that this thread has not seen.
            executor.expect(checks);
        }
        let executor = || self.stream.opencl();
        let queued = steps.iter().try_for_each(|step| match step {
            Step::Launch(launch) => {
                let quirks = &executor().target().quirks;
                let _alone = (!self.replayed).then(|| quirks.lock_first_calls());
                Ok(launch.enqueue(executor().queue())?)
            }
            Step::Flush => executor().flush(),
            Step::Job(job) => job(),
        });
        self.replayed = true;
        let Some(executor) = self.stream.executor() else {
            return queued;
        };
        executor.expect(checks);
        queued.and(executor.flush())
    }

    /// The number of launches, transfers and jobs for the host in one replay.
    pub fn steps(&self) -> usize {
        let is_work = |step: &&Step| !matches!(step, Step::Flush);
        self.capture.steps.iter().filter(is_work).count()
    }
}

impl fmt::Debug for Recording {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Recording({} steps)", self.steps())
    }
}
