//! One call of a routine, against a plain reference. What it must not read holds NaN.

use anycl::{Diagonal, Engine, Field, StoredMut, Triangle, VectorView};
use fastrand::Rng;

use super::storage::{Matrix, Storage, with_view};
use crate::common::{Guarded, Vector, Wide, bound, factor, is_complex, narrow, random, widen};

const NAN: Wide = Wide::new(f64::NAN, f64::NAN);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Routine {
    Gemv,
    Symv,
    Hemv,
    Trmv(Diagonal),
    Trsv(Diagonal),
    Ger,
    Syr,
    Her,
    Syr2,
    Her2,
}

use Routine::*;

#[derive(Clone, Copy, Debug)]
pub struct Case {
    pub routine: Routine,
    pub a: Matrix,
    /// `None` for the two general routines.
    pub triangle: Option<Triangle>,
}

fn conj_if(value: Wide, wanted: bool) -> Wide {
    if wanted { value.conj() } else { value }
}

/// A vector that is read, perhaps as its conjugate and perhaps with a step of 0.
struct Input<T: Field> {
    memory: Guarded<T>,
    at: Vector,
    conj: bool,
}

impl<T: Field> Input<T> {
    fn new(engine: &Engine, rng: &mut Rng, len: usize, is_read: bool) -> Self {
        let mut at = Vector::random(rng, len);
        at.step *= isize::from(rng.usize(..16) > 0);
        let memory = match is_read {
            true => Guarded::random(engine, rng, at.places()),
            false => Guarded::unread(engine, at.places()),
        };
        let conj = rng.bool();
        Self { memory, at, conj }
    }

    fn view(&self) -> VectorView<'_, T> {
        let view = self.memory.buffer.vector(self.at.layout()).unwrap();
        if self.conj { view.conj() } else { view }
    }

    fn values(&self) -> Vec<Wide> {
        let value = |place| conj_if(self.memory.at(place), self.conj);
        self.at.places().map(value).collect()
    }
}

/// An alpha or a beta, which is now and then 0 or 1.
fn any_factor<T: Field>(rng: &mut Rng, zeros: usize) -> Wide {
    match rng.usize(..16) {
        chance if chance < zeros => Wide::ZERO,
        14.. => Wide::ONE,
        _ => factor::<T>(rng).1,
    }
}

impl Case {
    pub fn check<T: Field>(&self, engine: &Engine, rng: &mut Rng) {
        // A large case is there to reach a path, which alpha = 0 would skip.
        let alpha = any_factor::<T>(rng, usize::from(self.a.rows.max(self.a.cols) < 60));
        match self.routine {
            Gemv | Symv | Hemv => self.product::<T>(engine, rng, alpha),
            Trmv(_) | Trsv(_) => self.triangular::<T>(engine, rng),
            Her => self.update::<T>(engine, rng, alpha.re.into()),
            Ger | Syr | Syr2 | Her2 => self.update::<T>(engine, rng, alpha),
        }
    }

    fn is_hermitian(&self) -> bool {
        matches!(self.routine, Hemv | Her | Her2)
    }

    fn is_unit(&self) -> bool {
        matches!(self.routine, Trmv(Diagonal::Unit) | Trsv(Diagonal::Unit))
    }

    /// The matrix's memory. `value` is told whether an element is on the diagonal.
    fn fill<T: Field>(&self, engine: &Engine, mut value: impl FnMut(bool) -> Wide) -> Guarded<T> {
        let element = |[i, j, place]: [usize; 3]| match value(i == j) {
            _ if i == j && self.is_unit() => (place, NAN),
            v if i == j && self.is_hermitian() => (place, Wide::new(v.re, f64::NAN)),
            v => (place, v),
        };
        let elements = self.a.elements(self.triangle).map(element);
        Guarded::new(engine, [(self.a.end(), NAN)].into_iter().chain(elements))
    }

