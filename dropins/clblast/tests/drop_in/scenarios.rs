//! What the libraries do, on each kind of driver.

use std::fs;
use std::ops::RangeInclusive;

use anycl_testkit::{Driver, Faulty, LossSignal};

use crate::built::{LOADER, run};

/// Gives the log.
fn on(driver: Driver, scenarios: &[&str]) -> String {
    match driver {
        Driver::Mask => run(&driver.library(), driver.env(), scenarios),
        _ => run(LOADER, driver.env(), scenarios),
    }
}

fn on_faulty(driver: &Faulty, scenario: &str) -> String {
    let library = Faulty::library().to_str().unwrap();
    run(library, driver.env(), &[scenario])
}

#[test]
fn bad_arguments_get_their_status_and_a_logged_cause() {
    let scenarios = ["clblast-statuses", "clblas-statuses", "full-log"];
    let log = on(Driver::Pocl, &scenarios);
    let cause = "a row-major 2x3 matrix at offset 11 needs 17 elements, but its buffer has 16";
    assert!(log.contains(cause), "{log}");
}

#[test]
fn a_failure_in_the_driver_gives_its_status() {
    let log = on_faulty(&Faulty::new().fail_builds(""), "failed-builds");
    assert!(log.contains("told to fail"), "{log}");
    on_faulty(&Faulty::new().fail_launches(""), "failed-launches");
}

#[test]
fn a_device_without_doubles_says_so() {
    on(Driver::Rusticl, &["no-doubles"]);
}

#[test]
fn results_are_right() {
    on(
        Driver::Pocl,
        &["clblast-values", "clblas-values", "aliasing", "sub-buffers"],
    );
}

#[test]
fn only_an_input_that_meets_the_output_is_copied_and_only_its_own_places() {
    let driver = Faulty::new();
    on_faulty(&driver, "copies");
    let sizes = driver.calls().buffer_sizes();
    let count = |bytes: RangeInclusive<u64>| sizes.iter().filter(|x| bytes.contains(x)).count();
    // The client's own buffer, the transposed matrix, and the hull of the items that alternate.
    let counts = [4000..=4024, 16..=16, 20..=20].map(count);
    assert_eq!(counts, [1, 1, 0], "{sizes:?}");
}

#[test]
fn halves_need_no_extension() {
    on(Driver::Pocl, &["conversions", "halves"]);
}

#[test]
fn work_keeps_its_place_in_any_queue_and_no_call_blocks() {
    for driver in [Driver::Pocl, Driver::Mask] {
        on(driver, &["in-order", "out-of-order"]);
    }
}

#[test]
fn every_driver_serves() {
    for driver in [Driver::Clover, Driver::Rusticl, Driver::Oclgrind] {
        assert_eq!(on(driver, &["smoke", "deletion"]), "", "{driver:?}");
    }
    on(Driver::Pocl, &["sub-device"]);
}

#[test]
fn a_queue_is_matched_to_its_driver_among_several() {
    let vendors = tempfile::tempdir().unwrap();
    for driver in [Driver::Oclgrind, Driver::Pocl] {
        let file = vendors.path().join(format!("{driver:?}.icd"));
        fs::write(file, driver.library()).unwrap();
    }
    let folder = vendors.path().display().to_string();
    let variables = vec![("OCL_ICD_VENDORS".into(), folder)];
    run(LOADER, variables, &["every-platform"]);
}

#[test]
fn no_driver_is_loaded_that_the_program_has_not_loaded() {
    // These panic unless the drivers are there to be loaded.
    let _ = [Driver::Clover, Driver::Rusticl].map(Driver::library);
    // The second client is also linked to a loader, which it has not called.
    for driver in [Driver::Pocl, Driver::Mask] {
        on(driver, &["no-other-driver"]);
    }
}

#[test]
fn the_event_fails_whichever_launch_is_dropped() {
    for scenario in ["dropped-in-order", "dropped-out-of-order"] {
        for earlier in [0, 1] {
            let dropping = || Faulty::new().drop_launch_after("", earlier, LossSignal::Event);
            for driver in [dropping(), dropping().fail_late()] {
                on_faulty(&driver, scenario);
                let calls = driver.calls();
                assert_eq!((calls.count("launch"), calls.count("drop")), (4, 1));
                assert_eq!(calls.count("create event"), calls.count("release event"));
            }
        }
    }
}

#[test]
fn the_event_has_a_running_time() {
    for driver in [Driver::Pocl, Driver::Mask] {
        on(driver, &["profiling"]);
    }
}

#[test]
fn scratch_memory_is_reused_and_is_freed_with_the_programs_buffers() {
    const CLIENTS: u64 = 8 * (2 * 300 * 300 + 1);
    let driver = Faulty::new();
    on_faulty(&driver, "scratch");
    let calls = driver.calls();
    let mut sizes = calls.buffer_sizes();
    sizes.retain(|&bytes| bytes > 128 << 10 && bytes != CLIENTS);
    let count = |call, bytes| calls.count(&format!("{call} buffer {bytes}"));
    for &bytes in &sizes {
        assert_eq!(count("create", bytes), count("release", bytes), "{bytes}");
    }
    // Each of the two contexts has three products. The self-check's buffers are made only once.
    let most = sizes.iter().map(|&bytes| count("create", bytes)).max();
    assert_eq!(most, Some(2), "{sizes:?}");
}

#[test]
fn clblas_needs_no_setup() {
    on(Driver::Pocl, &["without-setup"]);
}

#[test]
fn first_calls_may_come_from_several_threads() {
    on(Driver::Pocl, &["threads"]);
}

#[test]
fn few_contexts_are_kept_and_clearing_lets_go_of_all() {
    on(Driver::Pocl, &["contexts"]);
}

#[test]
fn few_queues_are_kept_and_they_share_kernels() {
    let driver = Faulty::new();
    on_faulty(&driver, "queues");
    assert_eq!(driver.calls().count("create program"), 1);
    assert_eq!(driver.calls().count("launch"), 40);
}

#[test]
fn calls_from_an_exit_handler_are_logged() {
    let mut variables = Driver::Pocl.env();
    variables.push(("ANYCL_LOG".into(), "anycl_clblast=debug".into()));
    let log = run(LOADER, variables, &["exit"]);
    let line = "Z DEBUG anycl_clblast::call: ClearCache returns 0\n";
    assert_eq!(log.matches(line).count(), 2, "{log}");
}

#[test]
fn nothing_is_released_at_exit() {
    let driver = Faulty::new();
    on_faulty(&driver, "exit");
    let calls = driver.calls();
    assert_eq!(calls.count("launch"), 2);
    for kind in ["context", "kernel"] {
        assert_eq!(calls.count(&format!("release {kind}")), 0, "{calls:?}");
    }
}
