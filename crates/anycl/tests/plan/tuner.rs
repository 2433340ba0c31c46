//! What the tuner saves, given workers whose answers are scripted.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anycl_core::ElementType::F32;
use anycl_core::Target;
use anycl_gemm::tuning::{Store, Tuning};
use anycl_gemm::{F32Mode, candidates};
use anycl_runtime::Cache;
use anycl_tune::{Request, Tuner, Worker, Workload};

use crate::cube;
use crate::devices::xeon;

type Answer = Result<f64, String>;
type Script = dyn Fn(&Request, Duration) -> Answer + Send + Sync;

#[derive(Clone)]
struct Scripted(Arc<Script>);

impl Worker for Scripted {
    fn ask(&mut self, request: &Request, limit: Duration) -> Answer {
        (self.0)(request, limit)
    }
}

/// Whether the second choice is saved. It takes 2 s, and nothing else but the default works.
fn saves(
    cache: &Cache,
    seconds: u64,
    default: impl Fn(Duration) -> Answer + Send + Sync + 'static,
) -> bool {
    let (profile, folder) = (xeon(), tempfile::tempdir().unwrap());
    let choices = candidates(&Target::new(&profile), &Tuning::default(), &cube(F32, 256));
    let worker = Scripted(Arc::new(move |request, limit| {
        let place = |choice: &anycl_gemm::Candidate| choice.setting == Some(request.setting);
        match choices.iter().position(place) {
            Some(0) => default(limit),
            Some(1) => Ok(2.0),
            _ => Err("it does not build".into()),
        }
    }));
    let store = Store::in_folder(folder.path());
    let tuner = Tuner {
        profile: &profile,
        store: &store,
        cache,
        budget: Duration::from_secs(seconds),
        ignore_shipped: false,
        spawn: &|| Ok(Box::new(worker.clone())),
    };
    let workload = Workload::new(F32, F32Mode::Exact, [256; 3], [false; 2]).unwrap();
    let outcome = tuner.run(&[workload], &mut |_| {}).unwrap().remove(0);
    assert_eq!(outcome.before.is_some(), seconds > 0, "{outcome}");
    !store.load().unwrap().is_empty()
}

fn is_displaced(default: impl Fn(Duration) -> Answer + Send + Sync + 'static) -> bool {
    saves(&Cache::disabled(), 100, default)
}

#[test]
fn a_default_that_there_was_no_time_to_try_is_not_displaced() {
    let folder = tempfile::tempdir().unwrap();
    let cache = Cache::in_folder(folder.path());
    assert!(saves(&cache, 100, |_| Err("it crashed".into())));
    assert!(!saves(&cache, 0, |_| Ok(1.0)));
}

#[test]
fn a_slower_setting_displaces_only_a_default_that_really_fails() {
    assert!(!is_displaced(|_| Ok(1.0)));
    assert!(is_displaced(|_| Err("it crashed".into())));
    assert!(!is_displaced(|limit| match limit.as_secs() {
        30.. => Ok(1.0),
        _ => Err("it was still being built".into()),
    }));
    let first = AtomicBool::new(true);
    assert!(!is_displaced(move |_| {
        match first.swap(false, Ordering::Relaxed) {
            true => Err("memory was short".into()),
            false => Ok(1.0),
        }
    }));
}
