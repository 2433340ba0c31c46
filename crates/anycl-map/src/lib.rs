//! Internal to anycl, with no stable API: runs the functions that `#[anycl::kernel]` marks. Use the
//! `anycl` crate.
//!
//! The macro knows no types. It writes a function's body out twice, as calls into this crate:
//!
//! ```text
//! a * b  ->  times::host(a, b)                       computes the value
//!        ->  times::trace(t, t.get(a), t.get(b))     writes OpenCL C that computes it
//! ```
//!
//! Both have the same shape and bounds, so rustc resolves their names and infers their types alike,
//! and each [operation](ops) has its two meanings side by side in one table.
//!
//! Nothing here trusts the macro. The [`Tracer`](__private::Tracer) takes no text, and whatever is
//! done with it gives a program that reads only inside its slices and writes only its own element,
//! or one that does not build. The program is traced for the types of the arguments that it is given.

// The expansions in this crate name `::anycl::__private` too.
extern crate self as anycl;

mod call;
mod device;
mod domain;
mod fault;
mod gate;
mod host;
mod input;
mod mapper;
mod operands;
pub mod ops;
mod output;
mod reduction;
mod shape;
mod sites;
mod trace;
mod types;
mod work;

pub use call::Call;
pub use device::Style;
pub use domain::Domain;
pub use input::Input;
pub use mapper::Mapper;
pub use ops::Real;
pub use output::{Destination, KernelOutputs};
pub use reduction::Reduction;
pub use work::Mode;

/// What the macro's expansion names.
pub mod __private {
    pub use anycl_core::{KernelValue, Structure};

    pub use crate::call::Argument;
    pub use crate::fault::{Failure, Fault, index, index_mut, or_panic, sub_slice};
    pub use crate::gate::{Gate, Open, Runnable, check_type};
    pub use crate::host::{Batch, HostArgument};
    pub use crate::ops::{self, Real};
    pub use crate::trace::{Coerce, Loop, Tracer, Untyped, Val};
}
