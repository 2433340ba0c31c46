//! Memory in which an operation keeps what lies between its steps.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use crate::capture::Capture;
use crate::layout::Extent;
use crate::memory::Memory;
use crate::{ElementType, Result, Stream, TensorRef, lock};

/// What an operation should keep within on native threads.
const HOST_LIMIT: usize = 64 << 20;

thread_local! {
    /// The workspaces of this thread's last operations on native threads.
    static SPARE: RefCell<Vec<Arc<Memory>>> = const { RefCell::new(Vec::new()) };
    /// The workspaces that this thread holds. An operation may call another that needs one.
    static HELD: Cell<usize> = const { Cell::new(0) };
}

/// Memory that one operation has to itself while it queues its steps. The stream runs in order, so
/// the next operation may take it without waiting for them. It starts with any values in it.
pub struct Workspace<'a> {
    stream: &'a Stream,
    memory: Arc<Memory>,
}

impl Stream {
    /// The bytes of workspace that an operation should keep within, by working in panels.
    pub fn workspace_limit(&self) -> usize {
        let limit = self.executor().map(|it| it.target().scratch_limit());
        limit.map_or(HOST_LIMIT, |bytes| bytes as usize)
    }

    /// Takes a workspace of at least this many bytes. No lock is held while it lives.
    pub fn workspace(&self, bytes: usize) -> Result<Workspace<'_>> {
        let old = self.with_spare(Vec::pop).flatten();
        let memory = Memory::grown(old, self.context(), [bytes.max(1), self.workspace_limit()])?;
        HELD.set(HELD.get() + 1);
        if let Some(executor) = self.executor() {
            executor.most_nested.fetch_max(HELD.get(), Relaxed);
        }
        let stream = self;
        Ok(Workspace { stream, memory })
    }

    /// Frees each spare workspace of more than `limit` bytes, and the spare images beyond that many.
    /// Gives the bytes that remain. It never waits: queued work keeps its own memory alive.
    pub fn trim_workspaces(&self, limit: usize) -> usize {
        // The driver may call back as memory is freed, so that happens after the lock is released.
        let trimmed = self.with_spare(|spare| {
            let (kept, freed): (Vec<_>, Vec<_>) = spare.drain(..).partition(|it| it.bytes <= limit);
            *spare = kept;
            (spare.iter().map(|it| it.bytes).sum(), freed)
        });
        let images = self.executor().map_or(0, |it| it.trim_images(limit));
        images + trimmed.map_or(0, |(remaining, _freed)| remaining)
    }

    /// Shows `change` the spare workspaces. A thread that is ending may have lost its own.
    fn with_spare<R>(&self, change: impl Fn(&mut Vec<Arc<Memory>>) -> R) -> Option<R> {
        Capture::with(self.id(), |capture| change(&mut capture.spare)).or_else(|| {
            match self.executor() {
                Some(executor) => Some(change(&mut lock(&executor.spare))),
                None => SPARE.try_with(|spare| change(&mut spare.borrow_mut())).ok(),
            }
        })
    }
}

impl Workspace<'_> {
    /// A tensor in it, which may be written. Panics unless the workspace has room for it.
    pub fn tensor<L: Extent>(&self, element: ElementType, layout: L) -> TensorRef<'_, L> {
        self.bytes().cast(element, layout)
    }

    /// All of it.
    pub fn bytes(&self) -> TensorRef<'_> {
        TensorRef::whole(self.stream, &self.memory, ElementType::U8, true)
    }
}

impl Drop for Workspace<'_> {
    fn drop(&mut self) {
        HELD.set(HELD.get().saturating_sub(1));
        (self.stream).with_spare(|spare| spare.push(Arc::clone(&self.memory)));
    }
}
