//! A convolution's input, seen as an operand of a product.

use anycl_core::Arguments;

/// How B is found in images. Its column is an output pixel of an image, and its depth a tap of a
/// channel. The channels of a group are the rows of a matrix, which the window does not hold.
#[derive(Clone, Copy, Debug)]
pub struct Window {
    /// The height and width of an input image. The pairs below are in the same order.
    pub size: [usize; 2],
    /// The size of a filter.
    pub kernel: [usize; 2],
    /// How far the filters move from one output to the next.
    pub stride: [usize; 2],
    /// The zeros on each side of an image.
    pub padding: [usize; 2],
    /// The distance between a filter's taps.
    pub dilation: [usize; 2],
    /// Whether the filters are turned by 180°.
    pub flipped: bool,
    /// The height and width of an output image.
    pub output: [usize; 2],
    /// The distance between input images.
    pub image: usize,
    /// One past the furthest element of a group, from its first.
    pub end: usize,
}

/// How A is found in channels-last images. Its row is an output pixel of an image, and its depth a
/// channel of a tap.
#[derive(Clone, Copy, Debug)]
pub struct Patches {
    /// The geometry. Its distances are not used.
    pub window: Window,
    /// The channels of one group.
    pub channels: usize,
    /// The distances between images, between lines and between pixels.
    pub strides: [usize; 3],
}

impl Patches {
    /// Adds the `WINDOW_ARGUMENTS` of `window.cl`.
    pub fn push(&self, list: &mut Arguments<'_>) {
        let [image, line, _] = self.strides;
        self.window.push_with(list, [image, line, self.channels]);
    }
}

impl Window {
    /// The output pixels of one image.
    pub fn pixels(&self) -> usize {
        self.output[0] * self.output[1]
    }

    /// The taps of one channel.
    pub fn taps(&self) -> usize {
        self.kernel[0] * self.kernel[1]
    }

    /// Along one axis: where the first tap of the first output lies, and the step between taps.
    fn axis(&self, axis: usize) -> (isize, isize) {
        let Self {
            kernel, padding, ..
        } = *self;
        // The step after a lone tap is unchecked.
        let step = match kernel[axis] {
            1 => 0,
            _ => self.dilation[axis] as isize,
        };
        let start = -(padding[axis] as isize);
        match self.flipped {
            true => (start + (kernel[axis] as isize - 1) * step, -step),
            false => (start, step),
        }
    }

    /// For each of B's columns from `first` on: what one tap reads there, as a distance from the
    /// start of its channel in the first image. It is `None` in the padding.
    pub(crate) fn row(&self, tap: usize, first: usize) -> impl Iterator<Item = Option<usize>> {
        let Self {
            size,
            kernel,
            stride,
            ..
        } = *self;
        let (tap, output) = ([tap / kernel[1], tap % kernel[1]], self.output);
        let [top, left] = [0, 1].map(|x| self.axis(x).0 + tap[x] as isize * self.axis(x).1);
        let (lines, between) = (first / output[1].., self.image);
        lines.flat_map(move |line| {
            let y = (line % output[0] * stride[0]).wrapping_add_signed(top);
            let start = (y < size[0]).then(|| line / output[0] * between + y * size[1]);
            (first.saturating_sub(line * output[1])..output[1]).map(move |col| {
                let x = (col * stride[1]).wrapping_add_signed(left);
                start.filter(|_| x < size[1]).map(|start| start + x)
            })
        })
    }

    /// Adds the `WINDOW_ARGUMENTS` of `window.cl`. A distance that does not fit is never stepped.
    pub(crate) fn push(&self, list: &mut Arguments<'_>) {
        self.push_with(list, [self.image, self.end, self.taps()]);
    }

    fn push_with(&self, list: &mut Arguments<'_>, [image, bound, cycle]: [usize; 3]) {
        let Self {
            size,
            kernel,
            stride,
            ..
        } = *self;
        let [(top, down), (left, across)] = [0, 1].map(|axis| self.axis(axis));
        list.ints(&[size[0], size[1], image, bound, stride[0], stride[1]]);
        for value in [top, left, down, across] {
            list.int(value as i32);
        }
        for divisor in [self.pixels(), self.output[1], cycle, kernel[1]] {
            list.int(divisor as i32).int(magic(divisor as u32) as i32);
        }
    }
}

/// The multiplier with which `QUOTIENT` divides by `divisor` (Granlund and Montgomery, 1994).
fn magic(divisor: u32) -> u32 {
    let (power, divisor) = (u64::from(divisor).next_power_of_two(), u64::from(divisor));
    (((power - divisor) << 32) / divisor + 1) as u32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn multiplying_divides_up_to_the_largest_size() {
        let (most, mut rng) = (i32::MAX as u32, fastrand::Rng::with_seed(1));
        let random = Vec::from_iter((0..2000).map(|_| (rng.u32(..=most) >> rng.u32(..31)).max(1)));
        for by in (1..300).chain([1 << 30, most]).chain(random) {
            let last = most / by * by;
            for x in [0, by - 1, by, last - 1, last, most] {
                let high = ((u64::from(x) * u64::from(magic(by))) >> 32) as u32;
                assert_eq!((high + x) >> (32 - (by - 1).leading_zeros()), x / by);
            }
        }
    }
}
