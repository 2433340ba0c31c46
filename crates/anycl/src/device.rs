//! What an engine runs on.

use anycl_runtime::{Device, Profile};

use crate::ElementType;

/// The kind of device that an engine runs on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DeviceKind {
    /// A graphics processor.
    Gpu,
    /// A dedicated accelerator.
    Accelerator,
    /// The host's processor, through an OpenCL driver.
    Cpu,
    /// Any other OpenCL device.
    Other,
    /// The host's threads, with no driver.
    Native,
}

/// Every OpenCL device, in the order of `anycl devices`, and then native threads.
///
/// The first call loads the drivers. To open one of the devices, give its
/// [`index`](DeviceInfo::index), or `native`, to [`EngineBuilder::device`](crate::EngineBuilder::device).
///
/// ```
/// for device in anycl::devices() {
///     println!("{}: {} compute units", device.name(), device.compute_units());
/// }
/// ```
pub fn devices() -> Vec<DeviceInfo<'static>> {
    let opencl = anycl_runtime::discover().devices.iter().map(Some);
    opencl.chain([None]).map(DeviceInfo).collect()
}

/// A device that an engine can run on.
#[derive(Clone, Copy, Debug)]
pub struct DeviceInfo<'a>(pub(crate) Option<&'a Device>);

impl<'a> DeviceInfo<'a> {
    /// Its name.
    pub fn name(&self) -> &'a str {
        self.0
            .map_or("host threads", |device| &device.profile().name)
    }

    /// Its kind.
    pub fn kind(&self) -> DeviceKind {
        use anycl_runtime::DeviceKind as OpenCl;
        match self.0.map(|device| device.profile().kind) {
            Some(OpenCl::Gpu) => DeviceKind::Gpu,
            Some(OpenCl::Accelerator) => DeviceKind::Accelerator,
            Some(OpenCl::Cpu) => DeviceKind::Cpu,
            Some(OpenCl::Other) => DeviceKind::Other,
            None => DeviceKind::Native,
        }
    }

    /// Its number in `anycl devices`; `None` for native threads.
    pub fn index(&self) -> Option<usize> {
        self.0.map(Device::index)
    }

    /// Its maker; `None` for native threads.
    pub fn vendor(&self) -> Option<&'a str> {
        Some(&self.profile()?.vendor)
    }

    /// The name of its driver's platform; `None` for native threads.
    pub fn platform(&self) -> Option<&'a str> {
        Some(&self.profile()?.platform_name)
    }

    /// Its driver's version; `None` for native threads.
    pub fn driver_version(&self) -> Option<&'a str> {
        Some(&self.profile()?.driver_version)
    }

    /// The major and minor version of the OpenCL C that it compiles; `None` for native threads.
    pub fn opencl_c_version(&self) -> Option<(u32, u32)> {
        let version = self.profile()?.c_version;
        Some((version.major, version.minor))
    }

    /// Its compute units, or the host's threads.
    pub fn compute_units(&self) -> usize {
        let threads = || std::thread::available_parallelism().map_or(1, usize::from);
        (self.profile()).map_or_else(threads, |profile| profile.compute_units as usize)
    }

    /// Its memory in bytes; `None` for native threads.
    pub fn memory(&self) -> Option<u64> {
        Some(self.profile()?.global_memory)
    }

    /// The bytes in its largest buffer; `None` for native threads.
    pub fn max_allocation(&self) -> Option<u64> {
        Some(self.profile()?.max_allocation)
    }

    /// Whether it uses the host's memory, so that mapping a buffer copies nothing.
    pub fn shares_host_memory(&self) -> bool {
        self.profile().is_none_or(|profile| profile.unified_memory)
    }

    /// Whether it computes in this type. Any device can store and copy every type.
    pub fn supports(&self, element: ElementType) -> bool {
        self.profile().is_none_or(|profile| match element.real() {
            ElementType::F64 => profile.fp64,
            ElementType::I64 | ElementType::U64 => profile.int64,
            _ => true,
        })
    }

    fn profile(&self) -> Option<&'a Profile> {
        self.0.map(Device::profile)
    }
}
