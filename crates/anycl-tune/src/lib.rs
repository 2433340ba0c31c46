//! Internal to anycl, with no stable API: searches for faster kernel settings. Use the `anycl` crate.

mod pool;
mod search;
mod trial;
mod tuner;
mod workload;

use anycl_core::{Error, ErrorKind, Result};
use anycl_runtime::Device;

pub use trial::{Request, Trials, Worker, native_seconds};
pub use tuner::{Outcome, Progress, Tuner};
pub use workload::Workload;

/// The device of a stream that is to be tuned.
pub fn tunable(device: Option<&Device>) -> Result<&Device> {
    let why = "native threads have nothing to tune; tuning needs an OpenCL device";
    device.ok_or_else(|| Error::new(ErrorKind::Unsupported, why))
}
