//! One node as it is being lowered.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use anycl_core::{ElementType, Result};
use anycl_graph::{Array, Node};

use crate::code::{Code, Id};
use crate::constant::Constant;
use crate::refusal;

/// What planning knows of a value.
#[derive(Clone)]
pub enum Known {
    Constant(Arc<Constant>),
    Code(Id),
}

impl Known {
    pub fn signature<'a>(&'a self, code: &'a Code<'_>) -> (ElementType, &'a [usize]) {
        match self {
            Self::Constant(constant) => (constant.element, &constant.shape),
            Self::Code(id) => (code[*id].element, &code[*id].shape),
        }
    }
}

/// A node and the code that it is added to.
///
/// It notes what a lowering asks for. A node that has any other attribute, input or output is
/// refused, so that none is ever ignored.
pub struct Site<'a, 'b> {
    code: &'a mut Code<'b>,
    pub node: &'a Node,
    /// Each input, and whether it has been asked for.
    inputs: Vec<(Option<Known>, bool)>,
    attributes: Vec<&'static str>,
    /// The outputs after the first.
    pub others: Vec<Id>,
}

impl<'b> Deref for Site<'_, 'b> {
    type Target = Code<'b>;

    fn deref(&self) -> &Code<'b> {
        self.code
    }
}

impl<'b> DerefMut for Site<'_, 'b> {
    fn deref_mut(&mut self) -> &mut Code<'b> {
        self.code
    }
}

/// An axis of a tensor of this rank, which counts from the end if it is negative.
pub fn axis(axis: i64, rank: usize) -> Result<usize> {
    let found = if axis < 0 { axis + rank as i64 } else { axis };
    require!((0..rank as i64).contains(&found), "there is no axis {axis}");
    Ok(found as usize)
}

/// Several axes, of which no two are the same.
pub fn axes(given: &[i64], rank: usize) -> Result<Vec<usize>> {
    require!(given.len() <= rank, "there are too many axes");
    let all = given
        .iter()
        .map(|&it| axis(it, rank))
        .collect::<Result<Vec<_>>>()?;
    require!(
        (1..all.len()).all(|at| !all[..at].contains(&all[at])),
        "an axis is named twice"
    );
    Ok(all)
}

/// Sizes, which are small enough that sums and products of a few cannot overflow.
pub fn sizes(given: &[i64]) -> Result<Vec<usize>> {
    require!(
        given
            .iter()
            .all(|size| (0..=i32::MAX.into()).contains(size)),
        "a size is negative or too large"
    );
    Ok(given.iter().map(|&size| size as usize).collect())
}

impl<'a, 'b> Site<'a, 'b> {
    pub fn new(code: &'a mut Code<'b>, node: &'a Node, inputs: Vec<Option<Known>>) -> Self {
        let inputs = inputs.into_iter().map(|input| (input, false)).collect();
        Self {
            code,
            node,
            inputs,
            attributes: Vec::new(),
            others: Vec::new(),
        }
    }

