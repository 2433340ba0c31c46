//! Prints the five likeliest classes of a picture, by a ResNet-18 that is written by hand.

mod network;

use std::path::{Path, PathBuf};
use std::{env, fs};

use anycl::Engine;
use anyhow::{Context, Result, bail};
use image::imageops::FilterType;
use image::{DynamicImage, ImageDecoder, ImageReader};
use safetensors::SafeTensors;

use network::Network;

const SIDE: u32 = 224;
const MEAN: [f32; 3] = [0.485, 0.456, 0.406];
const DEVIATION: [f32; 3] = [0.229, 0.224, 0.225];

fn main() -> Result<()> {
    let [weights, picture] = &Vec::from_iter(env::args_os().skip(1).map(PathBuf::from))[..] else {
        bail!("usage: resnet18 model.safetensors PICTURE");
    };
    let pixels = read(picture).with_context(|| format!("cannot read {}", picture.display()))?;
    let engine = Engine::best()?;
    let load = || Network::new(&engine, &SafeTensors::deserialize(&fs::read(weights)?)?);
    let network = load().with_context(|| format!("cannot load {}", weights.display()))?;
    let input = engine.tensor(&[1, 3, SIDE as usize, SIDE as usize], &pixels)?;

    // Recording builds the kernels and allocates the memory. A replay only queues the launches.
    let (mut recording, output) = engine.record(|| network.run(&input))?;
    recording.replay()?;
    let probabilities = output.to_vec::<f32>()?;

    let mut classes = Vec::from_iter(probabilities.into_iter().enumerate());
    classes.sort_by(|a, b| b.1.total_cmp(&a.1));
    for (class, probability) in &classes[..5] {
        println!("{:8.4}%  class {class}", 100.0 * probability);
    }
    Ok(())
}

/// The middle square of a picture, as a red, a green and a blue plane of normalised values.
fn read(path: &Path) -> Result<Vec<f32>> {
    let mut decoder = ImageReader::open(path)?
        .with_guessed_format()?
        .into_decoder()?;
    image::Limits::default().reserve(decoder.total_bytes())?;
    let orientation = decoder.orientation()?;
    let mut picture = DynamicImage::from_decoder(decoder)?;
    picture.apply_orientation(orientation);
    let (width, height) = (picture.width(), picture.height());
    let side = width.min(height);
    let square = picture.crop_imm((width - side) / 2, (height - side) / 2, side, side);
    let pixels = square
        .resize_exact(SIDE, SIDE, FilterType::CatmullRom)
        .into_rgb32f();
    let plane = |c: usize| {
        pixels
            .pixels()
            .map(move |it| (it[c] - MEAN[c]) / DEVIATION[c])
    };
    Ok((0..3).flat_map(plane).collect())
}
