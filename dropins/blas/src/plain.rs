//! Every routine as plain loops, which need no memory, thread or lock. They serve a process that
//! must leave the library's state alone and has no other BLAS.

use std::ops::Range;

use anycl_blas::{StoredTriangle, TriangularOp};
use anycl_core::{Complex64, Diagonal, Field, Side, Triangle, narrow, widen};
use num_complex::ComplexFloat;

use crate::call::{Call, Matrix, Operation, Terms, with_type};

trait Scalar: Field + ComplexFloat {}

impl<T: Field + ComplexFloat> Scalar for T {}

/// # Safety
/// See [`Call`].
pub unsafe fn compute(call: &Call) {
    with_type!(call, T => {
        let operands = Operands::<T> {
            alpha: narrow(call.alpha),
            beta: narrow(call.beta),
            depth: call.depth(),
            matrices: [call.a, call.b, call.c],
        };
        match call.operation {
            Operation::Multiply(mirrored) => operands.multiply(mirrored),
            Operation::Update { half, terms } => operands.update(half, terms),
            Operation::Apply(how) => operands.apply(how),
        }
    })
}

/// Only [`compute`] makes one, so its matrices are valid.
struct Operands<T> {
    alpha: T,
    beta: T,
    depth: usize,
    matrices: [Matrix; 3],
}

pub fn holds(triangle: Triangle, row: usize, col: usize) -> bool {
    row == col || (row > col) == (triangle == Triangle::Lower)
}

fn real<T: Scalar>(value: T) -> T {
    narrow(Complex64::from(widen(value).re))
}

/// A long sum is taken in halves, so that its terms are not lost against a large total.
fn sum<T: Scalar>(over: Range<usize>, term: impl Fn(usize) -> T + Copy) -> T {
    if over.len() <= 128 {
        return over.fold(T::zero(), |sum, at| sum + term(at));
    }
    let middle = over.start + over.len() / 2;
    sum(over.start..middle, term) + sum(middle..over.end, term)
}

impl<T: Scalar> Operands<T> {
    fn get(&self, matrix: Matrix, row: usize, col: usize) -> T {
        // SAFETY: each routine reads only elements that BLAS says it does.
        let value = unsafe { *matrix.place::<T>(row, col) };
        if matrix.conj { value.conj() } else { value }
    }

    fn set(&self, matrix: Matrix, row: usize, col: usize, value: T) {
        // SAFETY: each routine writes only its part of C.
        unsafe { *matrix.place::<T>(row, col) = value };
    }

    /// Beta times an element, which is not read if beta is 0.
    fn kept(&self, element: impl Fn() -> T) -> T {
        match self.beta {
            beta if beta.is_zero() => beta,
            beta if beta == T::one() => element(),
            beta => beta * element(),
        }
    }

    fn multiply(&self, mirrored: Option<(Side, StoredTriangle)>) {
        let [a, b, c] = self.matrices;
        let of_a = |row, col| match mirrored {
            Some((_, half)) if half.hermitian && row == col => real(self.get(a, row, col)),
            Some((_, half)) if !holds(half.triangle, row, col) => match half.hermitian {
                true => self.get(a, col, row).conj(),
                false => self.get(a, col, row),
            },
            _ => self.get(a, row, col),
        };
        for (row, col) in cells(c) {
            let product = sum(0..self.depth, |at| match mirrored {
                Some((Side::Right, _)) => self.get(b, row, at) * of_a(at, col),
                _ => of_a(row, at) * self.get(b, at, col),
            });
            self.set(
                c,
                row,
                col,
                self.alpha * product + self.kept(|| self.get(c, row, col)),
            );
        }
    }

    fn update(&self, half: StoredTriangle, terms: Terms) {
        let [a, b, c] = self.matrices;
        let flip = |value: T| if half.hermitian { value.conj() } else { value };
        for (row, col) in cells(c).filter(|&(row, col)| holds(half.triangle, row, col)) {
            let dot = |x, y| {
                sum(0..self.depth, |at| {
                    self.get(x, row, at) * flip(self.get(y, col, at))
                })
            };
            let product = match terms {
                Terms::General => self.alpha * dot(a, b),
                Terms::Paired => self.alpha * dot(a, b) + flip(self.alpha) * dot(b, a),
                Terms::Square => self.alpha * dot(a, a),
            };
            let trim = |value| {
                if half.hermitian && row == col {
                    real(value)
                } else {
                    value
                }
            };
            self.set(
                c,
                row,
                col,
                trim(product) + self.kept(|| trim(self.get(c, row, col))),
            );
        }
    }

    fn apply(&self, how: TriangularOp) {
        let [a, _, c] = self.matrices;
        if self.depth == 0 {
            return cells(c).for_each(|(row, col)| self.set(c, row, col, T::zero()));
        }
        let (a, c, lower) = match how.side {
            Side::Left => (a, c, how.triangle == Triangle::Lower),
            Side::Right => (a.t(), c.t(), how.triangle == Triangle::Upper),
        };
        for (step, col) in cells(c) {
            // A solution needs the new values of the other rows, and a product their old ones.
            let row = if lower == how.solve {
                step
            } else {
                c.rows - 1 - step
            };
            let others = if lower { 0..row } else { row + 1..c.rows };
            let rest = sum(others, |at| self.get(a, row, at) * self.get(c, at, col));
            let own = self.get(c, row, col);
            let pivot = (how.diagonal == Diagonal::NonUnit).then(|| self.get(a, row, row));
            let value = match (how.solve, pivot) {
                (true, Some(pivot)) => divide(self.alpha * own - rest, pivot),
                (true, None) => self.alpha * own - rest,
                (false, _) => self.alpha * (pivot.map_or(own, |pivot| pivot * own) + rest),
            };
            self.set(c, row, col, value);
        }
    }
}

/// A complex quotient squares its divisor, which must not overflow.
fn divide<T: Scalar>(value: T, by: T) -> T {
    let wide = widen(by);
    if wide.im == 0.0 {
        return narrow(widen(value) / wide.re);
    }
    let scale = wide.re.abs().max(wide.im.abs());
    narrow(widen(value) / scale / (wide / scale))
}

/// Each row of each column in turn.
pub fn cells(matrix: Matrix) -> impl Iterator<Item = (usize, usize)> {
    (0..matrix.cols).flat_map(move |col| (0..matrix.rows).map(move |row| (row, col)))
}
