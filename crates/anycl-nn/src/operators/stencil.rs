//! Pooling and depthwise convolution.

use anycl_core::{Arguments, ElementType, Result};
use anycl_gemm::Activation;
use anycl_kernels::nn::{StencilKernel, StencilOp};

use super::geometry::{Places, is_aligned, is_solo, run_length};
use super::{Call, Slide};

/// Works on a window of each channel of some images. A depthwise convolution also takes weights of
/// the images' type, by line, pixel and channel, and an optional bias of the output's type. Neither
/// has gaps.
#[derive(Clone, Copy, Debug)]
pub struct Stencil {
    /// What is computed.
    pub op: StencilOp,
    /// How the window moves down an image, and across it.
    pub slides: [Slide; 2],
    /// Whether an average counts the padding.
    pub counts_padding: bool,
    /// What is applied to a convolution's results.
    pub activation: Activation,
}

impl Stencil {
    pub(super) unsafe fn launch(&self, call: Call<'_>) -> Result<()> {
        let (executor, target) = (call.executor(), call.executor().target());
        let (from, to, solo) = (call.input(0), call.output, is_solo(target));
        let [weights, bias] = [1, 2].map(|at| call.optional(at));
        let (sizes, shape) = (from.shape(), to.shape());
        let channels = shape[3];

        let tensors = [Some(from), Some(to), weights, bias];
        let suits = |&width: &usize| match solo {
            true => width <= channels,
            false => {
                channels % width == 0
                    && tensors
                        .iter()
                        .flatten()
                        .all(|it| is_aligned(it.layout(), width))
            }
        };
        let widest = if solo {
            target.vector_width() as usize
        } else if target.is_mobile() {
            4
        } else {
            16 / from.element_type().bytes()
        };
        let width = [widest, 4].into_iter().find(suits).unwrap_or(1);
        let [down, across] = self.slides;
        let is_usual = self.op == StencilOp::Depthwise
            && down.taps == across.taps
            && across.taps <= 7
            && across.stride <= 2
            && across.dilation == 1;
        let [taps, stride, columns] = match is_usual {
            true => [
                across.taps,
                across.stride,
                if solo { 4 } else { 4 / across.stride },
            ],
            false => [0, 0, 1],
        };
        let spec = |items| StencilKernel {
            kind: self.op,
            types: [from, to].map(|it| it.element_type().scalar()),
            curve: self.activation.curve(),
            width: width as u32,
            taps: taps as u32,
            stride: stride as u32,
            columns: columns as u32,
            mobile: target.is_mobile(),
            solo,
            items,
            wide: target.wide(),
        };
        let (_, kernel) = executor.fit(if solo { 1 } else { 128 }, spec, |_| Ok(()))?;

        let (units, vectors) = (
            shape[0] * shape[1] * shape[2].div_ceil(columns),
            channels.div_ceil(width),
        );
        let (total, run) = match solo {
            true => (
                units,
                run_length(target, units, vectors.saturating_mul(columns * down.taps)),
            ),
            false => (units * vectors, 1),
        };
        let mut list = Arguments::new(executor, ElementType::F32);
        list.ints(&[total, run, channels]);
        for (axis, slide) in [(1, down), (2, across)] {
            let [before, after] = slide.padding.map(|padding| padding as i32);
            list.ints(&[sizes[axis], shape[axis], slide.taps, slide.stride])
                .int(-before)
                .ints(&[slide.dilation]);
            let counted = i32::from(self.counts_padding);
            list.int(-before * counted)
                .int(sizes[axis] as i32 + after * counted);
        }
        list.input(from, 0)
            .strides(from.layout().axes[..3].iter().copied());
        list.output(to, 0)
            .strides(to.layout().axes[..3].iter().copied());
        list.input(weights.unwrap_or(from), 0)
            .int(bias.is_some().into())
            .input(bias.unwrap_or(from), 0);
        self.activation.push(&mut list);
        list.alarm(call.alarm, &to.borrow());
        let work = to.len() as f64 * down.taps as f64 * across.taps as f64;
        // SAFETY: these are the arguments in `stencil.cl`, which reads only taps inside the images.
        unsafe { list.launch(&kernel, total.div_ceil(run * kernel.items), work) }
    }
}
