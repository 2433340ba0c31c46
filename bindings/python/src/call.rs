//! How every call enters the library, and what becomes of its objects after `fork`.

use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::sync::atomic::{AtomicBool, Ordering};

use anycl::ErrorKind;
use pyo3::exceptions::{PyMemoryError, PyOSError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;

pyo3::create_exception!(
    anycl,
    Error,
    PyRuntimeError,
    "A device is missing, cannot do what was asked, or has failed."
);

static ABANDONED: AtomicBool = AtomicBool::new(false);

/// Refuses all later calls, and releases no more objects. After `fork`, the threads that either
/// would wait for are gone.
#[pyfunction]
pub fn abandon() {
    ABANDONED.store(true, Ordering::Relaxed);
}

/// Fails if this process may not use the library.
#[pyfunction]
pub fn check_process() -> PyResult<()> {
    match ABANDONED.load(Ordering::Relaxed) {
        false => Ok(()),
        true => Err(Error::new_err(
            "this process was forked from one that had used anycl, and a device does not survive \
             a fork: fork before the first use, or start processes with multiprocessing's \"spawn\"",
        )),
    }
}

/// Runs `work` without the GIL, and then gives Python what it logged.
pub fn call<T: Send>(
    py: Python<'_>,
    work: impl FnOnce() -> anycl::Result<T> + Send,
) -> PyResult<T> {
    check_process()?;
    let result = py.detach(work);
    crate::log::deliver(py)?;
    result.map_err(exception)
}

/// The exception that Python's own functions raise for a fault of this kind.
pub fn exception(error: anycl::Error) -> PyErr {
    let message = error.to_string();
    match error.kind() {
        ErrorKind::InvalidArgument => PyValueError::new_err(message),
        ErrorKind::OutOfMemory => PyMemoryError::new_err(message),
        ErrorKind::File => PyOSError::new_err(message),
        _ => Error::new_err(message),
    }
}

/// One of the library's objects, which is leaked once the library is [abandoned](abandon).
pub struct Held<T>(ManuallyDrop<T>);

impl<T> From<T> for Held<T> {
    fn from(value: T) -> Self {
        Self(ManuallyDrop::new(value))
    }
}

impl<T> Deref for Held<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> Drop for Held<T> {
    fn drop(&mut self) {
        if !ABANDONED.load(Ordering::Relaxed) {
            // SAFETY: nothing uses the value after this.
            unsafe { ManuallyDrop::drop(&mut self.0) };
        }
    }
}
