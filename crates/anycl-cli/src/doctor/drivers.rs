//! What is wrong with the drivers that were loaded, and with their devices.

use anycl_runtime::{EmptyPlatform, Origin, Settings, Stage};

use super::finding::{Finding, Kind, quoted};
use crate::child::Silence;
use crate::preflight::working_drivers;
use crate::probe::{Culprit, Found, Trouble};

/// `troubles` has an item for each of the devices found.
pub fn examine(
    settings: &Settings,
    found: &Found,
    culprits: &[Culprit],
    troubles: &[Option<Trouble>],
) -> Vec<Finding> {
    let mut findings = Vec::new();
    findings.extend(culprits.iter().map(|one| culprit(settings, found, one)));
    findings.extend(found.empty_platforms.iter().map(empty_platform));
    let undescribed = |error| Kind::DeviceFailure.of("", error, "Update the driver.");
    findings.extend(found.errors.iter().map(undescribed));
    let working = troubles.iter().position(Option::is_none);
    let instead = working.map_or("native".into(), |index| index.to_string());
    for (index, (device, trouble)) in found.devices.iter().zip(troubles).enumerate() {
        let name = format!(
            "device {index} ({}, from {})",
            device.profile.name, device.driver
        );
        let finding = |trouble| failed_device(&device.profile.name, &name, trouble, &instead);
        findings.extend(trouble.as_ref().map(finding));
    }
    findings
}

fn silence_kind(silence: &Silence) -> Kind {
    match silence {
        Silence::Stopped => Kind::Hang,
        _ => Kind::Crash,
    }
}

fn culprit(settings: &Settings, found: &Found, Culprit { library, silence }: &Culprit) -> Finding {
    let setting = match working_drivers(&found.attempts) {
        Some(list) => format!("ANYCL_DRIVER={}", quoted(&list.to_string_lossy())),
        None => "ANYCL_DEVICE=native".into(),
    };
    let mut fix =
        format!("Update or remove the driver. To keep anycl from loading it, set:\n{setting}");
    let attempt = found.attempts.iter().find(|a| a.path == *library);
    if let Some(Origin::Registered(file)) = attempt.map(|attempt| &attempt.origin) {
        fix += &format!("\nOther programs load it until {file} is removed.");
    }
    let message = format!("{library} fails as it loads: {}", settings.avoid[library]);
    silence_kind(silence).of(library, message, fix)
}

fn empty_platform(platform: &EmptyPlatform) -> Finding {
    let fix = match platform.name.trim() {
        "rusticl" => {
            "Mesa's rusticl shows only the drivers that RUSTICL_ENABLE lists, such as radeonsi \
             (AMD), iris (Intel), nouveau (NVIDIA) or panfrost (Mali). For a slow CPU device, set \
             RUSTICL_ENABLE=llvmpipe."
        }
        "Clover" => "Mesa's Clover drives older AMD GPUs. For a slow CPU device, set LP_CL=1.",
        _ => {
            "The driver finds no hardware that it supports. If you have some, check that its \
             kernel module is loaded, and that a container is given its device files."
        }
    };
    let message = format!("{platform} ({})", platform.driver);
    Kind::NoDevice.of(&platform.name, message, fix)
}

fn failed_device(subject: &str, name: &str, trouble: &Trouble, instead: &str) -> Finding {
    let (kind, why) = match (&trouble.cause, trouble.stage) {
        (Ok(error), Stage::Build) => (Kind::CannotCompile, error.clone()),
        (Ok(error), _) => (Kind::DeviceFailure, error.clone()),
        (Err(Silence::Stopped), _) => (Kind::Hang, "it did not answer in time".into()),
        (Err(silence), _) => (silence_kind(silence), silence.to_string()),
    };
    let task = match trouble.stage {
        Stage::Open => "be opened",
        Stage::Build => "build a vector addition",
        Stage::Run => "run a vector addition",
    };
    let advice = match (kind, trouble.stage) {
        (Kind::Hang, _) => "If it is only slow, give a longer --timeout; else update the driver.",
        (_, Stage::Build) => {
            "Reinstall the driver with its compiler (Mesa needs libclc, and PoCL a linker), and \
             check that its cache folder can be written."
        }
        (_, Stage::Open) => "Check that no other process holds the device for itself.",
        (_, Stage::Run) => "Update the driver, and look for GPU faults in the kernel's log.",
    };
    let fix = format!("{advice} To keep anycl off it, set:\nANYCL_DEVICE={instead}");
    kind.of(subject, format!("{name} cannot {task}: {why}"), fix)
}
