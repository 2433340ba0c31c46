//! A program sees the platforms that its own loader would show it, in the same order.

use std::process::Command;

use anycl_testkit::{Driver, FakeRoot};

use crate::rig::library;

/// What clinfo says of the platforms, and of the calls that name none.
fn clinfo(variables: &[(&str, String)]) -> Vec<String> {
    let cache = tempfile::tempdir().unwrap();
    let mut command = Command::new("/usr/bin/clinfo");
    command.env_clear().env("HOME", cache.path());
    let output = command.envs(variables.to_vec()).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let text = String::from_utf8(output.stdout).unwrap();
    let is_wanted = |line: &&str| line.contains("Platform Name") || line.contains("Info(NULL");
    Vec::from_iter(text.lines().filter(is_wanted).map(String::from))
}

#[test]
fn the_loaders_variables_choose_and_order_the_platforms() {
    let root = FakeRoot::new();
    for (name, driver) in [
        ("a", Driver::Rusticl),
        ("b", Driver::Pocl),
        ("c", Driver::Oclgrind),
    ] {
        root.register(name, &driver.library());
    }
    let vendors = root.path("/etc/OpenCL/vendors").display().to_string();
    let mut seen = Vec::new();
    for (name, value) in [
        ("OCL_ICD_DEFAULT_PLATFORM", "0"),
        ("OCL_ICD_DEFAULT_PLATFORM", "1"),
        ("OCL_ICD_PLATFORM_SORT", "none"),
    ] {
        let mut variables = vec![
            ("OPENCL_VENDOR_PATH", vendors.clone()),
            (name, value.into()),
        ];
        seen.push(clinfo(&variables));
        variables.push(("LD_PRELOAD", library().display().to_string()));
        assert_eq!(Some(&clinfo(&variables)), seen.last(), "{name}={value}");
    }
    assert_ne!(seen[0], seen[1]);
}
