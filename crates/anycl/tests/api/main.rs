//! The public API, as a program uses it.
#![cfg(target_os = "linux")]

mod builds;
mod devices;
mod factors;
mod host;
mod long_work;
mod lost_work;
mod matrices;
mod networks;
mod recording;
mod refusals;
mod resources;
mod step_down;
mod tensors;
mod tuner;
mod values;

use anycl::{Engine, Plan};
use anycl_testkit::{Driver, Faulty};

fn open(device: &str) -> Engine {
    Engine::builder().device(device).build().unwrap()
}

/// Runs `body` on native threads, on PoCL and on PoCL dressed as a desktop GPU.
fn on_all(body: impl Fn(&Engine) -> anycl::Result<()>) {
    on_both(|engine| body(engine).unwrap());
    (Faulty::new().discrete_gpu()).run(|| body(&open("gpu")).unwrap());
}

/// Runs `body` on native threads and on PoCL.
fn on_both(body: impl Fn(&Engine)) {
    Driver::Pocl.run(|| {
        for device in ["native", "cpu"] {
            body(&open(device));
        }
    });
}

/// Small whole numbers, whose sums of products are exact in any order.
fn whole_numbers(len: usize, seed: usize) -> Vec<f32> {
    let value = |at: usize| ((at * at + at * seed) % 251 % 7) as f32 - 3.0;
    (0..len).map(value).collect()
}

/// Numbers between -1 and 1, whose sums depend on their order.
fn fractions(len: usize, seed: u64) -> Vec<f32> {
    let mut rng = fastrand::Rng::with_seed(seed);
    (0..len).map(|_| 2.0 * rng.f32() - 1.0).collect()
}

/// Checks every element of a row-major product of this shape, and gives its plan.
#[track_caller]
fn multiply(engine: &Engine, [m, n, k]: [usize; 3]) -> Plan {
    let (a, b) = (whole_numbers(m * k, 3), whole_numbers(k * n, 5));
    let (of_a, of_b) = (engine.matrix(m, k, &a), engine.matrix(k, n, &b));
    let (of_a, of_b) = (of_a.unwrap(), of_b.unwrap());
    let mut c = engine.matrix(m, n, &vec![1.0f32; m * n]).unwrap();
    (engine.gemm(1.0, of_a.view(), of_b.view(), 2.0, c.view_mut())).unwrap();
    let plan = engine.plan(1.0, of_a.view(), of_b.view(), 2.0, c.view_mut());
    let plan = plan.unwrap();
    for (at, found) in c.to_vec().unwrap().into_iter().enumerate() {
        let sum: f32 = (0..k).map(|p| a[at / n * k + p] * b[p * n + at % n]).sum();
        assert_eq!(found, sum + 2.0, "element {at} of {m}x{n}x{k}\n{plan}");
    }
    plan
}
