//! Vectors in the host's memory, and how their work is shared among threads.

use std::ops::Range;

use anycl_core::{Complex64, Field, VectorRef, narrow, widen};

/// The most elements that are not worth a second thread.
pub(super) const CHUNK: usize = 1 << 15;

/// A vector in the host's memory.
#[derive(Clone, Copy)]
pub(super) struct Host<T> {
    first: *mut T,
    step: isize,
    conj: bool,
}

// SAFETY: the pointer is only followed in `unsafe` code, whose tasks write distinct elements.
unsafe impl<T> Sync for Host<T> {}

impl<T: Field> Host<T> {
    pub fn of(vector: &VectorRef<'_>) -> Self {
        let layout = vector.layout;
        Self {
            first: vector.host::<T>().wrapping_add(layout.first()),
            step: layout.step,
            conj: vector.conj,
        }
    }

    #[inline]
    pub fn place(&self, at: usize) -> *mut T {
        self.first
            .wrapping_offset(self.step.wrapping_mul(at as isize))
    }

    /// An element, bit for bit but for the sign of a conjugate.
    ///
    /// # Safety
    /// It must exist, and be a `T` that no other thread writes.
    #[inline]
    pub unsafe fn stored(&self, at: usize) -> T {
        // SAFETY: as the caller promises.
        conjugate(unsafe { *self.place(at) }, self.conj)
    }

    /// # Safety
    /// As for [`stored`](Self::stored).
    #[inline]
    pub unsafe fn get(&self, at: usize) -> Complex64 {
        // SAFETY: as the caller promises.
        widen(unsafe { self.stored(at) })
    }

    /// # Safety
    /// The element must exist, and be a `T` that is this thread's to write.
    #[inline]
    pub unsafe fn set(&self, at: usize, value: Complex64) {
        // SAFETY: as the caller promises.
        unsafe { *self.place(at) = narrow(value) };
    }
}

#[inline]
pub(super) fn conjugate<T: Field>(mut value: T, wanted: bool) -> T {
    if T::TYPE.is_complex() && wanted {
        let bytes = bytemuck::bytes_of_mut(&mut value);
        let sign = match cfg!(target_endian = "little") {
            true => bytes.len() - 1,
            false => bytes.len() / 2,
        };
        bytes[sign] ^= 0x80;
    }
    value
}

/// A product in which a real type's imaginary parts play no part, even beside an infinity.
#[inline]
pub(super) fn mul<T: Field>(a: Complex64, b: Complex64) -> Complex64 {
    match T::TYPE.is_complex() {
        true => a * b,
        false => (a.re * b.re).into(),
    }
}

/// Halves a range among threads until it is no longer than `chunk`, and merges in the same tree.
pub(super) fn split<R: Send>(
    range: Range<usize>,
    chunk: usize,
    leaf: &(dyn Fn(Range<usize>) -> R + Sync),
    merge: fn(R, R) -> R,
) -> R {
    if range.len() <= chunk {
        return leaf(range);
    }
    let middle = range.start + range.len() / 2;
    let half = |half| move || split(half, chunk, leaf, merge);
    let (left, right) = rayon::join(half(range.start..middle), half(middle..range.end));
    merge(left, right)
}
