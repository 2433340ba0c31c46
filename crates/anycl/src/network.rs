//! The layers of neural networks.

use crate::{
    Convolution, Element, Engine, Output, OutputStage, Result, Side, View, ViewMut, Weights,
};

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
        (self.backend).convolve(self.method(), convolution, weights, input, stage, output)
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
        (self.backend).gemm_fused(self.method(), alpha, a, b, beta, stage, c)
    }

    /// Copies a matrix that will be used many times: as a product's A or a convolution's weights
    /// with [`Side::Left`], or as a product's B with [`Side::Right`].
    pub fn pack_weights<T: Element>(&self, matrix: View<'_, T>, side: Side) -> Result<Weights<T>> {
        self.backend.pack_weights(matrix, side)
    }
}
