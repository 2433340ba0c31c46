//! Internal to anycl, with no stable API: generates OpenCL C kernels.
//!
//! A typed configuration goes in; source text and launch geometry come out. This crate checks
//! that a configuration describes a correct kernel. Whether a device can run that kernel is
//! for the planner to judge, from its [`Footprint`].
#![forbid(unsafe_code)]

mod copy;
mod domain;
mod family;
mod form;
mod generated;
mod im2col;
mod image;
mod kernel;
pub mod level1;
mod level2;
mod level3;
pub mod nn;
mod ptx;
mod render;
mod scalars;
mod setting;
mod strided;
mod table;

pub use copy::{Convert, CopyKernel};
pub use domain::Domain;
pub use family::{Family, Footprint, Invalid, Memory, Requirement};
pub use form::{Access, Curve, Form, Major, Math, Scalar};
pub use generated::Generated;
pub use im2col::Im2colKernel;
pub use image::ImageKernel;
pub use kernel::{KernelSpec, ReduceKernel, Source};
pub use level2::{Level2Job, Level2Kernel, Level2Team};
pub use level3::{Level3Kernel, Level3Step};
pub use ptx::PtxEdit;
pub use setting::{
    Blocked, Coop, Gemv, Mma, Mobile, Packed, Params, Repack, Schedule, Setting, Tiled, Wgmma,
};
pub use strided::StridedCopyKernel;
pub use table::TableKernel;
