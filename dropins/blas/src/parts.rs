//! Cuts a call that does not fit a device into smaller ones, and products beside its diagonal.

use std::ops::Range;

use anycl_blas::{StoredTriangle, TriangularOp};
use anycl_core::{Complex64, Side, Triangle};

use crate::call::{Call, Matrix, Operation, Terms, with_type};

const ONE: Complex64 = Complex64::ONE;

impl Call {
    /// The longest side of any of its matrices.
    pub fn longest(&self) -> usize {
        self.c.rows.max(self.c.cols).max(self.a.cols)
    }

    /// Calls that do the same when made in order, with the longest side halved. It must have some
    /// [`depth`](Self::depth), and must not be a GEMM, which has panels of its own.
    pub fn parts(&self) -> Vec<Self> {
        let call = self.as_left();
        let middle = self.longest() / 2;
        let halves = [0..middle, middle..self.longest()];
        let is_wide = self.longest() > call.c.rows;
        match call.operation {
            Operation::Update { .. } if is_wide => call.by_depth(halves),
            _ if is_wide => call.by_columns(halves),
            Operation::Update { half, terms } => call.update_parts(half, terms, halves),
            Operation::Apply(how) => call.apply_parts(how, halves),
            Operation::Multiply(Some((_, half))) => call.multiply_parts(half, halves),
            Operation::Multiply(None) => unreachable!("a GEMM is not cut"),
        }
    }

    /// The same call, transposed if its square matrix multiplies from the right.
    fn as_left(&self) -> Self {
        let operation = match self.operation {
            Operation::Multiply(Some((Side::Right, half))) => {
                let triangle = half.triangle.t();
                Operation::Multiply(Some((Side::Left, StoredTriangle { triangle, ..half })))
            }
            Operation::Apply(how) if how.side == Side::Right => Operation::Apply(TriangularOp {
                side: Side::Left,
                triangle: how.triangle.t(),
                ..how
            }),
            _ => return *self,
        };
        let [a, b, c] = [self.a, self.b, self.c].map(Matrix::t);
        Self {
            operation,
            ..self.of([a, b, c])
        }
    }

    fn by_depth(&self, halves: [Range<usize>; 2]) -> Vec<Self> {
        let [first, second] =
            halves.map(|k| self.of([self.cols(self.a, &k), self.cols(self.b, &k), self.c]));
        vec![first, second.with([self.alpha, ONE])]
    }

    fn by_columns(&self, halves: [Range<usize>; 2]) -> Vec<Self> {
        let part = |n| self.of([self.a, self.cols(self.b, n), self.cols(self.c, n)]);
        halves.iter().map(part).collect()
    }

    fn multiply_parts(&self, half: StoredTriangle, halves: [Range<usize>; 2]) -> Vec<Self> {
        let [cols, rows] = &in_order(half.triangle, halves);
        let stored = self.block(self.a, rows, cols);
        let beside = |a, from, to| {
            let (b, c) = (self.rows(self.b, from), self.rows(self.c, to));
            self.gemm([self.alpha, ONE], [a, b, c])
        };
        vec![
            self.on_diagonal(rows),
            self.on_diagonal(cols),
            beside(stored, cols, rows),
            beside(mirrored(stored, half), rows, cols),
        ]
    }

    pub fn update_parts(
        &self,
        half: StoredTriangle,
        terms: Terms,
        halves: [Range<usize>; 2],
    ) -> Vec<Self> {
        let [cols, rows] = &in_order(half.triangle, halves);
        let on_diagonal = |n| {
            let [a, b] = [self.a, self.b].map(|input| self.rows(input, n));
            self.of([a, b, self.block(self.c, n, n)])
        };
        let beside = |factors, left, right| {
            let (a, b) = (self.rows(left, rows), self.rows(right, cols));
            let c = self.block(self.c, rows, cols);
            self.gemm(factors, [a, mirrored(b, half), c])
        };
        let other = if terms == Terms::Square {
            self.a
        } else {
            self.b
        };
        let first = beside([self.alpha, self.beta], self.a, other);
        let alpha = match half.hermitian {
            true => self.alpha.conj(),
            false => self.alpha,
        };
        let second = (terms == Terms::Paired).then(|| beside([alpha, ONE], other, self.a));
        let parts = [on_diagonal(rows), on_diagonal(cols), first];
        parts.into_iter().chain(second).collect()
    }

    fn apply_parts(&self, how: TriangularOp, halves: [Range<usize>; 2]) -> Vec<Self> {
        let [first, second] = &in_order(how.triangle, halves);
        let beside = |factors| {
            let [b, c] = [first, second].map(|m| self.rows(self.c, m));
            self.gemm(factors, [self.block(self.a, second, first), b, c])
        };
        let [first, second] = [first, second].map(|m| self.on_diagonal(m));
        // The second half depends on the first: on its new values in a solution, and else its old.
        match how.solve {
            true => vec![
                first,
                beside([-ONE, self.alpha]),
                second.with([ONE, self.beta]),
            ],
            false => vec![second, beside([self.alpha, ONE]), first],
        }
    }

    /// The call for one block on the diagonal of a square A.
    fn on_diagonal(&self, m: &Range<usize>) -> Self {
        let [b, c] = [self.b, self.c].map(|matrix| self.rows(matrix, m));
        self.of([self.block(self.a, m, m), b, c])
    }

    pub fn gemm(&self, factors: [Complex64; 2], matrices: [Matrix; 3]) -> Self {
        Self {
            operation: Operation::Multiply(None),
            ..self.of(matrices).with(factors)
        }
    }

    fn of(&self, [a, b, c]: [Matrix; 3]) -> Self {
        Self { a, b, c, ..*self }
    }

    fn with(self, [alpha, beta]: [Complex64; 2]) -> Self {
        Self {
            alpha,
            beta,
            ..self
        }
    }

    fn rows(&self, matrix: Matrix, rows: &Range<usize>) -> Matrix {
        self.block(matrix, rows, &(0..matrix.cols))
    }

    fn cols(&self, matrix: Matrix, cols: &Range<usize>) -> Matrix {
        self.block(matrix, &(0..matrix.rows), cols)
    }

    /// A matrix that the routine lacks stays empty.
    fn block(&self, matrix: Matrix, rows: &Range<usize>, cols: &Range<usize>) -> Matrix {
        if matrix.rows == 0 {
            return matrix;
        }
        Matrix {
            start: with_type!(self, T => matrix.place::<T>(rows.start, cols.start).cast()),
            rows: rows.len(),
            cols: cols.len(),
            ..matrix
        }
    }
}

/// The columns and then the rows of the stored block beside the diagonal.
fn in_order(triangle: Triangle, [top, bottom]: [Range<usize>; 2]) -> [Range<usize>; 2] {
    match triangle {
        Triangle::Lower => [top, bottom],
        Triangle::Upper => [bottom, top],
    }
}

fn mirrored(matrix: Matrix, half: StoredTriangle) -> Matrix {
    Matrix {
        conj: matrix.conj != half.hermitian,
        ..matrix.t()
    }
}
