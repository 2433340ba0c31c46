//! Whole models and the safe operators, on devices beside the host.
#![cfg(all(target_os = "linux", feature = "models"))]

mod faults;
mod fusion;
mod fuzz;
mod layers;
mod net;
mod operators;
mod precision;
mod random;
mod runs;
mod stages;

use anycl::Engine;
use anycl_testkit::{Driver, assert_passed, is_child, rerun};

fn open(device: &str) -> Engine {
    Engine::builder().device(device).build().unwrap()
}

/// Runs `body` on the 1.1 test driver, as an embedded device that has no 64-bit integers.
fn without_long_integers(body: impl FnOnce()) {
    if is_child() {
        return body();
    }
    let embedded = ("MASK_EMBEDDED".into(), "1".into());
    assert_passed(&rerun(Driver::Mask.env().into_iter().chain([embedded])));
}

/// Checks that this is an error whose message has all these words.
#[track_caller]
fn refused<T>(result: anycl::Result<T>, words: &[&str]) -> anycl::Error {
    let error = result.err().expect("it was accepted");
    let message = error.to_string();
    assert!(words.iter().all(|it| message.contains(it)), "{message}");
    error
}
