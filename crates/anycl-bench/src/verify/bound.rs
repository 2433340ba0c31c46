//! How far a computed element may lie from its reference.

use anycl::{Element, ElementType, F32Mode};
use rayon::prelude::*;

use super::matrix::Dot;
use super::mismatch::Cause;

/// The number formats that a product went through.
#[derive(Clone, Copy, Debug)]
pub struct Arithmetic {
    /// The relative error of one product, from shortened operands.
    product_error: f64,
    sum: Format,
    output: Format,
}

impl Arithmetic {
    /// Sums in f32, or in f64 for f64 operands. `mode` concerns only f32 operands.
    pub fn new(input: ElementType, output: ElementType, mode: F32Mode) -> Self {
        // TF32 keeps 10 fraction bits and may truncate both operands. The split
        // form leaves 2⁻²⁰ of each operand, and drops the product of the low halves.
        let product_error = match (input, mode) {
            (ElementType::F32, F32Mode::Tf32) => 2f64.powi(-9),
            (ElementType::F32, F32Mode::SplitTf32) => 2f64.powi(-18),
            _ => 0.0,
        };
        let sum = match input {
            ElementType::F64 => ElementType::F64,
            _ => ElementType::F32,
        };
        Self {
            product_error,
            sum: Format::of(sum),
            output: Format::of(output),
        }
    }

    /// Everything in one type, sums included.
    pub(crate) fn throughout(element: ElementType) -> Self {
        Self {
            product_error: 0.0,
            sum: Format::of(element),
            output: Format::of(element),
        }
    }

    /// The worst-case error of a dot product of `k` terms that is summed in blocks.
    pub(super) fn bound(&self, dot: &Dot, k: usize) -> f64 {
        // This is the most terms that anycl adds in a row before it starts a new block.
        let block = match self.sum.element {
            ElementType::F64 => 1 << 20,
            _ => 1 << 15,
        };
        // The extra roundings cover alpha and the truncating adders of matrix units.
        let roundings = (k.min(block) + k / block) as f64 + 8.0;
        // The reference is rounded too.
        let relative = self.product_error + roundings * (self.sum.roundoff + f64::EPSILON / 2.0);
        // A device may flush subnormal terms to zero. A large alpha does not widen this allowance,
        // because it would carry the loss into numbers that the type holds well.
        let flushed = (k as f64 + 8.0) * self.sum.smallest_normal;
        let summed = (dot.magnitude * relative).min(f64::MAX) + flushed;
        let stored = (dot.value.abs() + summed).max(self.output.smallest_normal);
        summed + stored * self.output.roundoff
    }

    /// The error that is to be expected however much the terms cancel, relative to the sum of their
    /// sizes. It is far below the worst case for a long sum, and far above what random data gives.
    pub(super) fn noise(&self) -> f64 {
        self.product_error + 256.0 * self.sum.roundoff
    }

    /// Whether `found` is a right answer for a dot product of `k` terms.
    pub(super) fn accepts(&self, found: f64, dot: &Dot, k: usize) -> bool {
        if !dot.has_finite_operands {
            !found.is_finite() && found != -dot.value
        } else {
            found.is_finite()
                && dot.value.is_finite()
                && (found - dot.value).abs() <= self.bound(dot, k)
        }
    }

    /// The limit of a type's range that explains a wrong `found`, if one does.
    pub(super) fn cause(&self, found: f64, dot: &Dot, alpha: f64, k: usize) -> Option<Cause> {
        let (sum, output, size) = (self.sum, self.output, dot.value.abs());
        let unscaled = dot.magnitude / alpha.abs();
        if !dot.has_finite_operands {
            None
        } else if size.is_nan() {
            Some(Cause::SumOverflow(sum.element))
        } else if size * (1.0 + self.noise()) > output.largest {
            Some(Cause::ResultOverflow(output.element))
        } else if !found.is_finite() {
            let overflows = unscaled.max(dot.magnitude) * (1.0 + self.noise()) > sum.largest;
            overflows.then_some(Cause::SumOverflow(sum.element))
        } else if dot.magnitude == 0.0 {
            None
        } else if size.max(found.abs()) < output.smallest_normal {
            Some(Cause::ResultUnderflow(output.element))
        } else {
            let underflows = unscaled < k as f64 * sum.smallest_normal;
            underflows.then_some(Cause::TermUnderflow(sum.element))
        }
    }

    /// Whether a result of `k` terms shows signs of having left the range of a type: an element is
    /// not finite, or all are so small that underflow could have spoilt them.
    pub fn is_near_limits<O: Element>(&self, c: &[O], alpha: f64, k: usize) -> bool {
        let sizes = c
            .par_iter()
            .with_min_len(1 << 16)
            .map(|value| value.to_f64().abs());
        let largest = sizes.max_by(f64::total_cmp);
        let flushed = k as f64 * self.sum.smallest_normal * alpha.abs();
        let least = flushed.max(self.output.smallest_normal);
        largest.is_some_and(|largest| !(least..f64::INFINITY).contains(&largest))
    }
}

#[derive(Clone, Copy, Debug)]
struct Format {
    element: ElementType,
    roundoff: f64,
    smallest_normal: f64,
    largest: f64,
}

impl Format {
    fn of(element: ElementType) -> Self {
        let (digits, smallest_normal, largest) = match element {
            ElementType::F16 => (11, 2f64.powi(-14), anycl::f16::MAX.into()),
            ElementType::Bf16 => (8, f32::MIN_POSITIVE.into(), anycl::bf16::MAX.into()),
            ElementType::F32 => (24, f32::MIN_POSITIVE.into(), f32::MAX.into()),
            _ => (53, f64::MIN_POSITIVE, f64::MAX),
        };
        Self {
            element,
            roundoff: 2f64.powi(-digits),
            smallest_normal,
            largest,
        }
    }
}
