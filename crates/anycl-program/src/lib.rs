//! Internal to anycl, with no stable API: builds and launches users' OpenCL C. Use `anycl::cl`.
//!
//! This crate checks that a launch's arguments have the number, kinds and types that the kernel
//! declares, and that its work-groups and local memory fit the device. It cannot check what a
//! kernel does, so launching is `unsafe`.
//!
//! The `anycl` crate exports the types here, so what only it may call is in free functions.

mod argument;
mod builder;
mod event;
mod image;
mod kernel;
mod launch;
mod program;
mod raw;
mod work_group;

use anycl_core::{Error, ErrorKind, Executor, Result, Stream};

pub use builder::{ProgramBuilder, program};
pub use event::{Event, marker, wait_for};
pub use image::{Channels, Image, image};
pub use kernel::{Kernel, check_count, params};
pub use launch::Launch;
pub use program::Program;
pub use raw::{Handles, SharedBuffer, SharedQueue, handles, share_buffer, share_queue};

/// The executor of a stream that has an OpenCL device.
fn opencl(stream: &Stream) -> Result<&Executor> {
    let why = "this needs an OpenCL device, and the engine runs on native threads";
    (stream.executor()).ok_or_else(|| Error::new(ErrorKind::Unsupported, why))
}
