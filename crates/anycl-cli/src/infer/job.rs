//! A model on a device with its inputs, as `infer` and `bench model` both set it up.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anycl::{Array, Engine, Model, Outputs};
use anyhow::Result;
use clap::Args;

use super::inputs::{self, Input};
use super::outputs::OutputFiles;
use super::report::{Check, Described, Summary};
use super::{picture, ports, random};
use crate::device::{self, Identity};
use crate::values::{self, usage_error};
use crate::{Common, console, progress};

#[derive(Args)]
#[group(skip)]
pub struct JobOptions {
    /// An .onnx file, or Caffe's .prototxt
    model: PathBuf,
    /// An array file, a JPEG or a PNG for the named input, or else the next [default: random data]
    #[arg(short, long = "input", value_name = "[NAME=]FILE")]
    inputs: Vec<OsString>,
    /// Write the named output, or else the next, to this .npy, .npz or .csv file
    #[arg(short, long = "output", value_name = "[NAME=]FILE")]
    outputs: Vec<OsString>,
    /// The .caffemodel with the weights of a .prototxt
    #[arg(long, value_name = "FILE")]
    weights: Option<PathBuf>,
    /// Compute in this type [default: the file's own]
    #[arg(long = "type", value_name = "TYPE", value_parser = ["f16"])]
    element: Option<String>,
    /// The size of a named free axis in random data
    #[arg(long = "dim", value_name = "NAME=SIZE", conflicts_with = "inputs", value_parser = values::axis_size)]
    sizes: Vec<(String, usize)>,
    /// Compare with the host, and fail with the first node that differs
    #[arg(long)]
    check: bool,
    #[command(flatten)]
    picture: picture::Options,
}

impl JobOptions {
    fn load(&self, engine: &Engine, half_precision: bool) -> Result<Model> {
        load(engine, &self.model, self.weights.as_deref(), half_precision)
    }
}

/// `weights` is the file that goes with Caffe's `.prototxt`.
pub fn load(
    engine: &Engine,
    path: &Path,
    weights: Option<&Path>,
    half_precision: bool,
) -> Result<Model> {
    progress::step(format_args!("loading {}", path.display()));
    let mut builder = engine.model_builder().half_precision(half_precision);
    if let Some(weights) = weights {
        builder = builder.weights(weights);
    }
    Ok(builder.load(path)?)
}

/// A model's inputs from files, or if there are none, random data whose free axes have these sizes.
pub fn inputs(
    model: &Model,
    files: &[OsString],
    sizes: &[(String, usize)],
    picture: &picture::Options,
) -> Result<Vec<Input>> {
    match files.is_empty() && !model.inputs().is_empty() {
        true => random::inputs(model.inputs(), sizes),
        false => inputs::read(files, model.inputs(), picture),
    }
}

pub struct Job<'a> {
    options: &'a JobOptions,
    pub engine: Engine,
    pub model: Model,
    inputs: Vec<Input>,
    files: OutputFiles,
    load_seconds: f64,
}

impl<'a> Job<'a> {
    /// Loads the model and reads the inputs, after it has found that the outputs can be written.
    pub fn new(options: &'a JobOptions, common: &Common) -> Result<Self> {
        let engine = device::open(common, &[])?;
        let start = Instant::now();
        let model = options.load(&engine, options.element.is_some())?;
        let load_seconds = start.elapsed().as_secs_f64();
        let files = OutputFiles::new(&options.outputs, model.outputs())?;
        if options.inputs.is_empty() && !model.inputs().is_empty() {
            if !options.outputs.is_empty() {
                return Err(usage_error(
                    "the results of random data are not saved; name the inputs with -i",
                ));
            }
            if !common.json {
                console::print(ports::listing(&model))?;
            }
        }
        let inputs = inputs(&model, &options.inputs, &options.sizes, &options.picture)?;
        Ok(Self {
            options,
            engine,
            model,
            inputs,
            files,
            load_seconds,
        })
    }

    /// The inputs, as a model takes them.
    pub fn feed(&self) -> impl Iterator<Item = (&str, &Array)> {
        let names = self.model.inputs().iter().map(|port| &*port.name);
        names.zip(self.inputs.iter().map(|input| &input.array))
    }

    pub fn run(&self) -> Result<Outputs<Array>> {
        progress::step("running the model");
        Ok(self.model.run(self.feed())?)
    }

    /// Checks the outputs if the user asked for that, and saves them unless they are wrong.
    pub fn conclude(&self, outputs: &Outputs<Array>) -> Result<Summary> {
        (self.engine.fallbacks().iter()).for_each(console::note);
        let check = self.options.check.then(|| self.check()).transpose()?;
        if check.as_ref().is_none_or(|check| check.passed) {
            self.files.write(outputs)?;
        }
        let given = self.model.inputs().iter().zip(&self.inputs);
        let results = self.model.outputs().iter().zip(outputs.iter());
        let files = (0..).map(|index| self.files.name(index));
        Ok(Summary {
            device: Identity::of(&self.engine),
            element: self.options.element.clone(),
            inputs: given
                .map(|(port, input)| Described::new(port, &input.array, input.file.clone()))
                .collect(),
            outputs: (results.zip(files))
                .map(|((port, array), file)| Described::new(port, array, file))
                .collect(),
            nodes: outputs.placement().len(),
            host_nodes: outputs.host_nodes(),
            load_seconds: self.load_seconds,
            check,
        })
    }

    fn check(&self) -> Result<Check> {
        if anycl_bench::opencl_device(&self.engine).is_none() {
            console::note("the model ran on the host, so --check compares the host with itself");
        }
        let host = Engine::builder().device("native").build()?;
        let reference = self.options.load(&host, false)?;
        progress::step("comparing with the host");
        let difference = self.model.check(&reference, self.feed())?;
        Ok(Check {
            passed: difference.is_none(),
            failure: difference.as_ref().map(ToString::to_string),
            node: difference.map(|difference| difference.node),
        })
    }
}
