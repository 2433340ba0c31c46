//! A model's work for one set of sizes, in a few kinds of instruction.
//!
//! Every method that adds an instruction checks its operands, and refuses what the device cannot do.

use std::sync::Arc;

use anycl_core::{ElementType, Result, Target, TensorLayout};
use anycl_graph::Array;
use anycl_nn::operators::{
    Activation, Attention, Chain, Function, Kind, MAX_SPAN, RowOp, Rows, Slide, Stencil, storage,
};
use foldhash::HashMap;

use crate::constant::Constant;
use crate::refusal;

/// The position of an instruction, which stands for its result.
pub type Id = usize;

#[derive(Clone)]
pub struct Instruction {
    pub op: Op,
    pub inputs: Vec<Id>,
    /// The optional inputs that [`Op`] describes.
    pub extras: [Option<Id>; 2],
    /// The type that the model gives its result, which may be stored as another.
    pub element: ElementType,
    pub shape: Vec<usize>,
    /// The node that it came from.
    pub node: usize,
}

#[derive(Clone)]
pub enum Op {
    /// This one of the values that a run supplies.
    Input(usize),
    Constant(Arc<Constant>),
    /// A constant of one float.
    Number(f32),
    View(View),
    /// Its inputs are broadcast to its shape.
    Map(Function),
    Activate(Activation),
    /// The first input has a leading axis for each of the others, which are indices into it. All
    /// other axes are broadcast to the result's shape.
    Gather,
    Concat(usize),
    /// It works along these axes, which a reduction keeps with a size of 1. A norm's extras are its
    /// gain and its bias.
    Rows(Rows, Vec<usize>),
    /// Its input has a batch, channels, and one or two more axes.
    Pool(Stencil),
    /// It takes an input and weights, and its extras are a bias and a residual.
    Layer(Layer),
    /// Its inputs have the result's batch axes.
    MatMul,
    /// It takes Q, K and V with the result's batch axes, and its first extra is a mask.
    Attention(Attention),
}

/// Another way to see the same elements. The instruction has the new shape.
#[derive(Clone, PartialEq)]
pub enum View {
    Reshape,
    Broadcast,
    Permute(Vec<usize>),
    Slice {
        axis: usize,
        start: usize,
        step: isize,
    },
}

/// A product with weights.
#[derive(Clone, Copy)]
pub struct Layer {
    /// How a convolution's window moves. Without it, the last axis is multiplied by a matrix.
    pub slides: Option<[Slide; 2]>,
    pub groups: usize,
    /// Whether each channel has one filter of its own.
    pub is_depthwise: bool,
    pub activation: Activation,
    pub late_residual: bool,
}

impl Instruction {
    pub fn reads(&self) -> impl Iterator<Item = Id> {
        self.inputs
            .iter()
            .copied()
            .chain(self.extras.into_iter().flatten())
    }

    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }
}

pub struct Code<'a> {
    pub list: Vec<Instruction>,
    /// The node that new instructions come from.
    pub node: usize,
    /// Without a device, the code only tells the shapes of results.
    pub target: Option<&'a Target>,
    numbers: HashMap<(u32, ElementType, usize), Id>,
    maps: HashMap<(Function, Vec<Id>, ElementType), Id>,
}

impl std::ops::Index<Id> for Code<'_> {
    type Output = Instruction;

    fn index(&self, id: Id) -> &Instruction {
        &self.list[id]
    }
}

/// The shape that all of these broadcast to.
pub fn broadcast_shape<'a>(shapes: impl IntoIterator<Item = &'a [usize]>) -> Result<Vec<usize>> {
    let mut common: Vec<usize> = Vec::new();
    for shape in shapes {
        common.splice(0..0, vec![1; shape.len().saturating_sub(common.len())]);
        for (known, &size) in common.iter_mut().rev().zip(shape.iter().rev()) {
            require!(
                *known == size || *known == 1 || size == 1,
                "its inputs' shapes do not agree"
            );
            *known = if size == 1 { *known } else { size };
        }
    }
    Ok(common)
}

impl<'a> Code<'a> {
    pub fn new(target: Option<&'a Target>) -> Self {
        Self {
            list: Vec::new(),
            node: 0,
            target,
            numbers: HashMap::default(),
            maps: HashMap::default(),
        }
    }

