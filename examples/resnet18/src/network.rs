//! ResNet-18 on anycl's operators, with the weights of timm or torchvision.

use anycl::{Buffer, Convolution, ElementType, Engine, OutputStage, Side, Tensor, Weights};
use anyhow::{Result, ensure};
use safetensors::{Dtype, SafeTensors};

const CLASSES: usize = 1000;
/// The channels before the first block, and then after each.
const WIDTHS: [usize; 9] = [64, 64, 64, 128, 128, 256, 256, 512, 512];

/// A convolution with square filters, and its bias.
struct Layer {
    filters: usize,
    size: usize,
    stride: usize,
    weights: Weights<f32>,
    bias: Buffer<f32>,
}

struct Block {
    first: Layer,
    second: Layer,
    /// It gives the input the output's shape, where they differ.
    shortcut: Option<Layer>,
}

pub struct Network {
    engine: Engine,
    stem: Layer,
    blocks: Vec<Block>,
    classifier: Layer,
}

impl Network {
    pub fn new(engine: &Engine, file: &SafeTensors<'_>) -> Result<Self> {
        let layer =
            |name: &str, norm: Option<&str>, [channels, filters, size, stride]: [usize; 4]| {
                let depth = channels * size * size;
                let mut weights = values(file, name, "weight", filters * depth)?;
                let bias = match norm {
                    Some(norm) => fold(file, norm, filters, &mut weights)?,
                    None => values(file, name, "bias", filters)?,
                };
                let weights = engine.matrix(filters, depth, &weights)?;
                anyhow::Ok(Layer {
                    filters,
                    size,
                    stride,
                    weights: engine.pack_weights(weights.view(), Side::Left)?,
                    bias: engine.upload(&bias)?,
                })
            };
        let mut blocks = Vec::new();
        for (index, (&before, &after)) in WIDTHS.iter().zip(&WIDTHS[1..]).enumerate() {
            let name = |part| format!("layer{}.{}.{part}", index / 2 + 1, index % 2);
            let part = |conv, norm, sizes| layer(&name(conv), Some(&name(norm)), sizes);
            let shortcut = || part("downsample.0", "downsample.1", [before, after, 1, 2]);
            blocks.push(Block {
                first: part("conv1", "bn1", [before, after, 3, after / before])?,
                second: part("conv2", "bn2", [after, after, 3, 1])?,
                shortcut: (after > before).then(shortcut).transpose()?,
            });
        }
        Ok(Self {
            engine: engine.clone(),
            stem: layer("conv1", Some("bn1"), [3, 64, 7, 2])?,
            blocks,
            // A fully connected layer is a convolution of images that have one pixel.
            classifier: layer("fc", None, [512, CLASSES, 1, 1])?,
        })
    }

    /// Queues the whole network, from NCHW pictures to the probabilities of their classes.
    pub fn run(&self, pictures: &Tensor) -> anycl::Result<Tensor> {
        let (engine, plain, relu) = (&self.engine, OutputStage::new, || OutputStage::new().relu());
        let x = self.stem.run(engine, pictures, relu())?;
        let mut x = engine.max_pool(&x, [3, 3], [2, 2], [1, 1])?;
        for block in &self.blocks {
            let y = block.first.run(engine, &x, relu())?;
            if let Some(shortcut) = &block.shortcut {
                x = shortcut.run(engine, &x, plain())?;
            }
            let residual = matrices(&x)?;
            x = (block.second).run(engine, &y, relu().residual(residual.view()?))?;
        }
        let shape = x.shape();
        let means = engine.average_pool(&x, [shape[2], shape[3]], [1, 1], [0, 0])?;
        let logits = self.classifier.run(engine, &means, plain())?;
        engine.softmax(&logits.reshape(&[shape[0], CLASSES])?, 1)
    }
}

impl Layer {
    /// Convolves, adds the bias and goes on as `stage` says, all in one kernel.
    fn run<'a>(
        &'a self,
        engine: &Engine,
        x: &Tensor,
        stage: OutputStage<'a, f32>,
    ) -> anycl::Result<Tensor> {
        let [batch, channels, height, width] = [0, 1, 2, 3].map(|axis| x.shape()[axis]);
        let convolution = Convolution::new([channels, height, width], self.filters, [self.size; 2])
            .stride([self.stride; 2])
            .padding([self.size / 2; 2]);
        let [height, width] = [height, width].map(|side| side.div_ceil(self.stride));
        let mut y = engine.zero_tensor(ElementType::F32, &[batch, self.filters, height * width])?;
        engine.convolve(
            &convolution,
            self.weights.view(),
            matrices(x)?.view()?,
            stage.row_bias(self.bias.as_vector()),
            y.view_mut()?,
        )?;
        y.reshape(&[batch, self.filters, height, width])
    }
}

/// Images as `convolve` takes them: matrices with a row for each channel.
fn matrices(images: &Tensor) -> anycl::Result<Tensor> {
    let shape = images.shape();
    images.reshape(&[shape[0], shape[1], shape[2] * shape[3]])
}

/// Folds a batch norm into the weights of the convolution before it, and returns their bias.
fn fold(
    file: &SafeTensors<'_>,
    norm: &str,
    filters: usize,
    weights: &mut [f32],
) -> Result<Vec<f32>> {
    let part = |part| values(file, norm, part, filters);
    let (gain, mut bias) = (part("weight")?, part("bias")?);
    let (mean, variance) = (part("running_mean")?, part("running_var")?);
    for (at, filter) in weights.chunks_mut(weights.len() / filters).enumerate() {
        let scale = gain[at] / (variance[at] + 1e-5).sqrt();
        filter.iter_mut().for_each(|weight| *weight *= scale);
        bias[at] -= mean[at] * scale;
    }
    Ok(bias)
}

fn values(file: &SafeTensors<'_>, layer: &str, part: &str, len: usize) -> Result<Vec<f32>> {
    let name = format!("{layer}.{part}");
    let tensor = file.tensor(&name)?;
    let (words, _) = tensor.data().as_chunks();
    ensure!(
        tensor.dtype() == Dtype::F32 && words.len() == len,
        "the tensor {name} does not hold {len} f32 values"
    );
    Ok(words.iter().copied().map(f32::from_le_bytes).collect())
}
