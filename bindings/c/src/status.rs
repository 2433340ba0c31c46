//! How a call ends.

use std::cell::RefCell;
use std::ffi::{CString, c_char};

use anycl::{ErrorKind, Result};

use crate::pointers::c_string;
use crate::{common, log};

/// How a call ended. After any but `ANYCL_OK`, `anycl_last_error` names the cause.
#[repr(C)]
pub enum anycl_status {
    ANYCL_OK = 0,
    /// A pointer is null, sizes do not agree, or a model is damaged.
    ANYCL_INVALID_ARGUMENT = 1,
    /// No device that was asked for can be used.
    ANYCL_NO_DEVICE = 2,
    /// The device or anycl cannot do what was asked.
    ANYCL_UNSUPPORTED = 3,
    /// Memory ran out, or a tensor is larger than the device allows.
    ANYCL_OUT_OF_MEMORY = 4,
    /// The driver failed. If it ended queued work, the engine refuses every later call.
    ANYCL_DRIVER = 5,
    /// A file cannot be read.
    ANYCL_FILE = 6,
    /// A bug in anycl.
    ANYCL_INTERNAL = 7,
}

thread_local! {
    static MESSAGE: RefCell<CString> = RefCell::default();
}

/// Runs the body of an exported function. No panic leaves it.
pub fn edge(body: impl FnOnce() -> Result<()>) -> anycl_status {
    use anycl_status::*;
    let started = || {
        log::start();
        body()
    };
    let (status, message) = match common::catch(started) {
        Ok(Ok(())) => return ANYCL_OK,
        Ok(Err(error)) => {
            let status = match error.kind() {
                ErrorKind::InvalidArgument => ANYCL_INVALID_ARGUMENT,
                ErrorKind::NoDevice => ANYCL_NO_DEVICE,
                ErrorKind::Unsupported => ANYCL_UNSUPPORTED,
                ErrorKind::OutOfMemory => ANYCL_OUT_OF_MEMORY,
                ErrorKind::Driver | ErrorKind::Build => ANYCL_DRIVER,
                ErrorKind::File => ANYCL_FILE,
                _ => ANYCL_INTERNAL,
            };
            (status, error.to_string())
        }
        Err(panic) => (ANYCL_INTERNAL, panic),
    };
    // In an exit handler, the thread's values may be gone.
    MESSAGE
        .try_with(|last| last.replace(c_string(&message)))
        .ok();
    status
}

/// The cause of this thread's last failure, or an empty string. It lasts until the next failure.
#[unsafe(no_mangle)]
pub extern "C" fn anycl_last_error() -> *const c_char {
    (MESSAGE.try_with(|last| last.borrow().as_ptr())).unwrap_or(c"".as_ptr())
}

/// The library's version, such as "0.1.0".
#[unsafe(no_mangle)]
pub extern "C" fn anycl_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}
