//! A kernel that a device cannot run goes to the next one in the engine's order.

use anycl::{Engine, ErrorKind};
use anycl_testkit::{Driver, Faulty};

use crate::engine::add;
use crate::open;

#[anycl::kernel]
fn third(i: usize, x: &[f32]) -> f32 {
    (x[i] as f64 / 3.0) as f32
}

/// Runs `third` on the engine's own buffers in each way.
fn check_third(engine: &Engine) {
    let x = engine.upload(&[3.0, 6.0, 9.0, 12.0]).unwrap();
    let mut out = engine.upload(&[-1.0; 4]).unwrap();
    engine.map_into(1..3, third::with(&x), &mut out).unwrap();
    assert_eq!(out.to_vec().unwrap(), [-1.0, 2.0, 3.0, -1.0]);
    assert_eq!(engine.sum(0..4, third::with(&x)).unwrap(), 10.0);
    assert_eq!(
        engine.map(0..5, third::with(&x)).unwrap_err().kind(),
        ErrorKind::Fault
    );
}

#[test]
fn a_missing_type_falls_back_as_far_as_the_order_goes() {
    Driver::Rusticl.run(|| {
        let name = open("0").device().name().to_owned();
        let reason = format!("device 0 ({name}) has no f64");
        for order in ["", "cpu,native"] {
            let engine = open(order);
            check_third(&engine);
            assert_eq!(engine.sum(0..1, add::with(&[1.0], &[2.0])).unwrap(), 3.0);
            let note = format!("kernel `third` ran on native threads: {reason}");
            assert_eq!(engine.clone().fallbacks(), [note]);
        }
        let error = open("cpu,gpu").map(0..1, third::with(&[1.0])).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Unsupported);
        assert!(error.to_string().ends_with(&reason), "{error}");
    });
}

#[test]
fn a_failed_build_falls_back_to_another_device() {
    let driver = Faulty::new()
        .gpu()
        .name("Broken")
        .fail_builds("anycl_kernel");
    let driver = driver.build_log("no can do").beside_pocl();
    driver.run(|| {
        let engine = open("");
        check_third(&engine);
        let [note] = &engine.fallbacks()[..] else {
            panic!("{:?}", engine.fallbacks());
        };
        assert!(
            note.starts_with("kernel `third` ran on device 1 ("),
            "{note}"
        );
        assert!(note.contains("device 0 (Broken) cannot build it") && note.ends_with("no can do"));

        driver.clear_calls();
        check_third(&engine);
        assert_eq!(driver.calls().count("build"), 0, "a failure is remembered");
        let error = open("gpu").map(0..1, third::with(&[1.0])).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Driver);
    });
}

/// Counts up to `rounds` in a loop that no compiler can solve. Neighbours use different loops.
#[anycl::kernel]
fn count(i: usize, rounds: u32, x: &[u32]) -> u32 {
    let mut hash = 1;
    for k in 0..if i % 2 == 0 { rounds } else { 0 } {
        hash = hash * hash + k;
    }
    let mut at = if i % 2 == 0 {
        0
    } else {
        rounds as usize * 10_000
    };
    while at >= x.len() {
        hash = hash * hash + 3;
        at -= 10_000;
    }
    hash + x[at]
}

#[test]
fn a_loop_that_the_driver_cuts_short_gives_no_wrong_number() {
    for driver in [Driver::Rusticl, Driver::Clover] {
        driver.run(|| {
            let engine = open("cpu,native");
            // No work-item exceeds the limit in the second, but neighbours share it.
            for (rounds, fallbacks) in [(30_000, 0), (40_000, 1), (100_000, 1)] {
                let expected = Vec::from_iter((0..8).map(|i| count(i, rounds, &[5])));
                let results = engine.map(0..8, count::with(rounds, &[5])).unwrap();
                assert_eq!(results.to_vec().unwrap(), expected);
                let max = engine.max(0..8, count::with(rounds, &[5])).unwrap();
                assert_eq!(max, expected.into_iter().max());
                assert_eq!(engine.fallbacks().len(), fallbacks, "{rounds}");
            }
            assert!(engine.fallbacks()[0].ends_with("loops after 65535 rounds"));
        });
    }
}

