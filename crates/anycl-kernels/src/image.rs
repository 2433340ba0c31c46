//! The kernel that copies an operand into a two-dimensional image.

use minijinja::context;

use crate::{Footprint, Invalid, Scalar, Source, render};

/// A copy from a buffer to an image whose pixels each hold four neighbouring elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ImageKernel {
    /// The type of the elements, `f16` or `f32`.
    pub input: Scalar,
    /// Whether offsets are 64 bits wide rather than 32.
    pub wide: bool,
}

impl ImageKernel {
    pub(crate) const FOOTPRINT: Footprint = Footprint {
        tile: [1; 3],
        items: 64,
        local_bytes: 0,
        registers: 16,
    };

    pub(crate) fn source(self) -> Result<Source, Invalid> {
        let Self { input, wide } = self;
        let values = context! { input, output => input, wide, widths => [1] };
        render::kernel("image.cl", "anycl_to_image", values)
    }
}
