//! The drop-in under a C program. `scripts/system-blas-check` runs other people's programs on it.
#![cfg(target_os = "linux")]

mod binding;
mod harmless;
mod rig;

use anycl_testkit::{Driver, Faulty, LossSignal};
use rig::{Rig, library};

const DEVICE: &str = "device 0";
const NEXT: &str = "the next BLAS";
const NATIVE: &str = "native threads";

/// A device on which a matrix of side 200 does not fit.
fn small() -> Faulty {
    const GLOBAL_MEMORY: u32 = 0x101F;
    Faulty::new().device_u64(GLOBAL_MEMORY, 3 << 19)
}

#[test]
fn it_exports_level_3_and_no_error_handler() {
    let path = library().display().to_string();
    let listing = Rig::alone(&[]).run_program("nm", &["-D", "--defined-only", "-j", &path]);
    let mut expected =
        Vec::from(["anycl_blas_drop_in", "anycl_blas_survey", "dlclose"].map(String::from));
    for (types, routines) in [
        ("sdcz", "gemm gemmt gemmtr symm syrk syr2k trmm trsm"),
        ("cz", "hemm herk her2k"),
    ] {
        for (letter, name) in types
            .chars()
            .flat_map(|t| routines.split(' ').map(move |r| (t, r)))
        {
            let forms = "*_ cblas_* *_64_ cblas_*_64 cblas_*64_ \
                scipy_*_ scipy_cblas_* scipy_*_64_ scipy_cblas_*64_";
            let name = format!("{letter}{name}");
            expected.extend(forms.split(' ').map(|form| form.replace('*', &name)));
        }
    }
    let mut found = Vec::from_iter(listing.stdout.lines());
    found.sort();
    expected.sort();
    assert_eq!(found, expected);
}

#[test]
fn loading_it_and_small_calls_start_nothing() {
    let driver = Faulty::new().gpu();
    let rig = Rig::preloaded().on(driver.env());
    assert_eq!(rig.run("quiet").log, "");
    let rig = rig.forced();
    assert_eq!(rig.run_program("true", &[]).log, "");
    assert_eq!(rig.with("ANYCL_OFFLOAD", "never").run("210").log, "");
    assert_eq!(driver.calls().0, [""; 0]);
}

#[test]
fn a_gpu_gets_what_the_host_does_slowly_and_a_cpu_device_nothing() {
    let driver = Faulty::new().gpu();
    let run = Rig::preloaded().on(driver.env()).run("slow-host");
    assert_eq!(run.logs("measured in f64").places(), [NEXT, DEVICE]);

    let rig = Rig::preloaded().on(Driver::Pocl.env());
    assert_eq!(rig.run("slow-host").places(), [NEXT; 2]);
    let run = rig.with("ANYCL_DEVICE", "cpu").run("slow-host");
    assert_eq!(run.logs("does not pay").places(), [NEXT; 2]);
}

#[test]
fn with_no_next_blas_it_computes_by_itself() {
    let rig = Rig::alone(&[]);
    assert_eq!(rig.run("70").places(), [NATIVE; 3]);
    // Nor is a copy of it another BLAS.
    std::fs::copy(library(), rig.path("copy.so")).unwrap();
    let rig = rig
        .with("LD_PRELOAD", "./copy.so")
        .with("ANYCL_OFFLOAD", "maybe");
    let run = rig.run("70");
    assert_eq!(
        run.logs("none of auto, always, never").places(),
        [NATIVE; 3]
    );
}

#[test]
fn a_blas_that_python_loaded_privately_is_the_next() {
    let code = "import numpy as np; a = np.ones((300, 300)); assert (a @ (a + 1) == 600).all()";
    let run = Rig::preloaded().run_program("/usr/bin/python3", &["-c", code]);
    assert_eq!(run.places(), [NEXT]);
}

#[test]
fn every_routine_goes_beyond_the_largest_allocation() {
    let driver = Faulty::new().max_allocation(4 << 20);
    let run = Rig::preloaded().forced().on(driver.env()).run("730");
    run.logs("cutting dsyrk").logs("cutting dtrsm");
    assert_eq!(run.places(), [DEVICE; 3]);
}

#[test]
fn gemmtr_writes_one_triangle_under_each_of_its_names() {
    let rig = Rig::in_front_of("-ldl", include_str!("gemmtr.c"));
    assert_eq!(rig.run("").places(), [NATIVE; 18]);
    let driver = small();
    let run = rig.forced().on(driver.env()).run("");
    assert_eq!(run.logs("cutting dgemmtr").places(), [DEVICE; 18]);
}

#[test]
fn a_device_without_f64_is_passed_over() {
    let driver = Faulty::new().hide_fp64();
    let run = Rig::preloaded().forced().on(driver.env()).run("20");
    assert_eq!(run.logs("has no f64").places(), [NEXT; 3]);
}

