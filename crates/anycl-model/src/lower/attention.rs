//! ONNX's own operators for transformers.

use anycl_core::{ElementType, Result};
use anycl_nn::operators::{Attention, Function, Zeros};

use super::Site;
use super::movement::join;
use crate::code::Id;
use crate::refusal;

/// An input by batch, head, token and depth. One of three axes has its heads side by side, and the
/// attribute `name` says how many.
fn heads(s: &mut Site, position: usize, name: &'static str) -> Result<Id> {
    let x = s.floats(position, 3)?;
    s.attribute(name);
    match s[x].shape[..] {
        [_, _, _, _] => Ok(x),
        [batch, tokens, width] => {
            let count = s.count(name, 0)?;
            let split = s.reshape(x, &[batch, tokens, count, width / count])?;
            s.permute(split, &[0, 2, 1, 3])
        }
        _ => Err(refusal("an input has too many axes")),
    }
}

/// Puts the heads of `y` side by side again, if those of the first input were.
fn like_first_input(s: &mut Site, y: Id) -> Result<Id> {
    let (first, shape) = (s.input(0)?, s.shape(y));
    match s.rank(first) {
        3 => s.rearrange(
            y,
            &shape,
            &[0, 2, 1, 3],
            &[shape[0], shape[2], shape[1] * shape[3]],
        ),
        _ => Ok(y),
    }
}

pub fn attention(s: &mut Site) -> Result<Id> {
    s.attribute("qk_matmul_output_mode");
    let is_plain = s.float("softcap", 0.0)? == 0.0 && s.int("softmax_precision", 1)? == 1;
    require!(
        is_plain,
        "the device does not cap its scores, or widen them past f32"
    );
    let (q, mut k, mut v) = (
        heads(s, 0, "q_num_heads")?,
        heads(s, 1, "kv_num_heads")?,
        heads(s, 2, "kv_num_heads")?,
    );
    let fresh = s[k].shape[2];
    if s.known(4).is_some() {
        (k, v) = (join(s, &[4], 2, &[k])?, join(s, &[5], 2, &[v])?);
    }
    s.others = vec![k, v];
    let ([batch, count, queries, depth], [_, shared, keys, _]) = (
        [0, 1, 2, 3].map(|axis| s[q].shape[axis]),
        [0, 1, 2, 3].map(|axis| s[k].shape[axis]),
    );
    let agrees =
        |id: Id| s[id].shape[..3] == [batch, shared, keys] && s[id].element == s[q].element;
    require!(
        agrees(k) && agrees(v) && count % shared == 0,
        "its inputs' shapes or types do not agree"
    );

    // The heads that share their keys get an axis of their own.
    let grouped = |s: &mut Site, x: Id| {
        let mut shape = [vec![1; 4usize.saturating_sub(s.rank(x))], s.shape(x)].concat();
        let outer = shape[1].min(shared);
        shape.splice(1..2, [outer, shape[1] / outer]);
        s.reshape(x, &shape)
    };
    let mask = s.optional(3)?.map(|mut mask| {
        let heads = s[mask].shape.iter().rev().nth(2).copied().unwrap_or(1);
        require!(
            s[mask].shape.last() == Some(&keys) && [1, count].contains(&heads),
            "its mask does not cover its keys"
        );
        if s[mask].element == ElementType::Bool {
            let inputs = [mask, s.number(0.0, q)?, s.number(f32::NEG_INFINITY, q)?];
            mask = s.map(Function::Where, &inputs)?;
        }
        require!(s[mask].element == s[q].element, "its mask has another type");
        grouped(s, mask)
    });
    let mask = mask.transpose()?;
    let attention = Attention {
        scale: s.float("scale", (depth as f32).sqrt().recip())?,
        causal: s.flag("is_causal")?.then_some((keys - fresh) as i32),
        zeros: Zeros::IfBlind,
    };
    let (inputs, width) = (
        [grouped(s, q)?, grouped(s, k)?, grouped(s, v)?],
        s[v].shape[3],
    );
    let y = s.attention(attention, inputs, mask)?;
    let y = s.reshape(y, &[batch, count, queries, width])?;
    like_first_input(s, y)
}

pub fn rotary(s: &mut Site) -> Result<Id> {
    let (x, is_interleaved) = (heads(s, 0, "num_heads")?, s.flag("interleaved")?);
    let shape = s.shape(x);
    let turned = match s.flag("rotary_embedding_dim")? {
        true => s.count("rotary_embedding_dim", 0)?,
        false => shape[3],
    };
    let (half, positions) = (turned / 2, s.optional(3)?);
    let [cos, sin] = [1, 2].map(|position| {
        let table = s.floats(position, 2)?;
        let table = positions.map_or(Ok(table), |positions| s.take(table, 0, positions))?;
        require!(
            s[table].shape == [shape[0], shape[2], half] && turned % 2 == 0,
            "its tables' shapes are wrong"
        );
        s.reshape(table, &[shape[0], 1, shape[2], half])
    });
    let (cos, sin, step) = (cos?, sin?, 1 + isize::from(is_interleaved));
    let (re, im) = (
        s.slice(x, 3, 0, step, half)?,
        s.slice(x, 3, if is_interleaved { 1 } else { half }, step, half)?,
    );
    let axis = 3 + usize::from(is_interleaved);
    let [first, second] =
        [(Function::Sub, cos, sin), (Function::Add, sin, cos)].map(|(function, by_re, by_im)| {
            let terms = [
                s.map(Function::Mul, &[re, by_re])?,
                s.map(Function::Mul, &[im, by_im])?,
            ];
            let (part, mut split) = (s.map(function, &terms)?, [&shape[..3], &[half]].concat());
            split.extend(is_interleaved.then_some(1));
            s.reshape(part, &split)
        });
    let pairs = s.concat(&[first?, second?], axis)?;
    let mut y = s.reshape(pairs, &[&shape[..3], &[turned]].concat())?;
    if turned < shape[3] {
        let rest = s.slice(x, 3, turned, 1, shape[3] - turned)?;
        y = s.concat(&[y, rest], 3)?;
    }
    like_first_input(s, y)
}
