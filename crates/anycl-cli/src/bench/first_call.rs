//! `anycl bench first-call`.

use std::fmt;

use anycl::ElementType;
use anycl_bench::{FIRST_CALL_SHAPE, Peer, median};
use anyhow::{Context, Result, bail};
use clap::Args;
use serde::Serialize;

use super::PeerName;
use super::json::Skip;
use crate::Common;
use crate::console::{self, figure};
use crate::device::{self, Identity};
use crate::values::spelling;

const RUNS: usize = 3;
/// Where anycl, PoCL, NVIDIA's driver, Mesa and most others keep compiled kernels.
const CACHE_VARIABLES: [&str; 5] = [
    "ANYCL_CACHE_DIR",
    "POCL_CACHE_DIR",
    "CUDA_CACHE_PATH",
    "MESA_SHADER_CACHE_DIR",
    "XDG_CACHE_HOME",
];

/// The arguments by which the program calls itself.
#[derive(Args)]
#[group(skip)]
pub struct Options {
    /// Be the child that measures this peer, or anycl for `none`
    #[arg(long, hide = true)]
    child: Option<PeerName>,
    /// The child's OpenCL device; without one it runs natively
    #[arg(long, hide = true, requires = "child")]
    child_device: Option<usize>,
}

#[derive(Serialize)]
struct Report {
    device: Identity,
    anycl: Seconds,
    peers: Vec<PeerSeconds>,
    skipped: Vec<Skip>,
}

#[derive(Serialize)]
struct Seconds {
    seconds: f64,
}

#[derive(Serialize)]
struct PeerSeconds {
    peer: PeerName,
    seconds: f64,
    ratio: f64,
}

pub fn run(options: &Options, common: &Common) -> Result<()> {
    if let Some(name) = options.child {
        return console::print(anycl_bench::first_call(name.peer(), options.child_device)?);
    }
    let device = Identity::of(&device::open(common, &[ElementType::F32])?);
    let (mut ours, mut theirs, mut skipped) = (Vec::new(), Vec::new(), Vec::new());
    let peer = PeerName::Clblast;
    for _ in 0..RUNS {
        ours.push(run_child(PeerName::None, device.index).context("anycl failed")?);
        if skipped.is_empty() {
            match run_child(peer, device.index) {
                Ok(seconds) => theirs.push(seconds),
                Err(error) => {
                    let reason = format!("{error:#}");
                    console::note(format_args!("passing over {}: {reason}", Peer::Clblast));
                    skipped.push(Skip { peer, reason });
                }
            }
        }
    }
    let ours = median(&mut ours);
    let theirs = skipped.is_empty().then(|| median(&mut theirs));
    let report = Report {
        device,
        anycl: Seconds { seconds: ours },
        peers: Vec::from_iter(theirs.map(|seconds| PeerSeconds {
            peer,
            seconds,
            ratio: seconds / ours,
        })),
        skipped,
    };
    console::report(&report, common.json)
}

fn run_child(peer: PeerName, device: Option<usize>) -> Result<f64> {
    let caches = tempfile::tempdir().context("cannot make an empty cache directory")?;
    let output = crate::child::this_program()?
        .args(["bench", "first-call", "--child", &spelling(peer)])
        .args(device.map(|index| format!("--child-device={index}")))
        .envs(CACHE_VARIABLES.map(|variable| (variable, caches.path())))
        .envs(crate::preflight::for_child())
        .output()
        .context("cannot start a child process")?;
    if !output.status.success() {
        let log = String::from_utf8_lossy(&output.stderr);
        match log.rsplit_once(console::ERROR_PREFIX) {
            Some((_, reason)) => bail!("{}", reason.trim()),
            None => bail!("the process ended with {}", output.status),
        }
    }
    // Drivers may print to standard output too.
    let printed = String::from_utf8_lossy(&output.stdout);
    let seconds = printed.lines().rev().find_map(|line| line.parse().ok());
    let seconds = seconds.context("the process reported no time")?;
    console::progress(format_args!(
        "{}: {} s",
        library_name(peer),
        figure(seconds)
    ));
    Ok(seconds)
}

fn library_name(peer: PeerName) -> String {
    peer.peer().map_or("anycl".into(), |peer| peer.to_string())
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "First f32 product of {FIRST_CALL_SHAPE} on {}",
            self.device
        )?;
        writeln!(
            f,
            "Each time is the median of {RUNS} new processes with empty caches.\n"
        )?;
        let row = |peer, seconds| vec![library_name(peer), format!("{} s", figure(seconds))];
        let mut rows = vec![row(PeerName::None, self.anycl.seconds)];
        for peer in &self.peers {
            let ratio = format!("{:.2} times anycl's", peer.ratio);
            rows.push([row(peer.peer, peer.seconds), vec![ratio]].concat());
        }
        f.write_str(&console::table(&rows, |column| column == 1))
    }
}
