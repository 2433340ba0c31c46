//! Loading model files.

use std::path::{Path, PathBuf};

use anycl_graph::{Graph, caffe, onnx};

use crate::{Array, Engine, Model, Result, Tensor};

/// Chooses how a [`Model`] is loaded.
#[derive(Clone, Debug)]
#[must_use]
pub struct ModelBuilder {
    engine: Engine,
    half: bool,
    weights: Option<PathBuf>,
}

impl ModelBuilder {
    /// Has an OpenCL device store weights and activations as `f16`, which is faster on most GPUs.
    ///
    /// Inputs and outputs keep the file's types. Sums, norms, softmax and masks stay in `f32`. A value
    /// that `f16` cannot hold is an error that names its node.
    pub fn half_precision(mut self, wanted: bool) -> Self {
        self.half = wanted;
        self
    }

    /// Names the weights of a Caffe model, in place of the `.caffemodel` beside its `.prototxt`.
    pub fn weights(mut self, caffemodel: impl Into<PathBuf>) -> Self {
        self.weights = Some(caffemodel.into());
        self
    }

    /// Loads an ONNX file, or a Caffe model's `.prototxt`.
    pub fn load(&self, path: impl AsRef<Path>) -> Result<Model> {
        let path = path.as_ref();
        let label = path
            .display()
            .to_string()
            .replace(char::is_control, "\u{fffd}");
        self.build(anycl_graph::read(path, self.weights.as_deref())?, label)
    }

    /// Loads the bytes of an ONNX file that holds its own weights.
    pub fn load_onnx(&self, bytes: &[u8]) -> Result<Model> {
        self.build(onnx::from_bytes(bytes)?, "the model".into())
    }

    /// Loads the bytes of a Caffe model's two files.
    pub fn load_caffe(&self, prototxt: &[u8], caffemodel: &[u8]) -> Result<Model> {
        self.build(caffe::from_bytes(prototxt, caffemodel)?, "the model".into())
    }

    fn build(&self, graph: Graph, label: String) -> Result<Model> {
        Model::new(&self.engine.planner, graph, label, self.half)
    }
}

impl Engine {
    /// Loads an ONNX file, or a Caffe model's `.prototxt`, to run in the file's own precision.
    ///
    /// ```no_run
    /// let model = anycl::Engine::best()?.load_model("resnet50.onnx")?;
    /// let pixels = anycl::Array::new(&[1, 3, 224, 224], vec![0.0f32; 3 * 224 * 224])?;
    /// let outputs = model.run([("input", pixels)])?;
    /// let scores: &[f32] = outputs[0].values()?;
    /// # Ok::<(), anycl::Error>(())
    /// ```
    pub fn load_model(&self, path: impl AsRef<Path>) -> Result<Model> {
        self.model_builder().load(path)
    }

    /// Starts to choose how a model is loaded.
    pub fn model_builder(&self) -> ModelBuilder {
        ModelBuilder {
            engine: self.clone(),
            half: false,
            weights: None,
        }
    }

    /// A tensor that holds a copy of an array.
    pub fn to_tensor(&self, array: &Array) -> Result<Tensor> {
        anycl_model::to_tensor(&self.planner, array)
    }

    /// A copy of a tensor on the host. It waits for the queued work.
    pub fn to_array(&self, tensor: &Tensor) -> Result<Array> {
        anycl_model::to_array(tensor)
    }
}
