//! The settings that make the libOpenCL drop-in report something other than the truth.

use std::env::var_os;

use crate::Version;

/// What the drop-in tells a program about the devices. The default is the truth.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Report {
    /// `ANYCL_REPORT_VERSION`: the version to report where the true one is older.
    pub version: Version,
    /// `ANYCL_REPORT_TYPE=gpu`: whether a CPU device is reported as a GPU.
    pub cpu_as_gpu: bool,
}

impl Report {
    /// Reads both variables. The error names the one that has a bad value.
    pub fn from_env() -> Result<Self, String> {
        Ok(Self {
            version: choice("ANYCL_REPORT_VERSION", &Version::REPORTABLE)?.unwrap_or_default(),
            cpu_as_gpu: choice("ANYCL_REPORT_TYPE", &["gpu"])?.is_some(),
        })
    }
}

/// The one of `choices` that a variable names, or `None` if it is unset or empty.
fn choice<T: Copy + ToString>(variable: &str, choices: &[T]) -> Result<Option<T>, String> {
    let wanted = var_os(variable).unwrap_or_default();
    let names: Vec<String> = choices.iter().map(T::to_string).collect();
    match names.iter().position(|name| wanted == **name) {
        None if !wanted.is_empty() => Err(format!(
            "{variable} is {wanted:?}, which is none of {}",
            names.join(", ")
        )),
        found => Ok(found.map(|index| choices[index])),
    }
}
