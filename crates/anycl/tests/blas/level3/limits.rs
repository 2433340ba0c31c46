//! Devices with little room, many calls, many threads and huge buffers.

use std::sync::Barrier;

use anycl::{Complex, Engine, ErrorKind, Layout, f16};
use anycl_testkit::Faulty;
use fastrand::Rng;

use super::case::{Case, Routine};
use super::{batched, sweep};
use crate::common::{gpu, on_pocl};

type C32 = Complex<f32>;

#[test]
fn a_small_workspace_is_used_in_panels() {
    const GLOBAL_MEM_SIZE: u32 = 0x101f;
    // The workspace may take a sixteenth of this.
    let driver = Faulty::new().device_u64(GLOBAL_MEM_SIZE, 1 << 20);
    driver.run(|| {
        let engine = &Engine::best().unwrap();
        sweep::<C32>(engine, &[[150, 140, 100]], 1, true);
        sweep::<f16>(engine, &[[200, 100, 40]], 1, true);
        batched::sweep::<C32>(engine, &[[150, 33, 8, 4]], true);

        let rng = &mut Rng::with_seed(12);
        for routine in Routine::ALL {
            let case = Case::new::<C32>(rng, routine, [150, 140, 100], 1).by_rows();
            let fresh = &Engine::best().unwrap();
            let mut data = case.data::<C32>(fresh, |_, _, _| 0.0.into());
            driver.clear_calls();
            case.run(fresh, &mut data);
            let calls = driver.calls();
            let first = calls.buffer_sizes()[0];
            assert!(first <= 1 << 16, "{routine:?} took {first} bytes");
        }
    });
}

#[test]
fn kernels_step_down_to_small_work_groups() {
    (Faulty::new().discrete_gpu().cap_work_group(4)).run(|| {
        sweep::<f32>(&Engine::best().unwrap(), &[[5, 7, 3], [43, 40, 9]], 1, true);
    });
}

#[test]
fn queued_calls_reuse_memory_and_kernels() {
    let driver = Faulty::new();
    driver.run(|| {
        let (engine, rng) = (&Engine::best().unwrap(), &mut Rng::with_seed(13));
        let mut calls = Routine::ALL.map(|routine| {
            let case = Case::new::<C32>(rng, routine, [140, 40, 40], 1).by_rows();
            (case, case.data::<C32>(engine, |_, _, _| 0.0.into()))
        });
        let (a, mut c) = (
            engine.buffer::<f32>(400).unwrap(),
            engine.buffer(1200).unwrap(),
        );
        let square = Layout::row_major(20, 20);
        let mut round = || {
            calls
                .iter_mut()
                .for_each(|(case, data)| case.run(engine, data));
            let (input, output) = (
                (&a, square, &[0; 3][..]),
                (&mut c, square, &[800, 0, 400][..]),
            );
            (engine.gemm_batched([false; 2], &[1.0; 3], input, input, &[0.0; 3], output)).unwrap();
        };
        round();
        engine.finish().unwrap();
        driver.clear_calls();
        (0..100).for_each(|_| round());
        engine.finish().unwrap();
        let log = driver.calls();
        assert!(log.launches().len() >= 1000);
        assert_eq!((log.objects_made(), log.count("build")), (0, 0));
        assert_eq!(log.events_held(), 0);
    });
}

#[test]
fn threads_may_make_their_first_calls_at_once() {
    on_pocl(|engine| {
        let start = Barrier::new(4);
        std::thread::scope(|scope| {
            for thread in 0..4 {
                let start = &start;
                scope.spawn(move || {
                    start.wait();
                    sweep::<C32>(engine, &[[40 + thread, 35, 33]], 2, true);
                });
            }
        });
    });
}

#[test]
fn doubles_are_refused_where_the_device_has_none() {
    Faulty::new().hide_fp64().run(|| {
        let (engine, rng) = (&Engine::best().unwrap(), &mut Rng::with_seed(14));
        let a = engine.zeros::<Complex<f64>>(2, 2).unwrap();
        let mut c = engine.zeros(2, 2).unwrap();
        for routine in Routine::ALL {
            let case = Case::new::<Complex<f64>>(rng, routine, [2; 3], 1);
            let error = case.call(engine, [a.view(); 2], c.view_mut()).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Unsupported, "{error}");
        }
    });
}

/// The last rows of each matrix lie more than 2³² parts from its first.
#[test]
#[ignore = "needs a GPU with 20 GB in one buffer"]
fn gpu_offsets_beyond_32_bits() {
    const SIDE: usize = 150;
    const LEADING: usize = 15_000_000;
    let (engine, rng) = (&gpu(), &mut Rng::with_seed(15));
    let mut all = engine.buffer::<C32>(SIDE * LEADING).unwrap();
    let far = [0, 1, 2].map(|at| {
        Layout::row_major(SIDE, SIDE)
            .leading(LEADING)
            .offset(at * SIDE)
    });
    for routine in Routine::ALL {
        let case = Case::new::<C32>(rng, routine, [SIDE; 3], 1);
        let near = case.places.each_ref().map(crate::common::layout);
        let mut data = case.data::<C32>(engine, |operand, _, _| case.random::<C32>(rng, operand));
        for at in 0..3 {
            (engine.copy(
                data[at].buffer.view(near[at]).unwrap(),
                all.view_mut(far[at]).unwrap(),
            ))
            .unwrap();
        }
        let (c, inputs) = all.split(far[2], [far[0], far[1]]).unwrap();
        case.call(engine, inputs, c).unwrap();
        (engine.copy(
            all.view(far[2]).unwrap(),
            data[2].buffer.view_mut(near[2]).unwrap(),
        ))
        .unwrap();
        case.verify(&data);
    }
}
