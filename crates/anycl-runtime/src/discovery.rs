//! The list of devices.

use std::fmt;
use std::sync::{Arc, OnceLock};

use anycl_driver::{Attempt, FailedLoad, HostState, Settings};

use crate::request::Wish;
use crate::{Cache, Device, DeviceKind, Error, Request};

/// Every device that was found, and what was tried.
#[derive(Clone, Debug, Default)]
pub struct Discovery {
    /// The devices, usable or not, in the order found.
    pub devices: Vec<Device>,
    /// Every library and registration that was tried.
    pub attempts: Vec<Attempt>,
    /// The platforms that gave no device.
    pub empty_platforms: Vec<EmptyPlatform>,
    /// Why each device that is missing from `devices` could not be listed or described.
    pub errors: Vec<Error>,
    /// The indices of the devices of the platform that `OCL_ICD_DEFAULT_PLATFORM` chooses.
    pub preferred: Vec<usize>,
}

impl Discovery {
    /// The request, or for an automatic one, a list that starts with the preferred devices.
    pub(crate) fn with_preference(&self, request: &Request) -> Request {
        let mut request = request.clone();
        if request.is_automatic() && !self.preferred.is_empty() {
            let kinds = [DeviceKind::Gpu, DeviceKind::Accelerator, DeviceKind::Cpu];
            request.wishes.push(Wish::OneOf(self.preferred.clone()));
            request.wishes.extend(kinds.map(Wish::Kind));
            request.wishes.push(Wish::Native);
        }
        request
    }
}

/// A platform that gave no device.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct EmptyPlatform {
    /// The platform's name.
    pub name: String,
    /// Its version text.
    pub version: String,
    /// The library that it came from.
    pub driver: String,
}

impl fmt::Display for EmptyPlatform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the platform {} has no device", self.name)
    }
}

static DISCOVERY: OnceLock<Discovery> = OnceLock::new();

/// Finds devices as the environment directs. The search runs once in a process.
pub fn discover() -> &'static Discovery {
    DISCOVERY.get_or_init(|| discover_with(&Settings::from_env()))
}

/// As [`discover`], and failed loads are recorded in this cache's folder.
pub(crate) fn discover_cached(cache: &Cache) -> &'static Discovery {
    DISCOVERY.get_or_init(|| {
        discover_with(&Settings {
            journal: cache.folder().map(Into::into),
            ..Settings::from_env()
        })
    })
}

/// As [`discover`], but if that one search is still to come, `settings` direct it.
pub fn discover_once(settings: &Settings) -> &'static Discovery {
    DISCOVERY.get_or_init(|| discover_with(settings))
}

/// Finds devices as `settings` direct, searching anew.
///
/// A driver whose earlier load failed is passed over. The process's signal handlers and
/// floating-point traps stay as they were.
pub fn discover_with(settings: &Settings) -> Discovery {
    discover_watched(settings, &mut |_| {})
}

/// As [`discover_with`], and gives `watch` the name of a library before each time that its code
/// starts to run.
pub fn discover_watched(settings: &Settings, watch: &mut dyn FnMut(&str)) -> Discovery {
    let failures = FailedLoad::all(settings);
    let mut settings = settings.clone();
    for failure in failures.iter().filter(|it| it.counts_among(&failures)) {
        (settings.avoid).insert(failure.library.clone(), failure.reason.clone());
    }
    let mut host = None;
    let mut watch = |library: &str| {
        // What the last library changed is put back before the state is saved again.
        drop(host.take());
        watch(library);
        host = Some(HostState::before_loading());
    };
    let drivers = anycl_driver::discover_watched(&settings, &mut watch);
    for failure in &failures {
        let was_tried = (drivers.attempts.iter()).any(|attempt| attempt.path == failure.library);
        if was_tried && !settings.avoid.contains_key(&failure.library) {
            failure.forget();
        }
    }
    let mut found = Discovery {
        attempts: drivers.attempts,
        ..Discovery::default()
    };
    for platform in drivers.platforms.into_iter().map(Arc::new) {
        watch(&platform.library);
        let known = found.devices.len();
        if let Err(status) = platform.devices {
            let (subject, device) = (String::new(), platform.name.clone());
            found.errors.push(Error::Call {
                call: "clGetDeviceIDs",
                subject,
                status,
                device,
            });
        }
        for &id in platform.devices.iter().flatten() {
            match Device::new(&platform, id, found.devices.len()) {
                Ok(device) => found.devices.push(device),
                Err(error) => found.errors.push(error),
            }
        }
        if drivers.default_platform == Some(platform.id) {
            found.preferred.extend(known..found.devices.len());
        }
        if found.devices.len() == known {
            found.empty_platforms.push(EmptyPlatform {
                name: platform.name.clone(),
                version: platform.version.clone(),
                driver: platform.library.clone(),
            });
        }
    }
    found
}
