//! Planning, for devices that the machine need not have.

mod builds;
mod devices;
mod format;
#[cfg(target_os = "linux")]
mod fuzz;
mod networks;
mod tuner;

use anycl_core::ElementType::{self, Bf16, F16, F32, F64};
use anycl_core::{Layout, Target};
use anycl_gemm::tuning::{Entry, Tuning};
use anycl_gemm::{Class, F32Mode, Origin, Plan, Problem, Summary, candidates};
use anycl_runtime::Profile;
use serde_json::json;

use devices::{desktop, h200, llvmpipe, nvidia, phone, xeon};

fn problem(element: ElementType, mode: F32Mode, [m, n, k]: [usize; 3], pair: &str) -> Problem {
    let layout = |rows, cols, transposed| match transposed {
        true => Layout::col_major(rows, cols),
        false => Layout::row_major(rows, cols),
    };
    let (a, b) = (pair.starts_with('t'), pair.ends_with('t'));
    let layouts = [layout(m, k, a), layout(k, n, b), layout(m, n, false)];
    Problem::gemm([element; 2], mode, layouts).unwrap().unwrap()
}

fn cube(element: ElementType, side: usize) -> Problem {
    problem(element, F32Mode::Exact, [side; 3], "nn")
}

/// The plans that a call steps down through.
fn plans(profile: &Profile, tuning: &Tuning, problem: &Problem) -> Vec<Summary> {
    let target = Target::new(profile);
    let plan = |candidate| Some(Plan::new(&target, problem, candidate).ok()?.summary());
    let found = candidates(&target, tuning, problem);
    found.into_iter().filter_map(plan).collect()
}

fn families(profile: &Profile, problem: &Problem) -> String {
    let plans = plans(profile, &Tuning::default(), problem);
    let family = |plan: &Summary| plan.kernel.split(' ').next().unwrap().to_owned();
    let mut names: Vec<String> = plans.iter().map(family).collect();
    names.dedup();
    names.join(" ")
}

#[test]
fn each_device_steps_down_from_its_best_family() {
    let old_driver = Profile {
        driver_version: "535.54.03".into(),
        ..h200()
    };
    let through_mesa = Profile {
        platform_name: "rusticl".into(),
        ..h200()
    };
    for (profile, element, expected) in [
        (h200(), F16, "wgmma mma tiled blocked"),
        (h200(), Bf16, "wgmma mma tiled blocked"),
        (h200(), F32, "tiled blocked"),
        (h200(), F64, "mma tiled blocked"),
        (old_driver, F16, "mma tiled blocked"),
        (through_mesa, F16, "tiled blocked"),
        (nvidia(10, 0), F16, "mma tiled blocked"),
        (nvidia(8, 0), F64, "mma tiled blocked"),
        (nvidia(8, 6), Bf16, "mma tiled blocked"),
        (nvidia(7, 5), F16, "tiled blocked"),
        (desktop(), F32, "tiled blocked"),
        (xeon(), F16, "packed blocked"),
        (phone(), F16, "blocked"),
        (llvmpipe(), F32, "blocked"),
    ] {
        let found = families(&profile, &cube(element, 2048));
        assert_eq!(found, expected, "{element} on {profile:?}");
    }
}

#[test]
fn f32_uses_matrix_units_only_when_allowed() {
    for mode in [F32Mode::Tf32, F32Mode::SplitTf32] {
        let allowed = problem(F32, mode, [4096; 3], "nn");
        let found = families(&h200(), &allowed);
        assert!(found.starts_with("wgmma"), "{found}");
        assert_eq!(families(&desktop(), &allowed), "tiled blocked");
    }
}

