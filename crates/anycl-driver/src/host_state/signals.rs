//! Takes back the signal handlers that a driver installs.
//!
//! Another of the program's threads may install one at the same time. So a handler is removed only
//! if its code belongs to a driver.

use std::collections::HashSet;
use std::ffi::c_int;
use std::ops::Range;
use std::ptr::{null, null_mut};
use std::sync::{Mutex, PoisonError};
use std::{fs, mem};

use super::division;
use crate::loaded_objects;

/// The addresses of the libraries that drivers have brought into the process.
static DRIVER_CODE: Mutex<Vec<Range<usize>>> = Mutex::new(Vec::new());

pub struct Saved {
    actions: Vec<(c_int, libc::sigaction)>,
    mask: libc::sigset_t,
    libraries: HashSet<Range<usize>>,
    /// The process's threads, if a driver is about to be loaded.
    threads: Option<HashSet<libc::pid_t>>,
}

impl Saved {
    pub fn new(loading: bool) -> Self {
        // LLVM's handler swallows SIGUSR1, so that signal waits until the program's is back.
        // SAFETY: zeros are an empty set, and both sets outlive the calls.
        let mask = unsafe {
            let [mut blocked, mut mask] = mem::zeroed();
            libc::sigaddset(&raw mut blocked, libc::SIGUSR1);
            libc::pthread_sigmask(libc::SIG_BLOCK, &raw const blocked, &raw mut mask);
            mask
        };
        let signals = 1..=libc::SIGRTMAX();
        Self {
            actions: Vec::from_iter(signals.filter_map(|signal| Some((signal, action(signal)?)))),
            mask,
            libraries: loaded_objects().into_iter().map(|it| it.span).collect(),
            threads: loading.then(threads),
        }
    }
}

impl Drop for Saved {
    fn drop(&mut self) {
        let mut code = DRIVER_CODE.lock().unwrap_or_else(PoisonError::into_inner);
        for library in loaded_objects() {
            // The program may have loaded the driver's compiler before we came to use it.
            let name = library.path.file_name().unwrap_or_default();
            let is_compiler = name.to_string_lossy().starts_with("libLLVM");
            let is_new = !self.libraries.contains(&library.span);
            if (is_new || is_compiler) && !code.contains(&library.span) {
                code.push(library.span);
            }
        }
        for (signal, saved) in &self.actions {
            let changed = |now: &libc::sigaction| now.sa_sigaction != saved.sa_sigaction;
            let Some(now) = action(*signal).filter(changed) else {
                continue;
            };
            let is_drivers = match now.sa_sigaction {
                libc::SIG_DFL | libc::SIG_IGN => self.threads.is_some(),
                handler => code.iter().any(|span| span.contains(&handler)),
            };
            if !is_drivers {
                continue;
            }
            // SAFETY: this action was in force a moment ago.
            unsafe { libc::sigaction(*signal, saved, null_mut()) };
            if let (libc::SIGFPE, Some(earlier)) = (*signal, &self.threads) {
                division::remember(now, &threads() - earlier);
            }
        }
        // SAFETY: it is this thread's earlier mask.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &raw const self.mask, null_mut()) };
    }
}

/// What happens on a signal. The C library keeps a few signals to itself.
pub fn action(signal: c_int) -> Option<libc::sigaction> {
    // SAFETY: zeros are a valid action, and the call only reads the current one into it.
    unsafe {
        let mut action = mem::zeroed();
        (libc::sigaction(signal, null(), &raw mut action) == 0).then_some(action)
    }
}

fn threads() -> HashSet<libc::pid_t> {
    let tasks = fs::read_dir("/proc/self/task").into_iter().flatten();
    (tasks.filter_map(|task| task.ok()?.file_name().to_str()?.parse().ok())).collect()
}
