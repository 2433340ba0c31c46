//! Operators that make an array from a rule.

use anycl_core::ElementType::F32;
use anycl_core::Result;
use anycl_graph::Array;

use crate::call::Call;
use crate::numbers::{load, scalar, tabulate};
use crate::operator::Kernel::One;
use crate::operator::{Operator, op};
use crate::{copy, shape};

pub const OPERATORS: &[Operator] = &[
    op("ConstantOfShape", 1, "value", One(constant_of_shape)),
    op("Range", 3, "stash_type", One(range)),
    op("EyeLike", 1, "dtype k", One(eye_like)),
];

fn constant_of_shape(call: Call) -> Result<Array> {
    let value = match call.node.array("value")? {
        Some(value) => value.reshape(&[])?,
        None => scalar(F32, 0.0)?,
    };
    copy::expand(&value, &shape::sizes(&call.array(0)?.integers()?)?)
}

fn range(call: Call) -> Result<Array> {
    let element = call.element(0)?;
    let bounds = [call.single(0)?, call.single(1)?, call.single(2)?];
    let bounds = copy::stack(&bounds, 0)?;
    let [start, limit, delta] = [0, 1, 2];
    if element.is_float() {
        let it = load::<f64>(&bounds)?;
        let len = ((it[limit] - it[start]) / it[delta]).ceil();
        ensure!(it[delta] != 0.0 && !len.is_nan(), "{it:?} is not a range");
        tabulate(element, &[len as usize], &mut |at| {
            it[start] + at as f64 * it[delta]
        })
    } else {
        let it = load::<i128>(&bounds)?;
        ensure!(it[delta] != 0, "{it:?} is not a range");
        let len = (it[limit] - it[start] + it[delta] - it[delta].signum()) / it[delta];
        let len = usize::try_from(len.max(0)).unwrap_or(usize::MAX);
        tabulate(element, &[len], &mut |at| {
            it[start] + at as i128 * it[delta]
        })
    }
}

fn eye_like(call: Call) -> Result<Array> {
    let ([rows, columns], diagonal) = (call.sizes(0)?, call.int("k", 0)?);
    let element = call.data_type("dtype")?.unwrap_or(call.element(0)?);
    tabulate(element, &[rows, columns], &mut |at| {
        f64::from((at % columns) as i64 - (at / columns) as i64 == diagonal)
    })
}
