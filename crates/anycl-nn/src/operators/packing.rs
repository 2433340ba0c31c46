//! The order in which a device reads a layer's weights fastest.

use anycl_core::{Axis, ElementType, Layout, Target, TensorLayout};

use super::geometry::is_solo;

/// Every vector that a kernel loads divides this many elements.
const LONGEST_VECTOR: usize = 16;
/// The vectors of filters in a CPU's tile.
pub(super) const STRIP_VECTORS: usize = 2;

/// Where each weight lies in a buffer that is made for one layer. It does not depend on the sizes of
/// the layer's input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Packing {
    pub(super) format: Format,
    pub(super) groups: usize,
    /// The filters in one group.
    pub(super) filters: usize,
    /// The weights in one filter.
    pub(super) depth: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Format {
    /// Strips of vectors of this width, as `direct.cl` describes.
    Strips(usize),
    /// The B of a product for each group.
    Matrices(Layout),
}

impl Packing {
    /// The packing for this many groups of filters, each `depth` long.
    pub fn new(
        target: &Target,
        element: ElementType,
        [groups, filters, depth]: [usize; 3],
    ) -> Self {
        let format = if is_solo(target) {
            let widths = [target.vector_width() as usize, 4];
            Format::Strips(
                widths
                    .into_iter()
                    .find(|&width| width <= filters)
                    .unwrap_or(1),
            )
        } else {
            // Matrix units read B along K, and all other kernels along N.
            let matrix = match target.has_matrix_units(element) {
                true => Layout::col_major(depth, filters),
                false => Layout::row_major(depth, filters),
            };
            let leading = matrix.length.next_multiple_of(LONGEST_VECTOR);
            Format::Matrices(
                matrix
                    .leading(leading)
                    .batch(groups, matrix.lines * leading),
            )
        };
        Self {
            format,
            groups,
            filters,
            depth,
        }
    }

    /// The elements of the buffer.
    pub fn elements(&self) -> usize {
        match self.format {
            Format::Strips(width) => {
                self.groups * self.depth * self.filters.next_multiple_of(STRIP_VECTORS * width)
            }
            Format::Matrices(matrices) => self.groups * matrices.lines * matrices.leading,
        }
    }

    /// The copies that fill the buffer, each from a layout to a layout.
    ///
    /// The first two axes of `weights` are the group and the filter. Each further axis has its
    /// stride along the depth in `steps`. A place that no copy fills may hold anything, unless it is
    /// within a filter's depth, where it must hold 0.
    pub fn copies(&self, weights: &TensorLayout, steps: &[usize]) -> Vec<[TensorLayout; 2]> {
        // Copies `count` blocks of `size` filters, from filter `first` on. The strides are those
        // between blocks, between their filters, and along the depth.
        let copy = |[first, count, size]: [usize; 3],
                    offset: usize,
                    [block, filter, depth]: [usize; 3]| {
            let mut from = weights.clone().narrow(1, first..first + size);
            from.axes
                .insert(1, Axis::new(count, weights.axes[1].stride * size as isize));
            let strides = [self.elements() / self.groups, block, filter].into_iter();
            let strides = strides.chain(steps.iter().map(|step| step * depth));
            let axes = from
                .axes
                .iter()
                .zip(strides)
                .map(|(axis, stride)| Axis::new(axis.size, stride as isize));
            let to = TensorLayout {
                offset,
                axes: axes.collect(),
            };
            [from, to]
        };
        match self.format {
            Format::Matrices(matrices) => {
                let (down, across) = matrices.strides();
                vec![copy([0, 1, self.filters], 0, [0, across, down])]
            }
            Format::Strips(width) => {
                let strip = STRIP_VECTORS * width;
                let (whole, strides) = (self.filters / strip, [strip * self.depth, 1, strip]);
                let rest = (whole * strip..self.filters).step_by(width).map(|filter| {
                    let offset = whole * strides[0] + filter % strip;
                    copy(
                        [filter.min(self.filters - width), 1, width],
                        offset,
                        strides,
                    )
                });
                (whole > 0)
                    .then(|| copy([0, whole, strip], 0, strides))
                    .into_iter()
                    .chain(rest)
                    .collect()
            }
        }
    }
}
