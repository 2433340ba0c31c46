//! Operators that move elements and change none.

use anycl_core::Result;
use anycl_graph::Array;
use anycl_nn::operators::Function;

use super::site::{axes, sizes};
use super::{Known, Site};
use crate::code::{Code, Id, broadcast_shape};
use crate::refusal;

impl Code<'_> {
    /// A scalar 0 of the same type as `like`.
    pub fn zero(&mut self, like: Id) -> Result<Id> {
        let element = self[like].element;
        self.array(Array::from_bytes(element, &[], vec![0; element.bytes()])?)
    }

    /// Adds copies of a scalar before and after `x` along one axis.
    pub fn pad(
        &mut self,
        x: Id,
        axis: usize,
        [before, after]: [usize; 2],
        value: Id,
    ) -> Result<Id> {
        let (mut parts, mut shape) = (Vec::new(), self.shape(x));
        for count in [Some(before), None, Some(after)] {
            match count {
                None => parts.push(x),
                Some(0) => {}
                Some(count) => {
                    shape[axis] = count;
                    parts.push(self.broadcast(value, &shape)?);
                }
            }
        }
        self.concat(&parts, axis)
    }

    /// Gives `x` this shape, then this order of axes, and then that shape.
    pub fn rearrange(
        &mut self,
        x: Id,
        split: &[usize],
        order: &[usize],
        joined: &[usize],
    ) -> Result<Id> {
        let x = self.reshape(x, split)?;
        let x = self.permute(x, order)?;
        self.reshape(x, joined)
    }

    /// Repeats each axis of `x` so many times: each of its elements in turn, or else all of it.
    pub fn repeat(&mut self, x: Id, counts: &[usize], each: bool) -> Result<Id> {
        let pairs = Vec::from_iter(self.shape(x).into_iter().zip(counts.iter().copied()));
        let split = |count: fn(usize) -> usize| {
            Vec::from_iter(pairs.iter().flat_map(|&(size, it)| {
                if each {
                    [size, count(it)]
                } else {
                    [count(it), size]
                }
            }))
        };
        let x = self.reshape(x, &split(|_| 1))?;
        let x = self.broadcast(x, &split(|count| count))?;
        self.reshape(
            x,
            &Vec::from_iter(pairs.iter().map(|(size, count)| size * count)),
        )
    }

    /// Replaces one axis of `x` by the axes of `indices`, as ONNX's `Gather` does.
    pub fn take(&mut self, x: Id, axis: usize, indices: Id) -> Result<Id> {
        let (shape, own) = (self.shape(x), self.shape(indices));
        let (before, after) = (&shape[..axis], &shape[axis + 1..]);
        let order = Vec::from_iter(
            [axis]
                .into_iter()
                .chain((0..shape.len()).filter(|&it| it != axis)),
        );
        let data = self.rearrange(
            x,
            &shape,
            &order,
            &[&[shape[axis]], before, &vec![1; own.len()], after].concat(),
        )?;
        let indices = self.reshape(indices, &[own, vec![1; after.len()]].concat())?;
        self.gather(data, &[indices])
    }

    /// The same with a list of positions.
    pub fn take_listed(
        &mut self,
        x: Id,
        axis: usize,
        positions: impl Iterator<Item = i64>,
    ) -> Result<Id> {
        let positions = Vec::from_iter(positions.map(|position| position as i32));
        let indices = self.array(Array::new(&[positions.len()], positions)?)?;
        self.take(x, axis, indices)
    }
}

/// No table that planning makes is longer.
pub const LONGEST_TABLE: usize = 1 << 24;

pub fn dropout(s: &mut Site) -> Result<Id> {
    s.attribute("ratio");
    s.attribute("seed");
    s.known(1);
    let is_training = s.setting(2)?.is_some_and(|mode| mode.bytes() != [0]);
    require!(!is_training, "it is set up for training");
    s.input(0)
}

pub fn reshape(s: &mut Site) -> Result<Id> {
    let (x, mut given, allows_zero) = (
        s.input(0)?,
        s.required("shape", 5, 1)?,
        s.flag("allowzero")?,
    );
    for (size, &own) in given
        .iter_mut()
        .zip(&s[x].shape)
        .filter(|(size, _)| **size == 0 && !allows_zero)
    {
        *size = own as i64;
    }
    if let Some(free) = given.iter().position(|&size| size == -1) {
        given[free] = 1;
        given[free] = (s[x].len() / Array::count(&sizes(&given)?).unwrap_or(1).max(1)) as i64;
    }
    s.reshape(x, &sizes(&given)?)
}

