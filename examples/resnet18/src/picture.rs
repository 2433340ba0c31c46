//! Reads a JPEG or PNG, and prepares it as timm does for this model.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use crate::resize::Bitmap;

/// The side of the square that the network sees.
pub const SIDE: usize = 224;
/// What a picture's shorter side is resized to, so that the square is 95% of it.
const RESIZED: usize = SIDE * 100 / 95;
const MEAN: [f32; 3] = [0.485, 0.456, 0.406];
const DEVIATION: [f32; 3] = [0.229, 0.224, 0.225];
/// Bounds the memory that a small file can ask for.
const MOST_PIXELS: u64 = 1 << 28;

/// The network's input: a red, a green and a blue plane, normalised.
pub struct Picture(Vec<f32>);

impl Picture {
    /// Takes the brightness in each channel, row and column.
    pub fn from_fn(byte: impl Fn(usize, usize, usize) -> u8) -> Self {
        let value = |at: usize| {
            let (channel, y, x) = (at / (SIDE * SIDE), at / SIDE % SIDE, at % SIDE);
            (f32::from(byte(channel, y, x)) / 255.0 - MEAN[channel]) / DEVIATION[channel]
        };
        Self((0..3 * SIDE * SIDE).map(value).collect())
    }

    pub fn read(path: &Path) -> Result<Self> {
        let bitmap = decode(path).with_context(|| format!("cannot read {}", path.display()))?;
        let square = bitmap.resize_and_crop(RESIZED, SIDE);
        Ok(Self::from_fn(|channel, y, x| square.at(channel, y, x)))
    }

    pub fn values(&self) -> &[f32] {
        &self.0
    }
}

fn decode(path: &Path) -> Result<Bitmap> {
    let mut file = BufReader::new(File::open(path)?);
    match file.fill_buf()? {
        [0x89, b'P', b'N', b'G', ..] => png(file).context("the PNG is damaged or unsupported"),
        [0xff, 0xd8, ..] => jpeg(file).context("the JPEG is damaged or unsupported"),
        [] => bail!("it is empty"),
        _ => bail!("it is neither a JPEG nor a PNG"),
    }
}

fn check_size(width: usize, height: usize) -> Result<()> {
    ensure!(
        (1..=MOST_PIXELS).contains(&(width as u64 * height as u64)),
        "it has {width}x{height} pixels, and the limits are 1 and {MOST_PIXELS}"
    );
    Ok(())
}

fn png(file: BufReader<File>) -> Result<Bitmap> {
    let mut decoder = png::Decoder::new(file);
    decoder.set_transformations(png::Transformations::normalize_to_color8());
    let (width, height) = decoder.read_header_info()?.size();
    check_size(width as usize, height as usize)?;
    let mut reader = decoder.read_info()?;
    let mut bytes = vec![0; reader.output_buffer_size().context("it is too large")?];
    let frame = reader.next_frame(&mut bytes)?;
    Ok(Bitmap {
        width: frame.width as usize,
        height: frame.height as usize,
        samples: frame.color_type.samples(),
        bytes,
    })
}

fn jpeg(file: BufReader<File>) -> Result<Bitmap> {
    // Unless it is strict, the decoder makes up what is missing from a file.
    let options = (DecoderOptions::default().set_strict_mode(true))
        .set_max_width(u16::MAX.into())
        .set_max_height(u16::MAX.into())
        .jpeg_set_out_colorspace(ColorSpace::RGB);
    let mut decoder = JpegDecoder::new_with_options(file, options);
    decoder.decode_headers()?;
    let (width, height) = decoder.dimensions().context("it has no size")?;
    check_size(width, height)?;
    let bytes = decoder.decode()?;
    Ok(Bitmap {
        width,
        height,
        samples: bytes.len() / (width * height),
        bytes,
    })
}
