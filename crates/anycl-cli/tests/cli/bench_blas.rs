//! `anycl bench blas`.

use anycl_testkit::Faulty;
use serde_json::json;

use crate::sandbox::{Sandbox, assert_fields};

/// Buffers of up to 1 MiB, which keeps large cases quick.
fn small_device() -> Faulty {
    Faulty::new().max_allocation(1 << 20)
}

#[test]
fn every_routine_meets_its_equations_in_every_type() {
    let run =
        Sandbox::native().run("bench blas --type f16,bf16,f32,f64,c32,c64 --size small --time 0");
    (run.exits(0).says("passed over CLBlast"))
        .prints("bf16 rotmg")
        .prints("c64 dotc");
}

#[test]
fn a_large_case_is_held_against_clblast_and_a_copy() {
    let driver = small_device();
    let report = Sandbox::new(driver.env()).json("bench blas --routine axpy,rot --time 1ms");
    assert_fields(&report, "device cases skipped");
    let cases = report["cases"].as_array().unwrap();
    let column = |field| Vec::from_iter(cases.iter().map(|case| case[field].clone()));
    assert_eq!(column("routine"), ["axpy", "axpy", "rot", "rot"]);
    assert_eq!(column("size"), [1024, 1 << 18, 1024, 1 << 18]);
    assert!(cases[0]["share"].is_null() && cases[2]["peers"] == json!([]));

    let (case, number) = (&cases[1], |value: &serde_json::Value| {
        value.as_f64().unwrap()
    });
    let (ours, theirs) = (&case["anycl"], &case["peers"][0]);
    assert_fields(case, "routine type size unit ceiling share anycl peers");
    assert_fields(theirs, "peer seconds rate relative_error failure ratio");
    let copy = number(&case["ceiling"]);
    for (found, expected) in [
        (
            &ours["rate"],
            3.0 * f64::from(1 << 20) / number(&ours["seconds"]) / 1e9,
        ),
        (&case["share"], number(&ours["rate"]) / copy),
        (
            &theirs["ratio"],
            number(&theirs["seconds"]) / number(&ours["seconds"]),
        ),
    ] {
        assert!((number(found) / expected - 1.0).abs() < 1e-9, "{case}");
    }
}

#[test]
fn a_wrong_result_gets_no_figure_and_fails_the_run() {
    // Element-wise routines lose the last element, and reductions every partial result but one.
    for (routine, from, to) in [
        (
            "axpy",
            "(int)(len - first) : CHUNK",
            "(int)(len - first) - 1 : CHUNK",
        ),
        (
            "asum",
            "partials[GROUP_ID] = total",
            "partials[GROUP_ID] = first ? 0 : total",
        ),
    ] {
        let driver = small_device().replace(from, to);
        let run = Sandbox::new(driver.env()).run(&format!(
            "bench blas --routine {routine} --size 70001 --time 0 --peer none --json"
        ));
        let report = run.exits(1).says("failed in 1 of 1 cases").json();
        let ours = &report["cases"][0]["anycl"];
        assert!(ours["rate"].is_null() && ours["failure"].is_string());
    }
}

#[test]
fn wrong_filters_are_wrong_usage() {
    for (flags, cause) in [
        ("--routine saxpy", "axpy"),
        ("--size 0", "a number above 0"),
        ("--routine rotm --type c32", "none of these routines"),
    ] {
        let run = Sandbox::native().run(&format!("bench blas {flags}"));
        run.exits(2).says(cause);
    }
}
