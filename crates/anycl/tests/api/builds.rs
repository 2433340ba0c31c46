//! A build delays only the calls that need its kernel.

use std::thread;
use std::time::{Duration, Instant};

use anycl::Engine;
use anycl_testkit::Faulty;

use crate::{multiply, open};

/// A driver that holds every build of a product's kernel. Its name and version are those of a PoCL
/// that lets threads build at once.
fn holding() -> Faulty {
    Faulty::new()
        .platform_name("ARM")
        .driver_version("7.0")
        .hold_builds("anycl_gemm")
}

/// Waits for something that another thread is about to do. The limit only ends a test that hangs.
#[track_caller]
fn wait_until(condition: impl Fn() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(100), "it stalls");
        thread::sleep(Duration::from_millis(5));
    }
}

fn scale(engine: &Engine) {
    let mut x = engine.upload(&[2.0f32]).unwrap();
    engine.scal(3.0, x.as_vector_mut()).unwrap();
    assert_eq!(x.to_vec().unwrap(), [6.0]);
}

#[test]
fn a_build_stalls_no_call_whose_kernel_is_ready() {
    // The second driver is not recognised, so its builds take turns.
    for driver in [holding(), Faulty::new().hold_builds("anycl_gemm")] {
        driver.run(|| {
            let engine = open("cpu");
            driver.resume_build();
            multiply(&engine, [40; 3]);
            scale(&engine);
            thread::scope(|scope| {
                let builder = scope.spawn(|| multiply(&engine, [40, 1, 40]));
                wait_until(|| driver.calls().count("hold") == 2);
                // The second shape is new, and has the first one's kernel.
                multiply(&engine, [40; 3]);
                multiply(&engine, [41, 42, 43]);
                scale(&engine);
                assert!(!builder.is_finished());
                driver.resume_build();
            });
        });
    }
}

#[test]
fn two_kernels_build_at_once_and_each_only_once() {
    let driver = holding();
    driver.run(|| {
        let engine = &open("cpu");
        thread::scope(|scope| {
            let shapes = [[40; 3], [41; 3], [40, 1, 40], [41, 1, 40]];
            let threads = shapes.map(|shape| scope.spawn(move || multiply(engine, shape)));
            wait_until(|| driver.calls().count("hold") == 2);
            // A third kernel is built meanwhile. The real PoCL never has two builds at once.
            scale(engine);
            for finished in [2, 4] {
                driver.resume_build();
                wait_until(|| threads.iter().filter(|it| it.is_finished()).count() == finished);
            }
        });
        assert_eq!(driver.calls().count("hold"), 2);
    });
}
