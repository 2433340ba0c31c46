//! Reading a model's inputs from the files that the user names.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anycl::{Array, ElementType, Port};
use anyhow::{Context, Result, ensure};

use super::{convert, picture, ports};
use crate::files;
use crate::values::usage_error;

pub struct Input {
    pub array: Array,
    /// It is `None` for random data.
    pub file: Option<PathBuf>,
}

/// Reads an input for each port, in the ports' order.
pub fn read(arguments: &[OsString], ports: &[Port], how: &picture::Options) -> Result<Vec<Input>> {
    let files = ports::assign(arguments, ports, "input")?;
    let missing = ports.iter().zip(&files).filter(|(_, file)| file.is_none());
    let missing = Vec::from_iter(missing.map(|(port, _)| format!("-i {}=FILE", port.name)));
    ensure!(
        missing.is_empty(),
        "the model needs more inputs: {}",
        missing.join(" ")
    );
    let files = Vec::from_iter(files.into_iter().flatten());
    if how.is_given() && !files.iter().any(|file| picture::is_picture(file)) {
        return Err(usage_error(
            "options for pictures are given, but no input is a .jpg or .png file",
        ));
    }
    let read = |(port, file): (&Port, PathBuf)| {
        let array = match picture::is_picture(&file) {
            true => picture::read(&file, port, how).with_context(|| file.display().to_string()),
            false => read_array(&file, port),
        };
        Ok(Input {
            array: array.with_context(|| format!("input `{}`", port.name))?,
            file: Some(file),
        })
    };
    ports.iter().zip(files).map(read).collect()
}

fn read_array(path: &Path, port: &Port) -> Result<Array> {
    let file = files::Array::open(path)?;
    let stored = file.scalar().element_type();
    let wanted = port.element_type.unwrap_or(stored);
    let shape = match &port.shape {
        Some(axes) if file.is_text() => table_shape(&file.shape, axes.len()),
        _ => file.shape.clone(),
    };
    let len = Array::count(&shape).context("its shape is too large to address")?;
    if (stored, wanted) == (ElementType::F64, ElementType::F32) {
        let mut values = anycl_core::host_zeros::<f32>(len)?;
        file.read_floats(&mut values)?;
        file.to_row_major(&mut values);
        return Ok(Array::new(&shape, values)?);
    }
    let mut bytes = anycl_core::host_zeros::<u8>(len.saturating_mul(stored.bytes()))?;
    file.read_bits(&mut bytes)?;
    file.to_row_major(&mut bytes);
    convert::exactly(Array::from_bytes(stored, &shape, bytes)?, wanted).context(file.name)
}

/// A table always has two axes, so axes of size 1 are added or dropped to give it this rank.
fn table_shape(shape: &[usize], rank: usize) -> Vec<usize> {
    let mut shape = shape.to_vec();
    if rank < shape.len() {
        shape.retain(|&size| size != 1);
    }
    [vec![1; rank.saturating_sub(shape.len())], shape].concat()
}
