//! Copies of matrices, which may transpose, conjugate and scale.

use anycl_core::{
    Arguments, Complex64, Error, Result, Stream, TensorMut, TensorRef, VectorLayout, VectorRef,
};
use anycl_kernels::level1::{Elementwise, OmatcopyKernel};

use super::elementwise;
use super::lanes::{self, carrier, stream_flag};
use super::native::{self, Job};

/// Queues `to` = alpha·`from`. An alpha of 1 keeps every bit, and one of 0 reads nothing.
pub fn omatcopy(
    stream: &Stream,
    alpha: Complex64,
    from: TensorRef<'_>,
    to: TensorMut<'_>,
) -> Result<()> {
    assert_eq!(from.element, to.element);
    from.check_owner("the source", stream)?;
    to.check("the output", stream)?;
    let (source, output) = (from.layout, to.layout);
    if from.shape() != to.shape() {
        return Err(Error::invalid(format!("cannot copy {source} to {output}")));
    }
    source.check_batch("the source", &output)?;
    to.check_inputs(&[("the source", from)])?;
    if output.is_empty() {
        return Ok(());
    }
    let [from, to] = [from, *to].map(|x| if output.col_major { x.t() } else { x });
    let scaled = alpha != Complex64::ONE;
    if let (false, Some(vectors)) = (scaled, as_vectors(from, to)) {
        // SAFETY: these are the same elements, and `to` is an output.
        return unsafe { elementwise::run(stream, Job::new(Elementwise::Copy, &[], vectors)) };
    }
    let Some(executor) = stream.executor() else {
        let operands = [from.access(), to.access()];
        // SAFETY: the shapes agree, `to` is an output, and the job borrows only these.
        return unsafe { stream.run(&operands, (alpha, from, to), native::omatcopy) };
    };
    let element = carrier(to.element, !scaled);
    let aligned = from.has_aligned_buffer() && to.has_aligned_buffer();
    let transposed = from.layout.col_major;
    let spec = |lanes| OmatcopyKernel {
        transposed,
        scaled,
        lanes,
    };
    let (spec, kernel) = lanes::fit(executor, element, aligned, spec)?;
    let ([rows, cols], count) = (to.shape(), output.count);
    let flags = i32::from(from.conj) | stream_flag(executor, element, rows * cols * count);
    let mut arguments = Arguments::new(executor, element);
    arguments.indices(&[rows, cols]).int(flags).factor(alpha);
    for matrix in [from, to] {
        (arguments.matrix(&matrix)).indices(&[matrix.layout.leading, matrix.layout.batch_stride()]);
    }
    let [down, across] = spec.tile().map(|side| side as usize);
    let groups = rows.div_ceil(down) * cols.div_ceil(across) * count;
    // SAFETY: these are the kernel's arguments, and it keeps to their common shape.
    unsafe { arguments.launch(&kernel, groups, 2.0 * (rows * cols * count) as f64) }
}

/// Two matrices of one shape as vectors, if the same order takes both in even steps.
fn as_vectors<'a>(from: TensorRef<'a>, to: TensorRef<'a>) -> Option<[VectorRef<'a>; 2]> {
    let sizes = [to.layout.cols(), to.layout.rows(), to.layout.count];
    let vector = |matrix: TensorRef<'a>| {
        let layout = matrix.layout;
        let (down, across) = layout.strides();
        let strides = [across, down, layout.batch_stride()];
        let (mut len, mut step) = (1, None);
        for (size, stride) in sizes.into_iter().zip(strides).filter(|&(size, _)| size > 1) {
            if step.get_or_insert(stride).checked_mul(len) != Some(stride) {
                return None;
            }
            len *= size;
        }
        let vector = VectorLayout::new(len).offset(layout.offset);
        Some(matrix.with(vector.step(step.unwrap_or(1) as isize)))
    };
    Some([vector(from)?, vector(to)?])
}
