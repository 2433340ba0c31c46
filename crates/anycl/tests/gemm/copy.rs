//! Copies and transpositions.

use anycl::{Element, Engine};
use anycl_testkit::Driver;
use fastrand::Rng;
use half::f16;

use crate::case::{array, layout, place};
use crate::open;

/// Every bit pattern must survive, signalling NaNs too, and nothing else may change.
fn check<T: Element>(engine: &Engine, count: usize, limit: usize) {
    let mut rng = Rng::with_seed(1);
    for _ in 0..count {
        let (rows, cols, batch) = (rng.usize(..limit), rng.usize(..limit), rng.usize(1..3));
        let (sources, from_cols, to_cols) =
            (if rng.bool() { batch } else { 1 }, rng.bool(), rng.bool());
        let from = place(&mut rng, [rows, cols, sources], from_cols, false);
        let to = place(&mut rng, [rows, cols, batch], to_cols, false);
        let mut source = vec![T::from_f64(0.0); from.end()];
        rng.fill(bytemuck::cast_slice_mut(&mut source));
        let mut expected: Vec<T> = array(&to, 9, -93.0, || 5.0);

        let (input, mut output) = (
            engine.upload(&source).unwrap(),
            engine.upload(&expected).unwrap(),
        );
        let views = (input.view(layout(&from)), output.view_mut(layout(&to)));
        engine.copy(views.0.unwrap(), views.1.unwrap()).unwrap();
        for (item, row, col) in to.elements() {
            expected[to.index(item, row, col)] = source[from.index(item, row, col)];
        }
        let bits = |values: &[T]| bytemuck::cast_slice::<T, u8>(values).to_vec();
        assert!(
            bits(&output.to_vec().unwrap()) == bits(&expected),
            "{from:?} to {to:?}"
        );
    }
}

pub fn check_all(engine: &Engine, count: usize, limit: usize) {
    check::<f16>(engine, count, limit);
    check::<f32>(engine, count, limit);
    check::<f64>(engine, count, limit);
}

#[test]
fn copies_keep_every_bit_on_native_threads() {
    check_all(&open("native"), 50, 100);
}

#[test]
fn copies_keep_every_bit_on_a_cpu_and_a_gpu_profile() {
    Driver::Pocl.run(|| check_all(&open("cpu"), 50, 100));
    anycl_testkit::Faulty::new()
        .discrete_gpu()
        .run(|| check::<f32>(&open("gpu"), 50, 100));
}

#[test]
fn copies_need_no_fp64_and_never_stray() {
    for driver in [Driver::Rusticl, Driver::Oclgrind] {
        driver.run(|| check::<f64>(&open("0"), 6, 40));
    }
}
