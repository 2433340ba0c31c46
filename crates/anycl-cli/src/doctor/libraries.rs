//! What is wrong with the libraries that discovery tried, and with their registration.

use std::env::consts::ARCH;
use std::path::Path;

use anycl_runtime::{Attempt, Entry, Failure, Origin, Outcome, Settings, is_bare};

use super::architecture;
use super::finding::{Finding, Kind, quoted};
use crate::probe::Found;

const INSTALL_A_DRIVER: &str = "Install the OpenCL driver of your GPU's maker, or PoCL for the CPU \
    (on Debian, pocl-opencl-icd).";

/// How the linkers of glibc, Android, macOS and Windows refuse another architecture.
const FOREIGN: [&str; 4] = [
    "wrong ELF class",
    "-bit instead of",
    "incompatible architecture",
    "os error 193",
];

pub fn examine(settings: &Settings, found: &Found) -> Vec<Finding> {
    let each = |attempt| examine_attempt(settings, attempt);
    let mut findings: Vec<_> = found.attempts.iter().filter_map(each).collect();
    if findings.len() > 1 {
        let loaders = findings.iter_mut().filter(|one| one.kind == Kind::NoDriver);
        loaders.for_each(|one| {
            one.fix
                .insert_str(0, "The other findings may be the cause. If not: ")
        });
    }
    // An app is refused many paths, and that matters only if no other route was open.
    let refusal = findings
        .iter()
        .position(|f| f.kind == Kind::AndroidNamespace);
    let refusal = refusal.map(|index| findings.remove(index));
    findings.retain(|finding| finding.kind != Kind::AndroidNamespace);
    match refusal {
        Some(refusal) if found.devices.is_empty() => findings.insert(0, refusal),
        _ => drop(findings.splice(0..0, absence(settings, &found.attempts))),
    }
    findings
}

/// The finding that there was nothing to open.
fn absence(settings: &Settings, attempts: &[Attempt]) -> Option<Finding> {
    let named = [
        ("OCL_ICD_VENDORS", &settings.icd_vendors),
        ("OPENCL_VENDOR_PATH", &settings.vendor_path),
    ];
    let named = (named.into_iter()).find_map(|(name, value)| Some((name, value.as_ref()?)));
    if let Some((variable, vendors)) = named.filter(|_| attempts.is_empty()) {
        let vendors = vendors.display().to_string();
        return Some(Kind::NoDriver.of(
            &vendors,
            format!("{variable} names {vendors}, which has no .icd file"),
            format!("Unset {variable}, or point it at a folder that registers a driver."),
        ));
    }
    let is_system = |a: &&Attempt| matches!(a.origin, Origin::System | Origin::VendorNamespace);
    let did_not_load = |attempt: &Attempt| {
        use Failure::{DropIn, NotLoaded, NotOpenCl};
        matches!(
            attempt.outcome,
            Outcome::Failed(NotLoaded(_) | NotOpenCl | DropIn)
        )
    };
    let name = &attempts.iter().find(is_system)?.path;
    if !attempts.iter().filter(is_system).all(did_not_load) {
        return None;
    }
    let install = "Install a loader (on Debian, ocl-icd-libopencl1).";
    let has_platform = |attempt: &Attempt| matches!(attempt.outcome, Outcome::Opened { .. });
    let fix = match settings.system.os.as_str() {
        "android" => "This phone may have no OpenCL driver, and none can be added. In an app, \
            first check the manifest's uses-native-library lines."
            .into(),
        "windows" => "Install the graphics driver from your GPU's maker, which brings it.".into(),
        _ if attempts.iter().any(has_platform) => {
            format!("anycl needs none, but other OpenCL programs do. {install}")
        }
        _ => format!("{install} {INSTALL_A_DRIVER}"),
    };
    let message = format!("there is no usable {name}, the system's OpenCL library");
    Some(Kind::NoLoader.of(name, message, fix))
}

