//! Queries of platforms and devices that are newer than their driver, or that a setting changes.

use anycl_driver::sys::*;
use anycl_driver::types::{DeviceId, PlatformId, Status, c_void};
use anycl_driver::{Function, Object, Version};

use crate::Result;
use crate::arguments::{Query, numeric};
use crate::device::{DOMAINS, PARTITIONS};
use crate::driver::Driver;

impl Driver {
    /// The version of a device, or of its platform if that is older.
    ///
    /// # Safety
    /// The device must be null or a live one of this driver's.
    pub unsafe fn version(&self, device: DeviceId) -> Result<Version> {
        // SAFETY: the caller's promise, and the platform is this driver's.
        let (device, platform) = unsafe { (self.object(device), self.object(self.platform)) };
        let own = Version::reported(Ok(device.text(CL_DEVICE_VERSION)?));
        Ok(own.min(Version::reported(platform.text(CL_PLATFORM_VERSION))))
    }

    /// Whether the driver can answer every query itself.
    #[inline]
    fn is_current(&self) -> bool {
        !self.lacks(Version::V3_0)
    }

    pub unsafe fn clGetPlatformInfo(
        &self,
        id: PlatformId,
        name: u32,
        size: usize,
        value: *mut c_void,
        size_out: *mut usize,
    ) -> Result {
        // SAFETY: the arguments are the program's own.
        let (query, platform) = unsafe { (Query::new(size, value, size_out), self.object(id)) };
        if !self.is_current() {
            let text = platform.text(CL_PLATFORM_VERSION);
            let version = Version::reported(text.clone());
            match name {
                _ if version >= Version::V3_0 => {}
                CL_PLATFORM_VERSION => return query.text(&raised(text?, self.report.version)),
                CL_PLATFORM_NUMERIC_VERSION => {
                    return query.scalar(numeric(version.max(self.report.version)));
                }
                CL_PLATFORM_EXTENSIONS_WITH_VERSION => {
                    return extensions(query, &platform.text(CL_PLATFORM_EXTENSIONS)?);
                }
                CL_PLATFORM_HOST_TIMER_RESOLUTION if version < Version::V2_1 => {
                    return query.scalar(0u64);
                }
                _ => {}
            }
        }
        // SAFETY: as above.
        unsafe { query.pass(&self.api, id, name) }
    }

    pub unsafe fn clGetDeviceInfo(
        &self,
        id: DeviceId,
        name: u32,
        size: usize,
        value: *mut c_void,
        size_out: *mut usize,
    ) -> Result {
        // SAFETY: the arguments are the program's own.
        unsafe {
            let query = Query::new(size, value, size_out);
            if self.report.cpu_as_gpu
                && matches!(name, CL_DEVICE_TYPE | CL_DEVICE_HOST_UNIFIED_MEMORY)
            {
                let kind = self.object(id).scalar::<u64>(CL_DEVICE_TYPE)?;
                match name {
                    _ if kind & CL_DEVICE_TYPE_CPU == 0 => {}
                    CL_DEVICE_TYPE => {
                        return query.scalar(kind & !CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_GPU);
                    }
                    // Some programs, OpenCL-caffe among them, refuse an integrated GPU too.
                    _ => return query.scalar(CL_FALSE),
                }
            }
            let may_be_newer = CL_DEVICE_VERSION..=CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED;
            if !self.is_current() && may_be_newer.contains(&name) {
                if let Some(answered) = self.newer(self.object(id), self.version(id)?, name, query)
                {
                    return answered;
                }
            }
            query.pass(&self.api, id, name)
        }
    }

