//! Operators that reshape, reorder, cut or join arrays.

use anycl_core::{ElementType, Result};
use anycl_graph::Array;

use crate::call::{Call, missing};
use crate::operator::Kernel::{Many, One};
use crate::operator::{ANY, Operator, op};
use crate::shape::{self, product};
use crate::stretch::Lowered;
use crate::{copy, invalid};

#[rustfmt::skip]
pub const OPERATORS: &[Operator] = &[
    op("Shape", 1, "start end", One(shape_of)),
    op("Size", 1, "", One(|c| Array::new(&[], [product(c.shape(0)?) as i64]))),
    op("Reshape", 2, "allowzero", One(reshape)).rten(lower_reshape),
    op("Flatten", 1, "axis", One(reshape)).rten(lower_reshape),
    op("Squeeze", 2, "axes", One(reshape)).rten(lower_reshape),
    op("Unsqueeze", 2, "axes", One(reshape)).rten(lower_reshape),
    op("Transpose", 1, "perm", One(|c| copy::transpose(c.array(0)?, &order(c)?))).rten(lower_transpose),
    op("Expand", 2, "", One(expand)),
    op("Tile", 2, "", One(tile)),
    op("Slice", 5, "starts ends axes", One(slice)),
    op("Concat", ANY, "axis", One(|c| {
        copy::concat(&c.arrays()?, c.node.int("axis")?.ok_or_else(|| missing("axis"))?)
    })),
    op("Split", 2, "axis split num_outputs", Many(split)),
    op("Pad", 4, "mode pads value", One(pad)),
    op("CenterCropPad", 2, "axes", One(center_crop_pad)),
    op("DepthToSpace", 1, "blocksize mode", One(depth_to_space)),
    op("SpaceToDepth", 1, "blocksize mode", One(space_to_depth)),
];

/// A position between the elements of an axis, brought into range. Negative ones count from the end.
fn bound(value: i64, size: usize, [low, high]: [i64; 2]) -> i64 {
    let value = if value < 0 {
        value + size as i64
    } else {
        value
    };
    value.max(low).min(high)
}

fn shape_of(call: Call) -> Result<Array> {
    let shape = call.shape(0)?;
    let at = |value| bound(value, shape.len(), [0, shape.len() as i64]) as usize;
    let range = at(call.int("start", 0)?)..at(call.int("end", i64::MAX)?);
    let sizes = shape.get(range).unwrap_or_default();
    Array::new(&[sizes.len()], shape::signed(sizes))
}

/// The output's shape, for the operators that leave the elements as they are.
fn reshaped(call: Call) -> Result<Vec<usize>> {
    let old = call.shape(0)?;
    match (&*call.node.op, call.list("axes", 1)?) {
        ("Flatten", _) => {
            let at = match call.int("axis", 1)? {
                axis if axis == old.len() as i64 => old.len(),
                axis => shape::axis(axis, old.len())?,
            };
            Ok(vec![product(&old[..at]), product(&old[at..])])
        }
        ("Squeeze", Some(axes)) if !axes.is_empty() => {
            let axes = shape::axes(Some(&axes), old.len())?;
            ensure!(
                axes.iter().all(|&axis| old[axis] == 1),
                "axes {axes:?} of shape {old:?} do not all have size 1"
            );
            let kept = (0..old.len()).filter(|axis| !axes.contains(axis));
            Ok(kept.map(|axis| old[axis]).collect())
        }
        ("Squeeze", _) => Ok(old.iter().copied().filter(|&size| size != 1).collect()),
        ("Unsqueeze", axes) => {
            let axes = axes.ok_or_else(|| missing("axes"))?;
            let mut axes = shape::axes(Some(&axes), old.len() + axes.len())?;
            let mut new = old.to_vec();
            axes.sort();
            axes.into_iter().for_each(|axis| new.insert(axis, 1));
            Ok(new)
        }
        (_, given) => {
            let given = given.ok_or_else(|| missing("shape"))?;
            let wrong = || invalid(format_args!("shape {old:?} cannot become {given:?}"));
            let free = given.iter().position(|&size| size == -1);
            let copies = !call.flag("allowzero", false)?;
            let each = |(axis, &size): (usize, &i64)| match size {
                0 if copies => old.get(axis).copied(),
                _ if Some(axis) == free => Some(1),
                _ => usize::try_from(size).ok(),
            };
            let new = given.iter().enumerate().map(each);
            let mut new = new.collect::<Option<Vec<_>>>().ok_or_else(wrong)?;
            if let Some(axis) = free {
                let rest = Array::count(&new).and_then(|len| product(old).checked_div(len));
                new[axis] = rest.ok_or_else(wrong)?;
            }
            match Array::count(&new) == Some(product(old)) {
                true => Ok(new),
                false => Err(wrong()),
            }
        }
    }
}

