//! The CLBlast and clBLAS drop-ins. Internal to anycl, with no Rust API; `docs/clblast.md` describes
//! the C libraries, which `link` makes from this one crate.
//!
//! `generate/` writes each exported function from a row of `routines.txt`. Such a function opens a
//! `Call` on the `Session` of the caller's queue, and hands its arguments to `routines`. That checks
//! each operand, and only then queues the work. Nothing runs when a library is loaded or unloaded.

// The routines have BLAS's parameters.
#![allow(clippy::too_many_arguments)]

mod arguments;
mod call;
mod exports;
#[path = "../../log.rs"]
mod log;
mod operand;
mod routines;
mod session;
mod status;
