//! The dynamic linker.

use std::error::Error;
use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::path::Path;
use std::ptr::NonNull;

use crate::Failure;

/// A shared object that stays loaded for the rest of the process.
pub(crate) struct Loaded(ManuallyDrop<libloading::Library>);

impl Loaded {
    pub fn open(path: &Path) -> Result<Self, Failure> {
        // SAFETY: this runs the library's initialisers. It is the system's OpenCL library or one
        // that the user configured, which is trusted as any linked library would be.
        match unsafe { libloading::Library::new(path) } {
            Ok(library) => Ok(Self(ManuallyDrop::new(library))),
            // On Windows the system's words are the error's source.
            Err(error) => Err(Failure::NotLoaded(
                error
                    .source()
                    .map_or_else(|| error.to_string(), ToString::to_string),
            )),
        }
    }

    /// An export of this object or, on Unix, of one that it links to.
    pub fn export(&self, name: &str) -> Option<NonNull<c_void>> {
        // SAFETY: the symbol is read as a bare address, which suits any symbol.
        let symbol = unsafe { self.0.get::<*mut c_void>(name.as_bytes()) };
        NonNull::new(*symbol.ok()?)
    }
}

#[cfg(unix)]
impl Loaded {
    /// Opens `path` in the namespace of Android's vendor libraries. `self` is `libvndksupport.so`.
    pub fn open_as_vendor(&self, path: &Path) -> Result<Self, Failure> {
        use std::ffi::{CStr, CString, c_char, c_int};
        use std::os::unix::ffi::OsStrExt;

        const LOAD: &str = "android_load_sphal_library";
        type Load = unsafe extern "C" fn(*const c_char, c_int) -> *mut c_void;

        let load = self
            .export(LOAD)
            .ok_or_else(|| Failure::MissingFunction(LOAD.into()))?;
        let path = CString::new(path.as_os_str().as_bytes())
            .map_err(|error| Failure::NotLoaded(error.to_string()))?;
        // SAFETY: the export has this signature. The library is trusted as in `open`.
        let handle = unsafe {
            let load = std::mem::transmute::<NonNull<c_void>, Load>(load);
            load(path.as_ptr(), libc::RTLD_NOW | libc::RTLD_LOCAL)
        };
        if handle.is_null() {
            // SAFETY: `dlerror` gives null, or a C string that lasts until this thread's next call.
            let why = unsafe { libc::dlerror().as_ref().map(|text| CStr::from_ptr(text)) };
            // The function may have taken the linker's words for its own log.
            let why = why.unwrap_or(c"not found there").to_string_lossy();
            return Err(Failure::NotLoaded(why.into()));
        }
        // SAFETY: the handle comes from the dynamic linker, and is never closed.
        let library = unsafe { libloading::os::unix::Library::from_raw(handle) };
        Ok(Self(ManuallyDrop::new(library.into())))
    }
}

#[cfg(not(unix))]
impl Loaded {
    pub fn open_as_vendor(&self, _: &Path) -> Result<Self, Failure> {
        Err(Failure::NotLoaded("there is no such namespace".into()))
    }
}

/// Whether two exports that one [`Loaded`] gave are defined by the same object.
#[cfg(unix)]
pub(crate) fn same_object(a: NonNull<c_void>, b: NonNull<c_void>) -> bool {
    let base = |address: NonNull<c_void>| {
        let mut info = std::mem::MaybeUninit::<libc::Dl_info>::zeroed();
        // SAFETY: `dladdr` takes any address, and `info` is valid even if it stays zero.
        unsafe {
            libc::dladdr(address.as_ptr(), info.as_mut_ptr());
            info.assume_init().dli_fbase
        }
    };
    base(a) == base(b)
}

/// A look-up never leaves its own library here.
#[cfg(not(unix))]
pub(crate) fn same_object(_: NonNull<c_void>, _: NonNull<c_void>) -> bool {
    true
}

/// How many of `names` a loaded object defines itself, or `None` if it cannot be opened by this
/// path. Nothing is loaded, and the program can still unload the object.
#[cfg(any(target_os = "linux", target_os = "android"))]
pub(crate) fn own_exports(path: &Path, names: &[&str]) -> Option<usize> {
    use std::ffi::CStr;
    use std::os::unix::ffi::OsStrExt;

    use libloading::os::unix::Library;

    // SAFETY: an object that is already loaded runs no initialiser.
    let object = unsafe { Library::open(Some(path), libc::RTLD_LAZY | libc::RTLD_NOLOAD) }.ok()?;
    // SAFETY: the symbol is read as a bare address. `dladdr` takes any address, and gives null or
    // a C string that lasts while the object is open.
    let is_own = |name: &&&str| unsafe {
        let mut info = std::mem::zeroed::<libc::Dl_info>();
        (object.get::<*mut c_void>(name.as_bytes())).is_ok_and(|address| {
            libc::dladdr(*address, &mut info) != 0
                && !info.dli_fname.is_null()
                && CStr::from_ptr(info.dli_fname).to_bytes() == path.as_os_str().as_bytes()
        })
    };
    Some(names.iter().filter(is_own).count())
}

/// The drop-ins that need this are not built for other systems.
#[cfg(not(any(target_os = "linux", target_os = "android")))]
pub(crate) fn own_exports(_: &Path, _: &[&str]) -> Option<usize> {
    None
}
