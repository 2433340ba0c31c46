//! `anycl tune`.

mod report;
mod worker;

use std::time::{Duration, Instant};

use anycl::ElementType;
use anycl_bench::{Shape, Transposes, opencl_device};
use anycl_core::Target;
use anycl_gemm::Class;
use anycl_gemm::tuning::Store;
use anycl_tune::{Tuner, Workload};
use anyhow::{Result, ensure};
use clap::Args;

use crate::device::{self, Identity};
use crate::values::{self, F32Mode};
use crate::{Common, console};
use report::{Display, Report};
use worker::Child;
pub use worker::serve;

#[derive(Args)]
pub struct Options {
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

/// A product to tune.
#[derive(Clone, Copy, PartialEq)]
pub struct Case {
    element: ElementType,
    shape: [usize; 3],
    transposes: Transposes,
}

pub fn run(options: &Options, common: &Common) -> Result<()> {
    let start = Instant::now();
    let engine = device::open(common, &options.types)?;
    let device = anycl_tune::tunable(opencl_device(&engine))?;
    let (target, store) = (Target::new(device.profile()), Store::open_default()?);
    if options.export {
        return console::print(store.export(&target)?.trim_end());
    }
    let cases = options.cases(&target);
    let workloads = cases.iter().map(|case| case.workload(options.f32_mode));
    let mut workloads = workloads.collect::<Result<Vec<_>, _>>()?;
    for workload in workloads.iter_mut().filter(|_| options.f16_arithmetic) {
        *workload = workload.with_half_runs(&target);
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
    let timed = outcomes.iter().any(|outcome| outcome.before.is_some());
    let device = Identity::of(&engine);
    let report = Report::new(device, options.f32_mode, &store, &cases, outcomes);
    console::report(&report, common.json)?;
    ensure!(
        timed,
        "no kernel was timed; give a longer --budget or a smaller --shape"
    );
    Ok(())
}

impl Options {
    fn cases(&self, target: &Target) -> Vec<Case> {
        let named = self.shapes.iter().map(|shape| [shape.m, shape.n, shape.k]);
        let classes = self.classes.iter().copied().map(Workload::shape_of);
        let mut shapes: Vec<_> = named.chain(classes).collect();
        if shapes.is_empty() {
            let variants = (self.types.len() * self.transposes.len()) as u32;
            shapes = Workload::default_shapes(target, self.budget / variants);
        }
        let mut cases = Vec::new();
        for &element in &self.types {
            for &shape in &shapes {
                cases.extend(self.transposes.iter().map(|&transposes| Case {
                    element,
                    shape,
                    transposes,
                }));
            }
        }
        values::distinct(&cases)
    }
}

impl Case {
    fn workload(&self, mode: F32Mode) -> anycl::Result<Workload> {
        let Transposes { a, b } = self.transposes;
        Workload::new(self.element, mode.into(), self.shape, [a, b])
    }
}
