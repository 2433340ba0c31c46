//! Launches `im2col.cl`.

use anycl_kernels::Im2colKernel;

use super::Patches;
use crate::Result;
use crate::executor::Executor;
use crate::plan::Style;

/// The most work-items in a group on a GPU.
const ITEMS: u32 = 256;

/// # Safety
/// The output must be the caller's to write.
pub(super) unsafe fn run(executor: &Executor, patches: &Patches<'_>) -> Result<()> {
    let &Patches { y, x, beta, .. } = patches;
    let (target, domain) = (executor.target(), patches.image.domain);
    let mut arguments = executor.arguments(domain)?;
    // Each loop over a row of taps may take a round to end.
    let rounds = (y.taps as u64 + 1) * (x.taps as u64 + 2);
    if let Some(limit) = (target.quirks.loop_limit).filter(|&limit| rounds > limit.into()) {
        let why = format!("ends a loop after {limit} rounds, too few for this kernel size");
        return Err(executor.unsupported(&why));
    }
    let solo = target.style == Style::Cpu;
    let aligned = patches.image.has_aligned_buffer() && patches.columns.has_aligned_buffer();
    let kernel = executor.fit(if solo { 1 } else { ITEMS }, |items| Im2colKernel {
        domain,
        fold: beta.is_some(),
        long: beta.is_some() && y.taps * x.taps > Im2colKernel::BLOCK,
        solo,
        aligned,
        items,
        wide: target.wide(),
    })?;

    let [height, width] = patches.written();
    let lines = patches.planes() * height;
    let (count, run) = match solo {
        true => (lines, patches.run()),
        false => (lines * width, kernel.items as usize),
    };
    (arguments.index(count as u64).int(run as i32))
        .int(patches.image.layout.rows() as i32)
        .int(patches.flipped.into())
        .int((patches.image.conj || patches.columns.conj).into());
    for a in [y, x] {
        for number in [a.size, a.taps, a.outs, a.stride, a.pad, a.dilation] {
            arguments.int(number as i32);
        }
    }
    for matrix in [&patches.image, &patches.columns] {
        let (down, across) = matrix.layout.strides();
        (arguments.matrix(matrix).index(matrix.layout.stride as u64))
            .index(down as u64)
            .index(across as u64);
    }
    if let Some(beta) = beta {
        arguments.factor(beta);
        for a in [y, x] {
            (arguments.int((a.dilation / a.stride) as i32)).int((a.dilation % a.stride) as i32);
        }
    }
    // SAFETY: these are the kernel's arguments, and the geometry agrees with both matrices.
    unsafe { executor.launch(kernel, count.div_ceil(run), &arguments) }
}
