//! im2col and col2im on the host's threads.

use std::ops::Range;

use anycl_core::{Complex64, Field, Result, narrow, scale, widen, with_field};
use rayon::prelude::*;

use super::patches::{Axis, Patches};

/// The pixels of a line that col2im sums at once.
const PIECE: usize = 64;

/// # Safety
/// The output must be the caller's to write.
pub(super) unsafe fn run(patches: &Patches<'_>) -> Result<()> {
    let line: unsafe fn(&Patches<'_>, [usize; 3]) = match patches.beta {
        Some(_) => with_field!(patches.image.element, T => fold::<T>),
        None => with_field!(patches.image.element, T => unfold::<T>),
    };
    let (channels, height) = (patches.image.layout.rows(), patches.written()[0]);
    let lines = (0..patches.planes() * height).into_par_iter();
    lines.with_min_len(patches.run()).for_each(|at| {
        let plane = at / height;
        // SAFETY: that is the views' type, the line exists, and no other task writes it.
        unsafe { line(patches, [plane / channels, plane % channels, at % height]) };
    });
    Ok(())
}

impl Axis {
    /// The outputs for which this tap covers one of these pixels.
    fn covering(&self, tap: usize, pixels: Range<usize>) -> Range<usize> {
        let before = |edge: usize| {
            let gap = (edge + self.pad).saturating_sub(tap * self.dilation);
            gap.div_ceil(self.stride).min(self.outs)
        };
        before(pixels.start)..before(pixels.end)
    }

    /// The pixel that a tap covers for an output, which must not be padding.
    fn pixel(&self, tap: usize, out: usize) -> usize {
        out * self.stride + tap * self.dilation - self.pad
    }
}

impl Patches<'_> {
    /// The row of the columns that holds a tap of a channel.
    fn row(&self, channel: usize, r: usize, s: usize) -> usize {
        let (taps, tap) = (self.y.taps * self.x.taps, r * self.x.taps + s);
        channel * taps + if self.flipped { taps - 1 - tap } else { tap }
    }
}

/// Writes every tap of line `p` of the outputs, for one channel of one image.
///
/// # Safety
/// The views must be of `T`, and those elements must exist and be the caller's to write.
unsafe fn unfold<T: Field>(patches: &Patches<'_>, [item, channel, p]: [usize; 3]) {
    let (Patches { y, x, .. }, image, columns) = (patches, patches.image, patches.columns);
    let (from, to) = (image.host::<T>(), columns.host::<T>());
    for r in 0..y.taps {
        let inside = y.covering(r, 0..y.size).contains(&p);
        for s in 0..x.taps {
            let (row, covered) = (patches.row(channel, r, s), x.covering(s, 0..x.size));
            for q in 0..x.outs {
                let mut value = T::zeroed();
                if inside && covered.contains(&q) {
                    let pixel = y.pixel(r, p) * x.size + x.pixel(s, q);
                    // SAFETY: the pixel is in the image.
                    value = unsafe { *from.add(image.layout.index(item, channel, pixel)) };
                    if image.conj {
                        value = narrow(widen(value).conj());
                    }
                }
                // SAFETY: as the caller promises.
                unsafe { *to.add(columns.layout.index(item, row, p * x.outs + q)) = value };
            }
        }
    }
}

/// Writes one line of one channel of one image.
///
/// # Safety
/// As for [`unfold`].
unsafe fn fold<T: Field>(patches: &Patches<'_>, [item, channel, line]: [usize; 3]) {
    let (Patches { y, x, .. }, image, columns) = (patches, patches.image, patches.columns);
    let (from, to) = (columns.host::<T>(), image.host::<T>());
    let beta = patches.beta.filter(|&beta| beta != Complex64::ZERO);
    for first in (0..x.size).step_by(PIECE) {
        let (piece, mut totals) = (first..x.size.min(first + PIECE), [Complex64::ZERO; PIECE]);
        let reaching = |r| y.covering(r, line..line + 1).map(move |p| (r, p));
        for (r, p) in (0..y.taps).flat_map(reaching) {
            for s in 0..x.taps {
                let row = patches.row(channel, r, s);
                for q in x.covering(s, piece.clone()) {
                    let at = columns.layout.index(item, row, p * x.outs + q);
                    // SAFETY: the columns have this tap of this output.
                    totals[x.pixel(s, q) - first] += widen(unsafe { *from.add(at) });
                }
            }
        }
        for (pixel, total) in piece.zip(totals) {
            let total = if columns.conj { total.conj() } else { total };
            let at = image.layout.index(item, channel, line * x.size + pixel);
            // SAFETY: as the caller promises.
            let element = unsafe { &mut *to.add(at) };
            *element = narrow(beta.map_or(total, |beta| total + scale(beta, widen(*element))));
        }
    }
}
