//! Users' OpenCL C, through the public API.
#![cfg(target_os = "linux")]
// Every launch here stays inside its buffers, or is meant to be refused.
#![allow(clippy::undocumented_unsafe_blocks)]

mod aliasing;
mod building;
mod launching;
mod memory;
mod sharing;

use anycl::cl::Kernel;
use anycl::{Engine, ErrorKind, Result};
use anycl_testkit::Driver;

/// Runs `body` on PoCL and on the 1.1 test driver.
fn on_new_and_old(body: impl Fn(&Engine)) {
    for driver in [Driver::Pocl, Driver::Mask] {
        driver.run(|| body(&Engine::builder().device("0").build().unwrap()));
    }
}

/// The kernel named `k`.
fn kernel(engine: &Engine, source: &str) -> Kernel {
    let program = engine.program().source("k.cl", source).build();
    program.unwrap().kernel("k").unwrap()
}

#[track_caller]
fn assert_fails<T: std::fmt::Debug>(result: Result<T>, kind: ErrorKind, cause: &str) {
    let error = result.unwrap_err();
    assert!(error.to_string().contains(cause), "{error}");
    assert_eq!(error.kind(), kind, "{error}");
}

#[test]
#[ignore = "needs a GPU"]
fn on_a_gpu() {
    let open = || Engine::builder().device("gpu").build().unwrap();
    let engine = open();
    building::joins_files(&engine);
    building::names_the_user_s_line(&engine);
    launching::passes_every_kind(&engine);
    launching::refuses_wrong_arguments(&engine);
    memory::fills_and_copies(&engine);
    memory::images(&engine);
    sharing::orders_two_queues(&engine);
}
