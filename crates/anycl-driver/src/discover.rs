//! The search for drivers.

use std::ffi::c_void;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::ptr::NonNull;
use std::sync::{Mutex, PoisonError};

use crate::candidates::{self, Candidates};
use crate::journal::Marker;
use crate::library::Library;
use crate::linker::Loaded;
use crate::registration::{self, is_registration};
use crate::{
    Api, Attempt, DeviceId, Entry, Failure, Origin, Outcome, PlatformId, Settings, Status, info,
    is_bare, sys,
};

/// An OpenCL platform, with the functions that serve it.
#[derive(Clone, Debug)]
pub struct Platform {
    /// Its handle.
    pub id: PlatformId,
    /// Its driver's functions.
    pub api: Api,
    /// The library that it came from, as that was named.
    pub library: String,
    /// How that library was entered.
    pub entry: Entry,
    /// `CL_PLATFORM_NAME`; empty if the driver will not say.
    pub name: String,
    /// `CL_PLATFORM_VERSION`; empty if the driver will not say.
    pub version: String,
    /// Its devices, perhaps none, or the status with which listing them failed.
    pub devices: Result<Vec<DeviceId>, Status>,
}

/// What a search found.
#[derive(Clone, Debug, Default)]
pub struct Drivers {
    /// Every platform, once, in the order found.
    pub platforms: Vec<Platform>,
    /// The one that `OCL_ICD_DEFAULT_PLATFORM` chooses.
    pub default_platform: Option<PlatformId>,
    /// Everything that was tried, in order.
    pub attempts: Vec<Attempt>,
}

/// Opens every driver that `settings` lead to.
///
/// ICDs come before the system's loader, so that a platform is credited to the library that
/// implements it, and so that an ICD that will not load is reported with the linker's reason,
/// which loaders keep to themselves.
pub fn discover(settings: &Settings) -> Drivers {
    discover_watched(settings, &mut |_| {})
}

/// As [`discover`], and gives `watch` the name of each library before any of its code runs, so
/// that another process can tell which one crashed or hung.
pub fn discover_watched(settings: &Settings, watch: &mut dyn FnMut(&str)) -> Drivers {
    search(settings, watch, false)
}

/// As [`discover`], for a stand-in for the process's OpenCL loader. The platforms are in that
/// loader's order, or in the order of `ANYCL_DRIVER`.
pub fn discover_as_loader(settings: &Settings) -> Drivers {
    let settings = Settings {
        // An active environment does not change what another loader reads.
        conda_vendors: None,
        ..settings.clone()
    };
    search(&settings, &mut |_| {}, true)
}

fn search(settings: &Settings, watch: &mut dyn FnMut(&str), as_loader: bool) -> Drivers {
    // Drivers set themselves up inside their first calls, and not all of them lock while they do.
    static FIRST_CALLS: Mutex<()> = Mutex::new(());
    let _alone = FIRST_CALLS.lock().unwrap_or_else(PoisonError::into_inner);
    let mut marker = Marker::new(settings);
    let mut search = Search {
        settings,
        candidates: candidates::for_os(&settings.system.os),
        watch: &mut |library| {
            marker.enter(library);
            watch(library);
        },
        opened: Vec::new(),
        shuns_system: false,
        found: Drivers::default(),
    };
    let needs_order = as_loader || settings.default_platform.is_some();
    // This comes first, because drivers bring in libraries that link to a loader too.
    let loaders = (needs_order && settings.drivers.is_empty()).then(|| settings.own_loaders());
    search.run();
    let ordered = match loaders {
        Some(loaders) => {
            let listed = search.ask_loader(loaders);
            search.found.in_loader_order(&listed)
        }
        None => search.found.platforms.clone(),
    };
    let mut found = search.found;
    found.default_platform = (settings.default_platform).and_then(|at| Some(ordered.get(at)?.id));
    if as_loader {
        found.platforms = ordered;
    }
    found
}

struct Search<'a> {
    settings: &'a Settings,
    candidates: Candidates,
    watch: &'a mut dyn FnMut(&str),
    /// The identity of each library so far.
    opened: Vec<NonNull<c_void>>,
    /// Whether a conda environment's drivers have taken the place of the system's.
    shuns_system: bool,
    found: Drivers,
}

