//! The operators that a model runs on an OpenCL device, on tensors with strides.
//!
//! Images have the axes image, line, pixel and channel, and their channels are neighbours. Kernels
//! find an element with a 32-bit distance from its tensor's start, so no tensor may span more than
//! [`MAX_SPAN`] elements.

mod attention;
mod dense;
mod direct;
mod geometry;
mod map;
mod matmul;
mod packing;
mod rows;
mod stencil;
mod widen;

use anycl_core::{Alarm, Executor, Result, Tensor};
use anycl_gemm::Planner;

pub use anycl_gemm::Activation;
pub use anycl_kernels::Curve;
pub use anycl_kernels::nn::{Function, Kind, RowOp, StencilOp, Term};
pub use attention::{Attention, Zeros};
pub use dense::Dense;
pub use geometry::{Slide, is_aligned};
pub use map::{Chain, Index, storage};
pub use matmul::batches;
pub use packing::Packing;
pub use rows::Rows;
pub use stencil::Stencil;
pub use widen::Widen;

/// The most elements between the ends of one tensor.
pub const MAX_SPAN: usize = anycl_core::MAX_SIZE;

/// An operator with its settings. Each says what its inputs are.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub enum Operator {
    Map(Chain),
    Rows(Rows),
    Stencil(Stencil),
    Dense(Dense),
    /// The product of two tensors whose layouts [`batches`] accepts.
    MatMul,
    Attention(Attention),
    Widen(Widen),
}

/// One use of an operator.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    /// The planner of an OpenCL device.
    pub planner: &'a Planner,
    /// What it reads. An optional input that is left out is `None`, or is past the end.
    pub inputs: &'a [Option<Tensor>],
    /// What it writes.
    pub output: &'a Tensor,
    /// Where it reports a result that `f16` cannot hold. An index that is out of range adds its
    /// operand's number to the tag.
    pub alarm: Option<Alarm<'a>>,
}

impl<'a> Call<'a> {
    fn executor(&self) -> &'a Executor {
        self.planner.executor().expect("operators run on a device")
    }

    fn optional(&self, position: usize) -> Option<&'a Tensor> {
        self.inputs.get(position)?.as_ref()
    }

    fn input(&self, position: usize) -> &'a Tensor {
        self.optional(position).expect("this input is not optional")
    }
}

impl Operator {
    /// Queues or records it.
    ///
    /// # Safety
    /// The tensors must be the planner's, in aligned buffers, with the types, shapes and strides
    /// that the operator describes. The output must not be empty. It must be the caller's to write,
    /// with no element there twice or in an input.
    pub unsafe fn launch(&self, call: Call<'_>) -> Result<()> {
        // SAFETY: as the caller promises.
        unsafe {
            match self {
                Self::Map(chain) => chain.launch(call),
                Self::Rows(rows) => rows.launch(call),
                Self::Stencil(stencil) => stencil.launch(call),
                Self::Dense(dense) => dense.launch(call),
                Self::Widen(widen) => widen.launch(call),
                Self::MatMul => matmul::launch(call),
                Self::Attention(attention) => attention.launch(call),
            }
        }
    }
}
