//! Finds and opens OpenCL drivers. Internal to anycl: use the `anycl` crate instead.
//!
//! Nothing links to OpenCL. [`discover`] opens libraries at run time and gives each platform
//! its own function table, an [`Api`], so that several drivers can serve one process. Libraries
//! are never unloaded: drivers start threads and register exit handlers that outlive any handle.
//!
//! This crate checks that a library loads, that it has every function that anycl needs, and that
//! no platform is listed twice. Only a [`shim`] checks the arguments of an OpenCL call.

mod api;
mod attempt;
mod candidates;
mod discover;
mod handle;
mod host_state;
mod icd2;
pub mod info;
mod journal;
mod library;
mod linker;
mod object;
mod objects;
mod order;
mod owner;
mod registration;
mod report;
mod search_path;
mod settings;
pub mod shim;
mod status;
mod support;
mod table;
pub mod types;
mod version;

pub use api::Api;
pub use attempt::{Attempt, Failure, Origin, Outcome};
pub use discover::{Drivers, Platform, discover, discover_as_loader, discover_watched};
pub use handle::{
    ContextId, Counted, DeviceId, EventId, Handle, KernelId, MemId, PlatformId, ProgramId, QueueId,
    SamplerId,
};
pub use host_state::{FloatEnvironment, HostState, allow_division_by_zero_in_kernels};
pub use journal::{FailedLoad, LOAD_LIMIT, LoadFault};
pub use library::Entry;
pub use object::{Object, Owned, create};
pub use objects::{LoadedObject, loaded_objects};
/// OpenCL's constants and scalar types.
pub use opencl_sys as sys;
pub use owner::possible_owners;
pub use report::Report;
pub use search_path::conda_vendors;
pub use settings::{Settings, System, cache_folder, is_bare};
pub use status::Status;
pub use support::{Fallback, Function, Source, Support};
pub use types::ContextCallback;
pub use version::Version;
