//! The callback through which a driver reports errors in a context.
//!
//! Some drivers tell of a watchdog or a lost device in no other way. Drivers also use the callback
//! to explain a call that fails, or to comment on a build, and such a report loses no work.

use std::cell::RefCell;
use std::ffi::{CStr, c_char, c_void};
use std::panic::catch_unwind;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, Weak};

use anycl_driver::{ContextId, Status};

use crate::{Device, Quirks};

/// What the driver has reported about one context that anycl made.
#[derive(Debug)]
pub(crate) struct Reports {
    /// The callback's user data. It is a number and not an address, because a driver may call back
    /// after the context is released, and OpenCL 1.1 does not say when it has stopped.
    serial: usize,
    device: String,
    /// See [`Quirks::reports_diagnostics`].
    harmless: bool,
    pub context: OnceLock<ContextId>,
    /// The first report that no call explains.
    pub failure: OnceLock<String>,
}

/// The last serial number that was given out, and the reports of all live contexts.
static LIVE: Mutex<(usize, Vec<Weak<Reports>>)> = Mutex::new((0, Vec::new()));

/// A report that waits for the status of the call during which it came.
type Held = Option<(Arc<Reports>, String)>;

thread_local! {
    /// It is `Some` while this thread is inside [`hold`].
    static HELD: RefCell<Option<Held>> = const { RefCell::new(None) };
}

fn live() -> MutexGuard<'static, (usize, Vec<Weak<Reports>>)> {
    LIVE.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Reports {
    /// Starts to listen for a context that is about to be made on `device`.
    pub fn new(device: &Device) -> Arc<Self> {
        let (serial, all) = &mut *live();
        *serial += 1;
        let reports = Arc::new(Self {
            serial: *serial,
            device: device.profile().name.clone(),
            harmless: Quirks::of(device.profile()).reports_diagnostics,
            context: OnceLock::new(),
            failure: OnceLock::new(),
        });
        all.retain(|reports| reports.strong_count() > 0);
        all.push(Arc::downgrade(&reports));
        reports
    }

    /// The reports about a context, if anycl made it.
    pub fn of(context: ContextId) -> Option<Arc<Self>> {
        Self::find(|reports| reports.context.get() == Some(&context))
    }

    fn find(wanted: impl Fn(&Self) -> bool) -> Option<Arc<Self>> {
        let all = &live().1;
        (all.iter().filter_map(Weak::upgrade)).find(|reports| wanted(reports))
    }

    /// The user data to give to the driver along with [`report`].
    pub fn user_data(&self) -> *mut c_void {
        std::ptr::without_provenance_mut(self.serial)
    }
}

/// Runs a driver call, and gives what the driver reported on this thread meanwhile.
fn hold<T>(call: impl FnOnce() -> T) -> (T, Held) {
    // A thread that is ending has no storage, and its reports all count as failures.
    let outer = HELD.try_with(|held| held.replace(Some(None)));
    let result = call();
    let held = HELD.try_with(|held| held.replace(outer.unwrap_or_default()));
    (result, held.unwrap_or_default().flatten())
}

/// Runs a driver call that involves no queued work, so that a report during it is only logged.
pub(crate) fn harmless<T>(call: impl FnOnce() -> T) -> T {
    hold(call).0
}

/// Runs a call that queues work or waits for it. If it fails, its caller deals with that. If the
/// driver reports an error and yet returns success, work has been lost.
pub(crate) fn watched(call: impl FnOnce() -> Status) -> Status {
    let (status, held) = hold(call);
    if let Some((reports, message)) = held.filter(|_| status == Status::SUCCESS) {
        reports.failure.get_or_init(|| message);
    }
    status
}

/// The callback itself.
///
/// # Safety
/// `message` must be null or a C string.
pub(crate) unsafe extern "system" fn report(
    message: *const c_char,
    _private: *const c_void,
    _private_size: usize,
    user_data: *mut c_void,
) {
    let Some(reports) = Reports::find(|reports| reports.serial == user_data.addr()) else {
        return;
    };
    // SAFETY: as the caller promises.
    let message = (!message.is_null()).then(|| unsafe { CStr::from_ptr(message) });
    let message = message.map_or("an error".into(), CStr::to_string_lossy);
    let message = message.trim_end();
    if !reports.harmless {
        let is_held = HELD.try_with(|held| {
            let report = || (Arc::clone(&reports), message.to_owned());
            let held = &mut *held.borrow_mut();
            (held.as_mut()).is_some_and(|held| {
                held.get_or_insert_with(report);
                true
            })
        });
        if is_held != Ok(true) {
            reports.failure.get_or_init(|| message.to_owned());
        }
    }
    // A subscriber's panic must not unwind into the driver.
    let _ = catch_unwind(|| tracing::warn!("the driver of {} reports: {message}", reports.device));
}
