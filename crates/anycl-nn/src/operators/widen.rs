//! Pads the lines and the pixels of images that have few channels.

use anycl_core::{Arguments, ElementType, Result};
use anycl_kernels::nn::WidenKernel;

use super::Call;
use super::geometry::{Places, is_solo};

pub(super) unsafe fn launch(call: Call<'_>, before: usize) -> Result<()> {
    let (executor, target) = (call.executor(), call.executor().target());
    let (from, to, solo) = (call.input(0), call.output, is_solo(target));
    let (sizes, shape) = (from.shape(), to.shape());
    let types = [from, to].map(|it| it.element_type().scalar());
    let spec = |items| WidenKernel {
        types,
        pixel: shape[3] as u32,
        solo,
        items,
        wide: target.wide(),
    };
    let (_, kernel) = executor.fit(if solo { 1 } else { 256 }, spec, |_| Ok(()))?;
    let (total, run) = (to.len() / shape[3], if solo { shape[2] } else { 1 });
    let mut list = Arguments::new(executor, ElementType::F32);
    list.ints(&[total, run, sizes[1], sizes[2], shape[2], before, sizes[3]]);
    list.input(from, 0)
        .strides(from.layout().axes.iter().copied());
    list.output(to, 0).alarm(call.alarm, &to.borrow());
    // SAFETY: these are the arguments in `widen.cl`, and the caller answers for the tensors.
    unsafe {
        list.launch(
            &kernel,
            total.div_ceil(run * kernel.items),
            2.0 * to.len() as f64,
        )
    }
}
