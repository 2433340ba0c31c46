//! Level 3, on each driver.
//!
//! Every order of operands and every type is another GEMM kernel to build. So native threads run
//! all that the drivers share, and each driver what its own kernels add.

mod batched;
mod callers;
mod case;
mod edges;
mod limits;

use anycl::{Complex, Engine, Field, bf16, f16};
use anycl_testkit::stress;
use fastrand::Rng;

use crate::common::{
    gpu, has, is_complex, native, on_gpu_profile, on_mask, on_pocl, on_slow_drivers,
};
use crate::each_field;
use case::{Case, Routine};

type C32 = Complex<f32>;
type C64 = Complex<f64>;

/// Small enough for the direct kernel, and for one diagonal block.
const TINY: &[[usize; 3]] = &[
    [1, 1, 1],
    [2, 1, 3],
    [1, 5, 2],
    [7, 9, 5],
    [9, 17, 4],
    [8, 16, 8],
];
/// Around the edges of tiles and of diagonal blocks.
const EDGES: &[[usize; 3]] = &[
    [31, 33, 32],
    [32, 65, 31],
    [33, 47, 129],
    [64, 35, 9],
    [65, 48, 40],
    [127, 33, 5],
    [128, 49, 3],
    [129, 40, 17],
];
/// Several levels of blocks, with a ragged end.
const DEEP: &[[usize; 3]] = &[[330, 70, 20]];
/// The size of a batch, M, N and K.
const LISTS: &[[usize; 4]] = &[
    [0, 3, 3, 3],
    [1, 4, 5, 6],
    [3, 4, 2, 0],
    [70, 3, 4, 5],
    [9, 35, 20, 17],
];

/// Each routine in each size, in `rounds` random ways. For a real type, the Hermitian routines and
/// `gemm` have nothing of their own, and run in the first size alone.
fn sweep<T: Field>(engine: &Engine, sizes: &[[usize; 3]], rounds: usize, by_rows: bool) {
    let rng = &mut Rng::with_seed(size_of::<T>() as u64 + sizes[0][0] as u64);
    for (at, &sizes) in sizes.iter().enumerate() {
        let own = |routine: &Routine| !routine.is_hermitian() && *routine != Routine::Gemm;
        for routine in (Routine::ALL.into_iter()).filter(|x| is_complex::<T>() || at == 0 || own(x))
        {
            for round in 0..rounds {
                let case = Case::new::<T>(rng, routine, sizes, if round % 4 == 1 { 3 } else { 1 });
                (if by_rows { case.by_rows() } else { case }).check::<T>(engine, rng);
            }
        }
    }
}

/// One random case. Unless `any_order`, only those for the direct kernel have column-major matrices.
pub fn random<T: Field>(engine: &Engine, rng: &mut Rng, any_order: bool) {
    let routine = rng.choice(Routine::ALL).unwrap();
    let work = |[m, n, k]: [usize; 3]| m * n.max(1) * if routine == Routine::Gemm { k } else { m };
    let (side, most) = match rng.u8(..64) {
        0 => (160, 300_000),
        1..32 => (70, 12_000),
        _ => (9, usize::MAX),
    };
    let mut sizes = std::iter::repeat_with(|| [(); 3].map(|()| stress::size(rng, side)));
    let sizes @ [m, n, k] = sizes.find(|&sizes| work(sizes) <= most).unwrap();
    let by_rows = !any_order && side > 9;
    let count = if rng.u8(..4) == 0 { rng.usize(2..5) } else { 1 };
    if routine == Routine::Gemm && rng.bool() {
        let uneven = [(); 4].map(|()| rng.bool());
        return batched::check::<T>(engine, rng, [count, m, n, k], uneven, by_rows);
    }
    let case = Case::new::<T>(rng, routine, sizes, count);
    (if by_rows { case.by_rows() } else { case }).check::<T>(engine, rng);
}

fn everything<T: Field>(engine: &Engine) {
    sweep::<T>(engine, TINY, 8, false);
    sweep::<T>(engine, EDGES, 1, false);
    sweep::<T>(engine, DEEP, 1, false);
    batched::sweep::<T>(engine, LISTS, false);
    edges::zeros::<T>(engine);
    edges::infinities::<T>(engine, 140);
}

