//! Bad input to `anycl infer` gets an error that names the cause, and changes no file.

use anycl::ElementType::{F32, I64};
use anycl_graph::Array;

use crate::bad_files::npy;
use crate::models::{graph, port};
use crate::sandbox::{Run, Sandbox};

impl Sandbox {
    /// Runs `infer` with 2 GB of memory for its data.
    pub fn infer_capped(&self, arguments: &str) -> Run {
        let script = format!("ulimit -d 2000000; exec \"$0\" infer {arguments}");
        Run::of((self.program("sh")).args(["-c", &script, env!("CARGO_BIN_EXE_anycl")]))
    }

    #[track_caller]
    pub fn refuses(&self, arguments: &str, status: i32, words: &[&str]) {
        self.write("y.npy", "earlier");
        self.write("cache/kept", "");
        let names = self.names();
        let run = self.infer_capped(&format!("-o y.npy {arguments}"));
        let run = words.iter().fold(run.exits(status), |run, it| run.says(it));
        assert_eq!(run.stdout, "");
        assert_eq!(self.read("y.npy"), b"earlier");
        assert_eq!(self.names(), names);
    }
}

#[test]
fn a_bad_model_is_refused() {
    for sandbox in [Sandbox::native(), Sandbox::pocl()] {
        let sandbox = sandbox.with_layers();
        let refuses = |words: &[&str]| {
            sandbox.refuses("bad.onnx -i x.npy", 1, &[&["bad.onnx"], words].concat());
        };
        refuses(&["No such file"]);
        let whole = sandbox.read("m.onnx");
        for (bytes, cause) in [
            (&whole[..whole.len() / 2], "cut short"),
            (b"", "empty"),
            (&sandbox.read("x.npy"), "a NumPy array, not a model"),
            (b"version https://git-lfs.github.com/spec/v1\n", "LFS"),
        ] {
            sandbox.write("bad.onnx", bytes);
            refuses(&[cause]);
        }
        let [x, y] = ["x", "y"].map(|name| [port(name, F32, "2 3")]);
        for (nodes, words) in [
            (["a Frob x", "y Twiddle a"], &["Frob", "Twiddle"][..]),
            (["a Add x y", "y Relu a"], &["cycle", "make_"]),
            (["a Relu x", "y MatMul a a"], &["make_y"]),
            (["a Relu x", "y Add a b"], &["make_y", "`b`"]),
        ] {
            sandbox.model("bad.onnx", &graph(&x, &nodes, &y));
            refuses(words);
        }
        let mut huge = graph(&x, &["a Expand x shape", "y Exp a"], &y);
        let shape = Array::new(&[4], [1i64 << 20, 1 << 20, 2, 3]).unwrap();
        huge.constants.insert("shape".into(), shape);
        sandbox.model("bad.onnx", &huge);
        refuses(&["make_a"]);
    }
}

#[test]
fn bad_inputs_and_outputs_are_refused() {
    for sandbox in [Sandbox::native(), Sandbox::pocl()] {
        let sandbox = sandbox.with_layers();
        sandbox.numpy("np.save('far.npy', [0, 3]); np.save('wide.npy', np.zeros((2, 4), 'f4'))");
        sandbox.write("huge.npy", npy("<f4", "(100000000000, 3)", &[0; 12]));
        for (arguments, status, words) in [
            ("-i z=x.npy", 1, &["no input is named `z`", "[x, ids]"][..]),
            ("-i x.npy", 1, &["-i ids=FILE"]),
            ("-i x=", 1, &["no file follows"]),
            ("-i x=x.npy -i x=x.npy", 1, &["`x` is given twice"]),
            (
                "-i x.npy -i ids.npy -i far.npy",
                1,
                &["no input is left for far.npy"],
            ),
            ("-i gone.npy -i ids.npy", 1, &["input `x`: gone.npy"]),
            ("-i huge.npy -i ids.npy", 1, &["huge.npy", "truncated"]),
            (
                "-i wide.npy -i ids.npy",
                1,
                &["m.onnx", "`x`", "[batch, 3]", "[2, 4]"],
            ),
            ("-i x.npy -i far.npy", 1, &["m.onnx", "make_rows", "range"]),
            (
                "-i x.npy -i ids.npy -o row=r.npy",
                1,
                &["no output is named `row`"],
            ),
            (
                "-i x.npy -i ids.npy -o gone/r.npy",
                1,
                &["cannot write gone/r.npy"],
            ),
            (
                "-i x.npy -i ids.npy -o /dev/full",
                1,
                &["cannot write /dev/full"],
            ),
            (
                "-i x.npy -i ids.npy -o y.npy",
                2,
                &["two outputs would go to y.npy"],
            ),
            ("-i x.npy -i ids.npy --labels gone.txt", 1, &["gone.txt"]),
            ("-i x.npy -i ids.npy --mean 1", 2, &["no input is a .jpg"]),
            ("", 2, &["random data are not saved"]),
        ] {
            sandbox.refuses(&format!("m.onnx {arguments}"), status, words);
        }
    }
}

#[test]
fn no_output_is_replaced_unless_all_can_be_written() {
    let sandbox = Sandbox::native().with_layers();
    sandbox.numpy("np.save('ids.npy', np.zeros(1000, 'i8'))");
    sandbox.write("y.npy", "earlier");
    let names = sandbox.names();
    let script = "trap '' XFSZ; ulimit -f 1
        exec \"$0\" infer m.onnx -i x.npy -i ids.npy -o y.npy -o rows.npy";
    let mut shell = sandbox.program("sh");
    let run = Run::of(shell.args(["-c", script, env!("CARGO_BIN_EXE_anycl")]));
    run.exits(1).says("cannot write rows.npy");
    assert_eq!(sandbox.read("y.npy"), b"earlier");
    assert_eq!(sandbox.names(), names);
}

#[test]
fn random_data_has_a_limit() {
    let sandbox = Sandbox::native();
    sandbox.identity(I64, "100000 100000");
    let run = sandbox.infer_capped("same.onnx").exits(1);
    run.prints("(100000, 100000)")
        .says("input `x`")
        .says("more than");
}
