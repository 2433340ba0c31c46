//! Routines in which an element's result depends on the elements at its own index alone.

use std::fmt;

use minijinja::context;
use serde::Serialize;

use super::Lanes;
use crate::{Generated, Invalid, Source};

/// What a routine does with one of its vectors.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
struct Use {
    /// The condition, in OpenCL C, under which it is read. Otherwise its elements count as 0.
    read: &'static str,
    /// Whether it is written.
    written: bool,
}

const fn input(read: &'static str) -> Use {
    let written = false;
    Use { read, written }
}

const fn output(read: &'static str) -> Use {
    let written = true;
    Use { read, written }
}

const IN: Use = input("true");
const OUT: Use = output("false");
const BOTH: Use = output("true");
const IN_UNLESS_ALPHA_IS_0: Use = input("!is_zero(alpha)");

macro_rules! routines {
    ($($(#[$doc:meta])* $name:ident($($factor:ident)*; $($vector:expr),*) $body:literal;)*) => {
        /// An element-wise routine on the vectors x, y and z.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
        pub enum Elementwise {
            $($(#[$doc])* $name,)*
        }

        impl Elementwise {
            /// The names of the factors that its kernel takes.
            pub fn factors(self) -> &'static [&'static str] {
                match self { $(Self::$name => &[$(stringify!($factor)),*],)* }
            }

            /// What it does with each vector.
            fn vectors(self) -> &'static [Use] {
                match self { $(Self::$name => const { &[$($vector),*] },)* }
            }

            /// Its work on x, y and z, which are single elements or runs, as the kind `k` says.
            fn body(self) -> &'static str {
                match self { $(Self::$name => $body,)* }
            }
        }
    };
}

routines! {
    /// y = x, bit for bit.
    Copy(; IN, OUT) "y = x";
    /// x and y change places, bit for bit.
    Swap(; BOTH, BOTH) "const k##_t t = x; x = y; y = t";
    /// x = alpha·x.
    Scal(alpha; BOTH) "x = times_##k(alpha, x)";
    /// x = alpha·x, with the real part of alpha.
    ScalReal(alpha; BOTH) "x *= real_part(alpha)";
    /// y = alpha·x + y.
    Axpy(alpha; IN, BOTH) "y += times_##k(alpha, x)";
    /// As `Axpy`, with alpha times the quotient of two numbers on the device.
    AxpyBy(alpha; IN, BOTH) "y += times_##k(alpha, x)";
    /// As `Scal`, with alpha times the quotient of two numbers on the device.
    ScalBy(alpha; BOTH) "x = times_##k(alpha, x)";
    /// The same as `Axpy` for each item of a table, which holds its offsets and its alpha.
    AxpyBatched(; IN, BOTH) "y += times_##k(alpha, x)";
    /// z = alpha·x·y + beta·z.
    Had(alpha beta; IN_UNLESS_ALPHA_IS_0, IN_UNLESS_ALPHA_IS_0, output("!is_zero(beta)"))
        "z = mul_##k(scale_##k(alpha, x), y) + scale_##k(beta, z)";
    /// A plane rotation, with the real parts of c and s.
    Rot(c s; BOTH, BOTH) "TURN(k, x, y, real_part(c), real_part(s), -real_part(s), real_part(c))";
    /// A modified rotation, whose five numbers are in one more vector.
    Rotm(; BOTH, BOTH) "TURN(k, x, y, h11, h12, h21, h22)";
}

impl Elementwise {
    /// How many of x, y and z it takes.
    pub fn operands(self) -> usize {
        self.vectors().len()
    }

    /// How many of its vectors it writes. They are the last ones.
    pub fn outputs(self) -> usize {
        self.vectors().iter().filter(|x| x.written).count()
    }

    /// The names and lengths of the short vectors that it reads after x, y and z.
    pub fn parameters(self) -> &'static [(&'static str, usize)] {
        match self {
            Self::Rotm => &[("param", 5)],
            Self::AxpyBy | Self::ScalBy => &[("the factor", 1), ("the divisor", 1)],
            _ => &[],
        }
    }

    /// Whether it only moves elements, so that any type of their size will do.
    pub fn moves_bits(self) -> bool {
        matches!(self, Self::Copy | Self::Swap)
    }
}

/// The kernel of an element-wise routine.
///
/// Its arguments are the length, the [flags](Self::STREAM), the factors, the vectors and the
/// [parameters](Elementwise::parameters). `AxpyBatched` then takes its table and the groups for each
/// item.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ElementwiseKernel {
    /// The routine.
    pub routine: Elementwise,
    /// The type and the work-groups.
    pub lanes: Lanes,
}

impl ElementwiseKernel {
    /// The flag that lets stores pass the caches by. The bits below it conjugate x, y and z.
    pub const STREAM: i32 = 8;
    /// The flag that says that a factor on the device has a divisor.
    pub const DIVIDES: i32 = 16;

    /// The runs that each item of a larger work-group takes.
    fn depth(&self) -> u32 {
        match self.routine {
            Elementwise::Swap => 4,
            _ => 2,
        }
    }

    /// The elements that one work-group takes.
    pub fn chunk(&self) -> u32 {
        match self.lanes.solo {
            true => (128 << 10) / self.lanes.domain.bytes(),
            false => self.lanes.items * self.depth() * self.lanes.run(),
        }
    }
}

impl Generated for ElementwiseKernel {
    fn source(&self) -> Result<Source, Invalid> {
        let routine = self.routine;
        let values = context! {
            routine,
            factors => routine.factors(),
            vectors => routine.vectors(),
            body => routine.body(),
            chunk => self.chunk(),
            depth => self.depth(),
            stream => Self::STREAM,
            divides => Self::DIVIDES,
        };
        let template = include_str!("../../templates/level1/elementwise.cl");
        (self.lanes).render(template, "anycl_elementwise", routine.moves_bits(), values)
    }

    fn items(&self) -> u32 {
        self.lanes.items
    }
}

impl fmt::Display for ElementwiseKernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} ({})", self.routine, self.lanes)
    }
}
