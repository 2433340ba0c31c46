//! Level 1 on the host's threads. It computes in `f64`, and rounds once.

mod elementwise;
mod givens;
mod reduction;
mod vector;

pub(super) use elementwise::{Job, elementwise, omatcopy};
pub(super) use givens::givens;
pub(super) use reduction::reduce;
