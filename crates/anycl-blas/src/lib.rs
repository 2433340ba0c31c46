//! Internal to anycl, with no stable API: plans and runs linear algebra. Use the `anycl` crate.
//!
//! Every product takes one way through:
//!
//! ```text
//! views -> Problem -> + Target + Tuning -> Plan -> Executor
//! ```
//!
//! A [`View`] checks that its [`Layout`] lies inside its buffer, and a [`ViewMut`] that no element
//! appears twice. A [`Problem`] checks that shapes agree. Planning is pure, and checks that a
//! kernel fits the device. The executor checks each kernel against the host before its first use.

mod aliasing;
mod backend;
mod buffer;
mod convolution;
mod convolve;
mod element;
mod error;
mod executor;
mod field;
pub mod host;
mod im2col;
mod layout;
mod level1;
mod level2;
mod level3;
mod native;
pub mod overlap;
mod plan;
mod problem;
mod raw;
mod scalar;
mod stage;
mod storage;
mod structure;
mod transfer;
pub mod tuning;
mod vector;
mod view;
mod weights;
mod window;
mod workspace;

pub use aliasing::Footprint;
pub use backend::{Backend, Method};
pub use buffer::{Buffer, Mapped, MappedMut, Memory, MemoryMut};
pub use convolution::Convolution;
pub use element::{Element, ElementType, F32Mode, Holds, Number, Output, Primitive};
pub use error::{Error, ErrorKind, Result, error, recast};
pub use field::{Field, narrow, widen};
pub use layout::Layout;
pub use level1::Extreme;
pub use level2::Symmetry;
pub use level3::{Applied, Half};
pub use num_complex::{Complex, Complex32, Complex64};
pub use plan::{Candidate, Class, Origin, Plan, Summary, Target, candidates};
pub use problem::Problem;
pub use scalar::ScalarMut;
pub use stage::OutputStage;
pub use storage::{
    BandLayout, BandView, PackedLayout, PackedView, PackedViewMut, Stored, StoredMut,
};
pub use structure::{Diagonal, Side, Triangle};
pub use vector::{VectorLayout, VectorView, VectorViewMut};
pub use view::{View, ViewMut};
pub use weights::{Weights, packed_layout};
