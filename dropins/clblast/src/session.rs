//! What is kept for the queues that were used last.

use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, Once, PoisonError};

use anycl_core::Stream;
use anycl_gemm::Planner;
use anycl_gemm::tuning::Tuning;
use anycl_runtime::{BorrowedQueue, Cache, Context};

use crate::arguments::Handle;
use crate::status::Result;

/// A session keeps its queue and context alive, so that no other can get their handles. OpenCL
/// does not tell when their owner is done with them, so only this many are kept.
const MAX_QUEUES: usize = 32;
const MAX_CONTEXTS: usize = 8;
/// The scratch memory that a session may keep for ever. All of them together keep at most 4 MiB.
const KEPT_BYTES: usize = (4 << 20) / MAX_QUEUES;

/// A caller's queue, with its scratch memory and the kernels of its context.
pub struct Session {
    pub queue: BorrowedQueue,
    pub planner: Planner,
    pub context: Context,
    /// Whether the deletion of one of the program's buffers will free the scratch memory.
    scratch_is_tied: AtomicBool,
}

impl Session {
    /// Makes sure that large scratch memory lasts no longer than a buffer of the program's. A
    /// program releases its buffers along with their context, and OpenCL does tell of that.
    ///
    /// # Safety
    /// `operand` must be a live buffer of the session's context.
    pub unsafe fn tie_scratch_to(self: &Arc<Self>, operand: Handle) {
        let held = self.planner.trim_workspaces(usize::MAX);
        if held <= KEPT_BYTES || self.scratch_is_tied.swap(true, Ordering::SeqCst) {
            return;
        }
        let session = Arc::downgrade(self);
        let free = move || {
            if let Some(session) = session.upgrade() {
                session.free_scratch();
            }
        };
        // SAFETY: the caller's promise.
        if unsafe { self.context.on_deletion(operand, free) }.is_err() {
            self.free_scratch();
        }
    }

    fn free_scratch(&self) {
        // A call that is using the memory keeps it, and then ties it to a buffer of its own.
        self.scratch_is_tied.store(false, Ordering::SeqCst);
        if !EXITING.load(Ordering::Relaxed) {
            self.planner.trim_workspaces(0);
        }
    }
}

type Sessions = Vec<Arc<Session>>;

/// The one that was used last comes first.
static SESSIONS: Mutex<Sessions> = Mutex::new(Vec::new());

static EXITING: AtomicBool = AtomicBool::new(false);

fn sessions() -> MutexGuard<'static, Sessions> {
    SESSIONS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The session of a queue, which is opened if there is none.
///
/// # Safety
/// `queue` must be null or a live `cl_command_queue`.
pub unsafe fn of(queue: Handle) -> Result<Arc<Session>> {
    let mut sessions = sessions();
    if let Some(place) = sessions.iter().position(|it| it.queue.raw() == queue) {
        sessions[..=place].rotate_right(1);
        return Ok(Arc::clone(&sessions[0]));
    }
    // SAFETY: the caller's promise.
    let queue = unsafe { BorrowedQueue::new(queue) }?;
    let worker = queue.worker()?;
    let context = worker.context().clone();
    let planner = match sessions.iter().find(|it| it.context == context) {
        Some(sibling) => sibling.planner.beside(worker),
        None => Planner::new(
            Stream::open(worker, Cache::open_default()),
            Tuning::open_default(),
        ),
    };
    watch_for_exit();
    let session = Arc::new(Session {
        queue,
        planner,
        context,
        scratch_is_tied: AtomicBool::new(false),
    });
    sessions.insert(0, Arc::clone(&session));
    let evicted = evict(&mut sessions);
    // A driver may take its time over a context's last release.
    drop(sessions);
    drop(evicted);
    Ok(session)
}

/// Takes out the sessions that are over the bounds, and those that hold only scratch memory.
fn evict(sessions: &mut Sessions) -> Sessions {
    let (mut contexts, mut evicted) = (Vec::new(), Vec::new());
    for session in std::mem::take(sessions) {
        let has_sibling = contexts.contains(&session.context);
        let stays = sessions.len() < MAX_QUEUES
            && match has_sibling {
                true => !session.queue.is_abandoned(),
                false => contexts.len() < MAX_CONTEXTS,
            };
        if stays && !has_sibling {
            contexts.push(session.context.clone());
        }
        if stays { &mut *sessions } else { &mut evicted }.push(session);
    }
    evicted
}

/// Closes every session. A call that is under way keeps its own until it returns.
pub fn close_all() {
    if !EXITING.load(Ordering::Relaxed) {
        let closed = std::mem::take(&mut *sessions());
        drop(closed);
    }
}

/// Programs tear down in the destructors of their statics, by when a driver may be gone. Exit
/// handlers run in reverse order, so this one precedes those of the drivers that are loaded.
fn watch_for_exit() {
    unsafe extern "C" {
        fn atexit(handler: extern "C" fn()) -> c_int;
    }
    extern "C" fn note() {
        EXITING.store(true, Ordering::Relaxed);
    }
    static REGISTERED: Once = Once::new();
    // SAFETY: the library is never unloaded, so the handler stays.
    REGISTERED.call_once(|| _ = unsafe { atexit(note) });
}
