//! C arguments as Rust values, and Rust values as answers to queries.

use std::ffi::CStr;
use std::slice;

use anycl_driver::types::*;
use anycl_driver::{Api, Handle, Version, sys};

use crate::Result;

/// An array, which must be null exactly when it is empty.
///
/// # Safety
/// `items` must be null, or hold `count` values for as long as the result is used.
pub unsafe fn array<'a, T>(items: *const T, count: u32, otherwise: Status) -> Result<&'a [T]> {
    match (items.is_null(), count) {
        (true, 0) => Ok(&[]),
        // SAFETY: the caller's promise.
        (false, 1..) => Ok(unsafe { slice::from_raw_parts(items, count as usize) }),
        _ => Err(otherwise),
    }
}

/// A list of names and values, with the zero that ends it; empty for null.
///
/// # Safety
/// `list` must be null, or such a list for as long as the result is used.
pub unsafe fn property_list<'a, T: Default + PartialEq>(list: *const T) -> &'a [T] {
    if list.is_null() {
        return &[];
    }
    let mut length = 0;
    // SAFETY: the caller's promise.
    unsafe {
        while *list.add(length) != T::default() {
            length += 2;
        }
        slice::from_raw_parts(list, length + 1)
    }
}

/// A copy of a string; empty for null.
///
/// # Safety
/// `text` must be null or a C string.
pub unsafe fn text(text: *const c_char) -> String {
    match text.is_null() {
        true => String::new(),
        // SAFETY: the caller's promise.
        false => unsafe { CStr::from_ptr(text) }
            .to_string_lossy()
            .into_owned(),
    }
}

/// A program's callback, with its own pointer.
pub struct Notice<H> {
    function: unsafe extern "system" fn(H, *mut c_void),
    data: *mut c_void,
}

// SAFETY: OpenCL may call a callback on any thread.
unsafe impl<H> Send for Notice<H> {}

impl<H> Notice<H> {
    /// `None` if there is no callback, in which case there must be no pointer either.
    ///
    /// # Safety
    /// It must be sound to call `function` once, with the object that it is meant for and `data`.
    pub unsafe fn new(function: Callback<H>, data: *mut c_void) -> Result<Option<Self>> {
        match function {
            Some(function) => Ok(Some(Self { function, data })),
            None if data.is_null() => Ok(None),
            None => Err(Status::INVALID_VALUE),
        }
    }

    pub fn give(self, object: H) {
        // SAFETY: the promise made to `new`.
        unsafe { (self.function)(object, self.data) }
    }
}

/// Where a program wants the answer to a query.
#[derive(Clone, Copy)]
pub struct Query {
    size: usize,
    value: *mut c_void,
    size_out: *mut usize,
}

impl Query {
    /// # Safety
    /// Each pointer must be null or valid for writes, `value` for `size` bytes.
    pub unsafe fn new(size: usize, value: *mut c_void, size_out: *mut usize) -> Self {
        Self {
            size,
            value,
            size_out,
        }
    }

    /// Leaves the answer to the driver.
    ///
    /// # Safety
    /// `object` must be one of `api`'s, and the destination must suit `name`.
    #[inline]
    pub unsafe fn pass(self, api: &Api, object: impl Handle, name: u32) -> Result {
        // SAFETY: the caller's promise, and the one made to `new`.
        unsafe { object.query(api, name, self.size, self.value, self.size_out) }.check()
    }

    pub fn list<T: Copy>(self, items: &[T]) -> Result {
        let size = size_of_val(items);
        if !self.value.is_null() {
            if self.size < size {
                return Err(Status::INVALID_VALUE);
            }
            // SAFETY: there is room for `size` bytes.
            unsafe { (self.value.cast::<u8>()).copy_from(items.as_ptr().cast(), size) };
        }
        if !self.size_out.is_null() {
            // SAFETY: the promise made to `new`.
            unsafe { self.size_out.write(size) };
        }
        Ok(())
    }

    pub fn scalar<T: Copy>(self, value: T) -> Result {
        self.list(&[value])
    }

    pub fn text(self, text: &str) -> Result {
        self.list(&[text.as_bytes(), &[0]].concat())
    }

    /// Copies each of `contents` to its own buffer, from those that the destination lists.
    ///
    /// # Safety
    /// Each must be null or have room.
    pub unsafe fn buffers(self, contents: &[Vec<u8>]) -> Result {
        let mut buffers = vec![std::ptr::null_mut::<u8>(); contents.len()];
        if !self.value.is_null() && self.size >= size_of_val(&buffers[..]) {
            // SAFETY: the destination holds that many pointers.
            unsafe {
                buffers
                    .as_mut_ptr()
                    .copy_from(self.value.cast(), contents.len())
            };
        }
        for (buffer, bytes) in buffers.iter().zip(contents).filter(|(it, _)| !it.is_null()) {
            // SAFETY: the caller's promise.
            unsafe { buffer.copy_from(bytes.as_ptr(), bytes.len()) };
        }
        self.list(&buffers)
    }

    /// Answers with an array of `cl_name_version`.
    pub fn named<'a>(self, items: impl IntoIterator<Item = (&'a str, Version)>) -> Result {
        let mut bytes = Vec::new();
        for (name, version) in items {
            bytes.extend(numeric(version).to_ne_bytes());
            let end = bytes.len() + sys::CL_NAME_VERSION_MAX_NAME_SIZE;
            bytes.extend(name.bytes().take(sys::CL_NAME_VERSION_MAX_NAME_SIZE - 1));
            bytes.resize(end, 0);
        }
        self.list(&bytes)
    }
}

/// A `cl_version`.
pub fn numeric(version: Version) -> u32 {
    sys::make_version(version.major, version.minor, 0)
}
