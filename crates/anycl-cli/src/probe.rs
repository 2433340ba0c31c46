//! Loads drivers and tries devices in child processes, and tells which one crashed or hung.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use anycl_runtime::{
    Attempt, Device, EmptyPlatform, FailedLoad, LoadFault, Profile, Settings, Stage, Support,
    System,
};
use anyhow::{Context, Result, anyhow, ensure};
use serde::{Deserialize, Serialize};

use crate::child::{self, Child, Silence};

/// The time that one step may take, unless the user gives another.
pub const LIMIT: Duration = anycl_runtime::LOAD_LIMIT;

/// What a child is to do. It takes the rest of its settings from the environment.
#[derive(Serialize, Deserialize)]
struct Job {
    system: System,
    avoid: BTreeMap<String, String>,
    vendor_path: Option<PathBuf>,
    conda_vendors: Option<PathBuf>,
    /// The device to try, after discovery.
    device: Option<usize>,
}

#[derive(Serialize, Deserialize)]
enum News {
    Entering(String),
    Found(Found),
    Starting(Stage),
    Tried(Result<(), String>),
}

/// A [`Discovery`](anycl_runtime::Discovery), as plain data.
#[derive(Serialize, Deserialize)]
pub struct Found {
    pub attempts: Vec<Attempt>,
    pub devices: Vec<Listed>,
    pub empty_platforms: Vec<EmptyPlatform>,
    pub errors: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Listed {
    pub driver: String,
    pub profile: Profile,
    /// The calls that OpenCL 1.1 lacks, by how they are served.
    pub calls: Calls,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Calls {
    pub native: Vec<String>,
    pub emulated: Vec<String>,
    pub unavailable: Vec<String>,
}

impl Calls {
    fn of(device: &Device) -> Self {
        let served = |how| {
            let calls = device.newer_calls().filter(|call| call.1 == how);
            calls.map(|(name, _)| name.into()).collect()
        };
        Self {
            native: served(Support::Native),
            emulated: served(Support::Emulated),
            unavailable: served(Support::Unavailable),
        }
    }
}

/// A library that took a child down with it.
pub struct Culprit {
    pub library: String,
    pub silence: Silence,
}

/// Why a device failed its test.
pub struct Trouble {
    pub stage: Stage,
    pub cause: Result<String, Silence>,
}

/// Runs discovery until it comes through. Each library that stops it is added to `settings.avoid`.
///
/// The record of failed loads, which the library reads, is brought up to date.
pub fn survey(settings: &mut Settings, limit: Duration) -> Result<(Found, Vec<Culprit>)> {
    let (mut culprits, earlier) = (Vec::new(), FailedLoad::all(settings));
    loop {
        let mut child = start(settings, None)?;
        let mut entered = None;
        let silence = loop {
            // The time to start the program is no driver's fault.
            match child.receive(entered.as_ref().map_or(limit.max(LIMIT), |_| limit)) {
                Ok(News::Entering(library)) => {
                    let outdated = earlier.iter().filter(|it| it.library == library);
                    outdated.for_each(FailedLoad::forget);
                    entered = Some(library);
                }
                Ok(News::Found(found)) => return Ok((found, culprits)),
                Ok(_) => {}
                Err(silence) => break silence,
            }
        };
        let library = entered.ok_or_else(|| anyhow!("a child process failed: {silence}"))?;
        let why = match &silence {
            Silence::Stopped => format!("it did not answer within {limit:?}"),
            other => other.to_string(),
        };
        let fault = match silence {
            // A driver that missed a shorter limit may only be slow.
            Silence::Stopped if limit < LIMIT => LoadFault::Unfinished,
            Silence::Stopped => LoadFault::Hung,
            _ => LoadFault::Crashed,
        };
        FailedLoad::record(settings, &library, fault, &why);
        let is_new = settings.avoid.insert(library.clone(), why).is_none();
        ensure!(is_new, "{library} cannot be kept from loading");
        culprits.push(Culprit { library, silence });
    }
}

/// Runs the self-test of a device that [`survey`] found with these settings.
pub fn try_device(settings: &Settings, index: usize, limit: Duration) -> Result<Option<Trouble>> {
    let mut child = start(settings, Some(index))?;
    let mut stage = None;
    let cause = loop {
        match child.receive(stage.map_or(limit.max(LIMIT), |_| limit)) {
            Ok(News::Starting(next)) => stage = Some(next),
            Ok(News::Tried(Ok(()))) => return Ok(None),
            Ok(News::Tried(Err(error))) => break Ok(error),
            Ok(_) => {}
            Err(silence) => break Err(silence),
        }
    };
    let stage = stage.unwrap_or(Stage::Open);
    Ok(Some(Trouble { stage, cause }))
}

fn start(settings: &Settings, device: Option<usize>) -> Result<Child> {
    // The flag hides `ANYCL_DEVICE`, which the child has no use for and which may be wrong.
    let child = Child::start(&["probe-worker", "--device", "native"]);
    let mut child = child.context("cannot start a child process")?;
    child.send(&Job {
        system: settings.system.clone(),
        avoid: settings.avoid.clone(),
        vendor_path: settings.vendor_path.clone(),
        conda_vendors: settings.conda_vendors.clone(),
        device,
    });
    Ok(child)
}

/// The child's side.
pub fn serve() -> Result<()> {
    let job: Job = child::requests().next().context("there is no job")??;
    let settings = Settings {
        // In a made-up system, the variable is meant for the real loader alone.
        vendor_path: job.vendor_path.filter(|_| job.system.root.is_none()),
        system: job.system,
        avoid: job.avoid,
        conda_vendors: job.conda_vendors,
        // Every driver is tried afresh, and the parent keeps the record.
        journal: None,
        ..Settings::from_env()
    };
    // If the parent cannot hear, it has gone, and the process is about to end.
    let tell = |news| drop(child::answer(&news));
    let found = anycl_runtime::discover_watched(&settings, &mut |library| {
        tell(News::Entering(library.into()));
    });
    if let Some(index) = job.device {
        let outcome = match found.devices.get(index) {
            Some(device) => (device.self_test(&mut |stage| tell(News::Starting(stage))))
                .map_err(|error| error.to_string()),
            None => Err("the device is no longer listed".into()),
        };
        return child::answer(&News::Tried(outcome));
    }
    let listed = found.devices.iter().map(|device| Listed {
        driver: device.driver().into(),
        profile: device.profile().clone(),
        calls: Calls::of(device),
    });
    child::answer(&News::Found(Found {
        devices: listed.collect(),
        errors: found.errors.iter().map(ToString::to_string).collect(),
        attempts: found.attempts,
        empty_platforms: found.empty_platforms,
    }))
}
