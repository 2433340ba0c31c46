//! An engine on each driver. A driver's body runs in a child process, once for each test.

use anycl::{Engine, Field};
use anycl_testkit::{Driver, Faulty};

/// The engine that `device` names.
pub fn open(device: &str) -> Engine {
    Engine::builder().device(device).build().unwrap()
}

/// Native threads.
pub fn native() -> Engine {
    open("native")
}

/// A real GPU, for `#[ignore]` tests.
pub fn gpu() -> Engine {
    open("gpu")
}

/// Runs `body` on PoCL, which gets the kernels for CPUs.
pub fn on_pocl(body: impl FnOnce(&Engine)) {
    Driver::Pocl.run(|| body(&open("cpu")));
}

/// Runs `body` on the 1.1 test driver.
pub fn on_mask(body: impl FnOnce(&Engine)) {
    Driver::Mask.run(|| body(&open("0")));
}

/// Runs `body` on PoCL dressed as a desktop GPU, which gets the kernels for those.
pub fn on_gpu_profile(body: impl FnOnce(&Engine)) {
    (Faulty::new().discrete_gpu()).run(|| body(&open("gpu")));
}

/// Runs `body` on Clover and rusticl, which get the kernels for phones, and on Oclgrind, which
/// finds races and stray accesses. Keep sizes tiny.
pub fn on_slow_drivers(body: impl Fn(&Engine)) {
    for driver in [Driver::Clover, Driver::Rusticl, Driver::Oclgrind] {
        driver.run(|| body(&open("0")));
    }
}

/// Whether the engine computes in `T`.
pub fn has<T: Field>(engine: &Engine) -> bool {
    let fp64 = |index: usize| anycl_runtime::discover().devices[index].profile().fp64;
    size_of::<T::Magnitude>() < 8 || engine.device().index().is_none_or(fp64)
}

/// Calls `function::<T>(arguments)` for each of the six types.
#[macro_export]
macro_rules! each_field {
    ($function:ident($($argument:expr),*)) => {{
        $function::<f32>($($argument),*);
        $function::<f64>($($argument),*);
        $function::<anycl::Complex<f32>>($($argument),*);
        $function::<anycl::Complex<f64>>($($argument),*);
        $function::<anycl::f16>($($argument),*);
        $function::<anycl::bf16>($($argument),*);
    }};
}
