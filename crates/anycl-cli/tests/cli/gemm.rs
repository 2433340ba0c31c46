//! The reports and exit statuses of `anycl gemm`.

use anycl_testkit::Faulty;
use serde_json::json;

use crate::sandbox::{Sandbox, assert_fields};

#[test]
fn the_report_names_device_kernel_and_speed() {
    let run = Sandbox::native()
        .run("gemm --random 3x4x5 --check")
        .exits(0);
    assert_eq!(run.stderr, "");
    run.prints("device:  host threads (native)\nkernel:  native\nproduct: 3x4x5, f32\n")
        .prints("GFLOP/s")
        .prints("check:   passed");
}

#[test]
fn the_json_report_has_fixed_fields() {
    let sandbox = Sandbox::native();
    let report = sandbox.json("gemm --random 3x4x5 --type f16 --output-type f32 --check");
    let fields = "device kernel shape batch panel type output_type seconds gflops check plan";
    assert_fields(&report, fields);
    assert_fields(&report["check"], "passed relative_error failure");
    let device = json!({"index": null, "name": "host threads", "kind": "native"});
    assert_eq!(report["device"], device);
    assert_eq!(report["shape"], json!([3, 4, 5]));
    assert_eq!([&report["type"], &report["output_type"]], ["f16", "f32"]);
    assert_eq!(report["check"]["passed"], true);
    assert!(report["plan"].is_null() && report["panel"].is_null());
}

#[test]
fn operands_that_do_not_fit_go_in_panels() {
    const GLOBAL_MEMORY: u32 = 0x101F;
    // One is too large, all three are, or the device has less room than it says.
    for driver in [
        Faulty::new().max_allocation(2 << 20),
        Faulty::new().device_u64(GLOBAL_MEMORY, 3 << 20),
        Faulty::new().fail_buffers_over(2 << 20),
    ] {
        let sandbox = Sandbox::new(driver.env());
        sandbox.numpy("np.save('a', np.arange(6e5, dtype='f4').reshape(600, 1000) % 7)");
        let report = sandbox.json("gemm a.npy a.npy --transpose nt --check --explain -o c.npy");
        assert!(report["panel"][2].as_u64() > Some(0), "{report}");
        assert_eq!(report["plan"]["kernel"], report["kernel"]);
        assert!(driver.calls().count("read") > 0);
        sandbox.numpy("a = np.load('a.npy')\nassert (np.load('c.npy') == a @ a.T).all()");
    }
}

#[test]
fn a_complex_batch_that_does_not_fit_goes_in_panels() {
    let driver = Faulty::new().max_allocation(2 << 20);
    let sandbox = Sandbox::new(driver.env());
    sandbox.numpy(
        "a = np.arange(3e5, dtype='f4').reshape(3, 100, 1000)
np.savez('d', a=(a % 7 + a % 3 * 1j).astype('c8'), b=a[:2, None, :5] % 5)",
    );
    let report = sandbox.json("gemm d.npz:a d.npz:b --transpose nt -o c.npy");
    assert_eq!(
        [&report["batch"], &report["type"]],
        [&json!([2, 3]), &json!("c32")]
    );
    sandbox.numpy(
        "d = np.load('d.npz')\nassert (np.load('c.npy') == d['a'] @ d['b'].swapaxes(2, 3)).all()",
    );
}

#[test]
fn explain_prints_the_plan() {
    let sandbox = Sandbox::pocl();
    let run = sandbox.run("gemm --random 200 --explain --check").exits(0);
    run.prints("(cpu)").prints("launch:").prints("scratch:");
    let report = sandbox.json("gemm --random 200 --explain");
    assert_eq!(report["plan"]["kernel"], report["kernel"]);
    assert!(report["plan"]["origin"].is_string());
    assert!(report["plan"]["launches"][0]["work_groups"].as_u64() > Some(0));
}

#[test]
fn the_report_names_the_kernel_that_ran_after_a_step_down() {
    // The self-check's two launches go through, and the product's does not.
    let driver = Faulty::new().fail_launches_after("pack_b", 2);
    let report = Sandbox::new(driver.env()).json("gemm --random 200 --check --explain");
    assert!(!report["kernel"].as_str().unwrap().starts_with("packed"));
    assert!(report["plan"]["passed_over"][0].is_string());
}

#[test]
fn check_fails_on_a_wrong_product_and_saves_nothing() {
    // The self-check never uses this alpha.
    let driver = Faulty::new().replace("alpha * (v)", "(alpha == 3 ? 4 : alpha) * (v)");
    let sandbox = Sandbox::new(driver.env());
    sandbox.write("c.npy", "earlier");
    let run = sandbox.run("gemm --random 200 --alpha 3 --check -o c.npy --json");
    let report = run.exits(1).says("the product is wrong: C[").json();
    assert_eq!(report["check"]["passed"], false);
    assert!(report["check"]["failure"].is_string());
    assert_eq!(sandbox.read("c.npy"), b"earlier");
    sandbox.run("gemm --random 200 --alpha 5 --check").exits(0);
}

#[test]
fn products_take_only_floating_point_types_and_name_them() {
    for command in [
        "gemm --random 4",
        "bench gemm",
        "bench conv",
        "bench blas",
        "tune",
    ] {
        for name in ["i32", "bool"] {
            let run = Sandbox::native().run(&format!("{command} --type {name}"));
            run.exits(2).says("possible values: f16, bf16, f32, f64");
        }
    }
}

#[test]
fn wrong_usage_exits_with_2() {
    let sandbox = Sandbox::native();
    for arguments in [
        "",
        "multiply",
        "gemm",
        "gemm a.npy",
        "gemm a.npy b.npy --random 4",
        "gemm --random 4x4",
        "gemm --random 4 --type i8",
        "gemm --random 4 --output-type f64",
        "gemm --random 4 --alpha nan",
        "gemm --random 4 --alpha 1e39",
        "gemm --random 4 --transpose t",
        "gemm --random 4 -o c.safetensors",
        "gemm --random 4 -o c.xlsx",
        "gemm --random 4 -o c.npz:",
        "bench --shape 4 --plot p.png",
        "bench --shape 0",
        "bench --shape 4 first-call",
        "bench gemm --peer mkl",
        "tune --budget soon",
        "tune --class enormous",
    ] {
        let run = sandbox.run(arguments).exits(2);
        assert!(run.stdout.is_empty() && !run.stderr.is_empty(), "{run:?}");
    }
}

#[test]
fn help_and_version_exit_with_0() {
    let sandbox = Sandbox::native();
    sandbox.run("--help").exits(0).prints("gemm");
    let run = sandbox.run("--version").exits(0);
    run.prints(env!("CARGO_PKG_VERSION"));
}
