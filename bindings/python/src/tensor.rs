//! Tensors, their views, and whether two share an element.

use anycl::{ElementType, Engine, Layout, Result, VectorLayout};
use anycl_core::layout::{Extent, overlap};
use anycl_core::{Axis, TensorLayout};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::call::{Held, call};
use crate::host::{name_of, named};

/// Elements on a device. Unlike Rust's tensors, one that shares its buffer may be written.
#[pyclass(frozen, module = "anycl._native")]
pub struct Tensor(pub Held<anycl::Tensor>);

impl From<anycl::Tensor> for Tensor {
    fn from(tensor: anycl::Tensor) -> Self {
        Self(tensor.into())
    }
}

#[pymethods]
impl Tensor {
    #[getter]
    fn element(&self) -> &'static str {
        name_of(self.0.element_type())
    }

    #[getter]
    fn shape<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, self.0.layout().axes.iter().map(|axis| axis.size))
    }

    #[getter]
    fn size(&self) -> usize {
        self.0.len()
    }

    #[getter]
    fn strides(&self) -> Vec<isize> {
        self.0.strides()
    }

    #[getter]
    fn offset(&self) -> usize {
        self.0.layout().offset
    }

    /// Its `cl_mem`, unless it is on native threads.
    #[getter]
    pub fn handle(&self) -> Option<usize> {
        let buffer = self.0.borrow().device_buffer()?;
        Some(buffer.mem().raw().expose_provenance())
    }

    /// Other elements of the same buffer. Real numbers may be seen as complex ones, and the reverse.
    fn view(
        &self,
        element: &str,
        offset: usize,
        shape: Vec<usize>,
        strides: Vec<isize>,
    ) -> PyResult<Self> {
        let (element, own) = (named(element)?, self.0.element_type());
        let axes = (shape.into_iter().zip(strides)).map(|(size, stride)| Axis::new(size, stride));
        let axes = axes.collect();
        let layout = TensorLayout { offset, axes };
        let room = self.0.borrow().capacity() * own.bytes() / element.bytes();
        let fits = TensorLayout::contiguous(&layout.shape()).is_some()
            && layout.end().is_some_and(|end| end <= room);
        let is_byte = (element, own) == (ElementType::Bool, ElementType::U8);
        match fits && (element.real() == own.real() || is_byte) {
            true => Ok(self.0.recast(element, layout).into()),
            false => Err(PyValueError::new_err(format!(
                "{layout} does not fit in its buffer"
            ))),
        }
    }

    /// A view if strides can describe one, and else a copy.
    fn reshape(&self, py: Python<'_>, shape: Vec<usize>) -> PyResult<Self> {
        let tensor = &*self.0;
        let is_same_size = anycl::Array::count(&shape) == Some(tensor.len());
        match tensor.layout().reshaped(&shape).filter(|_| is_same_size) {
            Some(layout) => Ok(tensor.recast(tensor.element_type(), layout).into()),
            None => call(py, || tensor.reshape(&shape)).map(Self::from),
        }
    }
}

/// A row-major copy in a new buffer.
pub fn copy(engine: &Engine, source: &anycl::Tensor) -> Result<anycl::Tensor> {
    let copy = (engine.planner()).unwritten_tensor(source.element_type(), &source.shape())?;
    // SAFETY: the copy is new.
    unsafe { copy.assign(source) }?;
    Ok(copy)
}

/// The tensor, or a copy if a write to it would change an input or a model's weights.
pub fn unshared(engine: &Engine, tensor: anycl::Tensor) -> Result<anycl::Tensor> {
    match tensor.is_shared() || repeats(&tensor) {
        true => copy(engine, &tensor),
        false => Ok(tensor),
    }
}

fn repeats(tensor: &anycl::Tensor) -> bool {
    let axes = &tensor.layout().axes;
    !tensor.is_empty() && axes.iter().any(|axis| axis.size > 1 && axis.stride == 0)
}

/// Queues a copy of `source`, which is broadcast and may overlap the target.
pub fn assign(engine: &Engine, target: &anycl::Tensor, source: &anycl::Tensor) -> Result<()> {
    if repeats(target) {
        let why = "the array has an axis with a stride of 0, so it cannot be written";
        return Err(anycl::Error::invalid(why));
    }
    let source = match may_overlap(target, source) {
        true => copy(engine, source)?,
        false => source.clone(),
    };
    // SAFETY: no element is in the target twice, or in the source. As with NumPy's arrays, users
    // keep their threads apart.
    unsafe { target.assign(&source.broadcast_to(&target.shape())?) }
}

/// The elements of a tensor with at most one axis, if they run forwards.
pub fn as_vector(tensor: &anycl::Tensor) -> Option<VectorLayout> {
    let vector = VectorLayout::new(tensor.len());
    match tensor.layout().axes[..] {
        _ if tensor.is_empty() => Some(vector),
        [] | [Axis::ONE] => Some(vector.offset(tensor.layout().offset)),
        [Axis { stride: 1.., .. }] => {
            let layout = tensor.layout();
            Some(vector.offset(layout.offset).step(layout.axes[0].stride))
        }
        _ => None,
    }
}

/// Whether they may have an element in common. It is exact for BLAS's operands in one buffer.
pub fn may_overlap(x: &anycl::Tensor, y: &anycl::Tensor) -> bool {
    let (ours, theirs) = (x.borrow(), y.borrow());
    match (ours.device_buffer(), theirs.device_buffer()) {
        (Some(x), Some(y)) if x.mem().raw() != y.mem().raw() => {
            return x.mem().aliases(y.mem()).is_some();
        }
        (None, None) if ours.host::<u8>() != theirs.host() => return false,
        _ => {}
    }
    let places = |tensor: &anycl::Tensor| -> Option<Layout> {
        let vector = as_vector(tensor).map(|vector| vector.places());
        let layout = vector.or_else(|| tensor.layout().as_matrices())?;
        Some(if layout.is_col_major() {
            layout.t()
        } else {
            layout
        })
    };
    match (places(x), places(y)) {
        (Some(x), Some(y)) if ours.element == theirs.element => overlap::between(&x, &y),
        _ => true,
    }
}
