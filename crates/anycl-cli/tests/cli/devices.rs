//! `anycl devices`, and the choice of a device in every command.

use anycl_testkit::{Driver, Env, FakeRoot, Faulty};

use crate::doctor::CRASHES;
use crate::sandbox::{Run, Sandbox, assert_fields};

fn without_drivers() -> Sandbox {
    Sandbox::new(Env::new()).with("ANYCL_DRIVER", "./absent.so")
}

#[test]
fn the_list_describes_each_device() {
    let driver = Faulty::new().gpu().name("Toy").hide_fp64().beside_pocl();
    let driver = driver.versions("OpenCL 1.2 X", "OpenCL 1.1 Y", "OpenCL C 1.0");
    let sandbox = Sandbox::new(driver.env());
    (sandbox.run("devices").exits(0))
        .prints("0: Toy  [chosen]")
        .prints("platform 1.2, device 1.1, OpenCL C 1.0")
        .prints("no fp64")
        .prints("native: host threads");

    let report = sandbox.json("devices --device cpu");
    assert_fields(&report, "devices attempts problems");
    assert_fields(&report["attempts"][0], "path opened message");
    let devices = report["devices"].as_array().unwrap();
    let column = |field| Vec::from_iter(devices.iter().map(|device| device[field].clone()));
    assert_eq!(column("kind"), ["gpu", "cpu", "native"]);
    assert_eq!(column("chosen"), [false, true, false]);
    assert_fields(&devices[0], "index name kind chosen opencl properties");
    assert_fields(
        &devices[0]["opencl"],
        "vendor platform driver driver_version available compiler profile platform_version
         device_version c_version fp64 global_memory max_allocation local_memory unified_memory
         compute_units max_work_group max_work_items extensions architecture fp16 \
         sub_group_sizes images matrix_instructions",
    );
}

#[test]
fn without_a_driver_the_list_says_what_was_tried() {
    (without_drivers().run("devices").exits(0))
        .prints("native: host threads  [chosen]")
        .prints("absent.so");
}

#[test]
fn without_a_driver_a_product_runs_natively_with_a_note() {
    let none_registered = Sandbox::new(Env::new()).with("OCL_ICD_VENDORS", ".");
    for sandbox in [without_drivers(), none_registered] {
        let run = sandbox.run("gemm --random 8 --check --json").exits(0);
        assert_eq!(run.says("note: ").json()["device"]["kind"], "native");
    }
}

#[test]
fn a_device_asked_for_never_falls_back() {
    let sandbox = Sandbox::pocl();
    for command in ["gemm --random 8", "bench --shape 8", "tune", "devices"] {
        for device in ["gpu", "7", "radeon"] {
            let run = sandbox.run(&format!("{command} --device {device}"));
            run.exits(1).says("device 0");
        }
    }
    let run = sandbox.with("ANYCL_DEVICE", "gpu").run("gemm --random 8");
    run.exits(1).says("no GPU driver was found");
    let run = without_drivers().run("gemm --random 8 --device cpu");
    assert_eq!(run.exits(1).stdout, "");
}

#[test]
fn a_list_falls_back_with_a_note_and_the_flag_beats_the_variable() {
    let sandbox = Sandbox::pocl().with("ANYCL_DEVICE", "cpu");
    let run = sandbox.run("gemm --random 8 --device gpu,native").exits(0);
    run.says("note: no GPU driver was found").prints("(native)");
}

#[test]
fn an_unusable_device_is_passed_over_unless_it_is_named() {
    for (driver, element) in [
        (Faulty::new().name("Toy").fail_builds(""), "f32"),
        (Faulty::new().name("Toy").hide_fp64(), "f64"),
    ] {
        let sandbox = Sandbox::new(driver.env());
        let product = format!("gemm --random 8 --type {element}");
        let run = sandbox.run(&product).exits(0);
        run.says("Toy").prints("(native)");
        let run = sandbox.run(&format!("{product} --device toy"));
        run.exits(1).says("Toy");
    }
}

