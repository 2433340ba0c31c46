//! Memory objects: what buffers, sub-buffers and images have in common.

use std::ffi::c_void;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::sync::{RwLock, RwLockReadGuard, RwLockWriteGuard};

use anycl_driver::MemId;

use crate::progress::{Progress, Ticket};
use crate::{Context, Error, Result};

/// One reference to a `cl_mem`, and what is known of its use.
#[derive(Debug)]
pub(crate) struct Allocation {
    pub id: MemId,
    pub context: Context,
    /// See [`Mem::is_aligned`].
    pub aligned: bool,
    pub address: Address,
    /// The buffer that this is a part of. Mesa's Clover does not keep it alive by itself.
    pub parent: Option<Arc<Self>>,
    /// How many mappings there are, leaked ones included.
    pub mappings: AtomicUsize,
    /// Whether the one mapping is for writing.
    pub mapped_for_writing: AtomicBool,
    /// Why a mapping did not end well. The device may then lack what the host wrote.
    pub lost: OnceLock<Box<Error>>,
    /// Held exclusively to start a mapping, and shared by what must not overtake that.
    lock: RwLock<()>,
    /// The last fill or copy that was queued on it, for which other queues must wait.
    last_use: Mutex<Option<Ticket>>,
}

/// Where a buffer starts, in terms that all handles to the same memory agree on.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Address {
    /// The `cl_mem` that owns the memory, or 0 for the host's own memory.
    pub space: usize,
    /// The bytes from the start of that.
    pub byte: usize,
}

impl Address {
    /// The start of a buffer that owns its memory.
    pub fn of(owner: MemId) -> Self {
        let space = owner.0 as usize;
        Self { space, byte: 0 }
    }
}

impl Allocation {
    /// Takes over one reference to a memory object of `context`.
    pub fn adopt(context: &Context, id: MemId) -> Self {
        Self {
            id,
            context: context.clone(),
            aligned: true,
            address: Address::of(id),
            parent: None,
            mappings: AtomicUsize::new(0),
            mapped_for_writing: AtomicBool::new(false),
            lost: OnceLock::new(),
            lock: RwLock::new(()),
            last_use: Mutex::new(None),
        }
    }

    /// Fails if the device may not read it now, or with `writes` if it may not write it.
    pub fn check(&self, writes: bool) -> Result<()> {
        if let Some(cause) = self.lost.get() {
            return Err(Error::Lost(cause.clone()));
        }
        if self.mapped_for_writing.load(SeqCst) || writes && self.mappings.load(SeqCst) > 0 {
            return Err(Error::Mapped);
        }
        self.parent
            .as_ref()
            .map_or(Ok(()), |parent| parent.check(writes))
    }

    /// As [`check`](Self::check), and keeps a mapping from starting while the guard lives.
    pub fn hold(&self, writes: bool) -> Result<RwLockReadGuard<'_, ()>> {
        let whole = self.parent.as_deref().unwrap_or(self);
        let guard = whole.lock.read().unwrap_or_else(PoisonError::into_inner);
        self.check(writes).map(|()| guard)
    }

    /// As [`hold`](Self::hold), and keeps every other transfer out too.
    pub fn hold_alone(&self, writes: bool) -> Result<RwLockWriteGuard<'_, ()>> {
        let guard = self.lock.write().unwrap_or_else(PoisonError::into_inner);
        self.check(writes).map(|()| guard)
    }

    /// Records that the commands which a queue has so far may still be using the memory.
    pub fn mark_in_use(&self, queue: &Arc<Progress>) {
        *self.last_use() = Some(queue.ticket());
    }

    /// Waits for a fill or copy that any queue but this one has on the memory.
    pub fn wait_for_other_queue(&self, queue: &Arc<Progress>) -> Result<()> {
        let is_other = |ticket: &&Ticket| !Arc::ptr_eq(&ticket.progress, queue);
        (self.last_use().as_ref().filter(is_other)).map_or(Ok(()), Ticket::confirm)
    }

    fn last_use(&self) -> MutexGuard<'_, Option<Ticket>> {
        self.last_use.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: this value owns one reference; the driver keeps the memory for queued commands.
        let status = unsafe { (self.context.api().clReleaseMemObject)(self.id) };
        self.context
            .device()
            .log_failure("clReleaseMemObject", status);
    }
}

/// A borrowed buffer or image, as a kernel takes it.
#[derive(Clone, Copy, Debug)]
pub struct Mem<'a> {
    pub(crate) allocation: &'a Arc<Allocation>,
    pub(crate) writes: bool,
}

impl<'a> Mem<'a> {
    pub(crate) fn new(allocation: &'a Arc<Allocation>) -> Self {
        let writes = false;
        Self { allocation, writes }
    }

    /// Says whether the kernel writes it. If so, the launch is refused while the memory is mapped.
    #[must_use]
    pub fn written(self, writes: bool) -> Self {
        Self { writes, ..self }
    }

    /// Fails if a mapping stands in the way of its use, or if its contents are in doubt.
    pub fn check(self) -> Result<()> {
        self.allocation.check(self.writes)
    }

    /// Whether it starts where any vector may. Only memory that other code placed may not.
    pub fn is_aligned(self) -> bool {
        self.allocation.aligned
    }

    /// Where both start, if they are two handles to the same memory or to parts of it. Only
    /// [`Buffer::share`](crate::Buffer::share) makes such pairs, and Rust's borrows do not keep
    /// them apart.
    pub fn aliases(self, other: Mem<'_>) -> Option<[usize; 2]> {
        let (ours, theirs) = (self.allocation.address, other.allocation.address);
        let is_alias =
            ours.space == theirs.space && !Arc::ptr_eq(self.allocation, other.allocation);
        is_alias.then_some([ours.byte, theirs.byte])
    }

    /// Whether both are the same memory, or parts of it.
    pub fn shares_memory(self, other: Mem<'_>) -> bool {
        self.allocation.address.space == other.allocation.address.space
    }

    /// The `cl_mem`, valid while the buffer lives.
    pub fn raw(self) -> *mut c_void {
        self.allocation.id.0
    }
}
