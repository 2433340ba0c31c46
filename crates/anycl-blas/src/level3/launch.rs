//! What the launches of level 3's kernels share.

use std::sync::Arc;

use anycl_core::{ElementType, Executor, Kernel, Result};
use anycl_kernels::{Level3Kernel, Level3Step};

/// The kernel for a step, with work-groups of at most `most` items.
pub(super) fn fit(
    executor: &Executor,
    step: Level3Step,
    element: ElementType,
    most: u32,
) -> Result<(Level3Kernel, Arc<Kernel>)> {
    let spec = |items| kernel(executor, step, element, items);
    executor.fit(most, spec, |_| Ok(()))
}

pub(super) fn kernel(
    executor: &Executor,
    step: Level3Step,
    element: ElementType,
    items: u32,
) -> Level3Kernel {
    Level3Kernel {
        step,
        domain: element.domain(),
        wide: executor.target().wide(),
        items,
    }
}
