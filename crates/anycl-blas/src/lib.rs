//! Internal to anycl, with no stable API: BLAS levels 1 to 3. Use the `anycl` crate.
//!
//! Each routine is a function of tensors whose types are values. It checks its arguments once, and
//! then gives launches, or a job for native threads, to the stream. The operands of a call have one
//! element type unless a function says otherwise; any other mix is a bug in its caller, and panics.

pub mod host;
mod level1;
mod level2;
mod level3;
mod matmul;
mod table;

pub use anycl_kernels::level1::{Elementwise, Reduction};
pub use level1::{Extreme, axpy_batched, elementwise, givens, omatcopy, reduce, search};
pub use level2::{Symmetry, gemv, rank_update, trmv, trsv};
pub use level3::{StoredTriangle, TriangularOp, gemm, gemm_batched, symm, syrk, trmm_or_trsm};
pub use matmul::matmul;
