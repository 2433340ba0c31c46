//! The kinds of parameter that BLAS's functions have.

use std::ffi::{c_int, c_void};

use anycl_core::{Complex32, Complex64, widen};

/// A kind of parameter: its type in each interface, and how it is read.
pub trait Kind {
    type Fortran: Copy;
    type C: Copy;
    type Value;

    /// # Safety
    /// The argument must be as BLAS requires, with 64-bit integers if `wide`.
    unsafe fn fortran(argument: Self::Fortran, wide: bool) -> Self::Value;

    /// # Safety
    /// As for [`fortran`](Self::fortran).
    unsafe fn c(argument: Self::C, wide: bool) -> Self::Value;
}

macro_rules! kinds {
    ($($kind:ty => $value:ty: $fortran:ty, $read_fortran:expr; $c:ty, $read_c:expr;)*) => {$(
        #[allow(unused_unsafe, clippy::redundant_closure_call)]
        impl Kind for $kind {
            type Fortran = $fortran;
            type C = $c;
            type Value = $value;

            unsafe fn fortran(argument: $fortran, _: bool) -> $value {
                // SAFETY: a pointer that is followed is valid, as the caller promises.
                unsafe { ($read_fortran)(argument) }
            }

            unsafe fn c(argument: $c, _: bool) -> $value {
                // SAFETY: as in `fortran`.
                unsafe { ($read_c)(argument) }
            }
        }
    )*};
}

pub struct Int;
pub struct Start;
pub struct Trans;
pub struct Uplo;
pub struct Diag;
pub struct Side;

/// Fortran's letter for one of CBLAS's constants, which count from `first`; 0 if it is none.
pub fn letter(constant: c_int, first: c_int, letters: &[u8]) -> u8 {
    let at = constant.wrapping_sub(first) as usize;
    letters.get(at).copied().unwrap_or(0)
}

/// # Safety
/// `letter` must point to a byte.
unsafe fn upper(letter: *const u8) -> u8 {
    // SAFETY: as the caller promises.
    unsafe { *letter }.to_ascii_uppercase()
}

impl Kind for Int {
    type Fortran = *const c_int;
    /// An `int` is passed in a whole register or stack slot. Taking all of it lets a BLAS with 64-bit
    /// integers get its arguments back unchanged.
    type C = isize;
    type Value = isize;

    unsafe fn fortran(argument: *const c_int, wide: bool) -> isize {
        // SAFETY: the pointer is to an integer of that width, as the caller promises.
        unsafe {
            match wide {
                true => (argument.cast::<i64>().read_unaligned().try_into()).unwrap_or(-1),
                false => *argument as isize,
            }
        }
    }

    unsafe fn c(argument: isize, wide: bool) -> isize {
        match wide {
            true => argument,
            false => argument as c_int as isize,
        }
    }
}

kinds! {
    Start => *mut c_void: *mut c_void, |x| x; *mut c_void, |x| x;
    Trans => u8: *const u8, upper; c_int, |x| letter(x, 111, b"NTC");
    Uplo => u8: *const u8, upper; c_int, |x| letter(x, 121, b"UL");
    Diag => u8: *const u8, upper; c_int, |x| letter(x, 131, b"NU");
    Side => u8: *const u8, upper; c_int, |x| letter(x, 141, b"LR");
    f32 => Complex64: *const f32, factor; f32, widen;
    f64 => Complex64: *const f64, factor; f64, widen;
    Complex32 => Complex64: *const Complex32, factor; *const Complex32, factor;
    Complex64 => Complex64: *const Complex64, factor; *const Complex64, factor;
}

/// # Safety
/// `factor` must point to a `T`.
unsafe fn factor<T: anycl_core::Field>(factor: *const T) -> Complex64 {
    // SAFETY: as the caller promises.
    widen(unsafe { factor.read_unaligned() })
}
