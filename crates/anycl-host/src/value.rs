//! What passes between nodes.

use std::sync::Arc;

use anycl_core::ElementType;
use anycl_graph::Array;

/// An input or an output of a node. An optional value that is present is just that value.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    /// A tensor.
    Array(Array),
    /// A sequence of tensors.
    Sequence(Arc<[Array]>),
    /// An optional value that is not there.
    Absent,
}

impl Value {
    /// The array, if it is one.
    pub fn as_array(&self) -> Option<&Array> {
        match self {
            Self::Array(array) => Some(array),
            _ => None,
        }
    }
}

impl From<Array> for Value {
    fn from(array: Array) -> Self {
        Self::Array(array)
    }
}

/// A value, or an array that `rten` has yet to compute.
#[derive(Clone)]
pub enum Operand {
    Ready(Value),
    Pending(ElementType, Vec<usize>),
}

impl Operand {
    pub fn value(&self) -> Option<&Value> {
        match self {
            Self::Ready(value) => Some(value),
            Self::Pending(..) => None,
        }
    }

    /// The type and the shape of an array.
    pub fn layout(&self) -> Option<(ElementType, &[usize])> {
        match self {
            Self::Ready(value) => value.as_array().map(|it| (it.element_type(), it.shape())),
            Self::Pending(element, shape) => Some((*element, shape)),
        }
    }
}

impl From<Array> for Operand {
    fn from(array: Array) -> Self {
        Self::Ready(array.into())
    }
}
