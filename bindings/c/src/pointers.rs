//! Checks the caller's pointers, and makes those that it is given.

use std::ffi::{CStr, CString, c_char};
use std::mem::MaybeUninit;
use std::path::Path;
use std::{ptr, slice};

use anycl::{Error, Result};

use crate::status::edge;

// The functions that read a pointer need it to be null, or valid for the rest of the call.

fn check<T>(first: *const T, count: usize, name: &str) -> Result<()> {
    let fault = match () {
        () if first.is_null() => "is null",
        () if !first.is_aligned() => "is not aligned",
        () if count > isize::MAX as usize / size_of::<T>() => "cannot be so long",
        () => return Ok(()),
    };
    Err(Error::invalid(format!("`{name}` {fault}")))
}

/// An empty list may be null.
pub unsafe fn list<'a, T>(first: *const T, count: usize, name: &str) -> Result<&'a [T]> {
    if count == 0 {
        return Ok(&[]);
    }
    // SAFETY: it passed the check, and the rest is the caller's promise.
    check(first, count, name).map(|()| unsafe { slice::from_raw_parts(first, count) })
}

pub unsafe fn one<'a, T>(pointer: *const T, name: &str) -> Result<&'a T> {
    // SAFETY: as the caller promises.
    Ok(&unsafe { list(pointer, 1, name) }?[0])
}

/// Places for results, which the caller need not have initialised.
pub unsafe fn places<'a, T>(
    first: *mut T,
    count: usize,
    name: &str,
) -> Result<&'a mut [MaybeUninit<T>]> {
    if count == 0 {
        return Ok(&mut []);
    }
    // SAFETY: it passed the check, and the rest is the caller's promise.
    check(first, count, name).map(|()| unsafe { slice::from_raw_parts_mut(first.cast(), count) })
}

pub unsafe fn place<'a, T>(pointer: *mut T, name: &str) -> Result<&'a mut MaybeUninit<T>> {
    // SAFETY: as the caller promises.
    Ok(&mut unsafe { places(pointer, 1, name) }?[0])
}

/// Stores a new handle in `result`, or null if `make` fails.
pub unsafe fn create<T>(result: *mut *mut T, make: impl FnOnce() -> Result<T>) -> Result<()> {
    // SAFETY: as the caller promises.
    check(result, 1, "result").map(|()| unsafe { result.write(ptr::null_mut()) })?;
    // SAFETY: the same.
    make().map(|value| unsafe { result.write(Box::into_raw(Box::new(value))) })
}

/// Frees a handle that [`create`] made, unless it is null.
pub unsafe fn free<T>(handle: *mut T) {
    if !handle.is_null() {
        edge(|| {
            // SAFETY: as the caller promises.
            drop(unsafe { Box::from_raw(handle) });
            Ok(())
        });
    }
}

/// Lends a list to the caller.
pub unsafe fn lend<T>(items: &[T], result: *mut *const T, count: *mut usize) -> Result<()> {
    // SAFETY: as the caller promises.
    let (result, count) = unsafe { (place(result, "result")?, place(count, "count")?) };
    result.write(items.as_ptr());
    count.write(items.len());
    Ok(())
}

/// Null counts as empty.
unsafe fn c_str<'a>(text: *const c_char) -> &'a CStr {
    match text.is_null() {
        true => c"",
        // SAFETY: as the caller promises.
        false => unsafe { CStr::from_ptr(text) },
    }
}

pub unsafe fn text<'a>(text: *const c_char) -> Result<&'a str> {
    // SAFETY: as the caller promises.
    let text = unsafe { c_str(text) };
    (text.to_str()).map_err(|_| Error::invalid(format!("{text:?} is not UTF-8")))
}

pub unsafe fn path<'a>(path: *const c_char) -> Result<&'a Path> {
    #[cfg(unix)]
    {
        use std::{ffi::OsStr, os::unix::ffi::OsStrExt};
        // SAFETY: as the caller promises.
        Ok(OsStr::from_bytes(unsafe { c_str(path) }.to_bytes()).as_ref())
    }
    #[cfg(not(unix))]
    {
        // SAFETY: as the caller promises.
        unsafe { text(path) }.map(Path::new)
    }
}

pub fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}

/// Owns the strings and lists that a handle's descriptions point to.
#[derive(Default)]
pub struct Storage(Vec<Box<dyn Send + Sync>>);

impl Storage {
    pub fn list<T: Send + Sync + 'static>(&mut self, items: Vec<T>) -> *const T {
        let first = items.as_ptr();
        self.0.push(Box::new(items));
        first
    }

    pub fn text(&mut self, text: &str) -> *const c_char {
        self.list(c_string(text).into_bytes_with_nul()).cast()
    }
}
