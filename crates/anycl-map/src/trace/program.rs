//! The text of a program, and what it needs of a device.

use std::collections::{HashMap, HashSet};

use super::bounds::{Bound, BoundId};
use super::function::{Arguments, Function};
use super::node::Node;
use super::opaque;
use crate::shape::Shape;
use crate::types::{Class, Type};

/// The ways in which OpenCL C differs between devices and launches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Dialect {
    /// `usize` and `isize` have 32 bits where the host's have 64. See [`narrow`].
    pub narrow: bool,
    /// Every index is below 2³¹, so the entry point can find its row and column.
    pub rows: bool,
    /// A read out of range is skipped, which a CPU does with a mask. Otherwise it reads element 0,
    /// which needs no branch.
    pub masked_reads: bool,
    /// The compiler is kept from reasoning about indices, because the driver may end loops early.
    pub opaque_indices: bool,
    /// The compiler is kept from seeing that an integer came from a narrower type.
    pub opaque_widening: bool,
    /// The compiler is kept from seeing that a float operand is a constant.
    pub opaque_floats: bool,
    /// The same, but only for the few constants that it folds wrongly. Needs clang.
    pub opaque_extremes: bool,
    /// `f16` is converted without `vload_half` and `vstore_half`.
    pub own_halves: bool,
    /// A struct is cleared, and read from memory, one scalar at a time. In Mesa 22.3, `= {0}` crashes
    /// Clover, and rusticl copies a struct from a constant array wrongly. Both also copy short
    /// members wrongly, so those of a variable are widened to 32 bits.
    pub by_scalars: bool,
    /// Functions are inlined. Oclgrind cannot run what that makes of those that return structs.
    pub optimises: bool,
    /// The entry point may use `atomic_min`.
    pub atomics: bool,
    /// The device has vectors of 16 floats, which its compiler uses only when told to.
    pub wide_vectors: bool,
}

impl Dialect {
    /// The type as the device holds it.
    pub fn held(self, ty: Type) -> Type {
        match self.narrow && ty.is_size() {
            true => Type { bits: 32, ..ty },
            false => ty,
        }
    }
}

/// Functions in OpenCL C, with what they need of a device.
#[derive(Debug, Default)]
pub(crate) struct Program {
    /// Types, constant arrays and operations.
    pub helpers: String,
    /// The marked functions. The text may be used twice, with other values of `VERSION` and `PROVEN`.
    pub functions: String,
    pub fp64: bool,
    pub int64: bool,
    /// It does something that a narrow dialect cannot, and must not run.
    pub needs_wide: bool,
    /// Why no device can run it. It completes "the device ...".
    pub refusal: Option<&'static str>,
    /// It has a loop, or an operation that is more than one instruction on vectors.
    pub intricate: bool,
    /// The most conditions and loops in a row in an arm of an `if`, or after a jump.
    pub longest_chain: u32,
    /// One of its slices may point nowhere.
    pub null_slices: bool,
    /// Each operation that it uses, with the name of its type.
    pub operations: Vec<(String, &'static str)>,
    /// What it first divides its index by. Every function takes the quotient and remainder as `row`
    /// and `column`, which the entry point finds far more cheaply than by dividing.
    pub width: Option<Bound>,
    pub bounds: Vec<Bound>,
    /// Whether it has checks that a proof of the bounds removes, and any that such a proof leaves.
    pub bounded_checks: bool,
    pub other_checks: bool,
    /// Whether one of the latter is that a size fits 32 bits.
    pub may_outgrow: bool,
}

/// A function that is being written.
#[derive(Default)]
pub(super) struct Draft {
    /// The address of its traced copy.
    pub address: usize,
    pub arguments: Arguments,
    pub parameters: Vec<Node>,
    /// The shape of the first value that it returns.
    pub result: Option<Shape>,
    /// The declarations of its arrays, and whether it makes a slice of any.
    pub arrays: String,
    pub lends_arrays: bool,
    pub body: String,
    /// How many things so far may have failed.
    pub faults: usize,
    /// The loops that are open, from the outside in.
    pub loops: Vec<u32>,
    /// The conditions and loops that are open. A driver without jumps nests whatever follows one,
    /// so each `break` and `continue` counts until its loop ends.
    pub open: u32,
    /// Each `return` so far, which counts until the function ends.
    pub returns: u32,
    pub depth: u32,
    /// The conditions and loops that are open or come before the present place, with those of what it
    /// calls, and the most that there have been.
    pub branches: u32,
    pub peak: u32,
    /// Their number at its first `return`, `break` or `continue`.
    pub first_jump: Option<u32>,
}

impl Draft {
    pub fn note_jump(&mut self) {
        self.first_jump.get_or_insert(self.branches);
    }

