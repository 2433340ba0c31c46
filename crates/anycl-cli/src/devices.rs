//! `anycl devices`.

use std::fmt;

use anycl_runtime::{
    Attempt, Device, ImageLimits, MatrixInstruction, Needs, Outcome, Profile, Property, Target,
};
use anyhow::Result;
use clap::Args;
use serde::{Serialize, Serializer};

use crate::console::field;
use crate::device::Identity;
use crate::{Common, console, preflight};

#[derive(Args)]
pub struct Options {
    /// Show every standard property of each device and its platform
    #[arg(long)]
    all: bool,
}

#[derive(Serialize)]
struct Report {
    devices: Vec<Entry>,
    attempts: Vec<DriverAttempt>,
    /// Platforms without a device, and devices that could not be described.
    problems: Vec<String>,
}

#[derive(Serialize)]
struct Entry {
    #[serde(flatten)]
    identity: Identity,
    chosen: bool,
    /// `None` for the native back end.
    opencl: Option<Details>,
    /// `None` also without `--all`.
    properties: Option<Properties>,
}

struct Properties(Vec<Property>);

#[derive(Serialize)]
pub struct Details {
    vendor: String,
    platform: String,
    driver: String,
    driver_version: String,
    available: bool,
    compiler: bool,
    profile: &'static str,
    platform_version: String,
    device_version: String,
    c_version: String,
    fp64: bool,
    global_memory: u64,
    max_allocation: u64,
    local_memory: u64,
    unified_memory: bool,
    compute_units: u32,
    max_work_group: usize,
    max_work_items: Vec<usize>,
    extensions: Vec<String>,
    architecture: Option<&'static str>,
    fp16: bool,
    sub_group_sizes: Vec<u32>,
    images: Option<ImageLimits>,
    matrix_instructions: Vec<MatrixInstruction>,
}

#[derive(Serialize)]
pub struct DriverAttempt {
    path: String,
    /// Whether the library answered as an OpenCL driver with a platform.
    opened: bool,
    message: String,
}

/// Lists everything even if the device asked for cannot be used, and only then fails.
pub fn run(options: &Options, common: &Common) -> Result<()> {
    let discovery = preflight::discover();
    let request = common.device.clone().unwrap_or_default();
    let choice = anycl_runtime::choose(&request, Needs::default());
    let chosen_index = choice.as_ref().ok().map(|chosen| match &chosen.target {
        Target::OpenCl(context) => Some(context.device().index()),
        Target::Native => None,
    });
    let entry = |device: Option<&Device>| Entry {
        identity: Identity::new(device),
        chosen: chosen_index == Some(device.map(Device::index)),
        opencl: device.map(|device| Details::new(device.profile(), device.driver())),
        properties: (device.filter(|_| options.all)).map(|device| Properties(device.properties())),
    };
    let devices = discovery.devices.iter().map(Some).chain([None]);
    let empty_platforms = discovery.empty_platforms.iter().map(ToString::to_string);
    let report = Report {
        devices: devices.map(entry).collect(),
        attempts: discovery.attempts.iter().map(DriverAttempt::new).collect(),
        problems: empty_platforms
            .chain(discovery.errors.iter().map(ToString::to_string))
            .collect(),
    };
    console::report(&report, common.json)?;
    choice?.notes.iter().for_each(console::note);
    Ok(())
}

impl Details {
    pub fn new(profile: &Profile, driver: &str) -> Self {
        let profile = profile.clone();
        Self {
            architecture: profile.architecture().map(|row| row.name),
            matrix_instructions: profile.matrix_instructions(),
            vendor: profile.vendor,
            platform: profile.platform_name,
            driver: driver.into(),
            driver_version: profile.driver_version,
            available: profile.available,
            compiler: profile.compiler,
            profile: if profile.embedded { "embedded" } else { "full" },
            platform_version: profile.platform_version.to_string(),
            device_version: profile.device_version.to_string(),
            c_version: profile.c_version.to_string(),
            fp64: profile.fp64,
            fp16: profile.fp16,
            images: profile.images,
            sub_group_sizes: profile.sub_group_sizes,
            global_memory: profile.global_memory,
            max_allocation: profile.max_allocation,
            local_memory: profile.local_memory,
            unified_memory: profile.unified_memory,
            compute_units: profile.compute_units,
            max_work_group: profile.max_work_group,
            max_work_items: profile.max_work_items,
            extensions: profile.extensions,
        }
    }