// The methods that return a `bool` tell whether a library had a platform, new or not.
impl Search<'_> {
    fn run(&mut self) {
        let settings = self.settings;
        if !settings.drivers.is_empty() {
            return (settings.drivers.iter()).for_each(|path| self.try_named(path));
        }
        for path in &settings.icd_filenames {
            self.try_library(path, Origin::FilenamesVariable);
        }
        if let Some(vendors) = &settings.icd_vendors {
            return self.try_vendors(vendors);
        }
        if let Some(folder) = &settings.vendor_path {
            return self.try_folder(folder);
        }
        let known = self.found.platforms.len();
        if let Some(folder) = &settings.conda_vendors {
            self.try_folder(folder);
        }
        // conda's PoCL crashes a process that also loads the system's PoCL or Mesa.
        self.shuns_system = self.found.platforms.len() > known;
        if !self.shuns_system {
            if let Some(folder) = settings.vendors_folder().filter(|path| self.exists(path)) {
                self.try_folder(folder);
            }
            self.try_system();
        }
        for places in self.candidates.unregistered {
            self.try_unregistered(places);
        }
    }

    /// Follows one item of `ANYCL_DRIVER`.
    fn try_named(&mut self, path: &Path) {
        if self.try_library(path, Origin::DriverVariable) || !is_bare(path) {
            return;
        }
        match self.found.attempts.last().map(|attempt| &attempt.outcome) {
            Some(Outcome::Failed(Failure::DropIn)) => self.try_in_folders(&[path]),
            Some(Outcome::Failed(Failure::NotLoaded(_))) => self.try_as_vendor(&[path]),
            _ => false,
        };
    }

    /// Follows `OCL_ICD_VENDORS`.
    fn try_vendors(&mut self, vendors: &Path) {
        if self.settings.system.file(vendors).is_dir() {
            self.try_folder(vendors);
        } else if is_registration(vendors) {
            let registered = (self.settings.vendor_path.as_deref())
                .or(self.settings.vendors_folder())
                .map(|folder| folder.join(vendors))
                .filter(|file| is_bare(vendors) && self.exists(file));
            self.try_registration(registered.as_deref().unwrap_or(vendors));
        } else {
            self.try_library(vendors, Origin::VendorsVariable);
        }
    }

    fn try_folder(&mut self, folder: &Path) {
        let real = self.settings.system.file(folder);
        match registration::files_in(&real) {
            Ok(files) => {
                for name in files.iter().flat_map(|file| file.strip_prefix(&real)) {
                    self.try_registration(&folder.join(name));
                }
            }
            Err(error) => self.reject(folder, Failure::Unreadable(error.to_string())),
        }
    }

    fn try_registration(&mut self, file: &Path) {
        match registration::library(&self.settings.system.file(file)) {
            Ok(library) if library.is_empty() => self.reject(file, Failure::BlankRegistration),
            Ok(library) => {
                let origin = Origin::Registered(file.display().to_string());
                self.try_library(Path::new(&library), origin);
            }
            Err(error) => self.reject(file, Failure::Unreadable(error.to_string())),
        }
    }

    fn reject(&mut self, registration: &Path, failure: Failure) {
        let origin = Origin::Registered(registration.display().to_string());
        self.found
            .record(registration, origin, Outcome::Failed(failure));
    }

    fn try_system(&mut self) -> bool {
        let names: Vec<&Path> = self.candidates.system.iter().map(Path::new).collect();
        if let Some(icd) = self.avoided_icd() {
            let why = Failure::Avoided(format!("it would load {}", icd.path));
            (self.found).record(names[0], Origin::System, Outcome::Failed(why));
            return false;
        }
        (names.iter()).any(|name| self.try_library(name, Origin::System))
            || self.try_in_folders(&names)
            || self.try_as_vendor(&names)
    }

    /// A driver that was passed over, and that a loader would open.
    fn avoided_icd(&self) -> Option<&Attempt> {
        self.found.attempts.iter().find(|attempt| {
            attempt.origin != Origin::Unregistered
                && self.settings.avoid.contains_key(&attempt.path)
        })
    }

    /// The platforms that the first real loader among `paths` lists. Loaders differ in where they
    /// look and in how they sort, so it is asked, and any platform that is new is added.
    fn ask_loader(&mut self, paths: Vec<PathBuf>) -> Vec<PlatformId> {
        if self.shuns_system || self.avoided_icd().is_some() {
            return Vec::new();
        }
        for path in paths {
            let name = path.display().to_string();
            if self.settings.avoid.contains_key(&name) {
                break;
            }
            (self.watch)(&name);
            // Our drop-in is refused here, and so is a library for another processor.
            let Ok(loader) = Loaded::open(&path).and_then(Library::new) else {
                continue;
            };
            let Ok((entry, platforms)) = loader.platforms(Entry::Exports) else {
                break;
            };
            let listed = platforms.iter().map(|&(id, _)| id).collect();
            for (id, api) in platforms {
                self.found.add_platform(id, api, entry, &path);
            }
            return listed;
        }
        Vec::new()
    }

    fn try_in_folders(&mut self, names: &[&Path]) -> bool {
        let folders = self.settings.library_folders();
        let mut paths = (names.iter().filter(|name| is_bare(name)))
            .flat_map(|name| folders.iter().map(move |folder| folder.join(name)));
        paths.any(|path| self.is_worth_trying(&path) && self.try_library(&path, Origin::System))
    }

    fn try_as_vendor(&mut self, names: &[&Path]) -> bool {
        let Some(support) = self.candidates.vendor_namespace.map(Path::new) else {
            return false;
        };
        match Loaded::open(&self.settings.system.library(support)) {
            Ok(support) => names.iter().any(|name| {
                self.try_with(name, Origin::VendorNamespace, || {
                    support.open_as_vendor(name)
                })
            }),
            Err(failure) => {
                (self.found).record(support, Origin::VendorNamespace, Outcome::Failed(failure));
                false
            }
        }
    }

    /// Tries the places of one driver, until some copy of it loads.
    fn try_unregistered(&mut self, places: &[&str]) {
        for place in places {
            let path = PathBuf::from(candidates::expand(place));
            let is_copy = |attempt: &Attempt| {
                stem(Path::new(&attempt.path)) == stem(&path)
                    && !matches!(attempt.outcome, Outcome::Failed(Failure::NotLoaded(_)))
            };
            if !self.found.attempts.iter().any(is_copy) && self.is_worth_trying(&path) {
                self.try_library(&path, Origin::Unregistered);
            }
        }
    }

    /// Whether a guess is new, and may be right. Only the linker can tell for a bare name.
    fn is_worth_trying(&self, path: &Path) -> bool {
        let tried = |attempt: &Attempt| Path::new(&attempt.path) == path;
        !self.found.attempts.iter().any(tried) && (is_bare(path) || self.exists(path))
    }

    /// A file that this process may not look at counts as there.
    fn exists(&self, path: &Path) -> bool {
        match fs::metadata(self.settings.system.file(path)) {
            Ok(_) => true,
            Err(error) => error.kind() == io::ErrorKind::PermissionDenied,
        }
    }

    fn try_library(&mut self, path: &Path, origin: Origin) -> bool {
        let located = self.settings.system.library(path);
        self.try_with(path, origin, || Loaded::open(&located))
    }

    fn try_with(
        &mut self,
        path: &Path,
        origin: Origin,
        open: impl FnOnce() -> Result<Loaded, Failure>,
    ) -> bool {
        let name = path.display().to_string();
        let is_copy = |other: &String| stem(Path::new(other)) == stem(path);
        let library = match self.settings.avoid.get(&name) {
            Some(why) => Err(Failure::Avoided(why.clone())),
            // What was avoided under one name is not guessed at under another.
            None if origin.is_guess() && self.settings.avoid.keys().any(is_copy) => return false,
            None => {
                (self.watch)(&name);
                open().and_then(Library::new)
            }
        };
        if let Some(identity) = library.as_ref().ok().and_then(Library::identity) {
            if origin.is_guess() && self.opened.contains(&identity) {
                return false;
            }
            self.opened.push(identity);
        }
        // Looking a name up in an ICD may find it in a loader that the ICD links to, so a library
        // that is known to be an ICD is entered as one.
        let preferred = match origin {
            Origin::DriverVariable | Origin::System | Origin::VendorNamespace => Entry::Exports,
            _ => Entry::Icd,
        };
        let outcome = match library.and_then(|library| library.platforms(preferred)) {
            Ok((entry, found)) => {
                let (platforms, known) = (found.len(), self.found.platforms.len());
                for (id, api) in found {
                    self.found.add_platform(id, api, entry, path);
                }
                Outcome::Opened {
                    entry,
                    platforms,
                    new_platforms: self.found.platforms.len() - known,
                }
            }
            Err(failure) => Outcome::Failed(failure),
        };
        let opened = matches!(outcome, Outcome::Opened { .. });
        self.found.record(path, origin, outcome);
        opened
    }
}

