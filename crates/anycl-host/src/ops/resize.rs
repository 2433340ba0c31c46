//! Resize and Upsample, one axis at a time. `rten` lacks most of their modes.

use anycl_core::ElementType::F64;
use anycl_core::Result;
use anycl_graph::Array;

use crate::call::Call;
use crate::numbers::{cast, load, scalar, store};
use crate::operator::Kernel::One;
use crate::operator::{Operator, op};
use crate::shape::{self, product};
use crate::{copy, unsupported};

#[rustfmt::skip]
pub const OPERATORS: &[Operator] = &[
    op("Resize", 4, "antialias axes coordinate_transformation_mode cubic_coeff_a exclude_outside \
        extrapolation_value keep_aspect_ratio_policy mode nearest_mode", One(resize)),
    op("Upsample", 2, "mode scales", One(resize)),
];

/// How one axis changes. Like ONNX Runtime, this finds positions in `f32`, which settles ties.
struct Change {
    axis: usize,
    old: usize,
    new: usize,
    scale: f32,
    /// The part of the axis that is cropped, as fractions of it.
    region: [f32; 2],
}

/// Whether the node is older than Resize's opset 11, which added the modes and two inputs.
fn is_old(call: Call) -> bool {
    call.node.op == "Upsample" || call.node.opset < 11
}

fn changes(call: Call) -> Result<Vec<Change>> {
    let shape = call.shape(0)?;
    let axes = shape::axes(call.node.ints("axes")?, shape.len())?;
    let numbers = |at| call.optional(at)?.map_or(Ok(Vec::new()), load::<f64>);
    let (scales, region) = match call.node.floats("scales")? {
        Some(scales) => (scales.iter().map(|&it| it.into()).collect(), Vec::new()),
        None if is_old(call) => (numbers(1)?, Vec::new()),
        None => (numbers(2)?, numbers(1)?),
    };
    let sizes = shape::sizes(&call.list("", 3)?.unwrap_or_default())?;
    ensure!(
        [[axes.len(), 0], [0, axes.len()]].contains(&[scales.len(), sizes.len()]),
        "it needs either a scale or a size for each of {} axes",
        axes.len()
    );
    ensure!(
        scales.iter().all(|&it| it > 0.0),
        "it cannot scale by {scales:?}"
    );
    let ratios = Vec::from_iter(
        sizes
            .iter()
            .zip(&axes)
            .map(|(&new, &axis)| new as f32 / shape[axis] as f32),
    );
    let common = match call.choice("keep_aspect_ratio_policy", "stretch not_larger not_smaller")? {
        "not_larger" => ratios.iter().copied().reduce(f32::min),
        "not_smaller" => ratios.iter().copied().reduce(f32::max),
        _ => None,
    };
    let change = |(at, &axis): (usize, &usize)| {
        let old = shape[axis];
        let (scale, new) = match (scales.get(at), common) {
            (Some(&scale), _) => (scale as f32, (scale as f32 * old as f32) as usize),
            (None, Some(scale)) => (scale, (scale * old as f32).round() as usize),
            (None, None) => (ratios[at], sizes[at]),
        };
        ensure!(old > 0 || new == 0, "axis {axis} is empty");
        let region = match region.len() == 2 * axes.len() {
            true => [region[at] as f32, region[axes.len() + at] as f32],
            false => [0.0, 1.0],
        };
        Ok(Change {
            axis,
            old,
            new,
            scale,
            region,
        })
    };
    axes.iter().enumerate().map(change).collect()
}

impl Change {
    /// The position in the input that this one in the output comes from, unless it is outside.
    fn source(&self, transformation: &str, at: usize) -> Option<f32> {
        let (at, old, new, scale) = (at as f32, self.old as f32, self.new as f32, self.scale);
        let (centred, [start, end]) = ((at + 0.5) / scale - 0.5, self.region);
        Some(match transformation {
            "asymmetric" => at / scale,
            "align_corners" | "pytorch_half_pixel" if self.new == 1 => 0.0,
            "align_corners" => at * (old - 1.0) / (new - 1.0),
            "tf_half_pixel_for_nn" => (at + 0.5) / scale,
            "half_pixel_symmetric" => old / 2.0 * (1.0 - new / (scale * old)) + centred,
            "tf_crop_and_resize" => {
                let source = match self.new {
                    1 => 0.5 * (start + end) * (old - 1.0),
                    _ => start * (old - 1.0) + at * (end - start) * (old - 1.0) / (new - 1.0),
                };
                return (0.0..=old - 1.0).contains(&source).then_some(source);
            }
            _ => centred,
        })
    }
}

/// The weight of a sample at this distance, in Keys' cubic interpolation with coefficient `a`.
pub fn cubic(distance: f64, a: f64) -> f64 {
    match distance.abs() {
        x @ ..=1.0 => ((a + 2.0) * x - (a + 3.0)) * x * x + 1.0,
        x @ ..2.0 => a * (((x - 5.0) * x + 8.0) * x - 4.0),
        _ => 0.0,
    }
}

