//! Layers that move elements, or only change a shape.

use std::ops::Range;

use anycl_core::{ElementType, Result};

use super::Tops;
use crate::Attribute::{Int, Ints};
use crate::caffe::builder::integers;
use crate::caffe::layer::{Blob, Layer, Size, product, shown, top};
use crate::caffe::text::Block;
use crate::limits::{check_rank, checked_shape};
use crate::message::ensure;

/// The shape that all the bottoms have, but for the axis `free`.
pub(super) fn common_shape(bottoms: &[Blob], free: Option<usize>) -> Result<Vec<Size>> {
    let mut shape = bottoms[0].shape.clone();
    for bottom in bottoms {
        let agree = |(axis, (a, b)): (usize, (&Size, &Size))| {
            Some(axis) == free || a.zip(*b).is_none_or(|(a, b)| a == b)
        };
        ensure!(
            shape.len() == bottom.rank() && shape.iter().zip(&bottom.shape).enumerate().all(agree),
            "its bottoms have the shapes {} and {}, which do not agree",
            shown(&shape),
            shown(&bottom.shape)
        );
        for (size, other) in shape.iter_mut().zip(&bottom.shape) {
            *size = size.or(*other);
        }
    }
    Ok(shape)
}

/// The axis that `axis` names, or else the setting that had its place in old files.
fn axis_or_old(layer: &Layer, old: &'static str) -> Result<usize> {
    layer.axis(layer.param.or(old, 1)?)
}

pub fn split(layer: &Layer) -> Tops {
    Ok(vec![layer.bottoms[0].clone(); layer.tops])
}

pub fn concat(layer: &Layer) -> Tops {
    let axis = axis_or_old(layer, "concat_dim")?;
    let mut shape = common_shape(&layer.bottoms, Some(axis))?;
    let mut sizes = layer.bottoms.iter().map(|bottom| bottom.shape[axis]);
    shape[axis] = sizes.try_fold(0usize, |sum, size| sum.checked_add(size?));
    let parts = Vec::from_iter(layer.bottoms.iter().map(|it| it.name.clone()));
    top(layer.concat(&parts, axis), shape)
}

pub fn slice(layer: &Layer) -> Tops {
    let (x, axis) = (&layer.bottoms[0], axis_or_old(layer, "slice_dim")?);
    let (points, size) = (layer.param.all::<usize>("slice_point")?, x.shape[axis]);
    ensure!(layer.tops > 0, "it has no tops");
    let part = |name, size| {
        let mut shape = x.shape.clone();
        shape[axis] = size;
        Blob { name, shape }
    };
    if points.is_empty() {
        ensure!(
            size.is_none_or(|size| size % layer.tops == 0),
            "axis {axis} of the shape {} cannot be cut into {} equal parts",
            shown(&x.shape),
            layer.tops
        );
        // A last part that is shorter than the others would pass unseen with `num_outputs`.
        let count = layer.vector([layer.tops as i64]);
        let each = layer.op("Div", &[&layer.sizes(&x.name, axis..axis + 1), &count]);
        let sizes = layer.op("Expand", &[&each, &count]);
        let attributes = [("axis", Int(axis as i64))];
        let names = layer.node("Split", &[&x.name, &sizes], &attributes, layer.tops);
        let each = size.map(|size| size / layer.tops);
        return Ok(names.into_iter().map(|name| part(name, each)).collect());
    }
    let starts = Vec::from_iter([0].into_iter().chain(points.iter().copied()));
    let ends = points.iter().copied().map(Some).chain([size]);
    let ranges = starts.iter().copied().zip(ends);
    ensure!(
        starts.len() == layer.tops && ranges.clone().all(|it| it.1.is_none_or(|end| it.0 < end)),
        "it needs one `slice_point` fewer than its tops, each above the last and inside the axis"
    );
    let axes = layer.vector([axis as i64]);
    let each = |(start, end): (usize, Size)| {
        let from = layer.vector([start as i64]);
        let to = layer.vector([end.map_or(i64::MAX, |end| end as i64)]);
        let name = layer.op("Slice", &[&x.name, &from, &to, &axes]);
        part(name, end.map(|end| end - start))
    };
    Ok(ranges.map(each).collect())
}

pub fn crop(layer: &Layer) -> Tops {
    let (x, like, axis) = (&layer.bottoms[0], &layer.bottoms[1], layer.axis(2)?);
    ensure!(
        x.rank() == like.rank(),
        "its bottoms must have the same number of axes"
    );
    let (offsets, count) = (layer.param.all::<usize>("offset")?, x.rank() - axis);
    let offsets = match *offsets {
        [] => vec![0; count],
        [offset] => vec![offset; count],
        _ => offsets,
    };
    ensure!(
        offsets.len() == count,
        "it needs one `offset`, or one for each of its {count} axes"
    );
    let sizes = layer.sizes(&like.name, axis..like.rank());
    let starts = layer.vector(integers(offsets));
    let ends = layer.op("Add", &[&starts, &sizes]);
    let axes = layer.vector(integers(axis..x.rank()));
    let cropped = layer.op("Slice", &[&x.name, &starts, &ends, &axes]);
    // Slice would cut short a window that does not fit. The Reshape makes that an error.
    let kept = (axis > 0).then(|| layer.vector(vec![0i64; axis]));
    let y = layer.reshape(&cropped, &Vec::from_iter(kept.into_iter().chain([sizes])));
    top(y, [&x.shape[..axis], &like.shape[axis..]].concat())
}

