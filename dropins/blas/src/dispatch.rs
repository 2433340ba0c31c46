//! Decides who computes a call.

use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::NonNull;
use std::sync::atomic::{AtomicU8, Ordering};
use std::sync::{LazyLock, Mutex, MutexGuard, Once, PoisonError};
use std::time::Instant;

use anycl_core::Result;
use anycl_driver::FloatEnvironment;
use anycl_gemm::Planner;
use anycl_runtime::Offload;

use crate::arguments::Arguments;
use crate::call::Call;
use crate::job::Job;
use crate::model::{LEAST_FLOPS, Model};
use crate::{device, log, plain, process, report, survey};

/// Serves one call. `forward` makes the same call of another function.
///
/// # Safety
/// The matrices must be as BLAS requires, if the other arguments are good.
pub unsafe fn serve(
    arguments: &Arguments,
    next: Option<NonNull<c_void>>,
    forward: &dyn Fn(NonNull<c_void>),
) {
    let call = &match (arguments.check(), next) {
        (Ok(call), _) => call,
        // Each BLAS has its own way to refuse a call, and some take more than the reference does.
        (Err(_), Some(next)) => return forward(next),
        (Err(fault), None) => return report::bad_argument(arguments, &fault),
    };
    let offload = setting();
    let candidate = match offload {
        _ if arguments.needs_64_bits() => false,
        Offload::Auto => call.flops() >= LEAST_FLOPS,
        Offload::Always => true,
        Offload::Never => false,
    };
    if call.changes_nothing() {
        return;
    }
    if let Some(next) = next.filter(|_| !candidate) {
        return forward(next);
    }
    if !process::owns_state() {
        // SAFETY: as the caller promises.
        return next.map_or_else(|| unsafe { plain::compute(call) }, forward);
    }
    // The program's floating-point traps must not fire in our arithmetic or a driver's, and the
    // program must not find flags that they raised. The next BLAS runs as it would without us.
    let floats = FloatEnvironment::hold();
    start_log();
    // SAFETY: as the caller promises.
    if candidate && unsafe { offloaded(call, offload) } {
        return;
    }
    tracing::debug!(
        "{call} on {}",
        next.map_or("native threads", |_| "the next BLAS")
    );
    let start = Instant::now();
    if next.is_none() {
        // SAFETY: as the caller promises.
        surely(call, || unsafe { call.natively() });
    }
    drop(floats);
    next.into_iter().for_each(forward);
    if candidate {
        let _floats = FloatEnvironment::hold();
        model().note_host(&call.work(), start.elapsed().as_secs_f64());
    }
}

/// `ANYCL_OFFLOAD`, as it was at the first call. A bad value is for the log to tell of.
fn setting() -> Offload {
    static PLACE: AtomicU8 = AtomicU8::new(u8::MAX);
    let known = Offload::ALL.get(usize::from(PLACE.load(Ordering::Relaxed)));
    known.copied().unwrap_or_else(|| {
        let offload = Offload::from_env().unwrap_or_default();
        PLACE.store(offload as u8, Ordering::Relaxed);
        offload
    })
}

fn start_log() {
    static STARTED: Once = Once::new();
    STARTED.call_once(|| {
        log::start();
        if let Err(error) = Offload::from_env() {
            tracing::warn!("{error}");
        }
    });
}

fn model() -> MutexGuard<'static, Model> {
    static MODEL: LazyLock<Mutex<Model>> = LazyLock::new(|| {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Mutex::new(Model::new(cores))
    });
    MODEL.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Computes a call on the device if that is forced or pays. Otherwise C is left as it was.
///
/// # Safety
/// See [`Call`].
unsafe fn offloaded(call: &Call, offload: Offload) -> bool {
    if offload == Offload::Always {
        // SAFETY: as the caller promises.
        return unsafe { on_device(call, offload) };
    }
    let work = call.work();
    if model().wants_rates(&work) {
        let rates = survey::get().map(|device| device.rates[usize::from(work.double)]);
        model().set_rates(work.double, rates.flatten());
    }
    let Some(booked) = model().book(&work) else {
        return false;
    };
    let start = Instant::now();
    // SAFETY: as the caller promises.
    let done = unsafe { on_device(call, offload) };
    model().release(&work, booked, start.elapsed().as_secs_f64());
    done
}

/// # Safety
/// See [`Call`].
unsafe fn on_device(call: &Call, offload: Offload) -> bool {
    let mut job = None;
    let done = device::with(offload, |planner, index| {
        if planner.device().is_none() || call.depth() == 0 {
            return Ok(false);
        }
        // SAFETY: as the caller promises.
        job.insert(unsafe { Job::new(call) }).run(planner)?;
        tracing::debug!("{call} on device {index}");
        Ok(true)
    });
    match (done, job) {
        (Some(true), _) => return true,
        // A part of C is finished, and no other BLAS can be told which.
        (None, Some(mut job)) if job.has_begun() => surely(call, || job.run(&Planner::native())),
        (None, _) => return false,
        // SAFETY: as the caller promises.
        (Some(false), _) => surely(call, || unsafe { call.natively() }),
    }
    tracing::debug!("{call} on native threads");
    true
}

/// Runs the last resort. BLAS has no way to say that it failed, so the process must not go on.
fn surely(call: &Call, compute: impl FnOnce() -> Result<()>) {
    match catch_unwind(AssertUnwindSafe(compute)) {
        Ok(Ok(())) => return,
        Ok(Err(error)) => report::complain(format_args!("{call} failed: {error}")),
        Err(_) => report::complain(format_args!("{call} failed")),
    }
    std::process::abort();
}
