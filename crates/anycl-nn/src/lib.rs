//! Internal to anycl, with no stable API: the operators of neural networks. Use the `anycl` crate.
//!
//! [`convolve`] takes images in planes, on any engine. The [`operators`] are what models run on an
//! OpenCL device.

mod convolution;
mod convolve;
mod im2col;
pub mod operators;
mod weights;

pub use convolution::Convolution;
pub use convolve::convolve;
pub use im2col::{col2im, im2col};
pub use weights::{Weights, pack_weights, packed_layout};
