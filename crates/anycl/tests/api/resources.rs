//! Threads, scratch memory, driver objects and the cache on disk.

use std::fs;
use std::sync::Barrier;

use anycl::{Engine, Layout};
use anycl_testkit::{Driver, Faulty, assert_passed, is_child, rerun};

use crate::multiply;

#[test]
fn first_calls_may_come_from_several_threads_and_engines_at_once() {
    Driver::Pocl.run(|| {
        let (shared, start) = (Engine::best().unwrap(), Barrier::new(6));
        std::thread::scope(|scope| {
            for thread in 0..6 {
                let (shared, start) = (&shared, &start);
                scope.spawn(move || {
                    start.wait();
                    let engine = match thread % 2 {
                        0 => shared.clone(),
                        _ => Engine::best().unwrap(),
                    };
                    for round in 0..20 {
                        multiply(&engine, [40 + thread, 40 + round, 9 + thread]);
                    }
                });
            }
        });
    });
}

#[test]
fn an_engine_releases_everything_and_another_can_follow() {
    let driver = Faulty::new();
    driver.run(|| {
        for _ in 0..2 {
            multiply(&Engine::best().unwrap(), [40, 40, 40]);
            let calls = driver.calls();
            for kind in ["context", "queue", "program", "kernel", "buffer"] {
                let count = |verb| calls.count(&format!("{verb} {kind}"));
                assert!(count("create") > 0, "{kind}");
                assert_eq!(count("create"), count("release"), "{kind}");
            }
        }
    });
}

#[test]
fn a_process_may_exit_with_work_queued() {
    if is_child() {
        let engine = Engine::best().unwrap();
        let a = engine.zeros::<f32>(500, 500).unwrap();
        let mut c = engine.zeros::<f32>(500, 500).unwrap();
        for _ in 0..20 {
            (engine.gemm(1.0, a.view(), a.view(), 0.0, c.view_mut())).unwrap();
        }
        std::process::exit(0);
    }
    assert_passed(&rerun(Driver::Pocl.env()));
}

/// The device has so many compute units that K is cut, whatever its length.
#[test]
fn a_thousand_queued_calls_share_one_scratch_buffer() {
    let driver = Faulty::new().device_u32(0x1002, 256);
    driver.run(|| {
        let [m, n, k] = [512, 8, 4096];
        let engine = Engine::best().unwrap();
        let ones = engine.matrix(k, m, &vec![1.0f32; k * m]).unwrap();
        let ones = ones.into_buffer();
        let a = ones.view(Layout::row_major(k, m)).unwrap().t();
        let b = ones.view(Layout::row_major(k, n)).unwrap();
        let mut c = engine.zeros::<f32>(m, n).unwrap();
        let plan = engine.plan(1.0, a, b, 1.0, c.view_mut()).unwrap();
        assert_ne!(serde_json::json!(plan)["scratch_bytes"], 0, "{plan}");

        driver.clear_calls();
        for _ in 0..1000 {
            engine.gemm(1.0, a, b, 1.0, c.view_mut()).unwrap();
        }
        assert_eq!(c.to_vec().unwrap(), vec![1000.0 * k as f32; m * n]);
        assert!(driver.calls().objects_made() <= 1);
        assert_eq!(driver.calls().events_held(), 0);
    });
}

#[test]
fn a_second_process_builds_nothing_unless_the_cache_is_damaged() {
    if is_child() {
        multiply(&Engine::best().unwrap(), [40, 40, 40]);
        return;
    }
    let (driver, cache) = (Faulty::new(), tempfile::tempdir().unwrap());
    let builds_and_loads = || {
        let mut variables = driver.env();
        variables.push(("ANYCL_CACHE_DIR".into(), cache.path().display().to_string()));
        driver.clear_calls();
        assert_passed(&rerun(variables));
        ["build", "load"].map(|call| driver.calls().count(call))
    };
    // The builds are those of the device's probe and of the product.
    assert_eq!(builds_and_loads(), [2, 0]);
    assert_eq!(builds_and_loads(), [0, 1]);
    for entry in fs::read_dir(cache.path()).unwrap() {
        let path = entry.unwrap().path();
        let mut bytes = fs::read(&path).unwrap();
        *bytes.last_mut().unwrap() ^= 1;
        fs::write(path, bytes).unwrap();
    }
    assert_eq!(builds_and_loads(), [2, 0]);
    assert_eq!(builds_and_loads(), [0, 1]);
}
