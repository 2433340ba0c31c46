//! `anycl infer` and `anycl bench model` on sound files.

use anycl::ElementType::{Bool, F16, F32, I64, U8};
use anycl_testkit::{Driver, Faulty};
use serde_json::json;

use crate::models::{graph, port};
use crate::sandbox::{Sandbox, assert_fields};

const FILES: &str = "m.onnx -i x.npy -i ids.npy -o y.npy -o rows.npy";
const FIELDS: &str = "device type inputs outputs nodes host_nodes load_seconds check";

#[test]
fn a_model_runs_on_every_kind_of_device() {
    let embedded = Sandbox::new(Driver::Mask.env()).with("MASK_EMBEDDED", "1");
    let no_driver = Sandbox::new(Vec::new()).with("ANYCL_DRIVER", "missing.so");
    for (sandbox, host_nodes) in [(Sandbox::pocl(), 0), (embedded, 0), (no_driver, 3)] {
        let sandbox = sandbox.with_layers();
        let report = sandbox.json(&format!("infer {FILES} --check"));
        sandbox.assert_layers(1e-6);
        assert_fields(
            &report,
            &format!("{FIELDS} run_seconds top placement profile"),
        );
        assert_eq!([&report["nodes"], &report["host_nodes"]], [3, host_nodes]);
        assert_eq!(report["check"]["passed"], true);
        let rows = json!({
            "name": "rows", "type": "f32", "shape": [3, 4], "min": -0.5, "max": 0.875, "file": "rows.npy"
        });
        assert_eq!(report["outputs"][1], rows);
    }
}

#[test]
fn half_precision_keeps_the_types_of_the_files() {
    let sandbox = Sandbox::pocl().with_layers();
    let report = sandbox.json(&format!("infer {FILES} --type f16 --check"));
    assert_eq!(report["type"], "f16");
    sandbox.assert_layers(2e-3);
    let earlier = sandbox.read("y.npy");
    sandbox.numpy("np.save('x.npy', np.float32([[1e6, 0, 0]]))");
    let run = sandbox.run(&format!("infer {FILES} --type f16"));
    run.exits(1).says("m.onnx").says("f16");
    assert_eq!(sandbox.read("y.npy"), earlier);
}

#[test]
fn files_go_by_name_and_then_in_order() {
    let sandbox = Sandbox::native().with_layers();
    sandbox.write("a=b/x.npy", sandbox.read("x.npy"));
    let run = sandbox.run("infer m.onnx -i ids.npy -i x=x.npy -o rows=rows.npy -o y.npy");
    run.exits(0).prints("3, of which 3 ran on the host");
    sandbox.assert_layers(1e-6);
    sandbox.numpy("np.savez('all.npz', kept=[7])");
    let files = "-i a=b/x.npy -i ids.npy -o all.npz:y -o ./all.npz:rows";
    sandbox.run(&format!("infer m.onnx {files}")).exits(0);
    sandbox.numpy(
        "all = np.load('all.npz'); assert sorted(all) == ['kept', 'rows', 'y']
for name in 'y', 'rows': assert np.array_equal(all[name], np.load(name + '.npy'))",
    );
}

