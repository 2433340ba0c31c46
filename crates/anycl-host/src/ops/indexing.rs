//! Operators that read or write elements by their positions.

use anycl_core::ElementType::{Bool, I64};
use anycl_core::Result;
use anycl_graph::Array;

use crate::call::Call;
use crate::copy;
use crate::numbers::{Fold, Wide, cast, load, store, tabulate, widened};
use crate::operator::Kernel::One;
use crate::operator::{Operator, op};
use crate::shape::{self, Rows, product};

#[rustfmt::skip]
pub const OPERATORS: &[Operator] = &[
    op("Gather", 2, "axis", One(|c| gather(c.array(0)?, c.axis(0)?, c.array(1)?))),
    op("GatherElements", 2, "axis", One(|c| {
        copy::pick(c.array(0)?, c.shape(1)?, 1, &mut element_offsets(c)?.into_iter(), None)
    })),
    op("GatherND", 2, "batch_dims", One(|c| {
        let (shape, unit, offsets) = block_offsets(c)?;
        copy::pick(c.array(0)?, &shape, unit, &mut offsets.into_iter(), None)
    })),
    op("Scatter", 3, "axis", One(scatter_elements)),
    op("ScatterElements", 3, "axis reduction", One(scatter_elements)),
    op("ScatterND", 3, "reduction", One(|c| {
        let (shape, unit, offsets) = block_offsets(c)?;
        scatter(c, &shape, unit, &offsets)
    })),
    op("TensorScatter", 3, "axis mode", One(tensor_scatter)),
    op("Compress", 2, "axis", One(compress)),
    op("NonZero", 1, "", One(non_zero)),
    op("OneHot", 3, "axis", One(one_hot)),
    op("Trilu", 2, "upper", One(trilu)),
    op("ReverseSequence", 2, "batch_axis time_axis", One(reverse_sequence)),
];

/// The positions that `indices` names on an axis of this size.
pub fn positions(indices: &Array, size: usize) -> Result<Vec<usize>> {
    let indices = indices.integers()?.into_iter();
    indices.map(|index| shape::index(index, size)).collect()
}

pub fn gather(x: &Array, axis: usize, indices: &Array) -> Result<Array> {
    let old = x.shape();
    let taken = copy::take(x, axis, &positions(indices, old[axis])?, None)?;
    taken.reshape(&[&old[..axis], indices.shape(), &old[axis + 1..]].concat())
}

/// The offset in the first input of each element that the second names.
fn element_offsets(call: Call) -> Result<Vec<usize>> {
    let (data, indices, axis) = (call.shape(0)?, call.shape(1)?, call.axis(0)?);
    ensure!(
        data.len() == indices.len()
            && (0..data.len()).all(|it| it == axis || indices[it] <= data[it]),
        "indices of shape {indices:?} do not suit shape {data:?}"
    );
    let mut strides = shape::strides(data);
    let stride = std::mem::take(&mut strides[axis]) as usize;
    let positions = positions(call.array(1)?, data[axis])?.into_iter();
    let pairs = positions.zip(Rows::new(indices, &strides, 0).elements());
    Ok(pairs.map(|(at, base)| base + at * stride).collect())
}

/// The blocks of the first input that the second names: their shape together, the elements in
/// each, and their offsets.
fn block_offsets(call: Call) -> Result<(Vec<usize>, usize, Vec<usize>)> {
    let (data, indices) = (call.shape(0)?, call.at_least(1, 1)?);
    let batch = shape::size(call.int("batch_dims", 0)?)?;
    let (outer, depth) = (&indices[..indices.len() - 1], indices[indices.len() - 1]);
    ensure!(
        batch <= outer.len() && batch + depth <= data.len() && data[..batch] == outer[..batch],
        "indices of shape {indices:?} do not suit shape {data:?}"
    );
    let (indexed, inner) = data[batch..].split_at(depth);
    let (unit, values) = (product(inner), call.array(1)?.integers()?);
    let mut offsets = shape::reserve(outer)?;
    for tuple in 0..product(outer) {
        let mut block = tuple / product(&outer[batch..]);
        for (&index, &size) in values[tuple * depth..].iter().zip(indexed) {
            block = block * size + shape::index(index, size)?;
        }
        offsets.push(block * unit);
    }
    Ok(([outer, inner].concat(), unit, offsets))
}

fn scatter_elements(call: Call) -> Result<Array> {
    scatter(call, call.shape(1)?, 1, &element_offsets(call)?)
}

fn scatter(call: Call, shape: &[usize], unit: usize, offsets: &[usize]) -> Result<Array> {
    call.expect(2, shape)?;
    let (x, updates) = (call.array(0)?, call.like(2, 0)?);
    let reduction = call.choice("reduction", "none add mul max min")?;
    let how = match reduction {
        "none" => return copy::place(x, updates, unit, offsets),
        "add" => Fold::Add,
        "mul" => Fold::Mul,
        "max" => Fold::Max,
        _ => Fold::Min,
    };
    widened!(x.element_type(), W => {
        let mut values = load::<W>(x)?;
        let targets = offsets.iter().flat_map(|&start| start..start + unit);
        for (update, at) in load(updates)?.into_iter().zip(targets) {
            values[at] = values[at].fold(how, update);
        }
        store(x.element_type(), x.shape(), &values)
    })
}

