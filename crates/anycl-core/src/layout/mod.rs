//! Where the elements of a vector, a matrix or a tensor lie in a buffer. Numbers count elements.

mod band;
mod extent;
mod lines;
mod matrix;
pub mod overlap;
mod packed;
mod structure;
mod tensor;
mod vector;

pub use band::BandLayout;
pub use extent::Extent;
pub use lines::Lines;
pub use matrix::Layout;
pub use packed::PackedLayout;
pub use structure::{Diagonal, Side, Triangle};
pub use tensor::{Axis, TensorLayout, merge_axes};
pub use vector::VectorLayout;
