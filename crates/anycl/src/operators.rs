//! Network operators on tensors, for networks that are written by hand.

use crate::{Attribute, Engine, Result, Tensor, Value};

/// These take tensors of `f32` or `f16`, compute in `f32`, and return a new tensor. They are queued
/// like any other call, and can be [recorded](Engine::record).
impl Engine {
    /// The softmax along one axis.
    ///
    /// ```
    /// let engine = anycl::Engine::best()?;
    /// let scores = engine.tensor(&[1, 4], &[7.0f32; 4])?;
    /// assert_eq!(engine.softmax(&scores, 1)?.to_vec::<f32>()?, [0.25; 4]);
    /// # Ok::<(), anycl::Error>(())
    /// ```
    pub fn softmax(&self, x: &Tensor, axis: usize) -> Result<Tensor> {
        self.apply(
            "Softmax",
            &[("axis", Attribute::Int(integer(axis)))],
            &[x.into()],
        )
    }

    /// Gives each row along the last axis a mean of 0 and a variance of 1, and then multiplies it by
    /// `gain` and adds `bias`. `epsilon` is added to the variance.
    pub fn layer_norm(
        &self,
        x: &Tensor,
        gain: &Tensor,
        bias: Option<&Tensor>,
        epsilon: f32,
    ) -> Result<Tensor> {
        let inputs = Vec::from_iter([x, gain].into_iter().chain(bias).map(Value::from));
        self.apply(
            "LayerNormalization",
            &[("epsilon", Attribute::Float(epsilon))],
            &inputs,
        )
    }

    /// The Gaussian error linear unit of each element.
    pub fn gelu(&self, x: &Tensor) -> Result<Tensor> {
        self.apply("Gelu", &[], &[x.into()])
    }

    /// The largest element in each window of some images, whose axes are image, channel, line and
    /// pixel. Each pair is a height and then a width.
    pub fn max_pool(
        &self,
        images: &Tensor,
        window: [usize; 2],
        stride: [usize; 2],
        padding: [usize; 2],
    ) -> Result<Tensor> {
        self.pool("MaxPool", images, [window, stride, padding])
    }

    /// As [`max_pool`](Self::max_pool), for the mean of each window. The padding does not count.
    pub fn average_pool(
        &self,
        images: &Tensor,
        window: [usize; 2],
        stride: [usize; 2],
        padding: [usize; 2],
    ) -> Result<Tensor> {
        self.pool("AveragePool", images, [window, stride, padding])
    }

    fn pool(
        &self,
        operator: &str,
        images: &Tensor,
        [window, stride, padding]: [[usize; 2]; 3],
    ) -> Result<Tensor> {
        let list = |sizes: &[usize]| Attribute::Ints(sizes.iter().copied().map(integer).collect());
        let attributes = [
            ("kernel_shape", list(&window)),
            ("strides", list(&stride)),
            ("pads", list(&padding.repeat(2))),
        ];
        self.apply(operator, &attributes, &[images.into()])
    }

    /// softmax(Q·Kᵀ / √depth + mask)·V, for tensors whose axes are batch, head, token and depth.
    ///
    /// Several heads of Q may share one of K and V. The mask is broadcast over the scores, and is
    /// either added to them or is `bool`, where `false` hides a key. If `causal`, a token sees no
    /// later one.
    pub fn attention(
        &self,
        q: &Tensor,
        k: &Tensor,
        v: &Tensor,
        mask: Option<&Tensor>,
        causal: bool,
    ) -> Result<Tensor> {
        let inputs = Vec::from_iter([q, k, v].into_iter().chain(mask).map(Value::from));
        self.apply(
            "Attention",
            &[("is_causal", Attribute::Int(causal.into()))],
            &inputs,
        )
    }

    /// Queues any one of ONNX's operators, as opset 23 defines it, and returns its first output.
    ///
    /// Give an input that is a setting, such as a shape or a list of axes, as an [`Array`](crate::Array).
    /// What the device has no kernel for runs on the host, with a warning in the log, and then the
    /// call waits. So does one that takes indices, which it checks.
    ///
    /// ```
    /// let engine = anycl::Engine::best()?;
    /// let x = engine.tensor(&[2, 2], &[1.0f32, 2.0, 3.0, 4.0])?;
    /// let axes = anycl::Array::new(&[1], [1i64])?;
    /// let sums = engine.apply("ReduceSum", &[], &[x.into(), axes.into()])?;
    /// assert_eq!(sums.to_vec::<f32>()?, [3.0, 7.0]);
    /// # Ok::<(), anycl::Error>(())
    /// ```
    pub fn apply(
        &self,
        operator: &str,
        attributes: &[(&str, Attribute)],
        inputs: &[Value],
    ) -> Result<Tensor> {
        anycl_model::apply(&self.planner, operator, attributes, inputs)
    }
}

fn integer(size: usize) -> i64 {
    size.try_into().unwrap_or(i64::MAX)
}
