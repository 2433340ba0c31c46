//! Holds back Ctrl-C and its relatives while a temporary file exists.
//!
//! The signal crates call any earlier handler first. Drivers that are built on LLVM install one that
//! ends the process at once, so the handlers are exchanged here instead.
#![allow(unsafe_code)]

use std::ffi::c_int;
use std::io;
use std::sync::atomic::{AtomicI32, Ordering};
use std::sync::{Mutex, PoisonError};

const SIGNALS: &[c_int] = &[
    libc::SIGINT,
    libc::SIGTERM,
    #[cfg(unix)]
    libc::SIGHUP,
];

/// The signal that has arrived, or 0.
static PENDING: AtomicI32 = AtomicI32::new(0);

/// Runs `work`, which should call [`check`] often and clean up when that fails. A signal that came
/// meanwhile is then delivered. If the process ignores it, as under `nohup`, `work` starts again.
pub(super) fn deferred(work: impl Fn() -> io::Result<()>) -> io::Result<()> {
    static HANDLERS: Mutex<()> = Mutex::new(());
    let _alone = HANDLERS.lock().unwrap_or_else(PoisonError::into_inner);
    loop {
        let restorers = Vec::from_iter(SIGNALS.iter().copied().map(catch));
        let outcome = work();
        restorers.into_iter().for_each(|restore| restore());
        let signal = PENDING.swap(0, Ordering::SeqCst);
        if signal != 0 {
            // SAFETY: this has only the effect that the signal would have had at first.
            unsafe { libc::raise(signal) };
        }
        if signal == 0 || outcome.is_ok() {
            return outcome;
        }
    }
}

/// Fails if a signal is being held back.
pub(super) fn check() -> io::Result<()> {
    match PENDING.load(Ordering::SeqCst) {
        0 => Ok(()),
        _ => Err(io::Error::other("stopped by a signal")),
    }
}

extern "C" fn record(signal: c_int) {
    PENDING.store(signal, Ordering::SeqCst);
}

/// Starts to record `signal`, and gives a function that puts the earlier handler back.
#[cfg(unix)]
fn catch(signal: c_int) -> impl FnOnce() {
    // SAFETY: zeros are a valid `sigaction`, and the handler only stores to an atomic.
    let earlier = unsafe {
        let [mut ours, mut earlier]: [libc::sigaction; 2] = std::mem::zeroed();
        ours.sa_sigaction = record as *const () as libc::sighandler_t;
        ours.sa_flags = libc::SA_RESTART as _;
        libc::sigaction(signal, &ours, &mut earlier);
        earlier
    };
    move || {
        // SAFETY: the system gave this action for this signal.
        unsafe { libc::sigaction(signal, &earlier, std::ptr::null_mut()) };
    }
}

#[cfg(not(unix))]
fn catch(signal: c_int) -> impl FnOnce() {
    // SAFETY: the handler only stores to an atomic.
    let earlier = unsafe { libc::signal(signal, record as *const () as libc::sighandler_t) };
    move || {
        // SAFETY: the system gave this handler for this signal.
        unsafe { libc::signal(signal, earlier) };
    }
}
