//! The output file appears whole or not at all.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;
use std::thread;
use std::time::Duration;

use anycl_testkit::{Faulty, LossSignal};
use rustix::process::{Pid, Signal, kill_process};

use crate::sandbox::{Run, Sandbox};

#[test]
fn a_path_that_cannot_be_written_fails_before_any_work() {
    let driver = Faulty::new();
    let sandbox = Sandbox::new(driver.env());
    sandbox.write("folder/file", "");
    for path in ["absent/c.npy", "folder", "folder/file/c.npy"] {
        let run = sandbox.run(&format!("gemm --random 4 -o {path}"));
        run.exits(1).says(&format!("cannot write {path}"));
    }
    assert_eq!(driver.calls().count("create"), 0);
}

#[test]
fn an_earlier_file_survives_a_failed_write() {
    let sandbox = Sandbox::native();
    sandbox.write("c.npy", "earlier");
    let script = "trap '' XFSZ; ulimit -f 1; exec \"$0\" gemm --random 64 -o c.npy";
    let mut shell = sandbox.program("sh");
    let run = Run::of(shell.args(["-c", script, env!("CARGO_BIN_EXE_anycl")]));
    run.exits(1).says("cannot write c.npy");
    assert_eq!(sandbox.read("c.npy"), b"earlier");
    assert_eq!(sandbox.names(), ["c.npy"]);
}

#[test]
fn an_earlier_file_survives_a_driver_that_fails_or_crashes() {
    for driver in [
        Faulty::new().fail_builds("anycl_gemm"),
        Faulty::new().abort_on_launch("anycl_gemm"),
    ] {
        let sandbox = Sandbox::new(driver.env());
        sandbox.write("out/c.npy", "earlier");
        let output = sandbox.command("gemm --random 64 -o out/c.npy").output();
        assert!(!output.unwrap().status.success());
        assert_eq!(sandbox.read("out/c.npy"), b"earlier");
        assert_eq!(fs::read_dir(sandbox.path("out")).unwrap().count(), 1);
    }
}

#[test]
fn a_launch_that_the_driver_drops_is_a_failure_and_nothing_is_saved() {
    for signal in [LossSignal::Event, LossSignal::Callback] {
        // The self-check's two launches come before the product's.
        for (kernel, allowed, command) in [
            ("anycl_gemm", 2, "gemm a.npy a.npy -o out/c.npy"),
            (
                "twice",
                0,
                "run k.cl --kernel twice -a a.npy -o x=out/c.npy",
            ),
        ] {
            let driver = Faulty::new().drop_launch_after(kernel, allowed, signal);
            let sandbox = Sandbox::new(driver.env());
            sandbox.numpy("np.save('a', np.ones((40, 40), 'f4'))");
            let source = "__kernel void twice(__global float *x) { x[get_global_id(0)] *= 2; }";
            sandbox.write("k.cl", source);
            fs::create_dir(sandbox.path("out")).unwrap();
            let run = sandbox.run(command).exits(1).says("ended queued work");
            assert_eq!((driver.calls().count("drop"), &*run.stdout), (1, ""));
            assert_eq!(fs::read_dir(sandbox.path("out")).unwrap().count(), 0);
        }
    }
}

#[test]
fn a_signal_during_the_write_leaves_no_partial_file() {
    // PoCL's compiler installs handlers of its own.
    for (sandbox, signal, is_ignored) in [
        (Sandbox::native(), Signal::TERM, false),
        (Sandbox::pocl(), Signal::INT, false),
        (Sandbox::native(), Signal::HUP, true),
    ] {
        sandbox.write("out/c.csv", "earlier");
        // `env` sets how the signal is treated, which would otherwise be inherited from this test.
        let treatment = if is_ignored {
            "--ignore-signal"
        } else {
            "--default-signal"
        };
        let mut command = sandbox.program("env");
        command.args([treatment, env!("CARGO_BIN_EXE_anycl")]);
        command.args("gemm --random 1000x1000x1 -o out/c.csv".split(' '));
        let mut child = command.stdout(Stdio::null()).spawn().unwrap();
        let files = || fs::read_dir(sandbox.path("out")).unwrap().flatten();
        while !files().any(|file| file.metadata().is_ok_and(|file| file.len() > 100)) {
            assert!(child.try_wait().unwrap().is_none());
            thread::sleep(Duration::from_millis(1));
        }
        kill_process(Pid::from_child(&child), signal).unwrap();
        let status = child.wait().unwrap();
        assert_eq!(files().count(), 1);
        let saved = sandbox.read("out/c.csv");
        if is_ignored {
            assert!(status.success());
            assert_eq!(saved.iter().filter(|&&byte| byte == b'\n').count(), 1000);
        } else {
            assert_eq!(status.signal(), Some(signal.as_raw()));
            assert!(saved == b"earlier");
        }
    }
}

#[test]
fn replacing_a_file_keeps_its_link_and_its_permissions() {
    let sandbox = Sandbox::native();
    sandbox.write("real.npy", "earlier");
    fs::set_permissions(sandbox.path("real.npy"), Permissions::from_mode(0o600)).unwrap();
    symlink("real.npy", sandbox.path("link.npy")).unwrap();
    sandbox.run("gemm --random 2 -o link.npy").exits(0);
    assert!(sandbox.path("link.npy").is_symlink());
    assert!(sandbox.read("real.npy").starts_with(b"\x93NUMPY"));
    let permissions = fs::metadata(sandbox.path("real.npy"))
        .unwrap()
        .permissions();
    assert_eq!(permissions.mode() & 0o777, 0o600);
}

#[test]
fn an_operand_may_be_the_output() {
    let sandbox = Sandbox::native();
    sandbox.numpy("np.save('a', [[1., 2], [3, 4]])");
    sandbox.run("gemm a.npy a.npy").exits(0).says("not saved");
    sandbox.run("gemm a.npy a.npy -o a.npy").exits(0);
    sandbox.numpy("assert np.load('a.npy').tolist() == [[7, 10], [15, 22]]");
}
