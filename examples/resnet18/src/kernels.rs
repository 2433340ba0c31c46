//! Pooling and softmax, as Rust functions that run on the device.

use anycl::{Element, kernel};

use crate::network::{CLASSES, POOLED};

/// The work-items that share a picture's logits. One alone would keep a GPU waiting.
pub const LANES: usize = 25;

/// The largest of 3×3 pixels, at every second pixel. At an edge, a pixel stands in for the padding
/// beside it, which leaves the largest as it is.
#[kernel]
pub fn max_pool<T: Element>(i: usize, x: &[T]) -> T {
    let line = i / POOLED;
    let column = i % POOLED;
    let middle = 2 * line * 2 * POOLED + 2 * column;
    let up = if line % POOLED == 0 { 0 } else { 2 * POOLED };
    let left = column.min(1);
    let above = largest_of_three(x, middle - up, left);
    let below = largest_of_three(x, middle + 2 * POOLED, left);
    T::from_f32(largest_of_three(x, middle, left).max(above).max(below))
}

#[kernel]
fn largest_of_three<T: Element>(x: &[T], at: usize, left: usize) -> f32 {
    let sides = x[at - left].to_f32().max(x[at + 1].to_f32());
    sides.max(x[at].to_f32())
}

/// The mean of each plane of `AREA` pixels.
#[kernel]
pub fn average_pool<T: Element, const AREA: usize>(plane: usize, x: &[T]) -> T {
    let mut sum: f32 = 0.0;
    for pixel in 0..AREA {
        sum += x[plane * AREA + pixel].to_f32();
    }
    T::from_f32(sum / AREA as f32)
}

/// The logarithm of the sum of the exponentials of each run of `LEN` values.
#[kernel]
pub fn log_sum_exp<const LEN: usize>(run: usize, x: &[f32]) -> f32 {
    let mut top = f32::NEG_INFINITY;
    for at in 0..LEN {
        top = top.max(x[run * LEN + at]);
    }
    let mut sum: f32 = 0.0;
    for at in 0..LEN {
        sum += (x[run * LEN + at] - top).exp();
    }
    top + sum.ln()
}

/// Probabilities, given the [`log_sum_exp()`] of each lane's share of the logits.
#[kernel]
pub fn softmax(i: usize, logits: &[f32], shares: &[f32]) -> f32 {
    (logits[i] - log_sum_exp::<LANES>(i / CLASSES, shares)).exp()
}