/// Defines a kernel for each function, and a check of them all beside the host's.
macro_rules! suspects {
    ($($name:ident: $t:ident, $operation:literal, |$a:ident, $b:ident| $body:expr;)*) => {
        $(
            #[anycl::kernel]
            fn $name(i: usize, x: &[$t]) -> $t {
                let $a = x[i / x.len()];
                let $b = x[i % x.len()];
                $body
            }
        )*

        /// Gives the operations that fell back.
        fn check_suspects(engine: &Engine) -> Vec<&'static str> {
            $(
                let x = [0.0, -0.0, 0.3, -1.7, 1e-9, 31.0, 123.456, 5e17, -7e25];
                let results = engine.map(0..81, $name::with(&x)).unwrap();
                for (i, found) in results.to_vec().unwrap().into_iter().enumerate() {
                    let expected = $name(i, &x);
                    let near = found.to_bits().abs_diff(expected.to_bits()) <= 18;
                    let agree = near || found.is_nan() && expected.is_nan();
                    assert!(agree, "{}, case {i}: {found:?}, not {expected:?}", $operation);
                }
            )*
            let notes = engine.fallbacks().join("\n");
            let fell_back = |name: &&str| notes.contains(&format!("computes {name} wrongly: "));
            [$($operation),*].into_iter().filter(fell_back).collect()
        }
    };
}

suspects! {
    remainder: f64, "`rem` of f64", |a, b| a % b;
    modulus: f64, "`rem_euclid` of f64", |a, b| a.rem_euclid(b);
    sine: f64, "`sin` of f64", |a, b| (a + b).sin();
    cosine: f64, "`cos` of f64", |a, b| (a + b).cos();
    tangent: f64, "`tan` of f64", |a, b| (a + b).tan();
    power: f64, "`powf` of f64", |a, b| a.powf(b);
    growth: f64, "`exp_m1` of f64", |a, b| (a + b).exp_m1();
    fused: f64, "`mul_add` of f64", |a, b| a.mul_add(b, -(a * b));
    fused_single: f32, "`mul_add` of f32", |a, b| a.mul_add(b, a);
}

#[test]
fn a_function_that_the_driver_gets_wrong_falls_back() {
    Driver::Clover.run(|| {
        let fell_back = check_suspects(&open("cpu,native"));
        assert!(fell_back.contains(&"`sin` of f64"), "{fell_back:?}");
        let error = open("cpu").map(0..1, sine::with(&[1.0])).unwrap_err();
        assert!(error.to_string().contains("wrongly: sin("), "{error}");
    });
}

macro_rules! early_returns {
    ($($n:literal)*) => {
        /// Mesa nests whatever follows each `return`.
        #[anycl::kernel]
        fn nested(i: usize) -> u32 {
            $(
                if i == 4 * $n { return 0; }
                if i == 4 * $n + 1 { return 1; }
                if i == 4 * $n + 2 { return 2; }
                if i == 4 * $n + 3 { return 3; }
            )*
            4
        }
    };
}

early_returns!(2 3 4 5 6 7 8 9 10 11 12 13);

#[test]
fn conditions_that_the_driver_would_ignore_never_reach_it() {
    Driver::Rusticl.run(|| {
        let error = open("cpu").map(0..1, nested::with()).unwrap_err();
        assert!(error.to_string().contains("cannot nest"), "{error}");
    });
}

macro_rules! tenfold {
    ($name:ident($h:ident) $step:block) => {
        #[anycl::kernel]
        fn $name(mut $h: u32) -> u32 {
            $step;
            $step;
            $step;
            $step;
            $step;
            $step;
            $step;
            $step;
            $step;
            $step;
            $h
        }
    };
}

tenfold!(ten_conditions(h) { if h > 3 { h += 1 } else { h *= 3 } });
tenfold!(hundred_conditions(h) { h = ten_conditions(h) });

#[anycl::kernel]
fn after_a_loop(i: usize, x: &[u32]) -> u32 {
    hundred_conditions(x.iter().sum::<u32>() + i as u32)
}

#[anycl::kernel]
fn after_a_return(i: usize) -> u32 {
    if i == 7 {
        return 0;
    }
    hundred_conditions(i as u32)
}

#[anycl::kernel]
fn in_an_arm(i: usize) -> u32 {
    if i == 7 {
        0
    } else {
        hundred_conditions(i as u32)
    }
}

#[test]
fn a_long_run_of_conditions_is_right_or_refused() {
    Driver::Clover.run(|| {
        let engine = open("cpu");
        let found = engine.map(0..2, after_a_loop::with(&[1, 1])).unwrap();
        assert_eq!(
            found.to_vec().unwrap(),
            [0, 1].map(|i| after_a_loop(i, &[1, 1]))
        );
        for call in [after_a_return::with(), in_an_arm::with()] {
            let error = engine.map(0..1, call).unwrap_err();
            assert!(error.to_string().contains("cannot nest"), "{error}");
        }
    });
}