    /// The lines on the platform, the driver and their versions.
    pub fn fmt_driver(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let driver = format!("{}, version {}", self.driver, self.driver_version);
        let versions = format!(
            "platform {}, device {}, OpenCL C {}",
            self.platform_version, self.device_version, self.c_version
        );
        field(f, "platform", &self.platform)?;
        field(f, "driver", &driver)?;
        (self.architecture).map_or(Ok(()), |name| field(f, "family", name))?;
        field(f, "versions", &versions)
    }
}

impl DriverAttempt {
    pub fn new(attempt: &Attempt) -> Self {
        Self {
            path: attempt.path.clone(),
            opened: matches!(attempt.outcome, Outcome::Opened { .. }),
            message: attempt.to_string(),
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for entry in &self.devices {
            let selector = entry.identity.index.map(|index| index.to_string());
            let selector = selector.as_deref().unwrap_or("native");
            let mark = if entry.chosen { "  [chosen]" } else { "" };
            let name = console::printable(&entry.identity.name);
            writeln!(f, "{selector}: {name}{mark}")?;
            field(f, "type", entry.identity.kind)?;
            match &entry.opencl {
                Some(details) => details.fmt(f)?,
                None => field(f, "status", "available, needs no driver")?,
            }
            entry.properties.iter().try_for_each(|all| all.fmt(f))?;
            writeln!(f)?;
        }
        if self.devices.iter().all(|entry| entry.opencl.is_none()) {
            writeln!(f, "No OpenCL device was found.")?;
            for attempt in &self.attempts {
                writeln!(f, "  {}", attempt.message)?;
            }
            writeln!(f, "`anycl doctor` explains why.")?;
        }
        (self.problems.iter()).try_for_each(|problem| writeln!(f, "Passed over: {problem}"))
    }
}

impl fmt::Display for Details {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let either = |condition, yes, no| if condition { yes } else { no };
        let status = format!(
            "{}, {}, {} profile, {}",
            either(self.available, "available", "not available"),
            either(self.compiler, "has a compiler", "no compiler"),
            self.profile,
            either(self.fp64, "fp64", "no fp64"),
        );
        let memory = format!(
            "{} global{}, {} per buffer, {} local",
            bytes(self.global_memory),
            either(self.unified_memory, " (shared with the host)", ""),
            bytes(self.max_allocation),
            bytes(self.local_memory),
        );
        let work = format!(
            "{} compute units, {} items per group, at most {:?} along the axes",
            self.compute_units, self.max_work_group, self.max_work_items
        );
        field(f, "vendor", &self.vendor)?;
        self.fmt_driver(f)?;
        field(f, "status", &status)?;
        field(f, "memory", &memory)?;
        field(f, "work", &work)?;
        field(f, "extensions", &self.extensions.join(" "))
    }
}

/// An object, with `null` for what the driver refused.
impl Serialize for Properties {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|one| (one.name, one.value.as_ref().ok())))
    }
}

impl fmt::Display for Properties {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let row = |Property { name, value }: &Property| match value {
            Ok(value) => vec![format!("  {name}"), value.to_string()],
            Err(status) => vec![format!("  {name}"), format!("(refused with {status})")],
        };
        let rows: Vec<_> = self.0.iter().map(row).collect();
        f.write_str(&console::table(&rows, |_| false))
    }
}

fn bytes(count: u64) -> String {
    let units = ["B", "KiB", "MiB", "GiB", "TiB"];
    let power = (count.max(1).ilog(1024) as usize).min(units.len() - 1);
    let amount = count as f64 / 1024f64.powi(power as i32);
    format!("{} {}", (amount * 10.0).round() / 10.0, units[power])
}
