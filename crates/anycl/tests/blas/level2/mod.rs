//! Level 2: every routine in every storage, at sizes around each edge in the kernels.

mod checks;
mod edges;
mod storage;

use anycl::Diagonal::{NonUnit, Unit};
use anycl::{Complex, Engine, Field, Triangle, f16};
use anycl_testkit::{Faulty, stress};
use fastrand::Rng;

use crate::{common, each_field};
use checks::Routine::*;
use checks::{Case, Routine};
use storage::{Matrix, Storage};

const READERS: [Routine; 7] = [
    Gemv,
    Symv,
    Hemv,
    Trmv(NonUnit),
    Trmv(Unit),
    Trsv(NonUnit),
    Trsv(Unit),
];
const UPDATES: [Routine; 5] = [Ger, Syr, Her, Syr2, Her2];

/// A kind of storage, before the triangle is known.
#[derive(Clone, Copy)]
enum Kind {
    Dense,
    /// With so many diagonals beside the main one.
    Band(usize),
    Packed,
}

fn case(
    rng: &mut Rng,
    routine: Routine,
    kind: Kind,
    shape: [usize; 2],
    half: Triangle,
    col_major: bool,
) -> Case {
    let general = matches!(routine, Gemv | Ger);
    let storage = match kind {
        Kind::Dense => Storage::Dense,
        Kind::Packed => Storage::Packed(half),
        Kind::Band(k) => {
            // Most often none, as in BLAS's symmetric and triangular bands.
            let other = rng.usize(..=k) * usize::from(general || rng.usize(..4) == 0);
            match half {
                Triangle::Lower => Storage::Band(k, other),
                Triangle::Upper => Storage::Band(other, k),
            }
        }
    };
    let is_square = !general || matches!(kind, Kind::Packed);
    let shape = if is_square { [shape[0]; 2] } else { shape };
    Case {
        routine,
        a: Matrix::new(rng, shape, storage, col_major),
        triangle: (!general).then_some(half),
    }
}

/// The storages that a routine takes, for a matrix of `n` rows.
fn kinds(rng: &mut Rng, routine: Routine, n: usize) -> Vec<Kind> {
    let band = Kind::Band(rng.usize(..n + 3));
    match routine {
        Ger => vec![Kind::Dense],
        Syr | Her | Syr2 | Her2 => vec![Kind::Dense, Kind::Packed],
        _ => vec![Kind::Dense, Kind::Packed, band],
    }
}

/// One random case.
pub fn random<T: Field>(engine: &Engine, rng: &mut Rng) {
    let routine = rng.choice([&READERS[..], &UPDATES].concat()).unwrap();
    let most = if rng.u8(..64) == 0 { 300 } else { 48 };
    let shape = [(); 2].map(|()| stress::size(rng, most));
    let kinds = kinds(rng, routine, shape[0]);
    let (kind, col_major) = (rng.choice(kinds).unwrap(), rng.bool());
    let half = rng.choice([Triangle::Lower, Triangle::Upper]).unwrap();
    case(rng, routine, kind, shape, half, col_major).check::<T>(engine, rng);
}

/// Checks a routine in both orders and both triangles.
fn check<T: Field>(
    engine: &Engine,
    rng: &mut Rng,
    routine: Routine,
    kind: Kind,
    shape: [usize; 2],
) {
    let general = matches!(routine, Gemv | Ger);
    let halves = [Triangle::Lower, Triangle::Upper];
    // In a large case one triangle will do: the other order stores it as the other triangle.
    let count = if general || shape[0] > 100 { 1 } else { 2 };
    let first = rng.usize(..2);
    for half in (0..count).map(|at| halves[(first + at) % 2]) {
        for col_major in [false, true] {
            let case = case(rng, routine, kind, shape, half, col_major);
            case.check::<T>(engine, rng);
        }
    }
}