#[test]
fn every_shape_has_a_plan_within_the_device_s_limits() {
    let mut rng = fastrand::Rng::with_seed(5);
    for profile in [h200(), nvidia(8, 6), desktop(), xeon(), phone(), llvmpipe()] {
        for _ in 0..300 {
            let shape = [(); 3].map(|()| 2f64.powf(13.0 * rng.f64()) as usize);
            let element = *rng.choice(&[F16, Bf16, F32, F64]).unwrap();
            let pair = rng.choice(["nn", "nt", "tn", "tt"]).unwrap();
            let problem = problem(element, F32Mode::Exact, shape, pair);
            let plans = plans(&profile, &Tuning::default(), &problem);
            assert!(plans.len() >= 2, "{problem:?} on {}", profile.name);
            for plan in plans.iter().map(|plan| json!(plan)) {
                let number = |value: &serde_json::Value| value.as_u64().unwrap();
                let scratch = number(&plan["scratch_bytes"]);
                assert!(scratch <= profile.global_memory / 16, "{plan}");
                let main = |launch: &&serde_json::Value| number(&launch["local_bytes"]) > 0;
                for launch in plan["launches"].as_array().unwrap().iter().filter(main) {
                    let items = number(&launch["work_items"]);
                    assert!(items <= profile.max_work_group as u64, "{plan}");
                    let fits = number(&launch["local_bytes"]) <= profile.local_memory;
                    assert!(fits || profile.compute_capability.is_some(), "{plan}");
                }
            }
        }
    }
}

#[test]
fn a_small_output_with_a_long_sum_is_cut_with_little_scratch() {
    let long = problem(F32, F32Mode::Exact, [512, 8, 500_000], "tn");
    let plan = json!(plans(&h200(), &Tuning::default(), &long)[0]);
    let scratch = plan["scratch_bytes"].as_u64().unwrap();
    assert!((1..4 << 20).contains(&scratch), "{plan}");
}

#[cfg(target_pointer_width = "64")]
#[test]
fn a_side_that_would_wrap_an_int_has_no_plan() {
    for shape in [[1 << 31, 2, 2], [2, 1 << 31, 2], [2, 2, 1 << 31]] {
        let huge = problem(F16, F32Mode::Exact, shape, "nn");
        assert_eq!(families(&h200(), &huge), "");
    }
}

#[test]
fn settings_come_from_the_user_the_device_the_family_and_the_profile() {
    let mine = json!({
        "device": "NVIDIA H200", "driver": h200().driver_version, "type": "f32", "class": "huge",
        "shape": [4096, 4096, 4096], "setting": "tiled m=64 n=64", "gflops": 1.0,
    });
    let tuned = Tuning::new(vec![serde_json::from_value(mine).unwrap()]);
    let updated = Profile {
        driver_version: "999.1".into(),
        ..h200()
    };
    for (profile, side, origin) in [
        (h200(), 5000, Origin::User),
        (h200(), 1000, Origin::ShippedDevice),
        (updated, 5000, Origin::ShippedDevice),
        (nvidia(9, 0), 5000, Origin::ShippedFamily),
        (nvidia(8, 0), 5000, Origin::Heuristic),
    ] {
        let first = &plans(&profile, &tuned, &cube(F32, side))[0];
        assert_eq!(first.origin, Some(origin), "{side} on {profile:?}");
    }
}

#[test]
fn each_shipped_setting_was_measured_and_suits_its_shape() {
    let file = include_str!("../../../anycl-gemm/src/tuning/shipped.json");
    let mut file: serde_json::Value = serde_json::from_str(file).unwrap();
    let entries: Vec<Entry> = serde_json::from_value(file["entries"].take()).unwrap();
    assert!(!entries.is_empty());
    for entry in entries {
        let element = entry.element.to_string().parse().unwrap();
        let shape = entry.shape.map(|size| size as usize);
        let pair = entry.transposes.as_deref().unwrap_or("nn");
        let problem = problem(element, F32Mode::Exact, shape, pair);
        assert_eq!(Class::of(&problem), entry.class, "{entry:?}");
        let pinned = anycl_gemm::Candidate::pinned(entry.setting);
        Plan::new(&Target::new(&h200()), &problem, pinned).unwrap();
        assert!(entry.gflops > 0.0, "{entry:?}");
    }
}
