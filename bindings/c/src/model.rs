//! Loading and running models.

use std::ffi::{c_char, c_void};
use std::ptr;

use anycl::{Array, Error, ErrorKind, Model, Port, Result};

use crate::common::models::{check_count, load, named, parse, sizes};
use crate::common::type_number;
use crate::engine::anycl_engine;
use crate::pointers::{self, Storage, create, free, lend, list, one, place, places};
use crate::status::{anycl_status, edge};
use crate::tensor::{anycl_array, anycl_tensor, anycl_type};

/// A flag for loading a model: compute in 16-bit floats. Inputs and outputs keep the file's types.
pub const ANYCL_HALF_PRECISION: u32 = 1;

/// An input or an output of a model, as its file declares it.
#[repr(C)]
pub struct anycl_port {
    name: *const c_char,
    /// It is `ANYCL_UNKNOWN_TYPE` if the file does not say.
    r#type: anycl_type,
    /// The number of axes, or -1 if the file does not say.
    rank: i32,
    /// The size of each axis, or -1 where the file names none.
    shape: *const i64,
}

/// An ONNX or Caffe model, loaded on an engine.
pub struct anycl_model {
    model: Model,
    inputs: Vec<anycl_port>,
    outputs: Vec<anycl_port>,
    _storage: Storage,
}

impl anycl_model {
    fn new(model: Model) -> Self {
        let mut storage = Storage::default();
        let mut describe = |port: &Port| anycl_port {
            name: storage.text(&port.name),
            r#type: type_number(port.element_type),
            rank: port.shape.as_ref().map_or(-1, |shape| shape.len() as i32),
            shape: sizes(port).map_or(ptr::null(), |sizes| storage.list(sizes)),
        };
        Self {
            inputs: model.inputs().iter().map(&mut describe).collect(),
            outputs: model.outputs().iter().map(&mut describe).collect(),
            model,
            _storage: storage,
        }
    }
}

/// The outputs of one run, in the host's memory.
pub struct anycl_outputs(Vec<Array>);

fn is_half(flags: u32) -> Result<bool> {
    match flags {
        0 | ANYCL_HALF_PRECISION => Ok(flags != 0),
        _ => Err(Error::invalid(format!(
            "`flags` is {flags}, which has unknown bits"
        ))),
    }
}

/// A model may keep an input after the run, so it gets a copy.
unsafe fn copy(array: &anycl_array) -> Result<Array> {
    // SAFETY: as the caller promises.
    let (element, shape, bytes) = unsafe { array.parts() }?;
    let mut copy = Vec::new();
    (copy.try_reserve_exact(bytes.len()))
        .map_err(|error| Error::new(ErrorKind::OutOfMemory, error.to_string()))?;
    copy.extend_from_slice(bytes);
    Array::from_bytes(element, shape, copy)
}

/// Loads an ONNX file or a Caffe `.prototxt`. `weights` names a `.caffemodel`, or is null. `flags` is
/// 0 or `ANYCL_HALF_PRECISION`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anycl_model_load(
    engine: *const anycl_engine,
    path: *const c_char,
    weights: *const c_char,
    flags: u32,
    result: *mut *mut anycl_model,
) -> anycl_status {
    // SAFETY: the pointers are as the header asks.
    edge(|| unsafe {
        create(result, || {
            let engine = &one(engine, "engine")?.engine;
            one(path, "path")?;
            let (path, weights) = (pointers::path(path)?, pointers::path(weights)?);
            load(engine, is_half(flags)?, path, weights).map(anycl_model::new)
        })
    })
}

/// Loads a model from memory, which may be freed afterwards. If `weights` is null, `data` is an ONNX
/// file that holds all of its weights. Otherwise they are a `.prototxt` and a `.caffemodel`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anycl_model_load_bytes(
    engine: *const anycl_engine,
    data: *const c_void,
    size: usize,
    weights: *const c_void,
    weights_size: usize,
    flags: u32,
    result: *mut *mut anycl_model,
) -> anycl_status {
    // SAFETY: the pointers are as the header asks.
    edge(|| unsafe {
        create(result, || {
            let (engine, data) = (one(engine, "engine")?, list(data.cast(), size, "data")?);
            let weights =
                (!weights.is_null()).then_some(list(weights.cast(), weights_size, "weights")?);
            parse(&engine.engine, is_half(flags)?, data, weights).map(anycl_model::new)
        })
    })
}

