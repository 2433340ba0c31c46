//! The kernel that copies, transposes, conjugates and scales matrices.

use std::fmt;

use minijinja::context;

use super::{ElementwiseKernel, Lanes};
use crate::{Generated, Invalid, Source};

/// A copy into a batch of row-major matrices. Each work-group takes a tile.
///
/// Its arguments are the rows, the columns, the flags of an [`ElementwiseKernel`], alpha, and for
/// the source and the output a place, a leading dimension and a stride.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct OmatcopyKernel {
    /// Whether the source is column-major.
    pub transposed: bool,
    /// Whether elements are multiplied by alpha, rather than moved bit for bit.
    pub scaled: bool,
    /// The type and the work-groups.
    pub lanes: Lanes,
}

impl OmatcopyKernel {
    /// The rows and columns of a tile.
    pub fn tile(&self) -> [u32; 2] {
        let Lanes {
            domain,
            solo,
            items,
            ..
        } = self.lanes;
        match (solo, self.transposed) {
            (true, false) => [16, 4096],
            (true, true) => [512, 2 * self.lanes.run()],
            // At most 16 elements for each item, and in all no more than 16 KiB and a little.
            (false, _) => {
                let elements = (16 * items).min((16 << 10) / domain.sum().bytes());
                [1 << (elements.ilog2() / 2); 2].map(|side: u32| side.min(items))
            }
        }
    }
}

impl Generated for OmatcopyKernel {
    fn source(&self) -> Result<Source, Invalid> {
        let Self {
            transposed,
            scaled,
            lanes,
        } = *self;
        let stream = ElementwiseKernel::STREAM;
        let values = context! { transposed, scaled, stream, tile => self.tile() };
        let template = include_str!("../../templates/level1/omatcopy.cl");
        lanes.render(template, "anycl_omatcopy", !scaled, values)
    }

    fn items(&self) -> u32 {
        self.lanes.items
    }
}

impl fmt::Display for OmatcopyKernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scaled = if self.scaled { "scaled " } else { "" };
        let name = if self.transposed { "transpose" } else { "copy" };
        write!(f, "{scaled}{name} ({})", self.lanes)
    }
}
