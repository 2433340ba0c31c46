//! Keeps a driver that crashes or hangs as it loads from taking a command down with it.
//!
//! The drivers are first loaded in a child process. If all of them come through, the cache says so
//! until they change or a load fails, and later runs need no child.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::sync::OnceLock;

use anycl_runtime::{
    Attempt, Cache, Discovery, FailedLoad, Key, LoadFault, Outcome, Profile, Settings,
};

use crate::{console, probe};

/// The settings with which this process loads drivers.
static CHECKED: OnceLock<Settings> = OnceLock::new();

/// The process's devices, without those of any driver that cannot be loaded safely.
pub fn discover() -> &'static Discovery {
    discover_telling(console::note)
}

/// As [`discover`], and `tell` gets a sentence about each driver that is passed over.
pub fn discover_telling(tell: impl FnMut(String)) -> &'static Discovery {
    anycl_runtime::discover_once(CHECKED.get_or_init(|| check_telling(Settings::from_env(), tell)))
}

/// The variable that keeps a child process from the drivers that [`discover`] passed over.
pub fn for_child() -> Option<(&'static str, OsString)> {
    skip_variable(&CHECKED.get()?.avoid)
}

/// The variable that keeps a process from these drivers, if there are any.
pub fn skip_variable(avoid: &BTreeMap<String, String>) -> Option<(&'static str, OsString)> {
    let list = env::join_paths(avoid.keys()).ok()?;
    (!list.is_empty()).then_some(("ANYCL_SKIP_DRIVERS", list))
}

/// The value of `ANYCL_DRIVER` that gives the same platforms, and loads nothing else.
pub fn working_drivers(attempts: &[Attempt]) -> Option<OsString> {
    let works = |attempt: &&Attempt| {
        matches!(
            attempt.outcome,
            Outcome::Opened {
                new_platforms: 1..,
                ..
            }
        )
    };
    let paths = attempts.iter().filter(works).map(|attempt| &attempt.path);
    env::join_paths(paths).ok().filter(|list| !list.is_empty())
}

/// Adds each driver that fails as it loads to `settings.avoid`, and tells the user of it.
pub fn check(settings: Settings) -> Settings {
    check_telling(settings, console::note)
}

fn check_telling(mut settings: Settings, mut tell: impl FnMut(String)) -> Settings {
    let (skipped, failures) = (settings.avoid.clone(), FailedLoad::all(&settings));
    // A crash is quick to find again, so it is tried each time. A hang is not.
    let hangs = (failures.iter()).filter(|it| it.fault == LoadFault::Hung && it.is_recent());
    (settings.avoid).extend(hangs.map(|it| (it.library.clone(), it.reason.clone())));

    let (cache, stamp) = (Cache::open_default(), settings.installation_stamp());
    let key = Key::new(&Profile::default(), &["libraries that load", &stamp]);
    let cached = (cache.get(&key)).and_then(|list| serde_json::from_slice(&list).ok());
    let has_failed = |library: &String| {
        !settings.avoid.contains_key(library) && failures.iter().any(|it| it.library == *library)
    };
    let mut tried: Vec<String> = cached.clone().unwrap_or_default();
    if cached.is_none() || tried.iter().any(has_failed) {
        match probe::survey(&mut settings, probe::LIMIT) {
            Ok((found, culprits)) => {
                tried = found.attempts.into_iter().map(|it| it.path).collect();
                match serde_json::to_vec(&tried) {
                    Ok(list) if culprits.is_empty() => cache.put(&key, &list),
                    _ => cache.remove(&key),
                }
            }
            Err(error) => tracing::debug!("the drivers cannot be checked: {error:#}"),
        }
    }
    let is_news = |library: &&String| tried.contains(library) && !skipped.contains_key(*library);
    for library in settings.avoid.keys().filter(is_news) {
        tell(format!(
            "{library} fails as it loads, and is passed over; see `anycl doctor`"
        ));
    }
    settings
}