    pub fn op(&self) -> &'a str {
        &self.node.op
    }

    pub fn known(&mut self, position: usize) -> Option<Known> {
        let (known, is_used) = self.inputs.get_mut(position)?;
        *is_used = true;
        known.clone()
    }

    pub fn optional(&mut self, position: usize) -> Result<Option<Id>> {
        match self.known(position) {
            Some(Known::Constant(constant)) => self.code.constant(&constant).map(Some),
            Some(Known::Code(id)) => Ok(Some(id)),
            None => Ok(None),
        }
    }

    pub fn input(&mut self, position: usize) -> Result<Id> {
        self.optional(position)?
            .ok_or_else(|| refusal("an input is missing"))
    }

    /// An input that must be a tensor of floats with at least this many axes.
    pub fn floats(&mut self, position: usize, rank: usize) -> Result<Id> {
        let id = self.input(position)?;
        self.require_float(id)?;
        require!(self.rank(id) >= rank, "an input has too few axes");
        Ok(id)
    }

    /// The first `count` inputs.
    pub fn inputs(&mut self, count: usize) -> Result<Vec<Id>> {
        (0..count).map(|position| self.input(position)).collect()
    }

    /// The values of an optional input.
    pub fn setting(&mut self, position: usize) -> Result<Option<Array>> {
        match self.known(position) {
            Some(Known::Constant(constant)) => constant.array().map(Some),
            Some(Known::Code(_)) => Err(refusal(format_args!(
                "its input {position} is known only as the model runs"
            ))),
            None => Ok(None),
        }
    }

    /// Integers that are an attribute before the opset `since`, and an input from then on.
    pub fn integers(
        &mut self,
        name: &'static str,
        since: u32,
        position: usize,
    ) -> Result<Option<Vec<i64>>> {
        if self.node.opset < since {
            return Ok(self.ints(name)?.map(<[i64]>::to_vec));
        }
        let array = self.setting(position)?;
        require!(
            array.as_ref().is_none_or(|it| it.shape().len() <= 1),
            "its {name} are not a list"
        );
        array.map(|array| array.integers()).transpose()
    }

    /// The same, where they must be given.
    pub fn required(
        &mut self,
        name: &'static str,
        since: u32,
        position: usize,
    ) -> Result<Vec<i64>> {
        self.integers(name, since, position)?
            .ok_or_else(|| refusal(format_args!("it has no {name}")))
    }

    /// Notes that an attribute is understood, and gives the node to read it from.
    pub fn attribute(&mut self, name: &'static str) -> &'a Node {
        self.attributes.push(name);
        self.node
    }

    pub fn int(&mut self, name: &'static str, default: i64) -> Result<i64> {
        Ok(self.attribute(name).int(name)?.unwrap_or(default))
    }

    pub fn flag(&mut self, name: &'static str) -> Result<bool> {
        Ok(self.int(name, 0)? != 0)
    }

    /// An attribute that must be a size of at least 1.
    pub fn count(&mut self, name: &'static str, default: i64) -> Result<usize> {
        let count = sizes(&[self.int(name, default)?])?[0];
        require!(count > 0, "its {name} is missing or 0");
        Ok(count)
    }

    pub fn ints(&mut self, name: &'static str) -> Result<Option<&'a [i64]>> {
        self.attribute(name).ints(name)
    }

    pub fn float(&mut self, name: &'static str, default: f32) -> Result<f32> {
        Ok(self.attribute(name).float(name)?.unwrap_or(default))
    }

    pub fn text(&mut self, name: &'static str, default: &'a str) -> Result<&'a str> {
        Ok(self.attribute(name).text(name)?.unwrap_or(default))
    }

    /// The attribute `axis`, as an axis of `x`.
    pub fn axis(&mut self, x: Id, default: i64) -> Result<usize> {
        axis(self.int("axis", default)?, self.rank(x))
    }

    /// A vector with one element for each channel of `x`, shaped so that it broadcasts over `x`.
    pub fn per_channel(&mut self, position: usize, x: Id) -> Result<Id> {
        let (vector, mut shape) = (self.floats(position, 1)?, vec![1; self.rank(x) - 1]);
        shape[0] = self[x].shape[1];
        require!(
            self.rank(vector) == 1,
            "its input {position} is not a vector"
        );
        let element = self[x].element;
        let vector = self.cast(vector, element)?;
        self.reshape(vector, &shape)
    }

    pub fn finish(self, first: Id) -> Result<Vec<Option<Id>>> {
        for name in self.node.attributes.keys() {
            require!(
                self.attributes.contains(&name.as_str()),
                "the device does not take its attribute `{}`",
                name.escape_debug()
            );
        }
        for (position, (input, is_used)) in self.inputs.iter().enumerate() {
            require!(
                input.is_none() || *is_used,
                "the device does not take its input {position}"
            );
        }
        let mut results = [first].into_iter().chain(self.others);
        let outputs = self
            .node
            .outputs
            .iter()
            .enumerate()
            .map(|(position, name)| match (name, results.next()) {
                (Some(_), None) => Err(refusal(format_args!(
                    "the device does not compute its output {position}"
                ))),
                (name, result) => Ok(result.filter(|_| name.is_some())),
            });
        outputs.collect()
    }
}
