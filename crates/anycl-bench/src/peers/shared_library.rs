//! Opening a peer's shared library.

use std::ffi::c_int;

use crate::error::Result;
use crate::{Error, Shape, Transposes};

/// A library that stays loaded until the process ends, since peers leave threads and caches behind.
pub(super) struct SharedLibrary(&'static libloading::Library);

impl SharedLibrary {
    /// Opens the first of `names` that loads. A failure is reported for the first, the usual one.
    pub fn open(names: &[&str]) -> Result<Self> {
        let mut failure = None;
        for name in names {
            // SAFETY: the names are those of BLAS and CUDA libraries, whose initialisers have no
            // preconditions. Finalisers do not run early, because the library is never closed.
            match unsafe { libloading::Library::new(name) } {
                Ok(library) => return Ok(Self(Box::leak(Box::new(library)))),
                Err(error) => failure.get_or_insert(error.to_string()),
            };
        }
        Err(Error::Unavailable(failure.unwrap_or_default()))
    }

    /// # Safety
    /// `F` must be the function pointer type of the symbol.
    pub unsafe fn function<F: Copy>(&self, name: &str) -> Result<F> {
        // SAFETY: the caller vouches for the type, and the library outlives the pointer.
        let symbol = unsafe { self.0.get::<F>(name.as_bytes()) };
        symbol
            .map(|symbol| *symbol)
            .map_err(|error| Error::Unavailable(error.to_string()))
    }
}

/// All the peers return zero for success.
pub(super) fn check(call: &'static str, status: c_int) -> Result<()> {
    match status {
        0 => Ok(()),
        _ => Err(Error::Status { call, status }),
    }
}

/// CBLAS's code for row-major storage, which CLBlast shares.
pub(super) const ROW_MAJOR: c_int = 101;

/// CBLAS's code for an operand's transpose, which CLBlast shares.
pub(super) const fn transpose_code(transposed: bool) -> c_int {
    if transposed { 112 } else { 111 }
}

/// M, N, K and the leading dimensions of A and B, for libraries that take `int`.
pub(super) fn int_sizes(shape: Shape, transposes: Transposes) -> Result<[c_int; 5]> {
    let int = |size| c_int::try_from(size).map_err(|_| Error::TooLarge(shape));
    let (lda, ldb) = transposes.leading(shape);
    Ok([
        int(shape.m)?,
        int(shape.n)?,
        int(shape.k)?,
        int(lda)?,
        int(ldb)?,
    ])
}
