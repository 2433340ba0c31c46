//! Finds other libraries' symbols, wherever they were loaded.

use std::ffi::{CStr, CString, c_int, c_void};
use std::mem::{MaybeUninit, transmute};
use std::ptr::{NonNull, dangling_mut, null_mut};
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering};

const MARKER: &CStr = c"anycl_blas_drop_in";

/// The function that a program would have called without this library.
pub struct Next {
    name: &'static CStr,
    /// Null before the search, and dangling if it found nothing. A library's own BLAS is loaded
    /// before it calls, so one search is enough.
    address: AtomicPtr<c_void>,
    /// Whether its integers have 64 bits. It is set before `address`.
    wide: AtomicBool,
}

impl Next {
    /// `name` ends in a NUL.
    pub const fn new(name: &'static str) -> Self {
        let Ok(name) = CStr::from_bytes_with_nul(name.as_bytes()) else {
            panic!("a name has one NUL");
        };
        Self {
            name,
            address: AtomicPtr::new(null_mut()),
            wide: AtomicBool::new(false),
        }
    }

    pub fn get(&self) -> Option<NonNull<c_void>> {
        let mut address = self.address.load(Ordering::Acquire);
        if address.is_null() {
            let found = find(libc::RTLD_NEXT, self.name);
            (self.wide).store(found.is_some_and(has_wide_integers), Ordering::Relaxed);
            address = found.map_or(dangling_mut(), NonNull::as_ptr);
            self.address.store(address, Ordering::Release);
        }
        NonNull::new(address).filter(|address| address.as_ptr() != dangling_mut())
    }

    /// Whether there is such a function and it takes 64-bit integers, which the program then passes.
    pub fn is_wide(&self) -> bool {
        self.get().is_some() && self.wide.load(Ordering::Relaxed)
    }
}

/// Whether the BLAS that holds a function has 64-bit integers. No BLAS tells, so it is asked to copy
/// a count of numbers that is 1 in its low half, and negative as a whole.
#[cold]
fn has_wide_integers(function: NonNull<c_void>) -> bool {
    type Dcopy = unsafe extern "C" fn(&i64, &f64, &i64, &mut f64, &i64);
    let copy =
        home(function).and_then(|(path, _)| with_library(&path, |blas| lookup(blas, c"dcopy_")));
    // SAFETY: as in `find`.
    unsafe { libc::dlerror() };
    let Some(copy) = copy.filter(|_| cfg!(target_endian = "little")) else {
        return false;
    };
    let mut copied = 0.0;
    // SAFETY: this is `dcopy`'s signature, and it copies one number or none.
    unsafe {
        transmute::<NonNull<c_void>, Dcopy>(copy)(&(-1 << 32 | 1), &1.0, &1, &mut copied, &1)
    };
    copied == 0.0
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

/// The path and the start of the library that holds an address.
fn home(address: NonNull<c_void>) -> Option<(CString, *mut c_void)> {
    let mut info = MaybeUninit::uninit();
    // SAFETY: the call fills `info` unless it returns 0. A name is a C string that lives as long as
    // its library.
    unsafe {
        let found = libc::dladdr(address.as_ptr(), info.as_mut_ptr()) != 0;
        let library = found.then(|| info.assume_init())?;
        let is_named = !library.dli_fname.is_null();
        is_named.then(|| (CStr::from_ptr(library.dli_fname).into(), library.dli_fbase))
    }
}

/// Whether an address is in this library or in a copy of it, which would hand the call back.
fn is_ours(address: NonNull<c_void>) -> bool {
    let Some((path, start)) = home(address) else {
        return false;
    };
    let is_own = |marker| home(marker).is_some_and(|(_, its_start)| its_start == start);
    let marked = with_library(&path, |handle| {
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
