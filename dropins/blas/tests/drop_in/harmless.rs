//! What the drop-in keeps out of the program: drivers that it will not use, and what drivers change.

use anycl_testkit::{Driver, Faulty};

use crate::rig::Rig;
use crate::{DEVICE, NEXT};

#[test]
fn signal_handlers_and_floating_point_traps_stay_as_they_were() {
    let rig = Rig::preloaded().on(Driver::Pocl.env());
    let run = rig.run("signals");
    assert!(run.stdout.contains("libopenblas") && !run.stdout.contains("libpocl"));
    // With caches of its own, the driver's compiler has to run.
    let rig = rig
        .with("ANYCL_CACHE_DIR", "own")
        .with("POCL_CACHE_DIR", "pocl");
    let run = rig.forced().run("signals");
    assert!(run.stdout.contains("libpocl"));
    assert_eq!(run.places(), [DEVICE; 4]);
}

#[test]
fn a_gpu_is_timed_once_in_another_process_and_loaded_only_to_be_used() {
    let driver = Faulty::new().gpu();
    let rig = Rig::preloaded()
        .on(driver.env())
        .with("ANYCL_CACHE_DIR", "own");
    for _ in 0..2 {
        let run = rig.run("quick-host");
        assert_eq!(run.logs("measured in f64").places(), [NEXT; 2]);
        assert!(run.stdout.contains("libopenblas") && !run.stdout.contains("libfaulty"));
        assert_eq!(driver.calls().count("create context"), 1);
    }
    // Other variables may mean other devices.
    let run = rig.with("FAULTY_INFO_1000", "l2").run("slow-host");
    assert_eq!(run.logs("no GPU driver").places(), [NEXT; 2]);
}

#[test]
fn only_the_driver_that_is_used_is_loaded_even_beside_one_that_crashes() {
    let driver = Faulty::new().gpu();
    let rig = Rig::preloaded().on(driver.env());
    let crashes = "__attribute__((constructor)) void start(void) { __builtin_trap(); }";
    rig.add_library("bad.so", crashes, "");
    let [bad, gpu] = [&rig.path("bad.so"), Faulty::library()].map(|it| it.display().to_string());
    let drivers = format!("{bad}:{}:{gpu}", Driver::Oclgrind.library());
    let run = rig.with("ANYCL_DRIVER", &drivers).run("signals");
    assert_eq!(
        run.logs("bad.so is passed over").places(),
        [NEXT, "device 1"]
    );
    assert!(run.stdout.contains("libfaulty") && !run.stdout.contains("oclgrind"));
}

#[test]
fn the_terminals_signals_do_not_reach_the_process_that_loads_drivers() {
    let rig = Rig::preloaded();
    let source = r#"#include <stdio.h>
        #include <unistd.h>
        __attribute__((constructor)) void start(void) {
            FILE *file = fopen("group", "w");
            fputs(getpgrp() == getpgid(getppid()) ? "the program's" : "its own", file);
            fclose(file);
        }"#;
    rig.add_library("driver.so", source, "");
    let rig = rig.with("ANYCL_DRIVER", "./driver.so");
    assert_eq!(rig.run("slow-host").places(), [NEXT; 2]);
    let group = std::fs::read_to_string(rig.path("group")).unwrap();
    assert_eq!(group, "its own");
}