/// Replaces some axes by `sizes`, in which 0 keeps an axis's size and -1 takes what is left.
fn replace_axes(layer: &Layer, axes: Range<usize>, sizes: &[i64]) -> Tops {
    let x = &layer.bottoms[0];
    check_rank(sizes.len())?;
    let is_valid = |(axis, &size): (usize, &i64)| size >= -1 && (size != 0 || axis < x.rank());
    ensure!(
        (axes.start..).zip(sizes).all(is_valid) && sizes.iter().filter(|&&it| it == -1).count() < 2,
        "a bottom of shape {} cannot take the sizes {sizes:?}",
        shown(&x.shape)
    );
    let known = (axes.start..).zip(sizes).map(|(axis, &size)| match size {
        0 => x.shape[axis],
        -1 if sizes.len() == 1 => product(&x.shape[axes.clone()]),
        _ => size.try_into().ok(),
    });
    let mut shape = x.shape.clone();
    shape.splice(axes.clone(), known);
    let mut parts = vec![layer.vector([&vec![0; axes.start], sizes].concat())];
    if axes.end < x.rank() {
        parts.push(layer.sizes(&x.name, axes.end..x.rank()));
    }
    top(layer.reshape(&x.name, &parts), shape)
}

pub fn reshape(layer: &Layer) -> Tops {
    let sizes = layer.param.require::<Block>("shape")?.all("dim")?;
    let rank = layer.bottoms[0].rank() as i64;
    let (axis, count) = (layer.param.or("axis", 0)?, layer.param.or("num_axes", -1)?);
    // Here -1 is the place after the last axis.
    let start: i64 = if axis < 0 { axis + rank + 1 } else { axis };
    let end = if count == -1 {
        rank
    } else {
        start.saturating_add(count)
    };
    ensure!(
        0 <= start && start <= end && end <= rank,
        "{count} axes from axis {axis} do not fit a bottom of {rank} axes"
    );
    replace_axes(layer, start as usize..end as usize, &sizes)
}

pub fn flatten(layer: &Layer) -> Tops {
    let last = layer.bottoms[0].axis(layer.param.or("end_axis", -1)?)?;
    let first = layer.axis(1)?;
    ensure!(first <= last, "`end_axis` comes before `axis`");
    replace_axes(layer, first..last + 1, &[-1])
}

/// The axes that `order` leaves out follow it.
pub fn permute(layer: &Layer) -> Tops {
    let (x, mut order) = (&layer.bottoms[0], layer.param.all::<usize>("order")?);
    let rest = Vec::from_iter((0..x.rank()).filter(|axis| !order.contains(axis)));
    ensure!(
        order.len() + rest.len() == x.rank(),
        "`order` repeats an axis, or names one that a bottom of {} axes lacks",
        x.rank()
    );
    order.extend(rest);
    let shape = order.iter().map(|&axis| x.shape[axis]).collect();
    let order = [("perm", Ints(integers(order)))];
    top(layer.op_with("Transpose", &[&x.name], &order), shape)
}

pub fn tile(layer: &Layer) -> Tops {
    let (x, axis) = (&layer.bottoms[0], layer.axis(1)?);
    let tiles = layer.param.positive("tiles", None)?;
    let (mut repeats, mut shape) = (vec![1; x.rank()], x.shape.clone());
    repeats[axis] = tiles as i64;
    shape[axis] = product(&[shape[axis], Some(tiles)]);
    top(layer.op("Tile", &[&x.name, &layer.vector(repeats)]), shape)
}

pub fn batch_reindex(layer: &Layer) -> Tops {
    let (x, indices) = (&layer.bottoms[0], &layer.bottoms[1]);
    ensure!(
        x.rank() > 0 && indices.rank() == 1,
        "it needs a batch, and then a vector of indices"
    );
    let y = layer.op(
        "Gather",
        &[&x.name, &layer.cast(&indices.name, ElementType::I64)],
    );
    top(y, [&indices.shape, &x.shape[1..]].concat())
}

pub fn parameter(layer: &Layer) -> Tops {
    let shape = checked_shape(&layer.param.require::<Block>("shape")?.all("dim")?)?;
    let shape = Vec::from_iter(shape.into_iter().map(Some));
    top(layer.broadcast_weights(&shape, 0)?, shape)
}
