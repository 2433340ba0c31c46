//! im2col and col2im: the patches that a convolution's filters cover, as the columns of a matrix.

mod device;
mod native;

use num_complex::Complex64;

use crate::raw::Raw;
use crate::{Backend, Convolution, Error, Field, Layout, Result, View, ViewMut, widen};

/// About how many elements of the columns one task on a CPU handles, so that they stay in a cache.
const TASK: usize = 1 << 15;

/// A convolution along the height or the width. Every number fits an `int`.
#[derive(Clone, Copy)]
struct Axis {
    size: usize,
    taps: usize,
    outs: usize,
    stride: usize,
    pad: usize,
    dilation: usize,
}

/// A checked call, with something to write.
struct Patches<'a> {
    y: Axis,
    x: Axis,
    flipped: bool,
    image: Raw<'a>,
    columns: Raw<'a>,
    /// The beta of col2im, and `None` for im2col.
    beta: Option<Complex64>,
}

impl Convolution {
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

impl Backend {
    /// Queues a copy of each patch of `image` to a column.
    pub fn im2col<T: Field>(
        &self,
        convolution: &Convolution,
        image: View<'_, T>,
        columns: ViewMut<'_, T>,
    ) -> Result<()> {
        // SAFETY: `columns` is borrowed mutably.
        unsafe { self.patches(convolution, image.raw, columns.0.raw, None) }
    }

    /// Queues the sum of each column into its patch of beta times `image`.
    pub fn col2im<T: Field>(
        &self,
        convolution: &Convolution,
        columns: View<'_, T>,
        beta: T::Factor,
        image: ViewMut<'_, T>,
    ) -> Result<()> {
        // SAFETY: `image` is borrowed mutably.
        unsafe { self.patches(convolution, image.0.raw, columns.raw, Some(widen(beta))) }
    }

    /// # Safety
    /// The output must be the caller's to write, with no element twice or in common with the input.
    unsafe fn patches(
        &self,
        convolution: &Convolution,
        image: Raw<'_>,
        columns: Raw<'_>,
        beta: Option<Complex64>,
    ) -> Result<()> {
        let batch = image.layout.count;
        for (name, view, wanted) in [
            ("the image", image, convolution.input_layout(batch)?),
            (
                "the matrix of columns",
                columns,
                convolution.columns_layout(batch)?,
            ),
        ] {
            self.check_owns(&[(name, view.backend)])?;
            let shape = |layout: Layout| (layout.rows(), layout.cols(), layout.count);
            let (found, (rows, cols, _)) = (view.layout, shape(wanted));
            if shape(found) != shape(wanted) {
                return Err(Error::invalid(format!(
                    "{name} is {found}, but the convolution needs {rows}x{cols} in a batch of {batch}"
                )));
            }
        }
        let (output, input) = match beta {
            Some(_) => (image, ("the matrix of columns", columns)),
            None => (columns, ("the image", image)),
        };
        output.check_apart(&[input])?;
        if output.layout.is_empty() {
            return Ok(());
        }
        let [_, height, width] = convolution.output_shape()?;
        let [y, x] = [(0, height), (1, width)].map(|(axis, outs)| {
            let taps = convolution.kernel[axis];
            // A step that is never taken may be of any size.
            let step = |count, steps: [usize; 2]| if count == 1 { 1 } else { steps[axis] };
            Axis {
                size: convolution.size[axis],
                taps,
                outs,
                stride: step(outs, convolution.stride),
                pad: convolution.padding[axis],
                dilation: step(taps, convolution.dilation),
            }
        });
        let patches = Patches {
            y,
            x,
            flipped: convolution.flipped,
            image,
            columns,
            beta,
        };
        match self.executor() {
            // SAFETY: the shapes agree, and the caller answers for the output.
            Some(executor) => unsafe { device::run(executor, &patches) },
            None => {
                // SAFETY: as above.
                unsafe { native::run(&patches) };
                Ok(())
            }
        }
    }
}

impl Patches<'_> {
    /// The channels in the whole batch.
    fn planes(&self) -> usize {
        self.image.layout.count * self.image.layout.rows()
    }

    /// The height and width of a plane of what is written, or for im2col of each of its taps.
    fn written(&self) -> [usize; 2] {
        [self.y, self.x].map(|axis| match self.beta {
            Some(_) => axis.size,
            None => axis.outs,
        })
    }

    /// How many lines of those planes make a task on a CPU.
    fn run(&self) -> usize {
        (TASK / (self.y.taps * self.x.taps) / self.written()[1]).max(1)
    }
}
