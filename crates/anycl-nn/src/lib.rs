//! Internal to anycl, with no stable API: the operators of neural networks. Use the `anycl` crate.

mod convolution;
mod convolve;
mod im2col;
mod weights;

pub use convolution::Convolution;
pub use convolve::convolve;
pub use im2col::{col2im, im2col};
pub use weights::{Weights, pack_weights, packed_layout};
