//! Damaged weights, and downloads from a server of the test's own.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::Path;
use std::process::Command;

use crate::{SNAPSHOT, WEIGHTS, exits, fails, program};

const FILE: &str = "model.safetensors";

fn real() -> Vec<u8> {
    fs::read(WEIGHTS.join(FILE)).unwrap()
}

fn flipped() -> Vec<u8> {
    let mut bytes = real();
    bytes[20_000_000] ^= 1;
    bytes
}

/// The program, with a cache in `home` and a hub that answers one request for the file. That
/// promises the real file's length, and sends `body`.
fn downloading(home: &Path, status: u16, body: Vec<u8>) -> Command {
    let (listener, len) = (TcpListener::bind("127.0.0.1:0").unwrap(), real().len());
    let mut command = program("--check --type f32");
    (command.env(
        "HF_ENDPOINT",
        format!("http://{}/", listener.local_addr().unwrap()),
    ))
    .env("HF_HOME", home)
    .env("NO_PROXY", "*");
    for name in ["HF_HUB_CACHE", "HF_HUB_OFFLINE", "HF_TOKEN"] {
        command.env_remove(name);
    }
    std::thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        let lines = BufReader::new(&stream).lines().map(Result::unwrap);
        let request = Vec::from_iter(lines.take_while(|line| !line.is_empty()));
        assert!(request[0].starts_with("GET /timm/resnet18.a1_in1k/resolve/"));
        write!(
            stream,
            "HTTP/1.1 {status} X\r\nContent-Length: {len}\r\n\r\n"
        )
        .unwrap();
        stream.write_all(&body).unwrap();
    });
    command
}

#[test]
fn a_damaged_file_in_a_folder_gets_a_clear_error() {
    let folder = tempfile::tempdir().unwrap();
    let run = |cause| {
        fails(
            program("--check --weights").arg(folder.path()),
            &[FILE, cause],
        )
    };
    run("No such file");
    for (bytes, cause) in [
        (Vec::new(), "ends after 0 of"),
        (real()[..1000].to_vec(), "ends after 1000 of"),
        ([real(), vec![0]].concat(), "more than"),
        (flipped(), "damaged"),
    ] {
        fs::write(folder.path().join(FILE), bytes).unwrap();
        run(cause);
    }
}

#[test]
fn a_failed_download_keeps_nothing() {
    let home = tempfile::tempdir().unwrap();
    for (status, body, cause) in [
        (404, Vec::new(), "404"),
        (200, real()[..1000].to_vec(), "disconnected"),
        (200, flipped(), "damaged"),
    ] {
        let mut command = downloading(home.path(), status, body);
        fails(&mut command, &["cannot download", "--weights", cause]);
        assert_eq!(fs::read_dir(&home).unwrap().count(), 0);
    }
}

#[test]
fn a_damaged_file_in_the_cache_is_downloaded_again_unless_offline() {
    let home = tempfile::tempdir().unwrap();
    let folder = home.path().join("hub").join(SNAPSHOT);
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join(FILE), flipped()).unwrap();
    let mut command = downloading(home.path(), 200, real());
    fails(
        command.env("HF_HUB_OFFLINE", "1"),
        &["HF_HUB_OFFLINE", "damaged"],
    );

    let [_, stderr] = exits(command.env_remove("HF_HUB_OFFLINE"), 0);
    assert!(stderr.contains("damaged") && stderr.contains("Downloading"));
    assert!(fs::read(folder.join(FILE)).unwrap() == real());
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    // The server has gone.
    assert_eq!(exits(&mut command, 0)[1], "");
}
