//! What the doctor prints.

use std::collections::BTreeMap;
use std::{env, fmt};

use anycl_runtime::{Attempt, System};
use serde::Serialize;

use super::finding::Finding;
use super::full::Checks;
use crate::console::field;
use crate::device::Identity;
use crate::devices::{Details, DriverAttempt};
use crate::probe::{Calls, Listed};
use crate::values::spelling;

/// The variables that steer discovery or a driver. No others are shown: they may hold secrets.
const VARIABLES: [&str; 16] = [
    "ANYCL_DEVICE",
    "ANYCL_DRIVER",
    "ANYCL_SKIP_DRIVERS",
    "CONDA_PREFIX",
    "CUDA_VISIBLE_DEVICES",
    "GPU_DEVICE_ORDINAL",
    "LD_LIBRARY_PATH",
    "LD_PRELOAD",
    "LP_CL",
    "OCL_ICD_DEFAULT_PLATFORM",
    "OCL_ICD_FILENAMES",
    "OCL_ICD_VENDORS",
    "OPENCL_VENDOR_PATH",
    "POCL_DEVICES",
    "ROCR_VISIBLE_DEVICES",
    "RUSTICL_ENABLE",
];

#[derive(Serialize)]
pub struct Report {
    version: &'static str,
    os: String,
    arch: &'static str,
    variables: BTreeMap<&'static str, String>,
    attempts: Vec<DriverAttempt>,
    devices: Vec<Checked>,
    findings: Vec<Finding>,
}

#[derive(Serialize)]
pub struct Checked {
    #[serde(flatten)]
    identity: Identity,
    works: bool,
    opencl: Details,
    calls: Calls,
    #[serde(skip_serializing_if = "Option::is_none")]
    checks: Option<Checks>,
}

impl Checked {
    pub fn new(index: usize, device: &Listed, works: bool, checks: Option<Checks>) -> Self {
        Self {
            checks,
            identity: Identity::listed(Some((index, &device.profile))),
            works,
            opencl: Details::new(&device.profile, &device.driver),
            calls: device.calls.clone(),
        }
    }
}

impl Report {
    pub fn new(
        system: &System,
        attempts: &[Attempt],
        devices: Vec<Checked>,
        findings: Vec<Finding>,
    ) -> Self {
        let variable = |name| Some((name, env::var_os(name)?.to_string_lossy().into_owned()));
        let variables = VARIABLES.into_iter().filter_map(variable);
        Self {
            version: env!("CARGO_PKG_VERSION"),
            os: system.os.clone(),
            arch: env::consts::ARCH,
            variables: variables.filter(|(_, value)| !value.is_empty()).collect(),
            attempts: attempts.iter().map(DriverAttempt::new).collect(),
            devices,
            findings,
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "anycl {} on {} {}", self.version, self.os, self.arch)?;
        for (name, value) in &self.variables {
            writeln!(f, "  {name}={value}")?;
        }
        for device in &self.devices {
            write!(f, "\n{device}")?;
        }
        for finding in &self.findings {
            writeln!(f, "\n{}", spelling(finding.kind))?;
            field(f, "why", &finding.message)?;
            // A line after the first is for copying, so it is never wrapped.
            let mut lines = finding.fix.lines();
            field(f, "fix", lines.next().unwrap_or_default())?;
            lines.try_for_each(|line| writeln!(f, "{:14}{line}", ""))?;
        }
        let working = self.devices.iter().filter(|device| device.works).count();
        let (devices, findings) = (self.devices.len(), self.findings.len());
        writeln!(
            f,
            "\nWorking OpenCL devices: {working} of {devices}. Findings: {findings}."
        )
    }
}

impl fmt::Display for Checked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let index = self.identity.index.unwrap_or_default();
        writeln!(f, "{index}: {}", self.identity)?;
        let status = match self.works {
            true => "works: it built and ran a vector addition",
            false => "does not work: see below",
        };
        field(f, "status", status)?;
        self.opencl.fmt_driver(f)?;
        let Calls {
            native,
            emulated,
            unavailable,
        } = &self.calls;
        let counts = format!(
            "of those newer than OpenCL 1.1, {} are native, {} emulated and {} unavailable",
            native.len(),
            emulated.len(),
            unavailable.len()
        );
        field(f, "calls", &counts)?;
        // The native ones are the rest, and would fill the screen for every modern device.
        for (label, names) in [("emulated", emulated), ("unavailable", unavailable)] {
            if !names.is_empty() {
                field(f, label, &names.join(" "))?;
            }
        }
        self.checks.iter().try_for_each(|checks| checks.fmt(f))
    }
}
