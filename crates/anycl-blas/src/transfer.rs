//! Fills and rectangular copies, which need no kernel.

use std::ops::Range;

use anycl_runtime::Corner;

use crate::buffer::Storage;
use crate::{Buffer, Error, Footprint, Layout, Number, Result, overlap};

/// In a rectangular copy, the two layouts have the same shape, order and batch size. Their offsets,
/// leading dimensions and strides may differ. Nothing outside the destination's layout changes.
impl<T: Number> Buffer<T> {
    /// Queues the setting of each element in `range` to `value`.
    pub fn fill(&mut self, range: Range<usize>, value: T) -> Result<()> {
        let range = self.range(range.start, range.len())?;
        match &mut self.storage {
            Storage::Host(host) => host[range].fill(value),
            Storage::Device(buffer) => {
                (self.backend.queue()).fill(buffer, range.start, range.len(), value)?;
            }
        }
        Ok(())
    }

    /// Copies the rectangle `from` in `values` to the rectangle `at` in the buffer.
    pub fn write_rect(&mut self, at: Layout, values: &[T], from: Layout) -> Result<()> {
        for (from, at, size) in rectangles((from, values.len()), (at, self.len()))? {
            match &mut self.storage {
                Storage::Host(host) => copy((values, from), (host, at), size),
                Storage::Device(buffer) => {
                    (self.backend.queue()).write_rect((values, from), (buffer, at), size)?;
                }
            }
        }
        Ok(())
    }

    /// Copies the rectangle `at` in the buffer to the rectangle `to` in `values`.
    pub fn read_rect(&self, at: Layout, values: &mut [T], to: Layout) -> Result<()> {
        for (at, to, size) in rectangles((at, self.len()), (to, values.len()))? {
            match &self.storage {
                Storage::Host(host) => copy((host, at), (values, to), size),
                Storage::Device(buffer) => {
                    (self.backend.queue()).read_rect((buffer, at), (values, to), size)?;
                }
            }
        }
        Ok(())
    }

    /// Queues a copy of the rectangle `from` in `source` to the rectangle `at` in this buffer.
    pub fn copy_rect(&mut self, at: Layout, source: &Self, from: Layout) -> Result<()> {
        (self.backend).check_owns(&[("the source", &source.backend)])?;
        let all = rectangles((from, source.len()), (at, self.len()))?;
        Footprint::new(self, at).check_apart([("the source", Footprint::new(source, from))])?;
        for (from, at, size) in all {
            match (&source.storage, &mut self.storage) {
                (Storage::Host(source), Storage::Host(host)) => {
                    copy((source, from), (host, at), size);
                }
                (Storage::Device(source), Storage::Device(buffer)) => {
                    (self.backend.queue()).copy_rect((source, from), (buffer, at), size)?;
                }
                _ => unreachable!("a back end has one kind of memory"),
            }
        }
        Ok(())
    }
}

/// Checks a copy between arrays of these lengths, and gives each item's corners and size.
fn rectangles(
    (from, from_len): (Layout, usize),
    (to, to_len): (Layout, usize),
) -> Result<impl Iterator<Item = (Corner, Corner, [usize; 2])>> {
    from.check(from_len)?;
    to.check(to_len)?;
    let form = |x: Layout| (x.lines, x.length, x.col_major, x.count);
    if form(from) != form(to) {
        return Err(Error::invalid(format!("{from} cannot be copied to {to}")));
    }
    overlap::check_output(&to)?;
    let corner = |x: Layout, item| Corner {
        offset: x.index(item, 0, 0),
        leading: x.leading,
    };
    let items = 0..if to.is_empty() { 0 } else { to.count };
    Ok(items.map(move |item| (corner(from, item), corner(to, item), [to.length, to.lines])))
}

fn copy<T: Copy>(from: (&[T], Corner), to: (&mut [T], Corner), [length, lines]: [usize; 2]) {
    for line in 0..lines {
        let [source, target] = [from.1, to.1].map(|x| x.offset + line * x.leading);
        to.0[target..][..length].copy_from_slice(&from.0[source..][..length]);
    }
}
