//! im2col and col2im: the patches that a convolution's filters cover, as the columns of a matrix.

mod device;
mod native;
mod patches;

use anycl_core::{Complex64, Error, Layout, Result, Stream, TensorMut, TensorRef};
use patches::{Axis, Patches};

use crate::Convolution;

/// Queues a copy of each patch of `image` to a column.
pub fn im2col(
    stream: &Stream,
    convolution: &Convolution,
    image: TensorRef<'_>,
    columns: TensorMut<'_>,
) -> Result<()> {
    // SAFETY: `columns` is an output.
    unsafe { run(stream, convolution, [image, *columns], None) }
}

/// Queues the sum of each column into its patch of beta times `image`.
pub fn col2im(
    stream: &Stream,
    convolution: &Convolution,
    columns: TensorRef<'_>,
    beta: Complex64,
    image: TensorMut<'_>,
) -> Result<()> {
    // SAFETY: `image` is an output.
    unsafe { run(stream, convolution, [*image, columns], Some(beta)) }
}

/// # Safety
/// The output must be the caller's to write, with no element twice or in common with the input.
unsafe fn run(
    stream: &Stream,
    convolution: &Convolution,
    [image, columns]: [TensorRef<'_>; 2],
    beta: Option<Complex64>,
) -> Result<()> {
    assert_eq!(image.element, columns.element);
    let batch = image.layout.count;
    for (name, view, wanted) in [
        ("the image", image, convolution.input_layout(batch)?),
        (
            "the matrix of columns",
            columns,
            convolution.columns_layout(batch)?,
        ),
    ] {
        view.check(name, stream)?;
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
    output.check_inputs(&[input])?;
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
    // SAFETY: the shapes agree, the caller answers for the output, and the job borrows only these.
    unsafe {
        match stream.executor() {
            Some(executor) => device::run(executor, &patches),
            None => stream.run(&[image.access(), columns.access()], patches, native::run),
        }
    }
}