#[test]
fn the_results_are_right_wherever_the_device_fails() {
    let (sound, rig) = (small(), Rig::preloaded().forced());
    let mut rig = rig.on(sound.env());
    assert_eq!(rig.run("200").places(), [DEVICE; 3]);
    let calls = sound.calls().0;
    let transfers = calls
        .iter()
        .filter(|call| call.starts_with("read") || call.starts_with("write"));
    let transfers = Vec::from_iter(transfers);
    let mut outcomes = Vec::new();
    // Every read, and the write before it.
    for allowed in (0..transfers.len()).filter(|&at| {
        transfers[at..]
            .iter()
            .take(2)
            .any(|x| x.starts_with("read"))
    }) {
        let driver = small().fail_transfers_after(allowed);
        rig = rig.on(driver.env());
        outcomes.push(rig.run("200").logs("giving up").places().join(", "));
    }
    outcomes.dedup();
    let expected = [
        [NEXT; 3],
        [NATIVE, NEXT, NEXT],
        [DEVICE, NEXT, NEXT],
        [DEVICE, NATIVE, NEXT],
        [DEVICE, DEVICE, NEXT],
        [DEVICE, DEVICE, NATIVE],
    ];
    assert_eq!(outcomes, expected.map(|places| places.join(", ")));

    let driver = small().fail_launches_after("", 0);
    let run = Rig::alone(&[])
        .forced()
        .on(driver.env())
        .with("ANYCL_CACHE_DIR", "own")
        .run("20");
    assert_eq!(run.logs("giving up").places(), [NATIVE; 3]);
}

#[test]
fn the_host_finishes_a_call_whose_launch_the_driver_dropped() {
    // The first run checks the kernels, so that the second has only the calls' own launches.
    let (first, second, rig) = (small(), small(), Rig::preloaded().forced());
    let mut rig = rig.on(first.env());
    rig.run("200");
    rig = rig.on(second.env());
    assert_eq!(rig.run("200").places(), [DEVICE; 3]);
    let launches = second.calls().count("launch");

    for signal in [LossSignal::Event, LossSignal::Callback] {
        let mut outcomes = Vec::new();
        for allowed in (0..launches).step_by(launches / 8).chain([launches - 1]) {
            let driver = small().drop_launch_after("", allowed, signal);
            rig = rig.on(driver.env());
            let run = rig.run("200");
            assert_eq!(driver.calls().count("drop"), 1);
            outcomes.push(run.logs("ended queued work").places().join(", "));
        }
        // Nothing of the first call was written, and most of the last.
        assert_eq!(outcomes[0], [NEXT; 3].join(", "));
        assert_eq!(outcomes.pop(), Some([DEVICE, DEVICE, NATIVE].join(", ")));
    }
}

#[test]
fn threads_share_the_device_and_children_keep_off_it() {
    for rig in [Rig::preloaded(), Rig::alone(&[])] {
        let driver = Faulty::new();
        let rig = rig.forced().on(driver.env());
        let run = rig.run("threads");
        assert!(run.places().len() >= 8 * 30 && run.places().iter().all(|&place| place == DEVICE));
        rig.run("fork-first").logs("forked");
        assert_eq!(rig.later_calls(), "");
        assert_eq!(driver.calls().count("create context"), 1);
        // Its own threads are gone in a child too.
        rig.with("ANYCL_DEVICE", "native").run("threads");
    }
}

#[test]
fn exit_handlers_get_right_results_and_the_driver_no_call() {
    let driver = Faulty::new();
    let rig = Rig::preloaded().forced().on(driver.env());
    assert_eq!(rig.run("exit").places(), [DEVICE; 3]);
    assert_eq!(rig.later_calls(), "");
}

#[test]
fn a_bad_argument_is_named_and_nothing_is_written() {
    let run = Rig::alone(&["-DHANDLERS"]).run("mistakes");
    assert_eq!(run.stdout, "'cblas_zgemm' 9\n'DGEMM ' 4\n");
    (Rig::alone(&[]).run("mistakes"))
        .logs("argument 9 of cblas_zgemm is invalid")
        .logs("argument 4 of dgemm is invalid");
    // OpenBLAS goes on after a mistake, and has one more kind of transposition.
    let unaided = Rig::preloaded().with("LD_PRELOAD", "").run("mistakes");
    assert!(unaided.stdout.contains("DGEMM"), "{unaided:?}");
    assert_eq!(Rig::preloaded().run("mistakes").stdout, unaided.stdout);
    Rig::preloaded().forced().run("extension");
}

#[test]
fn a_blas_with_64_bit_integers_gets_the_calls_that_need_them() {
    let rig = Rig::in_front_of("-l:libopenblas64.so.0", include_str!("wide.c"));
    let run = rig.forced().on(Driver::Pocl.env()).run("");
    assert_eq!(run.places(), [DEVICE; 2]);
}

#[test]
fn each_launchers_local_rank_picks_a_device() {
    let rig = Rig::preloaded().forced().on(Driver::Pocl.env());
    let mut rig = rig.with("POCL_DEVICES", "pthread pthread");
    // Each takes precedence over those before it.
    for (variable, rank, device) in [
        ("SLURM_LOCALID", "1", "device 1"),
        ("MPI_LOCALRANKID", "2", "device 0"),
        ("MVP_COMM_WORLD_LOCAL_RANK", "3", "device 1"),
        ("MV2_COMM_WORLD_LOCAL_RANK", "0", "device 0"),
        ("OMPI_COMM_WORLD_LOCAL_RANK", "1", "device 1"),
    ] {
        rig = rig.with(variable, rank);
        assert_eq!(rig.run("20").places(), [device; 3], "{variable}");
    }
}
