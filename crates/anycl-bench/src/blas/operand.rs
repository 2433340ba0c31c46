//! The values that routines start from. They repeat, so that the host keeps no copy of an operand.

use std::sync::LazyLock;

use anycl::{Buffer, Complex, Field};
use anycl_core::narrow;

use super::half::Half;
use crate::error::Result;

/// The elements after which values repeat: a prime, which no kernel's geometry follows.
pub const PERIOD: usize = 65521;
/// The periods in one write.
const PERIODS_AT_ONCE: usize = 32;

/// Each part is between -1/2 and 1, so that signs matter and sums still grow.
static VALUES: LazyLock<Vec<Complex<f64>>> = LazyLock::new(|| {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut part = || 1.5 * rng.f64() - 0.5;
    (0..PERIOD).map(|_| Complex::new(part(), part())).collect()
});

/// The contents of one of a routine's buffers.
pub struct Operand {
    pub len: usize,
    scale: f64,
    /// Places that hold a real number of their own, in order.
    fixed: Vec<(usize, f64)>,
}

impl Operand {
    pub fn new(len: usize) -> Self {
        let (scale, fixed) = (1.0, Vec::new());
        Self { len, scale, fixed }
    }

    /// Divides the random values, as to keep a sum in range or a triangle well conditioned.
    pub fn over(self, divisor: usize) -> Self {
        let scale = 1.0 / divisor.max(1) as f64;
        Self { scale, ..self }
    }

    /// Makes it a well-conditioned triangle. With 1 or -1 on its diagonal, it can be applied again
    /// and again without results that fade into slow subnormals.
    pub fn triangle(self, half: Half) -> Self {
        let signs = [1.0, -1.0].into_iter().cycle();
        (self.over(half.diagonal().len())).with(half.diagonal().zip(signs))
    }

    /// Puts these values at these places, in place of random ones.
    pub fn with(self, fixed: impl IntoIterator<Item = (usize, f64)>) -> Self {
        let mut fixed = Vec::from_iter(fixed);
        fixed.sort_by_key(|&(place, _)| place);
        Self { fixed, ..self }
    }

    fn random(&self, position: usize, at: usize) -> Complex<f64> {
        VALUES[(at + 1009 * position) % PERIOD] * self.scale
    }

    /// An element before it is rounded. `position` is the operand's among the routine's.
    pub fn value(&self, position: usize, at: usize) -> Complex<f64> {
        match self.fixed.binary_search_by_key(&at, |&(place, _)| place) {
            Ok(found) => self.fixed[found].1.into(),
            Err(_) => self.random(position, at),
        }
    }

    pub fn write<T: Field>(&self, position: usize, buffer: &mut Buffer<T>) -> Result<()> {
        let period = (0..self.len.min(PERIOD)).map(|at| narrow::<T>(self.random(position, at)));
        let mut block =
            Vec::from_iter(period).repeat(self.len.div_ceil(PERIOD).min(PERIODS_AT_ONCE));
        for start in (0..self.len).step_by(PERIOD * PERIODS_AT_ONCE) {
            let range = start..self.len.min(start + block.len());
            let fixed = || self.fixed.iter().filter(|(place, _)| range.contains(place));
            fixed().for_each(|&(place, value)| block[place - start] = narrow(value.into()));
            buffer.write(start, &block[..range.len()])?;
            fixed().for_each(|&(place, _)| {
                block[place - start] = narrow(self.random(position, place))
            });
        }
        Ok(())
    }
}
