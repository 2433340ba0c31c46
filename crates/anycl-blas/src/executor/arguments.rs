//! One launch's arguments.

use anycl_kernels::{Domain, Scalar};
use anycl_runtime::{Arg, Mem};
use num_complex::Complex64;

use crate::raw::{Raw, RawVector};

/// More than any kernel takes.
const MAX_ARGUMENTS: usize = 64;

/// Arguments on the stack, in the types of `types.cl` and `field.cl`.
pub(crate) struct Arguments<'a> {
    list: [Arg<'a>; MAX_ARGUMENTS],
    len: usize,
    wide: bool,
    domain: Domain,
    /// One past the furthest part of an element in a matrix or vector among them.
    pub(super) reach: u64,
}

impl<'a> Arguments<'a> {
    /// For a kernel on this type, whose offsets are 64 bits wide or else 32.
    pub fn new(domain: Domain, wide: bool) -> Self {
        Self {
            list: [Arg::I32(0); MAX_ARGUMENTS],
            len: 0,
            wide,
            domain,
            reach: 0,
        }
    }

    pub fn push(&mut self, argument: Arg<'a>) -> &mut Self {
        self.list[self.len] = argument;
        self.len += 1;
        self
    }

    /// An `int`.
    pub fn int(&mut self, value: i32) -> &mut Self {
        self.push(Arg::I32(value))
    }

    /// An `index_t`. Without wide offsets, a stride that does not fit is one that is never stepped.
    pub fn index(&mut self, value: u64) -> &mut Self {
        self.push(match self.wide {
            true => Arg::U64(value),
            false => Arg::U32(value as u32),
        })
    }

    /// A `sum1`.
    pub fn real(&mut self, value: f64) -> &mut Self {
        self.push(match self.domain.scalar {
            Scalar::F64 => Arg::F64(value),
            _ => Arg::F32(value as f32),
        })
    }

    /// A `FACTOR_ARGUMENT`.
    pub fn factor(&mut self, value: Complex64) -> &mut Self {
        match self.domain.complex {
            true => self.real(value.re).real(value.im),
            false => self.real(value.re),
        }
    }

    /// A pointer, and an offset as an `index_t`.
    pub fn place(&mut self, mem: Mem<'a>, offset: u64) -> &mut Self {
        self.push(Arg::Mem(mem)).index(offset)
    }

    /// The [`place`](Self::place) of a matrix's first element. Its strides are for the caller.
    pub fn matrix(&mut self, matrix: &Raw<'a>) -> &mut Self {
        self.reaches(matrix);
        self.place(matrix.mem(), matrix.layout.offset as u64)
    }

    /// A `VECTOR_ARGUMENT`.
    pub fn vector(&mut self, vector: &RawVector<'a>) -> &mut Self {
        let layout = vector.layout;
        self.reaches(&vector.with(layout.places()));
        let first = if layout.len == 0 { 0 } else { layout.index(0) };
        (self.place(vector.mem(), first as u64)).index(layout.step as u64)
    }

    fn reaches(&mut self, matrix: &Raw<'a>) {
        let parts = matrix
            .operand()
            .end
            .saturating_mul(matrix.domain.parts().into());
        self.reach = self.reach.max(parts);
    }

    pub(super) fn as_slice(&self) -> &[Arg<'a>] {
        &self.list[..self.len]
    }
}
