//! The files that a model's outputs go to.

use std::ffi::OsString;
use std::path::PathBuf;

use anycl::{Array, Port};
use anyhow::Result;

use super::ports;
use crate::files::{ArrayOutput, Scalar};
use crate::values::usage_error;

/// The file of each output, if it has one.
pub struct OutputFiles(Vec<Option<PathBuf>>);

impl OutputFiles {
    /// Checks that each file can be written, as far as that is known without the outputs' shapes.
    pub fn new(arguments: &[OsString], ports: &[Port]) -> Result<Self> {
        let files = ports::assign(arguments, ports, "output")?;
        let mut earlier = Vec::new();
        for file in files.iter().flatten() {
            let output = ArrayOutput::new(file, &[])?;
            if earlier.iter().any(|other| output.collides_with(other)) {
                let file = file.display();
                return Err(usage_error(format!("two outputs would go to {file}")));
            }
            earlier.push(output);
        }
        Ok(Self(files))
    }

    pub fn name(&self, output: usize) -> Option<PathBuf> {
        self.0[output].clone()
    }

    /// Writes all of the files, or none.
    pub fn write(&self, outputs: &[Array]) -> Result<()> {
        let mut arrays = Vec::new();
        for (file, array) in self.0.iter().zip(outputs) {
            if let Some(file) = file {
                let output = ArrayOutput::new(file, array.shape())?;
                arrays.push((output, Scalar::from(array.element_type()), array.bytes()));
            }
        }
        ArrayOutput::write_all(&Vec::from_iter(arrays.iter().map(|it| (&it.0, it.1, it.2))))
    }
}
