//! The matrix instructions that anycl has kernels for.

use serde::Serialize;

use crate::Profile;

/// An instruction with which the work-items of a sub-group together add A·B to C.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct MatrixInstruction {
    /// The name by which a kernel family asks for it.
    pub name: &'static str,
    /// The types that A and B may have. `f32` is multiplied as TF32.
    pub inputs: &'static [&'static str],
    /// The type of C.
    pub sum: &'static str,
    /// M, N and K.
    pub shape: [u32; 3],
    /// The size of a sub-group, which must be the smallest that the device has.
    pub lanes: u32,
    #[serde(skip)]
    needs: Needs,
}

/// What a driver must have for an instruction of its hardware to be usable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Needs {
    Nothing,
    Extension(&'static str),
    /// This major version, or a later one.
    Driver(u32),
}

impl MatrixInstruction {
    /// Whether the maker's driver offers it, on hardware that may have it.
    pub(crate) fn is_offered(&self, profile: &Profile) -> bool {
        let lanes = profile.sub_group_sizes.iter().copied().min();
        let is_known = match self.needs {
            Needs::Nothing => true,
            Needs::Extension(name) => profile.has_extension(name) && lanes.is_some(),
            Needs::Driver(least) => profile.driver_major() >= Some(least),
        };
        is_known && lanes.is_none_or(|lanes| lanes == self.lanes)
    }
}

macro_rules! instructions {
    ($($id:ident: $name:literal $inputs:tt $sum:literal $shape:tt $lanes:literal $needs:expr;)*) => {$(
        pub(crate) const $id: MatrixInstruction = MatrixInstruction {
            name: $name, inputs: &$inputs, sum: $sum, shape: $shape, lanes: $lanes, needs: $needs,
        };
    )*};
}

const XMX: Needs = Needs::Extension("cl_intel_subgroup_matrix_multiply_accumulate");
/// The first of NVIDIA's drivers whose PTX has every instruction that the `wgmma` kernels use.
const HOPPER: Needs = Needs::Driver(560);

instructions! {
    MMA_K8:       "mma.k8"     ["f16"]         "f32" [16, 8, 8]    32 Needs::Nothing;
    MMA:          "mma"        ["f16", "bf16"] "f32" [16, 8, 16]   32 Needs::Nothing;
    MMA_TF32:     "mma"        ["f32"]         "f32" [16, 8, 8]    32 Needs::Nothing;
    MMA_F64:      "mma"        ["f64"]         "f64" [8, 8, 4]     32 Needs::Nothing;
    MMA_F64_M16:  "mma.m16"    ["f64"]         "f64" [16, 8, 16]   32 Needs::Nothing;
    WGMMA:        "wgmma"      ["f16", "bf16"] "f32" [64, 256, 16] 32 HOPPER;
    WGMMA_TF32:   "wgmma"      ["f32"]         "f32" [64, 256, 8]  32 HOPPER;
    DPAS_8:       "dpas.8"     ["f16", "bf16"] "f32" [8, 8, 16]    8  XMX;
    DPAS_16:      "dpas.16"    ["f16", "bf16"] "f32" [8, 16, 16]   16 XMX;
    WMMA_GFX11:   "wmma.gfx11" ["f16", "bf16"] "f32" [16, 16, 16]  32 Needs::Nothing;
    WMMA_GFX12:   "wmma.gfx12" ["f16", "bf16"] "f32" [16, 16, 16]  32 Needs::Nothing;
}
