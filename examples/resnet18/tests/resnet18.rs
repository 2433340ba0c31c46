//! The example beside NumPy, with random weights.
#![cfg(target_os = "linux")]

#[path = "../src/network.rs"]
mod network;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

use anycl::Engine;
use anycl_testkit::{Driver, Faulty, is_child};
use safetensors::SafeTensors;

/// A folder with weights, a picture, and the classes that NumPy finds in it.
static FILES: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("resnet18");
    if !is_child() {
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/reference.py");
        let status = Command::new("/usr/bin/python3")
            .arg(script)
            .arg(&folder)
            .status();
        assert!(status.unwrap().success());
    }
    folder
});

#[test]
fn it_agrees_with_numpy_on_every_kind_of_device() {
    let numbers = |text: &str| {
        let words = text.split([' ', '%', '\n']);
        Vec::from_iter(words.filter_map(|word| word.parse::<f64>().ok()))
    };
    let expected = numbers(&fs::read_to_string(FILES.join("classes.txt")).unwrap());
    for (driver, device) in [
        (Driver::Pocl, "native"),
        (Driver::Pocl, "cpu"),
        (Driver::Mask, "cpu"),
    ] {
        let output = Command::new(env!("CARGO_BIN_EXE_resnet18"))
            .args(["model.safetensors", "picture.png"].map(|name| FILES.join(name)))
            .envs(driver.env())
            .env("ANYCL_DEVICE", device)
            .output()
            .unwrap();
        let found = numbers(&String::from_utf8_lossy(&output.stdout));
        let close = found
            .iter()
            .zip(&expected)
            .all(|(x, y)| (x - y).abs() < 1e-3);
        assert!(found.len() == 10 && close, "{expected:?}: {output:?}");
    }
}

#[test]
fn a_replay_waits_once_and_gives_the_bits_of_a_direct_pass() {
    let weights = fs::read(FILES.join("model.safetensors")).unwrap();
    let driver = Faulty::new().log_details();
    let check = || {
        let engine = Engine::builder().device("cpu").build()?;
        let network = network::Network::new(&engine, &SafeTensors::deserialize(&weights)?)?;
        let pixels = Vec::from_iter((0..2 * 3 * 224 * 224).map(|at| (at as f32).sqrt().sin()));
        let input = engine.tensor(&[2, 3, 224, 224], &pixels)?;
        let direct = network.run(&input)?.to_vec::<f32>()?;
        assert_ne!(direct[..1000], direct[1000..]);

        let (mut recording, output) = engine.record(|| network.run(&input))?;
        recording.replay()?;
        assert_eq!(output.to_vec::<f32>()?, direct);
        driver.clear_calls();
        recording.replay()?;
        engine.finish()?;
        let calls = driver.calls();
        let counts = [
            calls.count("wait"),
            calls.count("argument"),
            calls.objects_made(),
        ];
        assert_eq!(counts, [1, 0, 0]);
        assert_eq!(output.to_vec::<f32>()?, direct);
        anyhow::Ok(())
    };
    driver.run(|| check().unwrap());
}
