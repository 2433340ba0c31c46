//! Writes, fills and rectangular copies, which need no kernel. All but reads can be recorded.

use std::ops::Range;
use std::sync::Arc;

use anycl_runtime::{Corner, Device};

use crate::layout::overlap;
use crate::stream::claimed;
use crate::{
    Buffer, ElementType, Error, Layout, Number, Result, Stream, TensorMut, TensorRef, cut,
};

/// A buffer that is made during a recording gets its first values again in each replay.
impl Stream {
    /// A buffer of zeros.
    pub fn zeros<T: Number>(self: &Arc<Self>, len: usize) -> Result<Buffer<T>> {
        self.zero_bytes(len, T::TYPE).map(Buffer::cast)
    }

    pub(crate) fn zero_bytes(self: &Arc<Self>, len: usize, of: ElementType) -> Result<Buffer<u8>> {
        let mut buffer = self.allocate(len, of)?;
        match self.is_recording() {
            true => buffer.fill(0..buffer.len(), 0)?,
            false => buffer.clear()?,
        }
        Ok(buffer)
    }

    /// A buffer that holds `values`.
    pub fn upload<T: Number>(self: &Arc<Self>, values: &[T]) -> Result<Buffer<T>> {
        let mut buffer = self.unwritten(values.len())?;
        buffer.write(0, values)?;
        Ok(buffer)
    }
}

/// In a rectangular copy, the two layouts have the same shape, order and batch size. Their offsets,
/// leading dimensions and strides may differ. Nothing outside the destination's layout changes.
impl<T: Number> Buffer<T> {
    /// Copies `values` into the buffer, from element `offset` on.
    pub fn write(&mut self, offset: usize, values: &[T]) -> Result<()> {
        if !self.stream.is_recording() {
            return self.store(offset, values);
        }
        let row = Layout::row_major(1, self.range(offset, values.len())?.len());
        self.write_rect(row.offset(offset), values, row)
    }

    /// Queues the setting of each element in `range` to `value`.
    pub fn fill(&mut self, range: Range<usize>, value: T) -> Result<()> {
        let range = self.range(range.start, range.len())?;
        if self.stream.is_recording() && self.stream.device().is_some_and(Device::emulates_fill) {
            // The shim would make a buffer of the value in every replay, so the recording keeps one.
            let len = range.len().clamp(1, (1 << 20) / size_of::<T>());
            let values = self.stream.constant(&vec![value; len])?;
            return cut(range, len).try_for_each(|part| {
                let row = Layout::row_major(1, part.len());
                self.copy_rect(row.offset(part.start), &values, row)
            });
        }
        let all = *self.whole_mut();
        let fill = |(all, range, value): &(TensorRef<'_>, Range<usize>, T)| {
            let Some(buffer) = all.device_buffer() else {
                // SAFETY: the buffer is this job's to write.
                unsafe { all.map() }?.slice_mut()[range.clone()].fill(*value);
                return Ok(());
            };
            let queue = all.stream.opencl().queue();
            Ok(queue.fill(&buffer.cast(), range.start, range.len(), *value)?)
        };
        // SAFETY: the buffer is borrowed mutably, and is all that the job borrows.
        unsafe { all.stream.run(&[all.access()], (all, range, value), fill) }
    }

    /// Copies the rectangle `from` in `values` to the rectangle `at` in the buffer.
    pub fn write_rect(&mut self, at: Layout, values: &[T], from: Layout) -> Result<()> {
        let source = TensorRef::in_slice(values, from)?;
        if self.stream.is_recording() {
            return self.copy_rect(at, &self.stream.constant(values)?, from);
        }
        let to = self.rectangle(at, &from)?;
        // SAFETY: the buffer is borrowed mutably.
        claimed(&[to.access()], || unsafe { copy(&[source, *to]) })
    }

    /// Copies the rectangle `at` in the buffer to the rectangle `to` in `values`.
    pub fn read_rect(&self, at: Layout, values: &mut [T], to: Layout) -> Result<()> {
        self.stream.forbid_recording()?;
        let (from, to) = (self.part(at)?, TensorMut::in_slice(values, to)?);
        check_forms(&at, &to.layout)?;
        // SAFETY: the slice is borrowed mutably.
        claimed(&[from.access()], || unsafe { copy(&[from, *to]) })
    }

    /// Queues a copy of the rectangle `from` in `source` to the rectangle `at` in this buffer.
    pub fn copy_rect(&mut self, at: Layout, source: &Self, from: Layout) -> Result<()> {
        let (from, to) = (source.part(from)?, *self.rectangle(at, &from)?);
        to.check_inputs(&[("the source", from)])?;
        // SAFETY: the buffer is borrowed mutably, and the job borrows only its operands.
        unsafe { (to.stream).run(&[from.access(), to.access()], [from, to], copy) }
    }

    /// The destination of a copy.
    fn rectangle(&mut self, at: Layout, from: &Layout) -> Result<TensorMut<'_>> {
        let to = self.part(at)?;
        check_forms(from, &at)?;
        overlap::check_output(&at)?;
        // SAFETY: the buffer is borrowed mutably, and the layout has no element twice.
        Ok(unsafe { to.into_output() })
    }
}

fn check_forms(from: &Layout, to: &Layout) -> Result<()> {
    let form = |x: &Layout| (x.lines, x.length, x.col_major, x.count);
    match form(from) == form(to) {
        true => Ok(()),
        false => Err(Error::invalid(format!("{from} cannot be copied to {to}"))),
    }
}

/// Copies between the host and a device in either direction, or within one of them.
///
/// # Safety
/// The rectangles must have one form and type. `to` must be the caller's to write, in another
/// buffer or slice than `from`.
pub(crate) unsafe fn copy([from, to]: &[TensorRef<'_>; 2]) -> Result<()> {
    let [source, target] = [from, to].map(|x| x.layout.in_parts(x.element.bytes()));
    let size = [target.length, target.lines];
    for item in 0..if target.is_empty() { 0 } else { target.count } {
        let [here, there] = [source, target].map(|x| Corner {
            offset: x.index(item, 0, 0),
            leading: x.leading,
        });
        // SAFETY: as the caller promises.
        let (read, write) = (|| unsafe { from.map() }, || unsafe { to.map() });
        match (from.device_buffer(), to.device_buffer()) {
            (Some(from), Some(buffer)) => {
                (to.stream.opencl().queue()).copy_rect((from, here), (buffer, there), size)?;
            }
            (None, Some(buffer)) => {
                let queue = to.stream.opencl().queue();
                queue.write_rect((read()?.slice(), here), (buffer, there), size)?;
            }
            (Some(buffer), None) => {
                let (mut to, executor) = (write()?, from.stream.opencl());
                executor
                    .wait(|queue| queue.read_rect((buffer, here), (to.slice_mut(), there), size))?;
            }
            (None, None) => {
                let (from, mut to) = (read()?, write()?);
                for line in 0..target.lines {
                    let [here, there] = [here, there].map(|x| x.offset + line * x.leading);
                    let line = &from.slice::<u8>()[here..][..target.length];
                    to.slice_mut()[there..][..target.length].copy_from_slice(line);
                }
            }
        }
    }
    Ok(())
}
