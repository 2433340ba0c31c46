//! Two-dimensional images in which an operation keeps copies of its operands.

use anycl_runtime::{Channel, Image, Mem};

use crate::capture::Capture;
use crate::{Executor, Result, lock};

/// An image that one operation has to itself while it queues its steps, like a
/// [`Workspace`](crate::Workspace). It starts with any values in it.
pub struct ScratchImage<'a> {
    executor: &'a Executor,
    image: Image,
}

impl Executor {
    /// Takes an image with at least this width and height, whose pixels are four floats of this size.
    pub fn scratch_image(&self, size: [usize; 2], float_bytes: usize) -> Result<ScratchImage<'_>> {
        let suits = |image: &Image| {
            let [width, height] = image.size();
            let has_format = image.bytes() == width * height * 4 * float_bytes;
            has_format && width >= size[0] && height >= size[1]
        };
        let spare = self.with_spare_images(|spare| {
            let suitable = (0..spare.len()).filter(|&at| suits(&spare[at]));
            let smallest = suitable.min_by_key(|&at| spare[at].bytes());
            smallest.map(|at| spare.remove(at))
        });
        let new = || Image::new(self.queue().context(), size, 4, Channel::Float(float_bytes));
        let (executor, image) = (self, spare.map_or_else(new, Ok)?);
        Ok(ScratchImage { executor, image })
    }

    /// Frees the oldest spare images until at most `limit` bytes remain, and gives those bytes.
    /// Queued and recorded work keeps its own images alive.
    pub(crate) fn trim_images(&self, limit: usize) -> usize {
        const MOST: usize = 64;
        let held = |images: &[Image]| images.iter().map(Image::bytes).sum::<usize>();
        // The driver may call back as memory is freed, so that happens after the lock is released.
        let (_freed, remaining) = self.with_spare_images(|spare| {
            let fits = |&from: &usize| spare.len() - from <= MOST && held(&spare[from..]) <= limit;
            let oldest = (0..spare.len()).find(fits).unwrap_or(spare.len());
            (Vec::from_iter(spare.drain(..oldest)), held(spare))
        });
        remaining
    }

    fn with_spare_images<R>(&self, change: impl Fn(&mut Vec<Image>) -> R) -> R {
        Capture::with(self.id(), |capture| change(&mut capture.spare_images))
            .unwrap_or_else(|| change(&mut lock(&self.spare_images)))
    }
}

impl ScratchImage<'_> {
    /// The image as a kernel takes it.
    pub fn mem(&self) -> Mem<'_> {
        self.image.mem()
    }
}

impl Drop for ScratchImage<'_> {
    fn drop(&mut self) {
        let executor = self.executor;
        executor.with_spare_images(|spare| spare.push(self.image.clone()));
        executor.trim_images(executor.target().scratch_limit() as usize);
    }
}
