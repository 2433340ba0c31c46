//! `anycl tune`.

mod report;
mod worker;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anycl::{ElementType, Engine};
use anycl_bench::{Shape, Transposes, opencl_device};
use anycl_core::Target;
use anycl_gemm::Class;
use anycl_gemm::tuning::Store;
use anycl_tune::{Tuner, Workload};
use anyhow::{Result, ensure};
use clap::Args;

use crate::device::{self, Identity};
use crate::values::{self, F32Mode};
use crate::{Common, console, infer};
use report::{Display, Report};
use worker::Child;
pub use worker::serve;

#[derive(Args)]
pub struct Options {
    /// Tune the layers of this .onnx or .prototxt file, and no other shapes
    #[arg(conflicts_with_all = ["shapes", "classes", "transposes", "f32_mode", "export"])]
    model: Option<PathBuf>,
    /// The .caffemodel with the weights of a .prototxt
    #[arg(long, value_name = "FILE", requires = "model")]
    weights: Option<PathBuf>,
    /// The size of a named free axis of the model's inputs
    #[arg(long = "dim", value_name = "NAME=SIZE", requires = "model", value_parser = values::axis_size)]
    sizes: Vec<(String, usize)>,
    /// An array file or a picture, whose sizes the model is tuned for [default: random data]
    #[arg(
        short,
        long = "input",
        value_name = "[NAME=]FILE",
        requires = "model",
        conflicts_with = "sizes"
    )]
    inputs: Vec<OsString>,
    /// The time to spend in all, such as 60s or 5m
    #[arg(long, default_value = "60s", value_parser = values::duration)]
    budget: Duration,
    /// The types to tune, as a comma list
    #[arg(
        long = "type",
        value_name = "TYPES",
        value_delimiter = ',',
        default_value = "f32"
    )]
    #[arg(value_parser = values::element_type())]
    types: Vec<ElementType>,
    /// The shapes to tune, each MxNxK or one size [default: the classes that matter most]
    #[arg(long = "shape", value_name = "SHAPES", value_delimiter = ',')]
    #[arg(value_parser = values::timed_shape)]
    shapes: Vec<Shape>,
    /// The classes of shapes to tune: vector, tiny, few-rows, few-cols, short, narrow, small,
    /// modest, medium, large or huge
    #[arg(long = "class", value_name = "CLASSES", value_delimiter = ',')]
    classes: Vec<Class>,
    /// The transposes of A and B, out of nn, nt, tn and tt
    #[arg(
        long = "transpose",
        value_name = "PAIRS",
        value_delimiter = ',',
        default_value = "nn"
    )]
    transposes: Vec<Transposes>,
    /// How f32 is multiplied
    #[arg(long, value_name = "MODE", default_value = "exact")]
    f32_mode: F32Mode,
    /// Start as if no settings were shipped
    #[arg(long)]
    ignore_shipped: bool,
    /// Tune f16 as the layers of networks compute it, which differs on phones
    #[arg(long)]
    f16_arithmetic: bool,
    /// Tune nothing, and print this device's results in the form that anycl ships
    #[arg(long)]
    export: bool,
}

pub fn run(options: &Options, common: &Common) -> Result<()> {
    let start = Instant::now();
    let engine = device::open(common, &options.types)?;
    let device = anycl_tune::tunable(opencl_device(&engine))?;
    let (target, store) = (Target::new(device.profile()), Store::open_default()?);
    if options.export {
        return console::print(store.export(&target)?.trim_end());
    }
    let workloads = match &options.model {
        Some(path) => options.layers(&engine, path)?,
        None => options.products(&target)?,
    };
    if workloads.is_empty() {
        console::note("on this device, none of the model's layers has settings to tune");
    }
    let tuner = Tuner {
        profile: device.profile(),
        store: &store,
        cache: &anycl_runtime::Cache::open_default(),
        budget: options.budget.saturating_sub(start.elapsed()),
        ignore_shipped: options.ignore_shipped,
        spawn: &|| Ok(Box::new(Child::new(device.index()))),
    };
    let mut display = Display::new(options.budget);
    let outcomes = tuner.run(&workloads, &mut |progress| display.show(progress))?;
    drop(display);
    let timed = workloads.is_empty() || outcomes.iter().any(|outcome| outcome.before.is_some());
    let device = Identity::of(&engine);
    let report = Report::new(device, options.f32_mode, &store, outcomes);
    console::report(&report, common.json)?;
    ensure!(
        timed,
        "no kernel was timed; give a longer --budget or a smaller --shape"
    );
    Ok(())
}

impl Options {
    /// The products in a run of the model.
    fn layers(&self, engine: &Engine, path: &Path) -> Result<Vec<Workload>> {
        let is_half = match self.types[..] {
            [ElementType::F32] => false,
            [ElementType::F16] => true,
            _ => {
                return Err(values::usage_error(
                    "a model is tuned in its own type, or with --type f16",
                ));
            }
        };
        let model = infer::load(engine, path, self.weights.as_deref(), is_half)?;
        let inputs = infer::inputs(&model, &self.inputs, &self.sizes, &Default::default())?;
        let names = model.inputs().iter().map(|port| &port.name);
        model.run(names.zip(inputs.iter().map(|input| &input.array)))?;
        Ok(Workload::all_of(&engine.planner().problems()))
    }

    fn products(&self, target: &Target) -> Result<Vec<Workload>> {
        let named = self.shapes.iter().map(|shape| [shape.m, shape.n, shape.k]);
        let classes = self.classes.iter().copied().map(Workload::shape_of);
        let mut shapes: Vec<_> = named.chain(classes).collect();
        if shapes.is_empty() {
            let variants = (self.types.len() * self.transposes.len()) as u32;
            shapes = Workload::default_shapes(target, self.budget / variants);
        }
        let mut workloads = Vec::new();
        for &element in &self.types {
            for &shape in &shapes {
                for &Transposes { a, b } in &self.transposes {
                    let workload = Workload::new(element, self.f32_mode.into(), shape, [a, b])?;
                    workloads.push(match self.f16_arithmetic {
                        true => workload.with_half_runs(target),
                        false => workload,
                    });
                }
            }
        }
        Ok(values::distinct(&workloads))
    }
}
