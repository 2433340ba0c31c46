//! Any routine on a device, through whole copies of the host's matrices.

use anycl_core::{
    Complex64, Error, ErrorKind, Result, StagingBuffers, Stream, TensorMut, TensorRef, Triangle,
    host_zeros,
};
use rayon::prelude::*;

use super::runs::{SLOTS, TASK, in_slot, packed_bytes, scatter, upload};

/// The most host memory that is kept for the next output.
const KEPT_BYTES: usize = 256 << 20;

/// Runs `routine` on a device's copies of single matrices in the host's memory, and waits for it.
/// A failure leaves the output as it was.
///
/// Where a matrix comes with a triangle, its other half is neither read nor written. The output is
/// sent only if the routine `reads_output`.
pub fn on_copies(
    device: &Stream,
    [a, b]: [Operand<'_>; 2],
    (output, part): (TensorMut<'_>, Option<Triangle>),
    reads_output: bool,
    routine: impl FnOnce([TensorRef<'_>; 2], TensorMut<'_>) -> Result<()>,
) -> Result<()> {
    let (operands, element) = ([a, b, (*output, part)], output.element);
    let executor = device.executor().expect("native threads need no copies");
    executor.check_has(element)?;
    let profile = &executor.target().profile;
    let limit = profile.max_allocation.min(profile.global_memory / 6);
    for (matrix, part) in operands {
        let layout = matrix.layout;
        assert!(matrix.is_foreign() && matrix.element == element && element == element.sum());
        assert!(layout.count == 1 && (part.is_none() || layout.lines == layout.length));
        if packed_bytes(element, layout) as u64 > limit {
            let message = format!("{layout} is too large to copy to {}", profile.name);
            return Err(Error::new(ErrorKind::OutOfMemory, message));
        }
    }
    device.stage(|staging| {
        for (at, (matrix, part)) in operands.into_iter().enumerate() {
            match (at < 2 || reads_output) && !matrix.layout.is_empty() {
                true => upload(staging, SLOTS[at], matrix, part)?,
                false => staging.reserve(SLOTS[at], packed_bytes(element, matrix.layout))?,
            }
        }
        let [a, b, c] = [0, 1, 2].map(|at| in_slot(staging, SLOTS[at], element, operands[at].0));
        // SAFETY: the copy has a slot of its own.
        routine([a, b], unsafe { c.into_output() })?;
        device.finish()?;
        // SAFETY: it is an output.
        unsafe { fetch(staging, operands[2]) }
    })
}

type Operand<'a> = (TensorRef<'a>, Option<Triangle>);

/// Writes the output once all of it has arrived, since half of a solution cannot be finished.
///
/// # Safety
/// The output must be the caller's to write.
unsafe fn fetch(staging: &mut StagingBuffers<'_>, (output, part): Operand<'_>) -> Result<()> {
    let bytes = packed_bytes(output.element, output.layout);
    let mut words = std::mem::take(staging.landing());
    if words.len() * 8 < bytes {
        words = host_zeros(bytes.div_ceil(8))?;
    }
    let landing: &mut [u8] = &mut bytemuck::cast_slice_mut(&mut words)[..bytes];
    staging.download(SLOTS[2], [bytes, 1], &mut |at, piece| {
        let tasks = landing[at..][..piece.len()].par_chunks_mut(TASK);
        (tasks.zip(piece.par_chunks(TASK))).for_each(|(to, from)| to.copy_from_slice(from));
    })?;
    // SAFETY: as the caller promises.
    unsafe { scatter(output, part, Complex64::ZERO, 0, landing) };
    if bytes <= KEPT_BYTES {
        *staging.landing() = words;
    }
    Ok(())
}
