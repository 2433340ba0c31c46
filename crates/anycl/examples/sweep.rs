//! Times given settings on the device that `ANYCL_DEVICE` names, for work on the kernels.
//!
//! Each line of standard input is `TYPE MxNxK TRANSPOSES SETTING`, such as
//! `f32 1024x1024x1024 nt tiled m=128`. The type may also be `tf32` or `split-tf32`. With the
//! argument `build`, kernels are only built and checked, which several processes can do at once.

use std::error::Error;
use std::time::Duration;

use anycl_core::ElementType;
use anycl_gemm::F32Mode;
use anycl_runtime::{Needs, Target};
use anycl_tune::{Request, Trials, Worker, Workload};

fn parse(line: &str, cutoff: Option<f64>) -> Result<Request, Box<dyn Error>> {
    let [element, shape, pair, setting] = line.splitn(4, ' ').collect::<Vec<_>>()[..] else {
        return Err("expected TYPE MxNxK TRANSPOSES SETTING".into());
    };
    let (element, mode) = match element {
        "tf32" => (ElementType::F32, F32Mode::Tf32),
        "split-tf32" => (ElementType::F32, F32Mode::SplitTf32),
        other => (other.parse()?, F32Mode::Exact),
    };
    let shape: Vec<usize> = shape.split('x').map(str::parse).collect::<Result<_, _>>()?;
    let transposes = [pair.starts_with('t'), pair.ends_with('t')];
    Ok(Request {
        workload: Workload::new(element, mode, shape[..].try_into()?, transposes)?,
        setting: setting.parse()?,
        cutoff,
    })
}

fn main() -> Result<(), Box<dyn Error>> {
    let build = std::env::args().nth(1).is_some_and(|word| word == "build");
    let chosen = anycl_runtime::choose(&anycl_runtime::Request::from_env()?, Needs::default())?;
    let device = anycl_tune::tunable(match &chosen.target {
        Target::OpenCl(context) => Some(context.device()),
        Target::Native => None,
    })?;
    let mut trials = Trials::new(device, anycl_runtime::Cache::open_default())?;
    for line in std::io::stdin().lines() {
        let line = line?;
        let request = parse(&line, (!build).then_some(1e9))?;
        match trials.ask(&request, Duration::MAX) {
            Ok(_) if build => {}
            Ok(seconds) => {
                let gflops = request.workload.gflops(seconds);
                println!("{gflops:9.1} GFLOP/s {:9.1} us  {line}", seconds * 1e6);
            }
            Err(reason) => {
                println!("failed: {line}: {reason}");
                trials = Trials::new(device, anycl_runtime::Cache::open_default())?;
            }
        }
    }
    Ok(())
}
