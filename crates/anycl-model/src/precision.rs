//! Chooses which floats are stored as `f16`. All arithmetic is in `f32`.

use anycl_core::{ElementType, Style, Target};
use anycl_nn::operators::{Function, RowOp};

use crate::code::{Code, Id, Op};
use crate::fuse::Readers;

/// The usual storage for each of a model's own types.
#[derive(Clone, Copy)]
pub struct Precision {
    narrows_f32: bool,
    keeps_f16: bool,
}

/// Which of the instructions behind a value must be stored as `f32`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Width {
    Usual,
    /// Element-wise results, such as squares and masks.
    Chains,
    /// Also those of products, such as the scores before a softmax.
    Products,
}

impl Precision {
    /// Each type is stored as it is.
    pub const OWN: Self = Self {
        narrows_f32: false,
        keeps_f16: true,
    };

    pub fn new(target: &Target, half: bool) -> Self {
        // A CPU is faster in `f32`, so a file in `f16` is widened there.
        Self {
            narrows_f32: half,
            keeps_f16: half || target.style != Style::Cpu,
        }
    }

    /// The type in which products read a value of this type.
    pub fn usual(self, element: ElementType) -> ElementType {
        match element {
            ElementType::F32 if self.narrows_f32 => ElementType::F16,
            ElementType::F16 if !self.keeps_f16 => ElementType::F32,
            other => other,
        }
    }

    /// The type in which each instruction that computes something stores its result.
    pub fn storage(self, code: &Code<'_>, readers: &Readers) -> Vec<ElementType> {
        let count = code.list.len();
        let (mut widths, mut is_result) = (vec![Width::Usual; count], readers.is_output.clone());
        for id in (0..count).rev().filter(|&id| readers.is_needed(id)) {
            let instruction = &code[id];
            let (width, inputs) = match &instruction.op {
                Op::Rows(rows, _) if rows.op.reduces() => (Width::Chains, &instruction.inputs[..]),
                Op::Rows(rows, _) if matches!(rows.op, RowOp::Softmax | RowOp::LogSoftmax) => {
                    (Width::Products, &instruction.inputs[..])
                }
                Op::Attention(_) => (Width::Products, instruction.extras[0].as_slice()),
                Op::View(_) | Op::Map(_) | Op::Activate(_) | Op::Concat(_) | Op::Gather => {
                    (widths[id], &instruction.inputs[..])
                }
                _ => continue,
            };
            for &input in inputs {
                widths[input] = widths[input].max(width);
                is_result[input] |= is_result[id] && matches!(instruction.op, Op::View(_));
            }
        }
        // Sums are small and may be large numbers, and so is what follows from them alone.
        let mut is_small = vec![false; count];
        let stored = code.list.iter().enumerate().map(|(id, instruction)| {
            let is_wide = match &instruction.op {
                Op::Rows(rows, _) => {
                    is_small[id] = rows.op.reduces();
                    is_small[id] || rows.op == RowOp::LogSoftmax
                }
                Op::Layer(_) | Op::MatMul => widths[id] == Width::Products,
                Op::Attention(_) => return self.usual(instruction.element),
                Op::Pool(_) => false,
                _ => {
                    is_small[id] = !matches!(instruction.op, Op::Input(_))
                        && instruction.inputs.iter().all(|&input| is_small[input]);
                    is_small[id] || widths[id] > Width::Usual
                }
            };
            match instruction.element {
                element if !element.is_float() || rounds(code, id) => element,
                ElementType::F16
                    if is_result[id] && !matches!(instruction.op, Op::Layer(_) | Op::MatMul) =>
                {
                    ElementType::F16
                }
                element if is_wide || (is_result[id] && element == ElementType::F32) => {
                    ElementType::F32
                }
                element => self.usual(element),
            }
        });
        stored.collect()
    }
}

/// Whether the model itself asks for this value to be rounded to `f16`.
pub fn rounds(code: &Code<'_>, id: Id) -> bool {
    let instruction = &code[id];
    matches!(instruction.op, Op::Map(Function::ToReal))
        && instruction.element == ElementType::F16
        && code[instruction.inputs[0]].element != ElementType::Bool
}
