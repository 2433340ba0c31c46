//! A chain of element-wise functions, over tensors with any strides.

use std::fmt;

use minijinja::{Value, context};
use serde::Serialize;

use super::{Function, Kind};
use crate::{Generated, Invalid, Scalar, Source, render};

/// The element types that the kernel reads and writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs)]
pub enum Storage {
    F32,
    F16,
    Bool,
    I8,
    U8,
    I16,
    U16,
    I32,
    I64,
}

impl Storage {
    /// The type that it is computed in.
    pub fn kind(self) -> Kind {
        match self {
            Self::F32 | Self::F16 => Kind::Real,
            Self::Bool => Kind::Truth,
            Self::I64 => Kind::Long,
            _ => Kind::Whole,
        }
    }
}

/// How a tensor is walked along the innermost axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Walk {
    /// Its stride is 1.
    Next,
    /// Its stride is 0.
    Same,
    /// It has any stride, and the kernel takes one element at a time.
    Strided,
}

/// A tensor of the kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Operand {
    /// The type of its elements.
    pub storage: Storage,
    /// How it is walked.
    pub walk: Walk,
    /// Whether it holds positions along an axis of another tensor.
    pub is_index: bool,
}

/// One value of a chain.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Term {
    /// An element of this operand, moved by each of these other operands, which are indices.
    Load(usize, Vec<usize>),
    /// This one of the numbers that the kernel is given.
    Scalar(usize),
    /// A function of these earlier terms.
    Apply(Function, Vec<usize>),
}

/// Computes its terms for each element, and stores the last in operand 0.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct MapKernel {
    /// The output and then the inputs.
    pub operands: Vec<Operand>,
    /// The chain.
    #[serde(skip)]
    pub terms: Vec<Term>,
    /// The number of axes, which is at least 2.
    pub axes: usize,
    /// The elements that are computed at once. It is 1 if any term is [`Kind::Long`].
    pub width: u32,
    /// Whether each work-item has a long run of work, as suits a CPU. If not, vectors must be aligned.
    pub solo: bool,
    /// The work-items in a work-group.
    pub items: u32,
    /// Whether offsets are 64 bits wide rather than 32.
    pub wide: bool,
}

impl MapKernel {
    /// The kind of each term.
    pub fn kinds(terms: &[Term], storage: impl Fn(usize) -> Storage) -> Result<Vec<Kind>, Invalid> {
        let mut kinds = Vec::new();
        for term in terms {
            kinds.push(match term {
                Term::Load(operand, _) => storage(*operand).kind(),
                Term::Scalar(_) => Kind::Real,
                Term::Apply(function, arguments) => {
                    let kind = kinds[arguments[arguments.len() - 1]];
                    let refusal = || Invalid(format!("{function:?} does not take {kind:?}"));
                    function.result(kind).ok_or_else(refusal)?
                }
            });
        }
        Ok(kinds)
    }

    fn code(&self, function: Function, arguments: &[usize], kind: Kind) -> String {
        let mut code = function.code(kind).unwrap_or_default().to_owned();
        for (position, &term) in arguments.iter().enumerate() {
            let name = match (function, &self.terms[term]) {
                (Function::Activate(_), Term::Scalar(scalar)) if position > 0 => {
                    format!("scalar{scalar}")
                }
                _ => format!("v{term}"),
            };
            code = code.replace(&format!("${position}"), &name);
        }
        match function {
            Function::Activate(curve) => {
                code.replace("$curve", &Value::from_serialize(curve).to_string())
            }
            _ => code,
        }
    }
}

impl Generated for MapKernel {
    const KEEPS_BINARY: bool = true;
    const HAS_NARROW_INTEGERS: bool = true;

    fn source(&self) -> Result<Source, Invalid> {
        let kinds = Self::kinds(&self.terms, |operand| self.operands[operand].storage)?;
        let (mut terms, mut curves, mut scalars) = (Vec::new(), Vec::new(), 0);
        for (term, &kind) in self.terms.iter().zip(&kinds) {
            let name = ["real_t", "whole_t", "long_t", "whole_t"][kind as usize];
            let code = match term {
                Term::Load(operand, indices) => {
                    terms.push(context! { type => name, code => "", operand, indices });
                    continue;
                }
                Term::Scalar(scalar) => {
                    scalars = scalars.max(scalar + 1);
                    format!("(real_t)(scalar{scalar})")
                }
                Term::Apply(function, arguments) => {
                    match function {
                        Function::Activate(curve) if !curves.contains(curve) => curves.push(*curve),
                        _ => {}
                    }
                    self.code(*function, arguments, kinds[arguments[arguments.len() - 1]])
                }
            };
            terms.push(context! { type => name, code });
        }
        let is_long = |operand: &Operand| operand.storage == Storage::I64;
        let has_long = kinds.contains(&Kind::Long) || self.operands.iter().any(is_long);
        let values = context! { p => self, wide => self.wide, terms, curves, scalars, has_long };
        let template = include_str!("../../templates/nn/map.cl");
        render::operator(
            template,
            "anycl_map",
            [Scalar::F32, Scalar::F16],
            &[self.width],
            values,
        )
    }

    fn items(&self) -> u32 {
        self.items
    }
}

impl fmt::Display for MapKernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("element-wise")?;
        for term in &self.terms {
            if let Term::Apply(function, _) = term {
                write!(f, " {function:?}")?;
            }
        }
        write!(f, " ({:?} x{})", self.operands[0].storage, self.width)
    }
}