    /// Answers a query that the device's driver cannot, or that depends on the version to report.
    fn newer(
        &self,
        device: Object<DeviceId>,
        version: Version,
        name: u32,
        query: Query,
    ) -> Option<Result> {
        let language = self.report.version.min(Version::V1_2);
        let c_version = || Version::reported(device.text(CL_DEVICE_OPENCL_C_VERSION)).max(language);
        let listed = |extension| {
            let list = device.text(CL_DEVICE_EXTENSIONS).unwrap_or_default();
            list.split_whitespace().any(|name| name == extension)
        };
        let languages =
            || match self.api.has(Function::clCreateProgramWithILKHR) || version >= Version::V2_1 {
                true => device.text(CL_DEVICE_IL_VERSION).unwrap_or_default(),
                false => String::new(),
            };
        let since = match name {
            CL_DEVICE_VERSION => {
                return Some(
                    device
                        .text(name)
                        .and_then(|text| query.text(&raised(text, self.report.version))),
                );
            }
            CL_DEVICE_OPENCL_C_VERSION if version >= Version::V1_1 => {
                return Some(
                    device
                        .text(name)
                        .and_then(|text| query.text(&raised(text, language))),
                );
            }
            CL_DEVICE_NUMERIC_VERSION => {
                let own = Version::reported(device.text(CL_DEVICE_VERSION));
                return (version < Version::V3_0)
                    .then(|| query.scalar(numeric(own.max(self.report.version))));
            }
            CL_DEVICE_DOUBLE_FP_CONFIG if listed("cl_khr_fp64") => return None,
            CL_DEVICE_DOUBLE_FP_CONFIG => Version::V1_2,
            CL_DEVICE_IMAGE_PITCH_ALIGNMENT | CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT
                if listed("cl_khr_image2d_from_buffer") =>
            {
                return None;
            }
            CL_DEVICE_LINKER_AVAILABLE..=CL_DEVICE_PRINTF_BUFFER_SIZE => Version::V1_2,
            CL_DEVICE_IMAGE_PITCH_ALIGNMENT..=CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT => {
                Version::V2_0
            }
            CL_DEVICE_IL_VERSION..=CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS => {
                Version::V2_1
            }
            _ => Version::V3_0,
        };
        if version >= since {
            return None;
        }
        // What OpenCL 3.0 made optional, every 2.x device has.
        let has_2_0 = u32::from(version >= Version::V2_0);
        let atomics =
            |least: u64, more: u64| query.scalar(if has_2_0 == 1 { least | more } else { least });
        let relaxed = CL_DEVICE_ATOMIC_ORDER_RELAXED | CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP;
        let strict = CL_DEVICE_ATOMIC_ORDER_ACQ_REL
            | CL_DEVICE_ATOMIC_ORDER_SEQ_CST
            | CL_DEVICE_ATOMIC_SCOPE_DEVICE;
        Some(match name {
            CL_DEVICE_LINKER_AVAILABLE => device
                .scalar::<u32>(CL_DEVICE_COMPILER_AVAILABLE)
                .and_then(|has| query.scalar(has)),
            CL_DEVICE_PARENT_DEVICE..=CL_DEVICE_REFERENCE_COUNT => {
                self.partition(device, name, query)
            }
            CL_DEVICE_PREFERRED_INTEROP_USER_SYNC => query.scalar(CL_TRUE),
            CL_DEVICE_BUILT_IN_KERNELS => query.text(""),
            CL_DEVICE_IL_VERSION => query.text(&languages()),
            CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED => query.text("v0000-01-01-00"),
            CL_DEVICE_EXTENSIONS_WITH_VERSION => device
                .text(CL_DEVICE_EXTENSIONS)
                .and_then(|list| extensions(query, &list)),
            CL_DEVICE_ILS_WITH_VERSION => {
                query.named(languages().split_whitespace().filter_map(|item| {
                    let (name, number) = item.rsplit_once('_')?;
                    Some((name, Version::parse(&format!("OpenCL {number}"))?))
                }))
            }
            CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION => {
                let names = device.text(CL_DEVICE_BUILT_IN_KERNELS).unwrap_or_default();
                let names = names
                    .split(';')
                    .filter(|name| version >= Version::V1_2 && !name.is_empty());
                query.named(names.map(|name| (name, Version::V1_0)))
            }
            CL_DEVICE_OPENCL_C_ALL_VERSIONS => {
                let all = [Version::V1_0, Version::V1_1, Version::V1_2, Version::V2_0];
                let newest = c_version();
                query.named(
                    all.into_iter()
                        .filter(|&it| it <= newest)
                        .map(|it| ("OpenCL C", it)),
                )
            }
            CL_DEVICE_OPENCL_C_FEATURES => query.named([]),
            CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES => atomics(relaxed, strict),
            CL_DEVICE_ATOMIC_FENCE_CAPABILITIES => {
                atomics(relaxed | CL_DEVICE_ATOMIC_ORDER_ACQ_REL, strict)
            }
            CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES => {
                let replaceable =
                    u64::from(version >= Version::V2_1) * CL_DEVICE_QUEUE_REPLACEABLE_DEFAULT;
                query.scalar((u64::from(has_2_0) * CL_DEVICE_QUEUE_SUPPORTED) | replaceable)
            }
            CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT
            | CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT
            | CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT
            | CL_DEVICE_PIPE_SUPPORT => query.scalar(has_2_0),
            // Only a kernel can tell.
            CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => query.scalar(1usize),
            CL_DEVICE_DOUBLE_FP_CONFIG
            | CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES
            | CL_DEVICE_SVM_CAPABILITIES => query.scalar(0u64),
            CL_DEVICE_IMAGE_MAX_BUFFER_SIZE
            | CL_DEVICE_IMAGE_MAX_ARRAY_SIZE
            | CL_DEVICE_PRINTF_BUFFER_SIZE
            | CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE
            | CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE => query.scalar(0usize),
            CL_DEVICE_IMAGE_PITCH_ALIGNMENT..=CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS => {
                query.scalar(0u32)
            }
            _ => return None,
        })
    }

