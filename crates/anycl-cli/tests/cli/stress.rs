//! The tuner is killed, and commands find the disk full or read-only.

use std::process::Stdio;
use std::time::Duration;
use std::{fs, thread};

use anycl_testkit::{Disk, stress};
use serde_json::Value;

use crate::sandbox::{Run, Sandbox};
use crate::tuning_file::{CRAWL, DEVICE, FILE, contents, entry, toy};

const PRODUCT: &str = "gemm --random 200 --explain --check";

/// The products that the tuning file has settings for.
fn tuned(sandbox: &Sandbox) -> Vec<[Value; 3]> {
    let file: Value = serde_json::from_slice(&sandbox.read(FILE)).unwrap();
    let key = |entry: &Value| ["device", "shape", "transposes"].map(|name| entry[name].clone());
    file["entries"]
        .as_array()
        .unwrap()
        .iter()
        .map(key)
        .collect()
}

#[test]
fn a_tuner_that_is_killed_at_any_moment_loses_nothing() {
    let driver = toy();
    let sandbox = Sandbox::new(driver.env());
    sandbox.write(
        FILE,
        contents(&[entry(DEVICE, CRAWL), entry("Other", CRAWL)]),
    );
    let (count, rng) = (stress::count(3), &mut stress::rng(0));
    for number in 0..count {
        let before = tuned(&sandbox);
        // Each shape is nearer to the slow entry than to any that was saved, so there is a gain.
        let shape = format!(
            "200x200x{}",
            if number % 2 == 0 { 200 + number } else { 200 }
        );
        let mut command = sandbox.command(&format!("tune --shape {shape} --budget 5m"));
        let mut tuner = command
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let longest = if stress::is_long() { 12_000 } else { 2000 };
        let longest = longest >> rng.u8(..4);
        thread::sleep(Duration::from_millis(rng.u64(..longest)));
        assert!(tuner.try_wait().unwrap().is_none(), "it ended by itself");
        tuner.kill().unwrap();
        tuner.wait().unwrap();

        let after = tuned(&sandbox);
        assert!(
            before.iter().all(|entry| after.contains(entry)),
            "{after:?}"
        );
        let run = sandbox.run(&format!("{PRODUCT} --json")).exits(0);
        assert_eq!(run.json()["plan"]["origin"], "user");
        assert!(!run.stderr.contains("damaged"), "{run:?}");
    }
    let saved = tuned(&sandbox).len() - 2;
    stress::report(format_args!(
        "{count} kills of anycl tune, which saved {saved} entries"
    ));
}

#[test]
fn on_a_bad_disk_products_run_and_tuning_is_refused_at_once() {
    let driver = toy();
    let sandbox = Sandbox::new(driver.env());
    let planted = contents(&[entry(DEVICE, CRAWL)]);
    sandbox.write(FILE, &planted);
    sandbox.write("c.npy", "earlier");
    sandbox.run(PRODUCT).exits(0);
    let folder = fs::canonicalize(sandbox.path("")).unwrap();
    driver.clear_calls();
    for (disk, cause) in [
        (Disk::Room(0), "No space left"),
        (Disk::ReadOnly, "Read-only"),
    ] {
        let run = |arguments: &str| {
            let mut command = sandbox.command(arguments);
            command
                .envs(disk.env(&folder))
                .env("ANYCL_DATA_DIR", folder.join("data"));
            Run::of(command.env("ANYCL_CACHE_DIR", folder.join("cache")))
        };
        run(PRODUCT).exits(0).prints(CRAWL);
        let output = format!("{PRODUCT} -o {}", folder.join("c.npy").display());
        run(&output).exits(1).says("cannot write").says(cause);
        let tune = run("tune --shape 200 --budget 20s").exits(1);
        tune.says("cannot write the tuning file").says(cause);
        assert_eq!(sandbox.read(FILE), planted.as_bytes());
        assert_eq!(sandbox.read("c.npy"), b"earlier");
    }
    sandbox.run(PRODUCT).exits(0).prints(CRAWL);
    assert_eq!(driver.calls().count("build"), 0);
}
