//! What can go wrong.

use anycl_driver::Status;

/// The result of a runtime call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a runtime call failed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The driver refused a call.
    #[error("{call}{} failed on {device}: {status}", in_brackets(.subject))]
    Call {
        /// The OpenCL function.
        call: &'static str,
        /// The kernel, argument or property concerned; may be empty.
        subject: String,
        /// What the function returned.
        status: Status,
        /// The device's name.
        device: String,
    },
    /// The driver ended queued work, as a watchdog does, or lost the device.
    #[error(
        "the driver of {device} ended queued work ({cause}), so this engine's results are lost; \
         open a new engine to go on"
    )]
    Ended {
        /// How the driver showed it.
        cause: String,
        /// The device's name.
        device: String,
    },
    /// A program did not build.
    #[error("clBuildProgram failed on {device} with options {options:?}: {status}{}", show_log(.log))]
    Build {
        /// What the build returned.
        status: Status,
        /// The compiler's log; may be empty.
        log: String,
        /// The build options.
        options: String,
        /// The device's name.
        device: String,
    },
    /// A buffer would exceed the device's largest allocation.
    #[error("a buffer of {bytes} bytes is too large for {device}, which allows {limit}")]
    TooLarge {
        /// The size asked for.
        bytes: u128,
        /// The largest size allowed, in bytes.
        limit: u64,
        /// The device's name.
        device: String,
    },
    /// A transfer reaches past the end of its buffer.
    #[error("{count} elements at offset {offset} do not fit in a buffer of {len}")]
    OutOfBounds {
        /// The first element.
        offset: usize,
        /// The number of elements.
        count: usize,
        /// The buffer's length.
        len: usize,
    },
    /// A buffer was written while the host had it mapped, or used while the host could write it.
    #[error("a buffer is still mapped; its mapping is alive, or was leaked and never dropped")]
    Mapped,
    /// A buffer could not be unmapped, for this reason.
    #[error("a buffer's contents were lost when its mapping ended: {0}")]
    Lost(Box<Error>),
    /// The thing described belongs to another context than the queue.
    #[error("{0} belongs to another context than the queue")]
    WrongContext(String),
    /// An argument was refused before it reached the driver.
    #[error("{0}")]
    Invalid(String),
    /// The device lacks a feature.
    #[error("{0}")]
    Unsupported(String),
    /// No device that was asked for can be used.
    #[error("{}; {found}", .reasons.join("; "))]
    NoDevice {
        /// Why each choice failed.
        reasons: Vec<String>,
        /// What there is instead.
        found: String,
    },
}

impl Error {
    /// The driver's status, if the error came from the driver.
    pub fn status(&self) -> Option<Status> {
        match self {
            Self::Call { status, .. } | Self::Build { status, .. } => Some(*status),
            _ => None,
        }
    }
}

fn in_brackets(subject: &str) -> String {
    if subject.is_empty() {
        String::new()
    } else {
        format!(" ({subject})")
    }
}

fn show_log(log: &str) -> String {
    if log.is_empty() {
        "; the build log is empty".to_owned()
    } else {
        format!("\n{log}")
    }
}