#[test]
fn an_input_is_converted_if_no_value_changes() {
    let sandbox = Sandbox::native();
    sandbox.write("row.csv", "0;1;1\r\n");
    sandbox.numpy(
        "a = np.array([[0, 1, 1], [1, 0, 1]])
np.save('f.npy', np.asfortranarray(a, '>f8')); np.savez('a.npz', b=a.astype(bool), i=a.astype('i4'))",
    );
    for (element, dtype) in [
        (F32, "f4"),
        (F16, "f2"),
        (I64, "i8"),
        (U8, "u1"),
        (Bool, "?"),
    ] {
        sandbox.identity(element, "rows 3");
        for (index, file) in ["f.npy", "a.npz:b", "a.npz:i"].iter().enumerate() {
            sandbox
                .run(&format!("infer same.onnx -i {file} -o {index}.npy"))
                .exits(0);
        }
        sandbox.identity(element, "3");
        sandbox
            .run("infer same.onnx -i row.csv -o row.npy")
            .exits(0);
        sandbox.numpy(&format!(
            "for y in (np.load(f'{{index}}.npy') for index in range(3)):
    assert y.dtype == '{dtype}' and np.array_equal(y, np.load('f.npy')), y
assert np.load('row.npy').tolist() == [0, 1, 1]"
        ));
    }
    for (element, value, refusal) in [
        (F32, "0.1", None),
        (F32, "1e300", Some("too large for f32")),
        (F32, "2**24 + 1", Some("element 1 (16777217.0)")),
        (F32, "1j", Some("complex numbers")),
        (F16, "np.float32(0.1)", Some("the model takes f16")),
        (I64, "1.5", Some("element 1 (1.5)")),
        (I64, "np.nan", Some("element 1 (NaN)")),
        (I64, "2.0**63", Some("element 1")),
        (U8, "-1", Some("element 1 (-1.0)")),
        (Bool, "2", Some("element 1 (2.0)")),
    ] {
        sandbox.identity(element, "2");
        sandbox.numpy(&format!("np.save('x.npy', [True, {value}])"));
        let run = sandbox.run("infer same.onnx -i x.npy");
        match refusal {
            Some(cause) => run.exits(1).says("input `x`: x.npy").says(cause),
            None => run.exits(0),
        };
    }
}

#[test]
fn without_inputs_it_lists_the_ports_and_runs_on_random_data() {
    let sandbox = Sandbox::native().with_layers();
    let run = sandbox.run("infer m.onnx").exits(0);
    run.prints("x     f32  (batch, 3)").prints("random");
    let report = sandbox.json("infer m.onnx --dim batch=5");
    assert_eq!(report["outputs"][0]["shape"], json!([5, 4]));
    assert!(report["inputs"][0]["min"].as_f64() < report["inputs"][0]["max"].as_f64());
    let run = sandbox.run("infer m.onnx --dim bach=5");
    run.exits(1).says("no input has a free axis named `bach`");
}

#[test]
fn explain_and_profile_name_the_nodes_on_the_host() {
    let sandbox = Sandbox::pocl();
    let nodes = ["a Exp x", "b Hardmax a", "y Exp b"];
    let graph = graph(
        &[port("x", F32, "4 2 2")],
        &nodes,
        &[port("y", F32, "4 2 2")],
    );
    sandbox.model("m.onnx", &graph);
    let report = sandbox.json("infer m.onnx --explain --profile");
    assert_eq!(report["host_nodes"], 1);
    let column = |list: &serde_json::Value, field: &str| {
        json!(Vec::from_iter(
            list.as_array().unwrap().iter().map(|it| &it[field])
        ))
    };
    let (placement, layers) = (&report["placement"], &report["profile"]["layers"]);
    assert_eq!(
        column(placement, "place"),
        json!(["device", "host", "device"])
    );
    assert_eq!(
        column(layers, "node"),
        json!(["make_a", "make_b", "make_y"])
    );
    assert_eq!(column(layers, "on_host"), json!([false, true, false]));
    let operators = report["profile"]["operators"].as_array().unwrap();
    let exp = operators.iter().find(|it| it["operator"] == "Exp").unwrap();
    let seconds = |it: &serde_json::Value| it["seconds"].as_f64().unwrap();
    assert_eq!(exp["layers"], 2);
    assert!((seconds(exp) - seconds(&layers[0]) - seconds(&layers[2])).abs() < 1e-12);
    let run = sandbox.run("infer m.onnx --explain --profile").exits(0);
    let reason = placement[1]["reason"].as_str().unwrap();
    run.prints(reason).prints("make_b (on the host)");
}

#[test]
fn the_check_names_the_node_that_a_driver_gets_wrong() {
    let driver = Faulty::new().replace("tanh(", "sin(");
    let sandbox = Sandbox::new(driver.env()).with_layers();
    sandbox.write("y.npy", "earlier");
    for command in ["infer", "bench model --time 0"] {
        let run = sandbox.run(&format!("{command} {FILES} --check --json"));
        let report = run.exits(1).says("node `make_y` (Tanh) differs").json();
        assert_eq!(report["check"]["node"], "make_y");
        assert_eq!(sandbox.read("y.npy"), b"earlier");
    }
}

