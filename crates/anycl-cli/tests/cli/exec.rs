//! `anycl exec`, with a stand-in for the drop-in. `scripts/drop-in-check` runs it with the real one.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;

use anycl_testkit::{Driver, FakeRoot};

use crate::doctor::CRASHES;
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
            (
                &*format!("{prefix}/lib/anycl/exec"),
                "blas/libanycl_blas.so",
                2,
            ),
            ("own", "libblas.so", 1),
        ] {
            let clblast = "clblast/libclblast.so.1";
            for (library, function) in [(blas, "dgemm_"), (clblast, "CLBlastDgemm")] {
                let (path, soname) = (
                    format!("{folder}/{library}"),
                    format!("-Wl,-soname,{}", library.rsplit('/').next().unwrap()),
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
        let link = "user.c own/libblas.so own/clblast/libclblast.so.1 \
            -Wl,--enable-new-dtags,-rpath,own:own/clblast -o user";
        Run::of(sandbox.program("cc").args(link.split(' '))).exits(0);

        Run::of(exec(&sandbox, prefix).arg("./user")).exits(22);
        Run::of(exec(&sandbox, prefix).arg("./main")).exits(42);
        for (flag, code) in [("--no-blas", 11), ("--drop-ins=opencl,blas", 21)] {
            let mut declined = sandbox.program(&format!("./{prefix}/bin/anycl"));
            Run::of(declined.args(["exec", flag, "--", "./user"])).exits(code);
        }
    }
}

#[test]
fn a_library_that_the_system_lacks_is_supplied_but_not_offered() {
    let sandbox = installed("plain");
    let cc = |arguments: &str| Run::of(sandbox.program("cc").args(arguments.split(' '))).exits(0);
    sandbox.write("blas.c", "int clblasSetup(void) { return VALUE; }");
    for (path, value) in [
        ("plain/lib/anycl/exec/clblas/libclBLAS.so.2", 2),
        ("plain/lib/anycl/exec/clblas-optional/libclBLAS.so", 2),
        ("system/libclBLAS.so", 1),
    ] {
        sandbox.write(path, "");
        cc(&format!(
            "-shared -fPIC -Wl,-soname,libclBLAS.so.2 -DVALUE={value} blas.c -o {path}"
        ));
    }
    sandbox.write(
        "linked.c",
        "int clblasSetup(); int main() { return clblasSetup(); }",
    );
    cc("linked.c system/libclBLAS.so -o linked");
    // It looks for the library as pygpu does.
    let source = r#"#include <dlfcn.h>
        int main() {
            void *library = dlopen("libclBLAS.so", RTLD_NOW);
            return library ? ((int (*)(void))dlsym(library, "clblasSetup"))() : 0;
        }"#;
    sandbox.write("looks.c", source);
    cc("looks.c -ldl -o looks");

    Run::of(exec(&sandbox, "plain").args(["sh", "-c", "./linked"])).exits(2);
    Run::of(exec(&sandbox, "plain").arg("./looks")).exits(0);
    let mut with_original = exec(&sandbox, "plain");
    Run::of(
        with_original
            .arg("./looks")
            .env("LD_LIBRARY_PATH", "system"),
    )
    .exits(2);
    let named = |list, program| {
        Run::of((sandbox.program("./plain/bin/anycl")).args(["exec", "--drop-ins", list, program]))
    };
    named("clblas", "./looks").exits(2);
    named("clblas", "./main").exits(7);
    named("clblast", "true")
        .exits(1)
        .says("libclblast.so.1 is missing");
    named("cublas", "true")
        .exits(2)
        .says("opencl, blas, clblast, clblas");
}

#[test]
fn a_driver_that_crashes_as_it_loads_is_kept_from_the_program() {
    let root = FakeRoot::new();
    let bad = root.compile("/bad.so", CRASHES, &[]).path("/bad.so");
    let bad = bad.to_str().unwrap();
    root.register("bad", bad)
        .register("good", &Driver::Pocl.library());
    let script = r#"#!/bin/sh
        echo "skips [$ANYCL_SKIP_DRIVERS]""#;
    let program = root.write("/bin/program", script).path("/bin/program");
    fs::set_permissions(&program, fs::Permissions::from_mode(0o755)).unwrap();

    let sandbox = installed("plain");
    let skips = |list: &str, variables: &[(&str, PathBuf)]| {
        let mut command = exec(&sandbox, "plain");
        let run = Run::of(command.arg(&program).envs(variables.to_vec()));
        run.exits(0).prints(&format!("skips [{list}]"))
    };
    assert_eq!(skips("", &[]).stderr, "");
    let vendors = root.path("/etc/OpenCL/vendors");
    skips(bad, &[("OPENCL_VENDOR_PATH", vendors)]).says("bad.so fails as it loads");
    skips(bad, &[("CONDA_PREFIX", root.path("/"))]);
    // Now the program is in a conda environment, whose drivers are its own.
    root.write("/conda-meta/history", "");
    skips(bad, &[]);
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
            .env("ANYCL_REPORT_TYPE", "fpga"),
    )
    .exits(1)
    .says("ANYCL_REPORT_TYPE is \"fpga\", which is none of gpu");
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
