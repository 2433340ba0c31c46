//! Operators that read an image between its pixels.

use anycl_core::Result;
use anycl_graph::Array;

use super::indexing::positions;
use super::product::{matmul, swapped};
use super::resize::cubic;
use crate::call::Call;
use crate::numbers::{Fold, Wide, load, store, tabulate};
use crate::operator::Kernel::One;
use crate::operator::{Operator, op};
use crate::shape::{self, coordinates_backwards, product};

#[rustfmt::skip]
pub const OPERATORS: &[Operator] = &[
    op("GridSample", 2, "align_corners mode padding_mode", One(grid_sample)),
    op("AffineGrid", 2, "align_corners", One(affine_grid)),
    op("RoiAlign", 3, "coordinate_transformation_mode mode output_height output_width \
        sampling_ratio spatial_scale", One(roi_align)),
];

/// Folds a position into a range, as between two mirrors.
fn reflect(at: f64, [low, high]: [f64; 2]) -> f64 {
    let span = high - low;
    if span > 0.0 {
        high - ((at - low).rem_euclid(2.0 * span) - span).abs()
    } else {
        low
    }
}

fn grid_sample(call: Call) -> Result<Array> {
    let (outer, image) = call.at_least(0, 3)?.split_at(2);
    let points = &call.at_least(1, image.len() + 2)?[1..=image.len()];
    call.expect(1, &[&outer[..1], points, &[image.len()]].concat())?;
    ensure!(product(image) > 0, "the image is empty");
    let mode = call.choice("mode", "linear bilinear nearest cubic bicubic")?;
    let padding = call.choice("padding_mode", "zeros border reflection")?;
    let margin = if call.flag("align_corners", false)? {
        0.0
    } else {
        0.5
    };
    // The pixels along an axis that a coordinate from -1 to 1 draws on, with their weights.
    let neighbours = |coordinate: f64, size: usize| {
        let last = size as f64 - 1.0;
        let pad = move |at: f64| match padding {
            "border" => at.clamp(0.0, last),
            "reflection" => reflect(at, [-margin, last + margin]).clamp(0.0, last),
            _ => at,
        };
        let at = f64::from(
            (coordinate as f32 + 1.0) / 2.0 * (last + 2.0 * margin) as f32 - margin as f32,
        );
        let (at, first, count) = match mode {
            "nearest" => (at, pad(at).round_ties_even(), 1),
            "cubic" | "bicubic" => (at, at.floor() - 1.0, 4),
            _ => (pad(at), pad(at).floor(), 2),
        };
        (0..count).filter_map(move |step| {
            let near = first + f64::from(step);
            let weight = match count {
                1 => 1.0,
                2 => 1.0 - (near - at).abs(),
                _ => cubic(near - at, -0.75),
            };
            let near = pad(near);
            (0.0..=last)
                .contains(&near)
                .then_some((near as usize, weight))
        })
    };
    let (x, grid) = (load::<f64>(call.floats(0)?)?, load::<f64>(call.floats(1)?)?);
    let (shape, count, plane) = ([outer, points].concat(), product(points), product(image));
    let mut y = shape::filled(&shape, 0.0)?;
    for (point, coordinates) in grid.chunks(image.len()).enumerate() {
        let mut taps = vec![(0, 1.0)];
        for (&coordinate, &size) in coordinates.iter().rev().zip(image) {
            let refine = |&(at, weight): &(usize, f64)| {
                neighbours(coordinate, size).map(move |near| (at * size + near.0, weight * near.1))
            };
            taps = taps.iter().flat_map(refine).collect();
        }
        for channel in (0..outer[1]).map(|it| point / count * outer[1] + it) {
            let terms = taps
                .iter()
                .map(|(at, weight)| weight * x[channel * plane + at]);
            y[channel * count + point % count] = terms.sum();
        }
    }
    store(call.element(0)?, &shape, &y)
}

