//! Where to look for drivers.

use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};

use etcetera::base_strategy::{BaseStrategy, choose_native_strategy};

use crate::journal::version_stamp;
use crate::search_path::{conda_vendors, has_loader, vendors_under};
use crate::{candidates, registration};

/// Where to look for drivers. The default searches everywhere that the system may have one.
///
/// Discovery loads the libraries that these settings name, and so runs their code.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Settings {
    /// `ANYCL_DRIVER`: libraries to open. If there are any, nothing else is searched.
    pub drivers: Vec<PathBuf>,
    /// `OCL_ICD_VENDORS`: a folder of `.icd` files, one such file, or a library. It replaces the
    /// system's folder, and neither the system's loader nor any unregistered driver is tried.
    pub icd_vendors: Option<PathBuf>,
    /// `OPENCL_VENDOR_PATH`, or else the folder of the conda environment whose loader this process
    /// uses. It replaces the system's folder in the same way, unless `icd_vendors` does.
    pub vendor_path: Option<PathBuf>,
    /// The folder of `.icd` files of `CONDA_PREFIX`, unless this process has loaded a loader, whose
    /// drivers it must share. If it gives a platform, the system's folder and loader are left out.
    pub conda_vendors: Option<PathBuf>,
    /// `OCL_ICD_DEFAULT_PLATFORM`: a place in the order in which the loader lists platforms.
    pub default_platform: Option<usize>,
    /// `OCL_ICD_FILENAMES`: ICD libraries to open ahead of the registered ones.
    pub icd_filenames: Vec<PathBuf>,
    /// `LD_LIBRARY_PATH`: where a loader that the drop-in hides may be.
    pub library_path: Vec<PathBuf>,
    /// Libraries not to load, named as in [`Attempt::path`](crate::Attempt::path), each with the
    /// reason. `ANYCL_SKIP_DRIVERS` names some.
    pub avoid: BTreeMap<String, String>,
    /// The folder in which [loads that fail](crate::FailedLoad) are recorded.
    pub journal: Option<PathBuf>,
    /// The system to search.
    pub system: System,
}

impl Settings {
    /// Reads the variables. An empty one counts as unset.
    pub fn from_env() -> Self {
        let skipped = paths("ANYCL_SKIP_DRIVERS").into_iter().map(|path| {
            let reason = "ANYCL_SKIP_DRIVERS names it";
            (path.display().to_string(), reason.to_owned())
        });
        let mut settings = Self {
            drivers: paths("ANYCL_DRIVER"),
            icd_vendors: path("OCL_ICD_VENDORS"),
            vendor_path: path("OPENCL_VENDOR_PATH"),
            conda_vendors: (path("CONDA_PREFIX").filter(|_| !has_loader()))
                .and_then(|prefix| vendors_under(&prefix)),
            default_platform: (env::var("OCL_ICD_DEFAULT_PLATFORM").ok())
                .and_then(|place| place.parse().ok()),
            icd_filenames: paths("OCL_ICD_FILENAMES"),
            library_path: paths("LD_LIBRARY_PATH"),
            avoid: skipped.collect(),
            journal: cache_folder(),
            system: System::default(),
        };
        if settings.vendor_path.is_none() {
            let loaders = settings.own_loaders();
            settings.vendor_path = loaders.iter().find_map(|loader| conda_vendors(loader));
        }
        settings
    }

    /// Text that changes when the settings do, or a driver is installed, removed or updated.
    pub fn installation_stamp(&self) -> String {
        let (mut files, folders) = self.sources();
        for folder in folders {
            files.push(folder.into());
            for file in registration::files_in(folder).unwrap_or_default() {
                files.extend(registration::library(&file).map(PathBuf::from));
                files.push(file);
            }
        }
        let stamp = |file: &PathBuf| version_stamp(self, &file.to_string_lossy());
        format!("{self:?} {:?}", Vec::from_iter(files.iter().map(stamp)))
    }

    /// The libraries and the folders that decide which drivers share the process.
    pub(crate) fn sources(&self) -> (Vec<PathBuf>, Vec<&Path>) {
        let named = [&self.icd_vendors, &self.vendor_path, &self.conda_vendors];
        let folders = named.into_iter().flatten().map(PathBuf::as_path);
        let libraries = [&self.drivers[..], &self.icd_filenames].concat();
        (libraries, folders.chain(self.vendors_folder()).collect())
    }

    /// The folder in which the system registers its ICDs, if it has one.
    pub fn vendors_folder(&self) -> Option<&'static Path> {
        candidates::for_os(&self.system.os).vendors.map(Path::new)
    }

    /// The folders in which a library with a bare name may be, in order of preference.
    pub fn library_folders(&self) -> Vec<PathBuf> {
        let usual = candidates::for_os(&self.system.os).folders.iter();
        let usual = usual.map(|folder| candidates::expand(folder).into());
        self.library_path.iter().cloned().chain(usual).collect()
    }
}

/// An operating system and its files. The default is the running one; tests make up others.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct System {
    /// A value of [`std::env::consts::OS`].
    pub os: String,
    /// A folder that stands for `/`. Its `lib` holds what the linker finds by bare name.
    pub root: Option<PathBuf>,
}

impl Default for System {
    fn default() -> Self {
        Self {
            os: env::consts::OS.to_owned(),
            root: None,
        }
    }
}

impl System {
    /// Where this system's file really is.
    pub fn file(&self, path: impl AsRef<Path>) -> PathBuf {
        let path = path.as_ref();
        match (&self.root, path.strip_prefix("/")) {
            (Some(root), Ok(inside)) => root.join(inside),
            _ => path.to_owned(),
        }
    }

    /// What to ask the dynamic linker for, to open this system's library.
    pub fn library(&self, path: &Path) -> PathBuf {
        match &self.root {
            Some(root) if is_bare(path) => root.join("lib").join(path),
            _ => self.file(path),
        }
    }
}

/// Whether `path` is a name with no folder, which the dynamic linker searches for.
pub fn is_bare(path: &Path) -> bool {
    path.parent() == Some(Path::new(""))
}

/// The folder of anycl's cache: `ANYCL_CACHE_DIR`, or else one in the user's cache folder.
pub fn cache_folder() -> Option<PathBuf> {
    path("ANYCL_CACHE_DIR")
        .or_else(|| Some(choose_native_strategy().ok()?.cache_dir().join("anycl")))
}

fn path(variable: &str) -> Option<PathBuf> {
    let value = env::var_os(variable).filter(|value| !value.is_empty());
    value.map(PathBuf::from)
}

fn paths(variable: &str) -> Vec<PathBuf> {
    env::split_paths(&env::var_os(variable).unwrap_or_default())
        .filter(|path| !path.as_os_str().is_empty())
        .collect()
}