pub fn flatten(s: &mut Site) -> Result<Id> {
    let x = s.input(0)?;
    let axis = if s.int("axis", 1)? == s.rank(x) as i64 {
        s.rank(x)
    } else {
        s.axis(x, 1)?
    };
    let (rows, len) = (s[x].shape[..axis].iter().product(), s[x].len());
    s.reshape(x, &[rows, len / rows])
}

pub fn squeeze(s: &mut Site) -> Result<Id> {
    let x = s.input(0)?;
    let (shape, given) = (s.shape(x), s.integers("axes", 13, 1)?);
    let dropped = given.map(|given| axes(&given, shape.len())).transpose()?;
    require!(
        dropped.as_ref().is_none_or(|it| !it.is_empty()),
        "its list of axes is empty"
    );
    let is_kept = |axis: &usize| {
        dropped
            .as_ref()
            .map_or(shape[*axis] != 1, |it| !it.contains(axis))
    };
    s.reshape(
        x,
        &Vec::from_iter((0..shape.len()).filter(is_kept).map(|axis| shape[axis])),
    )
}

pub fn unsqueeze(s: &mut Site) -> Result<Id> {
    let (x, given) = (s.input(0)?, s.required("axes", 13, 1)?);
    let mut shape = s.shape(x);
    require!(
        shape.len() + given.len() <= anycl_graph::limits::MAX_RANK,
        "there are too many axes"
    );
    let mut added = axes(&given, shape.len() + given.len())?;
    added.sort_unstable();
    added.into_iter().for_each(|axis| shape.insert(axis, 1));
    s.reshape(x, &shape)
}

pub fn transpose(s: &mut Site) -> Result<Id> {
    let x = s.input(0)?;
    let order = s
        .ints("perm")?
        .map_or_else(|| Ok((0..s.rank(x)).rev().collect()), sizes)?;
    s.permute(x, &order)
}

pub fn slice(s: &mut Site) -> Result<Id> {
    let (mut x, starts, ends) = (
        s.input(0)?,
        s.required("starts", 10, 1)?,
        s.required("ends", 10, 2)?,
    );
    let given = s
        .integers("axes", 10, 3)?
        .unwrap_or_else(|| (0..starts.len() as i64).collect());
    let steps = s
        .integers("steps", 10, 4)?
        .unwrap_or_else(|| vec![1; starts.len()]);
    require!(
        [&ends, &given, &steps]
            .iter()
            .all(|it| it.len() == starts.len())
            && !steps.contains(&0),
        "its lists do not agree"
    );
    for (at, axis) in axes(&given, s.rank(x))?.into_iter().enumerate() {
        let size = s[x].shape[axis] as i64;
        let [start, end] = [starts[at], ends[at]].map(|it| if it < 0 { it + size } else { it });
        let (start, span) = match steps[at] > 0 {
            true => (
                start.clamp(0, size),
                end.clamp(0, size) - start.clamp(0, size),
            ),
            // Runtimes disagree on what the largest end means when walking backwards.
            false if ends[at] >= i32::MAX.into() || start < 0 => {
                return Err(refusal("its range is unusual"));
            }
            false => (
                start.min(size - 1),
                start.min(size - 1) - end.clamp(-1, size - 1),
            ),
        };
        let count = (span.max(0) as u64).div_ceil(steps[at].unsigned_abs());
        x = s.slice(
            x,
            axis,
            start as usize,
            steps[at].clamp(-size, size) as isize,
            count as usize,
        )?;
    }
    Ok(x)
}

pub fn split(s: &mut Site) -> Result<Id> {
    let (x, count) = (s.input(0)?, s.node.outputs.len().max(1));
    let (axis, given) = (s.axis(x, 0)?, s.integers("split", 13, 1)?);
    let (size, each) = (s[x].shape[axis], s[x].shape[axis].div_ceil(count));
    let is_even = s.int("num_outputs", count as i64)? == count as i64
        && (size % count == 0 || s.node.opset >= 18);
    let parts = match given {
        Some(given) => sizes(&given)?,
        None if is_even => (0..count)
            .map(|at| each.min(size.saturating_sub(at * each)))
            .collect(),
        None => Vec::new(),
    };
    require!(
        parts.len() == count && parts.iter().map(|&it| it as u64).sum::<u64>() == size as u64,
        "its parts do not make the whole"
    );
    let mut start = 0;
    for part in parts {
        let id = s.slice(x, axis, start, 1, part)?;
        s.others.push(id);
        start += part;
    }
    Ok(s.others.remove(0))
}

