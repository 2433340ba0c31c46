//! Devices, and the operations on tensors.

use std::ffi::OsString;
use std::ptr::with_exposed_provenance_mut as pointer;

use anycl::cl::{SharedBuffer, SharedQueue};
use anycl::{Array, Attribute, DeviceInfo, ElementType, Layout, Result, Value};
use anycl_core::{Complex64, TensorRef, host_zeros};
use anycl_runtime::{Needs, Request, Target};
use pyo3::prelude::*;

use crate::call::{Held, call};
use crate::host::{self, Exported, named, with_numbers};
use crate::tensor::{self, Tensor};

/// The index, name, kind, platform and memory of a device.
type Description = (Option<usize>, String, String, Option<String>, Option<u64>);

fn describe(device: DeviceInfo<'_>) -> Description {
    let kind = format!("{:?}", device.kind()).to_lowercase();
    let (name, platform) = (device.name().into(), device.platform().map(Into::into));
    (device.index(), name, kind, platform, device.memory())
}

/// Loads the drivers that a child process has loaded safely, and says which were passed over.
#[pyfunction]
pub fn load_drivers(py: Python<'_>, child: Vec<OsString>) -> PyResult<Vec<String>> {
    call(py, || {
        crate::log::start();
        anycl_cli::start_children_with(child);
        let mut notes = Vec::new();
        anycl_cli::discover_telling(|note| notes.push(note));
        Ok(notes)
    })
}

#[pyfunction]
pub fn devices(py: Python<'_>) -> PyResult<Vec<Description>> {
    call(py, || {
        Ok(anycl::devices().into_iter().map(describe).collect())
    })
}

/// A tensor, or a pair as [`host::import`] takes it.
pub fn value(object: &Bound<'_, PyAny>) -> PyResult<Value> {
    Ok(match object.cast::<Tensor>() {
        Ok(tensor) => (&*tensor.get().0).into(),
        Err(_) => host::import(object)?.into(),
    })
}

/// The product of two matrices in the host's memory, each of which may be stored as its transpose.
pub fn host_matmul(engine: &anycl::Engine, operands: &[(Array, bool); 2]) -> Result<Array> {
    let element = operands[0].0.element_type();
    let [a, b] = operands.each_ref().map(|(array, is_transposed)| {
        let (&[rows, cols], true) = (array.shape(), array.element_type() == element) else {
            panic!("the operands are matrices of one type");
        };
        let layout = Layout::row_major(rows, cols);
        let layout = if *is_transposed { layout.t() } else { layout };
        // SAFETY: an array has these elements, aligned, and never changes.
        unsafe { TensorRef::at(array.bytes().as_ptr(), element, layout) }
    });
    let (rows, cols) = (a.layout.rows(), b.layout.cols());
    let mut c = host_zeros::<u8>(rows.saturating_mul(cols).saturating_mul(element.bytes()))?;
    assert!(c.as_ptr().addr() % element.real().bytes() == 0 && !c.is_empty());
    // SAFETY: the memory is new and aligned, and has room for the matrix.
    let output = unsafe {
        TensorRef::at(c.as_mut_ptr(), element, Layout::row_major(rows, cols)).into_output()
    };
    anycl_blas::host::Product::new([Complex64::ONE, Complex64::ZERO], [a, b], output)?
        .run(engine.planner())?;
    Array::from_bytes(element, &[rows, cols], c)
}

/// A device and its queue.
#[pyclass(frozen, module = "anycl._native")]
pub struct Engine(pub Held<anycl::Engine>);

#[pymethods]
impl Engine {
    /// Opens a device, and says why any better one was passed over. Processes with different ranks
    /// take turns at the devices that fit the request.
    #[staticmethod]
    fn open(py: Python<'_>, request: &str, rank: usize) -> PyResult<(Self, Vec<String>)> {
        call(py, || {
            crate::log::start();
            let (mut request, mut notes) = (request.to_owned(), Vec::new());
            if rank > 0 {
                let ranked = request.parse::<Request>()?.for_rank(rank);
                let chosen = anycl_runtime::choose(&ranked, Needs { fp64: false })?;
                request = match chosen.target {
                    Target::OpenCl(context) => context.device().index().to_string(),
                    Target::Native => "native".into(),
                };
                notes = chosen.notes;
            }
            let engine = anycl::Engine::builder().device(&request).build()?;
            notes.extend_from_slice(engine.notes());
            Ok((Self(engine.into()), notes))
        })
    }

