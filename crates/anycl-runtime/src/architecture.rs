//! The table of GPUs: how each is recognised, and what its driver does not say of it.
//!
//! Only Hopper was measured. The comment above each row says where its values came from: "CLBlast"
//! is that library's database of tuning results, and "TFLite" and "MNN" are those libraries' source.

use std::ops::Range;

use crate::matrix_units::*;
use crate::{DeviceKind, Profile};

/// A maker of GPUs.
#[derive(Debug, PartialEq, Eq)]
pub struct Maker {
    /// Its name.
    pub name: &'static str,
    /// Its number in `CL_DEVICE_VENDOR_ID`.
    id: u32,
    /// How the platform's name begins on its own driver.
    platform: &'static str,
}

/// The kernel that multiplies large matrices without matrix units.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GemmDefault {
    /// Tiles in local memory, with at most this many sums for each work-item.
    Tiles(u32),
    /// Blocks in registers, with no local memory.
    Blocks {
        /// The sums of each work-item.
        sums: u32,
        /// The work-items in a work-group.
        items: u32,
    },
}

/// A family of GPUs that share their defaults.
#[derive(Debug, PartialEq)]
pub struct Architecture {
    /// Its name. That of a row for the rest of a maker's GPUs begins the names of the others.
    pub name: &'static str,
    /// Its maker.
    pub maker: &'static Maker,
    /// Lower-case texts, joined by `|`, of which one starts a word in the device's name or version.
    /// With none, the maker's number decides.
    marks: &'static str,
    /// Ten times the compute capabilities that it has on NVIDIA's driver.
    capability: Option<Range<u32>>,
    /// Whether it is made for phones, so that its local memory is slow whatever it reports.
    pub mobile: bool,
    /// Its kernel for products.
    pub gemm: GemmDefault,
    /// Whether it reads faster through images than from buffers.
    pub prefers_images: bool,
    /// The local memory of a work-group in KiB, where it is more than the driver reports.
    pub local_kib: Option<u64>,
    /// About a quarter of the peak of one compute unit in its slowest device, in `f32`.
    pub gflops: f64,
    /// Whether `f64` is about as fast.
    pub fast_f64: bool,
    /// The launches after which its queue is flushed, so that the GPU does not wait for the host.
    pub flush_interval: Option<usize>,
    matrix_units: &'static [MatrixInstruction],
}

const fn maker(name: &'static str, id: u32, platform: &'static str) -> Maker {
    Maker { name, id, platform }
}

const fn blocks(sums: u32, items: u32) -> GemmDefault {
    GemmDefault::Blocks { sums, items }
}

const fn desktop(maker: &'static Maker, gemm: GemmDefault, gflops: f64) -> Architecture {
    Architecture {
        name: "",
        maker,
        marks: "",
        capability: None,
        mobile: false,
        gemm,
        prefers_images: false,
        local_kib: None,
        gflops,
        fast_f64: false,
        flush_interval: None,
        matrix_units: &[],
    }
}

const fn phone(maker: &'static Maker, gemm: GemmDefault, flush: Option<usize>) -> Architecture {
    Architecture {
        mobile: true,
        flush_interval: flush,
        ..desktop(maker, gemm, 2.0)
    }
}