/// Every routine in every storage, with each of these numbers of rows.
fn sweep<T: Field>(engine: &Engine, sizes: &[usize]) {
    if !common::has::<T>(engine) {
        return;
    }
    let rng = &mut Rng::with_seed(size_of::<T>() as u64);
    for &n in sizes {
        for routine in READERS.into_iter().chain(UPDATES) {
            for kind in kinds(rng, routine, n) {
                let cols = rng.choice(sizes).unwrap();
                check::<T>(engine, rng, routine, kind, [n, *cols]);
            }
        }
    }
}

/// Sizes at which work is cut into several tiles, slices or panels.
fn large<T: Field>(engine: &Engine, panel: usize) {
    let rng = &mut Rng::with_seed(1);
    let mut check = |routine, kind, shape| check::<T>(engine, rng, routine, kind, shape);
    for shape in [[3, 30_001], [4097, 9], [8200, 1], [257, 300]] {
        check(Gemv, Kind::Dense, shape);
        check(Ger, Kind::Dense, shape);
    }
    check(Gemv, Kind::Band(20), [4100, 4000]);
    check(Hemv, Kind::Packed, [300; 2]);
    check(Symv, Kind::Band(40), [2100; 2]);
    check(Trmv(Unit), Kind::Packed, [370; 2]);
    check(Her2, Kind::Packed, [270; 2]);
    check(Trsv(Unit), Kind::Dense, [panel; 2]);
    check(Trsv(NonUnit), Kind::Packed, [panel + 1; 2]);
    check(Trsv(NonUnit), Kind::Band(panel / 2 + 1), [2 * panel + 7; 2]);
    // A narrow band has longer panels.
    check(Trsv(Unit), Kind::Band(2), [(1 << 14) + 3; 2]);
    check(Trsv(NonUnit), Kind::Band(0), [(1 << 14) + 1; 2]);
}

/// Around the widths of vectors, the lines that go together and the blocks of a solve.
const EDGES: [usize; 14] = [0, 1, 2, 3, 7, 8, 9, 15, 16, 17, 31, 32, 33, 65];

fn every_type(engine: &Engine) {
    sweep::<f32>(engine, &EDGES);
    each_field!(sweep(engine, &[0, 1, 5, 16, 41]));
    edges::all(engine);
}

fn some_types(engine: &Engine, sizes: &[usize]) {
    sweep::<Complex<f32>>(engine, sizes);
    sweep::<f16>(engine, sizes);
}

#[test]
fn on_native_threads() {
    every_type(&common::native());
    large::<f32>(&common::native(), 64);
}

#[test]
fn on_pocl() {
    common::on_pocl(|engine| {
        every_type(engine);
        large::<f32>(engine, 512);
    });
}

#[test]
fn on_opencl_1_1() {
    common::on_mask(|engine| some_types(engine, &[3, 41]));
}

#[test]
fn in_the_shape_for_gpus() {
    common::on_gpu_profile(|engine| {
        sweep::<Complex<f32>>(engine, &[0, 1, 4, 31, 32, 33, 65]);
        large::<Complex<f32>>(engine, 256);
    });
}

#[test]
fn on_slow_drivers() {
    common::on_slow_drivers(|engine| some_types(engine, &[5]));
}

/// Offsets wrap around in 32 bits there, for negative steps and for packed lines.
#[test]
fn on_a_32_bit_cpu() {
    const ADDRESS_BITS: u32 = 0x100D;
    (Faulty::new().device_u32(ADDRESS_BITS, 32)).run(|| {
        sweep::<Complex<f32>>(&Engine::best().unwrap(), &[3, 41]);
    });
}

#[test]
fn in_work_groups_as_small_as_the_driver_allows() {
    Faulty::new().discrete_gpu().cap_work_group(2).run(|| {
        let engine = Engine::builder().device("gpu").build().unwrap();
        sweep::<f32>(&engine, &[1, 9]);
    });
}

#[test]
#[ignore = "needs a GPU"]
fn on_a_gpu() {
    every_type(&common::gpu());
}

#[test]
#[ignore = "needs a GPU"]
fn large_sizes_on_a_gpu() {
    large::<f32>(&common::gpu(), 256);
    large::<Complex<f64>>(&common::gpu(), 256);
}
