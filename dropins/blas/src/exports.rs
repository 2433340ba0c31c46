//! The Fortran and CBLAS functions, from one table.

use std::ffi::{c_int, c_void};
use std::mem::transmute;
use std::ptr::NonNull;

use anycl_blas::{Complex32, Complex64, widen};

use crate::arguments::{Arguments, Precision, Routine, Signature};
use crate::dispatch::serve;
use crate::linker::Next;

/// A kind of parameter: its type in each interface, and how it is read.
trait Kind {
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

struct Int;
struct Start;
struct Trans;
struct Uplo;
struct Diag;
struct Side;

/// Fortran's letter for one of CBLAS's constants, which count from `first`; 0 if it is none.
fn letter(constant: c_int, first: c_int, letters: &[u8]) -> u8 {
    let at = constant.wrapping_sub(first) as usize;
    letters.get(at).copied().unwrap_or(0)
}

/// # Safety
/// `letter` must point to a byte.
unsafe fn upper(letter: *const u8) -> u8 {
    // SAFETY: as the caller promises.
    unsafe { *letter }.to_ascii_uppercase()
}

/// A size that needs more than 32 bits reads as a bad one, so that the next BLAS gets the call.
fn size(wide: impl TryInto<c_int>) -> c_int {
    wide.try_into().unwrap_or(-1)
}

impl Kind for Int {
    type Fortran = *const c_int;
    /// An `int` is passed in a whole register or stack slot. Taking all of it lets a BLAS with 64-bit
    /// integers get its arguments back unchanged.
    type C = isize;
    type Value = c_int;

    unsafe fn fortran(argument: *const c_int, wide: bool) -> c_int {
        // SAFETY: the pointer is to an integer of that width, as the caller promises.
        unsafe {
            match wide {
                true => size(argument.cast::<i64>().read_unaligned()),
                false => *argument,
            }
        }
    }

    unsafe fn c(argument: isize, wide: bool) -> c_int {
        match wide {
            true => size(argument),
            false => argument as c_int,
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
unsafe fn factor<T: anycl_blas::Field>(factor: *const T) -> Complex64 {
    // SAFETY: as the caller promises.
    widen(unsafe { factor.read_unaligned() })
}

/// Exports both functions of one routine in one type.
macro_rules! export {
    ($routine:ident $name:ident $precision:ident [$alpha:ty, $beta:ty] ($($arg:ident: $kind:ty),*)) => {
        const _: () = {
            type Alpha = $alpha;
            #[allow(dead_code)]
            type Beta = $beta;
            const SIGNATURE: Signature = Signature {
                name: stringify!($name),
                routine: Routine::$routine,
                precision: Precision::$precision,
                parameters: &[$(stringify!($arg)),*],
            };

            #[unsafe(export_name = concat!(stringify!($name), "_"))]
            unsafe extern "C-unwind" fn fortran($($arg: <$kind as Kind>::Fortran),*) {
                static NEXT: Next = Next::new(concat!(stringify!($name), "_\0"));
                // Fortran passes the length of each of up to four letters, and C callers often do not.
                type Function = unsafe extern "C-unwind" fn(
                    $(<$kind as Kind>::Fortran,)* usize, usize, usize, usize
                );
                let wide = NEXT.is_wide();
                // SAFETY: the caller keeps to BLAS's contract, which the next function shares.
                unsafe {
                    let arguments = Arguments {
                        $($arg: <$kind>::fortran($arg, wide),)*
                        ..Arguments::of(&SIGNATURE, None)
                    };
                    serve(&arguments, &NEXT, &|next| {
                        transmute::<NonNull<c_void>, Function>(next)($($arg,)* 1, 1, 1, 1)
                    });
                }
            }

            #[unsafe(export_name = concat!("cblas_", stringify!($name)))]
            unsafe extern "C-unwind" fn c(order: c_int, $($arg: <$kind as Kind>::C),*) {
                static NEXT: Next = Next::new(concat!("cblas_", stringify!($name), "\0"));
                type Function = unsafe extern "C-unwind" fn(c_int, $(<$kind as Kind>::C),*);
                let wide = NEXT.is_wide();
                // SAFETY: as in `fortran`.
                unsafe {
                    let arguments = Arguments {
                        $($arg: <$kind>::c($arg, wide),)*
                        ..Arguments::of(&SIGNATURE, Some(letter(order, 101, b"RC")))
                    };
                    serve(&arguments, &NEXT, &|next| {
                        transmute::<NonNull<c_void>, Function>(next)(order, $($arg),*)
                    });
                }
            }
        };
    };
}

macro_rules! table {
    ($($parameters:tt { $($routine:ident $name:ident $precision:ident $factors:tt)* })*) => {
        $($(export!($routine $name $precision $factors $parameters);)*)*
    };
}

// Each list of parameters, and then its functions: routine, name, type, and the types of alpha and
// beta. The output is always called `c`.
table! {
    (transa: Trans, transb: Trans, m: Int, n: Int, k: Int, alpha: Alpha, a: Start, lda: Int,
     b: Start, ldb: Int, beta: Beta, c: Start, ldc: Int) {
        Gemm sgemm S [f32, f32]
        Gemm dgemm D [f64, f64]
        Gemm cgemm C [Complex32, Complex32]
        Gemm zgemm Z [Complex64, Complex64]
    }
    (side: Side, uplo: Uplo, m: Int, n: Int, alpha: Alpha, a: Start, lda: Int, b: Start, ldb: Int,
     beta: Beta, c: Start, ldc: Int) {
        Symm ssymm S [f32, f32]
        Symm dsymm D [f64, f64]
        Symm csymm C [Complex32, Complex32]
        Symm zsymm Z [Complex64, Complex64]
        Hemm chemm C [Complex32, Complex32]
        Hemm zhemm Z [Complex64, Complex64]
    }
    (uplo: Uplo, transa: Trans, n: Int, k: Int, alpha: Alpha, a: Start, lda: Int, beta: Beta,
     c: Start, ldc: Int) {
        Syrk ssyrk S [f32, f32]
        Syrk dsyrk D [f64, f64]
        Syrk csyrk C [Complex32, Complex32]
        Syrk zsyrk Z [Complex64, Complex64]
        Herk cherk C [f32, f32]
        Herk zherk Z [f64, f64]
    }
    (uplo: Uplo, transa: Trans, n: Int, k: Int, alpha: Alpha, a: Start, lda: Int, b: Start,
     ldb: Int, beta: Beta, c: Start, ldc: Int) {
        Syr2k ssyr2k S [f32, f32]
        Syr2k dsyr2k D [f64, f64]
        Syr2k csyr2k C [Complex32, Complex32]
        Syr2k zsyr2k Z [Complex64, Complex64]
        Her2k cher2k C [Complex32, f32]
        Her2k zher2k Z [Complex64, f64]
    }
    (side: Side, uplo: Uplo, transa: Trans, diag: Diag, m: Int, n: Int, alpha: Alpha, a: Start,
     lda: Int, c: Start, ldc: Int) {
        Trmm strmm S [f32, f32]
        Trmm dtrmm D [f64, f64]
        Trmm ctrmm C [Complex32, Complex32]
        Trmm ztrmm Z [Complex64, Complex64]
        Trsm strsm S [f32, f32]
        Trsm dtrsm D [f64, f64]
        Trsm ctrsm C [Complex32, Complex32]
        Trsm ztrsm Z [Complex64, Complex64]
    }
}
