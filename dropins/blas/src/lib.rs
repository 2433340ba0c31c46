//! The drop-in for the system's level-3 BLAS. Internal to anycl, with no Rust API;
//! `docs/system-blas.md` describes the C library.
//!
//! ```text
//! entry -> exports -> Arguments -> Call -> dispatch -> a Job on the device, the next BLAS or native threads
//! ```
//!
//! Nothing runs when the library is loaded. Until `process` has said that the process is the one
//! that owns the library's state, a call uses only atomics, the dynamic linker and the next BLAS.
//!
//! The next BLAS and the error handlers may unwind or `longjmp`, as Octave's and R's do. So they are
//! called outside `catch_unwind`, from frames that own nothing.
#![cfg(target_os = "linux")]

#[cfg(test)]
mod agreement;
mod arguments;
mod binding;
mod call;
mod device;
mod dispatch;
mod entry;
mod exports;
mod job;
mod kinds;
mod linker;
#[path = "../../log.rs"]
mod log;
mod measure;
mod model;
mod parts;
mod plain;
mod process;
mod report;
mod survey;
mod survey_child;
mod triangular;

/// Marks this library, so that a second copy of it is never taken for the next BLAS.
#[unsafe(no_mangle)]
#[allow(non_upper_case_globals)]
static anycl_blas_drop_in: u32 = 1;
