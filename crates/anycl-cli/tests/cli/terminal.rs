//! What reaches a terminal: progress, and no control character from a file or a driver.

use anycl_testkit::Faulty;

use crate::safetensors::file;
use crate::sandbox::Sandbox;

const NAME: &str = "a\x1b]0;x\x07\u{9b}\r\n<b>&";

#[track_caller]
fn assert_plain(text: &str) {
    assert!(
        !text.contains(|c: char| c.is_control() && c != '\n'),
        "{text:?}"
    );
    assert!(text.contains("a\\u001b]0;x\\u0007\\u009b"), "{text}");
}

#[test]
fn names_from_files_and_arguments_stay_text() {
    let sandbox = Sandbox::native();
    let tensors = [(NAME, "U8", &[1][..], &[0][..]), ("b", "U8", &[1], &[0])];
    sandbox.write("m.safetensors", file(&tensors));
    assert_plain(&sandbox.run("gemm m.safetensors b.npy").exits(1).stderr);
    let word = NAME.split('\r').next().unwrap();
    assert_plain(&sandbox.run(&format!("gemm {word} b.npy")).exits(1).stderr);
    let extra = sandbox.run(&format!("gemm a b {word}")).exits(2).stderr;
    assert!(!extra.contains(['\x1b', '\x07', '\u{9b}']), "{extra:?}");
}

#[test]
fn names_and_messages_from_drivers_stay_text() {
    let driver = Faulty::new().name(NAME).platform_name(NAME);
    let sandbox = Sandbox::new(driver.env()).with("ANYCL_LOG", "debug");
    for command in [
        "devices --all",
        "bench --shape 8 --time 0 --peer none --plot p.svg",
    ] {
        let run = sandbox.run(command).exits(0);
        assert_plain(&(run.stdout + &run.stderr));
    }
    let report = sandbox.run("devices --json").exits(0);
    assert_plain(&report.stdout);
    assert_eq!(report.json()["devices"][0]["name"], NAME);
    assert_plain(&String::from_utf8(sandbox.read("p.svg")).unwrap());
    sandbox.numpy(
        "import xml.dom.minidom as dom\nassert not dom.parse('p.svg').getElementsByTagName('b')",
    );
}

#[test]
fn long_work_shows_progress_on_a_terminal() {
    // The output is a pipe, so the work lasts until this script reads it.
    Sandbox::native().with("TERM", "xterm").numpy(&format!(
        "import os, pty, subprocess
os.mkfifo('c.npy')
terminal, end = pty.openpty()
command = ['timeout', '120', {:?}, 'gemm', '--random', '2', '-o', 'c.npy']
child = subprocess.Popen(command, stderr=end, stdout=subprocess.PIPE)
os.close(end)
shown = b''
while b'writing c.npy' not in shown:
    shown += os.read(terminal, 4096)
assert open('c.npy', 'rb').read().startswith(b'\\x93NUMPY')
assert child.stdout.read().startswith(b'device:') and child.wait() == 0",
        env!("CARGO_BIN_EXE_anycl")
    ));
}
