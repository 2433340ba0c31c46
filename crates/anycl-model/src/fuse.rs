//! Moves biases, residuals, activations and gains into the instructions before them.

use anycl_nn::operators::{Activation, Curve, Function, RowOp};

use crate::code::{Code, Id, Instruction, Op};

/// The instructions that read each one, leaving out all that no output needs.
pub struct Readers {
    pub of: Vec<Vec<Id>>,
    pub is_output: Vec<bool>,
}

impl Readers {
    pub fn new(code: &Code<'_>, outputs: &[Id]) -> Self {
        let count = code.list.len();
        let mut readers = Self {
            of: vec![Vec::new(); count],
            is_output: vec![false; count],
        };
        outputs.iter().for_each(|&id| readers.is_output[id] = true);
        for id in (0..count).rev() {
            if readers.is_needed(id) {
                code[id]
                    .reads()
                    .for_each(|input| readers.of[input].push(id));
            }
        }
        readers
    }

    pub fn is_needed(&self, id: Id) -> bool {
        self.is_output[id] || !self.of[id].is_empty()
    }
}

/// Whether `term` has the sizes of `shape` along these axes, and repeats along all others.
fn varies_along(term: &Instruction, shape: &[usize], axes: &[usize]) -> bool {
    let own = term.shape.iter().rev().chain(std::iter::repeat(&1));
    (0..shape.len())
        .rev()
        .zip(own)
        .all(|(axis, &size)| size == if axes.contains(&axis) { shape[axis] } else { 1 })
}

/// `first` with the work of `second` in it, where `other` is the other input of `second`.
fn absorb(
    code: &Code<'_>,
    first: &Instruction,
    second: &Instruction,
    other: Option<Id>,
) -> Option<Instruction> {
    let mut fused = first.clone();
    let is_along =
        |axes: &[usize]| other.is_some_and(|id| varies_along(&code[id], &first.shape, axes));
    match (&mut fused.op, &second.op, &mut fused.extras) {
        (Op::Layer(layer), &Op::Activate(activation), _)
            if layer.activation == Activation::None =>
        {
            layer.activation = activation
        }
        (Op::Layer(layer), Op::Map(Function::Add), [bias, residual @ None]) => {
            let channels = if layer.slides.is_some() {
                1
            } else {
                first.shape.len() - 1
            };
            if bias.is_none() && layer.activation == Activation::None && is_along(&[channels]) {
                *bias = other;
            } else if !layer.is_depthwise && code[other?].shape == first.shape {
                (*residual, layer.late_residual) = (other, layer.activation != Activation::None);
                if layer.activation == Activation::Relu {
                    layer.activation = Activation::Curve(Curve::Clip, [0.0, f32::INFINITY]);
                }
            } else {
                return None;
            }
        }
        (Op::Rows(rows, axes), Op::Map(function), extras)
            if matches!(rows.op, RowOp::LayerNorm | RowOp::RmsNorm) && is_along(axes) =>
        {
            match (function, extras) {
                (Function::Mul, [gain @ None, None]) => *gain = other,
                (Function::Add, [_, bias @ None]) => *bias = other,
                _ => return None,
            }
        }
        _ => return None,
    }
    (second.shape == first.shape).then_some(fused)
}

/// Fuses what it can. A fused instruction takes the place of the last that went into it.
pub fn fuse(code: &mut Code<'_>, outputs: &[Id]) -> Readers {
    let readers = Readers::new(code, outputs);
    for id in (0..code.list.len()).filter(|&id| readers.is_needed(id)) {
        let choices = match code[id].inputs[..] {
            [x] => [Some((x, None)), None],
            // The later input is tried first, since its own input is the more likely to be cached.
            [x, y] => [
                Some((x.max(y), Some(x.min(y)))),
                Some((x.min(y), Some(x.max(y)))),
            ],
            _ => continue,
        };
        let mut choices = choices
            .into_iter()
            .flatten()
            .filter(|&(x, _)| readers.of[x].len() == 1 && !readers.is_output[x]);
        if let Some(fused) = choices.find_map(|(x, other)| absorb(code, &code[x], &code[id], other))
        {
            code.list[id] = fused;
        }
    }
    Readers::new(code, outputs)
}
