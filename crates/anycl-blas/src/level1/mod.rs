//! BLAS level 1, and copies of matrices.

mod batch;
mod elementwise;
mod givens;
mod lanes;
mod native;
mod omatcopy;
mod reduction;

pub use batch::axpy_batched;
pub use elementwise::elementwise;
pub use givens::givens;
pub use omatcopy::omatcopy;
pub use reduction::{Extreme, reduce, search};