    /// Notes something of this depth at the present place.
    pub fn reach(&mut self, depth: u32) {
        self.depth = self.depth.max(self.open + self.returns + depth);
    }
}

#[derive(Default)]
pub(crate) struct Writer {
    pub dialect: Dialect,
    pub program: Program,
    pub(super) nodes: Vec<Node>,
    /// The name of each type, by its shape and whether its members are widened.
    pub(super) types: HashMap<(Shape, bool), String>,
    pub(super) bound_ids: HashMap<Bound, BoundId>,
    /// Whether each bound differs between indices.
    pub(super) varying: Vec<bool>,
    /// The type and the initialiser of each constant array.
    pub(super) tables: Vec<(String, String)>,
    pub(super) functions: HashMap<((usize, Shape), Arguments), Function>,
    /// Each has called the next. The first is only a place for stray lines.
    pub(super) drafts: Vec<Draft>,
    helpers: HashSet<String>,
    numbers: u32,
}

impl Writer {
    pub(super) fn new(dialect: Dialect) -> Self {
        let drafts = vec![Draft::default()];
        Self {
            dialect,
            drafts,
            ..Self::default()
        }
    }

    pub(super) fn draft(&mut self) -> &mut Draft {
        self.drafts.last_mut().expect("the first draft stays")
    }

    /// A number that nothing else in the program has. So a variable that is used outside its scope
    /// is never taken for another, and the program does not build.
    pub(super) fn number(&mut self) -> u32 {
        self.numbers += 1;
        self.numbers
    }

    pub(super) fn line(&mut self, line: &str) {
        self.draft().body.extend([line, "\n"]);
    }

    pub fn refuse(&mut self, why: &'static str) {
        self.program.refusal.get_or_insert(why);
    }

    /// Notes a check, and whether a proof of the bounds covers it.
    pub(super) fn may_fault(&mut self, bounded: bool) {
        self.draft().faults += 1;
        self.program.bounded_checks |= bounded;
        self.program.other_checks |= !bounded;
    }

    /// The name of a type that the program uses.
    pub fn c(&mut self, ty: Type) -> &'static str {
        let held = self.dialect.held(ty);
        match (held.class, held.bits) {
            (Class::Float, 64) => self.program.fp64 = true,
            (_, 64) => self.program.int64 = true,
            _ => {}
        }
        held.c()
    }

    /// The type in which the device holds a constant.
    pub(super) fn hold(&mut self, ty: Type, bits: u64) -> Type {
        let held = self.dialect.held(ty);
        self.program.needs_wide |= held != ty && !ty.fits_narrow(bits);
        held
    }

    /// Adds a function of scalars, unless one has the name. Its body must mean the same if C has
    /// already promoted them.
    pub(super) fn scalar_helper<'a>(
        &mut self,
        name: &str,
        result: Type,
        parameters: impl IntoIterator<Item = (&'a str, Type)>,
        body: &str,
    ) {
        if !self.helpers.insert(name.to_owned()) {
            return;
        }
        let (mut list, mut start) = (String::new(), String::new());
        for (name, ty) in parameters {
            let mut c = self.c(ty);
            match ty.class {
                Class::Signed | Class::Unsigned if self.dialect.opaque_widening && ty.bits < 32 => {
                    c = "int";
                    start += &opaque::promoted(name);
                }
                Class::Float if self.dialect.opaque_floats => start += &opaque::float(name, ty),
                _ => {}
            }
            list += &format!(", {c} {name}");
        }
        let c = self.c(result);
        self.program.helpers += &format!("INLINE {c} {name}(int *bad{list}) {{ {start}{body} }}\n");
    }
}
