//! Models.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};

use anycl::{Dimension, Outputs, Place, Port, Value};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::call::{Held, call};
use crate::engine::{Engine, value};
use crate::host::{self, Exported};
use crate::tensor::{Tensor, unshared};

/// A model and any Caffe weights, as paths or as the bytes of the files.
#[derive(FromPyObject)]
pub enum Source {
    Bytes(PyBackedBytes, Option<PyBackedBytes>),
    Paths(PathBuf, Option<PathBuf>),
}

/// The size of an axis as ONNX Runtime gives it.
#[derive(IntoPyObject)]
pub enum Size {
    Fixed(usize),
    Named(String),
}

/// The name, type and shape of an input or an output.
type Description = (String, Option<&'static str>, Option<Vec<Option<Size>>>);

fn describe(port: &Port) -> Description {
    let size = |dimension: &Dimension| match dimension {
        Dimension::Fixed(size) | Dimension::Usually(size) => Some(Size::Fixed(*size)),
        Dimension::Named(name) => Some(Size::Named(name.clone())),
        Dimension::Free => None,
    };
    let shape = (port.shape.as_ref()).map(|shape| shape.iter().map(size).collect());
    (
        port.name.to_string(),
        port.element_type.map(host::name_of),
        shape,
    )
}

/// A model that has been read, with no device, and what errors call it.
#[pyclass(frozen, module = "anycl._native")]
pub struct Graph(anycl_graph::Graph, String);

#[pymethods]
impl Graph {
    #[new]
    fn new(py: Python<'_>, source: Source) -> PyResult<Self> {
        call(py, || {
            let graph = match &source {
                Source::Paths(path, weights) => anycl_graph::read(path, weights.as_deref()),
                Source::Bytes(bytes, None) => anycl_graph::onnx::from_bytes(bytes),
                Source::Bytes(text, Some(weights)) => anycl_graph::caffe::from_bytes(text, weights),
            }?;
            Ok(match &source {
                Source::Paths(path, _) => Self(graph, path.display().to_string()),
                Source::Bytes(..) => Self(graph, "the model".into()),
            })
        })
    }

    /// The inputs that a run must be given, and the outputs.
    #[getter]
    fn ports(&self) -> (Vec<Description>, Vec<Description>) {
        let graph = &self.0;
        let inputs = (graph.inputs.iter()).filter(|it| !graph.constants.contains_key(&it.name));
        let outputs = graph.outputs.iter().map(describe).collect();
        (inputs.map(describe).collect(), outputs)
    }
}

/// The inputs of a run, each with its name.
pub fn feed(inputs: Vec<(String, Bound<'_, PyAny>)>) -> PyResult<Vec<(String, Value)>> {
    let each = inputs.into_iter();
    each.map(|(name, it)| Ok((name, value(&it)?))).collect()
}

/// A model on a device.
#[pyclass(frozen, module = "anycl._native")]
pub struct Model {
    pub model: Held<anycl::Model>,
    engine: Held<anycl::Engine>,
    has_reported: AtomicBool,
}

impl Model {
    /// Logs, once, the operators that a device has left to the host.
    fn report<T>(&self, outputs: Outputs<T>) -> Vec<T> {
        let (count, has_device) = (outputs.host_nodes(), self.engine.raw().is_some());
        if count > 0 && has_device && !self.has_reported.swap(true, Ordering::Relaxed) {
            let reasons = outputs
                .placement()
                .into_iter()
                .filter_map(|it| match it.place {
                    Place::Host(why) => Some(format!("{}: {why}", it.operator)),
                    _ => None,
                });
            let reasons = Vec::from_iter(BTreeSet::from_iter(reasons)).join("; ");
            tracing::warn!("the host runs {count} of the model's nodes. {reasons}");
        }
        outputs.into_vec()
    }
}

#[pymethods]
impl Model {
    #[new]
    fn new(py: Python<'_>, engine: &Engine, graph: &Graph, half: bool) -> PyResult<Self> {
        call(py, || {
            let model =
                anycl::Model::new(engine.0.planner(), graph.0.clone(), graph.1.clone(), half)?;
            Ok(Self {
                model: model.into(),
                engine: anycl::Engine::clone(&engine.0).into(),
                has_reported: false.into(),
            })
        })
    }

    fn run<'py>(
        &self,
        py: Python<'py>,
        inputs: Vec<(String, Bound<'py, PyAny>)>,
    ) -> PyResult<Vec<Exported<'py>>> {
        let inputs = feed(inputs)?;
        let outputs = call(py, || Ok(self.report(self.model.run(inputs)?)))?;
        Ok(outputs.into_iter().map(|it| host::export(py, it)).collect())
    }

    fn run_on_device(
        &self,
        py: Python<'_>,
        inputs: Vec<(String, Bound<'_, PyAny>)>,
    ) -> PyResult<Vec<Tensor>> {
        let inputs = feed(inputs)?;
        call(py, || {
            let outputs = self.report(self.model.run_on_device(inputs)?).into_iter();
            outputs
                .map(|it| Ok(unshared(&self.engine, it)?.into()))
                .collect()
        })
    }
}
