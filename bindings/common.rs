//! What the C and Java libraries share. Each includes this file as a module.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use anycl::{DeviceInfo, ElementType, Engine, Error, Result};

/// The element types. Both libraries number them from 1 in this order, so add only at the end.
pub const TYPES: [ElementType; 15] = {
    use ElementType::*;
    [
        F16, Bf16, F32, F64, Complex32, Complex64, I8, U8, I16, U16, I32, U32, I64, U64, Bool,
    ]
};

/// The number of a type, or 0 for none.
pub fn type_number(element: Option<ElementType>) -> i32 {
    let position = TYPES.iter().position(|&known| Some(known) == element);
    position.map_or(0, |position| position as i32 + 1)
}

pub fn element_type(number: i32) -> Result<ElementType> {
    let found = (1..).zip(TYPES).find(|&(known, _)| known == number);
    let unknown = || Error::invalid(format!("there is no element type {number}"));
    Ok(found.ok_or_else(unknown)?.1)
}

/// Runs `call`, and turns a panic into its message.
pub fn catch<T>(call: impl FnOnce() -> T) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(call)).map_err(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or(panic.downcast_ref::<&str>().copied());
        format!("a bug in anycl: {}", text.unwrap_or("it panicked"))
    })
}

/// The text that names this device when an engine is opened.
pub fn selector(device: DeviceInfo<'_>) -> String {
    (device.index()).map_or("native".to_owned(), |index| index.to_string())
}

/// Opens an engine. What is empty keeps its default.
pub fn open(device: &str, cache: &Path, data: &Path) -> Result<Engine> {
    let builder = Engine::builder().cache_dir(cache).data_dir(data);
    let engine = match device {
        "" => builder.build(),
        _ => builder.device(device).build(),
    }?;
    tracing::info!("running on {}", engine.device().name());
    engine
        .notes()
        .iter()
        .for_each(|note| tracing::warn!("{note}"));
    Ok(engine)
}

#[cfg(feature = "models")]
pub mod models {
    use std::path::Path;

    use anycl::{Dimension, Engine, Error, Model, Port, Result};

    /// Loads a file. `weights` is a `.caffemodel`, or empty.
    pub fn load(engine: &Engine, half: bool, path: &Path, weights: &Path) -> Result<Model> {
        let builder = engine.model_builder().half_precision(half);
        match weights.as_os_str().is_empty() {
            true => builder.load(path),
            false => builder.weights(weights).load(path),
        }
    }

    /// Loads a Caffe model if there are `weights`, and else an ONNX one.
    pub fn parse(
        engine: &Engine,
        half: bool,
        model: &[u8],
        weights: Option<&[u8]>,
    ) -> Result<Model> {
        let builder = engine.model_builder().half_precision(half);
        match weights {
            Some(weights) => builder.load_caffe(model, weights),
            None => builder.load_onnx(model),
        }
    }

    /// The declared sizes, with -1 where the file gives none.
    pub fn sizes(port: &Port) -> Option<Vec<i64>> {
        let size = |axis: &Dimension| match *axis {
            Dimension::Fixed(size) | Dimension::Usually(size) => size as i64,
            _ => -1,
        };
        Some(port.shape.as_ref()?.iter().map(size).collect())
    }

    /// Fails unless a caller gave one value for each port. `what` is `inputs` or `outputs`.
    pub fn check_count(ports: &[Port], given: usize, what: &str) -> Result<()> {
        if given == ports.len() {
            return Ok(());
        }
        let (count, names) = (
            ports.len(),
            Vec::from_iter(ports.iter().map(|port| &port.name)),
        );
        Err(Error::invalid(format!(
            "the model's {what} are {names:?}, which is {count}, not {given}"
        )))
    }

    /// Pairs values with the names of the model's inputs.
    pub fn named<T>(model: &Model, values: Vec<T>) -> impl Iterator<Item = (&str, T)> {
        model.inputs().iter().map(|port| &*port.name).zip(values)
    }
}
