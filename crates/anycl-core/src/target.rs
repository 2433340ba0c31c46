//! What planning knows about a device.

use anycl_kernels::{Requirement, Scalar};
use anycl_runtime::{
    Architecture, DeviceKind, GemmDefault, MatrixInstruction, Profile, Quirks, Version,
};

use crate::ElementType;

/// Kernels count rows, columns and depth in `int`, and step up to one tile past the end.
pub const MAX_SIZE: usize = (1 << 31) - (1 << 16);
/// Drivers end a launch that runs too long: amdgpu after two seconds, and Mali after five.
const LAUNCH_SECONDS: f64 = 0.5;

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
    /// The family of a GPU, if it is known.
    pub architecture: Option<&'static Architecture>,
    /// The matrix instructions that kernels may use.
    pub matrix_instructions: Vec<MatrixInstruction>,
    /// The compute capability, where the driver takes PTX.
    pub ptx: Option<Version>,
}

impl Target {
    /// The target that a profile describes.
    pub fn new(profile: &Profile) -> Self {
        let (quirks, architecture) = (Quirks::of(profile), profile.architecture());
        // Mesa says of every GPU that its local memory is global memory, so the table comes first.
        let is_mobile = architecture.map_or(!profile.dedicated_local_memory, |row| row.mobile);
        let style = match profile.kind {
            _ if quirks.loop_limit.is_some() => Style::Phone,
            DeviceKind::Cpu => Style::Cpu,
            _ if is_mobile => Style::Phone,
            _ => Style::Desktop,
        };
        Self {
            profile: profile.clone(),
            quirks,
            style,
            architecture,
            matrix_instructions: profile.matrix_instructions(),
            ptx: (profile.compute_capability).filter(|_| profile.is_on_makers_driver()),
        }
    }

    /// The name under which settings are shipped for devices like this one.
    pub fn family(&self) -> Option<String> {
        match (self.ptx, self.architecture?.name) {
            (Some(Version { major, minor }), _) => Some(format!("nvidia-sm{major}{minor}")),
            (None, name) if self.profile.is_on_makers_driver() => Some(name.into()),
            (None, name) => Some(format!("{name} on {}", self.profile.platform_name)),
        }
    }

    /// The kernel with which a GPU multiplies large matrices, where it uses no matrix units.
    pub fn gemm_default(&self) -> GemmDefault {
        let (sums, items) = (16, 64);
        match (self.architecture, self.style) {
            (Some(row), _) => row.gemm,
            (None, Style::Desktop) => GemmDefault::Tiles(64),
            (None, _) => GemmDefault::Blocks { sums, items },
        }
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

    /// The local memory of one work-group.
    pub fn local_limit(&self) -> u64 {
        let known = self.architecture.and_then(|row| row.local_kib);
        known.map_or(self.profile.local_memory, |kib| kib << 10)
    }

    /// Whether it can run kernels that have this requirement, on inputs of this type.
    pub fn meets(&self, requirement: Requirement, input: Scalar) -> bool {
        match requirement {
            Requirement::Portable => true,
            Requirement::Views => self.image_pixels() > 0,
            Requirement::Images => self.profile.images.is_some(),
            Requirement::Ptx => self.ptx.is_some(),
            Requirement::Matrix(name) => self.matrix_units(input).any(|it| it.name == name),
        }
    }

    /// The most pixels in an image that is a view of a buffer; 0 if it has no such images.
    pub fn image_pixels(&self) -> usize {
        (self.profile.images).map_or(0, |limits| limits.buffer.min(MAX_SIZE))
    }

    /// Whether it is a phone's GPU of a known family.
    pub fn is_mobile(&self) -> bool {
        self.architecture.is_some_and(|row| row.mobile)
    }

    /// Whether it is a phone's GPU whose work-items have the registers for only 16 sums.
    pub fn has_few_registers(&self) -> bool {
        self.is_mobile() && matches!(self.gemm_default(), GemmDefault::Blocks { sums: ..=16, .. })
    }

    /// Whether its matrix units multiply this type at its full precision.
    pub fn has_matrix_units(&self, element: ElementType) -> bool {
        let input = element.scalar();
        input != Scalar::F32 && self.matrix_units(input).next().is_some()
    }

    fn matrix_units(&self, input: Scalar) -> impl Iterator<Item = &MatrixInstruction> {
        (self.matrix_instructions.iter()).filter(move |it| it.inputs.contains(&input.name()))
    }

    /// The most work-items in a one-dimensional work-group.
    pub fn max_items(&self) -> usize {
        let along_x = self.profile.max_work_items.first().copied();
        self.profile.max_work_group.min(along_x.unwrap_or(1))
    }

    /// A cautious estimate of the time that this many arithmetic operations take on a GPU. It is 0
    /// on a CPU, where no watchdog runs.
    pub fn seconds(&self, operations: f64, element: ElementType) -> f64 {
        if self.profile.kind == DeviceKind::Cpu {
            return 0.0;
        }
        let known = self.architecture.map(|row| (row.gflops, row.fast_f64));
        let (gflops, fast_f64) = known.unwrap_or((2.0, false));
        let slow_doubles = element.real() == ElementType::F64 && !fast_f64;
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
