//! What the kernel cache needs to know of any kernel.

use std::fmt::Display;
use std::hash::Hash;

use crate::{Invalid, KernelSpec, Source};

/// The identity of a kernel. Equal values have equal text, and it prints as a name for logs.
pub trait Generated: Clone + Eq + Hash + Display + Send + Sync + 'static {
    /// The kernel's text.
    fn source(&self) -> Result<Source, Invalid>;

    /// The work-items in a work-group.
    fn items(&self) -> u32;

    /// Whether its binary is saved even where the driver must compile it again for that. It pays
    /// for large kernels, and for those of which one program needs many.
    const KEEPS_BINARY: bool = Self::IS_SELF_TESTED;

    /// Whether a self-test says when to save its binary.
    const IS_SELF_TESTED: bool = false;

    /// Whether it computes with truth values and small integers, which an optimiser may narrow.
    const HAS_NARROW_INTEGERS: bool = false;

    /// Whether the kernel also runs in any smaller work-groups, over the same work-items.
    fn takes_smaller_groups(&self) -> bool {
        false
    }
}

impl Generated for KernelSpec {
    const IS_SELF_TESTED: bool = true;

    fn source(&self) -> Result<Source, Invalid> {
        Self::source(self)
    }

    fn items(&self) -> u32 {
        self.footprint().map_or(1, |footprint| footprint.items)
    }

    fn takes_smaller_groups(&self) -> bool {
        matches!(self, Self::Reduce(_))
    }
}
