//! Internal to anycl, with no stable API: runs a model's operators on the host. Use the `anycl`
//! crate.
//!
//! Large arrays of floats go to `rten`, which is fast. It narrows every type to 32 bits and takes
//! only some settings of each operator, so all else is computed here, in `f64` or `i128`. That
//! includes small arrays, for which loading a model into `rten` would cost more than the work.
//!
//! Each module uses only those before it in this order:
//!
//! ```text
//! shape, copy, numbers, value, call, panics, stretch, operator, ops, table, program, control
//! ```
//!
//! The exception is that `program` and `control` call each other, because graphs nest.

/// Returns an error with this message unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)*) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::invalid(format_args!($($message)*)));
        }
    };
}

mod call;
mod control;
mod copy;
mod numbers;
mod operator;
mod ops;
mod panics;
mod program;
mod shape;
mod stretch;
mod table;
mod value;

use anycl_core::{Error, ErrorKind};

pub use program::{Program, evaluate};
pub use table::{check_operators, is_deterministic};
pub use value::Value;

#[cold]
fn invalid(message: std::fmt::Arguments) -> Error {
    Error::invalid(message.to_string())
}

/// The error for something that ONNX allows and the host cannot do.
#[cold]
fn unsupported(what: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Unsupported, format!("{what} is not supported"))
}
