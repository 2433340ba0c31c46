//! Measures a device for the model.

use std::time::Instant;

use anycl_blas::host::on_copies;
use anycl_core::{Complex64, Element, Layout, Result, TensorMut, TensorRef};
use anycl_gemm::Planner;

use crate::model::Rates;

/// The side of a product that fills most devices, and that a slow one soon finishes.
const SIDE: usize = 1024;
/// The sides of a call that is about the smallest to be offloaded, and of one that is large.
const COPIED_SIDES: [usize; 2] = [128, 2048];

/// Times a product on the device, and copies with nothing computed.
pub fn rates<T: Element<Sum = T>>(device: &Planner) -> Result<Rates> {
    let values = vec![T::from_f64(1.0); COPIED_SIDES[1].pow(2)];
    let input = device.upload(&values[..SIDE * SIDE])?;
    let (mut output, square) = (
        device.unwritten::<T>(input.len())?,
        Layout::row_major(SIDE, SIDE),
    );
    let computing = best_time(|| {
        let (factors, input) = ([Complex64::ONE, Complex64::ZERO], input.part(square)?);
        anycl_blas::gemm(device, factors, [input; 2], output.view_mut(square)?.into())?;
        device.finish()
    })?;

    let mut back = values.clone();
    let [trip, copying] = COPIED_SIDES.map(|side| {
        let square = Layout::row_major(side, side);
        best_time(|| {
            let (input, output) = (
                TensorRef::in_slice(&values, square)?,
                TensorMut::in_slice(&mut back, square)?,
            );
            on_copies(device, [(input, None); 2], (output, None), false, |_, _| {
                Ok(())
            })
        })
    });
    Ok(Rates {
        trip: trip?,
        // The output is copied twice.
        bandwidth: 4.0 * size_of_val(&values[..]) as f64 / copying?,
        flops: 2.0 * (SIDE as f64).powi(3) / computing,
    })
}

/// The seconds of the quickest of a few calls. The first builds kernels and makes buffers.
fn best_time(mut call: impl FnMut() -> Result<()>) -> Result<f64> {
    (0..3).try_fold(f64::INFINITY, |best, _| {
        let start = Instant::now();
        call().map(|()| best.min(start.elapsed().as_secs_f64()))
    })
}