    pub fn shape(&self, id: Id) -> Vec<usize> {
        self[id].shape.clone()
    }

    pub fn rank(&self, id: Id) -> usize {
        self[id].shape.len()
    }

    /// Adds an instruction whose operands the caller has checked.
    pub fn push(
        &mut self,
        op: Op,
        inputs: &[Id],
        element: ElementType,
        shape: Vec<usize>,
    ) -> Result<Id> {
        require!(
            storage(element).is_some(),
            "the device has no kernels for {element}"
        );
        let len = Array::count(&shape).unwrap_or(usize::MAX);
        require!(len > 0, "a tensor is empty");
        // A float may be stored in four bytes, and a little padding may be added.
        let bytes = if element.is_float() {
            4
        } else {
            element.bytes() as u64
        };
        let limit = self
            .target
            .map_or(u64::MAX, |target| target.profile.max_allocation / 16 * 15);
        require!(
            len <= MAX_SPAN && len as u64 * bytes <= limit,
            "a tensor of shape {shape:?} is larger than the device allows"
        );
        let axes = shape.iter().filter(|&&size| size > 1).count();
        require!(
            axes <= Chain::MAX_RANK,
            "a tensor has more than {} axes",
            Chain::MAX_RANK
        );
        let (inputs, extras, node) = (inputs.to_vec(), [None; 2], self.node);
        self.list.push(Instruction {
            op,
            inputs,
            extras,
            element,
            shape,
            node,
        });
        Ok(self.list.len() - 1)
    }

    pub fn constant(&mut self, constant: &Arc<Constant>) -> Result<Id> {
        let (element, shape) = (constant.element, constant.shape.clone());
        match (element, constant.len()) {
            (ElementType::F32 | ElementType::F16, 1) => {
                self.number_of(constant.array()?.to_f64()?[0] as f32, element, shape.len())
            }
            _ => self.push(Op::Constant(Arc::clone(constant)), &[], element, shape),
        }
    }

    pub fn array(&mut self, array: Array) -> Result<Id> {
        self.constant(&Constant::new(array))
    }

    fn number_of(&mut self, value: f32, element: ElementType, rank: usize) -> Result<Id> {
        let key = (value.to_bits(), element, rank);
        if let Some(&known) = self.numbers.get(&key) {
            return Ok(known);
        }
        let id = self.push(Op::Number(value), &[], element, vec![1; rank])?;
        self.numbers.insert(key, id);
        Ok(id)
    }

    /// A scalar of the same type as `like`.
    pub fn number(&mut self, value: f32, like: Id) -> Result<Id> {
        self.require_float(like)?;
        self.number_of(value, self[like].element, 0)
    }

    /// The value of an instruction whose elements are all one known float.
    pub fn value(&self, id: Id) -> Option<f32> {
        match self[id].op {
            Op::Number(value) => Some(value),
            Op::View(View::Broadcast) => self.value(self[id].inputs[0]),
            _ => None,
        }
    }

    pub fn require_float(&self, id: Id) -> Result<()> {
        let element = self[id].element;
        require!(
            element.is_float(),
            "the device runs this operator only on floats, not {element}"
        );
        Ok(())
    }

    /// Whether its values are known before any run.
    pub fn is_constant(&self, mut id: Id) -> bool {
        while let Op::View(_) = self[id].op {
            id = self[id].inputs[0];
        }
        matches!(self[id].op, Op::Constant(_) | Op::Number(_))
    }

    fn view(&mut self, view: View, x: Id, shape: Vec<usize>) -> Result<Id> {
        self.push(Op::View(view), &[x], self[x].element, shape)
    }

    /// The instruction that `id` is this kind of view of, or else `id` itself.
    pub fn beneath(&self, view: &View, id: Id) -> Id {
        match &self[id].op {
            Op::View(own) if own == view => self[id].inputs[0],
            _ => id,
        }
    }

    pub fn reshape(&mut self, x: Id, shape: &[usize]) -> Result<Id> {
        require!(
            Array::count(shape) == Some(self[x].len()),
            "the new shape has another number of elements"
        );
        let x = self.beneath(&View::Reshape, x);
        if self[x].shape == shape {
            return Ok(x);
        }
        // Exporters transpose a batch of matrices by flattening the batch, which would cost a copy.
        let flat = self.beneath(&View::Permute(vec![0, 2, 1]), x);
        let source = self.beneath(&View::Reshape, flat);
        if let ([batch @ .., rows, cols], true) = (shape, flat != x && source != flat)
            && self[source].shape == [batch, &[*cols, *rows]].concat()
            && self[x].shape[1..] == [*rows, *cols]
        {
            return self.transpose(source);
        }
        self.view(View::Reshape, x, shape.to_vec())
    }

