//! The exported functions. Each has the contract that its header states.

#![allow(non_snake_case)]

use std::ffi::{c_char, c_int};

use crate::arguments::{Handle, Library};
use crate::call::{self, Routine};
use crate::session;
use crate::status::{Result, Status};

// Every block in it rests on the caller's keeping the function's contract.
#[allow(unused_variables, clippy::all, clippy::undocumented_unsafe_blocks)]
mod generated {
    use std::ffi::{c_int, c_void};

    use anycl_core::{Complex32, Complex64};
    use half::f16;

    use super::{accept, clblas, clblast, clear_cache, temp_size};
    use crate::arguments::*;
    use crate::routines;
    use crate::status::Status;

    include!(concat!(env!("OUT_DIR"), "/exports.rs"));
}

/// # Safety
/// As for [`call::run`].
unsafe fn clblast(queue: *mut Handle, event: *mut Handle, name: &str, routine: Routine) -> c_int {
    // SAFETY: the caller's promise.
    let run = || unsafe { call::run(Library::Clblast, queue, &[], event, routine) };
    call::status(name, &run).0
}

/// GEMM keeps scratch memory of its own, so it asks for none.
///
/// # Safety
/// Each pointer must be null or valid.
unsafe fn temp_size(queue: *mut Handle, size: *mut usize) -> c_int {
    // SAFETY: the caller's promise.
    match unsafe { (queue.as_ref().filter(|it| !it.is_null()), size.as_mut()) } {
        (None, _) => Status::InvalidCommandQueue.0,
        (_, None) => Status::InvalidValue.0,
        (_, Some(size)) => {
            *size = 0;
            Status::Success.0
        }
    }
}

fn clear_cache() -> c_int {
    let close = || {
        session::close_all();
        Ok(())
    };
    call::status("ClearCache", &close).0
}

/// The answer to a request about CLBlast's own kernels, which are not here.
fn accept(device: Handle) -> c_int {
    match device.is_null() {
        true => Status::InvalidDevice.0,
        false => Status::Success.0,
    }
}

#[unsafe(no_mangle)]
extern "C" fn CLBlastClearCache() -> c_int {
    clear_cache()
}

#[unsafe(no_mangle)]
extern "C" fn CLBlastFillCache(device: Handle) -> c_int {
    accept(device)
}

#[unsafe(no_mangle)]
extern "C" fn CLBlastOverrideParameters(
    device: Handle,
    _kernel: *const c_char,
    _precision: c_int,
    _count: usize,
    _names: *const *const c_char,
    _values: *const usize,
) -> c_int {
    accept(device)
}

/// # Safety
/// As for [`call::run`], and each array must be null or as long as its count.
unsafe fn clblas(
    queue_count: u32,
    queues: *mut Handle,
    wait_count: u32,
    wait: *const Handle,
    events: *mut Handle,
    name: &str,
    routine: Routine,
) -> c_int {
    let run = || -> Result {
        if queue_count == 0 || queues.is_null() {
            return Err(Status::InvalidValue.because("there is no queue"));
        }
        let wait = match wait_count {
            0 => &[],
            _ if wait.is_null() => return Err(Status::InvalidEventWaitList),
            // SAFETY: the caller's promise.
            count => unsafe { std::slice::from_raw_parts(wait, count as usize) },
        };
        // SAFETY: the caller's promise.
        unsafe { call::run(Library::Clblas, queues, wait, events, routine) }
    };
    call::status(name, &run).in_clblas().0
}

/// There is nothing to set up, and some programs never call this.
#[unsafe(no_mangle)]
extern "C" fn clblasSetup() -> c_int {
    Status::Success.0
}

#[unsafe(no_mangle)]
extern "C" fn clblasTeardown() {
    clear_cache();
}

#[unsafe(no_mangle)]
unsafe extern "C" fn clblasGetVersion(major: *mut u32, minor: *mut u32, patch: *mut u32) -> c_int {
    for (place, number) in [(major, 2), (minor, 12), (patch, 0)] {
        // SAFETY: the caller passes null or a place for the number.
        if let Some(place) = unsafe { place.as_mut() } {
            *place = number;
        }
    }
    Status::Success.0
}