    /// Opens an engine on a live `cl_command_queue` of this `cl_device_id`.
    #[staticmethod]
    fn on_queue(py: Python<'_>, device: usize, queue: usize) -> PyResult<Self> {
        call(py, || {
            // SAFETY: the package takes both handles from a PyOpenCL queue that it holds.
            let queue = unsafe { SharedQueue::new(pointer(device), pointer(queue)) }?;
            Ok(Self(anycl::Engine::builder().build_on(queue)?.into()))
        })
    }

    #[getter]
    fn description(&self) -> Description {
        describe(self.0.device())
    }

    /// Its `cl_command_queue`, unless it is native threads.
    #[getter]
    fn queue(&self) -> Option<usize> {
        Some(self.0.raw()?.queue.expose_provenance())
    }

    fn supports(&self, element: &str) -> PyResult<bool> {
        Ok(self.0.device().supports(named(element)?))
    }

    fn finish(&self, py: Python<'_>) -> PyResult<()> {
        call(py, || self.0.finish())
    }

    /// All of a live `cl_mem`, with one axis. Bools come as bytes.
    fn share(&self, py: Python<'_>, handle: usize, element: &str) -> PyResult<Tensor> {
        let element = named(element)?;
        call(py, || {
            // SAFETY: the package takes the handle from a PyOpenCL array of the engine's context.
            let buffer = unsafe { SharedBuffer::new(pointer(handle)) };
            macro_rules! share {
                ($($variant:ident $type:ty = $name:literal,)*) => {
                    match element {
                        $(ElementType::$variant => self.0.share::<$type>(buffer)?.into(),)*
                        _ => self.0.share::<u8>(buffer)?.into(),
                    }
                };
            }
            let tensor: anycl::Tensor = with_numbers!(share);
            Ok(tensor.into())
        })
    }

    fn zeros(&self, py: Python<'_>, element: &str, shape: Vec<usize>) -> PyResult<Tensor> {
        let element = named(element)?;
        call(py, || self.0.zero_tensor(element, &shape)).map(Tensor::from)
    }

    fn upload(&self, array: &Bound<'_, PyAny>) -> PyResult<Tensor> {
        let (py, array) = (array.py(), host::import(array)?);
        call(py, || self.0.to_tensor(&array)).map(Tensor::from)
    }

    fn download<'py>(&self, py: Python<'py>, tensor: &Tensor) -> PyResult<Exported<'py>> {
        Ok(host::export(py, call(py, || self.0.to_array(&tensor.0))?))
    }

    fn copy(&self, py: Python<'_>, tensor: &Tensor) -> PyResult<Tensor> {
        call(py, || tensor::copy(&self.0, &tensor.0)).map(Tensor::from)
    }

    fn assign(&self, py: Python<'_>, target: &Tensor, source: &Tensor) -> PyResult<()> {
        call(py, || tensor::assign(&self.0, &target.0, &source.0))
    }

    fn matmul(&self, py: Python<'_>, a: &Tensor, b: &Tensor) -> PyResult<Tensor> {
        call(py, || self.0.matmul(&*a.0, &*b.0)).map(Tensor::from)
    }

    /// See [`host_matmul`]. The product must not be empty.
    fn host_matmul<'py>(
        &self,
        py: Python<'py>,
        a: (Bound<'py, PyAny>, bool),
        b: (Bound<'py, PyAny>, bool),
    ) -> PyResult<Exported<'py>> {
        let operands = [(host::import(&a.0)?, a.1), (host::import(&b.0)?, b.1)];
        Ok(host::export(
            py,
            call(py, || host_matmul(&self.0, &operands))?,
        ))
    }

    /// Queues one of ONNX's operators, whose attributes are integers.
    fn apply(
        &self,
        py: Python<'_>,
        operator: &str,
        attributes: Vec<(String, i64)>,
        inputs: Vec<Bound<'_, PyAny>>,
    ) -> PyResult<Tensor> {
        let inputs = inputs.iter().map(value).collect::<PyResult<Vec<_>>>()?;
        let attributes = (attributes.iter()).map(|(name, it)| (name.as_str(), Attribute::Int(*it)));
        let attributes = Vec::from_iter(attributes);
        let apply = || tensor::unshared(&self.0, self.0.apply(operator, &attributes, &inputs)?);
        call(py, apply).map(Tensor::from)
    }
}
