//! The exported functions, which find out who has called them.
//!
//! Rust cannot read a return address. So each export is a few instructions that put it in the first
//! floating-point argument register, and jump to a function that takes it as an extra first argument.
//! BLAS uses at most two of those registers, for alpha and beta, which move up by one.

/// The instructions of an export that goes on to `{}`.
#[cfg(target_arch = "x86_64")]
macro_rules! pass_caller {
    () => {
        "movaps xmm2, xmm1; movaps xmm1, xmm0; movq xmm0, qword ptr [rsp]; jmp {}"
    };
}

#[cfg(target_arch = "aarch64")]
macro_rules! pass_caller {
    () => {
        "fmov d2, d1; fmov d1, d0; fmov d0, x30; b {}"
    };
}

/// Exports one function under one name. `$body` gets the caller's next BLAS, and the arguments.
macro_rules! entry {
    ($symbol:expr, $width:expr, $body:ident($($arg:ident: $type:ty),*)) => {
        const _: () = {
            use crate::binding::Symbol;

            unsafe extern "C-unwind" fn called(caller: f64, $($arg: $type),*) {
                static SYMBOL: Symbol = Symbol::new(concat!($symbol, "\0"), $width);
                // SAFETY: the caller keeps to BLAS's contract.
                unsafe { $body(SYMBOL.next(caller.to_bits() as usize), $($arg),*) }
            }

            #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
            #[unsafe(naked)]
            #[unsafe(export_name = $symbol)]
            unsafe extern "C-unwind" fn exported() {
                std::arch::naked_asm!(
                    ".cfi_startproc",
                    crate::entry::pass_caller!(),
                    ".cfi_endproc",
                    sym called
                );
            }

            // On other processors the caller is unknown.
            #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
            #[unsafe(export_name = $symbol)]
            unsafe extern "C-unwind" fn exported($($arg: $type),*) {
                // SAFETY: as in `called`.
                unsafe { called(0.0, $($arg),*) }
            }
        };
    };
}

/// Exports one function under several names, each with the width of its integers.
macro_rules! entries {
    ($name:ident $body:ident $parameters:tt { $($prefix:literal $suffix:literal $width:expr,)* }) => {
        const _: () = {$(
            crate::entry::entry!(concat!($prefix, stringify!($name), $suffix), $width, $body $parameters);
        )*};
    };
}

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
pub(crate) use pass_caller;
pub(crate) use {entries, entry};
