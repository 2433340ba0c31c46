//! `anycl doctor`. No driver is ever loaded into this process.

mod architecture;
mod checks;
mod drivers;
mod finding;
mod full;
mod hardware;
mod libraries;
mod report;

use std::path::PathBuf;
use std::time::Duration;

use anycl_runtime::Settings;
use anyhow::{Result, bail, ensure};
use clap::Args;

pub use self::checks::serve;
use self::full::Checks;
use self::report::{Checked, Report};
use crate::{Common, console, probe, values};

#[derive(Args)]
pub struct Options {
    /// Also check and time every kernel family and operator on each device
    #[arg(long)]
    full: bool,
    /// The time that a driver gets for each step, such as loading or building [default: 30s]
    #[arg(long, value_name = "TIME", value_parser = values::duration)]
    timeout: Option<Duration>,
    /// Internal: examine a made-up system whose files are in this folder
    #[arg(long, hide = true)]
    test_root: Option<PathBuf>,
    /// Internal: the operating system that it has
    #[arg(long, hide = true, requires = "test_root")]
    test_os: Option<String>,
}

pub fn run(options: Options, common: &Common) -> Result<()> {
    let limit = options.timeout.unwrap_or(probe::LIMIT);
    if limit.is_zero() {
        return Err(values::usage_error("--timeout must be above zero"));
    }
    let mut settings = Settings::from_env();
    settings.system.root = options.test_root;
    settings.system.os = options.test_os.unwrap_or(settings.system.os);

    let (found, culprits) = probe::survey(&mut settings, limit)?;
    let troubles = (0..found.devices.len()).map(|index| probe::try_device(&settings, index, limit));
    let troubles = troubles.collect::<Result<Vec<_>>>()?;

    let mut findings = libraries::examine(&settings, &found);
    findings.extend(drivers::examine(&settings, &found, &culprits, &troubles));
    findings.extend(hardware::examine(&settings.system, &found));
    let (mut devices, mut failed) = (Vec::new(), Vec::new());
    for (index, (device, trouble)) in found.devices.iter().zip(&troubles).enumerate() {
        // A check opens the device, builds, tests and times, and each of those is a step.
        let checks = (options.full && trouble.is_none())
            .then(|| Checks::run(index, &device.profile, limit.saturating_mul(4)))
            .transpose()?;
        let has_failed = trouble.is_some() || checks.as_ref().is_some_and(Checks::has_failed);
        failed.extend(has_failed.then_some(index));
        devices.push(Checked::new(index, device, trouble.is_none(), checks));
    }
    let report = Report::new(&settings.system, &found.attempts, devices, findings);
    console::report(&report, common.json)?;
    ensure!(
        troubles.iter().any(Option::is_none),
        "no OpenCL device works; anycl can still run on native threads"
    );
    if options.full {
        let request = common.device.as_ref().map(ToString::to_string);
        let chosen = full::chosen(request, limit.saturating_mul(4))?;
        if let Some(index) = chosen.filter(|index| failed.contains(index)) {
            bail!("device {index} would be chosen, and gives a wrong result or none");
        }
    }
    Ok(())
}
