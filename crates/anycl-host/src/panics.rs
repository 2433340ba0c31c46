//! Turns a panic into an error, without the message that Rust would print.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use anycl_core::{Error, ErrorKind, Result};

/// The calls of [`caught`] that are under way, in all threads.
static CALLS: AtomicUsize = AtomicUsize::new(0);

thread_local!(static IS_CATCHING: Cell<bool> = const { Cell::new(false) });

/// Whether a panic in this thread will reach [`caught`]. `rten`'s workers pass theirs on to it.
fn is_ours() -> bool {
    let is_worker = |name: &str| name.starts_with("rten-");
    IS_CATCHING.get()
        || CALLS.load(Ordering::SeqCst) > 0 && thread::current().name().is_some_and(is_worker)
}

pub fn caught<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    // The hook is the only way to keep a panic quiet. All other panics go to the earlier one.
    static HOOK: Once = Once::new();
    if !thread::panicking() {
        HOOK.call_once(|| {
            let earlier = panic::take_hook();
            panic::set_hook(Box::new(move |info| {
                if !is_ours() {
                    earlier(info);
                }
            }));
        });
    }
    let was_catching = IS_CATCHING.replace(true);
    CALLS.fetch_add(1, Ordering::SeqCst);
    let outcome = panic::catch_unwind(AssertUnwindSafe(work));
    CALLS.fetch_sub(1, Ordering::SeqCst);
    IS_CATCHING.set(was_catching);
    outcome.unwrap_or_else(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let text = text.or(payload.downcast_ref().copied()).unwrap_or("");
        let message = format!("the host's code for it failed: {text}");
        Err(Error::new(ErrorKind::Fault, message))
    })
}
