//! Two-dimensional images.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use anycl_core::{Error, Number, Result, Stream};
use anycl_runtime::{self as runtime, Channel, Mem};

use crate::opencl;

/// The channels of a pixel. Every device with images has the two kinds of RGBA.
///
/// Kernels see a normalized channel, which is an 8-bit or 16-bit integer, as a float: from 0 to 1,
/// or from -1 if it is signed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Channels {
    /// Red alone.
    R,
    /// Red and green.
    Rg,
    /// Red, green, blue and alpha.
    Rgba,
    /// Red alone, normalized.
    NormalizedR,
    /// Red and green, normalized.
    NormalizedRg,
    /// Red, green, blue and alpha, normalized.
    NormalizedRgba,
}

/// A 2-D image whose channels are stored as `T`. On the host it is its pixels, row after row.
pub struct Image<T: Number> {
    stream: Arc<Stream>,
    image: runtime::Image,
    size: [usize; 2],
    count: usize,
    channel: Channel,
    element: PhantomData<fn() -> T>,
}

/// An image of zeros on a stream.
pub fn image<T: Number>(
    stream: &Arc<Stream>,
    size: [usize; 2],
    channels: Channels,
) -> Result<Image<T>> {
    let (count, normalized) = match channels {
        Channels::R => (1, false),
        Channels::Rg => (2, false),
        Channels::Rgba => (4, false),
        Channels::NormalizedR => (1, true),
        Channels::NormalizedRg => (2, true),
        Channels::NormalizedRgba => (4, true),
    };
    let channel = match (&T::NAME[..1], size_of::<T>(), normalized) {
        ("f", bytes @ ..=4, false) => Channel::Float(bytes),
        ("i", bytes @ ..=4, false) => Channel::Signed(bytes),
        ("u", bytes @ ..=4, false) => Channel::Unsigned(bytes),
        ("i", bytes @ ..=2, true) => Channel::SignedNormalized(bytes),
        ("u", bytes @ ..=2, true) => Channel::UnsignedNormalized(bytes),
        _ => {
            return Err(Error::invalid(format!(
                "no image is {channels:?} in {}",
                T::NAME
            )));
        }
    };
    let mut image = Image {
        image: runtime::Image::new(opencl(stream)?.queue().context(), size, count, channel)?,
        stream: stream.clone(),
        size,
        count,
        channel,
        element: PhantomData,
    };
    image.write(&image.zeros()?)?;
    Ok(image)
}

impl<T: Number> Image<T> {
    /// The pixels in a row.
    pub fn width(&self) -> usize {
        self.size[0]
    }

    /// The number of rows.
    pub fn height(&self) -> usize {
        self.size[1]
    }

    /// Sets every channel of every pixel.
    pub fn write(&mut self, values: &[T]) -> Result<()> {
        if values.len() != self.len() {
            let (len, given) = (self.len(), values.len());
            return Err(Error::invalid(format!(
                "{self:?} has {len} values, not {given}"
            )));
        }
        opencl(&self.stream)?
            .wait(|queue| queue.write_image(&self.image, bytemuck::cast_slice(values)))
    }

    /// Every channel of every pixel, once all queued work is done.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let mut values = self.zeros()?;
        let bytes = bytemuck::cast_slice_mut(&mut values);
        opencl(&self.stream)?.wait(|queue| queue.read_image(&self.image, bytes))?;
        Ok(values)
    }

    /// Queues the setting of every pixel to this red, green, blue and alpha, as a kernel sees them.
    pub fn fill(&mut self, color: [f64; 4]) -> Result<()> {
        if self.stream.is_recording() {
            return Err(Error::invalid("the fill of an image cannot be recorded"));
        }
        let bits = color.map(|value| match self.channel {
            Channel::Signed(_) => value as i32 as u32,
            Channel::Unsigned(_) => value as u32,
            _ => (value as f32).to_bits(),
        });
        Ok(opencl(&self.stream)?
            .queue()
            .fill_image(&self.image, bits)?)
    }

    /// The image as a kernel of `stream` takes it.
    pub(crate) fn mem_for(&self, stream: &Arc<Stream>) -> Result<Mem<'_>> {
        match Arc::ptr_eq(stream, &self.stream) {
            true => Ok(self.image.mem()),
            false => Err(Error::invalid("the image belongs to another engine")),
        }
    }

    fn len(&self) -> usize {
        self.width() * self.height() * self.count
    }

    fn zeros(&self) -> Result<Vec<T>> {
        anycl_core::host_zeros(self.len())
    }
}

impl<T: Number> fmt::Debug for Image<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ([width, height], count) = (self.size, self.count);
        write!(f, "Image<{}>({width}x{height}x{count})", T::NAME)
    }
}
