//! Each layer's weights and bias on the host, from a safetensors file or made up.

use anyhow::{Context, Result, ensure};
use safetensors::{Dtype, SafeTensors};

/// What batch norm adds to a variance.
const EPSILON: f32 = 1e-5;

pub struct Parameters<'a>(Option<SafeTensors<'a>>);

impl<'a> Parameters<'a> {
    /// Without a file, the weights are random and the biases zero.
    pub fn new(file: Option<&'a [u8]>) -> Result<Self> {
        let tensors = file.map(SafeTensors::deserialize).transpose();
        Ok(Self(tensors.context("cannot read the weights")?))
    }

    /// The weights and bias of a layer with `depth` weights for each of its outputs.
    pub fn linear(&self, name: &str, outputs: usize, depth: usize) -> Result<(Vec<f32>, Vec<f32>)> {
        let Some(file) = &self.0 else {
            return Ok(random(outputs, depth));
        };
        let weights = tensor(file, name, "weight", outputs * depth)?;
        Ok((weights, tensor(file, name, "bias", outputs)?))
    }

    /// The same for a convolution and the batch norm after it, as one layer.
    pub fn folded(
        &self,
        name: &str,
        norm: &str,
        filters: usize,
        depth: usize,
    ) -> Result<(Vec<f32>, Vec<f32>)> {
        let Some(file) = &self.0 else {
            return Ok(random(filters, depth));
        };
        let mut weights = tensor(file, name, "weight", filters * depth)?;
        let part = |part| tensor(file, norm, part, filters);
        let (gain, mut bias) = (part("weight")?, part("bias")?);
        let (mean, variance) = (part("running_mean")?, part("running_var")?);
        for (at, filter) in weights.chunks_mut(depth).enumerate() {
            let scale = gain[at] / (variance[at] + EPSILON).sqrt();
            filter.iter_mut().for_each(|weight| *weight *= scale);
            bias[at] -= mean[at] * scale;
        }
        Ok((weights, bias))
    }
}

fn tensor(file: &SafeTensors<'_>, layer: &str, part: &str, len: usize) -> Result<Vec<f32>> {
    let name = format!("{layer}.{part}");
    let tensor = file.tensor(&name).context("cannot read the weights")?;
    let (words, _) = tensor.data().as_chunks();
    ensure!(
        tensor.dtype() == Dtype::F32 && words.len() == len,
        "the tensor {name} does not hold {len} f32 values"
    );
    Ok(words.iter().copied().map(f32::from_le_bytes).collect())
}

/// Their size keeps the values in every layer near 1.
fn random(outputs: usize, depth: usize) -> (Vec<f32>, Vec<f32>) {
    let (mut rng, size) = (fastrand::Rng::with_seed(1), (3.0 / depth as f32).sqrt());
    let weights = (0..outputs * depth).map(|_| size * (2.0 * rng.f32() - 1.0));
    (weights.collect(), vec![0.0; outputs])
}
