//! `anycl doctor --full`.

use anycl_testkit::Faulty;
use serde_json::Value;

use crate::sandbox::{Sandbox, assert_fields};

/// The names of the checks that ended with this status, each once.
fn with_status(report: &Value, status: &str) -> String {
    let checks = report["devices"][0]["checks"].as_array().unwrap().iter();
    let checks = checks.filter(|check| check["status"] == status);
    let mut names = Vec::from_iter(checks.map(|check| check["name"].as_str().unwrap()));
    names.sort_unstable();
    names.dedup();
    names.join(", ")
}

#[test]
fn only_a_fault_that_programs_would_meet_is_a_failure() {
    // A CPU steps down from `packed`, and never uses `tiled`.
    let harmless = || (Faulty::new().hide_fp64()).fail_builds("anycl: tiled");
    let driver = harmless();
    let report = Sandbox::new(driver.env()).json("doctor --full --timeout 5m");
    assert_eq!(with_status(&report, "unused"), "tiled");
    assert_eq!(
        with_status(&report, "right"),
        "add, attention, average pool, blocked, convolution, depthwise, gelu, gemv, layer norm, \
         max pool, mobile, packed, product, softmax"
    );
    let fields = "name type kernel status seconds native_seconds error";
    assert_fields(&report["devices"][0]["checks"][0], fields);

    let driver = harmless()
        .replace("scale * c", "-scale * c")
        .replace_only_in("anycl_attention");
    let run = Sandbox::new(driver.env()).run("doctor --full --timeout 5m");
    let run = run.exits(1).says("device 0 would be chosen");
    run.prints("attention   in f32: element");
}