/// Lists the inputs that a run must be given. The list lasts as long as `model`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anycl_model_inputs(
    model: *const anycl_model,
    result: *mut *const anycl_port,
    count: *mut usize,
) -> anycl_status {
    // SAFETY: the pointers are as the header asks.
    edge(|| unsafe { lend(&one(model, "model")?.inputs, result, count) })
}

/// Lists the outputs. The list lasts as long as `model`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anycl_model_outputs(
    model: *const anycl_model,
    result: *mut *const anycl_port,
    count: *mut usize,
) -> anycl_status {
    // SAFETY: the pointers are as the header asks.
    edge(|| unsafe { lend(&one(model, "model")?.outputs, result, count) })
}

/// Runs a model on arrays in the order of its inputs, and waits for its outputs. The first run with
/// new shapes takes longer, because it plans the work and may build kernels.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anycl_model_run(
    model: *const anycl_model,
    inputs: *const anycl_array,
    input_count: usize,
    result: *mut *mut anycl_outputs,
) -> anycl_status {
    // SAFETY: the pointers are as the header asks.
    edge(|| unsafe {
        create(result, || {
            let model = &one(model, "model")?.model;
            check_count(model.inputs(), input_count, "inputs")?;
            let arrays = list(inputs, input_count, "inputs")?
                .iter()
                .map(|array| copy(array));
            let outputs = model.run(named(model, arrays.collect::<Result<_>>()?))?;
            Ok(anycl_outputs(outputs.into_vec()))
        })
    })
}

/// As `anycl_model_run`, with inputs and outputs on the device. `outputs` gets a new tensor for each
/// output of the model, and is not written after a failure.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anycl_model_run_on_device(
    model: *const anycl_model,
    inputs: *const *mut anycl_tensor,
    input_count: usize,
    outputs: *mut *mut anycl_tensor,
    output_count: usize,
) -> anycl_status {
    // SAFETY: the pointers are as the header asks.
    edge(|| unsafe {
        let model = &one(model, "model")?.model;
        check_count(model.inputs(), input_count, "inputs")?;
        check_count(model.outputs(), output_count, "outputs")?;
        let inputs = list(inputs, input_count, "inputs")?.iter();
        let tensors = inputs.map(|&input| Ok(&one(input, "inputs[i]")?.tensor));
        let tensors = tensors.collect::<Result<_>>()?;
        let places = places(outputs, output_count, "outputs")?;
        let results = model.run_on_device(named(model, tensors))?.into_vec();
        for (place, tensor) in places.iter_mut().zip(results) {
            place.write(Box::into_raw(Box::new(anycl_tensor::new(tensor))));
        }
        Ok(())
    })
}

/// Frees a model. The outputs of its runs stay usable.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anycl_model_free(model: *mut anycl_model) {
    // SAFETY: the pointer is as the header asks.
    unsafe { free(model) }
}

/// Gives the output with this index. Its pointers last as long as `outputs`, and `data` is aligned
/// for its type.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anycl_outputs_get(
    outputs: *const anycl_outputs,
    index: usize,
    result: *mut anycl_array,
) -> anycl_status {
    edge(|| {
        // SAFETY: the pointers are as the header asks.
        let (arrays, result) = unsafe { (&one(outputs, "outputs")?.0, place(result, "result")?) };
        let missing =
            || Error::invalid(format!("there is no output {index} among {}", arrays.len()));
        let array = arrays.get(index).ok_or_else(missing)?;
        let data = if array.is_empty() {
            ptr::null()
        } else {
            array.bytes().as_ptr()
        };
        result.write(anycl_array::new(
            array.element_type(),
            array.shape(),
            data,
            array.bytes().len(),
        ));
        Ok(())
    })
}

/// Frees the outputs of a run.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anycl_outputs_free(outputs: *mut anycl_outputs) {
    // SAFETY: the pointer is as the header asks.
    unsafe { free(outputs) }
}
