//! Classifies a picture with ResNet-18, on any device that anycl runs on.
//!
//! `network.rs` and `kernels.rs` are the parts that use anycl.

mod check;
mod hub;
mod kernels;
mod network;
mod parameters;
mod picture;
mod report;
mod resize;

use std::io::{self, ErrorKind, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anycl::{Element, Engine, Output, f16};
use anyhow::Result;
use clap::{ArgGroup, Parser, ValueEnum};

use network::Network;
use parameters::Parameters;
use picture::Picture;

/// Prints the five likeliest classes of a picture, and the time that each layer takes.
#[derive(Parser)]
#[command(group = ArgGroup::new("job").required(true))]
struct Options {
    /// A JPEG or PNG file
    #[arg(group = "job")]
    picture: Option<PathBuf>,
    /// Compare the logits of generated pictures with NumPy's
    #[arg(long, group = "job")]
    check: bool,
    /// Only time the network, with generated weights and pictures
    #[arg(long, group = "job", conflicts_with = "weights")]
    generated: bool,
    /// A folder with model.safetensors of timm/resnet18.a1_in1k [default: download it once]
    #[arg(long, value_name = "FOLDER")]
    weights: Option<PathBuf>,
    /// The types to compute in, as a comma list [default: f32, and with --check both]
    #[arg(long = "type", value_name = "TYPES", value_delimiter = ',')]
    types: Vec<Type>,
    /// How many pictures go through the network at once
    #[arg(long, default_value = "1", value_parser = clap::value_parser!(u16).range(1..=1024))]
    batch: u16,
    /// How many timed passes each median is taken from
    #[arg(long, default_value = "9", value_parser = clap::value_parser!(u16).range(1..))]
    repeats: u16,
    /// The device: gpu, cpu, native, an index or part of a name [default: ANYCL_DEVICE, or the best]
    #[arg(long)]
    device: Option<String>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Type {
    F32,
    F16,
}

fn main() -> ExitCode {
    let Err(error) = run(&Options::parse()) else {
        return ExitCode::SUCCESS;
    };
    // A reader that has left, as `head` does, needs no message.
    if error.downcast_ref().map(io::Error::kind) != Some(ErrorKind::BrokenPipe) {
        eprintln!("error: {error:#}");
    }
    ExitCode::FAILURE
}

fn run(options: &Options) -> Result<()> {
    let pictures = match &options.picture {
        Some(path) => vec![Picture::read(path)?],
        None => check::pictures(),
    };
    let engine = match &options.device {
        Some(device) => Engine::builder().device(device).build()?,
        None => Engine::best()?,
    };
    (engine.notes().iter()).for_each(|note| eprintln!("note: {note}"));
    let file = match &options.weights {
        _ if options.generated => None,
        Some(folder) => Some(hub::read_folder(folder)?),
        None => Some(hub::fetch()?),
    };
    let parameters = Parameters::new(file.as_deref())?;
    let types: &[Type] = match &options.types[..] {
        [] if options.check => &[Type::F32, Type::F16],
        [] => &[Type::F32],
        named => named,
    };
    let (device, batch) = (engine.device(), options.batch);
    writeln!(
        io::stdout(),
        "ResNet-18 on {}, batch {batch}",
        device.name()
    )?;
    for element in types {
        let text = match element {
            Type::F32 => run_in::<f32>(options, &engine, &parameters, &pictures)?,
            Type::F16 => run_in::<f16>(options, &engine, &parameters, &pictures)?,
        };
        write!(io::stdout(), "{text}")?;
    }
    (engine.fallbacks().iter()).for_each(|note| eprintln!("note: {note}"));
    Ok(())
}

fn run_in<T: Element<Sum = f32>>(
    options: &Options,
    engine: &Engine,
    parameters: &Parameters<'_>,
    pictures: &[Picture],
) -> Result<String>
where
    f32: Output<T>,
{
    let mut network = Network::<T>::new(engine, parameters, options.batch.into())?;
    network.load(pictures)?;
    // Recording builds the kernels. A replay then queues the whole network, and never waits.
    let (mut recording, ()) = engine.record(|| network.run(&mut |_| Ok(())))?;
    recording.replay()?;
    if options.check {
        return check::compare(T::TYPE, &network.logits()?);
    }
    let mut text = String::new();
    if options.picture.is_some() {
        text += &report::classes(&network.probabilities()?);
    }
    // The first pass that is not a replay builds a few kernels more, so it is not timed.
    network.run(&mut |_| Ok(()))?;
    let times = report::times(engine, options.repeats, &mut recording, |after| {
        network.run(after)
    })?;
    Ok(format!(
        "{text}\n{:24}{:>10}\n{times}",
        T::TYPE.to_string(),
        "ms"
    ))
}
