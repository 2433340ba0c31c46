//! What the planner knows about a device.

use anycl_kernels::{Footprint, Generated, Invalid, KernelSpec, Requirement};
use anycl_runtime::{DeviceKind, Profile, Quirks, Version};

use super::ensure;

/// The first of NVIDIA's drivers whose PTX has every instruction that the Hopper kernels use.
const HOPPER_DRIVER: u32 = 560;

/// The kind of kernel that suits a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Style {
    /// Few strong threads with caches.
    Cpu,
    /// Many threads with fast local memory.
    Desktop,
    /// Many threads without it.
    Phone,
}

/// A device's profile, and the limits that follow from it.
#[derive(Clone, Debug)]
pub struct Target {
    pub(crate) profile: Profile,
    pub(crate) quirks: Quirks,
    pub(crate) style: Style,
    /// The compute capability, where the driver is NVIDIA's own and so takes PTX.
    pub(crate) nvidia: Option<Version>,
}

impl Target {
    /// The target that a profile describes.
    pub fn new(profile: &Profile) -> Self {
        let quirks = Quirks::of(profile);
        let name = format!("{} {}", profile.vendor, profile.name).to_lowercase();
        let mobile = [
            "mali",
            "adreno",
            "qualcomm",
            "powervr",
            "vivante",
            "videocore",
        ];
        let style = if quirks.loop_limit.is_some() {
            Style::Phone
        } else if profile.kind == DeviceKind::Cpu {
            Style::Cpu
        } else if profile.dedicated_local_memory && !mobile.iter().any(|m| name.contains(m)) {
            Style::Desktop
        } else {
            Style::Phone
        };
        Self {
            profile: profile.clone(),
            quirks,
            style,
            nvidia: (profile.compute_capability)
                .filter(|_| profile.platform_name.contains("NVIDIA")),
        }
    }

    /// The name under which settings are shipped for devices like this one.
    pub(crate) fn family(&self) -> Option<String> {
        let Version { major, minor } = self.nvidia?;
        Some(format!("nvidia-sm{major}{minor}"))
    }

    pub(crate) fn units(&self) -> u64 {
        self.profile.compute_units.max(1).into()
    }

    /// Whether kernels count offsets in 64 bits.
    pub(crate) fn wide(&self) -> bool {
        let profile = &self.profile;
        profile.address_bits == 64 && profile.int64 && profile.max_allocation > 1 << 32
    }

    /// The most scratch memory that a plan may use.
    pub(crate) fn scratch_limit(&self) -> u64 {
        let profile = &self.profile;
        (profile.global_memory / 16)
            .min(profile.max_allocation)
            .min(isize::MAX as u64)
    }

    /// The local memory of one work-group. NVIDIA's driver reports 48 KiB, but lets a static array
    /// use all that the hardware has.
    pub(crate) fn local_limit(&self) -> u64 {
        match self.nvidia.map(|version| (version.major, version.minor)) {
            Some((9, 0)) => 227 << 10,
            Some((8, 0 | 7)) => 163 << 10,
            Some((8.., _)) => 99 << 10,
            _ => self.profile.local_memory,
        }
    }

    pub(crate) fn meets(&self, requirement: Requirement) -> bool {
        let driver = self.profile.driver_version.split('.').next();
        let driver: Option<u32> = driver.and_then(|major| major.parse().ok());
        match requirement {
            Requirement::Portable => true,
            Requirement::Nvidia => self.nvidia.is_some(),
            Requirement::Ampere => self.nvidia >= Some(Version::new(8, 0)),
            Requirement::Hopper => {
                self.nvidia == Some(Version::new(9, 0)) && driver >= Some(HOPPER_DRIVER)
            }
        }
    }

    pub(crate) fn has_matrix_units(&self) -> bool {
        self.meets(Requirement::Ampere)
    }

    pub(crate) fn max_items(&self) -> usize {
        let along_x = self.profile.max_work_items.first().copied();
        self.profile.max_work_group.min(along_x.unwrap_or(1))
    }

    /// The kernel's footprint, if the device has room for it.
    pub(crate) fn admit(&self, kernel: &KernelSpec) -> Result<Footprint, Invalid> {
        let footprint = kernel.footprint()?;
        let Footprint {
            items, local_bytes, ..
        } = footprint;
        let (max_items, max_bytes) = (self.max_items(), self.local_limit());
        ensure(
            items as usize <= max_items || kernel.takes_smaller_groups(),
            || format!("it needs {items} work-items in a group, and the device allows {max_items}"),
        )?;
        ensure(u64::from(local_bytes) <= max_bytes, || {
            format!("it needs {local_bytes} bytes of local memory, and the device has {max_bytes}")
        })?;
        Ok(footprint)
    }
}
