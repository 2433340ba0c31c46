//! anycl's convolution as a contestant, with packed weights.

use anycl::{Buffer, Element, Engine, OutputStage, Side, Weights};

use super::Layer;
use crate::Transposes;
use crate::contestant::Contestant;
use crate::error::Result;

pub(super) struct Ours<'a, T: Element> {
    engine: &'a Engine,
    layer: Layer,
    batch: usize,
    weights: Weights<T>,
    input: Buffer<T>,
    output: Buffer<T>,
}

impl<'a, T: Element> Ours<'a, T> {
    pub fn new(engine: &'a Engine, layer: Layer, weights: &[T], images: &[T]) -> Result<Self> {
        let batch = images.len() / layer.image_len();
        let shape = layer.shape(batch);
        let weights = engine.matrix(shape.m, shape.k, weights)?;
        Ok(Self {
            engine,
            layer,
            batch,
            weights: engine.pack_weights(weights.view(), Side::Left)?,
            input: engine.upload(images)?,
            output: engine.buffer(shape.m * shape.n)?,
        })
    }
}

impl<T: Element> Contestant for Ours<'_, T> {
    fn multiply(&mut self, _: Transposes) -> Result<()> {
        let (convolution, weights) = (self.layer.convolution(), self.weights.view());
        let input = self.input.view(convolution.input_layout(self.batch)?)?;
        let output = (self.output).view_mut(convolution.output_layout(self.batch)?)?;
        (self.engine).convolve(&convolution, weights, input, OutputStage::new(), output)?;
        Ok(self.engine.finish()?)
    }

    fn write_c(&mut self, bytes: &[u8]) -> Result<()> {
        Ok(self.output.write(0, bytemuck::cast_slice(bytes))?)
    }

    fn read_c(&mut self, bytes: &mut [u8]) -> Result<()> {
        let images = self.output.map()?;
        (self.layer).gather(self.batch, bytemuck::cast_slice(&images), bytes);
        Ok(())
    }
}
