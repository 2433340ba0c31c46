//! Products that need no driver: the `gemm` crate on the host's threads.

mod blocks;
mod matrix;
mod output;

use anycl_core::{Element, ElementType, Result, bf16, f16};
use rayon::prelude::*;

use crate::Product;
use blocks::LONGEST_SUM;
use matrix::{Host, direct};
use output::Output;

/// # Safety
/// As for [`crate::run`], and the shapes must agree.
pub(crate) unsafe fn run(product: &Product<'_>) -> Result<()> {
    use ElementType::{Bf16, F16, F32};
    let typed = match (product.operands[0].element, product.operands[2].element) {
        (F16, F16) => typed::<f16, f16>,
        (F16, _) => typed::<f16, f32>,
        (Bf16, Bf16) => typed::<bf16, bf16>,
        (Bf16, _) => typed::<bf16, f32>,
        (F32, _) => typed::<f32, f32>,
        _ => typed::<f64, f64>,
    };
    // SAFETY: as the caller promises, and these are the tensors' types.
    unsafe { typed(product) };
    Ok(())
}

/// # Safety
/// As for [`run`], with inputs of `T` and an output of `O`.
unsafe fn typed<T: Element, O: Element>(product: &Product<'_>) {
    let ([alpha, beta], [a, b, c]) = (product.factors, &product.operands);
    let (a, b, c) = (Host::<T>::of(a), Host::of(b), Host::<O>::of(c));
    let (rows, cols, depth) = (c.layout.rows(), product.cols(), a.layout.cols());
    let window = product.images.as_ref().map(|images| &images.window);
    (0..c.layout.count).into_par_iter().for_each(|item| {
        let (a, b, matrix) = (a.item(item), b.item(item), c.item(item));
        let c = Output {
            matrix,
            item,
            beta,
            product,
        };
        // SAFETY: the shapes agree, each tensor lies in its buffer, and this item of C shares no
        // element with another or with an input.
        unsafe {
            if alpha == 0.0 || depth == 0 {
                c.update(0..rows, 0..cols, |_, _| 0.0);
            } else if T::TYPE != T::TYPE.sum() || window.is_some() || depth > LONGEST_SUM {
                blocks::multiply(alpha, a, b, window, &c);
            } else {
                direct(alpha, a, b, beta, matrix.cast());
                if !product.epilogue.is_empty() {
                    Output { beta: 1.0, ..c }.update(0..rows, 0..cols, |_, _| 0.0);
                }
            }
        }
    });
}
