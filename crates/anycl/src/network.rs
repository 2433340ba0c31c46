//! The layers of neural networks.

use anycl_core::TensorRef;
use anycl_gemm::{Activation, Epilogue};

use crate::{
    Convolution, Element, Engine, Output, Result, Side, VectorView, View, ViewMut, Weights,
};

/// What is added to each element of a product or a convolution, before it is rounded and stored.
///
/// The terms are of the output's type. They are added in the type of the sums, and ReLU comes last.
#[derive(Clone, Copy, Debug)]
pub struct OutputStage<'a, T: Element> {
    row_bias: Option<VectorView<'a, T>>,
    col_bias: Option<VectorView<'a, T>>,
    residual: Option<View<'a, T>>,
    activation: Activation,
}

impl<T: Element> Default for OutputStage<'_, T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<'a, T: Element> OutputStage<'a, T> {
    /// A stage that changes nothing.
    pub const fn new() -> Self {
        Self {
            row_bias: None,
            col_bias: None,
            residual: None,
            activation: Activation::None,
        }
    }

    /// Adds one number to each row. In a convolution, that is one for each filter.
    #[must_use]
    pub const fn row_bias(self, bias: VectorView<'a, T>) -> Self {
        let row_bias = Some(bias);
        Self { row_bias, ..self }
    }

    /// Adds one number to each column. In a convolution, that is one for each pixel of an image.
    #[must_use]
    pub const fn col_bias(self, bias: VectorView<'a, T>) -> Self {
        let col_bias = Some(bias);
        Self { col_bias, ..self }
    }

    /// Adds a matrix of the output's shape: a batch of the same size, or one that serves for all.
    #[must_use]
    pub const fn residual(self, residual: View<'a, T>) -> Self {
        let residual = Some(residual);
        Self { residual, ..self }
    }

    /// Stores 0 in place of a negative result. NaN stays NaN.
    #[must_use]
    pub const fn relu(self) -> Self {
        let activation = Activation::Relu;
        Self { activation, ..self }
    }

    /// Checks it against the output.
    fn epilogue(self, output: &ViewMut<'_, T>) -> Result<Epilogue<'a>> {
        let biases = [self.row_bias, self.col_bias].map(|bias| bias.map(TensorRef::from));
        let residual = self.residual.map(Into::into);
        Epilogue::new(&output.view().into(), biases, residual, self.activation)
    }
}

impl Engine {
    /// Queues a two-dimensional convolution of a batch of images.
    ///
    /// The views have the shapes of the [`Convolution`]'s layouts. Images may have gaps between
    /// channels and between each other, and the weights may lie in any way. Types are as in
    /// [`gemm`](Self::gemm), whose kernels read the images where they are.
    ///
    /// ```
    /// use anycl::{Convolution, OutputStage};
    ///
    /// let engine = anycl::Engine::best()?;
    /// let slope = Convolution::new([1, 2, 3], 1, [1, 2]);
    /// let weights = engine.matrix(1, 2, &[-1.0f32, 1.0])?;
    /// let image = engine.matrix(1, 6, &[1.0f32, 3.0, 2.0, 0.0, 0.0, 5.0])?;
    /// let mut rises = engine.zeros::<f32>(1, 4)?;
    /// let stage = OutputStage::new().relu();
    /// engine.convolve(&slope, weights.view(), image.view(), stage, rises.view_mut())?;
    /// assert_eq!(rises.to_vec()?, [2.0, 0.0, 0.0, 5.0]);
    /// # Ok::<(), anycl::Error>(())
    /// ```
    pub fn convolve<T: Element, O: Output<T>>(
        &self,
        convolution: &Convolution,
        weights: View<'_, T>,
        input: View<'_, T>,
        stage: OutputStage<'_, O>,
        output: ViewMut<'_, O>,
    ) -> Result<()> {
        let (inputs, epilogue) = ([weights.into(), input.into()], stage.epilogue(&output)?);
        anycl_nn::convolve(&self.planner, convolution, inputs, epilogue, output.into())
    }

    /// As [`gemm`](Self::gemm), but each element passes through `stage` before it is stored.
    ///
    /// ```
    /// let engine = anycl::Engine::best()?;
    /// let inputs = engine.matrix(1, 2, &[1.0f32, 2.0])?;
    /// let weights = engine.matrix(2, 2, &[1.0f32, 1.0, 1.0, -1.0])?;
    /// let bias = engine.upload(&[10.0f32, 0.5])?;
    /// let mut outputs = engine.zeros::<f32>(1, 2)?;
    /// let stage = anycl::OutputStage::new().col_bias(bias.as_vector()).relu();
    /// engine.gemm_fused(1.0, inputs.view(), weights.view(), 0.0, stage, outputs.view_mut())?;
    /// assert_eq!(outputs.to_vec()?, [13.0, 0.0]);
    /// # Ok::<(), anycl::Error>(())
    /// ```
    pub fn gemm_fused<T: Element, O: Output<T>>(
        &self,
        alpha: T::Sum,
        a: View<'_, T>,
        b: View<'_, T>,
        beta: T::Sum,
        stage: OutputStage<'_, O>,
        c: ViewMut<'_, O>,
    ) -> Result<()> {
        let (factors, epilogue) = ([alpha, beta].map(Element::to_f64), stage.epilogue(&c)?);
        let inputs = [a.into(), b.into()];
        anycl_gemm::multiply(&self.planner, factors, inputs, epilogue, c.into())
    }

    /// Copies a matrix that will be used many times: as a product's A or a convolution's weights
    /// with [`Side::Left`], or as a product's B with [`Side::Right`].
    pub fn pack_weights<T: Element>(&self, matrix: View<'_, T>, side: Side) -> Result<Weights<T>> {
        anycl_nn::pack_weights(&self.planner, matrix, side)
    }
}
