//! Finds other libraries' symbols, wherever they were loaded.

use std::ffi::{CStr, CString, c_int, c_void};
use std::mem::MaybeUninit;
use std::ptr::{NonNull, dangling_mut, null_mut};
use std::sync::atomic::{AtomicPtr, Ordering};

const MARKER: &CStr = c"anycl_blas_drop_in";

/// The function that a program would have called without this library.
pub struct Next {
    name: &'static CStr,
    /// Null before the search, and dangling if it found nothing. A library's own BLAS is loaded
    /// before it calls, so one search is enough.
    address: AtomicPtr<c_void>,
}

impl Next {
    /// `name` ends in a NUL.
    pub const fn new(name: &'static str) -> Self {
        let Ok(name) = CStr::from_bytes_with_nul(name.as_bytes()) else {
            panic!("a name has one NUL");
        };
        let address = AtomicPtr::new(null_mut());
        Self { name, address }
    }

    pub fn get(&self) -> Option<NonNull<c_void>> {
        let mut address = self.address.load(Ordering::Acquire);
        if address.is_null() {
            address = find(libc::RTLD_NEXT, self.name).map_or(dangling_mut(), NonNull::as_ptr);
            self.address.store(address, Ordering::Release);
        }
        NonNull::new(address).filter(|address| address.as_ptr() != dangling_mut())
    }
}

/// A symbol as the program sees it, or else as a privately loaded library does.
pub fn anywhere(name: &CStr) -> Option<NonNull<c_void>> {
    find(libc::RTLD_DEFAULT, name)
}

/// A symbol outside this library: in `scope`, or else in the first loaded library that has it.
#[cold]
fn find(scope: *mut c_void, name: &CStr) -> Option<NonNull<c_void>> {
    let foreign = |scope| lookup(scope, name).filter(|&address| !is_ours(address));
    let found =
        foreign(scope).or_else(|| (loaded().iter()).find_map(|path| with_library(path, foreign)));
    // SAFETY: it takes no argument. A failed search is not the program's error to read.
    unsafe { libc::dlerror() };
    found
}

fn lookup(scope: *mut c_void, name: &CStr) -> Option<NonNull<c_void>> {
    // SAFETY: the scope is an open handle, or one of the two that stand for many.
    NonNull::new(unsafe { libc::dlsym(scope, name.as_ptr()) })
}

/// Gives `look` a handle of a library that is already loaded.
fn with_library<T>(path: &CStr, look: impl FnOnce(*mut c_void) -> Option<T>) -> Option<T> {
    // SAFETY: this loads nothing, so it runs no code.
    let handle = unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) };
    let found = look(NonNull::new(handle)?.as_ptr());
    // Otherwise the handle stays open, so that what was found is never unloaded.
    if found.is_none() {
        // SAFETY: the handle is open, and nothing of it is kept.
        unsafe { libc::dlclose(handle) };
    }
    found
}

/// The library that holds an address.
fn home(address: NonNull<c_void>) -> Option<libc::Dl_info> {
    let mut info = MaybeUninit::uninit();
    // SAFETY: the call fills `info` unless it returns 0.
    unsafe { (libc::dladdr(address.as_ptr(), info.as_mut_ptr()) != 0).then(|| info.assume_init()) }
}

/// Whether an address is in this library or in a copy of it, which would hand the call back.
fn is_ours(address: NonNull<c_void>) -> bool {
    let Some(library) = home(address).filter(|library| !library.dli_fname.is_null()) else {
        return false;
    };
    // SAFETY: the name is a C string that lives as long as its library.
    let path = unsafe { CStr::from_ptr(library.dli_fname) };
    let is_own = |marker| home(marker).is_some_and(|of| of.dli_fbase == library.dli_fbase);
    let marked = with_library(path, |handle| {
        Some(lookup(handle, MARKER).is_some_and(is_own))
    });
    marked == Some(true)
}

/// The paths of the loaded libraries, in the order of their loading.
fn loaded() -> Vec<CString> {
    unsafe extern "C" fn note(
        info: *mut libc::dl_phdr_info,
        _: usize,
        paths: *mut c_void,
    ) -> c_int {
        // SAFETY: the linker passes a library's record, and the list that it was given.
        unsafe {
            let path = (*info).dlpi_name;
            if !path.is_null() && *path != 0 {
                (*paths.cast::<Vec<CString>>()).push(CStr::from_ptr(path).into());
            }
        }
        0
    }
    let mut paths: Vec<CString> = Vec::new();
    // SAFETY: `note` takes this list.
    unsafe { libc::dl_iterate_phdr(Some(note), (&raw mut paths).cast()) };
    paths
}
