//! Where inputs come from and outputs go.

use anycl::{Engine, ErrorKind, Layout};
use anycl_core::Stream;
use anycl_map::{Mapper, Reduction, Style};
use anycl_runtime::{Cache, Context, Queue};
use anycl_testkit::{Driver, Faulty};

use crate::faults::misbehave;
use crate::open;
use crate::sizes::place;

#[anycl::kernel]
pub fn add(i: usize, x: &[f32], y: &[f32]) -> f32 {
    x[i] + y[i]
}

pub fn check(engine: &Engine) {
    // Enough for the work-items of a large GPU to take several elements each.
    let len = if engine.device().kind() == anycl::DeviceKind::Gpu {
        9_000_001
    } else {
        70_001
    };
    let values = Vec::from_iter((0..len).map(|i| (i % 1000) as f32));
    let (x, mut out) = (
        engine.upload(&values).unwrap(),
        engine.upload(&values).unwrap(),
    );
    for range in [3..len - 2, 0..0, len..len] {
        engine
            .map_into(range, add::with(&x, &values), &mut out)
            .unwrap();
    }
    let expected = |i: usize| values[i] * if (3..len - 2).contains(&i) { 2.0 } else { 1.0 };
    assert!(out.to_vec().unwrap().into_iter().eq((0..len).map(expected)));

    // One buffer twice, while the host reads it too.
    let mapped = x.map().unwrap();
    let twice = engine.map(4..6, add::with(&x, &x)).unwrap();
    assert_eq!(twice.to_vec().unwrap(), [2.0 * mapped[4], 10.0]);
    assert!(
        engine
            .map(len + 9..len, add::with(&x, &x))
            .unwrap()
            .is_empty()
    );

    let error = engine
        .map_into(0..len + 1, add::with(&x, &x), &mut out)
        .unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidArgument);
    assert!(
        error
            .to_string()
            .ends_with(&format!("an output of {len} elements")),
        "{error}"
    );
    let error = engine
        .map(0..len, add::with(&x, &values[..len - 700]))
        .unwrap_err();
    assert!(
        error
            .to_string()
            .contains(&format!("element {}:", len - 700)),
        "{error}"
    );
}

#[test]
fn follows_and_feeds_products() {
    Driver::Pocl.run(|| {
        let engine = open("0");
        let a = engine.matrix(2, 2, &[1.0f32, 2.0, 3.0, 4.0]).unwrap();
        let mut c = engine.zeros::<f32>(2, 2).unwrap();
        engine
            .gemm(1.0, a.view(), a.view(), 0.0, c.view_mut())
            .unwrap();
        let sum = engine.map(0..4, add::with(&a, &c)).unwrap();
        let sum = sum.view(Layout::row_major(2, 2)).unwrap();
        engine.gemm(1.0, sum, a.view(), 0.0, c.view_mut()).unwrap();
        assert_eq!(c.to_vec().unwrap(), [44.0, 64.0, 96.0, 140.0]);
    });
}

#[test]
fn refuses_the_buffers_of_another_engine() {
    Driver::Pocl.run(|| {
        let engines = [open("0"), open("0"), open("native")];
        for (ours, theirs) in [(0, 1), (0, 2), (2, 0)] {
            let (engine, mut foreign) = (&engines[ours], engines[theirs].buffer(1).unwrap());
            let input = engine.sum(0..1, add::with(&[1.0], &foreign)).unwrap_err();
            assert_eq!(input.to_string(), "an input belongs to another engine");
            let output = engine.map_into(0..1, add::with(&[1.0], &[1.0]), &mut foreign);
            assert_eq!(
                output.unwrap_err().to_string(),
                "the output belongs to another engine"
            );
        }
    });
}

#[test]
fn threads_share_an_engine_but_not_their_faults() {
    Driver::Pocl.run(|| {
        let engine = &open("0");
        std::thread::scope(|scope| {
            for thread in 0..4 {
                scope.spawn(move || {
                    let x = vec![thread as f32; 300 - thread % 2];
                    for _ in 0..50 {
                        let sum = engine.sum(0..300, add::with(&x, &x)).ok();
                        assert_eq!(sum, (thread % 2 == 0).then_some(600.0 * thread as f32));
                    }
                });
            }
        });
    });
}

/// The driver is a small GPU that allows a kernel fewer work-items than a reduction has lanes.
#[test]
fn builds_once_and_keeps_the_binary() {
    let old = "OpenCL 1.2 small";
    let driver = Faulty::new().gpu().cap_work_group(24).device_u32(0x1002, 1);
    let driver = driver.versions(old, old, "OpenCL C 1.2");
    driver.run(|| {
        let values = Vec::from_iter((0..9000).map(|i| 1.0 / (i + 1) as f32));
        let call = add::with(&values, &values);
        let expected = open("native").sum(0..9000, call.clone()).unwrap();
        for (builds, loads) in [(2, 0), (0, 2)] {
            let engine = open("gpu");
            driver.clear_calls();
            for _ in 0..2 {
                assert_eq!(engine.sum(0..9000, call.clone()).unwrap(), expected);
                let twice = engine.map(0..9000, call.clone()).unwrap().to_vec().unwrap();
                assert!(
                    twice
                        .iter()
                        .zip(&values)
                        .all(|(&twice, once)| twice == 2.0 * once)
                );
            }
            let calls = driver.calls();
            assert_eq!((calls.count("build"), calls.count("load")), (builds, loads));
        }
    });
}

/// Runs the style that only PoCL gets on the one device there is.
pub fn check_serial() {
    let context = Context::new(&anycl_runtime::discover().devices[0]).unwrap();
    let stream = Stream::open(Queue::new(&context).unwrap(), Cache::disabled());
    let mapper = Mapper::with_style(stream, Style::Serial);
    let expected = Vec::from_iter((3..700).map(|i| place(i, 7, 2)));
    let results = mapper.map((3..700).into(), place::with(7, 2)).unwrap();
    assert_eq!(results.to_vec().unwrap(), expected);
    let max = mapper.reduce(Reduction::Max, (3..700).into(), place::with(7, 2));
    assert_eq!(max.unwrap(), expected.into_iter().max());
    for wrong in 0..6 {
        let call = misbehave::with(&[7; 40], &[], wrong, 33);
        assert_eq!(
            mapper.map((0..60).into(), call).unwrap_err().kind(),
            ErrorKind::Fault
        );
    }
}
