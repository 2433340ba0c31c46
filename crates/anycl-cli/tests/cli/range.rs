//! A number that its type cannot hold is an error, and nothing is saved.

use crate::sandbox::{Run, Sandbox};

fn multiply(sandbox: &Sandbox, a: &str, b: &str, flags: &str) -> Run {
    sandbox.write("a.csv", a);
    sandbox.write("b.csv", b);
    sandbox.run(&format!("gemm a.csv b.csv -o c.csv {flags}"))
}

#[test]
fn operands_and_alpha() {
    let sandbox = Sandbox::native();
    for (a, flags, code, cause) in [
        (
            "1,1e5",
            "--type f16",
            1,
            "a.csv: element [0, 1]: 100000.0 is too large for f16",
        ),
        ("1,1e-9", "--type f16", 1, "1e-9 is too small for f16"),
        ("1e-7,1e-7", "--type f16", 1, "1e-7 is too small for f16"),
        (
            "1,1\n1e-50,0",
            "--type bf16",
            1,
            "element [1, 0]: 1e-50 is too small for bf16",
        ),
        (
            "1,1e39j",
            "--type c32",
            1,
            "element [0, 1]: 1e39 is too large for f32",
        ),
        (
            "1,1",
            "--type f32 --alpha 1e-50",
            2,
            "1e-50 is too small for f32",
        ),
        ("1,1", "--alpha 1e-400", 2, "1e-400 is too small for f64"),
    ] {
        multiply(&sandbox, a, "1e-3\n1e-3", flags)
            .exits(code)
            .says(cause);
        assert!(!sandbox.path("c.csv").exists());
    }
    sandbox.numpy("np.save('i', np.array([[1, 2], [70000, 3]]).copy('F'))");
    let run = sandbox.run("gemm i.npy i.npy --type f16").exits(1);
    run.says("element [1, 0]: 70000.0 is too large for f16");
}

#[test]
fn a_tiny_weight_among_normal_ones_is_rounded() {
    let sandbox = Sandbox::native();
    multiply(&sandbox, "1,1e-9\n2,3", "1\n1", "--type f16").exits(0);
    assert_eq!(sandbox.read("c.csv"), b"1.0\n5.0\n");
}

#[test]
fn results_and_partial_sums_with_or_without_a_check() {
    let sandbox = Sandbox::native();
    for (value, flags, cause) in [
        (
            "300",
            "--type f16",
            "C[0, 0] is inf, but should be 9.0000e4, which is too large for f16",
        ),
        ("1e-4", "--type f16", "too small for f16"),
        (
            "1e-25",
            "--type f32 --alpha 1e30",
            "its terms underflowed f32",
        ),
        (
            "1e25",
            "--type f32 --alpha 1e-30",
            "a partial sum overflowed f32",
        ),
        ("1e25j", "--type c32", "C[0, 0].real is -inf"),
    ] {
        for check in ["", "--check"] {
            let run = multiply(&sandbox, value, value, &format!("{flags} {check} --json"));
            assert_eq!(run.exits(1).says(cause).json()["check"]["passed"], false);
            assert!(!sandbox.path("c.csv").exists());
        }
    }
    multiply(&sandbox, "300", "300", "--type f16 --output-type f32").exits(0);
    assert_eq!(sandbox.read("c.csv"), b"90000.0\n");
}
