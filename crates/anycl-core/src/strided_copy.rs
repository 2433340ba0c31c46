//! Copies a tensor between any two layouts, bit for bit.

use anycl_kernels::StridedCopyKernel;
use rayon::prelude::*;

use crate::layout::merge_axes;
use crate::{Arguments, Axis, ElementType, Result, Style, TensorLayout, TensorRef};

const AXES: usize = StridedCopyKernel::AXES;
/// The most elements that one task takes on a processor.
const TASK: usize = 1 << 14;

type Strided<'a> = TensorRef<'a, TensorLayout<[Axis; AXES]>>;

/// Queues the copy.
///
/// # Safety
/// The tensors must have one stream, type and shape. `to` must be the caller's to write, with no
/// element twice or in common with `from`.
pub unsafe fn copy<'a>(tensors: [TensorRef<'a, TensorLayout<&[Axis]>>; 2]) -> Result<()> {
    let [from, to] = &tensors;
    to.check("the output", to.stream)?;
    from.check("the source", to.stream)?;
    if to.layout.is_empty() {
        return Ok(());
    }
    let pairs = from.layout.axes.iter().zip(to.layout.axes);
    let mut axes = vec![[Axis::ONE; 2]; AXES];
    axes.extend(merge_axes(pairs.map(|(&from, &to)| [from, to])));
    // The kernel takes the last axes, and any others cost a launch for each position.
    let (outer, inner) = axes.split_at(axes.len() - AXES);
    let outer = [0, 1].map(|side| {
        let axes = Vec::from_iter(outer.iter().map(|pair| pair[side]));
        tensors[side].layout.with(axes)
    });
    (0..outer[1].len()).try_for_each(|at| {
        let pair @ [from, to] = [0, 1].map(|side| {
            let (offset, axes) = (outer[side].nth(at), std::array::from_fn(|a| inner[a][side]));
            tensors[side].with(TensorLayout { offset, axes })
        });
        // SAFETY: these are parts of the caller's tensors, and the job borrows nothing else.
        unsafe {
            match to.stream.executor() {
                Some(_) => on_device(&pair),
                None => (to.stream).run(&[from.access(), to.access()], pair, on_host),
            }
        }
    })
}

/// # Safety
/// As for [`copy`], on an OpenCL stream.
unsafe fn on_device([from, to]: &[Strided<'_>; 2]) -> Result<()> {
    let (executor, len) = (to.stream.opencl(), to.layout.len());
    let (target, last) = (executor.target(), to.layout.axes[AXES - 1].size);
    let (most, run) = match target.style {
        Style::Cpu => (64, last.min(TASK / 64)),
        _ => (256, 1),
    };
    let (bytes, wide) = (to.element.bytes() as u32, target.wide());
    let spec = |items| StridedCopyKernel { bytes, wide, items };
    let (_, kernel) = executor.fit(most, spec, |_| Ok(()))?;
    let runs = len / last * last.div_ceil(run);
    let mut arguments = Arguments::new(executor, ElementType::F32);
    arguments.indices(&[runs, run]);
    arguments
        .place(from, from.layout.offset)
        .place(to, to.layout.offset);
    for (here, there) in from.layout.axes.iter().zip(&to.layout.axes).rev() {
        arguments.indices(&[there.size]);
        (arguments.index(here.stride as u64)).index(there.stride as u64);
    }
    // SAFETY: these are the arguments in `strided.cl`, and the caller answers for the tensors.
    unsafe { arguments.launch(&kernel, runs.div_ceil(kernel.items), 2.0 * len as f64) }
}

/// # Safety
/// As for [`copy`], on native threads.
unsafe fn on_host([from, to]: &[Strided<'_>; 2]) -> Result<()> {
    /// # Safety
    /// As for `on_host`, with elements of `N` bytes.
    unsafe fn line<const N: usize>(from: &Strided<'_>, to: &Strided<'_>, first: usize) {
        let [here, there] = [from, to].map(|x| x.layout.axes[AXES - 1]);
        let [from, to] = [from, to].map(|x| x.host::<[u8; N]>().wrapping_add(x.layout.nth(first)));
        for at in 0..there.size as isize {
            // SAFETY: both tensors have this element, and no other task writes it.
            unsafe { *to.offset(at * there.stride) = *from.offset(at * here.stride) };
        }
    }
    let line = [line::<1>, line::<2>, line::<4>, line::<8>, line::<16>]
        [to.element.bytes().ilog2() as usize];
    let length = to.layout.axes[AXES - 1].size;
    let lines = (0..to.layout.len() / length).into_par_iter();
    // SAFETY: as the caller promises, and each task has lines of its own.
    (lines.with_min_len(TASK / length)).for_each(|at| unsafe { line(from, to, at * length) });
    Ok(())
}
