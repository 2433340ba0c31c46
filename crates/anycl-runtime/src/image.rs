//! Two-dimensional images, and images that are views of buffers.

use std::ptr::{null, null_mut};
use std::sync::Arc;

use anycl_driver::types::{ImageDesc, ImageFormat};
use anycl_driver::{Status, shim, sys};

use crate::memory::Allocation;
use crate::queue::unshim;
use crate::{Context, Error, Mem, Queue, Result, callback};

/// How each channel of a pixel is stored. The numbers are sizes in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Channel {
    /// A float.
    Float(usize),
    /// A signed integer.
    Signed(usize),
    /// An unsigned integer.
    Unsigned(usize),
    /// A signed integer that kernels see as a float from -1 to 1.
    SignedNormalized(usize),
    /// An unsigned integer that kernels see as a float from 0 to 1.
    UnsignedNormalized(usize),
}

impl Channel {
    /// OpenCL's name for it, and its size.
    fn code(self) -> Option<(u32, usize)> {
        Some(match self {
            Self::Float(2) => (sys::CL_HALF_FLOAT, 2),
            Self::Float(4) => (sys::CL_FLOAT, 4),
            Self::Signed(1) => (sys::CL_SIGNED_INT8, 1),
            Self::Signed(2) => (sys::CL_SIGNED_INT16, 2),
            Self::Signed(4) => (sys::CL_SIGNED_INT32, 4),
            Self::Unsigned(1) => (sys::CL_UNSIGNED_INT8, 1),
            Self::Unsigned(2) => (sys::CL_UNSIGNED_INT16, 2),
            Self::Unsigned(4) => (sys::CL_UNSIGNED_INT32, 4),
            Self::SignedNormalized(1) => (sys::CL_SNORM_INT8, 1),
            Self::SignedNormalized(2) => (sys::CL_SNORM_INT16, 2),
            Self::UnsignedNormalized(1) => (sys::CL_UNORM_INT8, 1),
            Self::UnsignedNormalized(2) => (sys::CL_UNORM_INT16, 2),
            _ => return None,
        })
    }
}

/// An image in a device's memory. A clone is another handle to the same memory.
#[derive(Clone, Debug)]
pub struct Image {
    allocation: Arc<Allocation>,
    region: [usize; 3],
    bytes: usize,
}

impl Image {
    /// Allocates `[width, height]` pixels of 1, 2 or 4 channels, with unspecified contents.
    pub fn new(
        context: &Context,
        [width, height]: [usize; 2],
        channels: usize,
        channel: Channel,
    ) -> Result<Self> {
        let device = context.device();
        let name = &device.profile().name;
        let order = match channels {
            1 => Some(sys::CL_R),
            2 => Some(sys::CL_RG),
            4 => Some(sys::CL_RGBA),
            _ => None,
        };
        let pixel = format!("{channels} channels of {channel:?}");
        let (Some(order), Some((data_type, size))) = (order, channel.code()) else {
            return Err(Error::Invalid(format!("no image has {pixel}")));
        };
        if device.scalar::<u32>(sys::CL_DEVICE_IMAGE_SUPPORT)? == 0 {
            return Err(Error::Unsupported(format!("{name} has no images")));
        }
        let widest: usize = device.scalar(sys::CL_DEVICE_IMAGE2D_MAX_WIDTH)?;
        let highest: usize = device.scalar(sys::CL_DEVICE_IMAGE2D_MAX_HEIGHT)?;
        let fits = (1..=widest).contains(&width) && (1..=highest).contains(&height);
        let bytes = (width.checked_mul(height)).and_then(|n| n.checked_mul(channels * size));
        let Some(bytes) = bytes.filter(|_| fits) else {
            return Err(Error::Invalid(format!(
                "an image on {name} is from 1x1 to {widest}x{highest}, not {width}x{height}"
            )));
        };
        let kind = sys::CL_MEM_OBJECT_IMAGE2D;
        let allocation = allocate(
            context,
            kind,
            [width, height],
            [order, data_type],
            None,
            &pixel,
        )?;
        Ok(Self {
            allocation,
            region: [width, height, 1],
            bytes,
        })
    }

    /// A one-dimensional image through which kernels read the first `pixels` of a buffer, each of
    /// four floats of this size. Nothing is copied. The driver checks that the buffer has room.
    pub fn view(buffer: Mem<'_>, pixels: usize, float_bytes: usize) -> Result<Self> {
        let pixel = format!("4 floats of {float_bytes} bytes");
        let Some((data_type, _)) = Channel::Float(float_bytes).code() else {
            return Err(Error::Invalid(format!("no image has {pixel}")));
        };
        let (kind, format) = (sys::CL_MEM_OBJECT_IMAGE1D_BUFFER, [sys::CL_RGBA, data_type]);
        let context = &buffer.allocation.context;
        Ok(Self {
            allocation: allocate(context, kind, [pixels, 1], format, Some(buffer), &pixel)?,
            region: [pixels, 1, 1],
            bytes: pixels.saturating_mul(4 * float_bytes),
        })
    }

