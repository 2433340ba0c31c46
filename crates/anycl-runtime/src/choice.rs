//! Opens the chosen device, and explains the choice.

use crate::discovery::discover_cached;
use crate::ranking::{Pick, select};
use crate::{
    Cache, Context, Device, DeviceKind, Discovery, Error, Key, Needs, Program, Request, Result,
    discover,
};

const PROBE: &str = "__kernel void anycl_probe(__global int *x) { x[0] = 1; }";

/// Where work will run.
#[derive(Clone, Debug)]
pub enum Target {
    /// On an OpenCL device.
    OpenCl(Context),
    /// On the host's threads, with no driver.
    Native,
}

/// The outcome of a choice.
#[derive(Clone, Debug)]
pub struct Chosen {
    /// Where work will run.
    pub target: Target,
    /// In plain words, why anything better was passed over. Empty if nothing was.
    pub notes: Vec<String>,
}

/// Chooses among the devices of [`discover`], with the default [`Cache`].
///
/// The automatic choice takes a GPU, an accelerator, an OpenCL CPU device or the native back end,
/// in that order, and never fails. Any other request fails unless one of its items can be used.
/// One that starts with `native` loads no driver.
pub fn choose(request: &Request, needs: Needs) -> Result<Chosen> {
    choose_cached(&Cache::open_default(), request, needs)
}

/// As [`choose`], with this cache.
pub fn choose_cached(cache: &Cache, request: &Request, needs: Needs) -> Result<Chosen> {
    if request.is_native() {
        return Ok(Chosen {
            target: Target::Native,
            notes: Vec::new(),
        });
    }
    choose_among(discover_cached(cache), cache, request, needs)
}

/// As [`choose`], among these devices. `cache` remembers which of them can build a program.
pub fn choose_among(
    discovery: &Discovery,
    cache: &Cache,
    request: &Request,
    needs: Needs,
) -> Result<Chosen> {
    let (devices, request) = (&discovery.devices, &discovery.with_preference(request));
    let profiles: Vec<_> = devices.iter().map(Device::profile).collect();
    let (pick, mut notes) = select(&profiles, request, needs, |index| {
        open(&devices[index], cache)
    });
    let (target, name, is_gpu) = match pick {
        Pick::Device(index, context) => {
            let profile = profiles[index];
            let name = format!("the {} device {}", profile.kind, profile.name);
            (
                Target::OpenCl(context),
                name,
                profile.kind == DeviceKind::Gpu,
            )
        }
        Pick::Native => (Target::Native, "native threads".to_owned(), false),
        Pick::Nothing => {
            return Err(Error::NoDevice {
                reasons: notes,
                found: inventory(discovery),
            });
        }
    };
    if let Some(last) = notes.last_mut() {
        last.push_str(&format!("; using {name}"));
        // A broken driver may be the missing GPU's.
        if !is_gpu {
            notes.splice(0..0, faults(discovery));
        }
    }
    Ok(Chosen { target, notes })
}

/// What [`choose_cached`] takes once the devices with these indices have been passed over, or
/// `None` if the request allows nothing else.
pub fn choose_next(
    cache: &Cache,
    request: &Request,
    needs: Needs,
    passed_over: &[usize],
) -> Option<Target> {
    let (devices, request) = (&discover().devices, &discover().with_preference(request));
    let profiles: Vec<_> = devices.iter().map(Device::profile).collect();
    let open = |index| match passed_over.contains(&index) {
        true => Err("was passed over".to_owned()),
        false => open(&devices[index], cache),
    };
    match select(&profiles, request, needs, open).0 {
        Pick::Device(_, context) => Some(Target::OpenCl(context)),
        Pick::Native => Some(Target::Native),
        Pick::Nothing => None,
    }
}

/// Makes a context, and checks that it can build. The error completes "the device ...".
fn open(device: &Device, cache: &Cache) -> Result<Context, String> {
    let context =
        Context::new(device).map_err(|error| format!("gives no context: {}", brief(&error)))?;
    // Failure is not remembered: it is cheap to find again, and the user may have mended it.
    let key = Key::new(device.profile(), &["probe", PROBE]);
    if cache.get(&key).is_none() {
        Program::build(&context, PROBE, "")
            .map_err(|error| format!("cannot build a program: {}", brief(&error)))?;
        cache.put(&key, &[]);
    }
    Ok(context)
}

/// An error in one line, without the device's name.
fn brief(error: &Error) -> String {
    tracing::debug!("{error}");
    match error {
        Error::Build { status, log, .. } => match log.trim_start().lines().next() {
            Some(line) => format!("{status}: {line}"),
            None => status.to_string(),
        },
        Error::Call { status, .. } => status.to_string(),
        other => other.to_string(),
    }
}

/// The drivers and devices that should have worked and did not.
fn faults(discovery: &Discovery) -> impl Iterator<Item = String> {
    let attempts = discovery
        .attempts
        .iter()
        .filter(|attempt| attempt.is_unexpected_failure());
    attempts
        .map(ToString::to_string)
        .chain(discovery.errors.iter().map(ToString::to_string))
}

/// Everything that was found, in one line.
fn inventory(discovery: &Discovery) -> String {
    let describe = |device: &Device| {
        format!(
            "device {} ({}, {})",
            device.index(),
            device.profile().name,
            device.profile().kind
        )
    };
    let devices: Vec<String> = discovery.devices.iter().map(describe).collect();
    let devices = if devices.is_empty() {
        "no OpenCL device".into()
    } else {
        devices.join(", ")
    };
    let mut parts = vec![format!("found {devices}")];
    parts.extend(discovery.empty_platforms.iter().map(ToString::to_string));
    parts.extend(faults(discovery));
    parts.join("; ")
}
