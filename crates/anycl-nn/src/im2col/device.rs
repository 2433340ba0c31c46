//! Launches `im2col.cl`.

use anycl_core::{Arguments, Executor, Result, Style};
use anycl_kernels::Im2colKernel;

use super::patches::Patches;

/// The most work-items in a group on a GPU.
const ITEMS: u32 = 256;

/// # Safety
/// The output must be the caller's to write.
pub(super) unsafe fn run(executor: &Executor, patches: &Patches<'_>) -> Result<()> {
    let &Patches { y, x, beta, .. } = patches;
    let (target, element) = (executor.target(), patches.image.element);
    executor.check_has(element)?;
    // Each loop over a row of taps may take a round to end.
    let rounds = (y.taps as u64 + 1) * (x.taps as u64 + 2);
    if let Some(limit) = (target.quirks.loop_limit).filter(|&limit| rounds > limit.into()) {
        let why = format!("ends a loop after {limit} rounds, too few for this kernel size");
        return Err(executor.unsupported(&why));
    }
    let solo = target.style == Style::Cpu;
    let aligned = patches.image.has_aligned_buffer() && patches.columns.has_aligned_buffer();
    let spec = |items| Im2colKernel {
        domain: element.domain(),
        fold: beta.is_some(),
        long: beta.is_some() && y.taps * x.taps > Im2colKernel::BLOCK,
        solo,
        aligned,
        items,
        wide: target.wide(),
    };
    let (_, kernel) = executor.fit(if solo { 1 } else { ITEMS }, spec, |_| Ok(()))?;

    let [height, width] = patches.written();
    let lines = patches.planes() * height;
    let (count, run) = match solo {
        true => (lines, patches.run()),
        false => (lines * width, kernel.items),
    };
    let mut arguments = Arguments::new(executor, element);
    (arguments
        .indices(&[count])
        .ints(&[run, patches.image.layout.rows()]))
    .int(patches.flipped.into())
    .int((patches.image.conj || patches.columns.conj).into());
    for a in [y, x] {
        arguments.ints(&[a.size, a.taps, a.outs, a.stride, a.pad, a.dilation]);
    }
    for matrix in [&patches.image, &patches.columns] {
        let (down, across) = matrix.layout.strides();
        (arguments.matrix(matrix)).indices(&[matrix.layout.stride, down, across]);
    }
    if let Some(beta) = beta {
        arguments.factor(beta);
        for a in [y, x] {
            arguments.ints(&[a.dilation / a.stride, a.dilation % a.stride]);
        }
    }
    let elements = 2.0 * (lines * width) as f64 * (y.taps * x.taps) as f64;
    // SAFETY: these are the kernel's arguments, and the geometry agrees with both matrices.
    unsafe { arguments.launch(&kernel, count.div_ceil(run), elements) }
}
