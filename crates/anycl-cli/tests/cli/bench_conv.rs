//! `anycl bench conv`.

use anycl_testkit::Faulty;
use serde_json::{Value, json};

use crate::sandbox::{Sandbox, assert_fields};

fn seconds(figures: &Value) -> f64 {
    figures["seconds"].as_f64().expect("a verified time")
}

fn assert_near(found: &Value, expected: f64) {
    assert!((found.as_f64().unwrap() / expected - 1.0).abs() < 1e-9);
}

#[test]
fn the_ratio_is_against_the_faster_of_clblasts_ways() {
    let command = "bench conv --type f32,bf16 --batch 2 --layer layer4-shortcut --time 0";
    let report = Sandbox::pocl().json(command);
    assert_fields(&report, "device cases summaries skipped");
    let case = &report["cases"][0];
    assert_fields(case, "type batch layer count shape anycl peers ratio");
    assert_eq!(case["shape"], json!([512, 98, 256]));
    let [convgemm, im2col] = [0, 1].map(|at| &case["peers"][at]);
    assert_fields(im2col, "peer seconds gflops relative_error failure");
    assert_eq!([&convgemm["peer"], &im2col["peer"]], ["convgemm", "im2col"]);
    let ratio = seconds(convgemm).min(seconds(im2col)) / seconds(&case["anycl"]);
    assert_near(&case["ratio"], ratio);
    assert_near(&report["summaries"][0]["ratio"], ratio);

    assert_eq!(report["cases"][1]["peers"], json!([]));
    let skip = json!({"peer": "clblast", "reason": "it does not offer bf16 on this device"});
    assert_eq!(report["skipped"], json!([skip]));
}

#[test]
fn the_total_counts_a_layer_as_often_as_the_network_has_it() {
    let command = "bench conv --type f32 --batch 1 --layer layer2,layer3-shortcut --time 0";
    let report = Sandbox::native().json(command);
    let [thrice, once] = [0, 1].map(|at| seconds(&report["cases"][at]["anycl"]));
    let summary = &report["summaries"][0];
    assert_fields(summary, "type batch layers seconds ratio");
    assert_eq!(summary["layers"], 4);
    assert_near(&summary["seconds"], 3.0 * thrice + once);
    assert!(summary["ratio"].is_null());
}

#[test]
fn a_wrong_result_gets_no_figure_and_fails_the_run() {
    // The self-check never has this many rows.
    let wrong = "job.target = target; job.depth -= m == 512;";
    let driver = Faulty::new().replace("job.target = target;", wrong);
    let command = "bench conv --type f32 --batch 1 --layer layer4-shortcut --peer none --time 0";
    (Sandbox::new(driver.env()).run(command).exits(1))
        .says("failed in 1 of 1 cases")
        .prints("f32 batch 1 layer4-shortcut: anycl FAILED (wrong result");
}

#[test]
fn an_unknown_layer_and_an_empty_batch_are_wrong_usage() {
    let sandbox = Sandbox::native();
    let run = |flag| sandbox.run(&format!("bench conv {flag}")).exits(2);
    run("--layer layer5").says("layer4-shortcut");
    run("--batch 0").says("--batch");
}
