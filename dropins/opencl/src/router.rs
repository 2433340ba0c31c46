//! Finds the drivers, and the one that owns a handle.

use std::cell::Cell;
use std::ptr::{self, null_mut};
use std::sync::OnceLock;

use anycl_driver::types::*;
use anycl_driver::{Handle, Platform, Report, Settings, discover_as_loader, sys};

use crate::Result;
use crate::arguments::{array, property_list, text};
use crate::driver::Driver;
use crate::owners::Owners;

#[derive(Default)]
pub struct Router {
    drivers: Vec<Driver>,
    /// The driver that is meant when a program names no platform.
    default: usize,
    pub owners: Owners,
}

static ROUTER: OnceLock<Router> = OnceLock::new();

impl Router {
    #[inline]
    pub fn get() -> &'static Self {
        ROUTER.get().unwrap_or_else(Self::start)
    }

    #[cold]
    fn start() -> &'static Self {
        thread_local!(static SEARCHING: Cell<bool> = const { Cell::new(false) });
        static EMPTY: OnceLock<Router> = OnceLock::new();
        // A driver may call OpenCL as it loads, as PoCL does through hwloc.
        if SEARCHING.replace(true) {
            return EMPTY.get_or_init(Self::default);
        }
        let router = ROUTER.get_or_init(Self::search);
        SEARCHING.set(false);
        router
    }

    fn search() -> Self {
        crate::log::start();
        let report = Report::from_env().unwrap_or_else(|reason| {
            tracing::warn!("{reason}");
            Report::default()
        });
        let found = discover_as_loader(&Settings::from_env());

        let mut platforms: Vec<Platform> = Vec::new();
        for platform in found.platforms {
            match platforms.iter().any(|known| known.id == platform.id) {
                true => tracing::warn!("{} is left out: its handle is another's", platform.name),
                false => platforms.push(platform),
            }
        }
        let owners = Owners::new(&platforms);
        for (index, platform) in platforms.iter().enumerate().rev() {
            for device in platform.devices.iter().flatten() {
                // SAFETY: a platform's devices last for ever.
                unsafe { owners.note(device.0, index) };
            }
        }
        let is_default = |platform: &Platform| found.default_platform == Some(platform.id);
        let default = platforms.iter().position(is_default).unwrap_or(0);
        let driver = |platform: Platform| Driver::new(platform.api, platform.id, report);
        let drivers = platforms.into_iter().map(driver).collect();
        Self {
            drivers,
            default,
            owners,
        }
    }

    /// The driver of a handle, and the handle to give it: a null platform means the default.
    ///
    /// # Safety
    /// `id` must be null, a platform, or a live handle.
    #[inline(always)]
    pub unsafe fn owner<H: Handle>(&self, id: H) -> Result<(&Driver, H)> {
        if H::INVALID == Status::INVALID_PLATFORM {
            let driver = match id.raw().is_null() {
                true => self.drivers.get(self.default),
                false => self.drivers.iter().find(|it| it.platform.0 == id.raw()),
            };
            let driver = driver.ok_or(H::INVALID)?;
            return Ok((driver, H::from_raw(driver.platform.0)));
        }
        match &self.drivers[..] {
            [] => Err(H::INVALID),
            _ if id.raw().is_null() => Err(H::INVALID),
            [only] => Ok((only, id)),
            // SAFETY: the caller's promise.
            several => Ok((&several[unsafe { self.owners.find(id.raw()) }], id)),
        }
    }

    /// Remembers that `driver` made `handle`, where nothing else would tell.
    ///
    /// # Safety
    /// `handle` must be null or live.
    #[inline]
    pub unsafe fn note(&self, handle: *mut c_void, driver: &Driver) {
        if self.drivers.len() < 2 || handle.is_null() {
            return;
        }
        if let Some(index) = self.drivers.iter().position(|known| ptr::eq(known, driver)) {
            // SAFETY: the caller's promise.
            unsafe { self.owners.note(handle, index) };
        }
    }

    /// The driver that a context's properties name, if they name one.
    ///
    /// # Safety
    /// `properties` must be null or a list that ends in zero.
    unsafe fn named(&self, properties: *const isize) -> Result<Option<&Driver>> {
        // SAFETY: the caller's promise.
        let mut pairs = unsafe { property_list(properties) }.chunks_exact(2);
        let named = pairs.find(|pair| pair[0] == sys::CL_CONTEXT_PLATFORM);
        let driver = |pair: &[isize]| {
            let is_meant = |driver: &&Driver| driver.platform.0 as isize == pair[1];
            self.drivers
                .iter()
                .find(is_meant)
                .ok_or(Status::INVALID_PLATFORM)
        };
        named.map(driver).transpose()
    }

    pub unsafe fn clGetPlatformIDs(
        &self,
        capacity: u32,
        platforms: *mut PlatformId,
        count: *mut u32,
    ) -> Result {
        if platforms.is_null() && count.is_null() || !platforms.is_null() && capacity == 0 {
            return Err(Status::INVALID_VALUE);
        }
        // SAFETY: each pointer is null or has room for its results.
        unsafe {
            if !count.is_null() {
                count.write(self.drivers.len() as u32);
            }
            if !platforms.is_null() {
                for (at, driver) in self.drivers.iter().take(capacity as usize).enumerate() {
                    platforms.add(at).write(driver.platform);
                }
            }
        }
        self.drivers
            .first()
            .map(drop)
            .ok_or(Status::PLATFORM_NOT_FOUND_KHR)
    }

    pub unsafe fn clCreateContext(
        &self,
        properties: *const isize,
        count: u32,
        devices: *const DeviceId,
        callback: Option<ContextCallback>,
        user_data: *mut c_void,
    ) -> Result<ContextId> {
        // SAFETY: the arguments are the program's own, and a new context is live.
        unsafe {
            let named = self.named(properties)?;
            let first = array(devices, count, Status::INVALID_VALUE)?.first();
            let (owner, _) = self.owner(*first.ok_or(Status::INVALID_VALUE)?)?;
            let driver = named.unwrap_or(owner);
            let context = driver.create_context(properties, |list, status| {
                (driver.api.clCreateContext)(list, count, devices, callback, user_data, status)
            })?;
            self.note(context.0, driver);
            Ok(context)
        }
    }

    pub unsafe fn clCreateContextFromType(
        &self,
        properties: *const isize,
        kind: u64,
        callback: Option<ContextCallback>,
        user_data: *mut c_void,
    ) -> Result<ContextId> {
        // SAFETY: the arguments are the program's own, and a new context is live.
        unsafe {
            let named = self.named(properties)?;
            let driver = named
                .or(self.drivers.get(self.default))
                .ok_or(Status::INVALID_PLATFORM)?;
            // Some drivers insist on a platform, which loaders supply.
            let own = [sys::CL_CONTEXT_PLATFORM, driver.platform.0 as isize, 0];
            let kind = driver.device_kinds(kind)?;
            let context = driver.create_context(properties, |list, status| {
                let list = if list.is_null() { own.as_ptr() } else { list };
                (driver.api.clCreateContextFromType)(list, kind, callback, user_data, status)
            })?;
            self.note(context.0, driver);
            Ok(context)
        }
    }

    pub unsafe fn clGetGLContextInfoKHR(
        &self,
        properties: *const isize,
        name: u32,
        size: usize,
        value: *mut c_void,
        size_out: *mut usize,
    ) -> Result {
        // SAFETY: the arguments are the program's own.
        unsafe {
            let driver = self.named(properties)?.ok_or(Status::INVALID_PLATFORM)?;
            (driver.api.clGetGLContextInfoKHR)(properties, name, size, value, size_out).check()
        }
    }

    pub unsafe fn clWaitForEvents(&self, count: u32, events: *const EventId) -> Result {
        // SAFETY: the arguments are the program's own.
        unsafe {
            let first = array(events, count, Status::INVALID_VALUE)?.first();
            let (driver, _) = self.owner(*first.ok_or(Status::INVALID_VALUE)?)?;
            (driver.api.clWaitForEvents)(count, events).check()
        }
    }

    /// This is only a hint, and cannot fail.
    pub unsafe fn clUnloadCompiler(&self) -> Result {
        for driver in &self.drivers {
            // SAFETY: the platform is the driver's.
            unsafe { driver.clUnloadPlatformCompiler(driver.platform) }.ok();
        }
        Ok(())
    }

    pub unsafe fn clGetExtensionFunctionAddress(&self, name: *const c_char) -> Result<*mut c_void> {
        // With this, a loader would take the drop-in for a driver.
        // SAFETY: the name is null or a C string.
        if unsafe { text(name) } == "clIcdGetPlatformIDsKHR" {
            return Ok(null_mut());
        }
        for driver in &self.drivers {
            // SAFETY: the platform is the driver's, and the name is the program's own.
            let address =
                unsafe { driver.clGetExtensionFunctionAddressForPlatform(driver.platform, name) }?;
            if !address.is_null() {
                return Ok(address);
            }
        }
        Ok(null_mut())
    }
}
