//! Any routine on a device, through whole copies of the host's matrices.

use num_complex::Complex64;
use rayon::prelude::*;

use super::NATIVE;
use super::room::{Slot, Visit, packed_bytes};
use super::runs::{TASK, scatter};
use crate::buffer::host_zeros;
use crate::raw::Raw;
use crate::{Backend, Error, ErrorKind, Field, Result, Triangle, View, ViewMut};

/// The most host memory that is kept for the next output.
const KEPT_BYTES: usize = 256 << 20;

/// Runs `routine` on a device's copies of single matrices in the host's memory, and waits for it.
/// A failure leaves the output as it was.
///
/// Where a matrix comes with a triangle, its other half is neither read nor written. The output is
/// sent only if the routine `reads_output`.
pub fn on_copies<T: Field<Factor = T>>(
    device: &Backend,
    inputs: [(View<'_, T>, Option<Triangle>); 2],
    (output, part): (ViewMut<'_, T>, Option<Triangle>),
    reads_output: bool,
    routine: impl FnOnce([View<'_, T>; 2], ViewMut<'_, T>) -> Result<()>,
) -> Result<()> {
    let [a, b] = inputs.map(|(view, part)| (view.raw, part));
    let operands = [a, b, (output.0.raw, part)];
    device.visit(|visit| {
        send(visit, operands, reads_output)?;
        let copy = |at: usize| visit.matrix(Slot::OPERANDS[at], T::DOMAIN, operands[at].0);
        let [a, b, c] = [0, 1, 2].map(copy).map(View::new);
        routine([a, b], ViewMut(c))?;
        // SAFETY: the output is borrowed mutably.
        unsafe { fetch(visit, operands[2]) }
    })
}

type Operand<'a> = (Raw<'a>, Option<Triangle>);

fn send(visit: &mut Visit<'_>, operands: [Operand<'_>; 3], reads_output: bool) -> Result<()> {
    visit.executor.check_has(operands[2].0.domain.scalar)?;
    let profile = &visit.executor.target().profile;
    let limit = profile.max_allocation.min(profile.global_memory / 6);
    for (matrix, part) in operands {
        let layout = matrix.layout;
        assert!(layout.count == 1 && (part.is_none() || layout.lines == layout.length));
        NATIVE.check_owns(&[("a matrix", matrix.backend)])?;
        if packed_bytes(matrix.domain, layout) as u64 > limit {
            let message = format!("{layout} is too large to copy to {}", profile.name);
            return Err(Error::new(ErrorKind::OutOfMemory, message));
        }
    }
    let wanted = [true, true, reads_output];
    for ((slot, (matrix, part)), wanted) in Slot::OPERANDS.into_iter().zip(operands).zip(wanted) {
        match wanted && !matrix.layout.is_empty() {
            true => visit.upload(slot, matrix, part)?,
            false => drop(visit.reserve(slot, matrix.domain, matrix.layout)?),
        }
    }
    Ok(())
}

/// Writes the output once all of it has arrived, since half of a solution cannot be finished.
///
/// # Safety
/// The output must be the caller's to write.
unsafe fn fetch(visit: &mut Visit<'_>, (output, part): Operand<'_>) -> Result<()> {
    visit.backend.finish()?;
    let bytes = packed_bytes(output.domain, output.layout);
    let mut words = std::mem::take(visit.landing());
    if words.len() * 8 < bytes {
        words = host_zeros(bytes.div_ceil(8))?;
    }
    let landing: &mut [u8] = &mut bytemuck::cast_slice_mut(&mut words)[..bytes];
    visit.download(Slot::OPERANDS[2], [bytes, 1], &mut |at, piece| {
        let tasks = landing[at..][..piece.len()].par_chunks_mut(TASK);
        (tasks.zip(piece.par_chunks(TASK))).for_each(|(to, from)| to.copy_from_slice(from));
    })?;
    // SAFETY: as the caller promises.
    unsafe { scatter(output, part, Complex64::ZERO, 0, landing) };
    if bytes <= KEPT_BYTES {
        *visit.landing() = words;
    }
    Ok(())
}
