//! What planning knows about a device.

use anycl_kernels::Requirement;
use anycl_runtime::{DeviceKind, Profile, Quirks, Version};

use crate::ElementType;

/// Kernels count rows, columns and depth in `int`, and step up to one tile past the end.
pub const MAX_SIZE: usize = (1 << 31) - (1 << 16);
/// Drivers end a launch that runs too long: amdgpu after two seconds, and Mali after five.
const LAUNCH_SECONDS: f64 = 0.5;
/// Words in the names of GPUs whose local memory is slow, whatever they report.
const MOBILE: &str = "mali adreno qualcomm powervr vivante videocore";
const AMD: u32 = 0x1002;
/// The first of NVIDIA's drivers whose PTX has every instruction that the Hopper kernels use.
const HOPPER_DRIVER: u32 = 560;

/// The kind of kernel that suits a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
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
    /// What the driver says of the device.
    pub profile: Profile,
    /// The known faults of the driver.
    pub quirks: Quirks,
    /// The kind of kernel that suits it.
    pub style: Style,
    /// The compute capability, where the driver is NVIDIA's own and so takes PTX.
    pub nvidia: Option<Version>,
}

impl Target {
    /// The target that a profile describes.
    pub fn new(profile: &Profile) -> Self {
        let quirks = Quirks::of(profile);
        let name = format!("{} {}", profile.vendor, profile.name).to_lowercase();
        let is_mobile = MOBILE.split(' ').any(|word| name.contains(word));
        let style = if quirks.loop_limit.is_some() {
            Style::Phone
        } else if profile.kind == DeviceKind::Cpu {
            Style::Cpu
        } else if profile.dedicated_local_memory && !is_mobile {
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
    pub fn family(&self) -> Option<String> {
        let Version { major, minor } = self.nvidia?;
        Some(format!("nvidia-sm{major}{minor}"))
    }

    /// The number of compute units.
    pub fn units(&self) -> u64 {
        self.profile.compute_units.max(1).into()
    }

    /// The `f32` in one of a CPU's vectors.
    pub fn vector_width(&self) -> u32 {
        self.profile
            .float_vector_width
            .clamp(4, 16)
            .next_power_of_two()
    }

    /// Whether kernels count offsets in 64 bits.
    pub fn wide(&self) -> bool {
        let profile = &self.profile;
        profile.address_bits == 64 && profile.int64 && profile.max_allocation > 1 << 32
    }

    /// The most scratch memory that a plan may use.
    pub fn scratch_limit(&self) -> u64 {
        let profile = &self.profile;
        (profile.global_memory / 16)
            .min(profile.max_allocation)
            .min(isize::MAX as u64)
    }

    /// The local memory of one work-group. NVIDIA's driver reports 48 KiB, but lets a static array
    /// use all that the hardware has.
    pub fn local_limit(&self) -> u64 {
        match self.nvidia.map(|version| (version.major, version.minor)) {
            Some((9, 0)) => 227 << 10,
            Some((8, 0 | 7)) => 163 << 10,
            Some((8.., _)) => 99 << 10,
            _ => self.profile.local_memory,
        }
    }

    /// Whether it can run kernels that have this requirement.
    pub fn meets(&self, requirement: Requirement) -> bool {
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

    /// Whether we have kernels for its matrix units.
    pub fn has_matrix_units(&self) -> bool {
        self.meets(Requirement::Ampere)
    }

    /// The most work-items in a one-dimensional work-group.
    pub fn max_items(&self) -> usize {
        let along_x = self.profile.max_work_items.first().copied();
        self.profile.max_work_group.min(along_x.unwrap_or(1))
    }

    /// A cautious estimate of the time that this many arithmetic operations take on a GPU. It is 0
    /// on a CPU, where no watchdog runs.
    pub fn seconds(&self, operations: f64, element: ElementType) -> f64 {
        let is_hopper = self.nvidia == Some(Version::new(9, 0));
        // About a quarter of the peak of one compute unit, in the slowest devices of each kind.
        let gflops = match self.nvidia {
            _ if self.profile.kind == DeviceKind::Cpu => return 0.0,
            _ if is_hopper => 100.0,
            Some(_) => 32.0,
            None if self.profile.vendor_id == AMD => 16.0,
            None => 2.0,
        };
        let slow_doubles = element.real() == ElementType::F64 && !is_hopper;
        let gflops = if slow_doubles { gflops / 16.0 } else { gflops };
        operations / (1e9 * gflops * self.units() as f64)
    }

    /// The same for plain loops that read or write this many elements.
    pub fn seconds_to_move(&self, elements: f64, element: ElementType) -> f64 {
        // Memory is as fast for `f64` as for any other type, byte for byte.
        let words = element.bytes().div_ceil(4) as f64;
        self.seconds(16.0 * words * elements, ElementType::F32)
    }

    /// The launches that work of this [estimate](Self::seconds) needs.
    pub fn launches(&self, seconds: f64) -> usize {
        ((seconds / LAUNCH_SECONDS).ceil() as usize).max(1)
    }

    /// The work-groups for each of those launches. Each launch fills the device evenly.
    pub fn groups_per_launch(&self, groups: usize, seconds: f64) -> usize {
        if seconds <= LAUNCH_SECONDS {
            return groups;
        }
        let even = groups.div_ceil(self.launches(seconds));
        let units = self.units() as usize;
        // A compute unit that holds 1, 2, 3, 4 or 6 work-groups at once then runs whole rounds.
        let round = units * if even >= 48 * units { 12 } else { 1 };
        even.next_multiple_of(round).min(groups)
    }
}
