//! A context on one device.

use std::ffi::c_void;
use std::sync::Arc;

use anycl_driver::{Api, ContextId, sys};

use crate::callback::{Reports, report};
use crate::{Device, Result};

/// An OpenCL context on one device. Clones are cheap, and equal.
#[derive(Clone, Debug)]
pub struct Context(Arc<Inner>);

#[derive(Debug)]
struct Inner {
    id: ContextId,
    device: Device,
    /// `None` if other code made the context, and so has its callback.
    reports: Option<Arc<Reports>>,
}

impl Context {
    /// Makes a context. What its driver reports by callback also goes to `tracing`.
    pub fn new(device: &Device) -> Result<Self> {
        let _host = anycl_driver::HostState::before_call();
        let properties = [sys::CL_CONTEXT_PLATFORM, device.platform_id().0 as isize, 0];
        let reports = Reports::new(device);
        // SAFETY: the properties end in 0, the one device is on that platform, and `report`
        // never follows the user data.
        let id = device.create("clCreateContext", "", |status| unsafe {
            (device.api().clCreateContext)(
                properties.as_ptr(),
                1,
                &device.id(),
                Some(report),
                reports.user_data(),
                status,
            )
        })?;
        reports.context.get_or_init(|| id);
        Ok(Self::adopt(device, id))
    }

    /// Takes over one reference to a context that has `device`, and perhaps others.
    pub(crate) fn adopt(device: &Device, id: ContextId) -> Self {
        Self(Arc::new(Inner {
            id,
            device: device.clone(),
            reports: Reports::of(id),
        }))
    }

    /// What the driver said through the callback when it lost work in this context.
    pub(crate) fn reported_failure(&self) -> Option<&str> {
        self.0.reports.as_ref()?.failure.get().map(String::as_str)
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
