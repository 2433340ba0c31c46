//! The Fortran and CBLAS functions, from one table.

use std::ffi::{c_int, c_void};
use std::mem::transmute;
use std::ptr::NonNull;

use anycl_core::{Complex32, Complex64};

use crate::arguments::{Arguments, Precision, Routine, Signature};
use crate::binding::{Next, Width};
use crate::dispatch::serve;
use crate::entry::entries;
use crate::kinds::{Diag, Int, Kind, Side, Start, Trans, Uplo, letter};

/// Exports one routine in one type, under each of its names.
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

            #[inline(never)]
            #[allow(clippy::too_many_arguments)]
            unsafe fn fortran(next: Next, $($arg: <$kind as Kind>::Fortran),*) {
                // Fortran passes the length of each of up to four letters, and C callers often do not.
                type Function = unsafe extern "C-unwind" fn(
                    $(<$kind as Kind>::Fortran,)* usize, usize, usize, usize
                );
                // SAFETY: the caller keeps to BLAS's contract, which the next function shares.
                unsafe {
                    let arguments = Arguments {
                        $($arg: <$kind>::fortran($arg, next.wide),)*
                        ..Arguments::of(&SIGNATURE, None)
                    };
                    serve(&arguments, next.function, &|next| {
                        transmute::<NonNull<c_void>, Function>(next)($($arg,)* 1, 1, 1, 1)
                    });
                }
            }

            #[inline(never)]
            #[allow(clippy::too_many_arguments)]
            unsafe fn cblas(next: Next, order: c_int, $($arg: <$kind as Kind>::C),*) {
                type Function = unsafe extern "C-unwind" fn(c_int, $(<$kind as Kind>::C),*);
                // SAFETY: as in `fortran`.
                unsafe {
                    let arguments = Arguments {
                        $($arg: <$kind>::c($arg, next.wide),)*
                        ..Arguments::of(&SIGNATURE, Some(letter(order, 101, b"RC")))
                    };
                    serve(&arguments, next.function, &|next| {
                        transmute::<NonNull<c_void>, Function>(next)(order, $($arg),*)
                    });
                }
            }

            // Each name is a prefix, the routine's name and a suffix. The OpenBLAS in SciPy's and
            // NumPy's wheels has the prefix `scipy_`.
            entries!($name fortran($($arg: <$kind as Kind>::Fortran),*) {
                "" "_" Width::OfNextBlas,
                "scipy_" "_" Width::Bits32,
            });
            entries!($name cblas(order: c_int, $($arg: <$kind as Kind>::C),*) {
                "cblas_" "" Width::OfNextBlas,
                "scipy_cblas_" "" Width::Bits32,
            });
            #[cfg(target_pointer_width = "64")]
            entries!($name fortran($($arg: <$kind as Kind>::Fortran),*) {
                "" "_64_" Width::Bits64,
                "scipy_" "_64_" Width::Bits64,
            });
            #[cfg(target_pointer_width = "64")]
            entries!($name cblas(order: c_int, $($arg: <$kind as Kind>::C),*) {
                "cblas_" "_64" Width::Bits64,
                "cblas_" "64_" Width::Bits64,
                "scipy_cblas_" "64_" Width::Bits64,
            });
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
    (uplo: Uplo, transa: Trans, transb: Trans, n: Int, k: Int, alpha: Alpha, a: Start, lda: Int,
     b: Start, ldb: Int, beta: Beta, c: Start, ldc: Int) {
        Gemmtr sgemmtr S [f32, f32]
        Gemmtr dgemmtr D [f64, f64]
        Gemmtr cgemmtr C [Complex32, Complex32]
        Gemmtr zgemmtr Z [Complex64, Complex64]
        Gemmtr sgemmt S [f32, f32]
        Gemmtr dgemmt D [f64, f64]
        Gemmtr cgemmt C [Complex32, Complex32]
        Gemmtr zgemmt Z [Complex64, Complex64]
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
