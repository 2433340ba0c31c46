//! A picture as a model's input: resized, normalised, and with its axes in the model's order.

use std::num::NonZeroU16;
use std::path::Path;

use anycl::{Array, Dimension, ElementType, Port};
use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use image::DynamicImage;
use image::imageops::FilterType;

use super::convert;
use crate::files::npy;
use crate::files::picture::decode;
pub use crate::files::picture::is_picture;

/// These are ImageNet's, with which most networks for colour pictures are trained.
const MEAN: [f64; 3] = [0.485, 0.456, 0.406];
const DEVIATION: [f64; 3] = [0.229, 0.224, 0.225];
/// The most pixels that a picture is given to a model with.
const MAX_PIXELS: usize = 1 << 25;

#[derive(Args, Default, PartialEq)]
#[group(skip)]
#[command(next_help_heading = "Options for pictures")]
pub struct Options {
    /// Resize to WIDTHxHEIGHT, or to one size for both [default: the model's, or else the picture's]
    #[arg(long, value_parser = size)]
    size: Option<[usize; 2]>,
    /// Keep the proportions, and take this share of the middle, such as 0.875 [default: stretch]
    #[arg(long, value_name = "SHARE", value_parser = share)]
    crop: Option<f64>,
    /// The value of white, before the mean is subtracted [default: 1]
    #[arg(long, value_name = "VALUE", value_parser = positive)]
    scale: Option<f64>,
    /// Subtract this number, or one for each channel [default: ImageNet's]
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    #[arg(allow_hyphen_values = true, value_parser = finite)]
    mean: Vec<f64>,
    /// Then divide by this number, or one for each channel [default: ImageNet's]
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = positive)]
    deviation: Vec<f64>,
    /// Order the channels as blue, green and red
    #[arg(long)]
    bgr: bool,
}

fn size(text: &str) -> Result<[usize; 2]> {
    let (width, height) = text.split_once(['x', 'X']).unwrap_or((text, text));
    let side = |text: &str| text.parse::<NonZeroU16>().map(|side| side.get().into());
    Ok([side(width)?, side(height)?])
}

fn finite(text: &str) -> Result<f64> {
    let number = text.trim().parse().ok().filter(|x: &f64| x.is_finite());
    number.context("expected a number")
}

fn positive(text: &str) -> Result<f64> {
    (Some(finite(text)?).filter(|&x| x > 0.0)).context("expected a number above 0")
}

fn share(text: &str) -> Result<f64> {
    (Some(positive(text)?).filter(|&x| x <= 1.0)).context("expected at most 1")
}

impl Options {
    pub fn is_given(&self) -> bool {
        *self != Self::default()
    }

    /// The factor and the offset that turn a brightness from 0 to 255 into each channel's value.
    fn normalisation(&self, element: ElementType, channels: usize) -> Result<Vec<(f64, f64)>> {
        let is_given = self.scale.is_some() || !self.mean.is_empty() || !self.deviation.is_empty();
        if !element.is_float() {
            ensure!(
                !is_given && !matches!(element, ElementType::I8 | ElementType::Bool),
                "the model takes {element}, so pixels can only be given as they are, from 0 to 255"
            );
            return Ok(vec![(1.0, 0.0); channels]);
        }
        let each = |given: &[f64], mut imagenet: [f64; 3], neutral, flag| match *given {
            [] if is_given || channels == 1 => Ok(vec![neutral; channels]),
            [] => {
                if self.bgr {
                    imagenet.reverse();
                }
                Ok(imagenet.into())
            }
            [value] => Ok(vec![value; channels]),
            _ if given.len() == channels => Ok(given.into()),
            _ => bail!(
                "{flag} has {} numbers, for {channels} channels",
                given.len()
            ),
        };
        let means = each(&self.mean, MEAN, 0.0, "--mean")?;
        let deviations = each(&self.deviation, DEVIATION, 1.0, "--deviation")?;
        let step = self.scale.unwrap_or(1.0) / 255.0;
        let pairs = means.into_iter().zip(deviations);
        Ok(Vec::from_iter(pairs.map(|(m, d)| (step / d, -m / d))))
    }