    /// Each element of A·x, with the number of its terms and the sum of their sizes.
    fn times<T: Field>(&self, memory: &Guarded<T>, x: &[Wide]) -> Vec<(Wide, usize, f64)> {
        let mut sums = vec![(Wide::ZERO, 0, 0.0); self.a.rows];
        let mut add = |i: usize, term: Wide| {
            sums[i] = (sums[i].0 + term, sums[i].1 + 1, sums[i].2 + term.norm());
        };
        for [i, j, place] in self.a.elements(self.triangle) {
            let element = match conj_if(memory.at(place), self.a.conj) {
                _ if i == j && self.is_unit() => Wide::ONE,
                v if i == j && self.is_hermitian() => v.re.into(),
                v => v,
            };
            add(i, element * x[j]);
            if i != j && matches!(self.routine, Symv | Hemv) {
                add(j, conj_if(element, self.is_hermitian()) * x[i]);
            }
        }
        sums
    }

    fn product<T: Field>(&self, engine: &Engine, rng: &mut Rng, alpha: Wide) {
        let (beta, is_read) = (any_factor::<T>(rng, 5), alpha != Wide::ZERO);
        let memory = self.fill::<T>(engine, |_| if is_read { random::<T>(rng) } else { NAN });
        let x = Input::<T>::new(engine, rng, self.a.cols, is_read);
        let at = Vector::random(rng, self.a.rows);
        let mut y = match beta == Wide::ZERO {
            true => Guarded::<T>::unread(engine, at.places()),
            false => Guarded::random(engine, rng, at.places()),
        };
        let (of_x, of_y) = (x.view(), y.buffer.vector_mut(at.layout()).unwrap());
        let (f, g) = (narrow(alpha), narrow(beta));
        with_view!(self.a, memory.buffer, a => match (self.routine, self.triangle) {
            (Symv, Some(half)) => engine.symv(half, f, a, of_x, g, of_y),
            (Hemv, Some(half)) => engine.hemv(half, f, a, of_x, g, of_y),
            _ => engine.gemv(f, a, of_x, g, of_y),
        })
        .unwrap();
        let scaled = |f: Wide, v: Wide| if f == Wide::ZERO { f } else { f * v };
        let sums = at.places().zip(self.times(&memory, &x.values()));
        let expected = sums.map(|(place, (sum, terms, size))| {
            let (new, old) = (scaled(alpha, sum), scaled(beta, y.at(place)));
            let size = scaled(alpha, size.into()).norm() + old.norm();
            (place, new + old, bound::<T>(terms + 1, size))
        });
        let case = (self, x.at, x.conj, at, alpha, beta);
        y.check(case, expected.filter(|_| self.a.cols > 0));
    }

    fn triangular<T: Field>(&self, engine: &Engine, rng: &mut Rng) {
        let (n, half) = (self.a.rows, self.triangle.unwrap());
        // Keeps the solution from growing.
        let longest = (0..n).map(|i| self.a.row(i, self.triangle).len()).max();
        let scale = (longest.unwrap_or(1) as f64).sqrt();
        let memory = self.fill::<T>(engine, |on_diagonal| match on_diagonal {
            true => {
                factor::<T>(rng).1
                    * [Wide::ONE, Wide::I][rng.usize(..=usize::from(is_complex::<T>()))]
            }
            false => random::<T>(rng) / scale,
        });
        let at = Vector::random(rng, n);
        let mut x = Guarded::<T>::random(engine, rng, at.places());
        let before = Vec::from_iter(at.places().map(|place| x.at(place)));
        let of_x = x.buffer.vector_mut(at.layout()).unwrap();
        with_view!(self.a, memory.buffer, a => match self.routine {
            Trmv(diagonal) => engine.trmv(half, diagonal, a, of_x),
            Trsv(diagonal) => engine.trsv(half, diagonal, a, of_x),
            _ => unreachable!(),
        })
        .unwrap();
        if let Trmv(_) = self.routine {
            let sums = at.places().zip(self.times(&memory, &before));
            let bounded = sums.map(|(at, (sum, terms, size))| (at, sum, bound::<T>(terms, size)));
            return x.check((self, at), bounded);
        }
        let after = x.buffer.to_vec().unwrap();
        let solution = Vec::from_iter(at.places().map(|place| widen(after[place])));
        self.check_residual(&memory, &solution, &before);
        let written = at.places().zip(solution);
        x.check(
            (self, at),
            written.map(|(place, value)| (place, value, 0.0)),
        );
    }

