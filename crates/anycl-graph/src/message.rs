//! Words the readers' errors.

use std::fmt::Display;

use anycl_core::{Error, ErrorKind};

/// Text from a file as errors show it: in backticks, with control characters escaped, and cut short
/// if it is very long.
pub fn quoted(text: &str) -> String {
    match text.char_indices().nth(200) {
        Some((end, _)) => format!("`{}...`", text[..end].escape_debug()),
        None => format!("`{}`", text.escape_debug()),
    }
}

/// The error for a file that may be sound, and that anycl cannot run.
pub fn unsupported(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Unsupported, message)
}

/// The error for a file that the system cannot read.
pub fn unreadable(cause: impl Display) -> Error {
    Error::new(ErrorKind::File, cause.to_string())
}

/// The same error, with the place where it arose in front of it.
pub fn at(place: impl Display, error: Error) -> Error {
    let message = format!("{place}: {error}");
    error.reworded(message)
}

/// Returns an error of the kind `InvalidArgument`, with a formatted message, unless a test holds.
macro_rules! ensure {
    ($test:expr, $($message:tt)+) => {
        let holds: bool = $test;
        if !holds {
            return Err(anycl_core::Error::invalid(format!($($message)+)));
        }
    };
}
pub(crate) use ensure;
