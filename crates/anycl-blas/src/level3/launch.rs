//! What the launches of level 3's kernels share.

use anycl_kernels::{Domain, Level3Kernel, Level3Step};

use crate::Result;
use crate::executor::Executor;

/// The kernel for a step, with work-groups of at most `most` items.
pub(super) fn fit(
    executor: &Executor,
    step: Level3Step,
    domain: Domain,
    most: u32,
) -> Result<Level3Kernel> {
    executor.fit(most, |items| kernel(executor, step, domain, items))
}

pub(super) fn kernel(
    executor: &Executor,
    step: Level3Step,
    domain: Domain,
    items: u32,
) -> Level3Kernel {
    Level3Kernel {
        step,
        domain,
        wide: executor.target().wide(),
        items,
    }
}
