//! One call of any level-3 routine, and its reference.

use anycl::{Diagonal, Engine, Field, Result, Side, Triangle, View, ViewMut};
use fastrand::Rng;

use crate::common::{
    Guarded, Placement, Wide, bound, factor, is_complex, layout, narrow, place, random, rounded,
    widen,
};

pub const ZERO: Wide = Wide::new(0.0, 0.0);
pub const ONE: Wide = Wide::new(1.0, 0.0);
/// Beyond this many terms, only a sample of a result is compared. The rest must be finite.
const MOST_TERMS: usize = 3_000_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Routine {
    Gemm,
    Symm,
    Hemm,
    Syrk,
    Herk,
    Syr2k,
    Her2k,
    Trmm,
    Trsm,
}

use Routine::*;

impl Routine {
    pub const ALL: [Self; 9] = [Gemm, Symm, Hemm, Syrk, Herk, Syr2k, Her2k, Trmm, Trsm];

    pub fn is_hermitian(self) -> bool {
        matches!(self, Hemm | Herk | Her2k)
    }

    pub fn is_update(self) -> bool {
        matches!(self, Syrk | Herk | Syr2k | Her2k)
    }

    pub fn is_triangular(self) -> bool {
        matches!(self, Trmm | Trsm)
    }
}

/// The output is C here, even where BLAS calls it B.
#[derive(Clone, Copy, Debug)]
pub struct Case {
    pub routine: Routine,
    pub side: Side,
    pub triangle: Triangle,
    pub diagonal: Diagonal,
    pub alpha: Wide,
    pub beta: Wide,
    /// Of A, B and C.
    pub places: [Placement; 3],
    /// Of A and B.
    pub conj: [bool; 2],
    /// Whether the data are small integers, whose sums are exact and so must be rounded just once.
    pub integers: bool,
}

impl Case {
    /// A random call. A square matrix has the side `m`, and `n` is the other side of an oblong one.
    /// Only `gemm` uses `k`.
    pub fn new<T: Field>(
        rng: &mut Rng,
        routine: Routine,
        [m, n, k]: [usize; 3],
        count: usize,
    ) -> Self {
        let side = if rng.bool() { Side::Left } else { Side::Right };
        let oblong = if side == Side::Left { [m, n] } else { [n, m] };
        let shapes = match routine {
            Gemm => [[m, k], [k, n], [m, n]],
            _ if routine.is_update() => [[m, n], [m, n], [m, m]],
            _ => [[m, m], oblong, oblong],
        };
        let mut places = shapes.map(|[rows, cols]| place(rng, rows, cols, count));
        for input in &mut places[..2] {
            input.count = if rng.u8(..4) == 0 { 1 } else { count };
        }
        let mut factor = |real: bool| match (rng.u8(..6), factor::<T>(rng).1) {
            (0, _) => ONE,
            (choice, value) if real || choice == 1 => value.re.into(),
            (_, value) => value,
        };
        let (alpha, beta) = (
            factor(routine == Herk),
            factor(matches!(routine, Herk | Her2k)),
        );
        Self {
            routine,
            side,
            triangle: rng.choice([Triangle::Lower, Triangle::Upper]).unwrap(),
            diagonal: rng.choice([Diagonal::NonUnit, Diagonal::Unit]).unwrap(),
            alpha,
            beta: if rng.u8(..3) == 0 { ZERO } else { beta },
            places,
            conj: [rng.bool(), rng.bool()],
            integers: false,
        }
    }

    /// The same with row-major matrices, which take fewer GEMM kernels to build.
    pub fn by_rows(mut self) -> Self {
        for place in self.places.iter_mut().filter(|place| place.col_major) {
            place.col_major = false;
            place.leading = place.cols + place.leading - place.rows;
            place.stride = place.rows * place.leading + 3;
        }
        self
    }