fn resize(call: Call) -> Result<Array> {
    let (element, mut changes) = (call.element(0)?, changes(call)?);
    let mut shape = call.shape(0)?.to_vec();
    changes.iter().for_each(|it| shape[it.axis] = it.new);
    if shape::count(&shape)? == 0 {
        return Array::from_bytes(element, &shape, Vec::new());
    }
    let transformation = match is_old(call) {
        true => "asymmetric",
        false => call.choice(
            "coordinate_transformation_mode",
            "half_pixel half_pixel_symmetric pytorch_half_pixel align_corners asymmetric \
             tf_half_pixel_for_nn tf_crop_and_resize",
        )?,
    };
    let is_cropped =
        |it: &Change| transformation == "tf_crop_and_resize" && it.region != [0.0, 1.0];
    changes.retain(|it| it.scale != 1.0 || is_cropped(it));
    // Shrinking comes first, so that no step is larger than both the input and the output.
    changes.sort_by_key(|it| it.new > it.old);
    let mode = call.choice("mode", "nearest linear bilinear cubic")?;
    let mut x = call.array(0)?.clone();
    for change in &changes {
        let mut sources = shape::reserve(&[change.new])?;
        sources.extend((0..change.new).map(|at| change.source(transformation, at)));
        x = match mode {
            "nearest" => nearest(call, &x, change, &sources)?,
            _ => interpolate(call, &x, change, &sources, mode == "cubic")?,
        };
    }
    if x.element_type() != element && !element.is_float() {
        return Err(unsupported("interpolating between integers"));
    }
    cast(&x, element)
}

fn nearest(call: Call, x: &Array, change: &Change, sources: &[Option<f32>]) -> Result<Array> {
    let rounding = match is_old(call) {
        true if change.scale < 1.0 => "ceil",
        true => "floor",
        false => call.choice(
            "nearest_mode",
            "round_prefer_floor round_prefer_ceil floor ceil",
        )?,
    };
    let round = |source: f32| match rounding {
        "floor" => source.floor(),
        "ceil" => source.ceil(),
        "round_prefer_floor" => (source - 0.5).ceil(),
        _ => source.round(),
    };
    let position = |source: &Option<f32>| {
        source.map_or(usize::MAX, |it| (round(it) as usize).min(change.old - 1))
    };
    let outside = scalar(x.element_type(), call.real("extrapolation_value", 0.0)?)?;
    copy::take(
        x,
        change.axis,
        &Vec::from_iter(sources.iter().map(position)),
        Some(&outside),
    )
}

/// Gives `f64`, so that a result is rounded only once.
fn interpolate(
    call: Call,
    x: &Array,
    change: &Change,
    sources: &[Option<f32>],
    is_cubic: bool,
) -> Result<Array> {
    let (a, excludes) = (
        call.real("cubic_coeff_a", -0.75)?,
        call.flag("exclude_outside", false)?,
    );
    let stretch = if call.flag("antialias", false)? {
        change.scale.min(1.0).into()
    } else {
        1.0
    };
    let (radius, last) = (
        if is_cubic { 2.0 } else { 1.0 } / stretch,
        change.old as i64 - 1,
    );
    let taps = |source: f32| {
        let source = f64::from(source);
        let near = (source - radius).ceil() as i64..=(source + radius).floor() as i64;
        let near = near
            .filter(|at| !excludes || (0..=last).contains(at))
            .map(|at| {
                let distance = (at as f64 - source).abs() * stretch;
                (
                    at.clamp(0, last) as usize,
                    if is_cubic {
                        cubic(distance, a)
                    } else {
                        1.0 - distance
                    },
                )
            });
        let mut taps = Vec::from_iter(near.filter(|tap| tap.1 != 0.0));
        let total: f64 = taps.iter().map(|tap| tap.1).sum();
        taps.iter_mut().for_each(|tap| tap.1 /= total);
        taps
    };
    let shape = shape::resized(x.shape(), change.axis, change.new);
    let (values, mut sums) = (load::<f64>(x)?, shape::filled(&shape, 0.0)?);
    let (inner, outside) = (
        product(&shape[change.axis + 1..]),
        call.real("extrapolation_value", 0.0)?,
    );
    let taps = Vec::from_iter(sources.iter().map(|source| source.map(taps)));
    for (sums, values) in sums
        .chunks_mut(change.new * inner)
        .zip(values.chunks(change.old * inner))
    {
        for (sums, taps) in sums.chunks_mut(inner).zip(&taps) {
            let Some(taps) = taps else {
                sums.fill(outside);
                continue;
            };
            for &(at, weight) in taps {
                sums.iter_mut()
                    .zip(&values[at * inner..])
                    .for_each(|(sum, x)| *sum += weight * x);
            }
        }
    }
    store(F64, &shape, &sums)
}