    pub fn permute(&mut self, x: Id, order: &[usize]) -> Result<Id> {
        let rank = self.rank(x);
        require!(
            order.len() == rank && (0..rank).all(|axis| order.contains(&axis)),
            "its order of axes is wrong"
        );
        let shape = order.iter().map(|&axis| self[x].shape[axis]).collect();
        match order.is_sorted() {
            true => Ok(x),
            false => self.view(View::Permute(order.to_vec()), x, shape),
        }
    }

    /// Swaps the last two axes, which must exist.
    pub fn transpose(&mut self, x: Id) -> Result<Id> {
        let rank = self.rank(x);
        self.permute(
            x,
            &Vec::from_iter((0..rank - 2).chain([rank - 1, rank - 2])),
        )
    }

    pub fn broadcast(&mut self, x: Id, shape: &[usize]) -> Result<Id> {
        let fits =
            TensorLayout::contiguous(&self[x].shape).and_then(|layout| layout.broadcast(shape));
        require!(
            fits.is_some(),
            "a tensor of shape {:?} cannot be broadcast to {shape:?}",
            self[x].shape
        );
        match self[x].shape == shape {
            true => Ok(x),
            false => self.view(
                View::Broadcast,
                self.beneath(&View::Broadcast, x),
                shape.to_vec(),
            ),
        }
    }

    /// Takes `count` positions along an axis that exists.
    pub fn slice(
        &mut self,
        x: Id,
        axis: usize,
        start: usize,
        step: isize,
        count: usize,
    ) -> Result<Id> {
        let (mut shape, last) = (
            self.shape(x),
            start as i128 + step as i128 * (count.max(1) as i128 - 1),
        );
        require!(
            start < shape[axis] && (0..shape[axis] as i128).contains(&last),
            "a slice is empty or out of range"
        );
        if count == shape[axis] && step == 1 {
            return Ok(x);
        }
        shape[axis] = count;
        self.view(View::Slice { axis, start, step }, x, shape)
    }

    pub fn concat(&mut self, parts: &[Id], axis: usize) -> Result<Id> {
        require!(!parts.is_empty(), "a tensor is empty");
        let (element, mut shape) = (self[parts[0]].element, self.shape(parts[0]));
        let mut joined: Vec<Id> = Vec::new();
        shape[axis] = 0;
        for &part in parts {
            let own = &self[part].shape;
            let agrees = own.len() == shape.len()
                && (0..own.len()).all(|at| at == axis || own[at] == shape[at]);
            require!(
                agrees && self[part].element == element,
                "its inputs' shapes or types do not agree"
            );
            shape[axis] = shape[axis].saturating_add(own[axis]);
            // Neighbouring slices of one tensor are put together again.
            let range = |id: Id| match self[id].op {
                Op::View(View::Slice {
                    axis: own,
                    start,
                    step: 1,
                }) if own == axis => Some((self[id].inputs[0], start, self[id].shape[axis])),
                _ => None,
            };
            match (joined.last().and_then(|&last| range(last)), range(part)) {
                (Some((source, start, count)), Some((other, next, more)))
                    if source == other && start + count == next =>
                {
                    joined.pop();
                    joined.push(self.slice(source, axis, start, 1, count + more)?);
                }
                _ => joined.push(part),
            }
        }
        match joined[..] {
            [only] => Ok(only),
            _ => self.push(Op::Concat(axis), &joined, element, shape),
        }
    }

    /// See [`Op::Gather`].
    pub fn gather(&mut self, data: Id, indices: &[Id]) -> Result<Id> {
        let is_index = |&id: &Id| matches!(self[id].element, ElementType::I32 | ElementType::I64);
        require!(
            indices.iter().all(is_index),
            "its indices are not i32 or i64"
        );
        require!(
            indices.len() < Chain::MAX_INPUTS / 2,
            "it has too many indices for each element"
        );
        let shapes = indices.iter().map(|&id| &self[id].shape[..]);
        let shape = broadcast_shape(shapes.chain([&self[data].shape[indices.len()..]]))?;
        self.push(
            Op::Gather,
            &[&[data], indices].concat(),
            self[data].element,
            shape,
        )
    }

