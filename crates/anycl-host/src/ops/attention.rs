//! Attention and rotary embeddings, built of other operators.

use anycl_core::ElementType::Bool;
use anycl_core::Result;
use anycl_graph::Array;

use super::elementwise::{combine, select};
use super::indexing::gather;
use super::layout::pad_axis;
use super::normalisation::SOFTMAX;
use super::product::{matmul, swapped};
use crate::call::Call;
use crate::numbers::{Fold, cast, largest, map, reduce, scalar, tabulate};
use crate::operator::Kernel::{Many, One};
use crate::operator::{Operator, op};
use crate::{copy, shape};

#[rustfmt::skip]
pub const OPERATORS: &[Operator] = &[
    op("Attention", 7, "is_causal q_num_heads kv_num_heads scale softcap softmax_precision \
        qk_matmul_output_mode left_window_size right_window_size", Many(attention)),
    op("RotaryEmbedding", 4, "interleaved num_heads rotary_embedding_dim", One(rotary)),
];

/// An input with axes for the batch, heads, positions and features, and its shape. If it has only
/// three axes, this attribute counts the heads.
fn split_heads(call: Call, at: usize, heads: &str) -> Result<(Array, [usize; 4])> {
    let x = call.floats(at)?;
    let &[batch, len, width] = x.shape() else {
        return Ok((x.clone(), call.sizes(at)?));
    };
    let heads = call.positive(heads, None)?;
    let x = copy::transpose(
        &x.reshape(&[batch, len, heads, width / heads])?,
        &[0, 2, 1, 3],
    )?;
    Ok((x, [batch, heads, len, width / heads]))
}

/// Lays out a result like the first input.
fn join_heads(call: Call, y: Array) -> Result<Array> {
    match (call.shape(0)?.len(), y.shape()) {
        (3, &[batch, heads, len, width]) => {
            copy::transpose(&y, &[0, 2, 1, 3])?.reshape(&[batch, len, heads * width])
        }
        _ => Ok(y),
    }
}

/// What is added to scores of this shape: the mask, and minus infinity where a key is out of sight.
fn bias(call: Call, shape @ [batch, _, queries, keys]: [usize; 4]) -> Result<Array> {
    let element = call.element(0)?;
    let past = if call.has(4) {
        call.sizes::<4>(4)?[2] as i64
    } else {
        0
    };
    call.expect(6, &[batch])?;
    let lens = call.list("", 6)?;
    let left = call.int("left_window_size", -1)?;
    let right = if call.flag("is_causal", false)? {
        0
    } else {
        call.int("right_window_size", -1)?
    };
    let items = lens.as_ref().map_or(1, Vec::len);
    let bias = tabulate(element, &[items, 1, queries, keys], &mut |at| {
        let (query, key) = ((at / keys % queries) as i64, (at % keys) as i64);
        let len = lens
            .as_ref()
            .map(|lens| lens[at / keys / queries].clamp(0, 1 << 40));
        let behind = query + len.map_or(past, |len| len - queries as i64) - key;
        let is_hidden = (0..behind).contains(&left)
            || (0..-behind).contains(&right)
            || len.is_some_and(|len| key >= len);
        if is_hidden { f64::NEG_INFINITY } else { 0.0 }
    })?;
    let Some(mask) = call.optional(3)? else {
        return Ok(bias);
    };
    let hidden = scalar(element, f64::NEG_INFINITY)?;
    let mask = match mask.element_type() {
        Bool => select(mask, &scalar(element, 0.0)?, &hidden)?,
        _ => cast(mask, element)?,
    };
    let last = call.at_least(3, 1)?.len() - 1;
    let short = keys.saturating_sub(mask.shape()[last]) as i64;
    let mask = pad_axis(&mask, last, [0, short], "constant", Some(&hidden))?;
    shape::fits(mask.shape(), &shape)?;
    combine(element, &bias, Fold::Add, &mask)
}

