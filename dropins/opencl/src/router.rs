//! Finds the drivers, and the one that owns a handle.

use std::cell::Cell;
use std::ptr::{self, null_mut};
use std::sync::{OnceLock, PoisonError, RwLock};

use anycl_driver::types::*;
use anycl_driver::{Entry, Handle, Settings, Version, discover_as_loader, sys};
use rustc_hash::FxHashMap;

use crate::Result;
use crate::arguments::{array, property_list, text};
use crate::driver::Driver;

#[derive(Default)]
pub struct Router {
    drivers: Vec<Driver>,
    /// Each driver's dispatch table, if all are ICDs and no two share one. Otherwise this is
    /// empty, and no handle is dereferenced.
    tables: Vec<usize>,
    /// The driver that owns whatever `tables` and `noted` do not cover.
    usual: usize,
    /// The driver that is meant when a program names no platform.
    default: usize,
    /// The owner of each other handle. An entry is replaced when a driver reuses its handle.
    noted: RwLock<FxHashMap<usize, usize>>,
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
        let report = Version::to_report().unwrap_or_else(|reason| {
            tracing::warn!("{reason}");
            None
        });
        let found = discover_as_loader(&Settings::from_env());

        let (mut router, mut devices, mut tables) = (Self::default(), Vec::new(), Vec::new());
        for platform in found.platforms {
            if router
                .drivers
                .iter()
                .any(|known| known.platform == platform.id)
            {
                tracing::warn!("{} is left out: its handle is another's", platform.name);
                continue;
            }
            if found.default_platform == Some(platform.id) {
                router.default = router.drivers.len();
            }
            let is_icd = platform.entry == Entry::Icd;
            // SAFETY: the handle is an ICD's.
            tables.push(is_icd.then(|| unsafe { table_of(platform.id.0) }));
            devices.push(platform.devices.unwrap_or_default());
            let report = report.unwrap_or_default();
            router
                .drivers
                .push(Driver::new(platform.api, platform.id, report));
        }
        match tables.iter().position(Option::is_none) {
            Some(opaque) => router.usual = opaque,
            None if (1..tables.len()).any(|at| tables[..at].contains(&tables[at])) => {}
            None => router.tables = tables.into_iter().flatten().collect(),
        }
        for (driver, devices) in router.drivers.iter().zip(devices).rev() {
            for device in devices {
                // SAFETY: a platform's devices last for ever.
                unsafe { router.note(device.0, driver) };
            }
        }
        router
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
            several => Ok((&several[unsafe { self.place(id.raw()) }], id)),
        }
    }

    /// # Safety
    /// `handle` must be live.
    #[inline]
    unsafe fn place(&self, handle: *mut c_void) -> usize {
        if !self.tables.is_empty() {
            // SAFETY: every driver is an ICD.
            let table = unsafe { table_of(handle) };
            if let Some(place) = self.tables.iter().position(|&known| known == table) {
                return place;
            }
        }
        self.noted_place(handle)
    }

    fn noted_place(&self, handle: *mut c_void) -> usize {
        let noted = self.noted.read().unwrap_or_else(PoisonError::into_inner);
        noted.get(&handle.addr()).copied().unwrap_or(self.usual)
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
        // SAFETY: the caller's promise.
        if ptr::eq(&self.drivers[unsafe { self.place(handle) }], driver) {
            return;
        }
        if let Some(place) = self.drivers.iter().position(|known| ptr::eq(known, driver)) {
            let mut noted = self.noted.write().unwrap_or_else(PoisonError::into_inner);
            noted.insert(handle.addr(), place);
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

/// # Safety
/// `handle` must be a live one of an ICD's.
#[inline]
unsafe fn table_of(handle: *mut c_void) -> usize {
    // SAFETY: `cl_khr_icd` makes the first word of a handle point to its dispatch table.
    unsafe { handle.cast::<usize>().read() }
}
