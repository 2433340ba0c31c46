//! Level 1 and its extras, on every driver.

mod batch;
mod elementwise;
mod givens;
mod matrices;
mod reductions;
mod resources;

use anycl::{Complex, Engine, Field, VectorView, VectorViewMut, bf16, f16};
use anycl_testkit::stress;
use fastrand::Rng;

use crate::common::{self, Guarded, Vector, Wide};
use crate::each_field;

/// Lengths at and beside the ends of runs, of work-groups' chunks, and of a single launch.
const LENGTHS: &[usize] = &[0, 1, 7, 16, 33, 2047, 2048, 4097, 16384, 16385, 70001];
/// For slow drivers: the longest has a whole chunk of any type.
const SHORT: &[usize] = &[0, 1, 37, 4100];

/// A vector in a buffer with guards.
struct Operand<T: Field> {
    place: Vector,
    memory: Guarded<T>,
    /// Whether it is read as its conjugate.
    conj: bool,
}

impl<T: Field> Operand<T> {
    fn new(engine: &Engine, place: Vector, values: impl IntoIterator<Item = Wide>) -> Self {
        let (memory, conj) = (Guarded::new(engine, place.places().zip(values)), false);
        Self {
            place,
            memory,
            conj,
        }
    }

    fn of_reals(engine: &Engine, values: &[f64]) -> Self {
        Self::new(
            engine,
            Vector::dense(values.len()),
            values.iter().map(Wide::from),
        )
    }

    fn random(engine: &Engine, rng: &mut Rng, place: Vector) -> Self {
        Self::new(
            engine,
            place,
            std::iter::repeat_with(|| common::random::<T>(rng)),
        )
    }

    /// The same, and half of the time a conjugate.
    fn input(engine: &Engine, rng: &mut Rng, place: Vector) -> Self {
        let conj = rng.bool();
        Self {
            conj,
            ..Self::random(engine, rng, place)
        }
    }

    fn unread(engine: &Engine, place: Vector) -> Self {
        Self::new(
            engine,
            place,
            std::iter::repeat(Wide::new(f64::NAN, f64::NAN)),
        )
    }

    /// The value that an element started with.
    fn at(&self, at: usize) -> Wide {
        let value = self.memory.at(self.place.index(at));
        if self.conj { value.conj() } else { value }
    }

    fn view(&self) -> VectorView<'_, T> {
        let view = self.memory.buffer.vector(self.place.layout()).unwrap();
        if self.conj { view.conj() } else { view }
    }

    fn view_mut(&mut self) -> VectorViewMut<'_, T> {
        self.memory.buffer.vector_mut(self.place.layout()).unwrap()
    }

    /// Each element must be the sum of its terms, to within rounding, and all else be unchanged.
    #[track_caller]
    fn check<const N: usize>(&self, name: &str, terms: impl Fn(usize) -> [Wide; N]) {
        let element = |at| {
            let terms = terms(at);
            let bound = common::bound::<T>(N, terms.iter().map(|term| term.l1_norm()).sum());
            (self.place.index(at), terms.iter().sum(), bound)
        };
        (self.memory).check((name, self.place), (0..self.place.len).map(element));
    }

    #[track_caller]
    fn check_unchanged(&self, name: &str) {
        self.memory.check((name, self.place), []);
    }
}

/// Places for three vectors: once with no gaps or offsets, and once with any.
fn places(rng: &mut Rng, lengths: &[usize]) -> Vec<[Vector; 3]> {
    let mut all = Vec::new();
    for &len in lengths {
        all.push([Vector::dense(len); 3]);
        all.push([(); 3].map(|()| Vector::random(rng, len)));
    }
    let shifted = |offset| Vector {
        offset,
        ..Vector::dense(4100)
    };
    all.push([1, 16, 3].map(shifted));
    all
}

/// Every routine in one type.
fn check<T: Field>(engine: &Engine, lengths: &[usize]) {
    if common::has::<T>(engine) {
        elementwise::check::<T>(engine, lengths);
        batch::check::<T>(engine, lengths);
        reductions::check::<T>(engine, lengths);
        matrices::check::<T>(engine, lengths.len() > SHORT.len());
        givens::check::<T>(engine);
    }
}

/// One random case.
pub fn random<T: Field>(engine: &Engine, rng: &mut Rng) {
    let [len] = stress::sizes(rng, [20_000], 700);
    let len = if rng.bool() {
        len
    } else {
        stress::size(rng, 300)
    };
    let places @ [p, q, _] = [(); 3].map(|()| Vector::random(rng, len));
    let count = rng.usize(1..4);
    match rng.u8(..8) {
        0 => reductions::sums::<T>(engine, rng, [p, q]),
        1 => reductions::searches::<T>(engine, rng, p),
        2 => batch::batch::<T>(engine, rng, [p, q], count),
        3 => {
            let [rows, cols] = stress::sizes(rng, [140; 2], 500);
            let [from, to] = [(); 2].map(|()| common::place(rng, rows, cols, count));
            matrices::copies::<T>(engine, rng, from, to);
        }
        _ => elementwise::random::<T>(engine, rng, places),
    }
}

#[test]
fn every_routine_is_right_on_native_threads() {
    each_field!(check(&common::native(), LENGTHS));
}

#[test]
fn every_real_routine_is_right_on_pocl() {
    common::on_pocl(|engine| {
        check::<f32>(engine, LENGTHS);
        check::<f16>(engine, LENGTHS);
    });
}

#[test]
fn every_routine_is_right_on_opencl_1_1() {
    common::on_mask(|engine| check::<Complex<f64>>(engine, LENGTHS));
}

#[test]
fn the_kernels_for_gpus_are_right() {
    common::on_gpu_profile(|engine| check::<Complex<f32>>(engine, LENGTHS));
}

#[test]
fn no_routine_strays_or_races_on_the_slow_drivers() {
    common::on_slow_drivers(|engine| {
        check::<f32>(engine, SHORT);
        check::<bf16>(engine, SHORT);
    });
}

macro_rules! on_a_gpu {
    ($($name:ident: $type:ty),*) => {$(
        #[test]
        #[ignore = "needs a GPU"]
        fn $name() {
            check::<$type>(&common::gpu(), &[LENGTHS, &[1 << 20]].concat());
        }
    )*};
}

on_a_gpu!(gpu_f16: f16, gpu_bf16: bf16, gpu_f32: f32, gpu_f64: f64, gpu_c32: Complex<f32>, gpu_c64: Complex<f64>);