    /// Answers a query about sub-devices from `cl_ext_device_fission`, or as if there were none.
    fn partition(&self, device: Object<DeviceId>, name: u32, query: Query) -> Result {
        let read = |name| {
            self.divides()
                .then(|| device.list::<u64>(name).ok())
                .flatten()
                .unwrap_or_default()
        };
        let way = |ext: &u64| Some(PARTITIONS.iter().find(|known| known.1 == *ext)?.0);
        let domain = |ext: &u64| Some(DOMAINS.iter().find(|known| known.1 == *ext)?.0);
        let ways: Vec<isize> = read(CL_DEVICE_PARTITION_TYPES_EXT)
            .iter()
            .filter_map(way)
            .collect();
        let parent = self
            .divides()
            .then(|| device.handle(CL_DEVICE_PARENT_DEVICE_EXT).ok());
        let parent = parent.flatten().unwrap_or(DeviceId::NULL);
        match name {
            CL_DEVICE_PARENT_DEVICE => query.scalar(parent),
            CL_DEVICE_PARTITION_MAX_SUB_DEVICES if ways.is_empty() => query.scalar(0u32),
            CL_DEVICE_PARTITION_MAX_SUB_DEVICES => {
                query.scalar(device.scalar::<u32>(CL_DEVICE_MAX_COMPUTE_UNITS)?)
            }
            CL_DEVICE_PARTITION_PROPERTIES if ways.is_empty() => query.scalar(0isize),
            CL_DEVICE_PARTITION_PROPERTIES => query.list(&ways),
            CL_DEVICE_PARTITION_AFFINITY_DOMAIN => {
                let domains = read(CL_DEVICE_AFFINITY_DOMAINS_EXT);
                query.scalar(
                    domains
                        .iter()
                        .filter_map(domain)
                        .fold(0, |all, one| all | one),
                )
            }
            CL_DEVICE_PARTITION_TYPE if parent == DeviceId::NULL => query.scalar(0isize),
            CL_DEVICE_PARTITION_TYPE => {
                let style = read(CL_DEVICE_PARTITION_STYLE_EXT);
                let (first, values) = style.split_first().ok_or(Status::INVALID_VALUE)?;
                let first = way(first).ok_or(Status::INVALID_VALUE)?;
                let value = |value: &u64| match first {
                    CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN => domain(value).unwrap_or(0) as isize,
                    _ => *value as isize,
                };
                query.list(&[vec![first], values.iter().map(value).collect()].concat())
            }
            _ if parent == DeviceId::NULL => query.scalar(1u32),
            _ => query.scalar(device.scalar::<u32>(CL_DEVICE_REFERENCE_COUNT_EXT)?),
        }
    }
}

fn extensions(query: Query, list: &str) -> Result {
    query.named(list.split_whitespace().map(|name| (name, Version::V1_0)))
}

/// A version's text, with `least` for its number if that is older.
fn raised(text: String, least: Version) -> String {
    match Version::parse(&text) {
        Some(own) if own < least => {
            text.replacen(&own.to_string(), &least.to_string(), 1)
                .trim_end()
                .to_owned()
                + " (anycl)"
        }
        _ => text,
    }
}