    pub fn call<T: Field>(
        &self,
        engine: &Engine,
        inputs: [View<'_, T>; 2],
        c: ViewMut<'_, T>,
    ) -> Result<()> {
        let Self {
            side,
            triangle,
            diagonal,
            ..
        } = *self;
        let [a, b] = [0, 1].map(|at| {
            if self.conj[at] {
                inputs[at].conj()
            } else {
                inputs[at]
            }
        });
        let (alpha, beta) = (narrow(self.alpha), narrow(self.beta));
        match self.routine {
            Gemm => engine.gemm(alpha, a, b, beta, c),
            Symm => engine.symm(side, triangle, alpha, a, b, beta, c),
            Hemm => engine.hemm(side, triangle, alpha, a, b, beta, c),
            Syrk => engine.syrk(triangle, alpha, a, beta, c),
            Herk => engine.herk(triangle, narrow(self.alpha), a, narrow(self.beta), c),
            Syr2k => engine.syr2k(triangle, alpha, a, b, beta, c),
            Her2k => engine.her2k(triangle, alpha, a, b, narrow(self.beta), c),
            Trmm => engine.trmm(side, triangle, diagonal, alpha, a, c),
            Trsm => engine.trsm(side, triangle, diagonal, alpha, a, c),
        }
    }

    pub fn run<T: Field>(&self, engine: &Engine, [a, b, c]: &mut [Guarded<T>; 3]) {
        let [of_a, of_b, of_c] = self.places.each_ref().map(layout);
        let inputs = [a.buffer.view(of_a).unwrap(), b.buffer.view(of_b).unwrap()];
        let result = self.call(engine, inputs, c.buffer.view_mut(of_c).unwrap());
        result.unwrap_or_else(|error| panic!("{self:?}: {error}"));
    }

    pub fn check<T: Field>(&self, engine: &Engine, rng: &mut Rng) {
        let mut data = self.data::<T>(engine, |operand, _, _| self.random::<T>(rng, operand));
        self.run(engine, &mut data);
        self.verify(&data);
    }

    /// Whether this element of A, B or C exists.
    pub fn has(&self, operand: usize, row: usize, col: usize) -> bool {
        let inside = row == col || (row > col) == (self.triangle == Triangle::Lower);
        match (operand, self.routine) {
            (0, Trmm | Trsm) => inside && (row != col || self.diagonal == Diagonal::NonUnit),
            (0, Symm | Hemm) => inside,
            (2, routine) if routine.is_update() => inside,
            _ => true,
        }
    }

    pub fn random<T: Field>(&self, rng: &mut Rng, operand: usize) -> Wide {
        match (self.integers, self.routine, operand) {
            (true, ..) => Wide::new(rng.i8(-8..=8).into(), rng.i8(-8..=8).into()),
            // With the diagonal that `data` gives it, the solution stays small.
            (_, Trsm, 0) => random::<T>(rng) * 2.0 / (self.places[0].rows as f64).max(4.0),
            _ => random::<T>(rng),
        }
    }

    /// A, B and C, with a NaN in everything that must not be read.
    pub fn data<T: Field>(
        &self,
        engine: &Engine,
        mut value: impl FnMut(usize, usize, usize) -> Wide,
    ) -> [Guarded<T>; 3] {
        let routine = self.routine;
        let read = |operand| match operand == 2 && !routine.is_triangular() {
            true => self.beta != ZERO,
            false => self.alpha != ZERO,
        };
        let real_diagonal = [routine == Hemm, false, matches!(routine, Herk | Her2k)];
        [0, 1, 2].map(|operand| {
            let place = self.places[operand];
            let elements = place
                .elements()
                .filter(|&(_, row, col)| self.has(operand, row, col));
            let elements = elements.map(|(item, row, col)| {
                let mut value = value(operand, row, col);
                if row == col && real_diagonal[operand] {
                    value.im = f64::NAN;
                } else if row == col && (routine, operand) == (Trsm, 0) {
                    value = value / 4.0 + [ONE, Wide::new(-0.5, 1.5)][row % 2];
                }
                let unread = Wide::new(f64::NAN, f64::NAN);
                (
                    place.index(item, row, col),
                    if read(operand) { value } else { unread },
                )
            });
            // The last element may be one that does not exist.
            Guarded::new(
                engine,
                elements.chain([(place.end(), Wide::from(f64::NAN))]),
            )
        })
    }

    /// A, or B, with all of its elements, as rows.
    fn whole<T: Field>(&self, operand: usize, data: &Guarded<T>, item: usize) -> Rows {
        let place = self.places[operand];
        let stored = |row, col| conj_if(self.conj[operand], data.at(place.index(item, row, col)));
        let hermitian = self.routine == Hemm && operand == 0;
        rows(&place, |row, col| match self.has(operand, row, col) {
            true if hermitian && row == col => stored(row, col).re.into(),
            true => stored(row, col),
            false if self.routine.is_triangular() => f64::from(row == col).into(),
            false => conj_if(hermitian, stored(col, row)),
        })
    }

    /// Each term's factor, left matrix and transposed right matrix. `c` is what a triangular
    /// matrix multiplies.
    fn terms<T: Field>(
        &self,
        data: &[Guarded<T>; 3],
        item: usize,
        c: Rows,
    ) -> Vec<(Wide, Rows, Rows)> {
        let (alpha, hermitian) = (self.alpha, self.routine.is_hermitian());
        let [a, b] = [0, 1].map(|operand| self.whole(operand, &data[operand], item));
        let mirror = |of: &Rows| {
            Vec::from_iter(
                of.iter()
                    .map(|row| Vec::from_iter(row.iter().map(|&x| conj_if(hermitian, x)))),
            )
        };
        let (cols, b) = (
            self.places[2].cols,
            if self.routine.is_triangular() { c } else { b },
        );
        match (self.routine, self.side) {
            _ if alpha == ZERO => vec![],
            (Syrk | Herk, _) => vec![(alpha, a.clone(), mirror(&a))],
            (Syr2k | Her2k, _) => vec![
                (alpha, a.clone(), mirror(&b)),
                (conj_if(hermitian, alpha), b, mirror(&a)),
            ],
            (Gemm, _) | (_, Side::Left) => vec![(alpha, a, transposed(&b, cols))],
            (_, Side::Right) => vec![(alpha, b, transposed(&a, cols))],
        }
    }

    /// Compares C with the reference. A solution is multiplied back, and each element of that must
    /// be as close as substitution makes it.
    pub fn verify<T: Field>(&self, data: &[Guarded<T>; 3]) {
        let (c, place) = (&data[2], self.places[2]);
        let depth = self.places[0].cols
            * if matches!(self.routine, Syr2k | Her2k) {
                2
            } else {
                1
            };
        if self.routine.is_update() && self.beta == ONE && (self.alpha == ZERO || depth == 0) {
            return c.check(self, []);
        }
        let after = c.buffer.to_vec().unwrap();
        let solves = self.routine == Trsm && self.alpha != ZERO;
        let every = 1 + place.count * place.rows * place.cols * depth / MOST_TERMS;
        let (mut expected, mut sampler) = (Vec::new(), Rng::with_seed(1));
        for item in 0..place.count {
            let start = |row, col| c.at(place.index(item, row, col));
            let found = |row, col| widen(after[place.index(item, row, col)]);
            let terms = match solves {
                true => Self {
                    alpha: ONE,
                    ..*self
                }
                .terms(data, item, rows(&place, found)),
                false => self.terms(data, item, rows(&place, start)),
            };
            for (_, row, col) in (Placement { count: 1, ..place }).elements() {
                let index = place.index(item, row, col);
                if !self.has(2, row, col) {
                    continue;
                } else if sampler.usize(..every) > 0 {
                    expected.push((index, ZERO, f64::MAX));
                    continue;
                }
                let (mut value, mut magnitude) = (ZERO, 0.0);
                for (factor, left, right) in &terms {
                    let (sum, size) = dot(&left[row], &right[col]);
                    (value, magnitude) = (value + factor * sum, magnitude + factor.norm() * size);
                }
                let mut old = start(row, col);
                if solves {
                    let (wanted, size) = (self.alpha * old, magnitude + (self.alpha * old).norm());
                    // A tiny solution is rounded coarsely, and then multiplied by up to 4.
                    let most = bound::<T>(depth + 4, size) + 4.0 * bound::<T>(0, 0.0);
                    let error = (value - wanted).norm();
                    assert!(
                        error <= most,
                        "{self:?}: at {row}, {col} the residual is {error:e}, over {most:e}"
                    );
                    expected.push((index, ZERO, f64::MAX));
                    continue;
                }
                if row == col && matches!(self.routine, Herk | Her2k) {
                    assert!(found(row, col).im == 0.0, "{self:?}: {}", found(row, col));
                    (old.im, value.im) = (0.0, 0.0);
                }
                if self.beta != ZERO && !self.routine.is_triangular() {
                    (value, magnitude) = (
                        value + self.beta * old,
                        magnitude + (self.beta * old).norm(),
                    );
                }
                expected.push(match self.integers {
                    true => (index, rounded::<T>(value), 0.0),
                    false => (
                        index,
                        value,
                        bound::<T>(depth + usize::from(is_complex::<T>()), magnitude),
                    ),
                });
            }
        }
        c.check(self, expected);
    }
}

type Rows = Vec<Vec<Wide>>;

fn rows(place: &Placement, element: impl Fn(usize, usize) -> Wide) -> Rows {
    let row = |row| (0..place.cols).map(|col| element(row, col)).collect();
    (0..place.rows).map(row).collect()
}

fn transposed(matrix: &Rows, cols: usize) -> Rows {
    let col = |col: usize| matrix.iter().map(|row| row[col]).collect();
    (0..cols).map(col).collect()
}

pub fn conj_if(wanted: bool, value: Wide) -> Wide {
    if wanted { value.conj() } else { value }
}

/// The sum of the products, and that of their sizes. It is written for speed in a debug build.
pub fn dot(left: &[Wide], right: &[Wide]) -> (Wide, f64) {
    let (mut sum, mut size, mut at, len) = (ZERO, 0.0, 0, left.len());
    while at < len {
        let (x, y) = (left[at], right[at]);
        let (re, im) = (x.re * y.re - x.im * y.im, x.re * y.im + x.im * y.re);
        (sum.re, sum.im) = (sum.re + re, sum.im + im);
        size += (re * re + im * im).sqrt();
        at += 1;
    }
    (sum, size)
}
