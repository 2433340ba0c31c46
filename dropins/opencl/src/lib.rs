//! The libOpenCL drop-in: all of OpenCL 3.1 over whichever drivers there are. Internal to anycl,
//! with no Rust API; `docs/opencl-drop-in.md` describes the C library.
//!
//! `exports` makes a C function from each row of anycl-driver's table. It asks `router` for the
//! `Driver` that owns the first handle, and calls that driver's method of the same name. The other
//! modules define such methods, and a call that has none goes straight to the real driver.
//!
//! Handles are the drivers' own. What a shim must remember about one is kept beside it, in a
//! `Ledger`. Nothing runs when the library is loaded: the first call finds the drivers.
//!
//! # Safety
//! Every method with an OpenCL name has that function's contract, and its handles are its driver's.

// These methods have OpenCL's names and parameters.
#![allow(non_snake_case, clippy::too_many_arguments)]

mod arguments;
mod building;
mod commands;
mod context;
mod destructor;
mod device;
mod device_info;
mod driver;
mod exports;
mod kernel;
mod launch;
mod ledger;
mod link_options;
mod linking;
#[path = "../../log.rs"]
mod log;
mod memory;
mod object;
mod owners;
mod per_device;
mod program;
mod router;

/// Marks this library, so that discovery never takes it for a driver.
#[unsafe(no_mangle)]
#[allow(non_upper_case_globals)]
static anycl_opencl_drop_in: u32 = 1;

type Result<T = ()> = std::result::Result<T, anycl_driver::Status>;
