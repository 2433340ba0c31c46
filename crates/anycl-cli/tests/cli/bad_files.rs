//! A bad operand gets an error that names the file and the cause, before any device is opened.

use anycl_testkit::Faulty;

use crate::sandbox::Sandbox;

/// A version 1 `.npy` file.
pub fn npy(descr: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': '{descr}', 'fortran_order': False, 'shape': {shape}}}\n");
    with_header(&header, data)
}

fn with_header(header: &str, data: &[u8]) -> Vec<u8> {
    let length = u16::try_from(header.len()).unwrap().to_le_bytes();
    [b"\x93NUMPY\x01\0", &length[..], header.as_bytes(), data].concat()
}

/// A sandbox with a sound 2×2 operand and an earlier result.
pub struct Refusals {
    pub sandbox: Sandbox,
    driver: Faulty,
}

impl Refusals {
    pub fn new() -> Self {
        let driver = Faulty::new();
        let sandbox = Sandbox::new(driver.env());
        sandbox.write("good.npy", npy("<f4", "(2, 2)", &[0; 16]));
        sandbox.write("c.npy", "earlier");
        Self { sandbox, driver }
    }

    /// Checks that `operand` is refused on either side.
    #[track_caller]
    pub fn check(&self, operand: &str, cause: &str) {
        let file = operand.split(':').next().unwrap();
        let names = self.sandbox.names();
        for operands in [[operand, "good.npy"], ["good.npy", operand]] {
            let arguments = format!("gemm {} -o c.npy", operands.join(" "));
            let run = self.sandbox.run(&arguments).exits(1).says(file).says(cause);
            assert_eq!(run.stdout, "");
            assert!(run.stderr.len() < 1000, "{}", run.stderr.len());
        }
        assert_eq!(self.sandbox.read("c.npy"), b"earlier");
        assert_eq!(self.sandbox.names(), names);
        assert_eq!(self.driver.calls().count("create"), 0);
    }

    #[track_caller]
    fn check_bytes(&self, bytes: &[u8], cause: &str) {
        self.sandbox.write("bad.npy", bytes);
        self.check("bad.npy", cause);
    }
}

#[test]
fn a_file_cut_anywhere_is_truncated() {
    let refusals = Refusals::new();
    let whole = refusals.sandbox.read("good.npy");
    refusals.check_bytes(b"", "empty");
    for length in (1..12).chain([40, whole.len() - 17, whole.len() - 16, whole.len() - 1]) {
        refusals.check_bytes(&whole[..length], "truncated");
    }
}

#[test]
fn a_header_that_lies_about_a_size() {
    let refusals = Refusals::new();
    for (shape, cause) in [
        ("(2, 3)", "needs 24 bytes of data, but the file holds 16"),
        ("(1, 2)", "leaves 8 bytes of data unused"),
        ("(1000000, 1000000)", "needs 4000000000000 bytes"),
        ("(4294967296, 4294967296)", "too large to address"),
        (
            "(99999999999999999999999, 1)",
            "'shape' is missing or invalid",
        ),
        ("(-2, -2)", "'shape' is missing or invalid"),
        ("(2.0, 2.0)", "'shape' is missing or invalid"),
    ] {
        refusals.check_bytes(&npy("<f4", shape, &[0; 16]), cause);
    }
    let cause = "the header claims 4294967295 bytes";
    refusals.check_bytes(b"\x93NUMPY\x02\0\xff\xff\xff\xff{}", cause);
}

#[test]
fn a_damaged_header() {
    let refusals = Refusals::new();
    refusals.check_bytes(b"1,2\n3,4\n", "not a .npy file");
    refusals.check_bytes(b"\x93NUMPY\x04\0\0\0\0\0", "version 4.0");
    refusals.check_bytes(&with_header("{'descr': ", &[]), "damaged header");
    refusals.check_bytes(&with_header("{}", &[]), "'descr' is missing");
    refusals.check_bytes(&with_header(&"-".repeat(60_000), &[]), "damaged header");
    let many = format!("({})", "1,".repeat(30_000));
    refusals.check_bytes(&npy("<f4", &many, &[0; 4]), "damaged header");
}

#[test]
fn arrays_that_are_not_matrices_of_numbers() {
    let refusals = Refusals::new();
    refusals.sandbox.numpy(
        "
for name, dtype in dict(text='U3', object='O', dates='M8[s]', record='f4,i4').items():
    np.save(name, np.zeros((2, 2), dtype))
np.save('scalar', np.float32(1))
np.savez(open('archive.npy', 'wb'), a=np.eye(2))",
    );
    refusals.check("text.npy", "strings");
    refusals.check("object.npy", "Python objects");
    refusals.check("dates.npy", "dates or times");
    refusals.check("record.npy", "structured array");
    refusals.check("scalar.npy", "0 dimensions");
    refusals.check("archive.npy", "give it the extension .npz");
}

#[test]
fn files_that_are_not_what_their_names_say() {
    let refusals = Refusals::new();
    let pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n";
    for name in ["a.npy", "a.npz", "a.csv", "a.safetensors", "a.json"] {
        refusals.sandbox.write(name, pointer);
        refusals.check(name, "Git LFS pointer");
    }
    for (name, bytes, cause) in [
        (
            "a.csv",
            &refusals.sandbox.read("good.npy")[..],
            "this is a .npy file",
        ),
        ("a.csv", b"1\0,\x002\0", "save it as UTF-8"),
        ("a.csv", b"1,2\n3,four\n", "line 2, column 2"),
        ("a.npz", b"PK\x03\x04", "not a .npz file"),
    ] {
        refusals.sandbox.write(name, bytes);
        refusals.check(name, cause);
    }
}

#[test]
fn paths_that_are_not_files() {
    let refusals = Refusals::new();
    refusals.sandbox.write("folder/file", "");
    refusals.check("absent.npy", "No such file");
    refusals.check("folder", "not a regular file");
}

#[test]
fn operands_that_do_not_go_together() {
    let refusals = Refusals::new();
    refusals.check_bytes(&npy("<f4", "(3, 3)", &[0; 36]), "the inner sizes");
    let sandbox = refusals.sandbox;
    sandbox.write("wide.npy", npy("<i2", "(2, 3)", &[0; 12]));
    let run = sandbox.run("gemm wide.npy wide.npy").exits(1);
    run.says("wide.npy (2, 3)")
        .says("match with --transpose nt");
    let run = sandbox.run("gemm wide.npy wide.npy --transpose nt");
    run.exits(1).says("integer").says("--type f32");
    sandbox.write("two.npy", npy("<c8", "(2, 1, 1)", &[0; 16]));
    sandbox.write("three.npy", npy("<f4", "(3, 1, 1)", &[0; 12]));
    let run = sandbox.run("gemm two.npy three.npy").exits(1);
    run.says("(2,) and (3,) do not broadcast");
    let run = sandbox.run("gemm two.npy two.npy --type f32").exits(1);
    run.says("f32 cannot hold complex numbers");
    let run = sandbox.run("gemm two.npy two.npy -o c.csv").exits(2);
    run.says("cannot hold the shape (2, 1, 1)");
}

#[test]
fn empty_operands_with_a_vast_product() {
    let sandbox = Sandbox::native();
    for (size, cause) in [(1u64 << 40, "too large"), (1 << 29, "cannot allocate")] {
        sandbox.write("a.npy", npy("<f4", &format!("({size}, 0)"), &[]));
        let run = sandbox.run("gemm a.npy a.npy --transpose nt");
        run.exits(1).says(cause);
    }
}
