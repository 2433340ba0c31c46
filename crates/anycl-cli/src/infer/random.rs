//! Random inputs, for a model that was given none.

use std::collections::HashMap;

use anycl::{Array, Dimension, Port};
use anyhow::{Context, Result, ensure};

use super::convert;
use super::inputs::Input;
use crate::files::npy;

/// A file of a few bytes may declare an input of any size.
const MAX_ELEMENTS: usize = 1 << 27;

/// An input for each port. `chosen` has the sizes of some named axes.
pub fn inputs(ports: &[Port], chosen: &[(String, usize)]) -> Result<Vec<Input>> {
    let axes = || ports.iter().flat_map(|port| port.shape.iter().flatten());
    for (name, _) in chosen {
        let is_known = axes().any(|axis| *axis == Dimension::Named(name.clone()));
        ensure!(is_known, "no input has a free axis named `{name}`");
    }
    let mut sizes = HashMap::from_iter(chosen.iter().cloned());
    let (mut random, mut left) = (fastrand::Rng::with_seed(1), MAX_ELEMENTS);
    let mut make = |port: &Port| {
        let declared = port.element_type.zip(port.shape.as_ref());
        let (element, axes) = declared.context("the file does not give its type and shape")?;
        let shape = shape(axes, &mut sizes);
        let len = Array::count(&shape).filter(|&len| len <= left);
        let len = len.with_context(|| {
            let shape = npy::tuple(&shape);
            format!("with its shape {shape}, there are more than {MAX_ELEMENTS} elements")
        })?;
        left -= len;
        let mut values = anycl_core::host_zeros::<f64>(len)?;
        // Integers are mostly indices, masks and sizes, for all of which 1 is valid.
        match element.is_float() {
            true => values.fill_with(|| 2.0 * random.f64() - 1.0),
            false => values.fill(1.0),
        }
        convert::rounded(element, &shape, &values)
    };
    let input = |port: &Port| {
        let failure = || format!("cannot make random data for the input `{}`", port.name);
        let array = make(port).with_context(failure)?;
        Ok(Input { array, file: None })
    };
    ports.iter().map(input).collect()
}

/// Gives free axes the usual size of a batch, a picture or a sentence, and each name one size.
fn shape(axes: &[Dimension], sizes: &mut HashMap<String, usize>) -> Vec<usize> {
    let size = |(position, axis): (usize, &Dimension)| {
        let usual = match (position, axes.len()) {
            (0, _) => 1,
            (1, 4) if axes[3] != Dimension::Fixed(3) => 3,
            (_, 4) => 224,
            _ => 128,
        };
        match axis {
            Dimension::Fixed(size) | Dimension::Usually(size) => *size,
            Dimension::Named(name) => *sizes.entry(name.clone()).or_insert(usual),
            Dimension::Free => usual,
        }
    };
    axes.iter().enumerate().map(size).collect()
}
