//! What `doctor --full` runs on a device, in a child process.

use std::time::Duration;

use anycl::{Array, Attribute, ElementType, Engine, Value};
use anycl_bench::{median, opencl_device, time_calls};
use anycl_runtime::Cache;
use anycl_tune::{Request, Trials, Worker};
use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::{Common, child, device};

/// The time that is spent in timed calls of one operator.
const TIME: Duration = Duration::from_millis(50);

/// What a child is asked. It answers with seconds, or with what went wrong.
#[derive(Serialize, Deserialize)]
pub enum Job {
    /// Gives the index of the device that it opened, or -1 for native threads.
    Identify,
    Product(Request),
    /// One of [`OPERATORS`], in `f16` or in `f32`.
    Operator {
        index: usize,
        half: bool,
    },
}

/// One use of an ONNX operator.
pub struct Operator {
    pub name: &'static str,
    operator: &'static str,
    /// Lists of numbers, or single ones.
    attributes: &'static [(&'static str, &'static [i64])],
    inputs: &'static [&'static [usize]],
}

const IMAGES: &[usize] = &[1, 32, 28, 28];
const TOKENS: &[usize] = &[128, 256];
const HEADS: &[usize] = &[1, 4, 100, 64];
const PADS: (&str, &[i64]) = ("pads", &[1; 4]);
const WINDOW: (&str, &[i64]) = ("kernel_shape", &[3; 2]);

macro_rules! operators {
    ($($name:literal $operator:literal $attributes:tt $inputs:tt;)*) => {
        /// Between them, they use every kernel that models run.
        pub const OPERATORS: &[Operator] = &[$(
            Operator { name: $name, operator: $operator, attributes: &$attributes, inputs: &$inputs },
        )*];
    };
}

operators! {
    "product"      "MatMul"             []                       [TOKENS, &[256, 256]];
    "convolution"  "Conv"               [PADS]                   [IMAGES, &[64, 32, 3, 3], &[64]];
    "depthwise"    "Conv"               [PADS, ("group", &[32])] [IMAGES, &[32, 1, 3, 3]];
    "max pool"     "MaxPool"            [PADS, WINDOW]           [IMAGES];
    "average pool" "AveragePool"        [PADS, WINDOW]           [IMAGES];
    "softmax"      "Softmax"            []                       [TOKENS];
    "layer norm"   "LayerNormalization" []                       [TOKENS, &[256], &[256]];
    "attention"    "Attention"          []                       [HEADS, HEADS, HEADS];
    "add"          "Add"                []                       [TOKENS, &[256]];
    "gelu"         "Gelu"               []                       [TOKENS];
}

impl Operator {
    /// Its result and its seconds. The inputs are the same in both types, and on every engine.
    pub fn run(&self, engine: &Engine, element: ElementType) -> Result<(Vec<f64>, f64)> {
        let input = |(shape, seed): (&&[usize], usize)| -> Result<Value> {
            let value = |at: usize| ((at + 1) * (at + seed) % 251) as f64 / 128.0 - 1.0;
            let values = Vec::from_iter((0..shape.iter().product()).map(value));
            let array = Array::from_bytes(element, shape, element.encode(&values))?;
            Ok(engine.to_tensor(&array)?.into())
        };
        let inputs = self.inputs.iter().zip(2..).map(input);
        let inputs = inputs.collect::<Result<Vec<_>>>()?;
        let attribute = |&(name, values): &(&'static str, &[i64])| match values {
            &[value] => (name, Attribute::Int(value)),
            _ => (name, Attribute::Ints(values.into())),
        };
        let attributes = Vec::from_iter(self.attributes.iter().map(attribute));
        let call = || engine.apply(self.operator, &attributes, &inputs);
        let result = engine.to_array(&call()?)?.to_f64()?;
        let mut samples = time_calls(TIME, || call().and_then(|_| engine.finish()))?;
        Ok((result, median(&mut samples)))
    }

    /// Its seconds, if its result is that of native threads in `f32`.
    fn check(&self, engine: &Engine, half: bool) -> Result<f64> {
        // Both are relative to the largest value.
        let (element, tolerance) = match half {
            true => (ElementType::F16, 1e-2),
            false => (ElementType::F32, 1e-4),
        };
        let (found, seconds) = self.run(engine, element)?;
        let (expected, _) = self.run(&native()?, ElementType::F32)?;
        ensure!(
            found.len() == expected.len(),
            "its result has the wrong size"
        );
        let bound = tolerance * expected.iter().fold(0.0, |most, x| x.abs().max(most));
        for (at, (found, expected)) in found.iter().zip(&expected).enumerate() {
            let is_right = (found - expected).abs() <= bound;
            ensure!(is_right, "element {at} is {found}, not {expected}");
        }
        Ok(seconds)
    }
}

/// An engine that loads no driver.
pub fn native() -> Result<Engine> {
    Ok(Engine::builder().device("native").build()?)
}

/// The child's side.
pub fn serve(common: &Common) -> Result<()> {
    let jobs = child::requests();
    let engine = device::open(common, &[])?;
    let device = opencl_device(&engine);
    let trials = device.map(|device| Trials::new(device, Cache::open_default()));
    let mut trials = trials.transpose()?;
    for job in jobs {
        child::answer(&match job? {
            Job::Identify => Ok(device.map_or(-1.0, |device| device.index() as f64)),
            Job::Product(request) => {
                let trials = trials.as_mut().context("native threads have no kernels")?;
                trials.ask(&request, Duration::MAX)
            }
            Job::Operator { index, half } => {
                (OPERATORS[index].check(&engine, half)).map_err(|error| format!("{error:#}"))
            }
        })?;
    }
    Ok(())
}