fn attention(call: Call) -> Result<Vec<Array>> {
    let (q, [batch, heads, queries, width]) = split_heads(call, 0, "q_num_heads")?;
    let present = |at, past| {
        let (new, _) = split_heads(call, at, "kv_num_heads")?;
        match call.optional(past)? {
            Some(past) => copy::concat(&[past.clone(), new], 2),
            None => Ok(new),
        }
    };
    let (k, v, element) = (present(1, 4)?, present(2, 5)?, q.element_type());
    let (groups, keys) = (k.shape()[1], k.shape()[2]);
    ensure!(
        k.shape()[0] == batch
            && k.shape()[..3] == v.shape()[..3]
            && heads.checked_rem(groups) == Some(0),
        "queries {q:?}, keys {k:?} and values {v:?} do not go together"
    );
    // The heads that share keys count as further rows of one matrix.
    let grouped = |x: &Array| x.reshape(&[batch, groups, heads / groups * queries, x.shape()[3]]);
    let ungrouped = |x: Array| x.reshape(&[batch, heads, queries, x.shape()[3]]);

    let scale = call
        .node
        .float("scale")?
        .map_or((width as f64).sqrt().recip(), f64::from);
    let root = |sign: f64| scalar(element, scale.abs().sqrt() * sign);
    let scaled_q = combine(element, &grouped(&q)?, Fold::Mul, &root(scale.signum())?)?;
    let scaled_k = combine(element, &swapped(&k)?, Fold::Mul, &root(1.0)?)?;
    let scores = ungrouped(matmul(&scaled_q, &scaled_k)?)?;
    let capped = match call.real("softcap", 0.0)? {
        cap if cap > 0.0 => map(element, [&scores], |[x]: [f64; 1]| cap * (x / cap).tanh())?,
        _ => scores.clone(),
    };
    let bias = bias(call, [batch, heads, queries, keys])?;
    let biased = combine(element, &capped, Fold::Add, &bias)?;
    let precision = call.data_type("softmax_precision")?.unwrap_or(element);
    let mut weights = cast(&SOFTMAX.apply(&[&cast(&biased, precision)?], &[])?, element)?;
    // A query that sees no key gives zeros.
    let is_blind = reduce(Bool, &bias, &[3], &|row| {
        (largest(row) == f64::NEG_INFINITY).into()
    })?;
    if is_blind.bytes().contains(&1) {
        weights = select(&is_blind, &scalar(element, 0.0)?, &weights)?;
    }
    let y = ungrouped(matmul(&grouped(&weights)?, &cast(&v, element)?)?)?;
    let stage = shape::index(call.int("qk_matmul_output_mode", 0)?, 4)?;
    let stage = [scores, capped, biased, weights][stage].clone();
    Ok(vec![join_heads(call, y)?, k, v, stage])
}

fn rotary(call: Call) -> Result<Array> {
    let (x, [batch, heads, len, width]) = split_heads(call, 0, "num_heads")?;
    let turned = match shape::size(call.int("rotary_embedding_dim", 0)?)? {
        0 => width,
        given => given,
    };
    let table = |at| {
        let mut table = call.like(at, 0)?.clone();
        if let Some(positions) = call.optional(3)? {
            call.sizes::<2>(at)?;
            table = gather(&table, 0, positions)?;
        }
        copy::expand(&table, &[batch, len, turned / 2])?.reshape(&[batch, 1, len, turned / 2])
    };
    let (cos, sin) = (table(1)?, table(2)?);
    let axis = if call.flag("interleaved", false)? {
        4
    } else {
        3
    };
    let mut shape = vec![batch, heads, len, turned / 2];
    shape.insert(axis, 2);
    let pairs = copy::narrow(&x, 3, 0, turned)?.reshape(&shape)?;
    let inputs = [
        &copy::select(&pairs, axis, 0)?,
        &copy::select(&pairs, axis, 1)?,
        &cos,
        &sin,
    ];
    let real = map(x.element_type(), inputs, |[a, b, cos, sin]: [f64; 4]| {
        a * cos - b * sin
    })?;
    let imaginary = map(x.element_type(), inputs, |[a, b, cos, sin]: [f64; 4]| {
        a * sin + b * cos
    })?;
    let y = copy::stack(&[real, imaginary], axis as i64)?.reshape(&[batch, heads, len, turned])?;
    join_heads(
        call,
        copy::concat(&[y, copy::narrow(&x, 3, turned, width - turned)?], 3)?,
    )
}
