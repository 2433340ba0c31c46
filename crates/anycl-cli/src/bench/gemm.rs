//! `anycl bench gemm`.

use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use anycl::{ElementType, Engine};
use anycl_bench::{Peer, Progress, Shape, Suite, Transposes, opencl_device};
use anycl_runtime::DeviceKind;
use anyhow::{Result, ensure};
use clap::{Parser, ValueEnum};
use serde::Serialize;

use super::{PeerName, json, plot, text};
use crate::device::{self, Identity};
use crate::files::Destination;
use crate::values::{self, F32Mode, distinct, spelling};
use crate::{Common, console};

#[derive(Parser)]
#[group(id = "gemm-options")]
pub struct Options {
    /// The types to measure, as a comma list
    #[arg(
        long = "type",
        value_name = "TYPES",
        value_delimiter = ',',
        default_value = "f32"
    )]
    #[arg(value_parser = values::element_type())]
    types: Vec<ElementType>,
    /// The shapes, each MxNxK or one size [default: the standard shapes for the device]
    #[arg(long = "shape", value_name = "SHAPES", value_delimiter = ',', value_parser = values::timed_shape)]
    shapes: Vec<Shape>,
    /// The transposes of A and B, out of nn, nt, tn and tt
    #[arg(
        long = "transpose",
        value_name = "PAIRS",
        value_delimiter = ',',
        default_value = "nn"
    )]
    transposes: Vec<Transposes>,
    /// The libraries to compare with [default: all that suit the device]
    #[arg(long = "peer", value_name = "PEERS", value_delimiter = ',')]
    peers: Vec<PeerName>,
    /// How anycl multiplies f32; the peers always use true f32
    #[arg(long, value_name = "MODE", default_value = "exact")]
    f32_mode: F32Mode,
    /// The distribution of the operands
    #[arg(long, default_value = "uniform")]
    data: Data,
    /// The time spent measuring each case, such as 250ms [default: 0.5s on a GPU, otherwise 2s]
    #[arg(long, value_parser = values::duration)]
    time: Option<Duration>,
    /// Also draw the results as an SVG chart
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum, Serialize)]
#[serde(rename_all = "kebab-case")]
enum Data {
    /// Uniform between -1 and 1
    Uniform,
    /// Spanning many exponents
    Wide,
}

/// What all cases of a run share.
#[derive(Serialize)]
pub struct Conditions {
    device: Identity,
    f32_mode: F32Mode,
    data: Data,
}

impl std::fmt::Display for Conditions {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "GEMM on {}", self.device)?;
        if self.f32_mode != F32Mode::Exact {
            write!(f, ", anycl's f32 as {}", spelling(self.f32_mode))?;
        }
        if self.data != Data::Uniform {
            write!(f, ", {} data", spelling(self.data))?;
        }
        Ok(())
    }
}

pub fn run(options: &Options, common: &Common) -> Result<()> {
    let plot_file = options
        .plot
        .as_deref()
        .map(|path| Destination::with_extension(path, "svg"))
        .transpose()?;
    let engine = device::open(common, &options.types)?;
    let conditions = Conditions {
        device: Identity::of(&engine),
        f32_mode: options.f32_mode,
        data: options.data,
    };
    let results = options
        .suite(&engine)
        .run(&engine, &mut |news| match news {
            Progress::Skipped(skip) => {
                console::note(format_args!("passing over {}: {}", skip.peer, skip.reason));
            }
            Progress::Measured(case) => console::progress(text::progress_line(case)),
        })?;

    if common.json {
        console::print_json(&json::Report::new(&conditions, &results))?;
    } else {
        console::print(text::tables(&conditions, &results))?;
    }
    if let Some(file) = plot_file {
        let svg = plot::draw(&conditions.to_string(), &results)?;
        file.write(|out| out.write_all(svg.as_bytes()))?;
    }
    let failures = results
        .cases
        .iter()
        .filter(|case| case.ours.is_err())
        .count();
    ensure!(
        failures == 0,
        "anycl failed in {failures} of {} cases",
        results.cases.len()
    );
    Ok(())
}

impl Options {
    fn suite(&self, engine: &Engine) -> Suite {
        let gpu = opencl_device(engine).is_some_and(|d| d.profile().kind != DeviceKind::Cpu);
        let named_peers = distinct(&self.peers).into_iter().filter_map(PeerName::peer);
        Suite {
            types: distinct(&self.types),
            shapes: match self.shapes.is_empty() {
                true => Shape::standard(gpu),
                false => distinct(&self.shapes),
            },
            transposes: distinct(&self.transposes),
            peers: match self.peers.is_empty() {
                true => Peer::suited_to(engine),
                false => named_peers.collect(),
            },
            f32_mode: self.f32_mode.into(),
            data: match self.data {
                Data::Uniform => anycl_bench::Data::Uniform,
                Data::Wide => anycl_bench::Data::Wide,
            },
            time: (self.time).unwrap_or(Duration::from_millis(if gpu { 500 } else { 2000 })),
        }
    }
}
