//! Finds the library that made a handle, among those that the process has already loaded.

use std::ffi::c_void;
use std::path::{Path, PathBuf};

use crate::library::Library;
use crate::linker::{Loaded, own_exports};
use crate::{Settings, System, candidates, loaded_objects};

/// Every OpenCL library defines one of these, and other libraries do not.
const ENTRY_POINTS: [&str; 3] = [
    "clGetPlatformIDs",
    "clGetExtensionFunctionAddress",
    "clIcdGetPlatformIDsKHR",
];

/// The loaded libraries that may have made `handle`, each as settings that lead to it alone. Try
/// them in order, and stop at the first that knows the handle.
///
/// 1. Drivers with plain exports come first, because their handles must not be dereferenced.
/// 2. Then comes the ICD whose dispatch table the handle points to.
/// 3. Libraries with the name of the system's OpenCL library come last. One may be a phone's
///    driver. It may also be a loader that the program has not called, and that would open every
///    registered driver.
///
/// # Safety
/// `handle` must be a live OpenCL object for as long as the result is used.
pub unsafe fn possible_owners(handle: *mut c_void) -> impl Iterator<Item = Settings> {
    let system_names = candidates::for_os(&System::default().os).system;
    let (mut plain, mut icds, mut system) = (Vec::new(), Vec::new(), Vec::new());
    // The first object is the program.
    for path in loaded_objects().into_iter().skip(1).map(|it| it.path) {
        let name = PathBuf::from(path.file_name().unwrap_or_default());
        let rank = system_names.iter().position(|it| is_named(&name, it));
        match (own_exports(&path, &ENTRY_POINTS), rank) {
            (Some(1..), Some(rank)) => system.push((rank, path)),
            // Android lets a program open a vendor's library only by its bare name.
            (None, Some(rank)) => system.push((rank, name)),
            (Some(1..), None) => match Loaded::open(&path).and_then(Library::new) {
                Ok(library) if library.is_icd() => icds.push((library, path)),
                Ok(_) => plain.push(path),
                Err(_) => {}
            },
            _ => {}
        }
    }
    system.sort_by_key(|&(rank, _)| rank);

    let by_exports = |path| Settings {
        drivers: vec![path],
        ..Settings::default()
    };
    // SAFETY: the handle is live, and no driver with plain exports has claimed it.
    let icds = (icds.into_iter()).filter(move |(icd, _)| unsafe { icd.dispatches(handle) });
    let icds = icds.map(|(_, path)| Settings {
        icd_vendors: Some(path),
        ..Settings::default()
    });
    let system = system.into_iter().map(move |(_, path)| by_exports(path));
    plain.into_iter().map(by_exports).chain(icds).chain(system)
}

/// Whether a file has this library's name, with any ending. Python's wheels add a hash to it.
fn is_named(file: &Path, library: &str) -> bool {
    let stem = library.split('.').next().unwrap_or(library);
    file.to_string_lossy().starts_with(stem)
}
