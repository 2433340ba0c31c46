//! Routines on images, which lie in their buffers with no gaps.

use anycl_core::{Complex64, Element, Field, Layout};
use anycl_gemm::Epilogue;
use anycl_nn::Convolution;

use crate::arguments::{KernelMode, Place, Window};
use crate::call::Call;
use crate::operand::{Operand, check_sizes};
use crate::status::{A, B, C, Result, Role, Status};

impl Window {
    fn convolution(self, filters: usize) -> Result<Convolution> {
        let Self(mode, [channels, sizes @ ..]) = self;
        let [[height, width], kernel, padding, stride, dilation] =
            [0, 2, 4, 6, 8].map(|at| [sizes[at], sizes[at + 1]]);
        check_sizes(&[channels, height, width, filters])?;
        let convolution = Convolution::new([channels, height, width], filters, kernel)
            .padding(padding)
            .stride(stride)
            .dilation(dilation);
        (convolution.output_shape()).map_err(|error| Status::InvalidDimension.because(error))?;
        Ok(match mode {
            KernelMode::CrossCorrelation => convolution,
            KernelMode::Convolution => convolution.flipped(),
        })
    }
}

fn dense<T: Field>(
    call: &Call,
    role: Role,
    layout: Layout,
    at: Place,
) -> Result<Operand<T, Layout>> {
    let layout = layout.offset(at.offset);
    call.operand(role, at.mem, layout, layout)
}

pub fn im2col<T: Field>(call: &Call, window: Window, image: Place, columns: Place) -> Result {
    let shapes = window.convolution(1)?;
    let image = dense::<T>(call, A, shapes.input_layout(1)?, image)?;
    let mut columns = dense(call, B, shapes.columns_layout(1)?, columns)?;
    let image = image.saved_from(call, &columns)?;
    Ok(anycl_nn::im2col(
        call.start()?,
        &shapes,
        image.view()?,
        columns.view_mut()?,
    )?)
}

/// It adds to the image, as CLBlast's does.
pub fn col2im<T: Field>(call: &Call, window: Window, columns: Place, image: Place) -> Result {
    let shapes = window.convolution(1)?;
    let columns = dense::<T>(call, A, shapes.columns_layout(1)?, columns)?;
    let mut image = dense(call, B, shapes.input_layout(1)?, image)?;
    let (columns, beta) = (columns.saved_from(call, &image)?, Complex64::ONE);
    Ok(anycl_nn::col2im(
        call.start()?,
        &shapes,
        columns.view()?,
        beta,
        image.view_mut()?,
    )?)
}

pub fn convgemm<T: Element>(
    call: &Call,
    window: Window,
    filters: usize,
    batch: usize,
    images: Place,
    weights: Place,
    results: Place,
) -> Result {
    if batch == 0 {
        return Err(Status::InvalidBatchCount);
    }
    let shapes = window.convolution(filters)?;
    let images = dense::<T>(call, A, shapes.input_layout(batch)?, images)?;
    let weights = dense(call, B, shapes.weights_layout()?, weights)?;
    let mut results = dense::<T>(call, C, shapes.output_layout(batch)?, results)?;
    let images = images.saved_from(call, &results)?;
    let weights = weights.saved_from(call, &results)?;
    let (inputs, results) = ([weights.view()?, images.view()?], results.view_mut()?);
    Ok(anycl_nn::convolve(
        call.start()?,
        &shapes,
        inputs,
        Epilogue::default(),
        results,
    )?)
}