fn affine_grid(call: Call) -> Result<Array> {
    let (theta, size) = (call.floats(0)?, shape::sizes(&call.array(1)?.integers()?)?);
    ensure!(
        size.len() > 2,
        "{size:?} is not the size of a batch of images"
    );
    let (image, rank) = (&size[2..], size.len() - 2);
    call.expect(0, &[size[0], rank, rank + 1])?;
    let margin = if call.flag("align_corners", false)? {
        0.0
    } else {
        0.5
    };
    let points = tabulate(
        theta.element_type(),
        &[shape::count(image)?, rank + 1],
        &mut |at| {
            let mut axes = coordinates_backwards(image, at / (rank + 1)).zip(image.iter().rev());
            axes.nth(at % (rank + 1)).map_or(1.0, |(at, &size)| {
                2.0 * (at as f64 + margin) / (size as f64 - 1.0 + 2.0 * margin).max(1.0) - 1.0
            })
        },
    )?;
    matmul(&points, &swapped(theta)?)?.reshape(&[&size[..1], image, &[rank]].concat())
}

fn roi_align(call: Call) -> Result<Array> {
    let ([batch, channels, height, width], [count]) = (call.sizes(0)?, call.sizes(2)?);
    call.expect(1, &[count, 4])?;
    ensure!(height * width > 0, "the image is empty");
    let (x, regions) = (load::<f64>(call.floats(0)?)?, load::<f64>(call.floats(1)?)?);
    let bins = [
        call.positive("output_height", Some(1))?,
        call.positive("output_width", Some(1))?,
    ];
    let (ratio, scale) = (
        call.int("sampling_ratio", 0)?,
        call.real("spatial_scale", 1.0)? as f32,
    );
    let is_max = call.choice("mode", "avg max")? == "max";
    let is_centred = call.node.opset >= 16
        && call.choice(
            "coordinate_transformation_mode",
            "half_pixel output_half_pixel",
        )? == "half_pixel";
    let shape = [count, channels, bins[0], bins[1]];
    let mut y = shape::reserve(&shape)?;
    for (region, item) in regions.chunks(4).zip(positions(call.array(2)?, batch)?) {
        // Along one axis, the samples of each bin: two pixels with their weights.
        let samples = |corner: usize, bins: usize, size: usize| {
            let shift = if is_centred { 0.5 } else { 0.0 };
            let [start, end] = [corner, corner + 2].map(|it| region[it] as f32 * scale - shift);
            let bin = if is_centred {
                end - start
            } else {
                (end - start).max(1.0)
            } / bins as f32;
            let each = if ratio > 0 {
                shape::size(ratio)?
            } else {
                bin.ceil() as usize
            };
            let mut samples = shape::reserve(&[bins, each])?;
            samples.extend((0..bins * each).map(|at| {
                let at = start
                    + (at / each) as f32 * bin
                    + ((at % each) as f32 + 0.5) * bin / each as f32;
                let inside = f64::from((-1.0..=size as f32).contains(&at));
                let at = f64::from(at).clamp(0.0, size as f64 - 1.0);
                [
                    (at as usize, inside * (1.0 - at.fract())),
                    (at.ceil() as usize, inside * at.fract()),
                ]
            }));
            Ok::<_, anycl_core::Error>((samples, each))
        };
        let ((rows, tall), (columns, wide)) =
            (samples(1, bins[0], height)?, samples(0, bins[1], width)?);
        shape::count(&[rows.len(), columns.len()])?;
        for at in 0..product(&shape[1..]) {
            let plane = &x[(item * channels + at / (bins[0] * bins[1])) * height * width..];
            let rows = rows[at / bins[1] % bins[0] * tall..][..tall].as_flattened();
            let columns = columns[at % bins[1] * wide..][..wide].as_flattened();
            let terms = rows.iter().flat_map(|&(row, a)| {
                columns
                    .iter()
                    .map(move |&(column, b)| a * b * plane[row * width + column])
            });
            y.push(match is_max {
                true => terms.reduce(|a, b| a.fold(Fold::Max, b)).unwrap_or(0.0),
                false => terms.sum::<f64>() / (tall * wide).max(1) as f64,
            });
        }
    }
    store(call.element(0)?, &shape, &y)
}
