//! Internal to anycl, with no stable API: plans and runs whole models. Use the `anycl` crate.
//!
//! ```text
//! at load:           Graph -> prepare: fold constants and batch norms, and join products
//! for new sizes:     Stage: fold shapes, and lower each node to Code or give it to the host
//!                    Code -> fuse -> precision -> Schedule -> offsets in the arena -> Recording
//! at each run:       upload, replay, wait, download; then the stage's host nodes; then the next
//! ```
//!
//! Most models are one stage. Each module uses only those before it in this order:
//!
//! ```text
//! value, report, constant, code, patterns, lower, fuse, precision, schedule, arena, prepare, stage, model,
//! check, eager
//! ```

/// Unless the condition holds, returns the reason why a node cannot run on the device.
macro_rules! require {
    ($condition:expr, $($reason:tt)*) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::refusal(format_args!($($reason)*)));
        }
    };
}

mod arena;
mod check;
mod code;
mod constant;
mod eager;
mod fuse;
mod lower;
mod model;
mod patterns;
mod precision;
mod prepare;
mod report;
mod schedule;
mod stage;
mod value;

use anycl_core::{Error, ErrorKind};

pub use check::Difference;
pub use eager::apply;
pub use model::Model;
pub use report::{LayerTime, Outputs, Place, Placement};
pub use value::{Value, to_array, to_tensor};

#[cold]
fn refusal(reason: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Unsupported, reason.to_string())
}
