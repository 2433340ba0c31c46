//! Each call goes on to the BLAS that its own caller would have bound.

use anycl_testkit::Driver;

use crate::DEVICE;
use crate::rig::{Rig, Run};

const SOURCE: &str = include_str!("modules.c");

/// Checks what the program prints, alone and on the drop-in. Its steps are `L` to load a module, `G`
/// to load it globally, `R` to run it, `C` to run and close it, and `W` to call through it.
#[track_caller]
fn assert_prints(rig: &Rig, steps: &str, expected: &str) -> Run {
    let steps = Vec::from_iter(
        steps
            .split(' ')
            .map(|it| format!("{}./{}.so", &it[..1], &it[1..])),
    );
    let mut command = vec!["LD_PRELOAD=", "./client"];
    command.extend(steps.iter().map(String::as_str));
    assert_eq!(rig.run_program("env", &command).stdout.trim(), expected);
    let run = rig.run_program("./client", &command[2..]);
    assert_eq!(run.stdout.trim(), expected);
    run
}

#[test]
fn modules_on_32_and_64_bit_integers_share_a_process() {
    let rig = Rig::in_front_of("-ldl", SOURCE);
    rig.add_library("32.so", SOURCE, "-DBITS=32 -l:libopenblas.so.0");
    rig.add_library("64.so", SOURCE, "-DBITS=64 -l:libopenblas64.so.0");
    assert_prints(&rig, "L32 L64 R64 R32", "46 46");
    assert_prints(&rig, "R64 R32 R64 W32", "46 46 46 46");
    assert_prints(&rig, "L64 L32 G64 R32 R64", "46 46");
    let rig = rig.forced().on(Driver::Pocl.env());
    assert_eq!(
        assert_prints(&rig, "R64 R32", "46 46").places(),
        [DEVICE; 2]
    );
}

#[test]
fn the_programs_own_blas_serves_a_module_that_is_linked_to_none() {
    let rig = Rig::in_front_of("-Wl,--no-as-needed,-l:libopenblas64.so.0", SOURCE);
    rig.add_library("blas.so", SOURCE, "-DBLAS=1");
    rig.add_library("unlinked.so", SOURCE, "-DBITS=64");
    assert_prints(&rig, "Lblas Runlinked", "46");
}

#[test]
fn the_linkers_rules_choose_among_several() {
    let rig = Rig::in_front_of("-ldl", SOURCE);
    for number in 1..=2 {
        let blas = format!("./blas{number}.so");
        rig.add_library(&blas, SOURCE, &format!("-DBLAS={number}"));
        rig.add_library(
            &format!("on{number}.so"),
            SOURCE,
            &format!("-DBITS=32 {blas}"),
        );
    }
    rig.add_library("outer.so", "", "-Wl,--no-as-needed ./on1.so ./blas2.so");
    assert_prints(&rig, "Lon1 Lon2 Ron2 Ron1", "2 1");
    // A global BLAS comes first, unless it was loaded after the module.
    assert_prints(&rig, "Gblas2 Ron1", "2");
    assert_prints(&rig, "Lon1 Gblas2 Ron1", "1");
    // A module's own libraries come before those of the libraries that it needs.
    assert_prints(&rig, "Lblas1 Router", "2");
    // With both in place, each module gets the addresses of the one before.
    assert_prints(&rig, "Lblas1 Lblas2 Con1 Con2 Con1", "1 2 1");
}