#[rustfmt::skip]
static TABLE: &[Architecture] = {
    use Architecture as Row;
    use GemmDefault::Tiles;
    const NVIDIA: Row = desktop(&maker("NVIDIA", 0x10de, "NVIDIA"), Tiles(128), 32.0);
    const AMD: Row = desktop(&maker("AMD", 0x1002, "AMD"), Tiles(64), 16.0);
    const INTEL: Row = desktop(&maker("Intel", 0x8086, "Intel"), blocks(32, 64), 2.0);
    const APPLE: Row = desktop(&maker("Apple", 0x0102_7f00, "Apple"), Tiles(8), 2.0);
    // TFLite and MNN both read images on Adreno and PowerVR. On Mali, MNN reads buffers.
    const ADRENO: Row = Row { prefers_images: true, ..phone(&maker("Qualcomm", 0x5143, "QUALCOMM"), blocks(32, 128), None) };
    const MALI: Row = phone(&maker("Arm", 0x13b5, "ARM"), blocks(16, 64), Some(24));
    const POWERVR: Row = Row { prefers_images: true, ..phone(&maker("Imagination", 0x1010, "PowerVR"), blocks(16, 64), Some(16)) };
    const VIVANTE: Row = phone(&maker("VeriSilicon", 0x0056_4956, "Vivante"), blocks(16, 64), None);
    const VIDEOCORE: Row = phone(&maker("Broadcom", 0x14e4, "OpenCL for the Raspberry"), blocks(16, 64), None);
    const AMPERE: &[MatrixInstruction] = &[MMA_K8, MMA, MMA_TF32];
    const AMPERE_F64: &[MatrixInstruction] = &[MMA_K8, MMA, MMA_TF32, MMA_F64];
    const BLACKWELL: &[MatrixInstruction] = &[MMA_K8, MMA, MMA_TF32, MMA_F64, MMA_F64_M16];
    const HOPPER: &[MatrixInstruction] = &[MMA_K8, MMA, MMA_TF32, MMA_F64, MMA_F64_M16, WGMMA, WGMMA_TF32];
    &[
        // Measured on an H200. NVIDIA gives a work-item up to 255 registers. Its driver reports 48 KiB
        // of local memory, but lets a static array use all that the hardware has.
        Row { name: "nvidia-hopper", capability: Some(90..91), local_kib: Some(227), gflops: 100.0, fast_f64: true, matrix_units: HOPPER, ..NVIDIA },
        // The sizes are those of the CUDA programming guide. Consumer GPUs gain nothing from f64 matrix units.
        Row { name: "nvidia-blackwell", capability: Some(100..120), local_kib: Some(227), matrix_units: BLACKWELL, ..NVIDIA },
        Row { name: "nvidia-ampere", capability: Some(80..81), local_kib: Some(163), matrix_units: AMPERE_F64, ..NVIDIA },
        Row { name: "nvidia-orin", capability: Some(87..88), local_kib: Some(163), matrix_units: AMPERE_F64, ..NVIDIA },
        Row { name: "nvidia-rtx", capability: Some(81..u32::MAX), local_kib: Some(99), matrix_units: AMPERE, ..NVIDIA },
        // These accept Turing's matrix instruction, but have no units for it.
        Row { name: "nvidia-gtx16", capability: Some(75..76), marks: "gtx 16|mx4|mx5|t400|t5|t600|t1000|t1200|t2000", ..NVIDIA },
        Row { name: "nvidia-turing", capability: Some(75..76), matrix_units: &[MMA_K8], ..NVIDIA },
        Row { name: "nvidia-older", capability: Some(0..80), ..NVIDIA },
        // CLBlast: 33 of 39 AMD GPUs are best with local memory. ROCm names the chip's target, and Mesa its code name.
        Row { name: "amd-rdna4", marks: "gfx120|navi4", matrix_units: &[WMMA_GFX12], ..AMD },
        Row { name: "amd-rdna3", marks: "gfx11|navi3|phoenix|strix", matrix_units: &[WMMA_GFX11], ..AMD },
        Row { name: "amd-rdna1-2", marks: "gfx10|navi1|navi2|rembrandt|raphael|vangogh", ..AMD },
        Row { name: "amd-gcn", marks: "gfx8|gfx9|polaris|ellesmere|baffin|fiji|tonga|vega|raven|renoir", ..AMD },
        // CLBlast: 10 of 18 Intel GPUs are best with no local memory, and both Arcs with 4 by 8 sums.
        Row { name: "intel-arc", marks: "arc(tm)|dg2|bmg|data center gpu", matrix_units: &[DPAS_8, DPAS_16], ..INTEL },
        // CLBlast: an M1 is best with no local memory, and an M2 Max with tiles of 32 by 32.
        Row { name: "apple-m1", marks: "apple m1", gemm: blocks(16, 64), ..APPLE },
        Row { name: "apple", marks: "apple m", ..APPLE },
        // CLBlast: 14 of 15 Adrenos are best with at least 32 sums, and 13 with 128 work-items. TFLite
        // flushes up to the 630. Mesa names an Adreno 740 `FD740`.
        Row { name: "adreno-630", flush_interval: Some(16), marks: "adreno(tm) 3|adreno(tm) 4|adreno(tm) 5|adreno(tm) 60|adreno(tm) 61|adreno(tm) 62|adreno(tm) 630|fd3|fd4|fd5|fd60|fd61|fd62|fd630", ..ADRENO },
        Row { name: "adreno", marks: "adreno|qualcomm|fd6|fd7|fd8", ..ADRENO },
        // CLBlast: 4 of 6 Malis are best with at least 32 sums. But a work-item has only 64 registers,
        // and Mesa's compiler spills with more than 16 sums. TFLite flushes every 24 launches.
        Row { name: "mali-midgard", marks: "mali-t|mali t", ..MALI },
        Row { name: "mali", marks: "mali|immortalis", ..MALI },
        // TFLite flushes a PowerVR every 4 or 16 launches. Nothing is known of these three's best blocks.
        Row { name: "powervr", marks: "powervr", ..POWERVR },
        Row { name: "vivante", marks: "vivante", ..VIVANTE },
        Row { name: "videocore", marks: "videocore|v3d", ..VIDEOCORE },
        // The rest of each maker's GPUs. NVIDIA's are here only on another's driver, which may not raise their clocks.
        Row { name: "nvidia", gemm: Tiles(64), gflops: 2.0, ..NVIDIA },
        Row { name: "amd", ..AMD },
        Row { name: "intel", matrix_units: &[DPAS_8, DPAS_16], ..INTEL },
    ]
};

