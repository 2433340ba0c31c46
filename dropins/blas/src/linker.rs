//! Finds other libraries' symbols, wherever they were loaded.

use std::ffi::{CStr, CString, c_void};
use std::mem::{MaybeUninit, transmute};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::{self, NonNull};

use anycl_driver::{LoadedObject, loaded_objects};

use crate::binding::next_dlclose;

const MARKER: &CStr = c"anycl_blas_drop_in";

type Address = NonNull<c_void>;

/// The function to which the linker would have bound a call of `name` from the library with this
/// index in `objects`, were it not for this library.
///
/// The linker looks among the program's own libraries, and then among those of the module for which
/// the caller was loaded.
pub fn bound(name: &CStr, caller: Option<usize>, objects: &[LoadedObject]) -> Option<Address> {
    let global = foreign(libc::RTLD_NEXT, name);
    let private = caller.and_then(|caller| in_library(&module(caller, objects).path, name));
    let found = match (global, private) {
        (Some(global), _) if came_with_program(global, objects) => Some(global),
        (Some(global), Some(private)) if global != private => {
            // A library that became global after the caller was loaded came too late to be bound. It
            // was loaded later, or its integers are too wide for the caller to have worked with it.
            let is_too_late = index_of(global.addr().get(), objects) > caller
                || (has_wide_integers(global) && !has_wide_integers(private));
            Some(if is_too_late { private } else { global })
        }
        (_, Some(private)) => Some(private),
        // The caller is linked to no BLAS: it was given a pointer, or reached us by a tail call. A BLAS
        // with 32-bit integers is the safer guess, since it also reads small 64-bit ones rightly.
        (global, None) => {
            let all = objects.iter().filter_map(|it| in_library(&it.path, name));
            let mut all = global.into_iter().chain(all).peekable();
            let first = all.peek().copied();
            all.find(|&it| !has_wide_integers(it)).or(first)
        }
    };
    found.inspect(|&function| keep_loaded(function));
    forget_errors();
    found
}

/// The index of the object that holds an address.
pub fn index_of(address: usize, objects: &[LoadedObject]) -> Option<usize> {
    objects.iter().position(|it| it.span.contains(&address))
}

/// Whether a function was loaded before the program started. Preloaded libraries come before the
/// last one that the program is linked to.
fn came_with_program(function: Address, objects: &[LoadedObject]) -> bool {
    let is_programs = |library| ptr::eq(module(library, objects), &objects[0]);
    index_of(function.addr().get(), objects).is_some_and(|at| (at..objects.len()).any(is_programs))
}

/// The program or the `dlopen`ed module for whose sake a library was loaded.
fn module(mut library: usize, objects: &[LoadedObject]) -> &LoadedObject {
    loop {
        let name = objects[library].path.file_name();
        let needs_it = |it: &LoadedObject| it.needed.iter().any(|it| it.file_name() == name);
        match objects[..library].iter().position(needs_it) {
            Some(parent) => library = parent,
            None => return &objects[library],
        }
    }
}

/// Whether the BLAS that holds a function has 64-bit integers. No BLAS tells, so it is asked to copy
/// a count of numbers that is 1 in its low half, and negative as a whole.
pub fn has_wide_integers(function: Address) -> bool {
    type Dcopy = unsafe extern "C" fn(&i64, &f64, &i64, &mut f64, &i64);
    let copy =
        home(function).and_then(|(path, _)| with_library(&path, |blas| lookup(blas, c"dcopy_")));
    forget_errors();
    let Some(copy) = copy.filter(|_| cfg!(target_endian = "little")) else {
        return false;
    };
    let mut copied = 0.0;
    // SAFETY: this is `dcopy`'s signature, and it copies one number or none.
    unsafe { transmute::<Address, Dcopy>(copy)(&(-1 << 32 | 1), &1.0, &1, &mut copied, &1) };
    copied == 0.0
}

/// A symbol as the program sees it, or else as a privately loaded library does.
pub fn anywhere(name: &CStr) -> Option<Address> {
    let found = foreign(libc::RTLD_DEFAULT, name)
        .or_else(|| (loaded_objects().iter()).find_map(|it| in_library(&it.path, name)));
    forget_errors();
    found
}

/// A failed search is not the program's error to read.
fn forget_errors() {
    // SAFETY: it takes no argument.
    unsafe { libc::dlerror() };
}

/// A symbol in a loaded library, or in those that it is linked to.
fn in_library(path: &Path, name: &CStr) -> Option<Address> {
    let path = CString::new(path.as_os_str().as_bytes()).ok()?;
    with_library(&path, |library| foreign(library, name))
}

/// A symbol in `scope`, unless it is this library's.
fn foreign(scope: *mut c_void, name: &CStr) -> Option<Address> {
    lookup(scope, name).filter(|&address| !is_ours(address))
}

fn lookup(scope: *mut c_void, name: &CStr) -> Option<Address> {
    // SAFETY: the scope is an open handle, or one of the two that stand for many.
    NonNull::new(unsafe { libc::dlsym(scope, name.as_ptr()) })
}

/// A new handle of a library that is already loaded.
fn open_again(path: &CStr) -> Option<Address> {
    // SAFETY: this loads nothing, so it runs no code.
    NonNull::new(unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) })
}

fn with_library<T>(path: &CStr, look: impl FnOnce(*mut c_void) -> Option<T>) -> Option<T> {
    let handle = open_again(path)?.as_ptr();
    let found = look(handle);
    // SAFETY: the handle is open, and is not used again.
    unsafe { next_dlclose(handle) };
    found
}

/// Keeps a BLAS from being unloaded, since the linker does not know that we call it.
fn keep_loaded(function: Address) {
    home(function).and_then(|(path, _)| open_again(&path));
}

/// The path and the start of the library that holds an address.
fn home(address: Address) -> Option<(CString, *mut c_void)> {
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
fn is_ours(address: Address) -> bool {
    let Some((path, start)) = home(address) else {
        return false;
    };
    let is_own = |marker| home(marker).is_some_and(|(_, its_start)| its_start == start);
    let marked = with_library(&path, |handle| {
        Some(lookup(handle, MARKER).is_some_and(is_own))
    });
    marked == Some(true)
}
