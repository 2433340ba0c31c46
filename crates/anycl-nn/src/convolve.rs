//! Convolution as a product: a row of C for each filter, and a column for each pixel of each image.

use anycl_core::layout::overlap;
use anycl_core::{Error, Layout, MAX_SIZE, Result, Stream, TensorMut, TensorRef, cut};
use anycl_gemm::{Epilogue, Images, Planner, Product, Window};

use crate::Convolution;

/// Kernels find a pixel with a 32-bit offset.
const MAX_SPAN: usize = u32::MAX as usize;

/// Queues a convolution, through an epilogue that was made for its output. The types are those of a
/// real product.
pub fn convolve(
    planner: &Planner,
    convolution: &Convolution,
    [weights, input]: [TensorRef<'_>; 2],
    epilogue: Epilogue<'_>,
    output: TensorMut<'_>,
) -> Result<()> {
    check(planner, convolution, [weights, input, *output])?;
    epilogue.assert_suits(&output);
    let (from, to) = (input.layout, output.layout);
    if to.is_empty() {
        return Ok(());
    }
    let Convolution {
        size,
        kernel,
        stride,
        padding,
        dilation,
        flipped,
        groups,
        ..
    } = *convolution;
    let [_, height, width] = convolution.output_shape()?;
    let (image, step) = (from.batch_stride(), to.batch_stride());
    let span = overlap::span(&grouped(&from, 0, groups).item(0)).len();
    if let Some(executor) = planner.executor().filter(|_| span > MAX_SPAN) {
        return Err(executor.unsupported("cannot convolve an image of 2^32 elements"));
    }
    cut(0..to.count, images_at_once(span, image, height * width)).try_for_each(|images| {
        let (count, first) = (images.len(), images.start);
        let (output_size, end) = ([height, width], span + (count - 1) * image);
        let window = Window {
            size,
            kernel,
            stride,
            padding,
            dilation,
            flipped,
            output: output_size,
            image,
            end,
        };
        let operands = [(weights, 0), (input, first), (*output, first)];
        let product = Product {
            // Images with no pixels are all padding.
            factors: [if from.is_empty() { 0.0 } else { 1.0 }, 0.0],
            operands: operands.map(|(x, item)| x.with(grouped(&x.layout, item, groups))),
            epilogue: epilogue.narrow(0, images).grouped(groups),
            patches: None,
            images: Some(Images {
                count,
                step,
                window,
            }),
        };
        // SAFETY: all is checked, these images are in the tensors, and the last is an output.
        unsafe { anycl_gemm::run(planner, &product) }
    })
}

fn check(stream: &Stream, convolution: &Convolution, tensors: [TensorRef<'_>; 3]) -> Result<()> {
    let [weights, input, output] = tensors;
    let (element, batch) = (input.element, input.layout.count);
    assert!(weights.element == element && [element, element.sum()].contains(&output.element));
    let needs = [
        ("the weights", convolution.weights_layout()?),
        ("the input", convolution.input_layout(batch)?),
        ("the output", convolution.output_layout(batch)?),
    ];
    for (position, (tensor, (name, needed))) in tensors.iter().zip(needs).enumerate() {
        tensor.check(name, stream)?;
        let layout = tensor.layout;
        let shape = |x: &Layout| (x.rows(), x.cols(), x.count);
        let pixels_apart = position > 0 && layout.cols() > 1 && layout.strides().1 != 1;
        if shape(&layout) != shape(&needed) || (pixels_apart && !layout.is_empty()) {
            return Err(Error::invalid(format!(
                "the convolution needs {name} to be like {needed}, not {layout}"
            )));
        }
    }
    output.check_inputs(&[("the weights", weights), ("the input", input)])
}

/// The most images that one product takes, if each spans so many elements, they lie this far apart,
/// and each gives so many pixels.
fn images_at_once(span: usize, apart: usize, pixels: usize) -> usize {
    let further = MAX_SPAN.saturating_sub(span).checked_div(apart);
    (MAX_SIZE / pixels).min(further.map_or(usize::MAX, |x| x.saturating_add(1)))
}

/// One matrix of a batch, as a batch of equal groups of its rows.
fn grouped(layout: &Layout, item: usize, groups: usize) -> Layout {
    let (matrix, rows) = (layout.item(item), layout.rows() / groups);
    let step = rows.wrapping_mul(layout.strides().0);
    matrix.block(0..rows, 0..layout.cols()).batch(groups, step)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_product_takes_no_more_images_than_kernels_can_count() {
        assert_eq!(images_at_once(1 << 30, 1 << 30, 1), 3);
        assert_eq!(images_at_once(MAX_SPAN, 1, 1), 1);
        assert_eq!(images_at_once(10, 0, 1 << 29), 3);
    }
}