fn examine_attempt(settings: &Settings, attempt: &Attempt) -> Option<Finding> {
    let (path, message) = (attempt.path.as_str(), attempt.to_string());
    let failure = match &attempt.outcome {
        Outcome::Opened {
            entry,
            new_platforms: 1..,
            ..
        } if attempt.origin == Origin::Unregistered => {
            return Some(unregistered(settings, path, *entry));
        }
        Outcome::Opened { .. } => return None,
        Outcome::Failed(failure) => failure,
    };
    let is_loader = attempt.origin == Origin::System || file_name(path).starts_with("libOpenCL.");
    let (kind, fix) = match failure {
        Failure::NotLoaded(why) => return load_failure(settings, attempt, why),
        Failure::Avoided(_) => return None,
        Failure::NotOpenCl | Failure::DropIn if attempt.origin.is_guess() => return None,
        Failure::Unreadable(_) | Failure::BlankRegistration => (
            Kind::BadRegistration,
            "An .icd file must be readable, with the name or path of a driver's library as its \
             first line. Reinstall the driver, or remove the file."
                .into(),
        ),
        Failure::NotOpenCl | Failure::DropIn => (Kind::NotADriver, rename(&attempt.origin)),
        Failure::MissingFunction(_) => (
            Kind::NotADriver,
            "anycl needs a whole driver of OpenCL 1.1 or later. Update it.".into(),
        ),
        Failure::NoPlatform if is_loader => {
            let message = format!("the loader {path} works, but no driver gives it a platform");
            return Some(Kind::NoDriver.of(path, message, INSTALL_A_DRIVER));
        }
        Failure::NoPlatform | Failure::Platforms(_) => (
            Kind::NoDevice,
            "The driver finds no hardware that it supports. If you have some, check that its \
             kernel module is loaded, and is of the same version: an update needs a reboot."
                .into(),
        ),
    };
    Some(kind.of(path, message, fix))
}

fn unregistered(settings: &Settings, path: &str, entry: Entry) -> Finding {
    let name = file_name(path).split('.').next().unwrap_or_default();
    let name = name.trim_start_matches("lib").trim_end_matches("-opencl");
    let fix = match settings.vendors_folder().filter(|_| entry == Entry::Icd) {
        Some(folder) => format!(
            "anycl uses it all the same. For other programs, run as root:\n\
             mkdir -p {0} && echo {1} > {0}/{name}.icd",
            folder.display(),
            quoted(path)
        ),
        None => "anycl uses it all the same. It is no ICD, so no loader can; run other programs \
            with `anycl exec`."
            .into(),
    };
    let message = format!("{path} is installed, but no .icd file registers it");
    Kind::UnregisteredDriver.of(path, message, fix)
}

fn load_failure(settings: &Settings, attempt: &Attempt, why: &str) -> Option<Finding> {
    let (path, message) = (attempt.path.as_str(), attempt.to_string());
    if why.contains("accessible for the namespace") {
        let fix = format!(
            "Android keeps this process from the vendor's libraries. In the app's manifest, add \
             inside <application>:\n\
             <uses-native-library android:name=\"{}\" android:required=\"false\" />\n\
             That helps only if /vendor/etc/public.libraries.txt lists the library.",
            file_name(path)
        );
        return Some(Kind::AndroidNamespace.of(path, message, fix));
    }
    let file = settings.system.library(Path::new(path));
    let is_absent = match is_bare(Path::new(path)) {
        true => says_absent(why, path),
        false => !file.exists(),
    };
    let said = FOREIGN.iter().any(|words| why.contains(words));
    let is_missed = said || (is_absent && !attempt.origin.is_guess());
    let built_for = match is_bare(Path::new(path)) {
        true if is_missed => architecture::foreign_by_name(settings, path),
        true => None,
        false => architecture::foreign(&file),
    };
    if let Some(other) = built_for.or_else(|| said.then(|| "another processor".into())) {
        let message = format!("{message}; it is built for {other}, and anycl for {ARCH}");
        let fix = format!("Install its {ARCH} build. This one may serve other programs.");
        return Some(Kind::WrongArchitecture.of(path, message, fix));
    }
    if is_absent {
        let fix = format!("There is no such file. {}", rename(&attempt.origin));
        return (!attempt.origin.is_guess()).then(|| Kind::MissingLibrary.of(path, message, fix));
    }
    let fix = match why.contains("version `") {
        true => {
            "It needs a newer version of the library that the linker names. If the driver came \
            with its own, as in a conda environment, put that folder first in LD_LIBRARY_PATH."
        }
        false => {
            "Install what the linker says is missing, or reinstall the driver. `ldd` on the \
            library lists what it needs."
        }
    };
    Some(Kind::LoadFailure.of(path, message, fix))
}

/// Whether the linker says that it cannot find `name` itself, rather than something that it needs.
fn says_absent(why: &str, name: &str) -> bool {
    let words = [
        format!("{name}: cannot open shared object file: No such"),
        format!("{name}: No such file"),
        format!("\"{name}\" not found"),
        format!("{name}' (no such file)"),
        "os error 126".into(),
        "not found there".into(),
    ];
    words.iter().any(|words| why.contains(words))
}

/// The advice to mend whatever named the library.
fn rename(origin: &Origin) -> String {
    let variable = match origin {
        Origin::Registered(file) => {
            return format!(
                "Reinstall the driver, put its library's path in {file}, or remove that file."
            );
        }
        Origin::FilenamesVariable => "OCL_ICD_FILENAMES",
        Origin::VendorsVariable => "OCL_ICD_VENDORS",
        _ => "ANYCL_DRIVER",
    };
    format!("Name a driver's library in {variable}, or unset it.")
}

fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}