/// Reaches each kernel of level 3 in a type.
fn briefly<T: Field>(engine: &Engine) {
    sweep::<T>(engine, &[[7, 9, 5], [140, 37, 35]], 1, true);
    batched::sweep::<T>(engine, &[[40, 3, 4, 5], [4, 35, 20, 17]], true);
}

/// So many columns that each work-group takes several strips of them, in either order.
fn wide_triangles<T: Field>(engine: &Engine, sizes: [usize; 3]) {
    let rng = &mut Rng::with_seed(1);
    for routine in [Routine::Trmm, Routine::Trsm].repeat(4) {
        Case::new::<T>(rng, routine, sizes, 1).check::<T>(engine, rng);
    }
}

/// From this side on, a GPU first transposes A.
fn large_syrk(engine: &Engine) {
    let rng = &mut Rng::with_seed(1);
    let case = Case::new::<f32>(rng, Routine::Syrk, [2050, 21, 0], 1);
    case.by_rows().check::<f32>(engine, rng);
}

fn divisions(engine: &Engine) {
    edges::hard_divisors::<f64>(engine, [f64::from_bits(1), 2f64.powi(1023)]);
    edges::hard_divisors::<C32>(engine, [2f64.powi(-149), 2f64.powi(127)]);
}

fn accuracy(engine: &Engine) {
    divisions(engine);
    edges::ill_conditioned::<f32>(engine, 150);
    edges::ill_conditioned::<C64>(engine, 150);
    edges::long_sums(engine);
    edges::rounded_once(engine);
}

#[test]
fn on_native_threads() {
    each_field!(everything(&native()));
    accuracy(&native());
}

#[test]
fn singles_on_pocl() {
    on_pocl(|engine| {
        everything::<f32>(engine);
        everything::<C32>(engine);
    });
}

#[test]
fn other_types_on_pocl() {
    on_pocl(|engine| {
        briefly::<f64>(engine);
        briefly::<C64>(engine);
        briefly::<f16>(engine);
        accuracy(engine);
    });
}

#[test]
fn on_opencl_1_1() {
    on_mask(briefly::<C32>);
}

#[test]
fn in_the_kernels_for_desktop_gpus() {
    on_gpu_profile(|engine| {
        briefly::<C32>(engine);
        wide_triangles::<C32>(engine, [21, 600, 0]);
        edges::infinities::<C32>(engine, 140);
        edges::ill_conditioned::<C32>(engine, 150);
        divisions(engine);
    });
}

#[test]
fn in_tiny_sizes_on_slow_drivers() {
    fn tiny<T: Field>(engine: &Engine) {
        if has::<T>(engine) {
            sweep::<T>(engine, &[[5, 3, 2], [35, 17, 130]], 1, true);
            batched::sweep::<T>(engine, &[[30, 2, 3, 2]], true);
        }
    }
    on_slow_drivers(|engine| {
        tiny::<C32>(engine);
        tiny::<bf16>(engine);
    });
}

fn on_a_gpu<T: Field>() {
    let engine = &gpu();
    everything::<T>(engine);
    sweep::<T>(engine, &[[1150, 700, 300]], 1, false);
    batched::sweep::<T>(engine, &[[300, 9, 8, 7], [12, 40, 30, 140]], false);
}

macro_rules! gpu_tests {
    ($($name:ident: $body:expr;)*) => {$(
        #[test]
        #[ignore = "needs a GPU"]
        fn $name() {
            $body;
        }
    )*};
}

gpu_tests! {
    gpu_f32: on_a_gpu::<f32>();
    gpu_f64: on_a_gpu::<f64>();
    gpu_complex_f32: on_a_gpu::<C32>();
    gpu_complex_f64: on_a_gpu::<C64>();
    gpu_f16: on_a_gpu::<f16>();
    gpu_bf16: on_a_gpu::<bf16>();
    gpu_wide_triangles: wide_triangles::<f32>(&gpu(), [21, 40_001, 0]);
    gpu_large_syrk: large_syrk(&gpu());
    gpu_accuracy: accuracy(&gpu());
}