    /// Substitution leaves a residual this small however the matrix is conditioned.
    pub fn check_residual<T: Field>(&self, memory: &Guarded<T>, x: &[Wide], b: &[Wide]) {
        for (i, (sum, terms, size)) in self.times(memory, x).into_iter().enumerate() {
            // A division may be out by a few places, and each unknown may have underflowed.
            let most = bound::<T>(terms + 6, size) + (terms + 3) as f64 * bound::<T>(0, 0.0);
            let (name, found) = (std::any::type_name::<T>(), (sum - b[i]).norm());
            assert!(
                found <= most && most.is_finite(),
                "{name} {self:?}: row {i} is out by {found:e}, not {most:e}"
            );
        }
    }

    fn update<T: Field>(&self, engine: &Engine, rng: &mut Rng, alpha: Wide) {
        let is_read = alpha != Wide::ZERO;
        let mut memory = self.fill::<T>(engine, |_| random::<T>(rng));
        let [x, y] = [self.a.rows, self.a.cols].map(|n| Input::<T>::new(engine, rng, n, is_read));
        let (taken, buffer) = (self.a.taken(), &mut memory.buffer);
        if let Storage::Packed(half) = taken.storage {
            let a = buffer.packed_mut(taken.packed(half)).unwrap();
            self.update_half(engine, alpha, &x, &y, if taken.turned { a.t() } else { a })
        } else {
            let a = buffer.view_mut(taken.dense()).unwrap();
            let a = if taken.turned { a.t() } else { a };
            match self.routine {
                Ger => engine.ger(narrow(alpha), x.view(), y.view(), a),
                _ => self.update_half(engine, alpha, &x, &y, a),
            }
        }
        .unwrap();
        let (case, mirror) = (
            (self, x.at, x.conj, y.at, y.conj, alpha),
            self.is_hermitian(),
        );
        let y = if let Syr | Her = self.routine { &x } else { &y }.values();
        let x = x.values();
        let expected = self.a.elements(self.triangle).map(|[i, j, place]| {
            let first = alpha * x[i] * conj_if(y[j], mirror);
            let second = match self.routine {
                Syr2 | Her2 => y[i] * conj_if(alpha * x[j], mirror),
                _ => Wide::ZERO,
            };
            let real_if = |v: Wide| if mirror && i == j { v.re.into() } else { v };
            let old = real_if(memory.at(place));
            let size = old.norm() + first.norm() + second.norm();
            (place, real_if(old + first + second), bound::<T>(3, size))
        });
        memory.check(case, expected.filter(|_| is_read));
        if mirror && is_read {
            let after = memory.buffer.to_vec().unwrap();
            let mut diagonal = self.a.elements(self.triangle).filter(|[i, j, _]| i == j);
            let is_real = diagonal.all(|[.., place]| widen(after[place]).im == 0.0);
            assert!(is_real, "{case:?}: the diagonal is not real");
        }
    }

    fn update_half<T: Field>(
        &self,
        engine: &Engine,
        alpha: Wide,
        x: &Input<T>,
        y: &Input<T>,
        a: impl StoredMut<T>,
    ) -> anycl::Result<()> {
        let (half, x, y) = (self.triangle.unwrap(), x.view(), y.view());
        match self.routine {
            Syr => engine.syr(half, narrow(alpha), x, a),
            Her => engine.her(half, narrow(alpha), x, a),
            Syr2 => engine.syr2(half, narrow(alpha), x, y, a),
            _ => engine.her2(half, narrow(alpha), x, y, a),
        }
    }
}