fn reshape(call: Call) -> Result<Array> {
    call.array(0)?.reshape(&reshaped(call)?)
}

fn lower_reshape(call: Call) -> Result<Option<Lowered>> {
    let shape = reshaped(call)?;
    // A size that does not fit is in an array that is too large for `rten` anyway.
    let sizes = Vec::from_iter(shape.iter().map(|&size| size as i32));
    let lowered = Lowered::new(call, &shape)?.becomes("Reshape", 1);
    let lowered = lowered.input(1, Array::new(&[sizes.len()], sizes)?);
    Ok(call.is_pending(0).then_some(lowered))
}

fn order(call: Call) -> Result<Vec<usize>> {
    let rank = call.shape(0)?.len();
    let Some(given) = call.node.ints("perm")? else {
        return Ok((0..rank).rev().collect());
    };
    ensure!(given.len() == rank, "{given:?} is no order for {rank} axes");
    shape::axes(Some(given), rank)
}

fn lower_transpose(call: Call) -> Result<Option<Lowered>> {
    let (order, old) = (order(call)?, call.shape(0)?);
    let shape = Vec::from_iter(order.iter().map(|&axis| old[axis]));
    let lowered = Lowered::new(call, &shape)?.ints("perm", &order);
    Ok((call.is_pending(0) || call.element(0)? == ElementType::F32).then_some(lowered))
}

fn expand(call: Call) -> Result<Array> {
    let (x, sizes) = (call.array(0)?, shape::sizes(&call.array(1)?.integers()?)?);
    copy::expand(x, &shape::broadcast(x.shape(), &sizes)?)
}

fn tile(call: Call) -> Result<Array> {
    let x = call.array(0)?;
    call.expect(1, &[x.shape().len()])?;
    let repeats = shape::sizes(&call.array(1)?.integers()?)?;
    let axes = || repeats.iter().zip(x.shape());
    let shape = Vec::from_iter(axes().map(|(times, &size)| times.saturating_mul(size)));
    shape::count(&shape)?;
    let split = Vec::from_iter(axes().flat_map(|(&times, &size)| [times, size]));
    let strides = Vec::from_iter(shape::strides(x.shape()).into_iter().flat_map(|it| [0, it]));
    copy::strided(x, &split, &strides, 0)?.reshape(&shape)
}

fn slice(call: Call) -> Result<Array> {
    let x = call.array(0)?;
    let starts = call.list("starts", 1)?.ok_or_else(|| missing("starts"))?;
    let ends = call.list("ends", 2)?.ok_or_else(|| missing("ends"))?;
    let count = starts.len();
    let axes = call.list("axes", 3)?.unwrap_or((0..count as i64).collect());
    let steps = call.list("steps", 4)?.unwrap_or(vec![1; count]);
    ensure!(
        [ends.len(), axes.len(), steps.len()] == [count; 3],
        "its starts, ends, axes and steps differ in length"
    );
    let (mut shape, mut strides, mut offset) = (x.shape().to_vec(), shape::strides(x.shape()), 0);
    for (at, axis) in shape::axes(Some(&axes), shape.len())?
        .into_iter()
        .enumerate()
    {
        let (size, last) = (shape[axis], shape[axis] as i64 - 1);
        ensure!(steps[at] != 0, "a step is zero");
        let step = steps[at].clamp(-last - 2, last + 2);
        let [start, end] = match step > 0 {
            true => [starts[at], ends[at]].map(|it| bound(it, size, [0, last + 1])),
            false => [
                bound(starts[at], size, [0, last]),
                bound(ends[at], size, [-1, last]),
            ],
        };
        let distance = ((end - start) * step.signum()).max(0);
        shape[axis] = (distance as u64).div_ceil(step.unsigned_abs()) as usize;
        offset += start.max(0) as usize * strides[axis] as usize;
        strides[axis] *= step as isize;
    }
    copy::strided(x, &shape, &strides, offset)
}

/// Cuts `x` into parts of these sizes.
pub fn split_into(x: &Array, axis: usize, sizes: &[usize]) -> Result<Vec<Array>> {
    let (size, mut start) = (x.shape()[axis], 0);
    ensure!(
        sizes.iter().copied().fold(0, usize::saturating_add) == size,
        "an axis of size {size} does not split into {sizes:?}"
    );
    let next = |&len| {
        start += len;
        copy::narrow(x, axis, start - len, len)
    };
    sizes.iter().map(next).collect()
}

