//! Refusals, threads, driver objects and small devices.

use std::sync::Barrier;

use anycl::{Complex, Engine, ErrorKind, Result, VectorLayout};
use anycl_testkit::Faulty;

use super::{SHORT, matrices, reductions};
use crate::common;

#[track_caller]
fn refused<T: std::fmt::Debug>(outcome: Result<T>, kind: ErrorKind, cause: &str) {
    let error = outcome.unwrap_err();
    assert!(
        error.kind() == kind && error.to_string().contains(cause),
        "{error}"
    );
}

#[test]
fn wrong_arguments_are_refused_with_nothing_written() {
    common::on_pocl(|engine| {
        let invalid = |outcome, cause| refused(outcome, ErrorKind::InvalidArgument, cause);
        let [x, mut y, mut z] = [2, 3, 3].map(|len| engine.upload(&vec![1.0f32; len]).unwrap());
        let mut foreign = common::native().upload(&[1.0f32; 3]).unwrap();
        invalid(
            engine.axpy(0.0, x.as_vector(), y.as_vector_mut()),
            "x has 2 elements, but y has 3",
        );
        invalid(
            engine.dot(x.as_vector(), y.as_vector(), z.scalar_mut(0).unwrap()),
            "but y has 3",
        );
        invalid(
            engine.swap(y.as_vector_mut(), foreign.as_vector_mut()),
            "y belongs to another engine",
        );
        invalid(
            engine.nrm2(y.as_vector(), foreign.scalar_mut(0).unwrap()),
            "the result belongs to another",
        );
        invalid(
            engine.rotm(x.as_vector(), y.as_vector_mut(), z.as_vector_mut()),
            "param has 2 elements, not 5",
        );
        let [a, b, s] = y.scalars_mut([0, 1, 2]).unwrap();
        invalid(
            engine.rotg(a, b, foreign.scalar_mut(0).unwrap(), s),
            "c belongs to another engine",
        );
        invalid(y.scalars_mut([1, 1]).map(drop), "element 1 is named twice");
        invalid(y.scalar_mut(3).map(drop), "3");
        for buffer in [y, z, foreign] {
            assert_eq!(buffer.to_vec().unwrap(), [1.0; 3]);
        }
    });
}

#[test]
fn a_device_without_f64_moves_it_but_computes_nothing() {
    Faulty::new().hide_fp64().run(|| {
        let engine = Engine::best().unwrap();
        let (x, mut y) = (
            engine.upload(&[0.1, 0.2]).unwrap(),
            engine.buffer::<f64>(2).unwrap(),
        );
        refused(
            engine.axpy(2.0, x.as_vector(), y.as_vector_mut()),
            ErrorKind::Unsupported,
            "no f64",
        );
        refused(
            engine.asum(x.as_vector(), y.scalar_mut(0).unwrap()),
            ErrorKind::Unsupported,
            "no f64",
        );
        engine
            .copy_vector(x.as_vector(), y.as_vector_mut())
            .unwrap();
        assert_eq!(y.to_vec().unwrap(), [0.1, 0.2]);
    });
}

#[test]
fn a_length_beyond_a_32_bit_device_is_refused() {
    // CL_DEVICE_ADDRESS_BITS.
    Faulty::new().device_u32(0x100D, 32).run(|| {
        let engine = Engine::best().unwrap();
        let (x, mut result) = (engine.upload(&[1.0f32]).unwrap(), engine.buffer(1).unwrap());
        let x = x.vector(VectorLayout::new((1 << 32) + 1).step(0)).unwrap();
        refused(
            engine.dot(x, x, result.scalar_mut(0).unwrap()),
            ErrorKind::Unsupported,
            "2^32",
        );
    });
}

#[test]
fn kernels_step_down_to_the_work_groups_that_they_are_allowed() {
    Faulty::new().discrete_gpu().cap_work_group(8).run(|| {
        let engine = Engine::best().unwrap();
        reductions::check::<Complex<f32>>(&engine, SHORT);
        matrices::check::<Complex<f32>>(&engine, false);
    });
}

#[test]
fn a_thousand_calls_make_one_buffer_and_a_short_reduction_is_one_launch() {
    let driver = Faulty::new();
    driver.run(|| {
        let (engine, len) = (Engine::best().unwrap(), 200_000);
        let x = engine.upload(&vec![1.0f32; len]).unwrap();
        let [mut y, mut result] = [4, 2].map(|len| engine.buffer::<f32>(len).unwrap());
        let two = VectorLayout::new(2);
        driver.clear_calls();
        for _ in 0..500 {
            (engine.asum(x.as_vector(), result.scalar_mut(0).unwrap())).unwrap();
            (engine.axpy_batched(&[1.0, 2.0], (&x, two, &[0, 0]), (&mut y, two, &[2, 0]))).unwrap();
        }
        assert_eq!(driver.calls().count("create buffer"), 1);
        driver.clear_calls();
        engine
            .asum(y.as_vector(), result.scalar_mut(1).unwrap())
            .unwrap();
        assert_eq!(driver.calls().launches().len(), 1);
        assert_eq!(result.to_vec().unwrap(), [len as f32, 3000.0]);
    });
}

#[test]
fn first_calls_may_come_from_several_threads_at_once() {
    common::on_pocl(|engine| {
        let start = &Barrier::new(4);
        std::thread::scope(|scope| {
            for value in [1.0f32, 2.0, 3.0, 4.0] {
                scope.spawn(move || {
                    let x = engine.upload(&vec![value; 200_000]).unwrap();
                    let mut sums = engine.buffer(50).unwrap();
                    start.wait();
                    for at in 0..50 {
                        (engine.sum_vector(x.as_vector(), sums.scalar_mut(at).unwrap())).unwrap();
                    }
                    assert_eq!(sums.to_vec().unwrap(), [200_000.0 * value; 50]);
                });
            }
        });
    });
}

/// All are zero but for the last two.
#[test]
#[ignore = "needs a GPU"]
fn gpu_vectors_may_have_more_than_2_to_the_32_elements() {
    use anycl::f16;
    let (engine, len) = (common::gpu(), (1 << 32) + 5);
    let (mut x, mut result) = (
        engine.buffer::<f16>(len).unwrap(),
        engine.buffer(1).unwrap(),
    );
    x.write(len - 2, &[3.0, 4.0].map(f16::from_f32)).unwrap();
    engine.scal(2.0, x.as_vector_mut()).unwrap();
    (engine.nrm2(x.as_vector(), result.scalar_mut(0).unwrap())).unwrap();
    assert_eq!(result.to_vec().unwrap(), [f16::from_f32(10.0)]);
    let mut index = engine.buffer(1).unwrap();
    refused(
        engine.iamax(x.as_vector(), index.scalar_mut(0).unwrap()),
        ErrorKind::InvalidArgument,
        "u32",
    );
    let end = x.vector(VectorLayout::new(len - 8).offset(8)).unwrap();
    engine.iamax(end, index.scalar_mut(0).unwrap()).unwrap();
    assert_eq!(index.to_vec().unwrap(), [(len - 9) as u32]);
}
