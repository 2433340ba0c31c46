//! Operators whose outputs are random. With a `seed`, they are the same in every run.

use std::f64::consts::TAU;

use anycl_core::ElementType::{F32, I32};
use anycl_core::Result;
use anycl_graph::Array;
use fastrand::Rng;

use crate::call::{Call, missing};
use crate::numbers::{largest, load, tabulate};
use crate::operator::Kernel::One;
use crate::operator::{Operator, op};
use crate::shape;

#[rustfmt::skip]
pub const OPERATORS: &[Operator] = &[
    op("RandomUniform", 0, "dtype seed low high shape", One(uniform)),
    op("RandomUniformLike", 1, "dtype seed low high", One(uniform)),
    op("RandomNormal", 0, "dtype seed mean scale shape", One(normal)),
    op("RandomNormalLike", 1, "dtype seed mean scale", One(normal)),
    op("Bernoulli", 1, "dtype seed", One(bernoulli)),
    op("Multinomial", 1, "dtype seed sample_size", One(multinomial)),
];

fn generator(call: Call) -> Result<Rng> {
    let seeded = |seed: f32| Rng::with_seed(seed.to_bits().into());
    Ok(call.node.float("seed")?.map_or_else(Rng::new, seeded))
}

/// An array like the input, or else of the shape in the attributes.
fn draw(call: Call, each: &dyn Fn(&mut Rng, usize) -> f64) -> Result<Array> {
    let (element, shape) = match call.optional(0)? {
        Some(like) => (like.element_type(), like.shape().to_vec()),
        None => (
            F32,
            shape::sizes(call.node.ints("shape")?.ok_or_else(|| missing("shape"))?)?,
        ),
    };
    let (element, mut rng) = (
        call.data_type("dtype")?.unwrap_or(element),
        generator(call)?,
    );
    tabulate(element, &shape, &mut |at| each(&mut rng, at))
}

fn uniform(call: Call) -> Result<Array> {
    let (low, high) = (call.real("low", 0.0)?, call.real("high", 1.0)?);
    draw(call, &|rng, _| low + (high - low) * f64::from(rng.f32()))
}

fn normal(call: Call) -> Result<Array> {
    let (mean, scale) = (call.real("mean", 0.0)?, call.real("scale", 1.0)?);
    // This is the Box-Muller transform.
    draw(call, &|rng, _| {
        mean + scale * (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (TAU * rng.f64()).cos()
    })
}

fn bernoulli(call: Call) -> Result<Array> {
    let chances = load::<f64>(call.floats(0)?)?;
    draw(call, &|rng, at| (rng.f64() < chances[at]).into())
}

fn multinomial(call: Call) -> Result<Array> {
    let ([batch, classes], samples) = (call.sizes(0)?, call.positive("sample_size", Some(1))?);
    ensure!(classes > 0, "there are no classes to draw from");
    let (mut sums, mut rng) = (load::<f64>(call.floats(0)?)?, generator(call)?);
    for row in sums.chunks_mut(classes) {
        let (largest, mut sum) = (largest(row), 0.0);
        for logit in row {
            sum += (*logit - largest).exp();
            *logit = sum;
        }
    }
    let element = call.data_type("dtype")?.unwrap_or(I32);
    tabulate(element, &[batch, samples], &mut |at| {
        let row = &sums[at / samples * classes..][..classes];
        let point = rng.f64() * row[classes - 1];
        row[..classes - 1].partition_point(|&sum| sum <= point) as f64
    })
}
