//! OpenCL version numbers.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Status;

/// A major and a minor version.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct Version {
    /// The number before the dot.
    pub major: u32,
    /// The number after it.
    pub minor: u32,
}

impl Version {
    /// OpenCL 1.0.
    pub const V1_0: Self = Self::new(1, 0);
    /// OpenCL 1.1.
    pub const V1_1: Self = Self::new(1, 1);
    /// OpenCL 1.2.
    pub const V1_2: Self = Self::new(1, 2);
    /// OpenCL 2.0.
    pub const V2_0: Self = Self::new(2, 0);
    /// OpenCL 2.1.
    pub const V2_1: Self = Self::new(2, 1);
    /// OpenCL 2.2.
    pub const V2_2: Self = Self::new(2, 2);
    /// OpenCL 3.0.
    pub const V3_0: Self = Self::new(3, 0);
    /// OpenCL 3.1.
    pub const V3_1: Self = Self::new(3, 1);
    /// The versions that the libOpenCL drop-in can report for an older driver.
    pub const REPORTABLE: [Self; 6] = [
        Self::V1_1,
        Self::V1_2,
        Self::V2_0,
        Self::V2_1,
        Self::V2_2,
        Self::V3_0,
    ];

    /// The version `major.minor`.
    pub const fn new(major: u32, minor: u32) -> Self {
        Self { major, minor }
    }

    /// Reads `OpenCL 1.2 ...` or `OpenCL C 1.2 ...`. Whatever follows the number is the vendor's
    /// own, and is ignored.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim_start().strip_prefix("OpenCL")?.trim_start();
        let text = text.strip_prefix('C').unwrap_or(text).trim_start();
        let (major, rest) = text.split_once('.')?;
        let minor = rest.split(|c: char| !c.is_ascii_digit()).next()?;
        Some(Self::new(major.parse().ok()?, minor.parse().ok()?))
    }

    /// The version in the answer to a query, or 1.0 if there is none.
    pub fn reported(answer: Result<String, Status>) -> Self {
        let parsed = answer.ok().and_then(|text| Self::parse(&text));
        parsed.unwrap_or(Self::V1_0)
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{}.{}", self.major, self.minor))
    }
}

#[cfg(test)]
mod tests {
    use super::Version;

    #[test]
    fn parses_from_the_front() {
        for (text, major, minor) in [
            ("OpenCL 1.2 AMD-APP (1016.4)", 1, 2),
            ("OpenCL 3.1 LINUX", 3, 1),
            ("OpenCL 3.0 ", 3, 0),
            ("OpenCL 2.0 vendor 1.1", 2, 0),
            ("OpenCL 3.0 CUDA 11.1.114", 3, 0),
            ("OpenCL C 1.2 PoCL", 1, 2),
            ("OpenCL C 1.1", 1, 1),
            ("OpenCL 1.2(build 7)", 1, 2),
            ("OpenCL 10.12", 10, 12),
        ] {
            assert_eq!(
                Version::parse(text),
                Some(Version::new(major, minor)),
                "{text}"
            );
        }
    }

    #[test]
    fn never_takes_a_number_from_further_on() {
        for text in [
            "",
            "OpenCL",
            "OpenCL 3",
            "OpenCL 3 v1.1",
            "OpenCL x 1.2",
            "Mesa 22.3",
        ] {
            assert_eq!(Version::parse(text), None, "{text}");
        }
    }

    #[test]
    fn orders_by_major_then_minor() {
        assert!(Version::new(1, 2) < Version::new(1, 10));
        assert!(Version::new(1, 10) < Version::new(2, 0));
    }
}
