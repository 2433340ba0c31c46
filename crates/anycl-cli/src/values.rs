//! Values that several commands take. Their spellings, in flags and in JSON, are fixed here.

use std::num::NonZeroUsize;
use std::time::Duration;

use anycl::ElementType;
use anycl_bench::Shape;
use anyhow::Context;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{ValueEnum, error::ErrorKind};
use serde::Serialize;

pub fn element_type() -> impl TypedValueParser<Value = ElementType> {
    PossibleValuesParser::new(["f16", "bf16", "f32", "f64"]).try_map(|name| name.parse())
}

#[derive(Clone, Copy, PartialEq, ValueEnum, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum F32Mode {
    /// True f32
    Exact,
    /// Allow TF32 matrix units, which keep 11 bits of each operand
    Tf32,
    /// Allow three TF32 products in place of one, with about the accuracy of f32
    SplitTf32,
}

impl From<F32Mode> for anycl::F32Mode {
    fn from(mode: F32Mode) -> Self {
        match mode {
            F32Mode::Exact => Self::Exact,
            F32Mode::Tf32 => Self::Tf32,
            F32Mode::SplitTf32 => Self::SplitTf32,
        }
    }
}

/// The spelling of `value` on the command line.
pub fn spelling(value: impl ValueEnum) -> String {
    let value = value.to_possible_value();
    value.map_or_else(String::new, |value| value.get_name().into())
}

/// Reads the shape of a product that is to be timed.
pub fn timed_shape(text: &str) -> Result<Shape, &'static str> {
    let shape: Shape = text.parse()?;
    match [shape.m, shape.n, shape.k].contains(&0) {
        true => Err("a product with a size of zero has no speed"),
        false => Ok(shape),
    }
}

/// Reads `250ms`, `1.5s`, `2m`, or a bare number of seconds.
pub fn duration(text: &str) -> Result<Duration, &'static str> {
    let (number, unit) = [("ms", 1e-3), ("s", 1.0), ("m", 60.0)]
        .into_iter()
        .find_map(|(suffix, unit)| Some((text.strip_suffix(suffix)?, unit)))
        .unwrap_or((text, 1.0));
    let seconds = number.parse::<f64>().ok().map(|number| number * unit);
    seconds
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
        .ok_or("expected a time such as 250ms, 1.5s or 2m")
}

/// `items` in order, without repeats.
pub fn distinct<T: Copy + PartialEq>(items: &[T]) -> Vec<T> {
    let is_first = |&index: &usize| !items[..index].contains(&items[index]);
    (0..items.len())
        .filter(is_first)
        .map(|index| items[index])
        .collect()
}

/// Wrong usage that the argument parser cannot see. It ends the program with status 2.
pub fn usage_error(message: impl std::fmt::Display) -> anyhow::Error {
    clap::Error::raw(ErrorKind::ValueValidation, format!("{message}\n")).into()
}

/// The name and the size of a free axis, as `NAME=SIZE`.
pub fn axis_size(text: &str) -> anyhow::Result<(String, usize)> {
    let (name, size) = text.rsplit_once('=').context("expected NAME=SIZE")?;
    Ok((name.into(), size.parse::<NonZeroUsize>()?.get()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_take_a_unit() {
        for (text, millis) in [("250ms", 250), ("1.5s", 1500), ("2m", 120_000), ("3", 3000)] {
            assert_eq!(duration(text), Ok(Duration::from_millis(millis)));
        }
        for wrong in ["", "s", "-1s", "inf", "NaN", "1h"] {
            assert!(duration(wrong).is_err(), "{wrong}");
        }
    }
}
