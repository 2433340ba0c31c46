//! `anycl gemm`.

mod batch;
mod check;
mod job;
mod product;
mod report;
mod types;

use std::path::PathBuf;
use std::time::Duration;

use anycl::ElementType::{Bf16, F16, F32, F64};
use anycl::{Complex, Engine, bf16, f16};
use anycl_bench::{Shape, Transposes};
use anyhow::{Result, bail};
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};

use crate::device::{self, Identity};
use crate::files::ArrayOutput;
use crate::files::Scalar::{self, Float};
use crate::values::F32Mode;
use crate::{Common, console};
use check::Scope;
use job::Job;
use product::Product;
use report::Report;
use types::{ComplexTypes, RealTypes, Types};

/// How long a quick product of random matrices is repeated, to get past the cold first call.
const REPEAT_FOR: Duration = Duration::from_millis(500);

#[derive(Args)]
pub struct Options {
    /// The left operand: FILE.npy, FILE.csv, FILE.npz:NAME or FILE.safetensors:TENSOR
    #[arg(required_unless_present = "random")]
    a: Option<PathBuf>,
    /// The right operand
    #[arg(required_unless_present = "random")]
    b: Option<PathBuf>,
    /// Multiply random matrices instead: MxNxK, or one size for all three
    #[arg(long, value_name = "SHAPE", conflicts_with_all = ["a", "b"])]
    random: Option<Shape>,
    /// Write the product to this .npy, .npz or .csv file
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Convert both operands to this type [default: as NumPy promotes them; f32 for --random]
    #[arg(long = "type", value_name = "TYPE", value_parser = scalar())]
    element: Option<Scalar>,
    /// The product's type: that of the operands, or f32 for f16 and bf16
    #[arg(long, value_name = "TYPE", value_parser = scalar())]
    output_type: Option<Scalar>,
    /// Which of A and B to transpose: nn, nt (B), tn (A) or tt
    #[arg(long = "transpose", value_name = "PAIR", default_value = "nn")]
    transposes: Transposes,
    /// Scale the product
    #[arg(long, default_value = "1", allow_hyphen_values = true)]
    alpha: String,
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

fn scalar() -> impl TypedValueParser<Value = Scalar> {
    let names = PossibleValuesParser::new(["f16", "bf16", "f32", "f64", "c32", "c64"]);
    names.try_map(|name| match &*name {
        "c32" => Ok(Scalar::Complex(F32)),
        "c64" => Ok(Scalar::Complex(F64)),
        real => real.parse().map(Float),
    })
}

pub fn run(options: &Options, common: &Common) -> Result<()> {
    let job = Job::new(options)?;
    let output = (options.output.as_deref())
        .map(|path| ArrayOutput::new(path, &job.result_shape))
        .transpose()?;
    let (needed, multiply): (_, fn(_, _, _, _) -> _) = match (job.element, job.output) {
        (Float(F16), Float(F16)) => (F16, multiply::<RealTypes<f16, f16>>),
        (Float(F16), _) => (F16, multiply::<RealTypes<f16, f32>>),
        (Float(Bf16), Float(Bf16)) => (Bf16, multiply::<RealTypes<bf16, bf16>>),
        (Float(Bf16), _) => (Bf16, multiply::<RealTypes<bf16, f32>>),
        (Float(F32), _) => (F32, multiply::<RealTypes<f32, f32>>),
        (Float(F64), _) => (F64, multiply::<RealTypes<f64, f64>>),
        (Scalar::Complex(F32), _) => (F32, multiply::<ComplexTypes<Complex<f32>>>),
        (Scalar::Complex(F64), _) => (F64, multiply::<ComplexTypes<Complex<f64>>>),
        (other, _) => bail!("products of {other} are unsupported"),
    };
    let engine = device::open(common, &[needed])?.with_f32_mode(options.f32_mode.into());
    let report = multiply(&engine, &job, options, output.as_ref())?;
    console::report(&report, common.json)?;
    if let Some(failure) = report.check.and_then(|check| check.failure) {
        bail!("the product is wrong: {failure}");
    }
    if options.explain && report.plan.is_none() {
        console::note("a complex product has no plan to show");
    }
    if options.random.is_none() && output.is_none() {
        console::note("the product was not saved; name a file for it with -o");
    }
    Ok(())
}

/// Fills, multiplies, checks and saves through mapped buffers, so that on a device that shares the
/// host's memory each matrix exists once. A product that fails its check is not saved.
fn multiply<T: Types>(
    engine: &Engine,
    job: &Job,
    options: &Options,
    output: Option<&ArrayOutput>,
) -> Result<Report> {
    let repeat_for = options.random.map_or(Duration::ZERO, |_| REPEAT_FOR);
    let Product {
        operands: (a, b, c),
        seconds,
        method,
    } = Product::<T>::compute(engine, job, repeat_for)?;

    let c = c.map()?;
    let scope = if options.check {
        Scope::All
    } else {
        Scope::NearLimits
    };
    let check = check::verify(job, (&a, &b, &c), options.f32_mode.into(), scope)?;
    if let Some(output) = output.filter(|_| check.passed) {
        output.write(job.output, bytemuck::cast_slice(&c))?;
    }
    // A complex multiplication takes four real ones.
    let real_products = job.batch.count() as f64 * if job.element.is_complex() { 4.0 } else { 1.0 };
    Ok(Report {
        device: Identity::of(engine),
        kernel: method.plan.as_ref().map(|plan| plan.kernel().to_owned()),
        shape: [job.shape.m, job.shape.n, job.shape.k],
        batch: Some(job.batch.shape.clone()).filter(|shape| !shape.is_empty()),
        panel: method.panel,
        element: job.element.to_string(),
        output_type: job.output.to_string(),
        seconds,
        gflops: real_products * job.shape.gflops(seconds),
        check: Some(check).filter(|check| options.check || !check.passed),
        plan: method.plan.filter(|_| options.explain),
    })
}