#[test]
fn a_driver_that_crashes_as_it_loads_is_passed_over_until_it_is_mended() {
    let root = FakeRoot::new();
    root.vendor_library("/toy.so");
    let toy = root.path("/toy.so");
    let both = format!("{}:{}", toy.display(), Driver::Pocl.library());
    let sandbox = Sandbox::new(Env::new()).with("ANYCL_DRIVER", &both);
    let count = |run: Run| run.exits(0).json()["devices"].as_array().unwrap().len();
    assert_eq!(count(sandbox.run("devices --json")), 3);

    // An update breaks it.
    root.compile("/toy.so", CRASHES, &[]);
    let run = sandbox
        .run("devices --json")
        .says("toy.so fails as it loads");
    assert_eq!(count(run.prints("SIGSEGV")), 2);
    let run = sandbox.run("gemm --random 8 --check").exits(0);
    run.says("toy.so fails as it loads").prints("(cpu)");

    root.vendor_library("/toy.so");
    assert_eq!(count(sandbox.run("devices --json")), 3);
}

#[test]
fn a_driver_that_starts_to_crash_unchanged_does_so_in_one_command_only() {
    let root = FakeRoot::new();
    let source = r#"#include <stdlib.h>
        __attribute__((constructor)) static void start(void) { if (getenv("BROKEN")) exit(9); }"#;
    let toy = root.compile("/toy.so", source, &[]).path("/toy.so");
    let sandbox = Sandbox::new(Env::new()).with("ANYCL_DRIVER", toy.to_str().unwrap());
    sandbox.run("devices").exits(0);
    let sandbox = sandbox.with("BROKEN", "1");
    // The native back end loads no driver at all.
    sandbox.run("gemm --random 8 --device native").exits(0);
    sandbox.run("devices").exits(9);
    sandbox.run("devices").exits(0).says("toy.so fails");
}

#[test]
fn the_programs_children_pass_over_the_same_drivers() {
    let root = FakeRoot::new();
    let bad = root.compile("/bad.so", CRASHES, &[]).path("/bad.so");
    let both = format!("{}:{}", bad.display(), Faulty::library().display());
    // The child that is timed gets as far as its first build, and no further.
    let driver = Faulty::new()
        .fail_builds("anycl_gemm")
        .build_log("got here");
    let sandbox = Sandbox::new(driver.env()).with("ANYCL_DRIVER", &both);
    sandbox.run("bench first-call").exits(1).says("got here");
}

#[test]
fn the_loaders_variables_and_conda_environments_choose_the_drivers() {
    let root = FakeRoot::new();
    root.register("a", &Driver::Pocl.library());
    root.register("b", &Driver::Oclgrind.library());
    let [prefix, vendors, lib] =
        ["/", "/etc/OpenCL/vendors", "/lib"].map(|it| root.path(it).display().to_string());
    // The drivers of the OpenCL devices, and the index of the one that is chosen.
    let listed = |variables: &[(&str, &str)]| {
        let variables = variables
            .iter()
            .map(|&(name, value)| (name.into(), value.into()));
        let report = Sandbox::new(variables.collect()).json("devices");
        let devices = report["devices"].as_array().unwrap();
        let drivers = devices
            .iter()
            .filter_map(|it| it["opencl"]["driver"].as_str());
        let chosen = devices.iter().position(|it| it["chosen"] == true);
        (Vec::from_iter(drivers.map(String::from)), chosen.unwrap())
    };
    let both = vec![Driver::Pocl.library(), Driver::Oclgrind.library()];
    let (named, clover) = (("OPENCL_VENDOR_PATH", &*vendors), ("LP_CL", "1"));
    // Oclgrind calls itself a GPU, so the loader lists it first.
    for (default, chosen) in [("0", 1), ("1", 0)] {
        let variables = [named, clover, ("OCL_ICD_DEFAULT_PLATFORM", default)];
        assert_eq!(listed(&variables), (both.clone(), chosen));
    }
    // An environment's drivers replace the system's if it is active, or if its loader is in use.
    let active = ("CONDA_PREFIX", &*prefix);
    assert_eq!(listed(&[clover, active]).0, both);
    root.write("/conda-meta/history", "")
        .compile("/lib/libOpenCL.so.1", "", &[]);
    assert_eq!(listed(&[clover, ("LD_LIBRARY_PATH", &lib)]).0, both);
    // A process that has the system's loader keeps the system's drivers.
    let (drivers, _) = listed(&[clover, active, ("LD_PRELOAD", "libOpenCL.so.1")]);
    assert!(drivers.contains(&Driver::Clover.library()), "{drivers:?}");
    assert!(!drivers.contains(&Driver::Oclgrind.library()));
}
