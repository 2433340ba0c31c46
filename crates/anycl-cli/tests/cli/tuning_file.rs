//! How commands read the user's tuning file.

use anycl_testkit::Faulty;
use serde_json::{Value, json};

use crate::sandbox::Sandbox;

pub const FILE: &str = "data/tuning.json";
pub const DEVICE: &str = "Toy";
/// A setting that is right, and many times slower than any default.
pub const CRAWL: &str = "blocked rows=1 cols=1 width=1 down=1 across=1";

/// A driver with a name and a version that entries can hold.
pub fn toy() -> Faulty {
    Faulty::new().name(DEVICE).driver_version("1")
}

/// An entry for f32 products of class `small`.
pub fn entry(device: &str, setting: &str) -> Value {
    json!({
        "device": device, "driver": "1", "type": "f32", "class": "small",
        "shape": [200, 200, 200], "setting": setting, "gflops": 1.0,
    })
}

pub fn contents(entries: &[Value]) -> String {
    json!({"format": 1, "entries": entries}).to_string()
}

#[test]
fn an_entry_serves_only_its_own_device_and_driver() {
    for (driver, origin) in [
        (toy(), "user"),
        (toy().driver_version("2"), "heuristic"),
        (toy().name("Other"), "heuristic"),
    ] {
        let sandbox = Sandbox::new(driver.env());
        // As an editor on Windows saves it.
        let text = contents(&[entry(DEVICE, CRAWL)]).replace(",\"", ",\r\n\"");
        sandbox.write(FILE, format!("\u{feff}{text}"));
        let report = sandbox.json("gemm --random 200 --explain --check");
        assert_eq!(report["plan"]["origin"], origin);
    }
}

#[test]
fn a_damaged_or_newer_file_is_reported_and_kept_and_defaults_are_used() {
    let driver = toy();
    let sandbox = Sandbox::new(driver.env());
    let sound = contents(&[entry(DEVICE, CRAWL)]);
    let with = |field: &str, value: Value| {
        let mut entry = entry(DEVICE, CRAWL);
        entry[field] = value;
        contents(&[entry])
    };
    for (text, cause) in [
        (sound[..sound.len() / 2].to_owned(), "damaged"),
        (String::new(), "damaged"),
        (with("setting", json!("blocked rows=999")), "damaged"),
        (with("transposes", json!("NN")), "entry 1, the transposes"),
        (with("shape", json!([0, 1, 1])), "entry 1, the shape"),
        (r#"{"format": 2, "tables": {}}"#.to_owned(), "newer anycl"),
    ] {
        sandbox.write(FILE, &text);
        let run = sandbox.run("gemm --random 200 --explain --json").exits(0);
        let report = run.says(FILE).says(cause).json();
        assert_eq!(report["plan"]["origin"], "heuristic");
        let run = sandbox.run("tune --shape 200").exits(1);
        run.says("error: cannot read the tuning file").says(cause);
        assert_eq!(sandbox.read(FILE), text.as_bytes());
    }
}

#[test]
fn export_gives_one_device_s_entries_with_its_family() {
    let name = "Mali-G76";
    let driver = toy().gpu().name(name).platform_name("ARM Platform");
    let sandbox = Sandbox::new(driver.env());
    sandbox.write(FILE, contents(&[entry("Other", CRAWL)]));
    sandbox
        .run("tune --export")
        .exits(1)
        .says("run `anycl tune` first");
    sandbox.write(FILE, contents(&[entry("Other", CRAWL), entry(name, CRAWL)]));
    let mut expected = entry(name, CRAWL);
    (expected["family"], expected["f32_mode"]) = ("mali".into(), "exact".into());
    let exported = sandbox.run("tune --export").exits(0).json();
    assert_eq!(exported, json!({"format": 1, "entries": [expected]}));
}
