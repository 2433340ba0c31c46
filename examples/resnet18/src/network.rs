//! ResNet-18 on an engine. All of its memory is allocated before the first pass.

use anycl::{
    Buffer, Convolution, Element, Engine, Layout, Output, OutputStage, Result, Side, Weights,
};

use crate::kernels::{LANES, average_pool, log_sum_exp, max_pool, softmax};
use crate::parameters::Parameters;
use crate::picture::{Picture, SIDE};

pub const CLASSES: usize = 1000;
/// The side of a plane after the max pool.
pub const POOLED: usize = SIDE / 4;
/// The pixels in a plane after the last block.
const LAST_AREA: usize = (SIDE / 32).pow(2);
const FEATURES: usize = 512;

/// Called with each layer's name, once that layer is queued.
pub type AfterLayer<'a> = &'a mut dyn FnMut(&str) -> Result<()>;

/// A convolution with its batch norm folded in.
struct Layer<T: Element> {
    name: String,
    convolution: Convolution,
    weights: Weights<T>,
    bias: Buffer<T>,
}

struct Block<T: Element> {
    first: Layer<T>,
    second: Layer<T>,
    /// Gives the input the output's shape, where they differ.
    shortcut: Option<Layer<T>>,
}

pub struct Network<T: Element> {
    engine: Engine,
    batch: usize,
    stem: Layer<T>,
    blocks: Vec<Block<T>>,
    classifier: (Weights<T>, Buffer<f32>),
    input: Buffer<T>,
    unpooled: Buffer<T>,
    /// The blocks take turns with these.
    planes: [Buffer<T>; 3],
    logits: Buffer<f32>,
    shares: Buffer<f32>,
    probabilities: Buffer<f32>,
}

impl<T: Element<Sum = f32>> Network<T>
where
    f32: Output<T>,
{
    pub fn new(engine: &Engine, parameters: &Parameters<'_>, batch: usize) -> anyhow::Result<Self> {
        let layer = |name: String, norm: String, input, filters, size: usize, stride| {
            let convolution = Convolution::new(input, filters, [size; 2])
                .stride([stride; 2])
                .padding([size / 2; 2]);
            let layout = convolution.weights_layout()?;
            let (weights, bias) = parameters.folded(&name, &norm, filters, layout.cols())?;
            anyhow::Ok(Layer {
                name,
                convolution,
                weights: pack(engine, &weights, layout, Side::Left)?,
                bias: engine.upload(&narrow(&bias))?,
            })
        };
        let stem = layer("conv1".into(), "bn1".into(), [3, SIDE, SIDE], 64, 7, 2)?;
        let (mut blocks, mut input) = (Vec::new(), [64, POOLED, POOLED]);
        for (index, filters) in [64, 64, 128, 128, 256, 256, 512, 512]
            .into_iter()
            .enumerate()
        {
            let name = |part| format!("layer{}.{}.{part}", index / 2 + 1, index % 2);
            let stride = filters / input[0];
            let output = [filters, input[1] / stride, input[2] / stride];
            let shortcut = || {
                layer(
                    name("downsample.0"),
                    name("downsample.1"),
                    input,
                    filters,
                    1,
                    2,
                )
            };
            blocks.push(Block {
                first: layer(name("conv1"), name("bn1"), input, filters, 3, stride)?,
                second: layer(name("conv2"), name("bn2"), output, filters, 3, 1)?,
                shortcut: (stride == 2).then(shortcut).transpose()?,
            });
            input = output;
        }
        let (weights, bias) = parameters.linear("fc", CLASSES, FEATURES)?;
        let weights = pack(
            engine,
            &weights,
            Layout::col_major(FEATURES, CLASSES),
            Side::Right,
        )?;
        let planes = |side: usize| engine.buffer(batch * 64 * side * side);
        Ok(Self {
            engine: engine.clone(),
            batch,
            stem,
            blocks,
            classifier: (weights, engine.upload(&bias)?),
            input: engine.buffer(batch * 3 * SIDE * SIDE)?,
            unpooled: planes(2 * POOLED)?,
            planes: [planes(POOLED)?, planes(POOLED)?, planes(POOLED)?],
            logits: engine.buffer(batch * CLASSES)?,
            shares: engine.buffer(batch * LANES)?,
            probabilities: engine.buffer(batch * CLASSES)?,
        })
    }

    /// Fills the batch with these pictures, over and over.
    pub fn load(&mut self, pictures: &[Picture]) -> Result<()> {
        for (item, picture) in (0..self.batch).zip(pictures.iter().cycle()) {
            let values = narrow(picture.values());
            self.input.write(item * values.len(), &values)?;
        }
        Ok(())
    }

    /// One pass, from the loaded pictures to their probabilities.
    pub fn run(&mut self, after: AfterLayer<'_>) -> Result<()> {
        let (engine, batch) = (&self.engine, self.batch);
        let [x, y, z] = &mut self.planes;
        let (plain, relu) = (OutputStage::new, || OutputStage::new().relu());

        (self.stem).run(
            engine,
            batch,
            &self.input,
            relu(),
            &mut self.unpooled,
            after,
        )?;
        engine.map_into(0..x.len(), max_pool::with(&self.unpooled), x)?;
        after("max pool")?;

        for block in &self.blocks {
            block.first.run(engine, batch, x, relu(), y, after)?;
            match &block.shortcut {
                Some(shortcut) => shortcut.run(engine, batch, x, plain(), z, after)?,
                None => std::mem::swap(x, z),
            }
            let residual = z.view(block.second.convolution.output_layout(batch)?)?;
            (block.second).run(engine, batch, y, relu().residual(residual), x, after)?;
        }

        let means = average_pool::with::<T, LAST_AREA>(&*x);
        engine.map_into(0..batch * FEATURES, means, y)?;
        after("average pool")?;

        let (weights, bias) = &self.classifier;
        let features = y.view(Layout::row_major(batch, FEATURES))?;
        let stage = OutputStage::new().col_bias(bias.as_vector());
        let logits = self.logits.view_mut(Layout::row_major(batch, CLASSES))?;
        engine.gemm_fused(1.0, features, weights.view(), 0.0, stage, logits)?;
        after("fc")?;

        let shares = log_sum_exp::with::<{ CLASSES / LANES }>(&self.logits);
        engine.map_into(0..batch * LANES, shares, &mut self.shares)?;
        let probabilities = softmax::with(&self.logits, &self.shares);
        engine.map_into(0..batch * CLASSES, probabilities, &mut self.probabilities)?;
        after("softmax")
    }

    pub fn logits(&self) -> Result<Vec<f32>> {
        self.logits.to_vec()
    }

    pub fn probabilities(&self) -> Result<Vec<f32>> {
        self.probabilities.to_vec()
    }
}

