//! OpenCL status codes.

use std::fmt;

/// What an OpenCL call returned. The set is open: drivers invent codes of their own.
#[derive(Clone, Copy, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[repr(transparent)]
#[must_use]
pub struct Status(pub i32);

macro_rules! statuses {
    ($($name:ident = $code:literal,)*) => {
        impl Status {
            $(
                #[doc = concat!("`CL_", stringify!($name), "`.")]
                pub const $name: Self = Self($code);
            )*

            /// The code's name in the OpenCL headers, if it has one.
            pub fn name(self) -> Option<&'static str> {
                match self.0 {
                    $($code => Some(concat!("CL_", stringify!($name))),)*
                    _ => None,
                }
            }
        }
    };
}

statuses! {
    SUCCESS = 0,
    DEVICE_NOT_FOUND = -1,
    DEVICE_NOT_AVAILABLE = -2,
    COMPILER_NOT_AVAILABLE = -3,
    MEM_OBJECT_ALLOCATION_FAILURE = -4,
    OUT_OF_RESOURCES = -5,
    OUT_OF_HOST_MEMORY = -6,
    PROFILING_INFO_NOT_AVAILABLE = -7,
    MEM_COPY_OVERLAP = -8,
    IMAGE_FORMAT_MISMATCH = -9,
    IMAGE_FORMAT_NOT_SUPPORTED = -10,
    BUILD_PROGRAM_FAILURE = -11,
    MAP_FAILURE = -12,
    MISALIGNED_SUB_BUFFER_OFFSET = -13,
    EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST = -14,
    COMPILE_PROGRAM_FAILURE = -15,
    LINKER_NOT_AVAILABLE = -16,
    LINK_PROGRAM_FAILURE = -17,
    DEVICE_PARTITION_FAILED = -18,
    KERNEL_ARG_INFO_NOT_AVAILABLE = -19,
    INVALID_VALUE = -30,
    INVALID_DEVICE_TYPE = -31,
    INVALID_PLATFORM = -32,
    INVALID_DEVICE = -33,
    INVALID_CONTEXT = -34,
    INVALID_QUEUE_PROPERTIES = -35,
    INVALID_COMMAND_QUEUE = -36,
    INVALID_HOST_PTR = -37,
    INVALID_MEM_OBJECT = -38,
    INVALID_IMAGE_FORMAT_DESCRIPTOR = -39,
    INVALID_IMAGE_SIZE = -40,
    INVALID_SAMPLER = -41,
    INVALID_BINARY = -42,
    INVALID_BUILD_OPTIONS = -43,
    INVALID_PROGRAM = -44,
    INVALID_PROGRAM_EXECUTABLE = -45,
    INVALID_KERNEL_NAME = -46,
    INVALID_KERNEL_DEFINITION = -47,
    INVALID_KERNEL = -48,
    INVALID_ARG_INDEX = -49,
    INVALID_ARG_VALUE = -50,
    INVALID_ARG_SIZE = -51,
    INVALID_KERNEL_ARGS = -52,
    INVALID_WORK_DIMENSION = -53,
    INVALID_WORK_GROUP_SIZE = -54,
    INVALID_WORK_ITEM_SIZE = -55,
    INVALID_GLOBAL_OFFSET = -56,
    INVALID_EVENT_WAIT_LIST = -57,
    INVALID_EVENT = -58,
    INVALID_OPERATION = -59,
    INVALID_GL_OBJECT = -60,
    INVALID_BUFFER_SIZE = -61,
    INVALID_MIP_LEVEL = -62,
    INVALID_GLOBAL_WORK_SIZE = -63,
    INVALID_PROPERTY = -64,
    INVALID_IMAGE_DESCRIPTOR = -65,
    INVALID_COMPILER_OPTIONS = -66,
    INVALID_LINKER_OPTIONS = -67,
    INVALID_DEVICE_PARTITION_COUNT = -68,
    INVALID_PIPE_SIZE = -69,
    INVALID_DEVICE_QUEUE = -70,
    INVALID_SPEC_ID = -71,
    MAX_SIZE_RESTRICTION_EXCEEDED = -72,
    PLATFORM_NOT_FOUND_KHR = -1001,
}

impl Status {
    /// Those with which a driver runs short of something, so that the same call may work later.
    pub const SHORTAGES: [Self; 3] = [
        Self::MEM_OBJECT_ALLOCATION_FAILURE,
        Self::OUT_OF_RESOURCES,
        Self::OUT_OF_HOST_MEMORY,
    ];

    /// `Ok` for success, and the status itself otherwise.
    #[inline]
    pub fn check(self) -> Result<(), Status> {
        if self == Self::SUCCESS {
            Ok(())
        } else {
            Err(self)
        }
    }

    /// Whether it is one of the [`SHORTAGES`](Self::SHORTAGES).
    pub fn is_shortage(self) -> bool {
        Self::SHORTAGES.contains(&self)
    }

    /// The usual cause in plain words, where the name does not give it away.
    pub fn hint(self) -> Option<&'static str> {
        Some(match self {
            Self::DEVICE_NOT_AVAILABLE => "the device is switched off or held by another program",
            Self::MEM_OBJECT_ALLOCATION_FAILURE => "the device is out of memory",
            Self::OUT_OF_RESOURCES => {
                "a kernel needs too many registers or too much local memory, or went out of bounds"
            }
            Self::PROFILING_INFO_NOT_AVAILABLE => "the queue was made without profiling",
            Self::EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST => "a queued command failed",
            Self::INVALID_COMMAND_QUEUE => "an earlier kernel may have crashed on the device",
            Self::INVALID_BINARY => "the binary is damaged, or for another device or driver",
            Self::INVALID_KERNEL_NAME => "the program has no kernel of that name",
            Self::INVALID_ARG_SIZE => "the argument's type is not the one that the kernel declares",
            Self::INVALID_WORK_GROUP_SIZE => {
                "the work-group is not one that the kernel allows, or does not divide the global size"
            }
            Self::PLATFORM_NOT_FOUND_KHR => "the loader found no driver that it could load",
            Self(-9999) => "on NVIDIA, a kernel went out of bounds",
            _ => return None,
        })
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self:?}")?;
        self.hint().map_or(Ok(()), |hint| write!(f, ": {hint}"))
    }
}

impl fmt::Debug for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.name() {
            Some(name) => write!(f, "{name} ({})", self.0),
            None => write!(f, "status {}", self.0),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Status;

    #[test]
    fn shows_name_code_and_hint() {
        assert_eq!(Status(-30).to_string(), "CL_INVALID_VALUE (-30)");
        assert_eq!(
            Status(-4).to_string(),
            "CL_MEM_OBJECT_ALLOCATION_FAILURE (-4): the device is out of memory"
        );
        assert_eq!(Status(-4242).to_string(), "status -4242");
    }
}
