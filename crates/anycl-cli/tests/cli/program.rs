//! `anycl build` and `anycl run`.

use anycl_testkit::Driver;
use serde_json::json;

use crate::sandbox::{Sandbox, assert_fields};

const SAXPY: &str = "__kernel void saxpy(T a, __global const T *x, __global T *y) {
  y[get_global_id(0)] += a * x[get_global_id(0)];
}";

#[test]
fn the_first_example_prints_a_mean_of_one() {
    for driver in [Driver::Pocl, Driver::Mask] {
        let sandbox = Sandbox::new(driver.env());
        sandbox.write("add.cl", include_str!("../../../../examples/add.cl"));
        let run = "run add.cl --arg zeros:100000";
        sandbox.run(run).exits(0).prints("mean 1,").prints("time: ");
        let report = sandbox.json(run);
        assert_fields(&report, "device kernel global seconds outputs");
        assert_fields(
            &report["outputs"][0],
            "position name type shape min mean max",
        );
        assert_eq!(report["global"], json!([100_000]));
    }
}

#[test]
fn a_kernel_may_divide_an_integer_by_zero() {
    let sandbox = Sandbox::pocl();
    let source = "__kernel void k(__global int *x) { x[0] = 7 / x[1]; }";
    sandbox.write("k.cl", source);
    sandbox.run("run k.cl --kernel k -a zeros:2").exits(0);
}

#[test]
fn arrays_of_any_order_go_in_and_come_out() {
    let sandbox = Sandbox::pocl();
    sandbox.write("k.cl", SAXPY);
    sandbox.numpy(
        "x = (np.arange(24).reshape(2, 3, 4) + 2**55).astype('>i8')
np.save('x.npy', np.asfortranarray(x))
np.save('y.npy', np.ones((2, 3, 4), 'i8'))",
    );
    let run = "run k.cl --kernel saxpy --type i64 -a -3 -a x.npy -a y.npy -o y=out.npy -o 1=in.npy";
    sandbox.run(run).exits(0).prints("y, i64 (2, 3, 4)");
    sandbox.numpy(
        "x, out = np.load('x.npy'), np.load('out.npy')
assert out.dtype == 'i8' and np.array_equal(out, 1 - 3 * x)
assert np.array_equal(np.load('in.npy'), x) and (np.load('y.npy') == 1).all()",
    );
}

#[test]
fn tables_take_their_parameters_type_and_outputs_share_an_archive() {
    let sandbox = Sandbox::pocl();
    sandbox.write("k.cl", SAXPY);
    sandbox.write("x.CSV", "1,2\n3,4\n");
    sandbox.numpy("np.save('z', np.array([[1 + 2j], [3 + 4j]], 'c8').T.copy('F'))");
    sandbox.json("run k.cl --type i64 -a 3 -a x.CSV -a i64:x.CSV -o y=y.csv");
    assert_eq!(sandbox.read("y.csv"), b"4,8\n12,16\n");
    sandbox.json("run k.cl --type f32 -a 2 -a z.npy -a x.CSV -o x=o.npz:x -o y=o.npz:y");
    sandbox.numpy(
        "o = np.load('o.npz')
assert o['x'].tolist() == [[[1, 2], [3, 4]]] and o['y'].tolist() == [[3, 6], [9, 12]]",
    );
    for (element, cell, cause) in [
        ("i64", "1.5", "1.5 is not a number that i64 can hold"),
        ("i64", "9007199254740993", "too large to be read exactly"),
        ("f32", "1e39", "1e39 is too large for f32"),
    ] {
        sandbox.write("bad.csv", format!("1,{cell}"));
        let run = sandbox.run(&format!(
            "run k.cl --type {element} -a 1 -a bad.csv -a zeros:2"
        ));
        run.exits(1).says("element [0, 1]").says(cause);
    }
}

#[test]
fn vectors_local_memory_and_sizes_are_passed() {
    let sandbox = Sandbox::new(Driver::Mask.env());
    let source = "__kernel void k(__global float2 *x, __local int *room, float2 v) {
      room[get_local_id(0)] = get_local_size(0);
      x[get_global_id(0)] = v * (float)room[get_local_id(0)];
    }";
    sandbox.write("k.cl", source);
    let report =
        sandbox.json("run k.cl --kernel k -a zeros:6x2 -a local:3 -a -1,2.5 --work-group 3");
    let found = ["min", "mean", "max"].map(|name| report["outputs"][0][name].clone());
    assert_eq!(found, [-3.0, 2.25, 7.5]);
}

