//! `anycl build`.

use std::fmt;

use anycl::Engine;
use anyhow::{Result, ensure};
use clap::Args;
use serde::Serialize;

use super::Sources;
use crate::device::Identity;
use crate::{Common, console, preflight, progress};

#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    sources: Sources,
    /// Compile on every OpenCL device, not just the chosen one
    #[arg(long)]
    all: bool,
    /// Print the plain OpenCL C that the compiler is given
    #[arg(long)]
    print_source: bool,
}

#[derive(Serialize)]
struct Report<'a> {
    builds: &'a [Build],
}

#[derive(Serialize)]
struct Build {
    device: Identity,
    kernels: Option<Vec<String>>,
    log: Option<String>,
    source: Option<String>,
    failure: Option<String>,
}

pub fn run(options: &Options, common: &Common) -> Result<()> {
    let builds: Vec<Build> = if options.all {
        let devices = &preflight::discover().devices;
        ensure!(
            !devices.is_empty(),
            "there is no OpenCL device; `anycl doctor` tells why"
        );
        let build = |device: &anycl_runtime::Device| {
            let engine = Engine::builder()
                .device(&device.index().to_string())
                .build();
            Build::new(Identity::new(Some(device)), engine, options)
        };
        devices.iter().map(build).collect()
    } else {
        let engine = options.sources.open(common)?;
        vec![Build::new(Identity::of(&engine), Ok(engine), options)]
    };
    if common.json {
        console::print_json(&Report { builds: &builds })?;
    }
    for build in builds.iter().filter(|_| !common.json) {
        // With a source on it, standard output is kept fit to compile.
        match &build.source {
            Some(source) => {
                console::print_source(source)?;
                console::progress(build);
            }
            None if build.failure.is_none() => console::print(build)?,
            None => console::progress(build),
        }
    }
    let failed = builds.iter().filter(|b| b.failure.is_some()).count();
    let all = builds.len();
    ensure!(failed == 0 || all > 1, "the program did not build");
    ensure!(
        failed == 0,
        "the program did not build on {failed} of {all} devices"
    );
    Ok(())
}

impl Build {
    fn new(device: Identity, engine: anycl::Result<Engine>, options: &Options) -> Self {
        let mut build = Self {
            device,
            kernels: None,
            log: None,
            source: None,
            failure: None,
        };
        let compile = || -> anycl::Result<()> {
            progress::step(format_args!("compiling for {}", build.device));
            let program = options.sources.describe(&engine?);
            build.source = options.print_source.then(|| program.lower()).transpose()?;
            let program = program.build()?;
            build.log = Some(program.log().to_owned());
            build.kernels = Some(program.kernel_names()?);
            Ok(())
        };
        build.failure = compile().err().map(|error| error.to_string());
        build
    }
}

impl fmt::Display for Build {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: ", self.device)?;
        match (&self.failure, self.kernels.as_deref()) {
            (Some(failure), _) => writeln!(f, "{failure}"),
            (None, None | Some([])) => writeln!(f, "built, with no kernel"),
            (None, Some(kernels)) => writeln!(f, "built {}", kernels.join(", ")),
        }?;
        f.write_str(self.log.as_deref().unwrap_or_default())
    }
}
