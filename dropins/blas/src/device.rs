//! The process's one device: opening it, taking turns at it and giving it up.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, PoisonError, TryLockError};
use std::time::{Duration, Instant};

use anycl_core::{ErrorKind, Result, Stream};
use anycl_gemm::Planner;
use anycl_gemm::tuning::Tuning;
use anycl_runtime::{
    Cache, Context, Needs, Offload, Queue, Request, Target, choose_cached, local_rank,
};

use crate::{process, survey};

/// How long an ending process waits for another thread's call to leave the driver.
const PATIENCE: Duration = Duration::from_secs(5);

enum State {
    Unopened,
    /// The device, and its index in `anycl devices`. If offload is forced, it may be native threads.
    Open(&'static Planner, usize),
    Unusable,
}

/// Held for the whole of a call. Nothing in it is ever dropped, so no driver is called at exit.
static DEVICE: Mutex<State> = Mutex::new(State::Unopened);

/// Runs `work` alone on the device, which is opened if need be. A device that fails is given up.
pub fn with<R>(offload: Offload, work: impl FnOnce(&Planner, usize) -> Result<R>) -> Option<R> {
    let mut state = DEVICE.lock().unwrap_or_else(PoisonError::into_inner);
    if process::is_barred() {
        return None;
    }
    if let State::Unopened = *state {
        let opened = catch_unwind(|| open(offload)).ok().flatten();
        *state = opened.map_or(State::Unusable, |(planner, index)| {
            State::Open(Box::leak(planner.into()), index)
        });
    }
    let State::Open(planner, index) = *state else {
        return None;
    };
    match catch_unwind(AssertUnwindSafe(|| work(planner, index))) {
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

fn open(offload: Offload) -> Option<(Planner, usize)> {
    let opened = try_open(offload);
    // Handlers run last to first, so this one runs before those of the driver that was just loaded.
    // SAFETY: the library is never unloaded.
    unsafe { libc::atexit(leave) };
    opened.unwrap_or_else(|error| {
        tracing::warn!("no device is used: {error}");
        None
    })
}

fn try_open(offload: Offload) -> Result<Option<(Planner, usize)>> {
    if !process::may_use_drivers() {
        return Ok(None);
    }
    let (cache, rank) = (Cache::open_default(), local_rank());
    let (context, index) = if offload == Offload::Always {
        let request = Request::from_env()?.for_rank(rank);
        let chosen = choose_cached(&cache, &request, Needs::default())?;
        (chosen.notes.iter()).for_each(|note| tracing::info!("{note}"));
        let Target::OpenCl(context) = chosen.target else {
            return Ok(Some((Planner::native(), 0)));
        };
        let index = context.device().index();
        (context, index)
    } else {
        let Some(surveyed) = survey::get() else {
            return Ok(None);
        };
        (Context::new(&surveyed.load()?)?, surveyed.index)
    };
    let name = &context.device().profile().name;
    tracing::info!("local rank {rank} takes device {index} ({name})");
    let planner = Planner::new(
        Stream::open(Queue::new(&context)?, cache),
        Tuning::open_default(),
    );
    Ok(Some((planner, index)))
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
