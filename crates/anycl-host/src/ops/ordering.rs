//! Operators that choose elements by their order.

use std::collections::BTreeMap;

use anycl_core::ElementType::{F32, I64};
use anycl_core::Result;
use anycl_graph::Array;

use super::reduction::dropped;
use crate::call::{Call, missing};
use crate::numbers::{Lanes, cast, load, tabulate};
use crate::operator::Kernel::{Many, One};
use crate::operator::{Operator, op};
use crate::{copy, shape};

#[rustfmt::skip]
pub const OPERATORS: &[Operator] = &[
    op("ArgMax", 1, "axis keepdims select_last_index", One(|c| arg_extreme(c, true))),
    op("ArgMin", 1, "axis keepdims select_last_index", One(|c| arg_extreme(c, false))),
    op("TopK", 2, "axis k largest sorted", Many(top_k)),
    op("Unique", 1, "axis sorted", Many(unique)),
    op("NonMaxSuppression", 5, "center_point_box", One(non_max_suppression)),
];

/// Integers that sort as the elements do, or the other way. A NaN becomes `nan`.
fn keys(x: &Array, descending: bool, nan: i128) -> Result<Vec<i128>> {
    let sign = if descending { -1 } else { 1 };
    if !x.element_type().is_float() {
        return Ok(load(x)?.into_iter().map(|it: i128| sign * it).collect());
    }
    let mut keys = shape::reserve(x.shape())?;
    keys.extend(load(x)?.into_iter().map(|it: f64| match it.is_nan() {
        true => nan,
        false => i128::from(it.abs().to_bits()) * if it < 0.0 { -sign } else { sign },
    }));
    Ok(keys)
}

fn arg_extreme(call: Call, largest: bool) -> Result<Array> {
    let (axis, last) = (call.axis(0)?, call.flag("select_last_index", false)?);
    let lanes = Lanes::new(call.array(0)?, &[axis])?;
    ensure!(lanes.len > 0 || lanes.count == 0, "axis {axis} is empty");
    let keys = keys(&lanes.array, largest, i128::MIN)?;
    let y = tabulate(I64, &shape::resized(call.shape(0)?, axis, 1), &mut |lane| {
        let lane = &keys[lane * lanes.len..][..lanes.len];
        let wins = |at: usize, best: usize| lane[at] < lane[best] || last && lane[at] == lane[best];
        (1..lane.len()).fold(0, |best, at| if wins(at, best) { at } else { best }) as i128
    })?;
    dropped(call, y, &[axis])
}

fn top_k(call: Call) -> Result<Vec<Array>> {
    let (axis, largest) = (call.axis(-1)?, call.flag("largest", true)?);
    let k = call.node.int("k")?.or(call.integer(1)?);
    let k = shape::size(k.ok_or_else(|| missing("k"))?)?;
    let lanes = Lanes::new(call.array(0)?, &[axis])?;
    ensure!(
        k <= lanes.len,
        "it wants {k} of only {} elements",
        lanes.len
    );
    // A NaN counts as the largest value.
    let keys = keys(
        &lanes.array,
        largest,
        if largest { i128::MIN } else { i128::MAX },
    )?;
    let mut offsets = Vec::new();
    for lane in (0..lanes.count).filter(|_| k > 0) {
        let mut order = Vec::from_iter(lane * lanes.len..(lane + 1) * lanes.len);
        let (before, ..) = order.select_nth_unstable_by_key(k - 1, |&at| (keys[at], at));
        before.sort_unstable_by_key(|&at| (keys[at], at));
        offsets.extend_from_slice(&order[..k]);
    }
    let shape = shape::resized(lanes.array.shape(), call.shape(0)?.len() - 1, k);
    let indices = tabulate(I64, &shape, &mut |at| (offsets[at] % lanes.len) as i128)?;
    let values = copy::pick(&lanes.array, &shape, 1, &mut offsets.into_iter(), None)?;
    Ok(vec![lanes.restore(&values)?, lanes.restore(&indices)?])
}

fn unique(call: Call) -> Result<Vec<Array>> {
    let (x, axis) = match (call.array(0)?, call.node.int("axis")?) {
        (x, Some(_)) => (x.clone(), call.axis(0)?),
        (x, None) => (x.reshape(&[x.len()])?, 0),
    };
    let others = Vec::from_iter((0..x.shape().len()).filter(|&other| other != axis));
    let lanes = Lanes::new(&x, &others)?;
    let keys = keys(&lanes.array, false, i128::MAX)?;
    let mut groups = BTreeMap::<_, Vec<usize>>::new();
    for at in 0..lanes.count {
        groups
            .entry(&keys[at * lanes.len..][..lanes.len])
            .or_default()
            .push(at);
    }
    let mut groups = Vec::from_iter(groups.into_values());
    if !call.flag("sorted", true)? {
        groups.sort();
    }
    let mut inverse = vec![0; lanes.count];
    for (group, members) in groups.iter().enumerate() {
        members.iter().for_each(|&at| inverse[at] = group);
    }
    let firsts = Vec::from_iter(groups.iter().map(|members| members[0]));
    let mut outputs = vec![copy::take(&x, axis, &firsts, None)?];
    for list in [firsts, inverse, groups.iter().map(Vec::len).collect()] {
        outputs.push(Array::new(&[list.len()], shape::signed(&list))?);
    }
    Ok(outputs)
}

/// `rten` has this too, but it gives each box only one class and measures overlap otherwise.
fn non_max_suppression(call: Call) -> Result<Array> {
    let [batch, classes, count] = call.sizes(1)?;
    call.expect(0, &[batch, count, 4])?;
    let (boxes, scores) = (cast(call.floats(0)?, F32)?, load::<f64>(call.floats(1)?)?);
    let most = shape::size(call.integer(2)?.unwrap_or(0).max(0))?;
    let (overlap, least) = (call.number(3)?.unwrap_or(0.0) as f32, call.number(4)?);
    let is_centred = call.flag("center_point_box", false)?;
    let span = |a: f32, b: f32| match is_centred {
        true => [a - b / 2.0, a + b / 2.0],
        false => [a.min(b), a.max(b)],
    };
    let boxes = boxes.values()?.chunks(4);
    let boxes = Vec::from_iter(boxes.map(|it| [span(it[0], it[2]), span(it[1], it[3])]));
    let area = |spans: [[f32; 2]; 2]| {
        spans
            .map(|[low, high]| (high - low).max(0.0))
            .iter()
            .product()
    };
    let overlaps = |a: [[f32; 2]; 2], b: [[f32; 2]; 2]| {
        let shared: f32 = area([0, 1].map(|it| [a[it][0].max(b[it][0]), a[it][1].min(b[it][1])]));
        shared / (area(a) + area(b) - shared) > overlap
    };
    let mut selected = Vec::new();
    for (row, scores) in scores.chunks(count.max(1)).enumerate() {
        let boxes = &boxes[row / classes * count..];
        let passes = |&at: &usize| least.is_none_or(|least| scores[at] > least);
        let mut order = Vec::from_iter((0..count).filter(passes));
        order.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
        let mut kept: Vec<usize> = Vec::new();
        for at in order {
            if kept.len() < most && !kept.iter().any(|&it| overlaps(boxes[it], boxes[at])) {
                kept.push(at);
                selected.extend([row / classes, row % classes, at]);
            }
        }
    }
    Array::new(&[selected.len() / 3, 3], shape::signed(&selected))
}