#[test]
fn arrays_are_cut_into_the_elements_that_their_parameter_points_to() {
    let sandbox = Sandbox::pocl();
    let source = "typedef struct { float x, y, z, w; } point;
    __kernel void points(__global point *p) { p[get_global_id(0)].w = 1; }
    __kernel void triples(__global float3 *p) { p[get_global_id(0)] = 1; }
    __kernel void anything(__global void *p) {}";
    sandbox.write("k.cl", source);
    let report = sandbox.json("run k.cl --kernel points -a f32:zeros:4000");
    assert_eq!(report["global"], json!([1000]));
    assert_eq!(report["outputs"][0]["mean"], 0.25);
    let run = sandbox.run("run k.cl -a f32:zeros:4").exits(2);
    run.says("triples").says("choose one with --kernel");
    for (arguments, code, cause) in [
        ("points -a f32:zeros:6", 1, "not whole elements"),
        ("triples -a zeros:8x3", 1, "padded to 4"),
        ("anything -a f32:zeros:8", 2, "give --global"),
    ] {
        let run = sandbox.run(&format!("run k.cl --kernel {arguments}"));
        run.exits(code).says(cause);
    }
}

#[test]
fn a_wrong_argument_is_named_and_no_file_changes() {
    let sandbox = Sandbox::pocl();
    sandbox.write("k.cl", SAXPY);
    sandbox.write("out.npy", "old");
    sandbox.numpy("np.save('d.npy', np.ones(4))");
    for (arguments, code, cause) in [
        (
            "-a 1 -a d.npy -a zeros:4",
            1,
            "argument 1 (T* x), not a buffer of f64",
        ),
        (
            "-a 1 -a absent.npy -a zeros:4",
            1,
            "argument 1 (absent.npy)",
        ),
        ("-a one -a zeros:4 -a zeros:4", 1, "\"one\" is not a number"),
        ("-a 1e99 -a zeros:4 -a zeros:4", 1, "too large for f32"),
        (
            "-a 1e-50 -a zeros:4 -a zeros:4",
            1,
            "1e-50 is too small for f32",
        ),
        (
            "-a 1 -a zeros:4 -a zeros:4 -o x=./out.npy",
            2,
            "the same file",
        ),
        ("-a 1 -a 2 -a zeros:4", 1, "not this f32 value"),
        (
            "-a 1 -a zeros:4",
            1,
            "takes 3 arguments (T a, T* x, T* y), not 2",
        ),
        (
            "-a 1 -a zeros:4 -a zeros:4 -o z=z.npy",
            2,
            "no buffer has that name",
        ),
        (
            "-a 1 -a zeros:4 -a zeros:4 -o x=model.safetensors",
            2,
            "not as safetensors",
        ),
        ("-a 1 -a zeros:4 -a zeros:4 -o x=", 1, "the name is empty"),
    ] {
        let run = format!("run k.cl --type f32 --kernel saxpy -o y=out.npy {arguments}");
        sandbox.run(&run).exits(code).says(cause);
    }
    let unknown = sandbox.run("run k.cl --type f32 --kernel axpy");
    unknown.exits(1).says("only saxpy");
    assert_eq!(sandbox.read("out.npy"), b"old");
}

#[test]
fn build_reports_kernels_messages_and_the_lowered_source() {
    let sandbox = Sandbox::pocl();
    sandbox.write("inc/n.h", "#define N M\n");
    let template = "#include \"n.h\"
template <class U> __kernel void k(__global U *x) { x[0] = static_cast<U>(N); }
template __attribute__((mangled_name(k_int))) __kernel void k(__global int *x);";
    sandbox.write("k.cl", template);
    let build = "build k.cl -I inc";
    sandbox
        .run(&format!("{build} -D M=2"))
        .exits(0)
        .prints("built k_int");
    sandbox.run(build).exits(1).says("k.cl:2:").says("'M'");
    sandbox
        .run("build k.cl absent.cl")
        .exits(1)
        .says("absent.cl");

    let lowered = sandbox
        .run(&format!("{build} -D M=2 --print-source"))
        .exits(0);
    assert!(!lowered.stdout.contains("template"), "{lowered:?}");
    sandbox.write("plain.cl", lowered.stdout);
    let report = sandbox.json("build plain.cl");
    assert_fields(&report["builds"][0], "device kernels log source failure");
    assert_eq!(report["builds"][0]["kernels"], json!(["k_int"]));
}

#[test]
fn build_tries_every_device_when_asked() {
    let both = format!("{}:{}", Driver::Rusticl.library(), Driver::Pocl.library());
    let sandbox = Sandbox::new(Driver::Rusticl.env()).with("ANYCL_DRIVER", &both);
    sandbox.write("k.cl", SAXPY);
    let run = sandbox.run("build k.cl --type f64 --all").exits(1);
    run.prints("built saxpy")
        .says("lacks cl_khr_fp64")
        .says("1 of 2 devices");
    let native = sandbox.run("build k.cl --type f32 --device native");
    native.exits(1).says("needs an OpenCL device");
}
