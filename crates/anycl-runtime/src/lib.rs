//! A safe OpenCL runtime. Internal to anycl: use the `anycl` crate instead.
//!
//! [`discover`] lists devices and [`choose`] picks one. Every object is `Send` and `Sync`, keeps
//! alive what it depends on, and is released on drop. [`Cache`] keeps bytes between processes.
//!
//! This crate checks the bounds of every transfer, the size of every allocation, that objects
//! used together share a context, that a mapped buffer is not written, and that a launch has as
//! many arguments as its kernel. Every wait and read fails if the driver has ended earlier work. It
//! cannot check what a kernel does, so launching is `unsafe`.

mod architecture;
mod borrowed;
mod bound;
mod buffer;
mod cache;
mod callback;
mod chain;
mod choice;
mod context;
mod device;
mod discovery;
mod error;
mod event;
mod exchange;
mod foreign;
mod image;
mod kernel;
mod map;
mod matrix_units;
mod memory;
mod offload;
mod owner;
mod profile;
mod program;
mod progress;
mod properties;
mod queue;
mod quirks;
mod ranking;
mod request;
mod self_test;
mod staging;
mod transfer;

pub use anycl_driver::{Attempt, Entry, Failure, Origin, Outcome, Settings, Status};
pub use anycl_driver::{FailedLoad, LOAD_LIMIT, LoadFault, conda_vendors};
pub use anycl_driver::{Report, Support, System, Version, is_bare};
pub use architecture::{Architecture, GemmDefault, Maker};
pub use borrowed::{BorrowedQueue, Turn};
pub use bound::BoundLaunch;
pub use buffer::{Buffer, Part};
pub use cache::{Cache, Key};
pub use choice::{Chosen, Target, choose, choose_among, choose_cached, choose_next};
pub use context::Context;
pub use device::Device;
pub use discovery::{
    Discovery, EmptyPlatform, discover, discover_once, discover_watched, discover_with,
};
pub use error::{Error, Result};
pub use event::{Event, Times};
pub use image::{Channel, Image};
pub use kernel::{Arg, Kernel};
pub use map::{Mapped, MappedMut};
pub use matrix_units::MatrixInstruction;
pub use memory::Mem;
pub use offload::{Offload, local_rank};
pub use profile::{DeviceKind, ImageLimits, Profile};
pub use program::Program;
pub use properties::{Property, PropertyValue};
pub use queue::Queue;
pub use quirks::{FirstCalls, Quirks};
pub use ranking::Needs;
pub use request::Request;
pub use self_test::Stage;
pub use staging::Staging;
pub use transfer::Corner;
