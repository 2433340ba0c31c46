//! What can go wrong.

use anycl_runtime::Status;

/// The result of a call that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. It prints as a sentence that names the cause.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    status: Option<Status>,
    message: String,
}

/// The kind of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// An argument is wrong, such as shapes that do not agree. Nothing was written.
    InvalidArgument,
    /// No device that was asked for can be used.
    NoDevice,
    /// The device cannot do what was asked, such as `f64` without `cl_khr_fp64`.
    Unsupported,
    /// Memory ran out, or a buffer is larger than the device allows.
    OutOfMemory,
    /// The driver failed. If it ended queued work, the engine refuses every later call.
    Driver,
    /// Your own OpenCL C does not compile.
    Build,
    /// A source file cannot be read, or a tuning file cannot be read or written.
    File,
    /// A kernel written in Rust did what makes Rust panic, such as to index
    /// out of range. Its output may be partly written.
    Fault,
}

#[doc(hidden)]
impl Error {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            status: None,
            message: message.into(),
        }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidArgument, message)
    }

    /// The same error with another message.
    pub fn reworded(self, message: String) -> Self {
        Self { message, ..self }
    }

    /// The same error, of another kind.
    pub fn recast(self, kind: ErrorKind) -> Self {
        Self { kind, ..self }
    }

    /// Whether something ran short, so that the same call may work later.
    pub fn is_shortage(&self) -> bool {
        self.kind == ErrorKind::OutOfMemory || self.status.is_some_and(Status::is_shortage)
    }
}

impl Error {
    /// The kind of failure.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The OpenCL status code, if the error came from the driver.
    pub fn status(&self) -> Option<i32> {
        self.status.map(|status| status.0)
    }
}

#[doc(hidden)]
impl From<anycl_runtime::Error> for Error {
    fn from(error: anycl_runtime::Error) -> Self {
        use anycl_runtime::Error as Runtime;
        let status = error.status();
        let kind = match (&error, status) {
            (Runtime::NoDevice { .. }, _) => ErrorKind::NoDevice,
            (Runtime::Lost(_) | Runtime::Ended { .. }, _) => ErrorKind::Driver,
            (Runtime::Unsupported(_), _) => ErrorKind::Unsupported,
            (Runtime::TooLarge { .. }, _)
            | (_, Some(Status::MEM_OBJECT_ALLOCATION_FAILURE | Status::OUT_OF_HOST_MEMORY)) => {
                ErrorKind::OutOfMemory
            }
            (_, Some(_)) => ErrorKind::Driver,
            (_, None) => ErrorKind::InvalidArgument,
        };
        Self {
            kind,
            status,
            message: error.to_string(),
        }
    }
}
