//! The kernels of network operators. They compute in `f32`, whatever they store.

mod attention;
mod direct;
mod function;
mod map;
mod rows;
mod stencil;
mod widen;

pub use attention::{AttentionKernel, AttentionTeam};
pub use direct::DirectKernel;
pub use function::{Function, Kind};
pub use map::{MapKernel, Operand, Storage, Term, Walk};
pub use rows::{RowOp, RowsKernel};
pub use stencil::{StencilKernel, StencilOp};
pub use widen::WidenKernel;
