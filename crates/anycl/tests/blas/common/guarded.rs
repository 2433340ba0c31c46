//! Buffers that show a stray read or write.

use std::fmt::Debug;

use anycl::{Buffer, Engine, Field};
use fastrand::Rng;

use super::{Wide, narrow, random, widen};

/// The guards after the last element: more than the widest vector of a kernel.
const TAIL: usize = 20;

/// A buffer that holds a NaN wherever it holds no element, so that a stray read spoils a result.
pub struct Guarded<T: Field> {
    /// The memory, for views.
    pub buffer: Buffer<T>,
    before: Vec<T>,
}

impl<T: Field> Guarded<T> {
    /// A buffer with these places and values, which are rounded to `T`.
    pub fn new(engine: &Engine, elements: impl IntoIterator<Item = (usize, Wide)>) -> Self {
        let mut before = vec![Self::guard(); TAIL];
        for (index, value) in elements {
            before.resize(before.len().max(index + 1 + TAIL), Self::guard());
            before[index] = narrow(value);
        }
        let buffer = engine.upload(&before).unwrap();
        Self { buffer, before }
    }

    /// A buffer with random values at these places.
    pub fn random(engine: &Engine, rng: &mut Rng, places: impl IntoIterator<Item = usize>) -> Self {
        Self::new(engine, places.into_iter().map(|at| (at, random::<T>(rng))))
    }

    /// A buffer with room for these places, and NaN in them too: they must not be read.
    pub fn unread(engine: &Engine, places: impl IntoIterator<Item = usize>) -> Self {
        let nan = Wide::new(f64::NAN, f64::NAN);
        Self::new(engine, places.into_iter().map(|at| (at, nan)))
    }

    /// A NaN whose bits arithmetic does not keep, so that a guard that is read and written back
    /// shows too: a signalling one.
    fn guard() -> T {
        let infinite: T = narrow(Wide::new(f64::INFINITY, f64::INFINITY));
        let mut bytes = bytemuck::bytes_of(&infinite).to_vec();
        for part in bytes.chunks_mut(size_of::<T::Magnitude>()) {
            part[0] |= 5;
        }
        bytemuck::pod_read_unaligned(&bytes)
    }

    /// The value that a place started with.
    pub fn at(&self, index: usize) -> Wide {
        widen(self.before[index])
    }

    /// Each place, value and error bound must be met, and every other bit be as it started.
    /// A NaN or an infinity is met only by its like. `case` names the call in a failure.
    #[track_caller]
    pub fn check(&self, case: impl Debug, expected: impl IntoIterator<Item = (usize, Wide, f64)>) {
        let (name, mut after) = (std::any::type_name::<T>(), self.buffer.to_vec().unwrap());
        for (index, value, bound) in expected {
            let found = widen(after[index]);
            let same = |a: f64, b: f64| a == b || (a.is_nan() && b.is_nan());
            let close = value.is_finite() && (found - value).norm() <= bound;
            assert!(
                close || (same(found.re, value.re) && same(found.im, value.im)),
                "{name} {case:?}: place {index} holds {found}, not {value} within {bound:e}"
            );
            after[index] = self.before[index];
        }
        let [after, before] = [&after, &self.before].map(|x| bytemuck::cast_slice::<T, u8>(x));
        if after != before {
            let byte = after.iter().zip(before).position(|(a, b)| a != b);
            let index = byte.unwrap() / size_of::<T>();
            panic!("{name} {case:?}: place {index} is no output, and was written");
        }
    }
}

#[test]
fn a_wrong_value_and_a_stray_write_are_both_seen() {
    let passes = |index: usize, value: f32| {
        let one = Wide::new(1.0, 0.0);
        let mut guarded = Guarded::<f32>::new(&super::native(), [(1, one)]);
        guarded.buffer.write(index, &[value]).unwrap();
        let check = std::panic::AssertUnwindSafe(|| guarded.check("", [(1, one, 0.25)]));
        std::panic::catch_unwind(check).is_ok()
    };
    assert!(passes(1, 1.25));
    assert!(!passes(1, 1.5) && !passes(1, f32::NAN));
    assert!(!passes(0, f32::NAN) && !passes(2, 0.0));
}
