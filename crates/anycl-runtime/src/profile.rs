//! What a device can do.

use std::fmt;

use anycl_driver::{DeviceId, Platform, Status, info, sys};
use serde::{Deserialize, Serialize};

use crate::{Error, Result, Version};

/// The kind of a device, in order of preference.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(rename_all = "lowercase")]
pub enum DeviceKind {
    /// A graphics processor.
    Gpu,
    /// A dedicated accelerator.
    Accelerator,
    /// The host's processor, through an OpenCL driver.
    Cpu,
    /// Anything else. It is never chosen automatically.
    #[default]
    Other,
}

impl DeviceKind {
    fn from_bits(bits: u64) -> Self {
        // A simulator claims every kind at once, and runs on the CPU.
        if bits & sys::CL_DEVICE_TYPE_CPU != 0 {
            Self::Cpu
        } else if bits & sys::CL_DEVICE_TYPE_GPU != 0 {
            Self::Gpu
        } else if bits & sys::CL_DEVICE_TYPE_ACCELERATOR != 0 {
            Self::Accelerator
        } else {
            Self::Other
        }
    }
}

impl fmt::Display for DeviceKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Gpu => "GPU",
            Self::Accelerator => "accelerator",
            Self::Cpu => "CPU",
            Self::Other => "other",
        })
    }
}

/// What a device says that it can do, as plain data. Sizes of memory are in bytes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Profile {
    /// The device's name.
    pub name: String,
    /// Its maker's name.
    pub vendor: String,
    /// Its maker's number, usually the PCI one.
    pub vendor_id: u32,
    /// Its kind.
    pub kind: DeviceKind,
    /// Its platform's name.
    pub platform_name: String,
    /// The driver's own version, in any form.
    pub driver_version: String,
    /// The platform's OpenCL version. Each version is 1.0 if its text cannot be parsed.
    pub platform_version: Version,
    /// The device's OpenCL version, which may be older than its platform's.
    pub device_version: Version,
    /// The OpenCL C version.
    pub c_version: Version,
    /// The text behind `platform_version`.
    pub platform_version_text: String,
    /// The text behind `device_version`.
    pub device_version_text: String,
    /// The text behind `c_version`.
    pub c_version_text: String,
    /// Whether the device can be used now.
    pub available: bool,
    /// Whether it can build source.
    pub compiler: bool,
    /// Whether it has the embedded profile rather than the full one.
    pub embedded: bool,
    /// Its extensions.
    pub extensions: Vec<String>,
    /// Its cores or multiprocessors.
    pub compute_units: u32,
    /// The width of its pointers.
    pub address_bits: u32,
    /// The size of global memory.
    pub global_memory: u64,
    /// The size of the cache in front of global memory; 0 if there is none or it is unknown.
    pub global_cache: u64,
    /// The size of the largest buffer.
    pub max_allocation: u64,
    /// The local memory of one work-group.
    pub local_memory: u64,
    /// Whether local memory is separate hardware rather than part of global memory.
    pub dedicated_local_memory: bool,
    /// Whether the device shares the host's memory.
    pub unified_memory: bool,
    /// The most work-items in a work-group.
    pub max_work_group: usize,
    /// The most work-items along each dimension of a work-group.
    pub max_work_items: Vec<usize>,
    /// The `float`s in a vector: the larger of the native and preferred widths.
    pub float_vector_width: u32,
    /// The same for `double`; 0 without `fp64`.
    pub double_vector_width: u32,
    /// Whether kernels can use `double`.
    pub fp64: bool,
    /// Whether kernels can use `long` and `ulong`.
    pub int64: bool,
    /// An NVIDIA device's compute capability.
    pub compute_capability: Option<Version>,
    /// Whether kernels can compute in `half`.
    #[serde(default)]
    pub fp16: bool,
    /// The sizes that a sub-group, warp or wavefront can have; none if the driver does not tell.
    #[serde(default)]
    pub sub_group_sizes: Vec<u32>,
    /// The largest images, if it has any.
    #[serde(default)]
    pub images: Option<ImageLimits>,
}

