//! The kernels of BLAS level 2. Each serves dense, banded and packed storage.

use std::fmt;

use minijinja::context;

use crate::{Domain, Generated, Invalid, Source, render};

/// What a level-2 kernel does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Level2Job {
    /// Multiplies a matrix by a vector.
    Product {
        /// Whether it can sum along lines. What it cannot do takes no registers.
        along: bool,
        /// Whether it can sum across them.
        across: bool,
    },
    /// Solves a triangular system in one work-group, so many unknowns at a time.
    Solve(u32),
    /// Adds one or two outer products to a matrix.
    Update,
}

/// How a level-2 kernel shares out its work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Level2Team {
    /// Work-groups of one item stream through lines with vectors of this width, from 4 to 16.
    Solo(u32),
    /// Neighbouring work-items take neighbouring elements.
    Group {
        /// The work-items in a group: a power of two.
        items: u32,
        /// Whether a complex element may be loaded as one vector.
        aligned: bool,
    },
}

/// A kernel of BLAS level 2.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Level2Kernel {
    /// What it does.
    pub job: Level2Job,
    /// How.
    pub team: Level2Team,
    /// The type of all elements.
    pub domain: Domain,
    /// Whether offsets are 64 bits wide rather than 32.
    pub wide: bool,
}

macro_rules! flags {
    ($($(#[$doc:meta])* $name:ident = $bit:literal;)*) => {
        impl Level2Kernel {
            $($(#[$doc])* pub const $name: i32 = 1 << $bit;)*
        }

        /// The bits of the kernels' `flags` argument.
        const FLAGS: &[(&str, i32)] = &[$((stringify!($name), Level2Kernel::$name)),*];
    };
}

flags! {
    /// Output i gets the products of line i with x.
    ALONG = 0;
    /// Output j gets the products of each line's element j with x.
    ACROSS = 1;
    /// The matrix is conjugated in the sums along its lines.
    CONJ_ALONG = 2;
    /// The matrix is conjugated in the sums across them.
    CONJ_ACROSS = 3;
    /// x is conjugated.
    CONJ_X = 4;
    /// y is conjugated, in an update.
    CONJ_Y = 5;
    /// The matrix has a diagonal of ones.
    UNIT = 6;
    /// The matrix equals its transpose. In a product, its diagonal is not among the lines.
    SYMMETRIC = 7;
    /// With `SYMMETRIC`: it equals its conjugate transpose instead.
    HERMITIAN = 8;
    /// A product leaves its sums among the parts, and does not touch y.
    TO_PARTS = 9;
    /// The last unknown is solved first.
    BACKWARD = 10;
    /// An update adds its mirror image too.
    TWICE = 11;
}

impl Level2Kernel {
    /// The size of the sums that a solo work-item keeps, which limits the outputs that it takes.
    pub const SOLO_BYTES: u32 = 16 << 10;

    /// The lines of which each work-item in a group updates one element.
    pub fn update_lines(&self) -> u32 {
        (32 / self.domain.sum().bytes()).max(4)
    }
}

macro_rules! template {
    ($($name:literal),*) => {
        concat!($(include_str!(concat!("../templates/level2/", $name, ".cl"))),*)
    };
}

impl Generated for Level2Kernel {
    fn source(&self) -> Result<Source, Invalid> {
        let (width, aligned, templates) = match self.team {
            Level2Team::Solo(width) => {
                let product = template!("lines", "runs", "solo_sums", "solo_product");
                let solve = template!("lines", "runs", "solo_sums", "solo_solve");
                let update = template!("lines", "runs", "solo_update");
                (width, false, [product, solve, update])
            }
            Level2Team::Group { aligned, .. } => {
                let product = template!("lines", "group_sums", "group_product");
                let solve = template!("lines", "group_sums", "group_solve");
                let update = template!("lines", "group_update");
                (1, aligned, [product, solve, update])
            }
        };
        let (template, entry, block) = match self.job {
            Level2Job::Product { .. } => (templates[0], "anycl_product", 0),
            Level2Job::Solve(block) => (templates[1], "anycl_solve", block),
            Level2Job::Update => (templates[2], "anycl_update", 0),
        };
        let (can_along, can_across) = match self.job {
            Level2Job::Product { along, across } => (along, across),
            _ => (true, true),
        };
        let values = context! {
            width, aligned, block, can_along, can_across,
            flags => FLAGS,
            items => self.items(),
            tile => Self::SOLO_BYTES / self.domain.sum().bytes(),
            update_lines => self.update_lines(),
        };
        render::routine(template, entry, (self.domain, self.wide), &[width], values)
    }

    fn items(&self) -> u32 {
        match self.team {
            Level2Team::Solo(_) => 1,
            Level2Team::Group { items, .. } => items,
        }
    }
}

impl fmt::Display for Level2Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "level-2 {:?} of {}", self.job, self.domain)?;
        write!(f, " in work-groups of {}", self.items())
    }
}