    /// Its width and height.
    pub fn size(&self) -> [usize; 2] {
        [self.region[0], self.region[1]]
    }

    /// The size of all its pixels.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// The image as a kernel takes it.
    pub fn mem(&self) -> Mem<'_> {
        Mem::new(&self.allocation)
    }
}

/// Makes an image with memory of its own, or one that only reads a buffer's.
fn allocate(
    context: &Context,
    kind: u32,
    [width, height]: [usize; 2],
    [order, data_type]: [u32; 2],
    buffer: Option<Mem<'_>>,
    pixel: &str,
) -> Result<Arc<Allocation>> {
    let format = ImageFormat {
        image_channel_order: order,
        image_channel_data_type: data_type,
    };
    let shape = ImageDesc {
        image_type: kind,
        image_width: width,
        image_height: height,
        image_depth: 1,
        image_array_size: 1,
        image_row_pitch: 0,
        image_slice_pitch: 0,
        num_mip_levels: 0,
        num_samples: 0,
        buffer: buffer.map_or(null_mut(), Mem::raw),
    };
    let flags = buffer.map_or(sys::CL_MEM_READ_WRITE, |_| sys::CL_MEM_READ_ONLY);
    let device = context.device();
    // SAFETY: the context and the buffer are alive, and these flags take no host pointer.
    let id = callback::harmless(|| unsafe {
        shim::create_image(
            context.api(),
            context.id(),
            flags,
            &format,
            &shape,
            null_mut(),
        )
    })
    .map_err(|status| match status {
        Status::IMAGE_FORMAT_NOT_SUPPORTED => Error::Unsupported(format!(
            "{} has no images with {pixel}",
            device.profile().name
        )),
        _ => device.error("clCreateImage", pixel, status),
    })?;
    let mut allocation = Allocation::adopt(context, id);
    allocation.parent = buffer.map(|buffer| Arc::clone(buffer.allocation));
    Ok(Arc::new(allocation))
}

impl Queue {
    fn check_image(&self, image: &Image, bytes: usize) -> Result<()> {
        if image.allocation.context != *self.context() {
            return Err(Error::WrongContext("the image".to_owned()));
        }
        let wrong = || Error::Invalid(format!("the image has {} bytes, not {bytes}", image.bytes));
        (bytes == image.bytes).then_some(()).ok_or_else(wrong)
    }

    /// Sets every pixel, row after row, and waits until they are there.
    pub fn write_image(&self, image: &Image, pixels: &[u8]) -> Result<()> {
        self.check_image(image, pixels.len())?;
        // SAFETY: `pixels` is as large as the image, and the call blocks until it has been read.
        self.blocking("clEnqueueWriteImage", || unsafe {
            (self.context().api().clEnqueueWriteImage)(
                self.id(),
                image.allocation.id,
                sys::CL_TRUE,
                [0; 3].as_ptr(),
                image.region.as_ptr(),
                0,
                0,
                pixels.as_ptr().cast(),
                0,
                null(),
                null_mut(),
            )
        })?;
        self.finish()
    }

    /// Reads every pixel, row after row, after every queued command.
    pub fn read_image(&self, image: &Image, pixels: &mut [u8]) -> Result<()> {
        self.check_image(image, pixels.len())?;
        // SAFETY: `pixels` is as large as the image, and the call blocks until it has been written.
        self.blocking("clEnqueueReadImage", || unsafe {
            (self.context().api().clEnqueueReadImage)(
                self.id(),
                image.allocation.id,
                sys::CL_TRUE,
                [0; 3].as_ptr(),
                image.region.as_ptr(),
                0,
                0,
                pixels.as_mut_ptr().cast(),
                0,
                null(),
                null_mut(),
            )
        })
    }

    /// Queues the setting of every pixel to a colour, given as [`shim::fill_image`] takes it.
    pub fn fill_image(&self, image: &Image, color: [u32; 4]) -> Result<()> {
        self.check_image(image, image.bytes)?;
        let (api, queue) = (self.context().api(), self.id());
        // SAFETY: the queue and the image are alive.
        let fill = || unsafe {
            shim::fill_image(
                api,
                queue,
                image.allocation.id,
                color,
                [0; 3],
                image.region,
                &[],
            )
        };
        self.enqueue("clEnqueueFillImage", |event| unshim(fill(), event))
    }
}
