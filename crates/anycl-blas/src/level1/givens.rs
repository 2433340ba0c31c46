//! Routines that make a rotation from numbers on the device.

use anycl_core::{Arguments, Result, Stream, VectorMut, refusal};
use anycl_kernels::level1::GivensKernel;

use super::lanes::check_len;
use super::native;

/// Queues `rotg` on the numbers a, b, c and s, of which c is real; or `rotmg` on the real numbers d1,
/// d2, x1 and y1 and the vector `param`.
pub fn givens(
    stream: &Stream,
    numbers: [VectorMut<'_>; 4],
    param: Option<VectorMut<'_>>,
) -> Result<()> {
    let (element, modified) = (numbers[0].element, param.is_some());
    let all: [_; 5] =
        std::array::from_fn(|at| **numbers.get(at).or(param.as_ref()).unwrap_or(&numbers[0]));
    let names: &[&str] = match modified {
        true => &["d1", "d2", "x1", "y1", "param"],
        false => &["a", "b", "c", "s"],
    };
    for (at, (&name, argument)) in names.iter().zip(&all).enumerate() {
        let is_real = modified || name == "c";
        let wanted = if is_real { element.real() } else { element };
        assert_eq!(argument.element, wanted);
        let len = if name == "param" { 5 } else { 1 };
        check_len(stream, (name, len), argument)?;
        // rotmg reads y1 before it writes anything.
        for (&other, earlier) in names.iter().zip(&all[..at]) {
            if name != "y1" && other != "y1" && argument.places().meets(&earlier.places()) {
                return Err(refusal(name));
            }
        }
    }
    let Some(executor) = stream.executor() else {
        // SAFETY: these are the routine's arguments, all outputs, and the job borrows only them.
        return unsafe { stream.run(&all.map(|x| x.access()), (modified, all), native::givens) };
    };
    executor.check_has(element)?;
    let spec = GivensKernel {
        modified,
        domain: element.domain(),
        wide: executor.target().wide(),
    };
    let (_, kernel) = executor.fit(1, |_| spec, |_| Ok(()))?;
    let mut arguments = Arguments::new(executor, element);
    for argument in &all[..names.len()] {
        arguments.vector(argument);
    }
    // SAFETY: these are the kernel's arguments, and all are outputs.
    unsafe { arguments.launch(&kernel, 1, 0.0) }
}
