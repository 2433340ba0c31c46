//! A node together with its inputs, and checked access to both.

use anycl_core::{ElementType, Error, Result};
use anycl_graph::{Array, Node, onnx};

use crate::value::{Operand, Value};
use crate::{invalid, numbers, shape, unsupported};

#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub node: &'a Node,
    pub inputs: &'a [Option<Operand>],
}

/// The error for an attribute that has no default and is not there.
pub fn missing(name: &str) -> Error {
    invalid(format_args!("it needs `{name}`"))
}

impl<'a> Call<'a> {
    fn operand(&self, at: usize) -> Option<&'a Operand> {
        self.inputs.get(at)?.as_ref()
    }

    fn wrong(&self, at: usize, wanted: &str) -> Error {
        match self.has(at) {
            true => invalid(format_args!("input {at} is not {wanted}")),
            false => invalid(format_args!("input {at} is missing")),
        }
    }

    pub fn has(&self, at: usize) -> bool {
        self.operand(at).is_some()
    }

    pub fn is_pending(&self, at: usize) -> bool {
        matches!(self.operand(at), Some(Operand::Pending(..)))
    }

    /// Whether any output from this one on is asked for.
    pub fn wants_from(&self, at: usize) -> bool {
        self.node.outputs.iter().skip(at).any(Option::is_some)
    }

    pub fn value(&self, at: usize) -> Result<&'a Value> {
        let value = self.operand(at).and_then(Operand::value);
        value.ok_or_else(|| self.wrong(at, "known"))
    }

    pub fn array(&self, at: usize) -> Result<&'a Array> {
        let array = self.value(at)?.as_array();
        array.ok_or_else(|| self.wrong(at, "a tensor"))
    }

    pub fn optional(&self, at: usize) -> Result<Option<&'a Array>> {
        self.has(at).then(|| self.array(at)).transpose()
    }

    /// Every input.
    pub fn arrays(&self) -> Result<Vec<Array>> {
        let all = 0..self.inputs.len();
        all.map(|at| self.array(at).cloned()).collect()
    }

    pub fn sequence(&self, at: usize) -> Result<&'a [Array]> {
        match self.value(at)? {
            Value::Sequence(arrays) => Ok(arrays),
            _ => Err(self.wrong(at, "a sequence")),
        }
    }

    /// An input that must hold floats.
    pub fn floats(&self, at: usize) -> Result<&'a Array> {
        let element = self.element(at)?;
        ensure!(element.is_float(), "input {at} holds {element}, not floats");
        self.array(at)
    }

    /// An input that must have the same type as another.
    pub fn like(&self, at: usize, other: usize) -> Result<&'a Array> {
        let (own, wanted) = (self.element(at)?, self.element(other)?);
        ensure!(
            own == wanted,
            "input {at} holds {own}, but input {other} holds {wanted}"
        );
        self.array(at)
    }

    /// An optional input, or else a scalar of the same type as `other`.
    pub fn like_or(&self, at: usize, other: usize, default: f64) -> Result<Array> {
        match self.has(at) {
            true => self.like(at, other).cloned(),
            false => numbers::scalar(self.element(other)?, default),
        }
    }

    /// An input of one element, as a scalar.
    pub fn single(&self, at: usize) -> Result<Array> {
        let array = self.array(at)?.reshape(&[]);
        array.map_err(|_| self.wrong(at, "a single value"))
    }

    /// An optional input of one integer.
    pub fn integer(&self, at: usize) -> Result<Option<i64>> {
        let read = || Ok(self.single(at)?.integers()?[0]);
        self.has(at).then(read).transpose()
    }

    /// An optional input of one number or truth value.
    pub fn number(&self, at: usize) -> Result<Option<f64>> {
        let read = || Ok(self.single(at)?.to_f64()?[0]);
        self.has(at).then(read).transpose()
    }

    fn layout(&self, at: usize) -> Result<(ElementType, &'a [usize])> {
        let layout = self.operand(at).and_then(Operand::layout);
        layout.ok_or_else(|| self.wrong(at, "a tensor"))
    }

    pub fn element(&self, at: usize) -> Result<ElementType> {
        Ok(self.layout(at)?.0)
    }

    pub fn shape(&self, at: usize) -> Result<&'a [usize]> {
        Ok(self.layout(at)?.1)
    }

    /// The shape of an input that must have `N` axes.
    pub fn sizes<const N: usize>(&self, at: usize) -> Result<[usize; N]> {
        let shape = self.shape(at)?;
        let wrong = |_| invalid(format_args!("input {at} has shape {shape:?}, not {N} axes"));
        shape.try_into().map_err(wrong)
    }

    /// The shape of an input that must have at least this many axes.
    pub fn at_least(&self, at: usize, rank: usize) -> Result<&'a [usize]> {
        let shape = self.shape(at)?;
        ensure!(
            shape.len() >= rank,
            "input {at} has shape {shape:?}, but needs at least {rank} axes"
        );
        Ok(shape)
    }

    /// Fails if an input is there and has another shape than this.
    pub fn expect(&self, at: usize, wanted: &[usize]) -> Result<()> {
        let shape = if self.has(at) {
            self.shape(at)?
        } else {
            wanted
        };
        ensure!(
            shape == wanted,
            "input {at} has shape {shape:?}, not {wanted:?}"
        );
        Ok(())
    }

    /// Integers that older opsets give as an attribute, and newer ones as an input.
    pub fn list(&self, name: &str, at: usize) -> Result<Option<Vec<i64>>> {
        match self.node.ints(name)? {
            Some(values) => Ok(Some(values.to_vec())),
            None => self.optional(at)?.map(Array::integers).transpose(),
        }
    }

    pub fn int(&self, name: &str, default: i64) -> Result<i64> {
        Ok(self.node.int(name)?.unwrap_or(default))
    }

    /// An attribute that must be at least 1.
    pub fn positive(&self, name: &str, default: Option<i64>) -> Result<usize> {
        let value = self.node.int(name)?.or(default);
        let value = value.ok_or_else(|| missing(name))?;
        ensure!(
            (1..=i32::MAX.into()).contains(&value),
            "`{name}` cannot be {value}"
        );
        Ok(value as usize)
    }

    pub fn flag(&self, name: &str, default: bool) -> Result<bool> {
        Ok(self.int(name, default.into())? != 0)
    }

    pub fn real(&self, name: &str, default: f32) -> Result<f64> {
        Ok(self.node.float(name)?.unwrap_or(default).into())
    }

    /// The attribute `axis`, as an axis of the first input.
    pub fn axis(&self, default: i64) -> Result<usize> {
        shape::axis(self.int("axis", default)?, self.shape(0)?.len())
    }

    /// An attribute that must be one of these words. The first is the default.
    pub fn choice(&self, name: &str, words: &'static str) -> Result<&'static str> {
        let given = self.node.text(name)?;
        let mut words = words.split(' ');
        let word = words.find(|&word| given.is_none_or(|given| given == word));
        word.ok_or_else(|| unsupported(format_args!("`{name}` = {:?}", given.unwrap_or(""))))
    }

    /// An attribute that names an element type.
    pub fn data_type(&self, name: &str) -> Result<Option<ElementType>> {
        let code = self.node.int(name)?.filter(|&code| code != 0);
        code.map(onnx::element_type).transpose()
    }
}