/// Joins inputs along an axis. One that has no positions along it is left out, as an empty cache is.
pub fn join(s: &mut Site, positions: &[usize], axis: i64, more: &[Id]) -> Result<Id> {
    let (mut parts, mut empty) = (Vec::new(), Vec::new());
    for &position in positions {
        match s.known(position) {
            Some(Known::Constant(constant)) if constant.len() == 0 => empty.push(constant),
            _ => parts.push(s.input(position)?),
        }
    }
    parts.extend(more);
    require!(!parts.is_empty(), "a tensor is empty");
    let (axis, mut shape) = (
        super::site::axis(axis, s.rank(parts[0]))?,
        s.shape(parts[0]),
    );
    shape[axis] = 0;
    require!(
        empty
            .iter()
            .all(|it| it.shape == shape && it.element == s[parts[0]].element),
        "a tensor is empty"
    );
    s.concat(&parts, axis)
}

pub fn concat(s: &mut Site) -> Result<Id> {
    let axis = s.int("axis", i64::MAX)?;
    join(s, &Vec::from_iter(0..s.node.inputs.len()), axis, &[])
}

pub fn expand(s: &mut Site) -> Result<Id> {
    let (x, given) = (s.input(0)?, sizes(&s.required("shape", 8, 1)?)?);
    let shape = broadcast_shape([&s[x].shape[..], &given])?;
    s.broadcast(x, &shape)
}

pub fn tile(s: &mut Site) -> Result<Id> {
    let (x, counts) = (s.input(0)?, sizes(&s.required("repeats", 6, 1)?)?);
    require!(counts.len() == s.rank(x), "it needs a count for each axis");
    s.repeat(x, &counts, false)
}

pub fn pad(s: &mut Site) -> Result<Id> {
    let (mut x, pads, mode) = (
        s.input(0)?,
        s.required("pads", 11, 1)?,
        s.text("mode", "constant")?,
    );
    let value = match (s.node.opset < 11, s.optional(2)?) {
        (true, _) => s.float("value", 0.0).and_then(|value| s.number(value, x))?,
        (false, Some(value)) => s.reshape(value, &[])?,
        (false, None) => s.zero(x)?,
    };
    let given = s
        .integers("axes", 0, 3)?
        .unwrap_or_else(|| (0..s.rank(x) as i64).collect());
    let is_small = pads
        .iter()
        .all(|pad| pad.unsigned_abs() < LONGEST_TABLE as u64);
    require!(
        pads.len() == 2 * given.len() && is_small,
        "its padding is wrong or very large"
    );
    for (at, axis) in axes(&given, s.rank(x))?.into_iter().enumerate() {
        let [before, after] = [pads[at], pads[at + given.len()]];
        let size = s[x].shape[axis] as i64 + before.min(0) + after.min(0);
        x = s.slice(x, axis, (-before).max(0) as usize, 1, size.max(0) as usize)?;
        let (before, after) = (before.max(0), after.max(0));
        let (places, period) = (-before..size + after, (2 * size - 2).max(1));
        x = match mode {
            _ if before + after == 0 => x,
            "constant" => s.pad(x, axis, [before as usize, after as usize], value)?,
            _ if size as usize > LONGEST_TABLE => return Err(refusal("an axis is very long")),
            "edge" => s.take_listed(x, axis, places.map(|it| it.clamp(0, size - 1)))?,
            "wrap" => s.take_listed(x, axis, places.map(|it| it.rem_euclid(size)))?,
            "reflect" => s.take_listed(
                x,
                axis,
                places.map(|it| it.rem_euclid(period).min((-it).rem_euclid(period))),
            )?,
            _ => return Err(refusal("its mode is unknown")),
        };
    }
    Ok(x)
}