    fn resize(&self, picture: DynamicImage, [width, height]: [usize; 2]) -> DynamicImage {
        let picture = match self.crop {
            None => picture,
            Some(share) => {
                let sides = [picture.width(), picture.height()];
                let [x, y] = sides.map(f64::from);
                let zoom = share * (x / width as f64).min(y / height as f64);
                let [w, h] =
                    [width, height].map(|side| ((side as f64 * zoom).round() as u32).max(1));
                picture.crop_imm((sides[0] - w) / 2, (sides[1] - h) / 2, w, h)
            }
        };
        // The resizer first changes the height, in a buffer of floats with the old width.
        let (width, height) = (width as u32, height as u32);
        let picture = match height > picture.height() {
            true => picture.resize_exact(width, picture.height(), FilterType::CatmullRom),
            false => picture,
        };
        picture.resize_exact(width, height, FilterType::CatmullRom)
    }
}

/// How an input holds a picture.
struct Layout {
    has_batch: bool,
    channels: usize,
    channels_last: bool,
    /// The width and the height, where the model gives them.
    size: [Option<usize>; 2],
}

impl Layout {
    fn of(port: &Port) -> Result<Self> {
        let unknown = vec![Dimension::Free; 4];
        let axes = port.shape.as_ref().unwrap_or(&unknown);
        let sizes = Vec::from_iter(axes.iter().map(|axis| match axis {
            Dimension::Fixed(size) | Dimension::Usually(size) => Some(*size),
            _ => None,
        }));
        let has_batch = sizes.len() == 4;
        let (channels, channels_last, size) = match sizes[usize::from(has_batch)..] {
            [Some(channels @ (1 | 3)), height, width] => (channels, false, [width, height]),
            [height, width, Some(channels @ (1 | 3))] => (channels, true, [width, height]),
            [None, height, width] if has_batch => (3, false, [width, height]),
            _ => bail!(
                "it is a picture, but the model takes the shape {}, with no axis of 1 or 3 channels",
                npy::tuple(axes)
            ),
        };
        Ok(Self {
            has_batch,
            channels,
            channels_last,
            size,
        })
    }
}

pub fn read(path: &Path, port: &Port, options: &Options) -> Result<Array> {
    let (layout, element) = (Layout::of(port)?, port.element_type);
    let (element, channels) = (element.unwrap_or(ElementType::F32), layout.channels);
    let normalisation = options.normalisation(element, channels)?;
    let picture = decode(path)?;
    let own = [picture.width(), picture.height()];
    let usual = [0, 1].map(|axis| layout.size[axis].unwrap_or(own[axis] as usize));
    let [width, height] = options.size.unwrap_or(usual);
    let area = width.saturating_mul(height);
    ensure!(
        (1..=MAX_PIXELS).contains(&area),
        "a model is given from 1 to {MAX_PIXELS} pixels, not {width}x{height}; use --size"
    );
    let pixels = options.resize(picture, [width, height]).into_rgb8();
    let mut values = anycl_core::host_zeros::<f64>(area * channels)?;
    for (place, pixel) in pixels.pixels().enumerate() {
        let [red, green, blue] = pixel.0.map(f64::from);
        let brightness = match (channels, options.bgr) {
            // These are the weights of ITU-R BT.601, which Pillow and OpenCV use too.
            (1, _) => [(0.299 * red + 0.587 * green + 0.114 * blue).round(); 3],
            (_, true) => [blue, green, red],
            (_, false) => [red, green, blue],
        };
        for (channel, (factor, offset)) in normalisation.iter().enumerate() {
            let at = match layout.channels_last {
                true => place * channels + channel,
                false => channel * area + place,
            };
            values[at] = brightness[channel] * factor + offset;
        }
    }
    let shape = match layout.channels_last {
        true => [1, height, width, channels],
        false => [1, channels, height, width],
    };
    convert::rounded(element, &shape[usize::from(!layout.has_batch)..], &values)
}
