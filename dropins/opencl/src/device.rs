//! Calls on platforms and devices.

use anycl_driver::types::*;
use anycl_driver::{Function, Source, Version, sys};

use crate::arguments::text;
use crate::driver::Driver;
use crate::router::Router;
use crate::{Result, exports};

/// The ways to partition a device, as the core and `cl_ext_device_fission` number them.
pub const PARTITIONS: [(isize, u64); 3] = [
    (
        sys::CL_DEVICE_PARTITION_EQUALLY,
        sys::CL_DEVICE_PARTITION_EQUALLY_EXT,
    ),
    (
        sys::CL_DEVICE_PARTITION_BY_COUNTS,
        sys::CL_DEVICE_PARTITION_BY_COUNTS_EXT,
    ),
    (
        sys::CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN,
        sys::CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN_EXT,
    ),
];

/// The same for affinity domains.
pub const DOMAINS: [(u64, u64); 6] = [
    (
        sys::CL_DEVICE_AFFINITY_DOMAIN_NUMA,
        sys::CL_AFFINITY_DOMAIN_NUMA_EXT as u64,
    ),
    (
        sys::CL_DEVICE_AFFINITY_DOMAIN_L4_CACHE,
        sys::CL_AFFINITY_DOMAIN_L4_CACHE_EXT as u64,
    ),
    (
        sys::CL_DEVICE_AFFINITY_DOMAIN_L3_CACHE,
        sys::CL_AFFINITY_DOMAIN_L3_CACHE_EXT as u64,
    ),
    (
        sys::CL_DEVICE_AFFINITY_DOMAIN_L2_CACHE,
        sys::CL_AFFINITY_DOMAIN_L2_CACHE_EXT as u64,
    ),
    (
        sys::CL_DEVICE_AFFINITY_DOMAIN_L1_CACHE,
        sys::CL_AFFINITY_DOMAIN_L1_CACHE_EXT as u64,
    ),
    (
        sys::CL_DEVICE_AFFINITY_DOMAIN_NEXT_PARTITIONABLE,
        sys::CL_AFFINITY_DOMAIN_NEXT_FISSIONABLE_EXT as u64,
    ),
];

impl Driver {
    /// The device types to ask the driver for, when a program asks for `kind`.
    pub fn device_kinds(&self, kind: u64) -> Result<u64> {
        let mut own = kind;
        if self.lacks(Version::V1_2) {
            own &= !sys::CL_DEVICE_TYPE_CUSTOM;
        }
        if self.report.cpu_as_gpu {
            own &= !sys::CL_DEVICE_TYPE_CPU;
            if kind & sys::CL_DEVICE_TYPE_GPU != 0 {
                own |= sys::CL_DEVICE_TYPE_CPU;
            }
        }
        match (kind, own) {
            (0 | sys::CL_DEVICE_TYPE_ALL, _) => Ok(kind),
            (_, 0) => Err(Status::DEVICE_NOT_FOUND),
            _ => Ok(own),
        }
    }

    pub unsafe fn clGetDeviceIDs(
        &self,
        platform: PlatformId,
        kind: u64,
        capacity: u32,
        devices: *mut DeviceId,
        count: *mut u32,
    ) -> Result {
        // SAFETY: the arguments are the program's own.
        unsafe {
            let kind = self.device_kinds(kind).inspect_err(|_| {
                if !count.is_null() {
                    count.write(0);
                }
            })?;
            (self.api.clGetDeviceIDs)(platform, kind, capacity, devices, count).check()
        }
    }

    pub unsafe fn clUnloadPlatformCompiler(&self, platform: PlatformId) -> Result {
        // SAFETY: the platform is this driver's.
        unsafe {
            if !self.api.emulates(Function::clUnloadPlatformCompiler) {
                (self.api.clUnloadPlatformCompiler)(platform).check()
            } else if self.lacks(Version::V1_2) && self.api.has(Function::clUnloadCompiler) {
                (self.api.clUnloadCompiler)().check()
            } else {
                Ok(())
            }
        }
    }

    pub unsafe fn clGetExtensionFunctionAddressForPlatform(
        &self,
        platform: PlatformId,
        name: *const c_char,
    ) -> Result<*mut c_void> {
        // SAFETY: the name is null or a C string.
        let wanted = unsafe { text(name) };
        let is_wanted = |function: &&Function| {
            matches!(function.source(), Source::Extension(_)) && function.name() == wanted
        };
        Ok(match Function::ALL.iter().find(is_wanted) {
            // Ours tells the router of the objects that it makes.
            Some(&function) if self.api.has(function) => exports::address(function),
            _ => {
                // SAFETY: the platform is this driver's.
                let address = unsafe { self.api.extension_address(platform, name) };
                if !address.is_null() {
                    Router::get().owners.expect_unseen_objects();
                }
                address
            }
        })
    }

