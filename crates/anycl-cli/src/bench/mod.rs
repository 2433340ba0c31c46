//! `anycl bench`.

mod blas;
mod conv;
mod first_call;
mod gemm;
mod json;
mod model;
mod plot;
mod text;

use anycl_bench::Peer;
use anyhow::Result;
use clap::{Args, Parser, Subcommand, ValueEnum};
use serde::Serialize;

use crate::Common;
use crate::values::usage_error;

#[derive(Args)]
#[group(skip)]
pub struct Options {
    #[command(subcommand)]
    benchmark: Option<Benchmark>,
    #[command(flatten)]
    gemm: Option<gemm::Options>,
}

#[derive(Subcommand)]
enum Benchmark {
    /// The speed of matrix products (the default)
    Gemm(gemm::Options),
    /// The speed of ResNet-18's convolutions
    Conv(conv::Options),
    /// The time to a first result in a new process, with empty caches
    FirstCall(first_call::Options),
    /// The speed of every BLAS routine
    Blas(blas::Options),
    /// The speed of an ONNX or Caffe model
    Model(Box<model::Options>),
}

pub fn run(options: Options, common: &Common) -> Result<()> {
    match (options.benchmark, options.gemm) {
        (Some(Benchmark::Gemm(options)), None) | (None, Some(options)) => {
            gemm::run(&options, common)
        }
        (None, None) => gemm::run(&gemm::Options::parse_from(["gemm"]), common),
        (Some(Benchmark::Conv(options)), None) => conv::run(&options, common),
        (Some(Benchmark::FirstCall(options)), None) => first_call::run(&options, common),
        (Some(Benchmark::Blas(options)), None) => blas::run(&options, common),
        (Some(Benchmark::Model(options)), None) => model::run(&options, common),
        (Some(_), Some(_)) => Err(usage_error("a benchmark's options come after its name")),
    }
}

/// A peer, as flags and JSON spell it.
#[derive(Clone, Copy, PartialEq, ValueEnum, Serialize)]
#[serde(rename_all = "kebab-case")]
enum PeerName {
    Clblast,
    ClblastTuned,
    Openblas,
    Cublas,
    None,
}

impl PeerName {
    fn peer(self) -> Option<Peer> {
        match self {
            Self::Clblast => Some(Peer::Clblast),
            Self::ClblastTuned => Some(Peer::ClblastTuned),
            Self::Openblas => Some(Peer::OpenBlas),
            Self::Cublas => Some(Peer::Cublas),
            Self::None => None,
        }
    }
}

impl From<Peer> for PeerName {
    fn from(peer: Peer) -> Self {
        match peer {
            Peer::Clblast => Self::Clblast,
            Peer::ClblastTuned => Self::ClblastTuned,
            Peer::OpenBlas => Self::Openblas,
            Peer::Cublas => Self::Cublas,
        }
    }
}
