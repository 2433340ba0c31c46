//! Discovery, on real libraries.
#![cfg(target_os = "linux")]

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anycl_driver::{Drivers, Entry, Failure, Origin, Outcome, Settings, discover};
use anycl_testkit::{Driver, Faulty, assert_passed, is_child, rerun};

const POCL: &str = "Portable Computing Language";

fn pocl() -> PathBuf {
    Driver::Pocl.library().into()
}

fn with_drivers(drivers: &[&Path]) -> Drivers {
    let drivers = drivers.iter().map(PathBuf::from).collect();
    discover(&Settings {
        drivers,
        ..Settings::default()
    })
}

fn with_vendors(vendors: &Path) -> Drivers {
    discover(&Settings {
        icd_vendors: Some(vendors.into()),
        ..Settings::default()
    })
}

fn names(found: &Drivers) -> Vec<&str> {
    found
        .platforms
        .iter()
        .map(|platform| platform.name.as_str())
        .collect()
}

fn outcomes(found: &Drivers) -> Vec<Outcome> {
    found
        .attempts
        .iter()
        .map(|attempt| attempt.outcome.clone())
        .collect()
}

fn opened(entry: Entry, new_platforms: usize) -> Outcome {
    Outcome::Opened {
        entry,
        platforms: 1,
        new_platforms,
    }
}

#[test]
fn a_platform_that_the_loader_also_has_is_listed_once() {
    let found = discover(&Settings::default());
    let listed: Vec<_> = found
        .platforms
        .iter()
        .filter(|platform| platform.name == POCL)
        .collect();
    assert_eq!(listed.len(), 1);
    assert_eq!(listed[0].library, Driver::Pocl.library());

    let attempt = |path| {
        found
            .attempts
            .iter()
            .find(|attempt| attempt.path == path)
            .unwrap()
    };
    let loader = &attempt("libOpenCL.so.1").outcome;
    assert!(
        matches!(
            loader,
            Outcome::Opened {
                entry: Entry::Exports,
                ..
            }
        ),
        "{loader:?}"
    );
    assert_eq!(
        attempt("libnvidia-opencl.so.1").origin,
        Origin::Unregistered
    );
}

#[test]
fn named_drivers_of_both_kinds_are_all_that_is_searched() {
    let found = discover(&Settings {
        drivers: vec![Faulty::library().into(), pocl(), pocl()],
        icd_vendors: Some("/etc/OpenCL/vendors".into()),
        icd_filenames: vec![Driver::Oclgrind.library().into()],
        ..Settings::default()
    });
    assert_eq!(names(&found), ["Faulty", POCL]);
    let expected = [
        opened(Entry::Exports, 1),
        opened(Entry::Icd, 1),
        opened(Entry::Icd, 0),
    ];
    assert_eq!(outcomes(&found), expected);
    assert!(
        found
            .platforms
            .iter()
            .all(|platform| platform.devices.as_ref().unwrap().len() == 1)
    );
}

#[test]
fn vendors_may_be_a_folder_a_file_a_registered_name_or_a_library() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("a.icd");
    fs::write(&file, format!("{}\r\n", pocl().display())).unwrap();
    fs::write(folder.path().join("notes.txt"), "libother.so").unwrap();
    for vendors in [folder.path(), &file, Path::new("pocl.icd"), &pocl()] {
        let found = with_vendors(vendors);
        assert_eq!(names(&found), [POCL], "{vendors:?}");
        assert_eq!(outcomes(&found), [opened(Entry::Icd, 1)], "{vendors:?}");
    }
}

#[test]
fn filenames_come_before_the_registered_drivers() {
    let found = discover(&Settings {
        icd_vendors: Some(pocl()),
        icd_filenames: vec![Faulty::library().into()],
        ..Settings::default()
    });
    assert_eq!(names(&found), ["Faulty", POCL]);
}

#[test]
fn bad_registrations_are_recorded_and_passed_over() {
    let folder = tempfile::tempdir().unwrap();
    let file = |name| folder.path().join(name);
    fs::write(file("1.icd"), " \n").unwrap();
    fs::write(file("2.icd"), [0xff, 0xfe]).unwrap();
    fs::write(file("3.icd"), "libgone.so").unwrap();
    fs::write(file("4.icd"), Driver::Pocl.library()).unwrap();
    let found = with_vendors(folder.path());
    assert_eq!(names(&found), [POCL]);
    let [blank, binary, gone, good] = &found.attempts[..] else {
        panic!("{found:?}")
    };
    assert_eq!(blank.outcome, Outcome::Failed(Failure::BlankRegistration));
    assert!(matches!(
        binary.outcome,
        Outcome::Failed(Failure::Unreadable(_))
    ));
    let message = gone.to_string();
    assert!(
        message.contains("3.icd") && message.contains("No such file"),
        "{message}"
    );
    assert!(gone.is_unexpected_failure() && !good.is_unexpected_failure());
}

#[test]
fn tells_apart_the_ways_in_which_a_library_is_no_driver() {
    let folder = tempfile::tempdir().unwrap();
    let file = |name| folder.path().join(name);
    fs::write(file("text.so"), "not a library".repeat(100)).unwrap();
    fs::write(file("part.c"), "int clGetPlatformIDs(void) { return 0; }").unwrap();
    let compile = ["-shared", "-fPIC", "part.c", "-o", "part.so"];
    assert!(
        Command::new("cc")
            .args(compile)
            .current_dir(&folder)
            .status()
            .unwrap()
            .success()
    );

    let found = with_drivers(&[&file("text.so"), Path::new("libm.so.6"), &file("part.so")]);
    assert!(found.platforms.is_empty());
    let [text, maths, part] = &outcomes(&found)[..] else {
        panic!("{found:?}")
    };
    assert!(matches!(text, Outcome::Failed(Failure::NotLoaded(why)) if why.contains("ELF")));
    assert_eq!(*maths, Outcome::Failed(Failure::NotOpenCl));
    assert_eq!(
        *part,
        Outcome::Failed(Failure::MissingFunction("clGetPlatformInfo".into()))
    );
}

#[test]
fn a_loader_with_no_driver_has_no_platform() {
    if is_child() {
        let found = with_drivers(&[Path::new("libOpenCL.so.1")]);
        return assert_eq!(outcomes(&found), [Outcome::Failed(Failure::NoPlatform)]);
    }
    let empty = tempfile::tempdir().unwrap();
    assert_passed(&rerun([("OCL_ICD_VENDORS", empty.path())]));
}

#[test]
fn settings_come_from_the_environment() {
    if is_child() {
        let expected = Settings {
            drivers: vec!["/a/one.so".into(), "two.so".into()],
            icd_vendors: None,
            icd_filenames: vec!["three.so".into()],
            library_path: vec!["/four".into()],
            vendor_path: Some("/five".into()),
            default_platform: Some(6),
            avoid: [("seven.so".into(), "ANYCL_SKIP_DRIVERS names it".into())].into(),
            journal: Some("/dev/null/eight".into()),
            ..Settings::default()
        };
        return assert_eq!(Settings::from_env(), expected);
    }
    assert_passed(&rerun([
        ("ANYCL_DRIVER", "/a/one.so::two.so"),
        ("OCL_ICD_VENDORS", ""),
        ("OCL_ICD_FILENAMES", "three.so"),
        ("LD_LIBRARY_PATH", "/four"),
        ("OPENCL_VENDOR_PATH", "/five"),
        ("OCL_ICD_DEFAULT_PLATFORM", "6"),
        ("ANYCL_SKIP_DRIVERS", "seven.so"),
        ("ANYCL_CACHE_DIR", "/dev/null/eight"),
    ]));
}
