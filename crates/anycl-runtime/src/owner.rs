//! Finds the device of a program's queue, and loads no driver to do so.

use std::ffi::c_void;
use std::sync::{Mutex, PoisonError};

use anycl_driver::{DeviceId, Entry, Object, PlatformId, QueueId, Status, possible_owners, sys};

use crate::{Device, Error, Result, discover_with};

/// The device of a queue, which may be a sub-device.
///
/// # Safety
/// `queue` must be null or a live queue. If a driver with plain exports is loaded, it must either
/// know the queue or refuse it with a status.
pub(crate) unsafe fn device_of(queue: QueueId) -> Result<Device> {
    /// The devices of each library that has been tried so far.
    static KNOWN: Mutex<Vec<Vec<Device>>> = Mutex::new(Vec::new());
    let unknown = || Error::Call {
        call: "clGetCommandQueueInfo",
        subject: "no driver that the program has loaded knows the queue".to_owned(),
        status: Status::INVALID_COMMAND_QUEUE,
        device: "any device".to_owned(),
    };
    if queue.0.is_null() {
        return Err(unknown());
    }
    // SAFETY: the caller's promise.
    let among = |devices: &Vec<Device>| unsafe { device_among(devices, queue) };
    let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(device) = known.iter().find_map(among) {
        return device;
    }
    // SAFETY: the queue is alive.
    for library in unsafe { possible_owners(queue.0) } {
        let devices = discover_with(&library).devices;
        let found = among(&devices);
        let is_new = |first: &Device| !known.iter().any(|it| it[0].driver() == first.driver());
        if devices.first().is_some_and(is_new) {
            known.push(devices);
            // A driver with plain exports is asked before any handle is dereferenced.
            known.sort_by_key(|devices| devices[0].platform().entry == Entry::Icd);
        }
        if let Some(device) = found {
            return device;
        }
    }
    Err(unknown())
}

/// The queue's device, or `None` if the library that has these devices does not know the queue.
///
/// # Safety
/// As for [`device_of`], and the queue must not be null.
unsafe fn device_among(devices: &[Device], queue: QueueId) -> Option<Result<Device>> {
    // SAFETY: an ICD's handles start with a dispatch table, and ICDs are tried after other drivers.
    let table = |handle: *mut c_void| unsafe { handle.cast::<usize>().read() };
    let driver = devices.iter().find(|device| {
        device.platform().entry == Entry::Exports || table(device.raw()) == table(queue.0)
    })?;
    // SAFETY: the queue is alive, and this driver knows it or refuses it.
    let queue = unsafe { Object::new(driver.api(), queue) };
    let id: DeviceId = queue.handle(sys::CL_QUEUE_DEVICE).ok()?;
    if let Some(device) = devices.iter().find(|device| device.id() == id) {
        return Some(Ok(device.clone()));
    }
    // SAFETY: the queue keeps its device alive.
    let part = unsafe { Object::new(driver.api(), id) };
    let platform: PlatformId = part.handle(sys::CL_DEVICE_PLATFORM).ok()?;
    let whole = (devices.iter()).find(|device| device.platform_id() == platform)?;
    Some(Device::new(whole.platform(), id, whole.index()))
}
