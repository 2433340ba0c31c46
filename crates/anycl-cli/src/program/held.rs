//! Arrays on the device, of types that are known only at run time.

use anycl::cl::Launch;
use anycl::{Buffer, Engine};
use anycl_source::Scalar;
use anyhow::{Context, Result, ensure};
use serde::Serialize;

use super::numbers::{self, Numeric, with_type};
use crate::files::{Array, ArrayOutput, npy};

/// A row-major array in a buffer.
pub trait Held {
    fn bytes(&self) -> usize;
    fn shape(&self) -> &[usize];
    fn pass<'a>(&'a self, launch: Launch<'a>) -> Launch<'a>;
    fn summary(&self) -> Result<Summary>;
    fn save(&self, output: &ArrayOutput) -> Result<()>;
}

/// The statistics are NaN, or `null` in JSON, if the array is empty or holds a NaN.
#[derive(Serialize)]
pub struct Summary {
    #[serde(rename = "type")]
    pub element: &'static str,
    pub shape: Vec<usize>,
    pub min: f64,
    pub mean: f64,
    pub max: f64,
}

struct Typed<T: Numeric> {
    buffer: Buffer<T>,
    scalar: Scalar,
    shape: Vec<usize>,
}

pub fn zeros(engine: &Engine, scalar: Scalar, shape: Vec<usize>) -> Result<Box<dyn Held>> {
    with_type!(scalar, T => Ok(Box::new(Typed::<T>::new(engine, scalar, shape)?)))
}

/// Loads an array as the type that it has, or converts one that was text to `scalar`. A complex
/// array gains a last dimension for its two parts.
pub fn load(engine: &Engine, array: &Array, scalar: Scalar) -> Result<Box<dyn Held>> {
    let mut shape = array.shape.clone();
    shape.extend(array.scalar().is_complex().then_some(2));
    with_type!(scalar, T => {
        let mut held = Typed::<T>::new(engine, scalar, shape)?;
        let mut values = held.buffer.map_mut()?;
        match array.is_text() {
            true => T::convert(array, &mut values)?,
            false => array.read_bits(&mut values)?,
        }
        array.to_row_major(&mut values);
        drop(values);
        Ok(Box::new(held))
    })
}

impl<T: Numeric> Typed<T> {
    fn new(engine: &Engine, scalar: Scalar, shape: Vec<usize>) -> Result<Self> {
        ensure!(
            shape.len() <= npy::DIMENSION_LIMIT,
            "it has too many dimensions"
        );
        let len = shape.iter().copied().try_fold(1, usize::checked_mul);
        let buffer = engine.buffer(len.context("its shape is too large to address")?)?;
        Ok(Self {
            buffer,
            scalar,
            shape,
        })
    }
}

impl<T: Numeric> Held for Typed<T> {
    fn bytes(&self) -> usize {
        self.buffer.len() * size_of::<T>()
    }

    fn shape(&self) -> &[usize] {
        &self.shape
    }

    fn pass<'a>(&'a self, launch: Launch<'a>) -> Launch<'a> {
        launch.buffer(&self.buffer)
    }

    fn summary(&self) -> Result<Summary> {
        let values = self.buffer.map()?;
        let values = || values.iter().map(|value| value.widen());
        let known = !values().any(f64::is_nan);
        let extreme = |pick| values().reduce(pick).filter(|_| known).unwrap_or(f64::NAN);
        Ok(Summary {
            element: T::NAME,
            shape: self.shape.clone(),
            min: extreme(f64::min as fn(f64, f64) -> f64),
            mean: values().sum::<f64>() / self.buffer.len() as f64,
            max: extreme(f64::max),
        })
    }

    fn save(&self, output: &ArrayOutput) -> Result<()> {
        let values = self.buffer.map()?;
        output.write(numbers::stored(self.scalar), bytemuck::cast_slice(&values))
    }
}
