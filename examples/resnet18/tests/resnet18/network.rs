//! The network's results and memory on each kind of device.

use std::process::Command;

use anycl_testkit::{Calls, Driver, Faulty};

use crate::{exits, program, succeeds, with_weights};

/// Nothing may have fallen back to another device.
fn passes(command: &mut Command) {
    let [stdout, stderr] = exits(command, 0);
    let both = stdout.contains("f32 passes") && stdout.contains("f16 passes");
    assert!(both && !stderr.contains("note:"), "{stdout}{stderr}");
}

#[test]
fn the_check_passes_on_native_threads() {
    passes(&mut with_weights("--check"));
}

#[test]
fn the_check_passes_on_pocl_with_a_batch() {
    passes(with_weights("--check --batch 2 --device cpu").envs(Driver::Pocl.env()));
}

#[test]
fn the_check_passes_on_opencl_1_1() {
    passes(with_weights("--check --device 0").envs(Driver::Mask.env()));
}

#[test]
#[ignore = "needs a GPU"]
fn the_check_passes_on_a_gpu() {
    for batch in [1, 32] {
        passes(&mut with_weights(&format!(
            "--check --batch {batch} --device gpu"
        )));
    }
}

#[test]
fn an_integer_type_is_wrong_usage() {
    let [_, stderr] = exits(&mut program("--generated --type i32"), 2);
    assert!(stderr.contains("possible values: f32, f16"), "{stderr}");
}

#[test]
fn the_check_fails_on_a_device_that_pools_wrongly() {
    let driver = Faulty::new().replace("at], start + at)", "at], start + at - (at % 1000 == 9))");
    let mut command = with_weights("--check --type f32 --device cpu");
    // The other tests' cache has sound binaries for this device, and must get no wrong ones.
    let cache = tempfile::tempdir().unwrap();
    command.env("ANYCL_CACHE_DIR", cache.path());
    let [_, stderr] = exits(command.envs(driver.env()), 1);
    assert!(
        stderr.contains("f32 fails, with a relative error"),
        "{stderr}"
    );
}

/// The GPU has as many compute units as an H200, so that its plans cut K and use scratch memory.
#[test]
fn device_memory_stays_under_the_weights_plus_32_mb() {
    // With batch norm folded in.
    const WEIGHTS: u64 = 4 * 11_684_712;
    let gpu = Faulty::new().discrete_gpu().device_u32(0x1002, 132);
    for driver in [Faulty::new(), gpu] {
        succeeds(with_weights("--check --type f32 --device 0").envs(driver.env()));
        let peak = driver.calls().peak_buffer_bytes();
        assert!((WEIGHTS..WEIGHTS + 32_000_000).contains(&peak), "{peak}");
    }
}

#[test]
fn further_passes_time_every_layer_and_allocate_nothing() {
    let driver = Faulty::new().log_details();
    let stdout = succeeds(program("--generated --repeats 1 --device 0").envs(driver.env()));
    let (_, table) = stdout.split_once("ms\n").unwrap();
    let rows = Vec::from_iter(table.lines().map(|row| row.rsplit_once(' ').unwrap()));
    assert_eq!(rows.len(), 20 + 4 + 1, "{stdout}");
    assert_eq!(
        [0, 24].map(|at| rows[at].0.trim()),
        ["conv1", "whole network"]
    );
    assert!(rows.iter().all(|(_, ms)| ms.parse::<f32>().is_ok()));

    // A pass ends with the last of its four Rust kernels. The first and the last pass are replays.
    let log = driver.calls().0;
    let kernels = (0..log.len()).filter(|&at| log[at] == "launch anycl_kernel");
    let kernels = Vec::from_iter(kernels);
    assert_eq!(kernels.len(), 4 * 4);
    assert_eq!(Calls(log[kernels[7]..].into()).objects_made(), 0);

    // The last replay sets no argument, and the one wait comes after it.
    let is_wait = |line: &String| line == "wait";
    let start = log[..kernels[12]].iter().rposition(is_wait).unwrap() + 1;
    let end = start + log[start..].iter().position(is_wait).unwrap();
    let (replay, direct) = (&log[start..end], &log[kernels[7] + 1..=kernels[11]]);
    let (replay, direct) = (Calls(replay.into()), Calls(direct.into()));
    assert_eq!(replay.launches(), direct.launches());
    assert_eq!(replay.count("argument"), 0);
}