impl Architecture {
    fn describes(&self, profile: &Profile, words: &str) -> bool {
        let capability = profile.compute_capability;
        let capability = capability.filter(|_| self.is_on_own_driver(profile));
        let has_capability = self.capability.as_ref().is_none_or(|range| {
            capability.is_some_and(|it| range.contains(&(10 * it.major + it.minor)))
        });
        let starts_word = |(at, _): (usize, &str)| !words[..at].ends_with(char::is_alphanumeric);
        let has_mark = |mark| words.match_indices(mark).any(starts_word);
        let is_named = match self.marks {
            "" => profile.vendor_id == self.maker.id,
            marks => marks.split('|').any(has_mark),
        };
        has_capability && is_named
    }

    fn is_on_own_driver(&self, profile: &Profile) -> bool {
        profile.platform_name.starts_with(self.maker.platform)
    }
}

impl Profile {
    /// The family of a GPU, if it is known.
    pub fn architecture(&self) -> Option<&'static Architecture> {
        let words = format!("{} {}", self.name, self.device_version_text).to_lowercase();
        let mut rows = TABLE.iter().filter(|_| self.kind == DeviceKind::Gpu);
        rows.find(|row| row.describes(self, &words))
    }

    /// Whether it is a known GPU on its own maker's driver, rather than on Mesa or PoCL.
    pub fn is_on_makers_driver(&self) -> bool {
        (self.architecture()).is_some_and(|row| row.is_on_own_driver(self))
    }

    /// Whether this may be the GPU that `other` offers through its maker's driver.
    pub(crate) fn stands_in_for(&self, other: &Self) -> bool {
        let rows = self.architecture().zip(other.architecture());
        rows.is_some_and(|(ours, theirs)| theirs.name.starts_with(ours.name))
            && other.is_on_makers_driver()
            && !self.is_on_makers_driver()
    }

    /// The matrix instructions that kernels may use. Only the makers' compilers have them.
    pub fn matrix_instructions(&self) -> Vec<MatrixInstruction> {
        let row = self.architecture().filter(|row| row.is_on_own_driver(self));
        let all = row.iter().flat_map(|row| row.matrix_units);
        all.copied().filter(|it| it.is_offered(self)).collect()
    }
}