/// The largest images of a device, in pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ImageLimits {
    /// The width of a two-dimensional image.
    pub width: usize,
    /// Its height.
    pub height: usize,
    /// The length of an image that is a view of a buffer; 0 before OpenCL 1.2.
    pub buffer: usize,
}

impl Profile {
    /// The number that the driver's version starts with.
    pub(crate) fn driver_major(&self) -> Option<u32> {
        self.driver_version.split('.').next()?.parse().ok()
    }

    /// Whether the device lists this extension.
    pub fn has_extension(&self, name: &str) -> bool {
        self.extensions.iter().any(|extension| extension == name)
    }

    /// Asks the driver about one of `platform`'s devices.
    pub(crate) fn query(platform: &Platform, id: DeviceId) -> Result<Self> {
        let device = Properties { platform, id };
        let version = |text: &str| Version::parse(text).unwrap_or(Version::new(1, 0));
        let flag = |name| device.scalar::<u32>(name).map(|value| value != 0);
        let width = |preferred, native| {
            let width = |name| device.scalar::<u32>(name).unwrap_or(1);
            width(preferred).max(width(native)).max(1)
        };

        let extensions = device.text(sys::CL_DEVICE_EXTENSIONS)?;
        let extensions: Vec<String> = extensions.split_whitespace().map(str::to_owned).collect();
        let has = |name: &str| extensions.iter().any(|extension| extension == name);
        let fp64 = has("cl_khr_fp64");
        let embedded = device.text(sys::CL_DEVICE_PROFILE)?.trim() == "EMBEDDED_PROFILE";
        let device_version_text = device.text(sys::CL_DEVICE_VERSION)?;
        // OpenCL 1.0 lacks this query, and those for unified memory and native widths.
        let c_version_text = device
            .text(sys::CL_DEVICE_OPENCL_C_VERSION)
            .unwrap_or_default();
        let local_memory_kind: u32 = device.scalar(sys::CL_DEVICE_LOCAL_MEM_TYPE)?;

        Ok(Self {
            name: device.text(sys::CL_DEVICE_NAME)?.trim().to_owned(),
            vendor: device.text(sys::CL_DEVICE_VENDOR)?.trim().to_owned(),
            vendor_id: device.scalar(sys::CL_DEVICE_VENDOR_ID)?,
            kind: DeviceKind::from_bits(device.scalar(sys::CL_DEVICE_TYPE)?),
            platform_name: platform.name.trim().to_owned(),
            driver_version: device.text(sys::CL_DRIVER_VERSION)?.trim().to_owned(),
            platform_version: version(&platform.version),
            device_version: version(&device_version_text),
            c_version: version(&c_version_text),
            platform_version_text: platform.version.clone(),
            device_version_text,
            c_version_text,
            available: flag(sys::CL_DEVICE_AVAILABLE)?,
            compiler: flag(sys::CL_DEVICE_COMPILER_AVAILABLE)?,
            embedded,
            compute_units: device.scalar(sys::CL_DEVICE_MAX_COMPUTE_UNITS)?,
            address_bits: device.scalar(sys::CL_DEVICE_ADDRESS_BITS)?,
            global_memory: device.scalar(sys::CL_DEVICE_GLOBAL_MEM_SIZE)?,
            global_cache: device
                .scalar(sys::CL_DEVICE_GLOBAL_MEM_CACHE_SIZE)
                .unwrap_or(0),
            max_allocation: device.scalar(sys::CL_DEVICE_MAX_MEM_ALLOC_SIZE)?,
            local_memory: device.scalar(sys::CL_DEVICE_LOCAL_MEM_SIZE)?,
            dedicated_local_memory: local_memory_kind == sys::CL_LOCAL,
            unified_memory: flag(sys::CL_DEVICE_HOST_UNIFIED_MEMORY).unwrap_or(false),
            max_work_group: device.scalar(sys::CL_DEVICE_MAX_WORK_GROUP_SIZE)?,
            max_work_items: device.list(sys::CL_DEVICE_MAX_WORK_ITEM_SIZES)?,
            float_vector_width: width(
                sys::CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT,
                sys::CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT,
            ),
            double_vector_width: if fp64 {
                width(
                    sys::CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE,
                    sys::CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE,
                )
            } else {
                0
            },
            fp64,
            int64: !embedded || has("cles_khr_int64"),
            compute_capability: has("cl_nv_device_attribute_query")
                .then(|| device.compute_capability())
                .flatten(),
            fp16: has("cl_khr_fp16"),
            sub_group_sizes: device.sub_group_sizes(has).unwrap_or_default(),
            images: device.image_limits(),
            extensions,
        })
    }
}

