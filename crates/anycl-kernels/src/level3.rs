//! The small kernels that level 3 runs around the real GEMM.

use std::fmt;

use minijinja::context;

use crate::{Domain, Generated, Invalid, Source, render};

/// What a level-3 kernel does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Level3Step {
    /// Scales a matrix into another, or into a triangle of it.
    Arrange,
    /// The same, from `f32` sums into a 16-bit matrix.
    Merge,
    /// A whole small product.
    Direct,
    /// Multiplies or solves by the diagonal blocks of a triangular matrix.
    Diagonal {
        /// Whether it solves.
        solve: bool,
    },
    /// Does either in work-groups of one item, for CPUs.
    SoloDiagonal {
        /// The side of a block: a multiple of 8.
        side: u32,
        /// Whether the processor has 32 vector registers rather than 16.
        many_registers: bool,
    },
}

/// A kernel of level 3.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Level3Kernel {
    /// What it does.
    pub step: Level3Step,
    /// The type of its output.
    pub domain: Domain,
    /// Whether offsets are 64 bits wide rather than 32.
    pub wide: bool,
    /// The work-items in a work-group: a power of two, at most 256.
    pub items: u32,
}

macro_rules! flags {
    ($($(#[$doc:meta])* $name:ident = $bit:literal;)*) => {
        impl Level3Kernel {
            $($(#[$doc])* pub const $name: i32 = 1 << $bit;)*
        }

        const FLAGS: &[(&str, i32)] = &[$((stringify!($name), Level3Kernel::$name)),*];
    };
}

flags! {
    /// An input is read as its conjugate.
    CONJUGATE = 0;
    /// Only the lower half of a matrix exists.
    LOWER = 1;
    /// Only its upper half does.
    UPPER = 2;
    /// Its diagonal is real, and its halves are conjugates.
    HERMITIAN = 3;
    /// An output gets a matrix plus that matrix's mirror image.
    FOLDED = 4;
    /// Each row of an output is followed by i times itself.
    TWIN = 5;
    /// Or by -i times itself.
    NEGATIVE_TWIN = 6;
    /// A triangular matrix has ones on its diagonal.
    UNIT = 7;
    /// It is solved by, not multiplied by.
    SOLVE = 8;
    /// Its other blocks' sums are to be added.
    SUMS = 9;
    /// Times 1, 2 or 3: the offsets of a batch are those of A, B or C in the list.
    LISTED = 10;
}

impl Level3Kernel {
    /// The side of the square that one work-group arranges.
    pub const TILE: u32 = 32;

    /// What a work-item loads of a diagonal block before it stores any.
    const LOT_BYTES: u32 = 160;

    /// The rows and columns of B that a diagonal kernel takes at a time.
    pub fn block(&self) -> [u32; 2] {
        match self.step {
            Level3Step::SoloDiagonal { side, .. } => [side, self.lanes() / self.domain.parts()],
            _ => {
                let across = self.items.min(16);
                [self.rows() * self.items / across, across * self.cols()]
            }
        }
    }

    /// The local memory of a diagonal kernel.
    pub fn local_bytes(&self) -> u64 {
        let ([side, width], rows) = (self.block(), self.rows());
        let values = match self.step {
            Level3Step::SoloDiagonal { .. } => side * (side + rows) / 2 + 2 * side * width,
            _ => side / rows * (side / rows + 1) / 2 * (rows * rows + 4) + side * (width + 1),
        };
        let divisors = match self.step {
            Level3Step::Diagonal { solve: true } => side * (self.domain.parts() + 2),
            _ => 0,
        };
        (values * self.domain.sum().bytes() + divisors * self.domain.scalar.sum().bytes()).into()
    }

    /// The rows whose sums a work-item keeps in registers.
    fn rows(&self) -> u32 {
        match self.step {
            Level3Step::SoloDiagonal { many_registers, .. } if !many_registers => 4,
            _ => 8,
        }
    }

    /// And the columns. A solve is bound by its chain of divisions, which a second would lengthen.
    fn cols(&self) -> u32 {
        let multiplies = self.step == Level3Step::Diagonal { solve: false };
        if multiplies && self.items >= 64 { 2 } else { 1 }
    }

    /// The first row and column of each piece of a diagonal block that a work-group loads in one
    /// pass, in lots that are under way together.
    fn passes(&self) -> Vec<Vec<[u32; 2]>> {
        let (rows, tall) = (self.rows(), self.rows().min(self.items));
        let of_rows = |row: u32| {
            let cols = (0..(row / rows + 1) * rows).step_by((self.items / tall) as usize);
            cols.map(move |col| [row, col])
        };
        let tops = (0..self.block()[0]).step_by(tall as usize);
        let lot = (Self::LOT_BYTES / self.domain.sum().bytes()) as usize;
        let all = Vec::from_iter(tops.flat_map(of_rows));
        all.chunks(lot).map(Vec::from).collect()
    }

    /// The sums in a cache line.
    fn lanes(&self) -> u32 {
        64 / self.domain.scalar.sum().bytes()
    }
}

macro_rules! joined {
    ($($name:literal),*) => { concat!($(include_str!(concat!("../templates/level3/", $name, ".cl"))),*) };
}

impl Generated for Level3Kernel {
    fn source(&self) -> Result<Source, Invalid> {
        use Level3Step::*;
        let (template, entry) = match self.step {
            Arrange | Merge => (joined!("common", "update", "arrange"), "anycl_arrange"),
            Direct => (joined!("common", "update", "direct"), "anycl_direct"),
            Diagonal { .. } => (
                joined!("common", "diagonal", "diagonal_group"),
                "anycl_diagonal",
            ),
            SoloDiagonal { .. } => (
                joined!("common", "diagonal", "diagonal_solo"),
                "anycl_diagonal",
            ),
        };
        let lanes = match self.step {
            SoloDiagonal { .. } => self.lanes(),
            _ => 1,
        };
        let [side, width] = self.block();
        let values = context! {
            flags => FLAGS, items => self.items, tile => Self::TILE, merges => self.step == Merge,
            rows => self.rows(), side, width, lanes,
            cols => self.cols(), solve => self.step == Diagonal { solve: true },
            passes => matches!(self.step, Diagonal { .. }).then(|| self.passes()),
        };
        render::routine(template, entry, (self.domain, self.wide), &[lanes], values)
    }

    fn items(&self) -> u32 {
        self.items
    }
}

impl fmt::Display for Level3Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} {} items={}", self.step, self.domain, self.items)
    }
}