impl Drivers {
    fn add_platform(&mut self, id: PlatformId, api: Api, entry: Entry, library: &Path) {
        let text = |name| {
            // SAFETY: `id` is this driver's platform, and `info` gives valid destinations.
            info::text(|n, value, size| unsafe {
                (api.clGetPlatformInfo)(id, name, n, value, size)
            })
            .unwrap_or_default()
        };
        let (name, version) = (text(sys::CL_PLATFORM_NAME), text(sys::CL_PLATFORM_VERSION));
        // A loader hands out its ICDs' own handles. The handle alone is not enough, because
        // unrelated vendor libraries may use the same small number.
        let same = |known: &Platform| known.id == id && known.name == name;
        if self.platforms.iter().any(same) {
            return;
        }
        let devices = info::handles(DeviceId::NULL, Status::DEVICE_NOT_FOUND, |n, ids, count| {
            // SAFETY: `id` is this driver's platform, and `handles` gives room for `n` handles.
            unsafe { (api.clGetDeviceIDs)(id, sys::CL_DEVICE_TYPE_ALL, n, ids, count) }
        });
        let library = library.display().to_string();
        self.platforms.push(Platform {
            id,
            api,
            library,
            entry,
            name,
            version,
            devices,
        });
    }

    fn record(&mut self, path: &Path, origin: Origin, outcome: Outcome) {
        let attempt = Attempt {
            path: path.display().to_string(),
            origin,
            outcome,
        };
        tracing::debug!("{attempt}");
        self.attempts.push(attempt);
    }
}

/// A library's name without its folder, ending and version.
fn stem(path: &Path) -> Option<&str> {
    path.file_name()?.to_str()?.split('.').next()
}
