//! What goes into a model.

use std::sync::Arc;

use anycl_core::{ElementType, Result, Stream, Tensor, TensorLayout};
use anycl_graph::Array;

/// An input of a model or an operator.
#[derive(Clone, Debug)]
pub enum Value {
    /// It is in the host's memory.
    Array(Array),
    /// It is on the engine already.
    Tensor(Tensor),
}

macro_rules! from {
    ($($type:ident),*) => {$(
        impl From<$type> for Value {
            fn from(value: $type) -> Self {
                Self::$type(value)
            }
        }

        impl From<&$type> for Value {
            fn from(value: &$type) -> Self {
                Self::$type(value.clone())
            }
        }
    )*};
}

from!(Array, Tensor);

impl Value {
    pub(crate) fn signature(&self) -> (ElementType, Vec<usize>) {
        match self {
            Self::Array(array) => (array.element_type(), array.shape().to_vec()),
            Self::Tensor(tensor) => (tensor.element_type(), tensor.shape()),
        }
    }

    pub(crate) fn array(&self) -> Result<Array> {
        match self {
            Self::Array(array) => Ok(array.clone()),
            Self::Tensor(tensor) => to_array(tensor),
        }
    }
}

/// A copy of an array, where this stream computes.
pub fn to_tensor(stream: &Arc<Stream>, array: &Array) -> Result<Tensor> {
    let layout = TensorLayout::contiguous(array.shape()).expect("an array can be addressed");
    Ok(Tensor::from(stream.constant(array.bytes())?).recast(array.element_type(), layout))
}

/// A copy of a tensor on the host. It waits for the tensor's queued work.
pub fn to_array(tensor: &Tensor) -> Result<Array> {
    Array::from_bytes(tensor.element_type(), &tensor.shape(), tensor.bytes()?)
}
