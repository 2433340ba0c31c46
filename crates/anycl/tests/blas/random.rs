//! Random cases of every routine, as many as are asked for. A kind is one level in one type.

use anycl::{Complex, Engine, Field, bf16, f16};
use anycl_testkit::stress::{self, Rng};

use crate::common::{self, has};
use crate::{level1, level2, level3};

type Check = fn(&Engine, u64, &mut Rng) -> Option<String>;

const TYPES: [Check; 6] = [
    case::<f32>,
    case::<Complex<f32>>,
    case::<f16>,
    case::<f64>,
    case::<bf16>,
    case::<Complex<f64>>,
];

/// `None` if the device lacks the type.
fn case<T: Field>(engine: &Engine, kind: u64, rng: &mut Rng) -> Option<String> {
    let level = 1 + kind % 3;
    has::<T>(engine).then(|| {
        match level {
            1 => level1::random::<T>(engine, rng),
            2 => level2::random::<T>(engine, rng),
            _ => level3::random::<T>(engine, rng, kind / 18 % 2 == 1),
        }
        format!("level {level} in {}", T::NAME)
    })
}

fn run(engine: &Engine, short: [u64; 2]) {
    stress::cases(short, |kind, rng| {
        let first = (kind + kind / 6) as usize % TYPES.len();
        let mut types = TYPES.iter().cycle().skip(first);
        types.find_map(|case| case(engine, kind, rng)).unwrap()
    });
}

#[test]
fn on_native_threads() {
    run(&common::native(), [1800, 18]);
}

#[test]
#[ignore = "long; ANYCL_DEVICE names the device"]
fn on_the_chosen_device() {
    let device = std::env::var("ANYCL_DEVICE").expect("ANYCL_DEVICE names the device");
    run(&common::open(&device), [600, 3]);
}
