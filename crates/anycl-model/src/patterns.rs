//! Recognises what exporters spell out: gated activations, norms and attention.
//!
//! Each pattern is tried when its last instruction is about to be added. The instructions that it
//! replaces stay in the code, and are dropped later unless something else reads them.

use std::f32::consts::FRAC_1_SQRT_2;

use anycl_core::{ElementType, Result};
use anycl_graph::Array;
use anycl_nn::operators::{Activation, Attention, Curve, Dense, Function, RowOp, Zeros};

use crate::code::{Code, Id, Layer, Op, broadcast_shape};

/// Adding this, or anything lower, to a score leaves nothing of the score.
const BLOCKING: f32 = -1e30;

/// Files round their constants, in `f16` too.
fn is_near(x: f32, y: f32, element: ElementType) -> bool {
    (x - y).abs()
        <= y.abs()
            * if element == ElementType::F16 {
                1e-3
            } else {
                2e-6
            }
}

impl Code<'_> {
    /// The inputs of `id`, if it applies this function.
    fn arguments<const N: usize>(&self, function: Function, id: Id) -> Option<[Id; N]> {
        match self[id].op {
            Op::Map(own) if own == function => self[id].inputs[..].try_into().ok(),
            _ => None,
        }
    }

    /// The other input and the number, if `id` adds or multiplies by one, and keeps its shape.
    fn beside_number(&self, function: Function, id: Id) -> Option<(Id, f32)> {
        let quotient = self
            .arguments(Function::Div, id)
            .filter(|_| function == Function::Mul);
        let found = match (quotient, self.arguments(function, id)) {
            (Some([x, y]), _) => Some((x, 1.0 / self.value(y)?)),
            (_, Some([x, y])) => self
                .value(y)
                .map(|value| (x, value))
                .or_else(|| Some((y, self.value(x)?))),
            _ => None,
        };
        found.filter(|&(x, value)| self[x].shape == self[id].shape && value.is_finite())
    }

    /// What is left of `id` without its constant factors, and their product.
    fn unscaled(&self, mut id: Id) -> (Id, f32) {
        let mut scale = 1.0;
        for _ in 0..4 {
            let Some((x, factor)) = self.beside_number(Function::Mul, id) else {
                break;
            };
            (id, scale) = (x, scale * factor);
        }
        (id, scale)
    }

    /// The coefficients of `id` as a cubic in `x`, from the constant one up.
    fn cubic(&self, id: Id, x: Id, depth: usize) -> Option<[f32; 4]> {
        if id == x {
            return Some([0.0, 1.0, 0.0, 0.0]);
        }
        if let Some(value) = self.value(id) {
            return Some([value, 0.0, 0.0, 0.0]);
        }
        let (&Op::Map(function), &[left, right]) = (&self[id].op, &self[id].inputs[..]) else {
            return None;
        };
        let depth = depth.checked_sub(1)?;
        let (p, q) = (self.cubic(left, x, depth)?, self.cubic(right, x, depth)?);
        let term = |power: usize| {
            (0..4)
                .map(|i| p[i] * q.get(power.wrapping_sub(i)).unwrap_or(&0.0))
                .sum::<f32>()
        };
        match function {
            Function::Add => Some(std::array::from_fn(|at| p[at] + q[at])),
            Function::Mul if (4..7).all(|power| term(power) == 0.0) => {
                Some(std::array::from_fn(term))
            }
            Function::Div if q[1..] == [0.0; 3] => Some(p.map(|it| it / q[0])),
            _ => None,
        }
    }

    /// The curve that is `scale` times `x` times `gate`.
    fn gated(&self, x: Id, gate: Id, scale: f32) -> Option<Activation> {
        let is = |id: Id, wanted: [f32; 4]| {
            let found = self.cubic(id, x, 6);
            found.is_some_and(|found| {
                found
                    .iter()
                    .zip(wanted)
                    .all(|(&it, wanted)| is_near(it, wanted, self[x].element))
            })
        };
        match (&self[gate].op, scale) {
            (&Op::Activate(Activation::Curve(Curve::HardSigmoid, line)), 1.0)
                if self[gate].inputs == [x] =>
            {
                Some(Activation::Curve(Curve::HardSwish, line))
            }
            (Op::Activate(Activation::Curve(Curve::Sigmoid, _)), 1.0) => {
                match self.cubic(self[gate].inputs[0], x, 2)? {
                    [0.0, slope, 0.0, 0.0] => Some(Activation::Curve(Curve::Swish, [slope, 0.0])),
                    _ => None,
                }
            }
            (_, 0.5) => {
                let (odd, 1.0) = self.beside_number(Function::Add, gate)? else {
                    return None;
                };
                let curve = match (
                    self.arguments(Function::Erf, odd),
                    self.arguments(Function::Tanh, odd),
                ) {
                    (Some([inner]), _) if is(inner, [0.0, FRAC_1_SQRT_2, 0.0, 0.0]) => Curve::Gelu,
                    (_, Some([inner])) if is(inner, [0.0, 0.797_884_6, 0.0, 0.035_677_41]) => {
                        Curve::GeluTanh
                    }
                    _ => return None,
                };
                Some(Activation::Curve(curve, [0.0; 2]))
            }
            _ => None,
        }
    }

    /// The input and the axes of `id`, if it is a mean.
    fn averaged(&self, id: Id) -> Option<(Id, &[usize])> {
        let (Op::Rows(rows, axes), &[x]) = (&self[id].op, &self[id].inputs[..]) else {
            return None;
        };
        (rows.op == RowOp::Sum && rows.factor == self.row_length(x, axes) as f32)
            .then_some((x, axes))
    }

    /// The norm that is `x` divided by `root`: its kind, epsilon, input and axes.
    fn norm(&self, x: Id, root: Id) -> Option<(RowOp, f32, Id, Vec<usize>)> {
        let [sum] = self.arguments(Function::Sqrt, root)?;
        let (mean, epsilon) = self.beside_number(Function::Add, sum)?;
        let (squares, axes) = self.averaged(mean)?;
        self.arguments(Function::Mul, squares)
            .filter(|&factors| factors == [x, x])?;
        Some(match self.arguments(Function::Sub, x) {
            Some([source, mean]) if self.averaged(mean) == Some((source, axes)) => {
                (RowOp::LayerNorm, epsilon, source, axes.to_vec())
            }
            _ => (RowOp::RmsNorm, epsilon, x, axes.to_vec()),
        })
    }

    /// As [`map`](Self::map), but a gated activation or a norm that ends here becomes one instruction.
    pub fn recognise(&mut self, function: Function, inputs: &[Id]) -> Result<Id> {
        let id = self.map(function, inputs)?;
        let (product, scale) = self.unscaled(id);
        let factors = self
            .arguments(Function::Mul, product)
            .map(|[x, y]| [[x, y], [y, x]]);
        for [x, y] in factors.into_iter().flatten() {
            let ((plain, x_scale), (gate, y_scale)) = (self.unscaled(x), self.unscaled(y));
            for (x, x_scale) in [(x, 1.0), (plain, x_scale)] {
                let activation = self.gated(x, gate, scale * x_scale * y_scale);
                if let Some(activation) = activation.filter(|_| self[x].shape == self[id].shape) {
                    return self.activate(activation, x);
                }
            }
        }
        let reciprocal = |[x, y]: [Id; 2]| {
            let [one, root] = self.arguments(Function::Div, y)?;
            (self.value(one)? == 1.0 && product == id).then_some([x, root])
        };
        let quotient = self
            .arguments(Function::Div, id)
            .or_else(|| factors?.into_iter().find_map(reciprocal));
        match quotient.and_then(|[x, root]| self.norm(x, root)) {
            Some((op, epsilon, x, axes)) => self.rows(op, epsilon, x, &axes),
            None => Ok(id),
        }
    }

    /// NumPy's `matmul`, for operands of at least two axes.
    pub fn matmul(&mut self, a: Id, b: Id) -> Result<Id> {
        self.require_float(a)?;
        let (element, [left, right]) = (self[a].element, [a, b].map(|id| self.shape(id)));
        let ([a_batch @ .., m, k], [b_batch @ .., depth, n]) = (&left[..], &right[..]) else {
            unreachable!("there are two axes");
        };
        require!(
            k == depth && self[b].element == element,
            "its inputs' shapes or types do not agree"
        );
        let batch = broadcast_shape([a_batch, b_batch])?;
        let shaped = |rows: usize, cols: usize| [&batch[..], &[rows, cols]].concat();
        if b_batch.is_empty() && self.is_constant(b) && *k <= Dense::MAX_DEPTH {
            let layer = Layer {
                slides: None,
                groups: 1,
                is_depthwise: false,
                activation: Activation::None,
                late_residual: false,
            };
            return self.push(Op::Layer(layer), &[a, b], element, shaped(*m, *n));
        }
        if let Some(attention) = self.spelt_attention(a, b)? {
            return Ok(attention);
        }
        let inputs = [
            self.broadcast(a, &shaped(*m, *k))?,
            self.broadcast(b, &shaped(*k, *n))?,
        ];
        self.push(Op::MatMul, &inputs, element, shaped(*m, *n))
    }

    /// One instruction for `weights` times `values`, if the weights are a softmax of scores.
    fn spelt_attention(&mut self, mut weights: Id, values: Id) -> Result<Option<Id>> {
        let mut zeros = Zeros::Never;
        if let Some([test, zero, other]) = self.arguments(Function::Where, weights)
            && self.arguments(Function::IsNaN, test) == Some([other])
            && self.value(zero) == Some(0.0)
        {
            (weights, zeros) = (other, Zeros::IfNaN);
        }
        let is_softmax = |op: &Op| matches!(op, Op::Rows(rows, axes) if rows.op == RowOp::Softmax && *axes == [self.rank(weights) - 1]);
        if !is_softmax(&self[weights].op) {
            return Ok(None);
        }
        let (mut scores, mut masks, shape) =
            (self[weights].inputs[0], Vec::new(), self.shape(weights));
        let is_product = |code: &Self, id: Id| {
            matches!(code[code.unscaled(id).0].op, Op::MatMul) && code[id].shape == shape
        };
        while !is_product(self, scores) && masks.len() < 3 {
            if let Some([x, y]) = self.arguments(Function::Add, scores) {
                let is_first = self[x].shape == shape && !is_product(self, y);
                scores = if is_first { x } else { y };
                masks.push(if is_first { y } else { x });
            } else if let Some([test, x, y]) = self.arguments(Function::Where, scores) {
                let blocks = |id| self.value(id).is_some_and(|value| value <= BLOCKING);
                let (kept, is_first) = match (blocks(x), blocks(y)) {
                    (false, true) => (x, true),
                    (true, false) => (y, false),
                    _ => break,
                };
                let zero = self.number(0.0, x)?;
                masks.push(self.map(
                    Function::Where,
                    &if is_first {
                        [test, zero, y]
                    } else {
                        [test, x, zero]
                    },
                )?);
                scores = kept;
            } else {
                break;
            }
        }
        if !is_product(self, scores) {
            return Ok(None);
        }
        let (product, scale) = self.unscaled(scores);
        let [(q, q_scale), (turned, k_scale)] =
            [0, 1].map(|at| self.unscaled(self[product].inputs[at]));
        let (k, mut mask) = (self.transpose(turned)?, masks.pop());
        for other in masks {
            mask = mask
                .map(|mask| self.map(Function::Add, &[mask, other]))
                .transpose()?;
        }
        let attention = Attention {
            scale: scale * q_scale * k_scale,
            causal: None,
            zeros,
        };
        self.fused_attention(attention, [q, k, values], mask)
    }

    /// The one instruction, if the device has a kernel for it.
    fn fused_attention(
        &mut self,
        attention: Attention,
        inputs: [Id; 3],
        mask: Option<Id>,
    ) -> Result<Option<Id>> {
        let shapes = inputs.map(|id| self.shape(id));
        let [(queries, depth), (keys, _), values] = shapes
            .each_ref()
            .map(|it| (it[it.len() - 2], it[it.len() - 1]));
        // What has a kernel in `f32` has one in `f16` too.
        let has_kernel = self
            .target
            .is_none_or(|target| Attention::alignment(target, ElementType::F32, depth).is_some());
        if !has_kernel || values != (keys, depth) || shapes[1].last() != Some(&depth) {
            return Ok(None);
        }
        let batch = broadcast_shape(shapes.iter().map(|it| &it[..it.len() - 2]))?;
        let shaped = |rows: usize, cols: usize| [&batch[..], &[rows, cols]].concat();
        let [q, k, v] = [0, 1, 2]
            .map(|at| self.broadcast(inputs[at], &shaped([queries, keys, keys][at], depth)));
        if let Some(mask) = mask {
            let scores = shaped(queries, keys);
            require!(
                broadcast_shape([&scores[..], &self[mask].shape])? == scores,
                "its mask's shape is wrong"
            );
        }
        let id = self.push(
            Op::Attention(attention),
            &[q?, k?, v?],
            self[inputs[0]].element,
            shaped(queries, depth),
        )?;
        self.list[id].extras[0] = mask;
        Ok(Some(id))
    }

    /// Attention on operands of at least two axes and one type of float, with a mask that is added.
    pub fn attention(
        &mut self,
        attention: Attention,
        inputs @ [q, k, v]: [Id; 3],
        mask: Option<Id>,
    ) -> Result<Id> {
        if let Some(fused) = self.fused_attention(attention, inputs, mask)? {
            return Ok(fused);
        }
        let turned = self.transpose(k)?;
        let product = self.matmul(q, turned)?;
        let (mut scores, last) = (
            self.with(Function::Mul, product, attention.scale)?,
            self.rank(product) - 1,
        );
        if let Some(mask) = mask {
            let mask = self.broadcast(mask, &self.shape(scores))?;
            scores = self.map(Function::Add, &[scores, mask])?;
        }
        let (lowest, zero) = (self.number(f32::NEG_INFINITY, q)?, self.number(0.0, q)?);
        if let Some(reach) = attention.causal {
            let [queries, keys] = [last - 1, last].map(|axis| self[scores].shape[axis]);
            let limits = self.array(Array::new(
                &[queries, 1],
                Vec::from_iter((reach..).take(queries)),
            )?)?;
            let positions =
                self.array(Array::new(&[keys], Vec::from_iter((0i32..).take(keys)))?)?;
            let is_seen = self.map(Function::LessOrEqual, &[positions, limits])?;
            scores = self.map(Function::Where, &[is_seen, scores, lowest])?;
        }
        let weights = self.rows(RowOp::Softmax, 1.0, scores, &[last])?;
        let result = self.matmul(weights, v)?;
        if mask.is_none() {
            return Ok(result);
        }
        let top = self.rows(RowOp::Max, 1.0, scores, &[last])?;
        let is_blind = self.map(Function::Equal, &[top, lowest])?;
        self.map(Function::Where, &[is_blind, zero, result])
    }
}
