//! Runs `Client.java` on the desktop JVM, with its checks of JNI calls.

#[allow(dead_code)]
#[path = "../../common.rs"]
mod common;

use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

use anycl_testkit::{Driver, assert_passed};

/// The class path of the package as the AAR has it, the client and the example's classifier.
static CLASSES: LazyLock<String> = LazyLock::new(|| {
    let folder = concat!(env!("CARGO_TARGET_TMPDIR"), "/java");
    fs::remove_dir_all(folder).ok();
    fs::create_dir_all(folder).unwrap();
    let (jar, declarations) = (format!("{folder}/anycl.jar"), "../android/declarations");
    let mut package = Command::new("./jar");
    assert_passed(
        &package
            .args([&jar, "../android/java", declarations])
            .output()
            .unwrap(),
    );
    let mut client = Command::new("javac");
    client.args([
        "-encoding",
        "UTF-8",
        "-cp",
        &jar,
        "-sourcepath",
        declarations,
        "-d",
        folder,
    ]);
    client.args([
        "tests/Client.java",
        "../android/example/src/main/java/org/anycl/example/Classifier.java",
    ]);
    assert_passed(&client.output().unwrap());
    format!("{jar}:{folder}")
});

fn java() -> Command {
    let libraries = env::current_exe().unwrap().with_file_name("");
    let mut java = Command::new("java");
    java.args(["-Xcheck:jni", "-XX:TieredStopAtLevel=1", "-cp", &CLASSES])
        .arg(format!("-Djava.library.path={}", libraries.display()));
    java
}

fn run_client(driver: Driver, device: &str) {
    let folder = tempfile::tempdir().unwrap();
    let types = common::TYPES.map(|element| format!("{element:?}:{}", element.bytes()));
    // The JVM's periodic check of signal handlers can fall inside a driver's load, before anycl has
    // put them back. So that check is off, and the client compares them before and after.
    let output = java()
        .arg("-XX:+AllowUserSignalHandlers")
        .args(["Client", "../c/tests/models", device])
        .arg(folder.path())
        .arg(types.join(",").to_uppercase())
        .envs(driver.env())
        .env("ANYCL_CACHE_DIR", folder.path().join("default"))
        .env("ANYCL_DATA_DIR", folder.path().join("default"))
        .output()
        .unwrap();
    assert_passed(&output);
    // The JVM's warnings about JNI calls come on this stream too.
    assert_eq!(
        String::from_utf8_lossy(&output.stdout),
        format!("passes on {device}\n")
    );
}

#[test]
fn the_client_passes_on_pocl() {
    run_client(Driver::Pocl, "cpu");
}

#[test]
fn the_client_passes_on_opencl_1_1() {
    run_client(Driver::Mask, "cpu");
}

#[test]
fn the_client_passes_on_native_threads() {
    run_client(Driver::Pocl, "native");
}

#[test]
fn the_manifest_names_the_libraries_that_the_manual_does() {
    let lines = |path| {
        let text = fs::read_to_string(path).unwrap();
        let lines = text
            .lines()
            .filter(|line| line.contains("<uses-native-library"));
        Vec::from_iter(lines.map(|line| line.trim().to_owned()))
    };
    let manifest = lines("../android/AndroidManifest.xml");
    assert!(!manifest.is_empty());
    assert_eq!(manifest, lines("../../docs/android.md"));
}

#[test]
fn the_manuals_example_runs() {
    let manual = fs::read_to_string("../../docs/c.md").unwrap();
    assert!(manual.contains(include_str!("Classify.java")));
    let arguments = ["tests/Classify.java", "../c/tests/models/classifier.onnx"];
    let output = java()
        .args(arguments)
        .env("ANYCL_DEVICE", "native")
        .output()
        .unwrap();
    assert_passed(&output);
    assert_eq!(output.stdout, b"[0.5, 1.5, 0.0]\n");
}
