//! The product of two tensors that both change from run to run.

use anycl_core::layout::merge_axes;
use anycl_core::{Axis, Layout, Result, TensorLayout};
use anycl_gemm::{Epilogue, Product};

use super::Call;

/// A, B and C as batches of matrices, if BLAS can describe them. Their last two axes are the
/// matrices, and their others have the same sizes.
pub fn batches(layouts: [&TensorLayout; 3]) -> Option<[Layout; 3]> {
    let rank = layouts[2].axes.len() - 2;
    let items = match merge_axes((0..rank).map(|axis| layouts.map(|it| it.axes[axis])))[..] {
        [] => [Axis::ONE; 3],
        [items] => items,
        _ => return None,
    };
    let [a, b, c] = [0, 1, 2].map(|at| {
        let layout = layouts[at];
        let items = if items[at].stride == 0 {
            Axis::ONE
        } else {
            items[at]
        };
        layout
            .with([items, layout.axes[rank], layout.axes[rank + 1]])
            .as_matrices()
    });
    Some([a?, b?, c?])
}

pub(super) unsafe fn launch(call: Call<'_>) -> Result<()> {
    let tensors = [call.input(0), call.input(1), call.output];
    let layouts = batches(tensors.map(|it| it.layout())).expect("the caller has tried them");
    let [a, b, c] = [0, 1, 2].map(|at| tensors[at].borrow().with(layouts[at]));
    let mut epilogue = Epilogue::default();
    epilogue.alarm = call.alarm;
    // SAFETY: as the caller promises.
    unsafe {
        let operands = [a, b, *c.into_output()];
        anycl_gemm::run(
            &call.planner.with_half_runs(true),
            &Product {
                factors: [1.0, 0.0],
                operands,
                epilogue,
                images: None,
                patches: None,
            },
        )
    }
}
