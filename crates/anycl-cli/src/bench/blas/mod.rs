//! `anycl bench blas`.

mod report;

use std::time::Duration;

use anycl::{DeviceKind, ElementType};
use anycl_bench::blas::{Size, Suite, Type, routines};
use anyhow::{Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum};

use crate::device::{self, Identity};
use crate::values::{self, distinct};
use crate::{Common, console};

const LEVELS: [&str; 3] = ["level1", "level2", "level3"];

/// The types, as flags and reports spell them.
const TYPES: [(&str, ElementType, bool); 6] = [
    ("f16", ElementType::F16, false),
    ("bf16", ElementType::Bf16, false),
    ("f32", ElementType::F32, false),
    ("f64", ElementType::F64, false),
    ("c32", ElementType::F32, true),
    ("c64", ElementType::F64, true),
];

#[derive(Args)]
#[group(skip)]
pub struct Options {
    /// The routines or whole levels to measure, as a comma list [default: all]
    #[arg(long = "routine", value_name = "ROUTINES", value_delimiter = ',')]
    #[arg(value_parser = PossibleValuesParser::new([LEVELS.to_vec(), routines().concat()].concat()))]
    routines: Vec<String>,
    /// The types; c32 and c64 are complex numbers of two f32 or f64
    #[arg(
        long = "type",
        value_name = "TYPES",
        value_delimiter = ',',
        default_value = "f32"
    )]
    #[arg(value_parser = element_type())]
    types: Vec<Type>,
    /// The sizes, each small, large, or the length of vectors and the side of matrices
    #[arg(long = "size", value_name = "SIZES", value_delimiter = ',', default_value = "small,large", value_parser = size)]
    sizes: Vec<Size>,
    /// The library to compare with
    #[arg(long, default_value = "clblast")]
    peer: Peer,
    /// The time spent measuring each case, such as 250ms [default: 0.1s on a GPU, otherwise 0.5s]
    #[arg(long, value_parser = values::duration)]
    time: Option<Duration>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Peer {
    Clblast,
    None,
}

fn element_type() -> impl TypedValueParser<Value = Type> {
    PossibleValuesParser::new(TYPES.map(|(name, ..)| name)).map(|wanted| {
        let found = TYPES.into_iter().find(|(name, ..)| *name == wanted);
        let (_, real, complex) = found.expect("it is a possible value");
        Type { real, complex }
    })
}

fn type_name(element: Type) -> &'static str {
    let found = TYPES
        .into_iter()
        .find(|&(_, real, complex)| Type { real, complex } == element);
    found.expect("it came from a flag").0
}

fn size(text: &str) -> Result<Size, &'static str> {
    match (text, text.parse()) {
        ("small", _) => Ok(Size::Small),
        ("large", _) => Ok(Size::Large),
        (_, Ok(size @ 1..)) => Ok(Size::Of(size)),
        _ => Err("expected small, large or a number above 0"),
    }
}

pub fn run(options: &Options, common: &Common) -> Result<()> {
    let reals = Vec::from_iter(options.types.iter().map(|element| element.real));
    let engine = device::open(common, &reals)?;
    let gpu = !matches!(engine.device().kind(), DeviceKind::Cpu | DeviceKind::Native);
    let is_named = |name: &str| options.routines.iter().any(|named| named == name);
    let wanted = LEVELS
        .into_iter()
        .zip(routines())
        .flat_map(|(level, names)| {
            let whole = options.routines.is_empty() || is_named(level);
            names
                .into_iter()
                .filter(move |name| whole || is_named(name))
        });
    let suite = Suite {
        routines: wanted.collect(),
        types: distinct(&options.types),
        sizes: distinct(&options.sizes),
        clblast: options.peer == Peer::Clblast,
        time: (options.time).unwrap_or(Duration::from_millis(if gpu { 100 } else { 500 })),
    };
    let results = suite.run(&engine, &mut |case| {
        console::progress(report::Case::new(case))
    })?;
    if let Some(skip) = &results.skipped {
        console::note(format_args!("passed over {}: {}", skip.peer, skip.reason));
    }
    let cases = results.cases.len();
    if cases == 0 {
        return Err(values::usage_error(
            "none of these routines has one of these types",
        ));
    }
    console::report(
        &report::Report::new(Identity::of(&engine), &results),
        common.json,
    )?;
    let failures = results
        .cases
        .iter()
        .filter(|case| case.ours.is_err())
        .count();
    ensure!(failures == 0, "anycl failed in {failures} of {cases} cases");
    Ok(())
}