fn split(call: Call) -> Result<Vec<Array>> {
    let (x, axis, parts) = (call.array(0)?, call.axis(0)?, call.node.outputs.len());
    let size = x.shape()[axis];
    let sizes = match call.list("split", 1)?.filter(|sizes| !sizes.is_empty()) {
        Some(sizes) => shape::sizes(&sizes)?,
        None if call.node.opset < 18 => vec![size / parts.max(1); parts],
        None => {
            let most = size.div_ceil(parts.max(1));
            Vec::from_iter((0..parts).map(|part| most.min(size.saturating_sub(part * most))))
        }
    };
    ensure!(
        sizes.len() == parts && call.int("num_outputs", parts as i64)? == parts as i64,
        "it has {parts} outputs, which is not the number of parts"
    );
    split_into(x, axis, &sizes)
}

/// Pads one axis, after cropping it at any end where the padding is negative.
pub fn pad_axis(
    x: &Array,
    axis: usize,
    pads: [i64; 2],
    mode: &str,
    fill: Option<&Array>,
) -> Result<Array> {
    let old = x.shape()[axis] as i64;
    let [before, after] = pads.map(|pad| pad.clamp(-(1 << 40), 1 << 40));
    let (first, kept) = (-before.min(0), old + before.min(0) + after.min(0));
    let len = shape::size(old + before + after)?;
    shape::count(&shape::resized(x.shape(), axis, len))?;
    ensure!(
        kept > 0 || len == 0 || mode == "constant",
        "axis {axis} has no elements to pad with"
    );
    if pads == [0, 0] {
        return Ok(x.clone());
    }
    let mut positions = shape::reserve(&[len])?;
    positions.extend((-before.max(0)..).take(len).map(|at| {
        let at = match mode {
            _ if (0..kept).contains(&at) => at,
            "constant" => return usize::MAX,
            "wrap" => at.rem_euclid(kept),
            "reflect" if kept > 1 => kept - 1 - (at.rem_euclid(2 * kept - 2) - (kept - 1)).abs(),
            _ => at.clamp(0, kept - 1),
        };
        (first + at) as usize
    }));
    copy::take(x, axis, &positions, fill)
}

fn pad(call: Call) -> Result<Array> {
    let mut x = call.array(0)?.clone();
    let pads = call.list("pads", 1)?.ok_or_else(|| missing("pads"))?;
    let axes = shape::axes(call.list("axes", 3)?.as_deref(), x.shape().len())?;
    ensure!(
        pads.len() == 2 * axes.len(),
        "pads {pads:?} do not suit {} axes",
        axes.len()
    );
    let mode = call.choice("mode", "constant reflect edge wrap")?;
    let fill = call.like_or(2, 0, call.real("value", 0.0)?)?;
    ensure!(fill.len() <= 1, "it cannot pad with {fill:?}");
    for (at, &axis) in axes.iter().enumerate() {
        let fill = Some(&fill).filter(|fill| !fill.is_empty());
        x = pad_axis(&x, axis, [pads[at], pads[axes.len() + at]], mode, fill)?;
    }
    Ok(x)
}

fn center_crop_pad(call: Call) -> Result<Array> {
    let mut x = call.array(0)?.clone();
    let axes = shape::axes(call.node.ints("axes")?, x.shape().len())?;
    call.expect(1, &[axes.len()])?;
    for (axis, size) in axes.into_iter().zip(call.array(1)?.integers()?) {
        let more = size.saturating_sub(x.shape()[axis] as i64);
        x = pad_axis(&x, axis, [more / 2, more - more / 2], "constant", None)?;
    }
    Ok(x)
}

fn depth_to_space(call: Call) -> Result<Array> {
    let ([n, depth, h, w], block) = (call.sizes(0)?, call.positive("blocksize", None)?);
    let c = depth / block / block;
    let (split, order) = match call.choice("mode", "DCR CRD")? {
        "DCR" => ([n, block, block, c, h, w], [0, 3, 4, 1, 5, 2]),
        _ => ([n, c, block, block, h, w], [0, 1, 4, 2, 5, 3]),
    };
    copy::transpose(&call.array(0)?.reshape(&split)?, &order)?.reshape(&[
        n,
        c,
        h * block,
        w * block,
    ])
}

fn space_to_depth(call: Call) -> Result<Array> {
    let ([n, c, h, w], block) = (call.sizes(0)?, call.positive("blocksize", None)?);
    let (h, w) = (h / block, w / block);
    let order = match call.choice("mode", "DCR CRD")? {
        "DCR" => [0, 3, 5, 1, 2, 4],
        _ => [0, 1, 3, 5, 2, 4],
    };
    let split = call.array(0)?.reshape(&[n, c, h, block, w, block])?;
    copy::transpose(&split, &order)?.reshape(&[n, c * block * block, h, w])
}
