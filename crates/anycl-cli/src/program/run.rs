//! `anycl run`.

use std::fmt;
use std::path::Path;

use anyhow::{Context, Result, bail};
use clap::Args;
use serde::Serialize;

use super::Sources;
use super::argument::{Argument, element_size};
use super::held::{Held, Summary};
use crate::console::{self, figure};
use crate::device::Identity;
use crate::files::{ArrayOutput, npy};
use crate::values::usage_error;
use crate::{Common, progress};

#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    sources: Sources,
    /// The kernel to launch [default: the only one]
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    /// Its next argument: an array's file, zeros:SHAPE, local:COUNT, a number, or a comma list for a vector
    #[arg(short, long = "arg", value_name = "VALUE", allow_hyphen_values = true)]
    arguments: Vec<String>,
    /// Afterwards, write the buffer with this parameter name or position to a .npy, .npz or .csv file
    #[arg(short, long = "output", value_name = "PARAMETER=FILE")]
    outputs: Vec<String>,
    /// The work-items: X, XxY or XxYxZ [default: one for each element of the first writable buffer]
    #[arg(long, value_name = "SIZES", value_parser = sizes)]
    global: Option<Sizes>,
    /// The size of a work-group [default: chosen for the device]
    #[arg(long, value_name = "SIZES", value_parser = sizes)]
    work_group: Option<Sizes>,
    /// Let the global sizes grow to whole work-groups
    #[arg(long)]
    round_up: bool,
}

#[derive(Clone)]
pub(super) struct Sizes(Vec<usize>);

pub(super) fn sizes(text: &str) -> Result<Sizes, &'static str> {
    match text
        .split('x')
        .map(str::parse)
        .collect::<Result<Vec<_>, _>>()
    {
        Ok(sizes) if sizes.len() <= 3 => Ok(Sizes(sizes)),
        _ => Err("expected one to three sizes, such as 4096 or 64x48"),
    }
}

#[derive(Serialize)]
struct Report {
    device: Identity,
    kernel: String,
    global: Vec<usize>,
    seconds: f64,
    outputs: Vec<Output>,
}

#[derive(Serialize)]
struct Output {
    position: usize,
    name: Option<String>,
    #[serde(flatten)]
    summary: Summary,
}

pub fn run(options: &Options, common: &Common) -> Result<()> {
    let engine = options.sources.open(common)?;
    progress::step("compiling");
    let program = options.sources.describe(&engine).build()?;
    if !program.log().is_empty() {
        console::progress(program.log());
    }
    let name = match &options.kernel {
        Some(name) => name.clone(),
        None => only_kernel(program.kernel_names()?)?,
    };
    let kernel = program.kernel(&name)?;
    let params = anycl_program::params(&kernel).unwrap_or_default();
    // With a wrong count, the launch has a better message than any one argument.
    anycl_program::check_count(&kernel, options.arguments.len())?;
    let read = |(position, text): (usize, &String)| {
        let argument = Argument::new(text, params.get(position), &engine);
        argument.with_context(|| format!("argument {position} ({text})"))
    };
    let arguments = options.arguments.iter().enumerate().map(read);
    let arguments: Vec<Argument> = arguments.collect::<Result<_>>()?;
    let buffers = || {
        let each = arguments.iter().enumerate();
        each.filter_map(|(position, argument)| match argument {
            Argument::Buffer(held) => Some((position, &**held)),
            _ => None,
        })
    };
    let writable = || buffers().filter(|(at, _)| params.get(*at).is_none_or(|p| !p.is_const));

    let mut files: Vec<(&dyn Held, ArrayOutput)> = Vec::new();
    for output in &options.outputs {
        let wrong = |why| usage_error(format!("--output {output}: {why}"));
        let (wanted, path) =
            (output.split_once('=')).ok_or_else(|| wrong("expected PARAMETER=FILE"))?;
        let is_wanted = |at: usize| {
            at.to_string() == wanted || params.get(at).is_some_and(|param| param.name == wanted)
        };
        let found = buffers().find(|(at, _)| is_wanted(*at));
        let (_, held) = found.ok_or_else(|| wrong("no buffer has that name or position"))?;
        let file = ArrayOutput::new(Path::new(path), held.shape())?;
        if files.iter().any(|(_, other)| file.collides_with(other)) {
            return Err(wrong(
                "another output goes to the same file; FILE.npz:NAME holds several",
            ));
        }
        files.push((held, file));
    }
    let global = match (&options.global, writable().next()) {
        (Some(Sizes(global)), _) => global.clone(),
        (None, Some((at, held))) => match element_size(params.get(at)) {
            Some(size) => vec![held.bytes() / size],
            None => {
                let why = format!("the size of argument {at}'s elements is not known");
                return Err(usage_error(format!("{why}, so give --global")));
            }
        },
        (None, None) => return Err(usage_error("the kernel writes no buffer, so give --global")),
    };

    let mut launch = (arguments.iter()).fold(kernel.launch(&global), |launch, x| x.pass(launch));
    if let Some(Sizes(size)) = &options.work_group {
        launch = launch.work_group(size);
    }
    if options.round_up {
        launch = launch.round_up();
    }
    progress::step(format_args!("running {name}"));
    // SAFETY: no buffer is mapped. The kernel is the user's own program, which they asked to run,
    // and no file is written unless it finishes.
    #[allow(unsafe_code)]
    let seconds = unsafe { launch.run() }?.duration()?.as_secs_f64();

    let output = |(position, held): (usize, &dyn Held)| {
        let name = params.get(position).map(|param| param.name.clone());
        (held.summary()).map(|summary| Output {
            position,
            name,
            summary,
        })
    };
    let report = Report {
        device: Identity::of(&engine),
        kernel: name,
        global,
        seconds,
        outputs: writable().map(output).collect::<Result<_>>()?,
    };
    files.iter().try_for_each(|(held, file)| held.save(file))?;
    console::report(&report, common.json)
}

fn only_kernel(mut names: Vec<String>) -> Result<String> {
    match names.len() {
        0 => bail!("the program has no kernel"),
        1 => Ok(names.remove(0)),
        _ => Err(usage_error(format!(
            "the program has the kernels {}; choose one with --kernel",
            names.join(", ")
        ))),
    }
}

/// Six significant digits, without the zeros at the end.
fn rounded(value: f64) -> String {
    let short: f64 = format!("{value:.5e}").parse().unwrap_or(value);
    match short == 0.0 || (1e-4..1e9).contains(&short.abs()) {
        true => short.to_string(),
        false => format!("{short:e}"),
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let global = Vec::from_iter(self.global.iter().map(usize::to_string)).join("x");
        writeln!(f, "device:  {}", self.device)?;
        writeln!(f, "kernel:  {}, over {global} work-items", self.kernel)?;
        writeln!(f, "time:    {} ms", figure(self.seconds * 1e3))?;
        for Output {
            position,
            name,
            summary,
        } in &self.outputs
        {
            let name = name.clone().unwrap_or(format!("argument {position}"));
            let [min, mean, max] = [summary.min, summary.mean, summary.max].map(rounded);
            let (element, shape) = (summary.element, npy::tuple(&summary.shape));
            writeln!(
                f,
                "output:  {name}, {element} {shape}: min {min}, mean {mean}, max {max}"
            )?;
        }
        Ok(())
    }
}
