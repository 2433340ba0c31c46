//! `anycl bench conv`.

mod report;

use std::time::Duration;

use anycl::ElementType;
use anycl_bench::conv::{Layer, Peer, Progress, Suite};
use anycl_bench::opencl_device;
use anycl_runtime::DeviceKind;
use anyhow::{Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum, value_parser};
use serde::Serialize;

use crate::device::{self, Identity};
use crate::values::{self, distinct};
use crate::{Common, console};
use report::Report;

#[derive(Args)]
#[group(skip)]
pub struct Options {
    /// The types to measure, as a comma list
    #[arg(long = "type", value_name = "TYPES", value_delimiter = ',')]
    #[arg(default_value = "f32,f16", value_parser = values::element_type())]
    types: Vec<ElementType>,
    /// The batch sizes
    #[arg(long = "batch", value_name = "SIZES", value_delimiter = ',')]
    #[arg(default_value = "1,32", value_parser = value_parser!(u16).range(1..))]
    batches: Vec<u16>,
    /// The layers of ResNet-18 [default: all]
    #[arg(long = "layer", value_name = "LAYERS", value_delimiter = ',', value_parser = layer())]
    layers: Vec<Layer>,
    /// The ways to convolve with CLBlast
    #[arg(long = "peer", value_name = "PEERS", value_delimiter = ',')]
    #[arg(default_value = "convgemm,im2col")]
    peers: Vec<Way>,
    /// The time spent measuring each case, such as 250ms [default: 0.2s on a GPU, otherwise 1s]
    #[arg(long, value_parser = values::duration)]
    time: Option<Duration>,
}

/// A peer, as flags and JSON spell it.
#[derive(Clone, Copy, PartialEq, ValueEnum, Serialize)]
#[serde(rename_all = "kebab-case")]
enum Way {
    /// Its convgemm
    Convgemm,
    /// Its im2col, and then its GEMM
    Im2col,
    /// Measure anycl alone
    None,
}

fn layer() -> impl TypedValueParser<Value = Layer> {
    let named = |name: String| Layer::RESNET18.into_iter().find(|layer| layer.name == name);
    PossibleValuesParser::new(Layer::RESNET18.map(|layer| layer.name))
        .try_map(move |name| named(name).ok_or("there is no such layer"))
}

pub fn run(options: &Options, common: &Common) -> Result<()> {
    let engine = device::open(common, &options.types)?;
    let gpu = opencl_device(&engine).is_some_and(|d| d.profile().kind != DeviceKind::Cpu);
    let peers = distinct(&options.peers)
        .into_iter()
        .filter_map(|way| match way {
            Way::Convgemm => Some(Peer::Convgemm),
            Way::Im2col => Some(Peer::Im2col),
            Way::None => None,
        });
    let suite = Suite {
        types: distinct(&options.types),
        batches: Vec::from_iter(distinct(&options.batches).into_iter().map(usize::from)),
        layers: match options.layers.is_empty() {
            true => Layer::RESNET18.into(),
            false => distinct(&options.layers),
        },
        peers: peers.collect(),
        time: (options.time).unwrap_or(Duration::from_millis(if gpu { 200 } else { 1000 })),
    };
    let mut report = Report::new(Identity::of(&engine));
    let (mut cases, mut failures) = (0, 0);
    suite.run(&engine, &mut |news| match news {
        Progress::Skipped(reason) => {
            console::note(format_args!("passing over CLBlast: {reason}"));
            report.skip(&reason);
        }
        Progress::Measured(case) => {
            cases += 1;
            failures += usize::from(case.ours.is_err());
            console::progress(report.add(&case));
        }
    })?;
    report.sum_up();
    console::report(&report, common.json)?;
    ensure!(failures == 0, "anycl failed in {failures} of {cases} cases");
    Ok(())
}
