//! Routines in which an element's result depends on the elements at its own index alone.

use std::sync::Arc;

use anycl_core::{
    Arguments, Complex64, Executor, Kernel, Result, Stream, VectorMut, VectorRef, flag, refusal,
};
use anycl_kernels::level1::{Elementwise, ElementwiseKernel};

use super::lanes::{self, carrier, check_len, check_vectors, conjugates, stream_flag};
use super::native::{self, Job};

/// A GPU swaps a tenth faster in small work-groups with many loads each.
const SWAP_ITEMS: u32 = 64;

/// Queues any element-wise routine but `AxpyBatched`, on the vectors x, y and z or as many as it
/// takes: first its `inputs`, and then its `outputs`. Its [parameters](Elementwise::parameters)
/// follow the inputs, and a divisor may be left out.
pub fn elementwise<const N: usize>(
    stream: &Stream,
    routine: Elementwise,
    factors: &[Complex64],
    inputs: &[VectorRef<'_>],
    outputs: [VectorMut<'_>; N],
) -> Result<()> {
    assert!(N == routine.outputs() && routine != Elementwise::AxpyBatched);
    let (inputs, parameters) = inputs.split_at(routine.operands() - N);
    let all = (inputs.iter().chain(outputs.iter().map(|x| &**x))).chain(parameters);
    // SAFETY: the vectors that it writes are outputs.
    unsafe { run(stream, Job::new(routine, factors, all.copied())) }
}

/// # Safety
/// The vectors that the routine writes must be the caller's to write.
pub(super) unsafe fn run(stream: &Stream, job: Job<'_>) -> Result<()> {
    check(stream, &job)?;
    let (x, [alpha, beta]) = (job.vectors[0].layout, job.factors);
    let idle = match job.routine {
        Elementwise::Scal | Elementwise::ScalReal => alpha == Complex64::ONE || x.step <= 0,
        Elementwise::ScalBy => x.step <= 0,
        Elementwise::Axpy => alpha == Complex64::ZERO,
        Elementwise::Had => (alpha, beta) == (Complex64::ZERO, Complex64::ONE),
        _ => false,
    };
    if idle || x.len == 0 {
        return Ok(());
    }
    let Some(executor) = stream.executor() else {
        // SAFETY: the lengths agree, the caller answers for the outputs, and the job borrows only them.
        return unsafe { stream.run(&job.vectors.map(|x| x.access()), job, native::elementwise) };
    };
    let (spec, kernel) = kernel(executor, &job)?;
    let mut arguments = Arguments::new(executor, job.vectors[0].element);
    push(executor, &job, &mut arguments);
    let groups = x.len.div_ceil(spec.chunk() as usize);
    // SAFETY: these are the kernel's arguments, and it keeps to their common length.
    unsafe { arguments.launch(&kernel, groups, 3.0 * x.len as f64) }
}

/// Refuses vectors that do not agree, and an output that overlaps another operand. An element is read
/// before it is written, so an input may be the output itself.
fn check(stream: &Stream, job: &Job<'_>) -> Result<()> {
    let (vectors, parameters) = job.vectors[..job.count].split_at(job.routine.operands());
    check_vectors(stream, vectors)?;
    let outputs = &vectors[vectors.len() - job.routine.outputs()..];
    for (&wanted, parameter) in job.routine.parameters().iter().zip(parameters) {
        assert_eq!(parameter.element, vectors[0].element);
        check_len(stream, wanted, parameter)?;
        for output in outputs {
            (output.places()).check_inputs(&[(wanted.0, parameter.places())])?;
        }
    }
    for output in outputs {
        for (name, other) in ["x", "y", "z"].into_iter().zip(vectors) {
            let (ours, theirs) = (output.places(), other.places());
            let in_step = || {
                let same_way = (output.layout.step < 0) == (other.layout.step < 0);
                outputs.len() == 1
                    && (same_way || output.layout.len == 1)
                    && ours.coincides(&theirs)
            };
            if ours.meets(&theirs) && !in_step() {
                return Err(refusal(name));
            }
        }
    }
    Ok(())
}

pub(super) fn kernel(
    executor: &Executor,
    job: &Job<'_>,
) -> Result<(ElementwiseKernel, Arc<Kernel>)> {
    let (routine, element) = (job.routine, job.vectors[0].element);
    let element = carrier(element, routine.moves_bits());
    let aligned = job.vectors.iter().all(VectorRef::has_aligned_buffer);
    lanes::fit(executor, element, aligned, |mut lanes| {
        if routine == Elementwise::Swap {
            lanes.items = lanes.items.min(SWAP_ITEMS);
        }
        ElementwiseKernel { routine, lanes }
    })
}

/// Adds the kernel's arguments, up to its last parameter.
pub(super) fn push<'a>(executor: &Executor, job: &Job<'a>, arguments: &mut Arguments<'a>) {
    let (routine, x) = (job.routine, &job.vectors[0]);
    let flags = conjugates(&job.vectors[..routine.operands()])
        | stream_flag(executor, x.element, x.layout.len)
        | flag(job.divides(), ElementwiseKernel::DIVIDES);
    arguments.indices(&[x.layout.len]).int(flags);
    for &factor in &job.factors[..routine.factors().len()] {
        arguments.factor(factor);
    }
    for vector in &job.vectors[..routine.operands() + routine.parameters().len()] {
        arguments.vector(vector);
    }
}
