//! `anycl gemm`.

mod job;
mod product;
mod report;

use std::path::PathBuf;
use std::time::Duration;

use anycl::{Element, ElementType, Engine, Output, bf16, f16};
use anycl_bench::{Arithmetic, Reference, Shape, Transposes};
use anyhow::{Result, bail};
use clap::Args;

use crate::device::{self, Identity};
use crate::files::{Destination, npy};
use crate::values::{self, F32Mode};
use crate::{Common, console};
use job::Job;
use product::Product;
use report::{Check, Report};

/// How long a quick product of random matrices is repeated, to get past the cold first call.
const REPEAT_FOR: Duration = Duration::from_millis(500);

#[derive(Args)]
pub struct Options {
    /// The left operand: FILE.npy or FILE.safetensors:TENSOR
    #[arg(required_unless_present = "random")]
    a: Option<PathBuf>,
    /// The right operand
    #[arg(required_unless_present = "random")]
    b: Option<PathBuf>,
    /// Multiply random matrices instead: MxNxK, or one size for all three
    #[arg(long, value_name = "SHAPE", conflicts_with_all = ["a", "b"])]
    random: Option<Shape>,
    /// Write the product to this .npy file
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Convert both operands to this type [default: as NumPy promotes them; f32 for --random]
    #[arg(long = "type", value_name = "TYPE", value_parser = values::element_type())]
    element: Option<ElementType>,
    /// The product's type: that of the operands, or f32 for f16 and bf16
    #[arg(long, value_name = "TYPE", value_parser = values::element_type())]
    output_type: Option<ElementType>,
    /// Which of A and B to transpose: nn, nt (B), tn (A) or tt
    #[arg(long = "transpose", value_name = "PAIR", default_value = "nn")]
    transposes: Transposes,
    /// Scale the product
    #[arg(long, default_value_t = 1.0, allow_hyphen_values = true)]
    alpha: f64,
    /// How f32 is multiplied
    #[arg(long, value_name = "MODE", default_value = "exact")]
    f32_mode: F32Mode,
    /// Verify the product against f64, and fail if it is wrong
    #[arg(long)]
    check: bool,
    /// Print the plan: kernels, geometry, scratch and where the parameters came from
    #[arg(long)]
    explain: bool,
}

pub fn run(options: &Options, common: &Common) -> Result<()> {
    let job = Job::new(options)?;
    let destination = options
        .output
        .as_deref()
        .map(Destination::npy)
        .transpose()?;
    let engine = device::open(common, &[job.element])?.with_f32_mode(options.f32_mode.into());
    let multiply = match (job.element, job.output) {
        (ElementType::F16, ElementType::F16) => multiply::<f16, f16>,
        (ElementType::F16, _) => multiply::<f16, f32>,
        (ElementType::Bf16, ElementType::Bf16) => multiply::<bf16, bf16>,
        (ElementType::Bf16, _) => multiply::<bf16, f32>,
        (ElementType::F32, _) => multiply::<f32, f32>,
        (ElementType::F64, _) => multiply::<f64, f64>,
        (other, _) => bail!("products of {other} are unsupported"),
    };
    let report = multiply(&engine, &job, options, destination.as_ref())?;
    console::report(&report, common.json)?;
    if let Some(failure) = report.check.and_then(|check| check.failure) {
        bail!("the product is wrong: {failure}");
    }
    if options.random.is_none() && destination.is_none() {
        console::note("the product was not saved; name a file for it with -o");
    }
    Ok(())
}

/// Fills, multiplies, checks and saves through mapped buffers, so that on a device that shares the
/// host's memory each matrix exists once. A product that fails its check is not saved.
fn multiply<T: Element, O: Output<T>>(
    engine: &Engine,
    job: &Job,
    options: &Options,
    destination: Option<&Destination>,
) -> Result<Report> {
    let alpha = T::Sum::from_f64(options.alpha);
    let repeat_for = options.random.map_or(Duration::ZERO, |_| REPEAT_FOR);
    let Product {
        operands: (a, b, c),
        seconds,
        plan,
        panel,
    } = Product::<T, O>::compute(engine, job, alpha, repeat_for)?;

    let mut check = None;
    if options.check {
        let (a, b) = (a.map()?, b.map()?);
        let reference = Reference::new(job.a.on_host(&a), job.b.on_host(&b), alpha.to_f64());
        let arithmetic = Arithmetic::new(T::TYPE, O::TYPE, options.f32_mode.into());
        check = Some(Check::from(reference.verify(&c.map()?, arithmetic)));
    }
    let sound = check.as_ref().is_none_or(|check| check.passed);
    if let Some(destination) = destination.filter(|_| sound) {
        let c = c.map()?;
        destination.write(|out| npy::write(out, &job.result_shape, &c))?;
    }
    Ok(Report {
        device: Identity::of(engine),
        kernel: plan.kernel().to_string(),
        shape: [job.shape.m, job.shape.n, job.shape.k],
        panel,
        element: T::TYPE.to_string(),
        output_type: O::TYPE.to_string(),
        seconds,
        gflops: job.shape.gflops(seconds),
        check,
        plan: options.explain.then_some(plan),
    })
}
