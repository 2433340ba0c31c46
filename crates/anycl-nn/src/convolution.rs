//! The geometry of a two-dimensional convolution.

use anycl_core::{Error, Layout, MAX_SIZE, Result};

/// The shapes of a two-dimensional convolution. Pairs are a height and then a width.
///
/// Images are in NCHW order, so a batch of them is a batch of row-major matrices, with a row for
/// each channel and a column for each pixel. Weights are one matrix, with a row for each filter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Convolution {
    pub(crate) channels: usize,
    pub(crate) size: [usize; 2],
    pub(crate) filters: usize,
    pub(crate) kernel: [usize; 2],
    pub(crate) stride: [usize; 2],
    pub(crate) padding: [usize; 2],
    pub(crate) dilation: [usize; 2],
    pub(crate) groups: usize,
    pub(crate) flipped: bool,
}

impl Convolution {
    /// For images of `[channels, height, width]`, with this many filters of this size. It has a
    /// stride and a dilation of 1, no padding and one group.
    pub const fn new(image: [usize; 3], filters: usize, kernel: [usize; 2]) -> Self {
        Self {
            channels: image[0],
            size: [image[1], image[2]],
            filters,
            kernel,
            stride: [1; 2],
            padding: [0; 2],
            dilation: [1; 2],
            groups: 1,
            flipped: false,
        }
    }

    /// Moves the filters this far from one output to the next.
    #[must_use]
    pub const fn stride(self, stride: [usize; 2]) -> Self {
        Self { stride, ..self }
    }

    /// Reads this many zeros on each side of an image.
    #[must_use]
    pub const fn padding(self, padding: [usize; 2]) -> Self {
        Self { padding, ..self }
    }

    /// Sets a filter's taps this far apart.
    #[must_use]
    pub const fn dilation(self, dilation: [usize; 2]) -> Self {
        Self { dilation, ..self }
    }

    /// Cuts the channels and the filters into this many groups, and lets each filter read only its
    /// own group. With one channel in each, the convolution is depthwise.
    #[must_use]
    pub const fn groups(self, groups: usize) -> Self {
        Self { groups, ..self }
    }

    /// Turns the filters by 180°, as mathematics does. Neural networks do not.
    #[must_use]
    pub const fn flipped(self) -> Self {
        let flipped = true;
        Self { flipped, ..self }
    }

    /// The channels, height and width of an output image. Like every use of a convolution, it
    /// fails if the sizes do not agree.
    pub fn output_shape(&self) -> Result<[usize; 3]> {
        let refuse = |why: String| Err(Error::invalid(format!("the convolution {why}")));
        for (name, pair) in [
            ("kernel size", self.kernel),
            ("stride", self.stride),
            ("dilation", self.dilation),
        ] {
            if pair.contains(&0) {
                return refuse(format!("has a {name} of {pair:?}; the least is 1"));
            }
        }
        let (channels, filters, groups) = (self.channels, self.filters, self.groups);
        if groups == 0 || channels % groups != 0 || filters % groups != 0 {
            return refuse(format!(
                "cannot share {channels} channels and {filters} filters among {groups} groups"
            ));
        }
        let padded = [0, 1].map(|x| self.size[x].saturating_add(self.padding[x].saturating_mul(2)));
        let reach = [0, 1].map(|x| (self.kernel[x] - 1).saturating_mul(self.dilation[x]));
        let reach = reach.map(|x| x.saturating_add(1));
        if reach[0] > padded[0] || reach[1] > padded[1] {
            return refuse(format!(
                "has filters that span {reach:?}, on images that are only {padded:?} with padding"
            ));
        }
        let output = [0, 1].map(|x| (padded[x] - reach[x]) / self.stride[x] + 1);
        let area = |[height, width]: [usize; 2]| height.saturating_mul(width);
        let depth = channels.max(1).saturating_mul(area(self.kernel));
        let sizes = [area(self.size), area(output), depth, filters];
        if sizes.iter().chain(&padded).any(|&size| size > MAX_SIZE) {
            return refuse(format!("has a size of more than {MAX_SIZE}"));
        }
        Ok([filters, output[0], output[1]])
    }

    /// Where `batch` input images lie in a buffer with no gaps.
    pub fn input_layout(&self, batch: usize) -> Result<Layout> {
        self.output_shape()?;
        Ok(images(batch, self.channels, self.size))
    }

    /// Where `batch` output images lie in a buffer with no gaps.
    pub fn output_layout(&self, batch: usize) -> Result<Layout> {
        let [filters, height, width] = self.output_shape()?;
        Ok(images(batch, filters, [height, width]))
    }

    /// Where the weights lie in a buffer with no gaps: by filter, then by channel of its group,
    /// then by row and column of the kernel.
    pub fn weights_layout(&self) -> Result<Layout> {
        self.output_shape()?;
        let depth = self.channels / self.groups * self.kernel[0] * self.kernel[1];
        Ok(Layout::row_major(self.filters, depth))
    }

    /// Where the columns that im2col makes of `batch` images lie in a buffer with no gaps. Each
    /// image has a matrix, with a column for each output pixel, and rows by channel and then by row
    /// and column of the kernel.
    pub fn columns_layout(&self, batch: usize) -> Result<Layout> {
        let [_, height, width] = self.output_shape()?;
        let (rows, cols) = (
            self.channels * self.kernel[0] * self.kernel[1],
            height * width,
        );
        Ok(Layout::row_major(rows, cols).batch(batch, rows.saturating_mul(cols)))
    }
}

fn images(batch: usize, channels: usize, [height, width]: [usize; 2]) -> Layout {
    let pixels = height * width;
    Layout::row_major(channels, pixels).batch(batch, channels.saturating_mul(pixels))
}
