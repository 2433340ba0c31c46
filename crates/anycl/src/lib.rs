//! Fast linear algebra on any OpenCL device, or on the host's threads where there is none.
//!
//! ```
//! # fn main() -> anycl::Result<()> {
//! let engine = anycl::Engine::best()?;
//! let a = engine.matrix(2, 3, &[1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0])?;
//! let b = engine.matrix(1, 3, &[1.0f32, 0.0, 2.0])?;
//! let mut c = engine.zeros::<f32>(2, 1)?;
//! engine.gemm(1.0, a.view(), b.view().t(), 0.0, c.view_mut())?;
//! assert_eq!(c.to_vec()?, [7.0, 16.0]);
//! # Ok(()) }
//! ```
//!
//! An [`Engine`] is a device and its queue. A [`Matrix`] is the simple way to hold data there. For
//! offsets, leading dimensions and batches, take a [`View`] of a [`Buffer`] with a [`Layout`]. A
//! [`Tensor`] has any number of axes, and [`Engine::matmul`] multiplies either.
//!
//! Operations are queued and run in order. Reading a result waits for them. Calls that
//! repeat can be [recorded](Engine::record) and replayed. The library never
//! prints: it reports through [`Error`], [`Engine::notes`] and the `tracing` crate.
#![forbid(unsafe_code)]

mod arrays;
mod builder;
pub mod cl;
mod device;
mod engine;
mod folders;
mod host;
mod im2col;
mod level1;
mod level2;
mod level3;
mod map;
mod matrix;
#[cfg(feature = "models")]
mod model;
mod network;
#[cfg(feature = "models")]
mod operators;
mod plan;
mod tensor;
mod tuner;

pub use anycl_core::{
    BandLayout, BandView, Buffer, Complex, DeviceFactor, Diagonal, Element, ElementType, Error,
    ErrorKind, Field, Holds, KernelValue, Layout, Mapped, MappedMut, Number, Output, PackedLayout,
    PackedView, PackedViewMut, Primitive, Recording, Result, ScalarMut, Side, Stored, StoredMut,
    Tensor, Triangle, VectorLayout, VectorView, VectorViewMut, View, ViewMut,
};
pub use anycl_gemm::F32Mode;
#[cfg(feature = "models")]
pub use anycl_graph::{Array, Attribute, Dimension, Port};
pub use anycl_map::{Call, Domain, Input, KernelOutputs, Real};
#[cfg(feature = "models")]
pub use anycl_model::{Difference, LayerTime, Model, Outputs, Place, Placement, Value};
pub use anycl_nn::{Convolution, Weights};
pub use arrays::HostMatrix;
#[cfg(feature = "ndarray")]
pub use arrays::ToNdarray;
pub use builder::EngineBuilder;
pub use device::{DeviceInfo, DeviceKind, devices};
pub use engine::Engine;
pub use half::{bf16, f16};
pub use matrix::Matrix;
#[cfg(feature = "models")]
pub use model::ModelBuilder;
pub use network::OutputStage;
pub use plan::Plan;
pub use tensor::Matmul;
pub use tuner::{Tuned, Tuner};

/// Lets an [`Engine`] run a function on its device.
///
/// The function computes one element from its index, which comes first, and from values and
/// read-only slices. `f::with(..)` binds all but the index, and gives a [`Call`] for
/// [`Engine::map`], [`Engine::sum`] and the like. It stays an ordinary function too.
///
/// ```
/// #[anycl::kernel]
/// fn saxpy(i: usize, a: f32, x: &[f32], y: &[f32]) -> f32 {
///     a * x[i] + y[i]
/// }
///
/// let engine = anycl::Engine::best()?;
/// let (x, y) = (engine.upload(&[1.0, 2.0])?, engine.upload(&[10.0, 20.0])?);
/// assert_eq!(engine.map(0..2, saxpy::with(3.0, &x, &y))?.to_vec()?, [13.0, 26.0]);
/// assert_eq!(saxpy(0, 3.0, &[1.0], &[10.0]), 13.0);
/// # Ok::<(), anycl::Error>(())
/// ```
///
/// Its body may use numbers, tuples, arrays, structs, `match`, loops, iterators, closures and other
/// marked functions. What it may not use is a compile error that says what to write instead.
/// Integers wrap in every build, and where Rust would panic, the engine returns an
/// [`ErrorKind::Fault`]. `docs/rust-kernels.md` has the details.
pub use anycl_macros::kernel;

/// Lets a [`kernel`] use a `Copy` struct whose fields are all [`KernelValue`](trait@KernelValue)s.
pub use anycl_macros::KernelValue;

/// For the expansion of [`kernel`] alone. It may change in any release.
#[doc(hidden)]
pub use anycl_map::__private;

/// Runs the manual's examples.
#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../docs/android.md")]
    struct Android;
    #[doc = include_str!("../docs/blas.md")]
    struct Blas;
    #[doc = include_str!("../docs/getting-started.md")]
    struct GettingStarted;
    #[doc = include_str!("../docs/gpus.md")]
    struct Gpus;
    #[doc = include_str!("../docs/library.md")]
    struct Library;
    #[cfg(feature = "models")]
    #[doc = include_str!("../docs/models.md")]
    struct Models;
    #[cfg(feature = "models")]
    #[doc = include_str!("../docs/networks.md")]
    struct Networks;
    #[doc = include_str!("../docs/opencl-c.md")]
    struct OpenClC;
    #[doc = include_str!("../docs/reliability.md")]
    struct Reliability;
    #[doc = include_str!("../docs/rust-kernels.md")]
    struct RustKernels;
}