impl<T: Element> Layer<T> {
    /// Convolves, adds the bias, and goes on as `stage` says.
    fn run<'a>(
        &'a self,
        engine: &Engine,
        batch: usize,
        input: &Buffer<T>,
        stage: OutputStage<'a, T>,
        output: &mut Buffer<T>,
        after: AfterLayer<'_>,
    ) -> Result<()> {
        let convolution = &self.convolution;
        engine.convolve(
            convolution,
            self.weights.view(),
            input.view(convolution.input_layout(batch)?)?,
            stage.row_bias(self.bias.as_vector()),
            output.view_mut(convolution.output_layout(batch)?)?,
        )?;
        after(&self.name)
    }
}

fn narrow<T: Element>(values: &[f32]) -> Vec<T> {
    values.iter().copied().map(T::from_f32).collect()
}

fn pack<T: Element>(
    engine: &Engine,
    values: &[f32],
    layout: Layout,
    side: Side,
) -> Result<Weights<T>> {
    let unpacked = engine.upload(&narrow(values))?;
    let weights = engine.pack_weights(unpacked.view(layout)?, side)?;
    // A driver frees a buffer only once its queued uses are done.
    engine.finish()?;
    Ok(weights)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_replay_gives_the_bits_of_a_direct_pass() {
        let check = |device| {
            let engine = Engine::builder().device(device).build()?;
            let mut network = Network::<f32>::new(&engine, &Parameters::new(None)?, 1)?;
            let (mut recording, ()) = engine.record(|| network.run(&mut |_| Ok(())))?;
            for picture in crate::check::pictures() {
                network.load(&[picture])?;
                let before = network.logits()?;
                recording.replay()?;
                let replayed = [network.logits()?, network.probabilities()?];
                assert_ne!(replayed[0], before);
                network.run(&mut |_| Ok(()))?;
                assert_eq!(replayed, [network.logits()?, network.probabilities()?]);
            }
            anyhow::Ok(())
        };
        anycl_testkit::Driver::Pocl.run(|| {
            ["native", "cpu"]
                .map(check)
                .into_iter()
                .for_each(Result::unwrap)
        });
    }
}