fn tensor_scatter(call: Call) -> Result<Array> {
    let (cache, axis) = (call.shape(0)?, call.axis(-2)?);
    let (size, len) = (cache[axis], call.at_least(1, cache.len())?[axis]);
    ensure!(
        axis > 0 && len <= size,
        "the update does not fit axis {axis}"
    );
    call.expect(1, &shape::resized(cache, axis, len))?;
    call.expect(2, &cache[..1])?;
    let is_circular = call.choice("mode", "linear circular")? == "circular";
    let starts = call.list("", 2)?.map(|it| shape::sizes(&it)).transpose()?;
    let (unit, mut offsets) = (product(&cache[axis + 1..]), Vec::new());
    for outer in 0..product(&cache[..axis]) {
        let start = starts
            .as_ref()
            .map_or(0, |it| it[outer / product(&cache[1..axis])]);
        ensure!(
            is_circular || start <= size - len,
            "index {start} is out of range"
        );
        offsets.extend((0..len).map(|at| (outer * size + (start % size + at) % size) * unit));
    }
    copy::place(call.array(0)?, call.like(1, 0)?, unit, &offsets)
}

/// The offsets of the elements that are not zero.
fn true_offsets(x: &Array) -> Result<Vec<usize>> {
    let truths = cast(x, Bool)?;
    let truths = truths.bytes();
    Ok((0..truths.len()).filter(|&at| truths[at] != 0).collect())
}

fn compress(call: Call) -> Result<Array> {
    let (x, axis) = match (call.array(0)?, call.node.int("axis")?) {
        (x, Some(_)) => (x.clone(), call.axis(0)?),
        (x, None) => (x.reshape(&[x.len()])?, 0),
    };
    let mut positions = true_offsets(call.array(1)?)?;
    positions.retain(|&at| at < x.shape()[axis]);
    copy::take(&x, axis, &positions, None)
}

fn non_zero(call: Call) -> Result<Array> {
    let (shape, offsets) = (call.shape(0)?, true_offsets(call.array(0)?)?);
    let strides = shape::strides(shape);
    tabulate(I64, &[shape.len(), offsets.len()], &mut |at| {
        let axis = at / offsets.len();
        (offsets[at % offsets.len()] / strides[axis] as usize % shape[axis]) as i128
    })
}

fn one_hot(call: Call) -> Result<Array> {
    let (indices, values) = (load::<i128>(call.array(0)?)?, call.array(2)?);
    let depth = shape::size(cast(&call.single(1)?, I64)?.integers()?[0])?;
    ensure!(
        values.len() == 2,
        "{values:?} is not a value for off and one for on"
    );
    let mut shape = call.shape(0)?.to_vec();
    let axis = shape::axis(call.int("axis", -1)?, shape.len() + 1)?;
    let inner = product(&shape[axis..]);
    shape.insert(axis, depth);
    let mut offsets = (0..shape::count(&shape)?).map(|at| {
        let (index, class) = (
            indices[at / inner / depth * inner + at % inner],
            at / inner % depth,
        );
        usize::from(index == class as i128 || index == class as i128 - depth as i128)
    });
    copy::pick(values, &shape, 1, &mut offsets, None)
}

fn trilu(call: Call) -> Result<Array> {
    let (x, shape) = (call.array(0)?, call.at_least(0, 2)?);
    let (rows, columns) = (shape[shape.len() - 2], shape[shape.len() - 1]);
    let (is_upper, diagonal) = (call.flag("upper", true)?, call.integer(1)?.unwrap_or(0));
    let size = x.element_type().bytes();
    let mut bytes = copy::zeros(x.element_type(), shape)?;
    let width = columns.max(1) * size;
    for (row, (to, from)) in bytes
        .chunks_mut(width)
        .zip(x.bytes().chunks(width))
        .enumerate()
    {
        let edge = diagonal.saturating_add((row % rows) as i64 + i64::from(!is_upper));
        let edge = edge.clamp(0, columns as i64) as usize * size;
        let kept = if is_upper { edge..width } else { 0..edge };
        to[kept.clone()].copy_from_slice(&from[kept]);
    }
    Array::from_bytes(x.element_type(), shape, bytes)
}

fn reverse_sequence(call: Call) -> Result<Array> {
    let shape = call.at_least(0, 2)?;
    let axes = [call.int("time_axis", 0)?, call.int("batch_axis", 1)?];
    let axes = shape::axes(Some(&axes), 2)?;
    let (time, batch, unit) = (axes[0], axes[1], product(&shape[2..]));
    call.expect(1, &[shape[batch]])?;
    let lens = shape::sizes(&call.array(1)?.integers()?)?;
    ensure!(
        lens.iter().all(|&len| len <= shape[time]),
        "a length is out of range"
    );
    let mut offsets = (0..shape[0] * shape[1]).map(|block| {
        let mut at = [block / shape[1], block % shape[1]];
        at[time] = lens[at[batch]]
            .checked_sub(at[time] + 1)
            .unwrap_or(at[time]);
        (at[0] * shape[1] + at[1]) * unit
    });
    copy::pick(call.array(0)?, shape, unit, &mut offsets, None)
}
