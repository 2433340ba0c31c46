//! A device that discovery found.

use std::ffi::c_void;
use std::fmt;
use std::sync::Arc;

use anycl_driver::{Api, DeviceId, Function, Object, Platform, PlatformId, Status, info};

use crate::{Error, Profile, Result, callback};

/// An OpenCL device. Clones are cheap.
#[derive(Clone)]
pub struct Device(Arc<Inner>);

struct Inner {
    platform: Arc<Platform>,
    id: DeviceId,
    index: usize,
    profile: Profile,
}

impl Device {
    /// `id` must be one of `platform`'s devices.
    pub(crate) fn new(platform: &Arc<Platform>, id: DeviceId, index: usize) -> Result<Self> {
        let profile = Profile::query(platform, id)?;
        Ok(Self(Arc::new(Inner {
            platform: Arc::clone(platform),
            id,
            index,
            profile,
        })))
    }

    /// What the device can do.
    pub fn profile(&self) -> &Profile {
        &self.0.profile
    }

    /// Its place in [`Discovery::devices`](crate::Discovery::devices), by which a user names it.
    pub fn index(&self) -> usize {
        self.0.index
    }

    /// The name or path of the library that it came from.
    pub fn driver(&self) -> &str {
        &self.0.platform.library
    }

    /// Its `cl_device_id`.
    pub fn raw(&self) -> *mut c_void {
        self.0.id.0
    }

    pub(crate) fn id(&self) -> DeviceId {
        self.0.id
    }

    pub(crate) fn platform(&self) -> &Arc<Platform> {
        &self.0.platform
    }

    pub(crate) fn platform_id(&self) -> PlatformId {
        self.0.platform.id
    }

    pub(crate) fn api(&self) -> &Api {
        &self.0.platform.api
    }

    /// Whether a shim stands in for the driver's `clEnqueueFillBuffer`.
    pub fn emulates_fill(&self) -> bool {
        self.api().emulates(Function::clEnqueueFillBuffer)
    }

    /// A property that the profile does not keep.
    pub(crate) fn scalar<T: info::Integer>(&self, name: u32) -> Result<T> {
        // SAFETY: a device lasts as long as its library.
        let device = unsafe { Object::new(self.api(), self.id()) };
        let failed = |status| self.error("clGetDeviceInfo", &format!("{name:#x}"), status);
        device.scalar(name).map_err(failed)
    }

    /// The error for a call about `subject` that failed on this device.
    #[cold]
    pub fn error(&self, call: &'static str, subject: &str, status: Status) -> Error {
        let device = self.profile().name.clone();
        Error::Call {
            call,
            subject: subject.to_owned(),
            status,
            device,
        }
    }

    pub(crate) fn check(&self, call: &'static str, status: Status) -> Result<()> {
        status
            .check()
            .map_err(|status| self.error(call, "", status))
    }

    /// Runs a call that makes an object, and gives its status through a pointer.
    pub(crate) fn create<T>(
        &self,
        call: &'static str,
        subject: &str,
        create: impl FnOnce(*mut Status) -> T,
    ) -> Result<T> {
        let mut status = Status::SUCCESS;
        let created = callback::harmless(|| create(&raw mut status));
        status
            .check()
            .map_err(|status| self.error(call, subject, status))?;
        Ok(created)
    }

    /// Logs a failure where there is no caller to return it to, as in a destructor.
    pub(crate) fn log_failure(&self, call: &'static str, status: Status) {
        if let Err(error) = self.check(call, status) {
            tracing::warn!("{error}");
        }
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Device")
            .field("index", &self.index())
            .field("name", &self.profile().name)
            .field("driver", &self.driver())
            .finish()
    }
}
