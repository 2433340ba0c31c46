//! Operators on sequences and optional values.

use anycl_core::{Result, cut};
use anycl_graph::Array;

use super::layout::split_into;
use crate::call::{Call, missing};
use crate::operator::Kernel::{One, Values};
use crate::operator::{ANY, Operator, op};
use crate::value::Value;
use crate::{copy, shape};

#[rustfmt::skip]
pub const OPERATORS: &[Operator] = &[
    op("Identity", 1, "", Values(|c| Ok(vec![c.value(0)?.clone()]))),
    op("Optional", 1, "type", Values(|c| Ok(vec![content(c).unwrap_or(Value::Absent)]))),
    op("OptionalHasElement", 1, "", One(|c| Array::new(&[], [content(c).is_ok()]))),
    op("OptionalGetElement", 1, "", Values(|c| Ok(vec![content(c)?]))),
    op("SequenceEmpty", 0, "dtype", Values(|_| sequence(Vec::new()))),
    op("SequenceConstruct", ANY, "", Values(|c| sequence(c.arrays()?))),
    op("SequenceLength", 1, "", One(|c| Array::new(&[], [c.sequence(0)?.len() as i64]))),
    op("SequenceAt", 2, "", One(|c| Ok(c.sequence(0)?[position(c, 1)?].clone()))),
    op("SequenceInsert", 3, "", Values(insert)),
    op("SequenceErase", 2, "", Values(|c| {
        let (arrays, at) = (c.sequence(0)?, position(c, 1)?);
        sequence([&arrays[..at], &arrays[at + 1..]].concat())
    })),
    op("SplitToSequence", 2, "axis keepdims", Values(|c| sequence(split(c)?))),
    op("ConcatFromSequence", 1, "axis new_axis", One(|c| {
        let join = if c.flag("new_axis", false)? { copy::stack } else { copy::concat };
        join(c.sequence(0)?, c.node.int("axis")?.ok_or_else(|| missing("axis"))?)
    })),
];

fn content(call: Call) -> Result<Value> {
    let value = call.value(0)?;
    ensure!(
        !matches!(value, Value::Absent),
        "the optional value is absent"
    );
    Ok(value.clone())
}

fn sequence(arrays: Vec<Array>) -> Result<Vec<Value>> {
    Ok(vec![Value::Sequence(arrays.into())])
}

/// The position in the sequence that an input gives, or else the last.
fn position(call: Call, at: usize) -> Result<usize> {
    shape::index(call.integer(at)?.unwrap_or(-1), call.sequence(0)?.len())
}

fn insert(call: Call) -> Result<Vec<Value>> {
    let mut arrays = call.sequence(0)?.to_vec();
    let at = match call.integer(2)? {
        Some(at) if at != arrays.len() as i64 => position(call, 2)?,
        _ => arrays.len(),
    };
    arrays.insert(at, call.array(1)?.clone());
    sequence(arrays)
}

fn split(call: Call) -> Result<Vec<Array>> {
    let (x, axis) = (call.array(0)?, call.axis(0)?);
    let size = x.shape()[axis];
    drop(shape::reserve::<Array>(&[size])?);
    if !call.has(1) && !call.flag("keepdims", true)? {
        return (0..size).map(|at| copy::select(x, axis, at)).collect();
    }
    let mut sizes = shape::sizes(&call.list("", 1)?.unwrap_or(vec![1]))?;
    if !call.has(1) || call.shape(1)?.is_empty() {
        ensure!(sizes[0] > 0, "the parts cannot be empty");
        sizes = cut(0..size, sizes[0]).map(|part| part.len()).collect();
    }
    split_into(x, axis, &sizes)
}