/// Typed queries of one of `platform`'s devices.
struct Properties<'a> {
    platform: &'a Platform,
    id: DeviceId,
}

impl Properties<'_> {
    fn scalar<T: info::Integer>(&self, name: u32) -> Result<T> {
        let get = self.platform.api.clGetDeviceInfo;
        // SAFETY: the device is this driver's, and `info` gives valid destinations.
        info::scalar(|n, value, size| unsafe { get(self.id, name, n, value, size) })
            .map_err(|status| self.error(name, status))
    }

    fn list(&self, name: u32) -> Result<Vec<usize>> {
        let get = self.platform.api.clGetDeviceInfo;
        // SAFETY: as in `scalar`.
        info::list(|n, value, size| unsafe { get(self.id, name, n, value, size) })
            .map_err(|status| self.error(name, status))
    }

    fn text(&self, name: u32) -> Result<String> {
        let get = self.platform.api.clGetDeviceInfo;
        // SAFETY: as in `scalar`.
        info::text(|n, value, size| unsafe { get(self.id, name, n, value, size) })
            .map_err(|status| self.error(name, status))
    }

    fn compute_capability(&self) -> Option<Version> {
        Some(Version::new(
            self.scalar(sys::CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV)
                .ok()?,
            self.scalar(sys::CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV)
                .ok()?,
        ))
    }

    /// Each maker has a query of its own.
    fn sub_group_sizes(&self, has: impl Fn(&str) -> bool) -> Option<Vec<u32>> {
        const SUB_GROUP_SIZES_INTEL: u32 = 0x4108;
        const WARP_SIZE_NV: u32 = 0x4003;
        const WAVEFRONT_WIDTH_AMD: u32 = 0x4043;
        if has("cl_intel_required_subgroup_size") {
            let sizes = self.list(SUB_GROUP_SIZES_INTEL).ok()?;
            return Some(sizes.into_iter().map(|size| size as u32).collect());
        }
        let queries = [
            ("cl_nv_device_attribute_query", WARP_SIZE_NV),
            ("cl_amd_device_attribute_query", WAVEFRONT_WIDTH_AMD),
        ];
        let (_, query) = queries.into_iter().find(|(extension, _)| has(extension))?;
        Some(vec![self.scalar(query).ok().filter(|&size| size > 0)?])
    }

    fn image_limits(&self) -> Option<ImageLimits> {
        (self.scalar::<u32>(sys::CL_DEVICE_IMAGE_SUPPORT).ok()? != 0).then_some(())?;
        Some(ImageLimits {
            width: self.scalar(sys::CL_DEVICE_IMAGE2D_MAX_WIDTH).ok()?,
            height: self.scalar(sys::CL_DEVICE_IMAGE2D_MAX_HEIGHT).ok()?,
            buffer: (self.scalar(sys::CL_DEVICE_IMAGE_MAX_BUFFER_SIZE)).unwrap_or(0),
        })
    }

    fn error(&self, name: u32, status: Status) -> Error {
        Error::Call {
            call: "clGetDeviceInfo",
            subject: format!("property {name:#06x}"),
            status,
            device: format!("a device of {}", self.platform.name),
        }
    }
}
