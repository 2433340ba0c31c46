//! A context on one device.

use std::ffi::{CStr, c_char, c_void};
use std::panic::catch_unwind;
use std::sync::{Arc, Mutex, PoisonError};

use anycl_driver::{Api, ContextId, sys};

use crate::{Device, Result};

/// An OpenCL context on one device. Clones are cheap, and equal.
#[derive(Clone, Debug)]
pub struct Context(Arc<Inner>);

#[derive(Debug)]
struct Inner {
    id: ContextId,
    device: Device,
}

impl Context {
    /// Makes a context. Errors that its driver reports by callback go to `tracing`.
    pub fn new(device: &Device) -> Result<Self> {
        let properties = [sys::CL_CONTEXT_PLATFORM, device.platform_id().0 as isize, 0];
        let name = lasting_name(&device.profile().name);
        // SAFETY: the properties end in 0, the one device is on that platform, and the user data
        // is what `report` expects and is never freed.
        let id = device.create("clCreateContext", "", |status| unsafe {
            (device.api().clCreateContext)(
                properties.as_ptr(),
                1,
                &device.id(),
                Some(report),
                std::ptr::from_ref(name).cast_mut().cast(),
                status,
            )
        })?;
        Ok(Self::adopt(device, id))
    }

    /// Takes over one reference to a context that has `device`, and perhaps others.
    pub(crate) fn adopt(device: &Device, id: ContextId) -> Self {
        let device = device.clone();
        Self(Arc::new(Inner { id, device }))
    }

    /// The context's device.
    pub fn device(&self) -> &Device {
        &self.0.device
    }

    /// Its `cl_context`, valid while this value or a clone lives.
    pub fn raw(&self) -> *mut c_void {
        self.0.id.0
    }

    pub(crate) fn id(&self) -> ContextId {
        self.0.id
    }

    pub(crate) fn api(&self) -> &Api {
        self.device().api()
    }
}

impl PartialEq for Context {
    fn eq(&self, other: &Self) -> bool {
        // A sub-device has the index of a whole one.
        let device = |context: &Self| (context.device().index(), context.device().id());
        self.id() == other.id() && device(self) == device(other)
    }
}

impl Eq for Context {}

impl Drop for Inner {
    fn drop(&mut self) {
        // SAFETY: this value owns one reference to the context.
        let status = unsafe { (self.device.api().clReleaseContext)(self.id) };
        self.device.log_failure("clReleaseContext", status);
    }
}

/// One copy of each device name that is never freed. A driver may call back after the context
/// is released, and OpenCL 1.1 does not say when it has stopped.
fn lasting_name(name: &str) -> &'static String {
    static NAMES: Mutex<Vec<&'static String>> = Mutex::new(Vec::new());
    let mut names = NAMES.lock().unwrap_or_else(PoisonError::into_inner);
    names
        .iter()
        .copied()
        .find(|known| *known == name)
        .unwrap_or_else(|| {
            let name = &*Box::leak(Box::new(name.to_owned()));
            names.push(name);
            name
        })
}

/// # Safety
/// `message` must be null or a C string, and `name` must come from [`lasting_name`].
unsafe extern "system" fn report(
    message: *const c_char,
    _private: *const c_void,
    _private_size: usize,
    name: *mut c_void,
) {
    if message.is_null() || name.is_null() {
        return;
    }
    // SAFETY: as the caller promises.
    let (message, device) = unsafe { (CStr::from_ptr(message), &*name.cast::<String>()) };
    // A subscriber's panic must not unwind into the driver.
    let _ = catch_unwind(|| {
        tracing::warn!(
            "the driver of {device} reports: {}",
            message.to_string_lossy().trim_end()
        );
    });
}
