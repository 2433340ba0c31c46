//! Which process, and until when, may use the library's state: its locks, threads and driver.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

/// The id of the process that first used the state; 0 if none has.
static OWNER: AtomicU32 = AtomicU32::new(0);
/// Whether this process is ending, or is a child of the owner.
static BARRED: AtomicBool = AtomicBool::new(false);

/// Thread-local values are dropped when their thread ends, and first of all in `exit`.
struct Alive;

impl Drop for Alive {
    fn drop(&mut self) {}
}

thread_local! {
    static THREAD: Alive = const { Alive };
}

/// Whether this thread may use the state. After `fork`, its locks may be held and its threads are
/// gone. At exit, so is the driver.
pub fn owns_state() -> bool {
    let id = std::process::id();
    match OWNER.compare_exchange(0, id, Ordering::SeqCst, Ordering::SeqCst) {
        // A child in another namespace, or much later, may have the same id.
        // SAFETY: the handler only stores a flag, and the library is never unloaded.
        Ok(_) => drop(unsafe { libc::pthread_atfork(None, None, Some(bar)) }),
        Err(owner) if owner != id => return false,
        Err(_) => {}
    }
    !is_barred() && THREAD.try_with(|_| ()).is_ok()
}

pub fn is_barred() -> bool {
    BARRED.load(Ordering::SeqCst)
}

/// Keeps this process from the state from now on.
pub extern "C" fn bar() {
    BARRED.store(true, Ordering::SeqCst);
}

/// Whether this process is the owner, and not barred.
pub fn is_owner() -> bool {
    OWNER.load(Ordering::SeqCst) == std::process::id() && !is_barred()
}

/// A forked process may not: other code in its parent may have used a driver, which would now hang.
pub fn may_use_drivers() -> bool {
    let forked = is_forked();
    if forked {
        tracing::info!("no device is used in a forked process");
    }
    !forked
}

/// Whether this process came from `fork` with no `exec` after it.
fn is_forked() -> bool {
    /// The kernel's `PF_FORKNOEXEC`.
    const FORKED: u64 = 0x40;
    let stat = std::fs::read("/proc/self/stat").unwrap_or_default();
    let stat = String::from_utf8_lossy(&stat);
    // The flags are the seventh field after the program's name, which may hold anything.
    let flags = (stat.rsplit(')').next()).and_then(|rest| rest.split_whitespace().nth(6));
    flags
        .and_then(|flags| flags.parse::<u64>().ok())
        .is_some_and(|flags| flags & FORKED != 0)
}
