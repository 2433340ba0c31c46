//! Shares SIGFPE between a CPU driver's threads and the program's.

use std::ffi::{c_int, c_void};
use std::mem::transmute;
use std::ptr::null_mut;
use std::sync::{Mutex, OnceLock, PoisonError};

use super::signals;

/// Threads of drivers, each with the action that its driver had installed.
type DriverThreads = Vec<(libc::pid_t, libc::sigaction)>;

static REMEMBERED: Mutex<DriverThreads> = Mutex::new(Vec::new());
/// What the handler reads: those threads, and the program's action for every other.
static ROUTES: OnceLock<(DriverThreads, libc::sigaction)> = OnceLock::new();

/// Notes the action that a driver installed as it loaded, and the threads that it started.
pub fn remember(action: libc::sigaction, threads: impl IntoIterator<Item = libc::pid_t>) {
    let mut remembered = REMEMBERED.lock().unwrap_or_else(PoisonError::into_inner);
    remembered.extend(threads.into_iter().map(|thread| (thread, action)));
}

/// Installs the handler once, if any driver wanted the signal.
pub fn install() {
    let threads = REMEMBERED.lock().unwrap_or_else(PoisonError::into_inner);
    let Some(program) = signals::action(libc::SIGFPE).filter(|_| !threads.is_empty()) else {
        return;
    };
    if ROUTES.set((threads.clone(), program)).is_ok() {
        let mut shared = program;
        shared.sa_sigaction = route as *const () as usize;
        shared.sa_flags = program.sa_flags & !libc::SA_RESETHAND | libc::SA_SIGINFO;
        // SAFETY: `route` has the signature that `SA_SIGINFO` asks for.
        unsafe { libc::sigaction(libc::SIGFPE, &raw const shared, null_mut()) };
    }
}

unsafe extern "C" fn route(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    type WithInfo = unsafe extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);
    let Some((threads, program)) = ROUTES.get() else {
        return;
    };
    // SAFETY: the kernel passes a valid `info`, these calls are safe in a handler, and an action's
    // flags tell its handler's signature.
    unsafe {
        let (thread, is_fault) = (libc::syscall(libc::SYS_gettid), (*info).si_code > 0);
        let own = (threads.iter()).find(|known| is_fault && known.0 == thread as libc::pid_t);
        let action = own.map_or(program, |known| &known.1);
        match action.sa_sigaction {
            libc::SIG_IGN if !is_fault => {}
            handler if handler <= libc::SIG_IGN || action.sa_flags & libc::SA_RESETHAND != 0 => {
                // The kernel carries these out. A fault happens again when this handler returns.
                libc::sigaction(signal, action, null_mut());
                if !is_fault {
                    libc::raise(signal);
                }
            }
            handler if action.sa_flags & libc::SA_SIGINFO != 0 => {
                transmute::<usize, WithInfo>(handler)(signal, info, context);
            }
            handler => transmute::<usize, unsafe extern "C" fn(c_int)>(handler)(signal),
        }
    }
}
