//! Routines that reduce vectors to one number.

use std::fmt;

use minijinja::context;
use serde::Serialize;

use super::Lanes;
use crate::{Generated, Invalid, Source};

/// A row of the table.
#[derive(Serialize)]
struct Row {
    inputs: usize,
    /// What each sum gains from x and y, which are single elements or runs, as the kind `k` says.
    terms: &'static [&'static str],
    /// Whether the parts of a complex number are summed together, for a real result.
    real: bool,
    /// The result, from the sums in `total`.
    result: &'static str,
}

macro_rules! routines {
    ($($(#[$doc:meta])* $name:ident($inputs:literal) $terms:expr, $real:literal, $result:literal;)*) => {
        /// A reduction of the vector x, or of x and y.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
        pub enum Reduction {
            $($(#[$doc])* $name,)*
        }

        impl Reduction {
            fn row(self) -> Row {
                match self {
                    $(Self::$name => Row { inputs: $inputs, terms: &$terms, real: $real, result: $result },)*
                }
            }
        }
    };
}

routines! {
    /// The sum of x·y.
    Dot(2) ["mul_##k(x, y)"], false, "total";
    /// The sum of x.
    Sum(1) ["x"], false, "total";
    /// The sum of the absolute values of x's parts.
    Asum(1) ["fabs(x)"], true, "total";
    /// The Euclidean norm.
    Nrm2(1) ["SQUARE(SMALL(k, x))", "SQUARE(MEDIUM(k, x))", "SQUARE(LARGE(k, x))"], true, "norm(total)";
    /// The index of the first element with the greatest key. It sums nothing.
    Search(1) [], true, "";
}

/// The kernel of a reduction. Each work-group reduces a chunk. If there are several, they leave
/// partial results, and one more group of the same kernel merges those.
///
/// Its arguments are the length, the chunk, the count of partial results to merge or else 0, the
/// flags, the inputs, the buffer for partial results, and the place of the result. The lowest
/// flags conjugate x and y.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ReductionKernel {
    /// The routine.
    pub routine: Reduction,
    /// The type and the work-groups.
    pub lanes: Lanes,
}

impl ReductionKernel {
    /// The flag with which a real key is the absolute value. A complex one always is.
    pub const ABSOLUTE: i32 = 4;
    /// The flag that seeks the least key instead.
    pub const LEAST: i32 = 8;
    /// The flag that counts indices from 1.
    pub const FROM_ONE: i32 = 16;
    /// The most bytes of one partial result.
    pub const PARTIAL_BYTES: usize = 32;

    /// The loads of each input that an item of a larger work-group has under way.
    const DEPTH: u32 = 4;

    /// The elements that a work-group takes in one round. A chunk is a multiple of it.
    pub fn round(&self) -> usize {
        (self.lanes.items * Self::DEPTH * self.lanes.run()) as usize
    }

    /// The longest chunk. A search counts in floats within it, and some drivers cut long loops.
    pub fn longest_chunk(&self) -> usize {
        self.round() * 1024
    }
}

impl Generated for ReductionKernel {
    fn source(&self) -> Result<Source, Invalid> {
        let values = context! {
            routine => self.routine,
            row => self.routine.row(),
            depth => Self::DEPTH,
            absolute => Self::ABSOLUTE,
            least => Self::LEAST,
            from_one => Self::FROM_ONE,
        };
        let template = include_str!("../../templates/level1/reduction.cl");
        (self.lanes).render(template, "anycl_reduction", false, values)
    }

    fn items(&self) -> u32 {
        self.lanes.items
    }
}

impl fmt::Display for ReductionKernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} ({})", self.routine, self.lanes)
    }
}