#[test]
fn top_ranks_each_row_and_names_its_classes() {
    let sandbox = Sandbox::native();
    sandbox.identity(F32, "batch 3 1");
    sandbox.numpy("np.save('x.npy', np.float32([[1, 3, 2], [0, -5, 0]])[..., None])");
    let command = "infer same.onnx -i x.npy --top 2 --labels names.txt";
    let utf16 = "\u{feff}cat\r\nmaß, 1\r\nb\x1b[m"
        .encode_utf16()
        .flat_map(u16::to_le_bytes);
    for text in [
        Vec::from("cat\nmaß, 1\nb\x1b[m\n"),
        Vec::from("\u{feff}cat \r\n\r\nmaß, 1\rb\x1b[m\r\n\r\n\x1a"),
        utf16.collect(),
    ] {
        sandbox.write("names.txt", text);
        let class =
            |class, label, value: f64| json!({"class": class, "label": label, "value": value});
        let first = [class(1, "maß, 1", 3.0), class(2, "b\x1b[m", 2.0)];
        let second = [class(0, "cat", 0.0), class(2, "b\x1b[m", 0.0)];
        assert_eq!(sandbox.json(command)["top"], json!([first, second]));
    }
    sandbox.run(command).exits(0).prints("2      2  b\\u001b[m");
    sandbox.write("names.txt", "title\ncat\ndog\nbird\n");
    let run = sandbox.run(&format!("{command} -o y.npy")).exits(1);
    run.says("names.txt has 4 labels").says("has 3 classes");
    assert!(!sandbox.path("y.npy").exists());
}

#[test]
fn caffe_s_weights_come_from_a_second_file() {
    let sandbox = Sandbox::native();
    sandbox.write(
        "net.prototxt",
        "input: 'x' input_shape { dim: 1 dim: 2 }
        layer { name: 'fc' type: 'InnerProduct' bottom: 'x' top: 'y'
                inner_product_param { num_output: 1 bias_term: false } }",
    );
    // This is a layer named `fc`, with one blob of the shape (1, 2) and the values 2 and -1.
    let blob = b"\x3a\x04\x0a\x02\x01\x02\x2a\x08\0\0\0\x40\0\0\x80\xbf";
    sandbox.write(
        "w.bin",
        [b"\xa2\x06\x16\x0a\x02fc\x3a\x10", &blob[..]].concat(),
    );
    sandbox.write("x.csv", "5,3");
    let run = sandbox.run("infer net.prototxt --weights w.bin -i x.csv -o y.csv");
    run.exits(0);
    assert_eq!(sandbox.read("y.csv"), b"7.0\n");
    let run = sandbox.run("infer net.prototxt --weights gone.caffemodel -i x.csv");
    run.exits(1).says("gone.caffemodel");
}

#[test]
fn bench_model_times_runs_and_saves_their_result() {
    for sandbox in [Sandbox::pocl(), Sandbox::native()] {
        let sandbox = sandbox.with_layers();
        let report = sandbox.json(&format!("bench model {FILES} --time 10ms"));
        let times = "seconds device_seconds first_seconds";
        assert_fields(&report, &format!("{FIELDS} {times}"));
        assert!(times.split(' ').all(|it| report[it].as_f64() > Some(0.0)));
        sandbox.assert_layers(1e-6);
        let run = sandbox.run("bench model m.onnx --time 0").exits(0);
        run.prints("ms with inputs and outputs on the device");
    }
}

#[test]
fn kernel_builds_show_on_a_terminal() {
    // The driver holds a build, so that it lasts until the test has seen it.
    let driver = Faulty::new().hold_builds("tanh(");
    let sandbox = Sandbox::new(driver.env()).with("TERM", "xterm");
    sandbox.with_layers().numpy(&format!(
        "import os, pty, subprocess
terminal, end = pty.openpty()
child = subprocess.Popen(['timeout', '120', {:?}, 'infer', 'm.onnx'], stderr=end)
os.close(end)
shown = b''
while b'building kernel ' not in shown:
    shown += os.read(terminal, 4096)
child.terminate(); child.wait()",
        env!("CARGO_BIN_EXE_anycl")
    ));
}
