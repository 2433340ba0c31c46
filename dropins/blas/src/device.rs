//! The process's one device: opening it, taking turns at it and giving it up.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, PoisonError, TryLockError};
use std::time::{Duration, Instant};

use anycl_blas::tuning::Tuning;
use anycl_blas::{Backend, ErrorKind, Result};
use anycl_runtime::{
    Cache, DeviceKind, Needs, Offload, Request, Target, choose_cached, local_rank,
};

use crate::process;

/// How long an ending process waits for another thread's call to leave the driver.
const PATIENCE: Duration = Duration::from_secs(5);

enum State {
    Unopened,
    /// It may be native threads, if offload is forced.
    Open(&'static Backend),
    Unusable,
}

/// Held for the whole of a call. Nothing in it is ever dropped, so no driver is called at exit.
static DEVICE: Mutex<State> = Mutex::new(State::Unopened);

/// Runs `work` alone on the device, which is opened if need be. A device that fails is given up.
pub fn with<R>(offload: Offload, work: impl FnOnce(&Backend) -> Result<R>) -> Option<R> {
    let mut state = DEVICE.lock().unwrap_or_else(PoisonError::into_inner);
    if process::is_barred() {
        return None;
    }
    if let State::Unopened = *state {
        let opened = catch_unwind(|| open(offload)).ok().flatten();
        *state = opened.map_or(State::Unusable, |backend| {
            State::Open(Box::leak(backend.into()))
        });
    }
    let State::Open(backend) = *state else {
        return None;
    };
    match catch_unwind(AssertUnwindSafe(|| work(backend))) {
        Ok(Ok(result)) => return Some(result),
        Ok(Err(error))
            if [ErrorKind::OutOfMemory, ErrorKind::Unsupported].contains(&error.kind()) =>
        {
            tracing::warn!("this call stays on the host: {error}");
            return None;
        }
        Ok(Err(error)) => tracing::warn!("giving up the device: {error}"),
        Err(_) => tracing::warn!("giving up the device after a panic"),
    }
    *state = State::Unusable;
    None
}

fn open(offload: Offload) -> Option<Backend> {
    let opened = try_open(offload);
    // Handlers run last to first, so this one runs before those of the driver that was just loaded.
    // SAFETY: the library is never unloaded.
    unsafe { libc::atexit(leave) };
    opened.unwrap_or_else(|error| {
        tracing::warn!("no device is used: {error}");
        None
    })
}

fn try_open(offload: Offload) -> Result<Option<Backend>> {
    if process::is_forked() {
        tracing::info!("no device is used in a forked process");
        return Ok(None);
    }
    let forced = offload == Offload::Always;
    let mut request = Request::from_env()?;
    if request.is_automatic() && !forced {
        request = "gpu,accelerator,native".parse()?;
    }
    let (cache, rank) = (Cache::open_default(), local_rank());
    let chosen = choose_cached(&cache, &request.for_rank(rank), Needs::default())?;
    chosen
        .notes
        .iter()
        .for_each(|note| tracing::info!("{note}"));
    let Target::OpenCl(context) = chosen.target else {
        return Ok(forced.then(Backend::native));
    };
    let (index, profile) = (context.device().index(), context.device().profile());
    if profile.kind == DeviceKind::Cpu && !forced {
        tracing::info!(
            "it does not pay to offload to {}, which is the host",
            profile.name
        );
        return Ok(None);
    }
    tracing::info!("local rank {rank} takes device {index} ({})", profile.name);
    Backend::open(&context, cache, Tuning::open_default()).map(Some)
}

/// Keeps later calls from the driver, and lets one that is in it get out.
extern "C" fn leave() {
    if !process::is_owner() {
        return;
    }
    process::bar();
    // The wait is bounded, since the call may be this thread's own.
    let start = Instant::now();
    while matches!(DEVICE.try_lock(), Err(TryLockError::WouldBlock)) && start.elapsed() < PATIENCE {
        std::thread::sleep(Duration::from_millis(1));
    }
}
