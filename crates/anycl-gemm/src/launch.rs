//! Turns a plan and a product into launches.

use std::sync::Arc;

use anycl_core::{Arguments, Executor, Kernel, Result};
use anycl_kernels::KernelSpec;
use anycl_runtime::{Arg, Image};

use crate::plan::Argument;
use crate::{Plan, Product};

/// The kernel of each of a plan's launches. They are built if they are new.
pub(crate) fn kernels(executor: &Executor, plan: &Plan) -> Result<Vec<Arc<Kernel>>> {
    let cache = executor.kernels();
    plan.kernel_specs()
        .map(|spec| cache.kernel(&spec))
        .collect()
}

/// Queues or records a plan's launches.
///
/// # Safety
/// The plan must be for the product's problem, with these kernels. C must be the caller's to write,
/// and must share no element with another operand.
pub(crate) unsafe fn submit(
    plan: &Plan,
    kernels: &[Arc<Kernel>],
    product: &Product<'_>,
) -> Result<()> {
    let ([alpha, beta], c) = (product.factors, &product.operands[2]);
    let executor = c.stream.executor().expect("a plan is for a device");
    let scratch = (plan.scratch_bytes > 0).then(|| c.stream.workspace(plan.scratch_bytes as usize));
    let scratch = scratch.transpose()?;
    let float_bytes = product.operands[0].element.bytes();
    let [of_a, of_b] =
        (plan.images).map(|size| size.map(|size| executor.scratch_image(size, float_bytes)));
    let images = [of_a.transpose()?, of_b.transpose()?];
    for (launch, kernel) in plan.launches.iter().zip(kernels) {
        let mut views = [None, None];
        for argument in &launch.arguments {
            if let Argument::View(position) = *argument {
                let (operand, pixels) = (&product.operands[position], product.pixels(position));
                views[position] = Some(Image::view(operand.mem(), pixels, float_bytes)?);
            }
        }
        let mut list = Arguments::new(executor, c.element.sum());
        for argument in &launch.arguments {
            match *argument {
                Argument::Int(value) => _ = list.int(value),
                Argument::Index(value) => _ = list.index(value),
                Argument::Number(value) => _ = list.real(value),
                Argument::Alpha => _ = list.real(alpha),
                Argument::Beta => _ = list.real(beta),
                Argument::Operand(position) => _ = list.matrix(&product.operands[position]),
                Argument::Scratch(offset) => {
                    let scratch = scratch.as_ref().expect("the plan states its need");
                    list.place(&scratch.bytes(), offset as usize);
                }
                Argument::Epilogue { cols, swapped } => {
                    let epilogue = if swapped {
                        product.epilogue.t()
                    } else {
                        product.epilogue
                    };
                    let images = product.images.map(|x| [x.window.pixels(), x.step]);
                    epilogue.push(&mut list, c, images.unwrap_or([cols as usize, 0]));
                }
                Argument::View(position) => {
                    let view = views[position].as_ref().expect("it was made above");
                    list.push(Arg::Mem(view.mem()));
                }
                Argument::Image(position) => {
                    let image = images[position].as_ref().expect("the plan states its need");
                    list.push(Arg::Mem(image.mem()));
                }
                Argument::Window => match (product.images, product.patches) {
                    (_, Some(patches)) => patches.push(&mut list),
                    (images, _) => images
                        .expect("the problem convolves")
                        .window
                        .push(&mut list),
                },
            }
        }
        // Only the kernel that adds slices may have had to take smaller work-groups.
        let groups = match launch.kernel {
            KernelSpec::Reduce(_) => launch.groups * launch.items / kernel.items,
            _ => launch.groups,
        };
        // SAFETY: the plan has the arguments that the kernel declares, and keeps it inside the
        // operands and the scratch memory.
        let launched = unsafe { list.launch_for(kernel, groups, launch.seconds) };
        launched.and(executor.keep(views.into_iter().flatten()))?;
    }
    Ok(())
}
