//! Sums, minima and maxima.

use anycl::{Engine, Number, f16};

#[anycl::kernel]
pub fn element<T: Number>(i: usize, values: &[T]) -> T {
    values[i]
}

/// Sizes around a block's, and with `large`, one whose blocks have several rounds.
pub fn check(engine: &Engine, large: bool) {
    let native = Engine::builder().device("native").build().unwrap();
    let sizes = [1, 255, 256, 257, 1000]
        .into_iter()
        .chain(large.then_some(1_600_003));
    let mut random = fastrand::Rng::with_seed(3);
    for len in sizes {
        let range = 3..3 + len;
        let mut floats = Vec::from_iter((0..len + 5).map(|_| random.f32() - 0.3));
        let sum = |engine: &Engine| engine.sum(range.clone(), element::with(&floats)).unwrap();
        let inside = || floats[range.clone()].iter().map(|&x| f64::from(x));
        let (exact, size) = (inside().sum::<f64>(), inside().map(f64::abs).sum::<f64>());
        assert!(
            (f64::from(sum(engine)) - exact).abs() <= size * 5e-6,
            "{len}"
        );
        assert_eq!(
            [sum(engine), sum(engine)].map(f32::to_bits),
            [sum(&native).to_bits(); 2]
        );

        (floats[2], floats[3], floats[3 + len]) = (9.0, f32::NAN, 9.0);
        let expected = floats[range.clone()].iter().copied().reduce(f32::max);
        let max = engine.max(range.clone(), element::with(&floats)).unwrap();
        assert_eq!(format!("{max:?}"), format!("{expected:?}"), "{len}");

        let bytes = Vec::from_iter((0..len + 5).map(|_| random.i8(1..)));
        let expected = bytes[range.clone()].iter().copied().min();
        assert_eq!(engine.min(range, element::with(&bytes)).unwrap(), expected);
    }
    // In `f16`, a running total of ones would stop at 2048.
    let ones = [f16::ONE; 6000];
    assert_eq!(
        engine.sum(0..6000, element::with(&ones)).unwrap(),
        f16::from_f32(6000.0)
    );
    assert_eq!(engine.fallbacks(), [""; 0]);
}

#[anycl::kernel]
fn index(i: usize) -> u64 {
    i as u64
}

/// More elements than one launch takes, with indices beyond 32 bits.
#[cfg(target_pointer_width = "64")]
pub fn check_spans(engine: &Engine) {
    let range = 7 << 29..(9 << 29) + 5;
    let expected = (range.start as u128 + range.end as u128 - 1) * range.len() as u128 / 2;
    assert_eq!(engine.sum(range, index::with()).unwrap(), expected as u64);
}

#[anycl::kernel]
fn constant(_i: usize, value: f32) -> f32 {
    value
}

pub fn check_long_sums(engine: &Engine) {
    let tenths = engine.sum(0..10_000_000, constant::with(0.1)).unwrap();
    assert!((tenths - 1e6).abs() <= 1e3, "{tenths}");
    assert_eq!(engine.sum(0..30_000_000, constant::with(1.0)).unwrap(), 3e7);
}

#[test]
fn every_type_starts_from_its_own_limits() {
    fn check<T: Number>(engine: &Engine, [low, high]: [T; 2], sum: T) {
        let call = element::with::<T>(std::slice::from_ref(&high));
        assert_eq!(engine.min(0..1, call).unwrap(), Some(high));
        assert_eq!(engine.max(0..1, element::with(&[low])).unwrap(), Some(low));
        assert_eq!(engine.sum(0..2, element::with(&[high; 2])).unwrap(), sum);
        assert_eq!(
            engine.sum(9..9, element::with(&[high])).unwrap(),
            T::zeroed()
        );
        assert_eq!(engine.min(9..9, element::with(&[high])).unwrap(), None);
    }
    let engine = Engine::builder().device("native").build().unwrap();
    macro_rules! each {
        ($($t:ident)*; $($f:path)*) => {
            $(check(&engine, [$t::MIN, $t::MAX], $t::MAX.wrapping_mul(2));)*
            $(check(&engine, [<$f>::NEG_INFINITY, <$f>::INFINITY], <$f>::INFINITY);)*
        };
    }
    each!(i8 u8 i16 u16 i32 u32 i64 u64; f16 anycl::bf16 f32 f64);
}

#[test]
fn the_number_of_threads_does_not_change_a_sum() {
    let engine = Engine::builder().device("native").build().unwrap();
    let values = Vec::from_iter((1..100_000).map(|x| 1.0 / x as f32));
    let sums = [1, 3, 8].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap();
        pool.install(|| engine.sum(0..values.len(), element::with(&values)).unwrap())
    });
    assert_eq!(sums, [sums[0]; 3]);
}
