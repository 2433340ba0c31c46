//! How many kernels a program with arbitrary shapes has to wait for.

use std::collections::BTreeSet;

use anycl_core::ElementType::{Bf16, F16, F32, F64};
use anycl_core::Target;
use anycl_gemm::tuning::Tuning;
use anycl_gemm::{F32Mode, Origin, candidates};
use anycl_runtime::Profile;
use serde_json::json;

use crate::devices::{desktop, h200, nvidia, phone};
use crate::{plans, problem};

const PAIRS: [&str; 4] = ["nn", "nt", "tn", "tt"];

fn gpus() -> [Profile; 5] {
    [h200(), nvidia(9, 0), nvidia(8, 6), desktop(), phone()]
}

/// The kernels of 200 products, whose sizes `size` makes of numbers between 0 and 1.
fn kernels(profile: &Profile, seed: u64, size: impl Fn(f64) -> f64) -> BTreeSet<String> {
    let (mut rng, target, tuning) = (
        fastrand::Rng::with_seed(seed),
        Target::new(profile),
        Tuning::default(),
    );
    let mut kernels = BTreeSet::new();
    for _ in 0..200 {
        let shape = [(); 3].map(|()| size(rng.f64()) as usize);
        let problem = problem(F32, F32Mode::Exact, shape, rng.choice(PAIRS).unwrap());
        let mut all = candidates(&target, &tuning, &problem).into_iter();
        let plan = all.find_map(|it| anycl_gemm::Plan::new(&target, &problem, it).ok());
        kernels.extend(plan.unwrap().kernel_specs().map(|spec| format!("{spec:?}")));
    }
    kernels
}

#[test]
fn two_hundred_random_shapes_need_at_most_twenty_kernels() {
    for profile in gpus() {
        for (seed, most) in (0..12).zip([64.0, 300.0, 1024.0, 2048.0].into_iter().cycle()) {
            let even = kernels(&profile, seed, |x| 1.0 + x * most);
            let by_octaves = kernels(&profile, seed, |x| f64::powf(most, x));
            for kernels in [even, by_octaves] {
                assert!(
                    kernels.len() <= 20,
                    "up to {most} on {}: {kernels:#?}",
                    profile.name
                );
            }
        }
    }
}

#[test]
fn round_and_large_products_keep_their_own_kernels() {
    let standard = [
        [64, 12544, 147],
        [512, 49, 4608],
        [128, 3072, 768],
        [16, 4096, 4096],
        [4097, 4095, 4093],
    ];
    let others = [[7, 4096, 4096], [77, 2048, 2048], [2049, 2049, 2049]];
    let cubes = [64, 256, 500, 1000, 1024, 1500, 2048, 4096, 8192].map(|side| [side; 3]);
    for profile in gpus() {
        let target = Target::new(&profile);
        for shape in standard.into_iter().chain(others).chain(cubes) {
            for (element, pair) in [F16, Bf16, F32, F64]
                .into_iter()
                .flat_map(|x| PAIRS.map(|pair| (x, pair)))
            {
                let problem = problem(element, F32Mode::Exact, shape, pair);
                let all = candidates(&target, &Tuning::default(), &problem);
                assert!(
                    !all.iter().any(|it| it.general),
                    "{problem:?} on {}",
                    profile.name
                );
            }
        }
    }
}

#[test]
fn a_ragged_product_takes_the_user_s_setting_or_the_matrix_units() {
    let mine = json!({
        "device": "NVIDIA H200", "driver": h200().driver_version, "type": "f32", "class": "small",
        "shape": [301, 303, 305], "setting": "tiled m=32 n=64", "gflops": 1.0,
    });
    let tuned = Tuning::new(vec![serde_json::from_value(mine).unwrap()]);
    let first = |element, mode| {
        plans(
            &h200(),
            &tuned,
            &problem(element, mode, [301, 303, 305], "nn"),
        )
        .remove(0)
    };
    assert_eq!(first(F32, F32Mode::Exact).origin, Some(Origin::User));
    for (element, mode) in [
        (F16, F32Mode::Exact),
        (F64, F32Mode::Exact),
        (F32, F32Mode::Tf32),
    ] {
        assert!(first(element, mode).kernel.contains("mma"), "{element}");
    }
}
