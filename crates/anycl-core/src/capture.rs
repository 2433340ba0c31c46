//! The work that a thread keeps, in place of doing it, while it records.

use std::cell::RefCell;
use std::sync::Arc;

use anycl_runtime::{self as runtime, BoundLaunch};

use crate::memory::{Access, Memory};
use crate::{Error, Result};

thread_local! {
    /// Buffers and programs reach their stream by themselves, so the thread carries the recording.
    static CAPTURE: RefCell<Option<Capture>> = const { RefCell::new(None) };
}

/// The address of a stream's executor, or 0 for native threads.
pub(crate) type StreamId = usize;

#[derive(Default)]
pub(crate) struct Capture {
    pub stream: StreamId,
    pub steps: Vec<Step>,
    /// The memory that the jobs use, each once, and whether any of them writes it.
    pub memory: Vec<(Arc<Memory>, bool)>,
    /// Workspaces of the recording's own, since other calls may be queued between its steps.
    pub spare: Vec<Arc<Memory>>,
    /// Scratch images of its own, for the same reason.
    pub spare_images: Vec<runtime::Image>,
    pub checks: Vec<Arc<FaultCheck>>,
}

pub(crate) enum Step {
    Launch(BoundLaunch),
    Flush,
    /// A transfer, or work for the host's threads.
    Job(Box<dyn Fn() -> Result<()> + Send + Sync>),
}

/// Words in which a recorded kernel reports a fault. The next wait after a replay reads them.
pub struct FaultCheck {
    /// The words.
    pub status: runtime::Buffer<u32>,
    /// What they hold while there has been no fault.
    pub all_well: [u32; 3],
    /// Explains any other values.
    pub explain: Box<dyn Fn([u32; 3]) -> Error + Send + Sync>,
}

impl Capture {
    /// Calls `work` while this thread records a stream.
    pub fn during<R>(stream: StreamId, work: impl FnOnce() -> Result<R>) -> Result<(Self, R)> {
        struct Stop;
        impl Drop for Stop {
            fn drop(&mut self) {
                drop(CAPTURE.take());
            }
        }
        if CAPTURE.with_borrow(Option::is_some) {
            return Err(Error::invalid("this thread is making a recording already"));
        }
        CAPTURE.set(Some(Self {
            stream,
            ..Self::default()
        }));
        let _stop_even_in_a_panic = Stop;
        let result = work()?;
        Ok((CAPTURE.take().expect("it was set above"), result))
    }

    /// Shows `change` this thread's capture, if it is recording that stream.
    pub fn with<R>(stream: StreamId, change: impl FnOnce(&mut Self) -> R) -> Option<R> {
        let visit = |capture: &RefCell<Option<Self>>| {
            let capture = &mut *capture.borrow_mut();
            (capture.as_mut().filter(|it| it.stream == stream)).map(change)
        };
        // A thread that is ending may have lost its variables, and records nothing.
        CAPTURE.try_with(visit).ok().flatten()
    }

    /// Keeps the memory of an operand alive.
    pub fn keep(&mut self, access: Access<'_>) {
        let Some(memory) = access.memory else { return };
        match (self.memory.iter_mut()).find(|(kept, _)| std::ptr::eq(&**kept, memory)) {
            Some((_, writes)) => *writes |= access.writes,
            None => self.memory.push((memory.share(), access.writes)),
        }
    }

    /// Fails if this thread is recording that stream, and so cannot have its results.
    pub fn forbid_waiting(stream: StreamId) -> Result<()> {
        let why = "a call that waits for the device or reads a result cannot be recorded";
        Self::with(stream, |_| Err(Error::invalid(why))).unwrap_or(Ok(()))
    }
}
