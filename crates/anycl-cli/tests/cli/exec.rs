//! `anycl exec`, with a stand-in for the drop-in. `scripts/drop-in-check` runs it with the real one.

use std::fs;
use std::process::Command;

use crate::sandbox::{Run, Sandbox};

/// A sandbox with `anycl` and a library that says who it is, under `prefix`.
fn installed(prefix: &str) -> Sandbox {
    let sandbox = Sandbox::native();
    let library = format!("{prefix}/lib/anycl/opencl/libOpenCL.so.1");
    sandbox.write(&library, "");
    sandbox.write("ours.c", "int clGetPlatformIDs(void) { return 42; }");
    sandbox.write(
        "main.c",
        "int clGetPlatformIDs(); int main() { return clGetPlatformIDs(0, 0, 0); }",
    );
    let cc = |arguments: &[&str]| Run::of(sandbox.program("cc").args(arguments)).exits(0);
    cc(&[
        "-shared",
        "-fPIC",
        "-Wl,-soname,libOpenCL.so.1",
        "ours.c",
        "-o",
        &library,
    ]);
    // This program brings a loader of its own, under another name.
    sandbox.write("theirs.c", "int clGetPlatformIDs(void) { return 7; }");
    cc(&["-shared", "-fPIC", "theirs.c", "-o", "libtheirs.so"]);
    cc(&["main.c", "./libtheirs.so", "-o", "main"]);
    fs::create_dir(sandbox.path(&format!("{prefix}/bin"))).unwrap();
    // Were this process to write the copy, another test's child could inherit it open.
    let copy = [env!("CARGO_BIN_EXE_anycl"), &format!("{prefix}/bin/anycl")];
    Run::of(sandbox.program("cp").args(copy)).exits(0);
    sandbox
}

fn exec(sandbox: &Sandbox, prefix: &str) -> Command {
    let mut command = sandbox.program(&format!("./{prefix}/bin/anycl"));
    command.args(["exec", "--"]);
    command
}

#[test]
fn the_program_gets_the_drop_in_its_arguments_and_the_exit_status() {
    for prefix in ["plain", "with space"] {
        let sandbox = installed(prefix);
        Run::of(&mut sandbox.program("./main")).exits(7);
        assert_eq!(
            Run::of(exec(&sandbox, prefix).arg("./main"))
                .exits(42)
                .stderr,
            ""
        );

        let script = ["sh", "-c", r#"echo "$1 $LD_LIBRARY_PATH""#, "sh", "--json"];
        let folder = sandbox.path(prefix).join("lib/anycl/opencl");
        Run::of(exec(&sandbox, prefix).args(script))
            .prints(&format!("--json {}\n", folder.display()));
        Run::of(
            exec(&sandbox, prefix)
                .args(script)
                .env("LD_LIBRARY_PATH", "/old"),
        )
        .prints("opencl:/old\n");
    }
}

#[test]
fn the_blas_drop_ins_come_too_unless_they_are_declined() {
    for prefix in ["plain", "with space"] {
        let sandbox = installed(prefix);
        // Both sets have a BLAS and a CLBlast, and the program's own CLBlast is on its run path.
        for (folder, blas, value) in [
            (&*format!("{prefix}/lib/anycl/blas"), "libanycl_blas.so", 2),
            ("own", "libblas.so", 1),
        ] {
            for (library, function) in [(blas, "dgemm_"), ("libclblast.so.1", "CLBlastDgemm")] {
                let (path, soname) = (
                    format!("{folder}/{library}"),
                    format!("-Wl,-soname,{library}"),
                );
                sandbox.write(&path, "");
                sandbox.write(
                    "one.c",
                    format!("int {function}(void) {{ return {value}; }}"),
                );
                let arguments = ["-shared", "-fPIC", &soname, "one.c", "-o", &path];
                Run::of(sandbox.program("cc").args(arguments)).exits(0);
            }
        }
        let source =
            "int dgemm_(), CLBlastDgemm(); int main() { return 10 * dgemm_() + CLBlastDgemm(); }";
        sandbox.write("user.c", source);
        let link =
            "user.c own/libblas.so own/libclblast.so.1 -Wl,--enable-new-dtags,-rpath,own -o user";
        Run::of(sandbox.program("cc").args(link.split(' '))).exits(0);

        Run::of(exec(&sandbox, prefix).arg("./user")).exits(22);
        Run::of(exec(&sandbox, prefix).arg("./main")).exits(42);
        let mut declined = sandbox.program(&format!("./{prefix}/bin/anycl"));
        Run::of(declined.args(["exec", "--no-blas", "--", "./user"])).exits(11);
    }
}

#[test]
fn what_stops_it_is_named() {
    Sandbox::native().run("exec").exits(2);
    Sandbox::native()
        .run("exec -- true")
        .exits(1)
        .says("libOpenCL.so.1 is missing");
    let sandbox = installed("plain");
    Run::of(exec(&sandbox, "plain").arg("./absent"))
        .exits(1)
        .says("cannot run ./absent");
    Run::of(
        exec(&sandbox, "plain")
            .arg("true")
            .env("ANYCL_REPORT_VERSION", "1.3"),
    )
    .exits(1)
    .says("\"1.3\", which is none of 1.1, 1.2");
    Run::of(
        exec(&sandbox, "plain")
            .arg("true")
            .env("ANYCL_OFFLOAD", "yes"),
    )
    .exits(1)
    .says("\"yes\", which is none of auto, always, never");
    fs::rename(sandbox.path("plain"), sandbox.path("a:b")).unwrap();
    Run::of(exec(&sandbox, "a:b").arg("true"))
        .exits(1)
        .says("install anycl elsewhere");
}
