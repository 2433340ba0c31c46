//! Running functions marked `#[kernel]`.

use std::ops::Range;

use anycl_map::Reduction;

use crate::{Buffer, Call, Engine, Number, Result};

/// Functions marked [`#[kernel]`](crate::kernel).
///
/// Each of these calls follows the work that is queued, and waits for its own, since it reports the
/// [fault](crate::ErrorKind::Fault) of the first element that has one. The first call of its kind
/// builds a program, which may take a second. A map can also be [recorded](Self::record), and then
/// waits for nothing.
impl Engine {
    /// A new buffer with one element for each index in `range`.
    pub fn map<T: Number>(&self, range: Range<usize>, call: Call<'_, T>) -> Result<Buffer<T>> {
        self.mapper.map(range, call)
    }

    /// Sets `out[i]` for each `i` in `range`, and leaves the rest of `out` as it is.
    pub fn map_into<T: Number>(
        &self,
        range: Range<usize>,
        call: Call<'_, T>,
        out: &mut Buffer<T>,
    ) -> Result<()> {
        self.mapper.map_into(range, call, out)
    }

    /// The sum of the elements in `range`. Integers wrap, and 16-bit floats are summed in `f32`.
    ///
    /// The order of the additions depends only on the length of the range, so the same elements
    /// give the same bits in every run and on every device.
    pub fn sum<T: Number>(&self, range: Range<usize>, call: Call<'_, T>) -> Result<T> {
        let sum = self.mapper.reduce(Reduction::Sum, range, call)?;
        Ok(sum.unwrap_or_else(T::zeroed))
    }

    /// The least element in `range`, or `None` if it is empty. It is NaN only if all are.
    pub fn min<T: Number>(&self, range: Range<usize>, call: Call<'_, T>) -> Result<Option<T>> {
        self.mapper.reduce(Reduction::Min, range, call)
    }

    /// The greatest element in `range`, or `None` if it is empty. It is NaN only if all are.
    pub fn max<T: Number>(&self, range: Range<usize>, call: Call<'_, T>) -> Result<Option<T>> {
        self.mapper.reduce(Reduction::Max, range, call)
    }

    /// In plain words, each kernel that has run elsewhere than on the engine's device, and why.
    ///
    /// When a device lacks a kernel's types or cannot build it, the next one in the engine's
    /// [order of preference](crate::EngineBuilder::device) is used, and data is copied as needed.
    pub fn fallbacks(&self) -> Vec<String> {
        self.mapper.fallbacks()
    }
}
