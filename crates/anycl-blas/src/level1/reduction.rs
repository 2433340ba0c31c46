//! Routines that reduce vectors to one number, in an order that depends on the call alone.

use anycl_core::{
    Arguments, ElementType, Error, Result, Stream, VectorLayout, VectorMut, VectorRef, flag,
};
use anycl_kernels::level1::{Reduction, ReductionKernel};
use anycl_runtime::{Arg, Mem};

use super::lanes::{self, check_len, check_vectors, conjugates};
use super::native;

/// The work-groups that a vector is shared among, unless their chunks would be too long.
const MOST_GROUPS: usize = 2048;

/// The element that a search seeks. A complex one counts as |re| + |im| in each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extreme {
    /// The greatest in absolute value.
    Amax,
    /// The least in absolute value.
    Amin,
    /// The greatest.
    Max,
    /// The least.
    Min,
}

/// Queues a sum over x, or for `Dot` over x and y. The result of `Asum` and `Nrm2` is real.
pub fn reduce(
    stream: &Stream,
    routine: Reduction,
    inputs: &[VectorRef<'_>],
    result: VectorMut<'_>,
) -> Result<()> {
    let (x, element) = (inputs[0], inputs[0].element);
    let is_real = matches!(routine, Reduction::Asum | Reduction::Nrm2);
    let wanted = if is_real { element.real() } else { element };
    assert_eq!(result.element, wanted);
    let inputs = match routine {
        Reduction::Dot => [x, inputs[1]],
        Reduction::Nrm2 => [x; 2],
        Reduction::Sum | Reduction::Asum => [forwards(x); 2],
        Reduction::Search => panic!("a search has a function of its own"),
    };
    run(stream, (routine, 0), inputs, result)
}

/// Queues the search for the `u32` index of x's first extreme element. It counts from 1 if
/// `from_one`. Either way it is 0 if x is empty or its step is not positive.
pub fn search(
    stream: &Stream,
    extreme: Extreme,
    from_one: bool,
    x: VectorRef<'_>,
    index: VectorMut<'_>,
) -> Result<()> {
    assert_eq!(index.element, ElementType::U32);
    let x = forwards(x);
    if u32::try_from(x.layout.len).is_err() {
        return Err(Error::invalid(format!("a u32 cannot index {}", x.layout)));
    }
    let flags = match extreme {
        Extreme::Amax => ReductionKernel::ABSOLUTE,
        Extreme::Amin => ReductionKernel::ABSOLUTE | ReductionKernel::LEAST,
        Extreme::Max => 0,
        Extreme::Min => ReductionKernel::LEAST,
    } | flag(from_one, ReductionKernel::FROM_ONE);
    run(stream, (Reduction::Search, flags), [x; 2], index)
}

/// Reference BLAS's `asum` and `iamax` take a vector to be empty unless it runs forwards.
fn forwards(x: VectorRef<'_>) -> VectorRef<'_> {
    match x.layout.step > 0 {
        true => x,
        false => x.with(VectorLayout::new(0)),
    }
}

/// A routine with one input has it twice in `inputs`. The result has the type that it writes.
fn run(
    stream: &Stream,
    (routine, flags): (Reduction, i32),
    inputs @ [x, y]: [VectorRef<'_>; 2],
    result: VectorMut<'_>,
) -> Result<()> {
    check_vectors(stream, &inputs)?;
    check_len(stream, ("the result", 1), &result)?;
    let Some(executor) = stream.executor() else {
        let job = (routine, flags, inputs, *result);
        let operands = [x, y, *result].map(|x| x.access());
        // SAFETY: the lengths agree, the result is an output, and the job borrows only these.
        return unsafe { stream.run(&operands, job, native::reduce) };
    };
    let inputs = &inputs[..1 + usize::from(routine == Reduction::Dot)];
    let len = x.layout.len;
    // With a step of 0, a vector may be longer than its buffer.
    executor.check_reach(len)?;
    let aligned = x.has_aligned_buffer() && y.has_aligned_buffer();
    let spec = |lanes| ReductionKernel { routine, lanes };
    let (spec, kernel) = lanes::fit(executor, x.element, aligned, spec)?;
    let chunk = chunk(&spec, len);
    let launch = |groups: usize, partial_count: usize, partials: Mem<'_>| {
        let mut arguments = Arguments::new(executor, x.element);
        (arguments.indices(&[len]).ints(&[chunk, partial_count])).int(flags | conjugates(inputs));
        for input in inputs {
            arguments.vector(input);
        }
        arguments.push(Arg::Mem(partials)).matrix(&result.places());
        // SAFETY: these are the kernel's arguments, and there is room for each group's partial
        // result unless there is just one.
        unsafe { arguments.launch(&kernel, groups, 2.0 * groups as f64 * chunk as f64) }
    };
    let groups = len.div_ceil(chunk);
    if groups <= 1 {
        return launch(1, 0, result.mem());
    }
    let bytes = groups
        .max(MOST_GROUPS)
        .saturating_mul(ReductionKernel::PARTIAL_BYTES);
    let workspace = stream.workspace(bytes)?;
    launch(groups, 0, workspace.bytes().mem())?;
    launch(1, groups, workspace.bytes().mem())
}

/// The elements for each work-group. A few rounds of one group take less than a second launch.
fn chunk(kernel: &ReductionKernel, len: usize) -> usize {
    let (round, longest) = (kernel.round(), kernel.longest_chunk());
    match (kernel.lanes.solo, len <= 4 * round) {
        (true, _) => longest,
        (false, true) => 4 * round,
        (false, false) => len
            .div_ceil(MOST_GROUPS)
            .next_multiple_of(round)
            .min(longest),
    }
}