    /// A function whose arguments have one type, but for the condition of `Where`.
    pub fn map(&mut self, function: Function, inputs: &[Id]) -> Result<Id> {
        let (conditions, values) = inputs.split_at(usize::from(function == Function::Where));
        let element = self[values[0]].element;
        let is_same = values.iter().all(|&id| self[id].element == element);
        require!(
            is_same
                && conditions
                    .iter()
                    .all(|&id| self[id].element == ElementType::Bool),
            "its inputs' types do not agree"
        );
        let kind = storage(element).expect("every instruction has one").kind();
        let wraps = matches!(
            function,
            Function::Add | Function::Sub | Function::Mul | Function::Neg | Function::Abs
        );
        let result = function
            .result(kind)
            .filter(|_| !(wraps && kind == Kind::Whole && element != ElementType::I32));
        let result = result.ok_or_else(|| {
            refusal(format_args!(
                "the device does not compute {function:?} in {element}"
            ))
        })?;
        self.map_to(
            function,
            inputs,
            if result == kind {
                element
            } else {
                ElementType::Bool
            },
        )
    }

    fn map_to(&mut self, function: Function, inputs: &[Id], element: ElementType) -> Result<Id> {
        let shape = broadcast_shape(inputs.iter().map(|&id| &self[id].shape[..]))?;
        // A function of repeated elements is computed once, and then repeated.
        let inputs = Vec::from_iter(inputs.iter().map(|&id| self.beneath(&View::Broadcast, id)));
        let key = (function, inputs, element);
        let id = match self.maps.get(&key) {
            Some(&known) => known,
            None => {
                let own = broadcast_shape(key.1.iter().map(|&id| &self[id].shape[..]))?;
                let id = self.push(Op::Map(function), &key.1, element, own)?;
                self.maps.insert(key, id);
                id
            }
        };
        self.broadcast(id, &shape)
    }

    /// A function of `x` and a number.
    pub fn with(&mut self, function: Function, x: Id, value: f32) -> Result<Id> {
        let number = self.number(value, x)?;
        self.map(function, &[x, number])
    }

    pub fn cast(&mut self, x: Id, element: ElementType) -> Result<Id> {
        let function = match element {
            _ if element == self[x].element => return Ok(x),
            ElementType::F32 | ElementType::F16 => Function::ToReal,
            ElementType::I32 => Function::ToWhole,
            ElementType::I64 => Function::ToLong,
            ElementType::Bool => Function::ToTruth,
            _ => {
                return Err(refusal(format_args!(
                    "the device does not convert to {element}"
                )));
            }
        };
        self.map_to(function, &[x], element)
    }

    pub fn activate(&mut self, activation: Activation, x: Id) -> Result<Id> {
        self.require_float(x)?;
        self.push(
            Op::Activate(activation),
            &[x],
            self[x].element,
            self.shape(x),
        )
    }

    /// The elements in each row along these axes.
    pub fn row_length(&self, x: Id, axes: &[usize]) -> usize {
        axes.iter().map(|&axis| self[x].shape[axis]).product()
    }

    /// See [`Op::Rows`]. The axes must exist, in ascending order.
    pub fn rows(&mut self, op: RowOp, factor: f32, x: Id, axes: &[usize]) -> Result<Id> {
        self.require_float(x)?;
        let (rows, mut shape) = (Rows { op, factor }, self.shape(x));
        let longest = self
            .target
            .map_or(usize::MAX, |target| rows.longest(target));
        require!(
            self.row_length(x, axes) <= longest,
            "its rows are longer than the device allows"
        );
        axes.iter()
            .filter(|_| op.reduces())
            .for_each(|&axis| shape[axis] = 1);
        let element = if op.locates() {
            ElementType::I64
        } else {
            self[x].element
        };
        self.push(Op::Rows(rows, axes.to_vec()), &[x], element, shape)
    }

    pub fn mean(&mut self, x: Id, axes: &[usize]) -> Result<Id> {
        self.rows(RowOp::Sum, self.row_length(x, axes) as f32, x, axes)
    }
}
