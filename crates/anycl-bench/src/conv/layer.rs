//! ResNet-18's convolutions, and each as one product on the host.

use anycl::{Convolution, Element};
use rayon::prelude::*;

use crate::Shape;

/// A convolution of square images by square filters, with padding of half a filter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layer {
    /// Its name in flags and reports.
    pub name: &'static str,
    /// How many layers of the network have this shape.
    pub count: usize,
    /// The channels of the input.
    pub channels: usize,
    /// The side of the input.
    pub side: usize,
    /// The channels of the output.
    pub filters: usize,
    /// The side of a filter.
    pub kernel: usize,
    /// The step from one output to the next.
    pub stride: usize,
}

impl Layer {
    /// The distinct convolutions of ResNet-18 on 224×224 pictures, in its order.
    pub const RESNET18: [Self; 11] = [
        Self::new("conv1", 1, [3, 224, 64, 7, 2]),
        Self::new("layer1", 4, [64, 56, 64, 3, 1]),
        Self::new("layer2-entry", 1, [64, 56, 128, 3, 2]),
        Self::new("layer2-shortcut", 1, [64, 56, 128, 1, 2]),
        Self::new("layer2", 3, [128, 28, 128, 3, 1]),
        Self::new("layer3-entry", 1, [128, 28, 256, 3, 2]),
        Self::new("layer3-shortcut", 1, [128, 28, 256, 1, 2]),
        Self::new("layer3", 3, [256, 14, 256, 3, 1]),
        Self::new("layer4-entry", 1, [256, 14, 512, 3, 2]),
        Self::new("layer4-shortcut", 1, [256, 14, 512, 1, 2]),
        Self::new("layer4", 3, [512, 7, 512, 3, 1]),
    ];

    const fn new(name: &'static str, count: usize, sizes: [usize; 5]) -> Self {
        let [channels, side, filters, kernel, stride] = sizes;
        Self {
            name,
            count,
            channels,
            side,
            filters,
            kernel,
            stride,
        }
    }

    /// The product that a batch amounts to: filters by output pixels by the weights in a filter.
    pub fn shape(&self, batch: usize) -> Shape {
        let depth = self.channels * self.kernel.pow(2);
        Shape::new(
            self.filters,
            self.output_side().pow(2).saturating_mul(batch),
            depth,
        )
    }

    pub(crate) fn padding(&self) -> usize {
        self.kernel / 2
    }

    /// The elements of one input image.
    pub(crate) fn image_len(&self) -> usize {
        self.channels * self.side.pow(2)
    }

    fn output_side(&self) -> usize {
        self.side.div_ceil(self.stride)
    }

    pub(super) fn convolution(&self) -> Convolution {
        let image = [self.channels, self.side, self.side];
        Convolution::new(image, self.filters, [self.kernel; 2])
            .stride([self.stride; 2])
            .padding([self.padding(); 2])
    }

    /// Copies the images' patches into that product's B, which holds zeros.
    pub(super) fn unfold<T: Element>(&self, images: &[T], b: &mut [T]) {
        let (side, outs, kernel) = (self.side, self.output_side(), self.kernel);
        let pixel = |out: usize, tap: usize| {
            let pixel = (out * self.stride + tap).checked_sub(self.padding());
            pixel.filter(|&pixel| pixel < side)
        };
        let cols = self.shape(images.len() / self.image_len()).n;
        b.par_chunks_mut(cols).enumerate().for_each(|(row, to)| {
            let (channel, r, s) = (row / kernel / kernel, row / kernel % kernel, row % kernel);
            for (line, to) in to.chunks_mut(outs).enumerate() {
                let Some(y) = pixel(line % outs, r) else {
                    continue;
                };
                let from = &images[line / outs * self.image_len() + (channel * side + y) * side..];
                for (q, to) in to.iter_mut().enumerate() {
                    *to = pixel(q, s).map_or(*to, |x| from[x]);
                }
            }
        });
    }

    /// Copies the bytes of a batch of output images into the order of that product's C.
    pub(crate) fn gather(&self, batch: usize, images: &[u8], c: &mut [u8]) {
        let plane = c.len() / (batch * self.filters);
        for (at, to) in c.chunks_mut(plane).enumerate() {
            let from = at % batch * self.filters + at / batch;
            to.copy_from_slice(&images[from * plane..][..plane]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The network is known to have 20 convolutions, with 1.81 billion multiplications.
    #[test]
    fn the_layers_add_up_to_the_network() {
        let sum = |of: fn(Shape) -> usize| -> usize {
            let terms = Layer::RESNET18.map(|layer| layer.count * of(layer.shape(1)));
            terms.iter().sum()
        };
        assert_eq!(sum(|_| 1), 20);
        assert_eq!(sum(|Shape { m, n, k }| m * n * k) / 10_000_000, 181);
    }
}