/// `DepthToSpace` and `SpaceToDepth`.
pub fn blocks(s: &mut Site) -> Result<Id> {
    let (x, b, mode) = (
        s.input(0)?,
        s.count("blocksize", 0)?,
        s.text("mode", "DCR")?,
    );
    let (&[n, c, h, w], ..=0x7fff) = (&s[x].shape[..], b) else {
        return Err(refusal("its input is not a batch of images"));
    };
    let (few, large) = (
        c / b / b,
        [n, c / b / b, h.saturating_mul(b), w.saturating_mul(b)],
    );
    let (split, small) = (
        [n, c, h / b, b, w / b, b],
        [n, c.saturating_mul(b * b), h / b, w / b],
    );
    match (s.op(), mode) {
        ("DepthToSpace", "DCR") => {
            s.rearrange(x, &[n, b, b, few, h, w], &[0, 3, 4, 1, 5, 2], &large)
        }
        ("DepthToSpace", "CRD") => {
            s.rearrange(x, &[n, few, b, b, h, w], &[0, 1, 4, 2, 5, 3], &large)
        }
        (_, "DCR") => s.rearrange(x, &split, &[0, 3, 5, 1, 2, 4], &small),
        _ => Err(refusal("its mode is unknown")),
    }
}

pub fn gather(s: &mut Site) -> Result<Id> {
    let x = s.input(0)?;
    let (axis, shape) = (s.axis(x, 0)?, s.shape(x));
    if let Some(Known::Constant(index)) = s.known(1)
        && index.len() == 1
    {
        let position = super::site::axis(index.array()?.integers()?[0], shape[axis])?;
        let one = s.slice(x, axis, position, 1, 1)?;
        return s.reshape(
            one,
            &[&shape[..axis], &index.shape, &shape[axis + 1..]].concat(),
        );
    }
    let indices = s.input(1)?;
    s.take(x, axis, indices)
}

pub fn gather_elements(s: &mut Site) -> Result<Id> {
    let (mut x, indices) = (s.input(0)?, s.input(1)?);
    let (axis, mut shape) = (s.axis(x, 0)?, s.shape(indices));
    require!(shape.len() == s.rank(x), "its inputs' ranks differ");
    let others = Vec::from_iter((0..shape.len()).filter(|&other| other != axis));
    for &other in &others {
        x = s.slice(x, other, 0, 1, shape[other])?;
    }
    let (size, own) = (s[x].shape[axis], s.shape(x));
    shape[axis] = 1;
    let data = s.rearrange(
        x,
        &own,
        &[vec![axis], others].concat(),
        &[vec![size], shape].concat(),
    )?;
    s.gather(data, &[indices])
}

pub fn gather_nd(s: &mut Site) -> Result<Id> {
    let (x, indices, batch) = (
        s.input(0)?,
        s.input(1)?,
        sizes(&[s.int("batch_dims", 0)?])?[0],
    );
    let (shape, mut outer) = (s.shape(x), s.shape(indices));
    let count = outer.pop().unwrap_or(0);
    let agrees =
        count > 0 && batch + count <= shape.len() && outer.get(..batch) == Some(&shape[..batch]);
    require!(agrees, "its inputs' shapes do not agree");
    let (indexed, rest) = shape[batch..].split_at(count);
    let order = Vec::from_iter(
        (batch..batch + count)
            .chain(0..batch)
            .chain(batch + count..shape.len()),
    );
    let data = s.rearrange(
        x,
        &shape,
        &order,
        &[
            indexed,
            &shape[..batch],
            &vec![1; outer.len() - batch],
            rest,
        ]
        .concat(),
    )?;
    let each = (0..count).map(|at| {
        let one = s.slice(indices, outer.len(), at, 1, 1)?;
        s.reshape(one, &[outer.clone(), vec![1; rest.len()]].concat())
    });
    let each = each.collect::<Result<Vec<_>>>()?;
    s.gather(data, &each)
}

pub fn trilu(s: &mut Site) -> Result<Id> {
    let (x, is_upper) = (s.input(0)?, s.int("upper", 1)? != 0);
    let shift = s
        .integers("k", 0, 1)?
        .and_then(|k| k.first().copied())
        .unwrap_or(0);
    let [.., rows @ ..=LONGEST_TABLE, cols @ ..=LONGEST_TABLE] = s[x].shape[..] else {
        return Err(refusal("its input is not a batch of matrices"));
    };
    let shift = shift.clamp(-(1 << 30), 1 << 30) as i32;
    let diagonal = s.array(Array::new(
        &[rows, 1],
        Vec::from_iter((shift..).take(rows)),
    )?)?;
    let col = s.array(Array::new(&[cols], Vec::from_iter((0i32..).take(cols)))?)?;
    let is_kept = s.map(
        Function::LessOrEqual,
        &if is_upper {
            [diagonal, col]
        } else {
            [col, diagonal]
        },
    )?;
    let zero = s.zero(x)?;
    s.map(Function::Where, &[is_kept, x, zero])
}
