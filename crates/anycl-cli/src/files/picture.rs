//! Reading JPEG and PNG files.

use std::io::{BufRead, BufReader};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use image::codecs::png::PngDecoder;
use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageFormat, Limits, RgbImage};
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use crate::progress;

/// This bounds the memory that a small file can ask for. Cameras have up to 200 million pixels.
const MAX_PIXELS: u64 = 1 << 28;

/// Whether the extension is that of a picture, though perhaps not of a kind that can be read.
pub fn is_picture(path: &Path) -> bool {
    ImageFormat::from_path(path).is_ok()
}

/// Reads a picture as red, green and blue, turned as its EXIF data says.
pub fn decode(path: &Path) -> Result<DynamicImage> {
    progress::step(format_args!("reading {}", path.display()));
    let mut file = BufReader::new(super::open_plain(path)?.0);
    let (mut picture, orientation) = match image::guess_format(file.fill_buf()?) {
        Ok(ImageFormat::Png) => png(file).context("cannot read the PNG")?,
        Ok(ImageFormat::Jpeg) => jpeg(file).context("cannot read the JPEG")?,
        _ => bail!("this is neither a JPEG nor a PNG"),
    };
    picture.apply_orientation(orientation);
    Ok(picture)
}

fn check_size(width: u32, height: u32) -> Result<()> {
    ensure!(
        (1..=MAX_PIXELS).contains(&(u64::from(width) * u64::from(height))),
        "it has {width}x{height} pixels, and the limits are 1 and {MAX_PIXELS}"
    );
    Ok(())
}

type File = BufReader<std::fs::File>;

fn png(file: File) -> Result<(DynamicImage, Orientation)> {
    let mut decoder = PngDecoder::with_limits(file, Limits::default())?;
    let (width, height) = decoder.dimensions();
    check_size(width, height)?;
    let orientation = decoder.orientation()?;
    let picture = DynamicImage::from_decoder(decoder)?;
    Ok((picture.into_rgb8().into(), orientation))
}

/// The `image` crate runs this same decoder in a mode that makes up what is missing from a file.
fn jpeg(file: File) -> Result<(DynamicImage, Orientation)> {
    let options = (DecoderOptions::default().set_strict_mode(true))
        .set_max_width(u16::MAX.into())
        .set_max_height(u16::MAX.into())
        .jpeg_set_out_colorspace(ColorSpace::RGB);
    let mut decoder = JpegDecoder::new_with_options(file, options);
    decoder.decode_headers()?;
    let size = decoder.info().context("it has no size")?;
    let (width, height) = (size.width.into(), size.height.into());
    check_size(width, height)?;
    let exif = decoder
        .exif()
        .and_then(|it| Orientation::from_exif_chunk(it));
    let pixels = RgbImage::from_raw(width, height, decoder.decode()?);
    let picture = pixels.context("its colours are unsupported")?.into();
    Ok((picture, exif.unwrap_or(Orientation::NoTransforms)))
}