    pub unsafe fn clRetainDevice(&self, device: DeviceId) -> Result {
        let functions = [self.api.clRetainDevice, self.api.clRetainDeviceEXT];
        // SAFETY: the device is the program's own.
        unsafe { self.count_device(device, Function::clRetainDevice, functions) }
    }

    pub unsafe fn clReleaseDevice(&self, device: DeviceId) -> Result {
        let functions = [self.api.clReleaseDevice, self.api.clReleaseDeviceEXT];
        // SAFETY: the device is the program's own.
        unsafe { self.count_device(device, Function::clReleaseDevice, functions) }
    }

    /// Only a sub-device has a count, so only a driver that can make one needs to be told.
    unsafe fn count_device(
        &self,
        device: DeviceId,
        function: Function,
        [core, extension]: [unsafe extern "system" fn(DeviceId) -> Status; 2],
    ) -> Result {
        // SAFETY: the device is the program's own.
        unsafe {
            if !self.api.emulates(function) {
                return core(device).check();
            }
            let object = self.object(device);
            let is_part = |name| {
                object
                    .handle(name)
                    .is_ok_and(|id: DeviceId| id != DeviceId::NULL)
            };
            if self.api.has(function) && is_part(sys::CL_DEVICE_PARENT_DEVICE) {
                core(device).check()
            } else if self.divides() && is_part(sys::CL_DEVICE_PARENT_DEVICE_EXT) {
                extension(device).check()
            } else {
                object.scalar::<u64>(sys::CL_DEVICE_TYPE).map(drop)
            }
        }
    }

    /// Whether the driver has `cl_ext_device_fission`.
    pub fn divides(&self) -> bool {
        self.api.has(Function::clCreateSubDevicesEXT)
    }

    pub unsafe fn clCreateSubDevices(
        &self,
        device: DeviceId,
        properties: *const isize,
        capacity: u32,
        devices: *mut DeviceId,
        count: *mut u32,
    ) -> Result {
        // SAFETY: the arguments are the program's own.
        unsafe {
            if self.api.has(Function::clCreateSubDevices) && self.version(device)? >= Version::V1_2
            {
                return self
                    .create_several(capacity, devices, count, |count| {
                        (self.api.clCreateSubDevices)(device, properties, capacity, devices, count)
                    })
                    .map(drop);
            }
            if !self.divides() {
                return Err(Status::INVALID_VALUE);
            }
            let list = fission_properties(properties).ok_or(Status::INVALID_VALUE)?;
            let divided =
                self.clCreateSubDevicesEXT(device, list.as_ptr(), capacity, devices, count);
            divided.map_err(|status| match status.0 {
                sys::CL_DEVICE_PARTITION_FAILED_EXT => Status::DEVICE_PARTITION_FAILED,
                sys::CL_INVALID_PARTITION_COUNT_EXT => Status::INVALID_DEVICE_PARTITION_COUNT,
                _ => status,
            })
        }
    }

    pub unsafe fn clCreateSubDevicesEXT(
        &self,
        device: DeviceId,
        properties: *const u64,
        capacity: u32,
        devices: *mut DeviceId,
        count: *mut u32,
    ) -> Result {
        // SAFETY: the arguments are the program's own.
        unsafe {
            self.create_several(capacity, devices, count, |count| {
                (self.api.clCreateSubDevicesEXT)(device, properties, capacity, devices, count)
            })
            .map(drop)
        }
    }
}

/// A partition of the core in the terms of `cl_ext_device_fission`.
///
/// # Safety
/// `properties` must be null, or a partition that ends in zero.
unsafe fn fission_properties(properties: *const isize) -> Option<Vec<u64>> {
    if properties.is_null() {
        return None;
    }
    // SAFETY: the caller's promise.
    let items = (0..).map(|at| unsafe { properties.add(at).read() });
    let items: Vec<isize> = items.take_while(|&item| item != 0).collect();
    let (&way, values) = items.split_first()?;
    let mut list = vec![PARTITIONS.iter().find(|known| known.0 == way)?.1];
    match (way, values) {
        (sys::CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN, &[domain]) => {
            list.push(DOMAINS.iter().find(|known| known.0 == domain as u64)?.1);
        }
        (sys::CL_DEVICE_PARTITION_EQUALLY, &[units]) => list.push(units as u64),
        (sys::CL_DEVICE_PARTITION_BY_COUNTS, _) => {
            list.extend(values.iter().map(|&units| units as u64).chain([0]));
        }
        _ => return None,
    }
    list.push(0);
    Some(list)
}
