//! Products of tensors with any number of batch axes, as in NumPy's `matmul`.

use anycl_core::layout::merge_axes;
use anycl_core::{Axis, Complex64, Error, Result, Tensor, TensorLayout};
use anycl_gemm::Planner;

use crate::gemm;

/// With more launches than this, small operands are copied so that the batch is one launch.
const FEW_LAUNCHES: usize = 4;
/// The terms of a batch from which a launch of its own costs nothing to speak of.
const MUCH_WORK: usize = 1 << 26;

/// Queues A·B, and gives the result.
///
/// The last two axes are matrices, and the others are broadcast against each other. An A of one axis
/// is a row and such a B is a column, and the result lacks that axis.
pub fn matmul(planner: &Planner, a: &Tensor, b: &Tensor) -> Result<Tensor> {
    let message = |why: &str| format!("cannot multiply {a:?} by {b:?}: {why}");
    let refuse = |why: &str| Err(Error::invalid(message(why)));
    a.borrow().check("A", planner)?;
    b.borrow().check("B", planner)?;
    let element = a.element_type();
    if b.element_type() != element || !element.is_float() {
        return refuse("both must hold one floating-point type");
    }
    if a.rank() == 0 || b.rank() == 0 {
        return refuse("each needs at least one axis");
    }
    let (a_is_row, b_is_column) = (a.rank() == 1, b.rank() == 1);
    let as_row = |x: &Tensor| x.broadcast_to(&[1, x.len()]);
    let a = if a_is_row { &as_row(a)? } else { a };
    let b = if b_is_column { &as_row(b)?.t() } else { b };
    let (of_a, of_b) = (a.shape(), b.shape());
    let ([a_batch @ .., m, k], [b_batch @ .., depth, n]) = (&of_a[..], &of_b[..]) else {
        unreachable!("both have two axes by now");
    };
    if k != depth {
        return refuse(&format!("A has {k} columns, and B has {depth} rows"));
    }
    let Some(batch) = broadcast(a_batch, b_batch) else {
        return refuse("their batch axes cannot be broadcast together");
    };
    let shape = |matrix: [usize; 2]| [&batch[..], &matrix].concat();
    let c = planner.unwritten_tensor(element, &shape([*m, *n]))?;
    if !c.is_empty() {
        let a = as_matrices(a)?.broadcast_to(&shape([*m, *k]))?;
        let b = as_matrices(b)?.broadcast_to(&shape([*k, *n]))?;
        // SAFETY: C is new and contiguous.
        unsafe { multiply(planner, [&a, &b, &c]) }?;
    }
    let kept = [(!a_is_row).then_some(*m), (!b_is_column).then_some(*n)];
    let kept = Vec::from_iter(kept.into_iter().flatten());
    c.reshape(&[batch, kept].concat())
}

/// The shape that both fill, by NumPy's rules.
fn broadcast(x: &[usize], y: &[usize]) -> Option<Vec<usize>> {
    let from_end = |shape: &[usize], at: usize| shape.iter().copied().nth_back(at).unwrap_or(1);
    let size = |at| match (from_end(x, at), from_end(y, at)) {
        (1, size) | (size, 1) => Some(size),
        (size, other) => (size == other).then_some(size),
    };
    (0..x.len().max(y.len())).rev().map(size).collect()
}

/// The tensor, or a copy if GEMM cannot read its matrices, or step through its batch, as they lie.
fn as_matrices(tensor: &Tensor) -> Result<Tensor> {
    let layout = tensor.borrow().layout;
    let (batch, matrix) = layout.axes.split_at(layout.axes.len() - 2);
    match layout.with(matrix).as_matrices().is_some() && batch.iter().all(|axis| axis.stride >= 0) {
        true => Ok(tensor.clone()),
        false => tensor.contiguous(),
    }
}

/// Queues the product of tensors with one batch shape, whose matrices GEMM can read.
///
/// # Safety
/// C must be the caller's to write, contiguous and not empty.
unsafe fn multiply(planner: &Planner, tensors: [&Tensor; 3]) -> Result<()> {
    let operands = tensors.map(Tensor::borrow);
    let rank = tensors[2].rank();
    let axis = |at: usize| operands.map(|x| x.layout.axes[at]);
    let mut batch = merge_axes((0..rank - 2).map(axis));
    let (mut rows, cols) = (axis(rank - 2), axis(rank - 1));

    // Where one B serves a stack of As, the stack is one tall matrix, which fills larger tiles.
    if let Some(&[a, Axis { stride: 0, .. }, c]) = batch.last() {
        let is_matrix = |rows| {
            operands[0]
                .layout
                .with([rows, cols[0]])
                .as_matrices()
                .is_some()
        };
        match merge_axes([[a, c], [rows[0], rows[2]]])[..] {
            [[a, c]] if is_matrix(a) => {
                (rows[0], rows[2]) = (a, c);
                batch.pop();
            }
            _ => {}
        }
    }

    // GEMM takes the longest batch axis, and each position along the others costs a launch.
    let longest = (0..batch.len()).max_by_key(|&at| batch[at][2].size);
    let inner = longest.map_or([Axis::ONE; 3], |at| batch.remove(at));
    let outer_axes = |x: usize| Vec::from_iter(batch.iter().map(|axes| axes[x]));
    let outer = [0, 1, 2].map(|x| operands[x].layout.with(outer_axes(x)));
    let terms = (tensors[2].len() / outer[2].len()).saturating_mul(cols[0].size);
    // A copy of a broadcast operand can be far larger than the operands and the result together.
    let room = planner.workspace_limit() / tensors[2].element_type().bytes();
    let copies_fit = tensors[0].len() + tensors[1].len() <= room;
    if outer[2].len() > FEW_LAUNCHES && (1..MUCH_WORK).contains(&terms) && copies_fit {
        let [a, b] = [tensors[0].contiguous()?, tensors[1].contiguous()?];
        // SAFETY: as the caller promises. The batch axes of these merge into one.
        return unsafe { multiply(planner, [&a, &b, tensors[2]]) };
    }
    (0..outer[2].len()).try_for_each(|at| {
        let [a, b, c] = [0, 1, 2].map(|x| {
            let (offset, axes) = (outer[x].nth(at), [inner[x], rows[x], cols[x]]);
            let layout = TensorLayout { offset, axes }.as_matrices();
            operands[x].with(layout.expect("GEMM can read the matrices"))
        });
        // SAFETY: as the caller promises.
        let c = unsafe { c.into_output() };
        gemm(planner, [Complex64::ONE, Complex64::ZERO], [a, b], c)
    })
}
