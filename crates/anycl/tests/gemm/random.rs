//! Random products and convolutions with the planner's own choices, as many as are asked for.
//!
//! A kind fixes the types, the transposes, the alignment and the range of sizes. Those decide the
//! kernels, so there are few to build.

use anycl::Engine;
use anycl_testkit::Driver;
use anycl_testkit::stress::{self, Rng};

use crate::case::never_stepped_down;
use crate::convolution::Layer;
use crate::open;
use crate::shapes::Stream;

const TYPES: [&str; 8] = [
    "f32", "f16", "f64", "bf16", "f16>f32", "tf32", "bf16>f32", "split",
];
const PAIRS: [&str; 4] = ["nn", "tn", "nt", "tt"];

#[derive(Clone, Copy, Debug)]
enum Job {
    /// With the largest M, N and K.
    Product([usize; 3]),
    /// The same, through an output stage.
    Fused([usize; 3]),
    Convolution,
}

/// A prime number of them, so that each meets every type.
const JOBS: [Job; 7] = [
    Job::Product([70, 70, 70]),
    Job::Convolution,
    Job::Product([300, 300, 20]),
    Job::Fused([70, 70, 70]),
    Job::Product([20, 20, 4500]),
    Job::Product([140, 140, 300]),
    Job::Product([600, 2, 600]),
];

fn case(engine: &Engine, kind: u64, rng: &mut Rng) -> String {
    let kind = kind as usize;
    let lacks_f64 = !engine.device().supports(anycl::ElementType::F64);
    let types = match TYPES[kind % 8] {
        "f64" if lacks_f64 => "f32",
        types => types,
    };
    // Any 64 kinds in a row have each type in each pair and alignment, and a few have some of each.
    let form = (kind + 3 * (kind / 8) + kind % 8 / 4) % 8;
    let (pair, alignment) = (PAIRS[form / 2], ["odd", "aligned"][form % 2]);
    let (text, job) = (format!("{types} {pair} {alignment}"), JOBS[kind % 7]);
    let (stream, most) = match (Stream::new(&text), job) {
        (stream, Job::Product(most)) => (stream, most),
        (stream, Job::Fused(most)) => (stream.fused(), most),
        (stream, Job::Convolution) => {
            let limit = if rng.u8(..64) == 0 { 24 } else { 10 };
            Layer::draw(rng, limit).check(engine, &stream, rng.u64(..));
            return format!("{job:?} {text}");
        }
    };
    let sizes = stress::sizes(rng, most, 200_000);
    let mut case = stream.case(rng, sizes);
    if rng.u8(..32) == 0 {
        case.alpha = 0.0;
    }
    let plan = case.check(engine);
    assert!(never_stepped_down(&plan), "{case:?}\n{plan}");
    format!("{job:?} {text}")
}

fn run(device: &str, short: [u64; 2]) {
    let engine = open(device);
    stress::cases(short, |kind, rng| case(&engine, kind, rng));
}

#[test]
fn on_native_threads() {
    run("native", [1120, 56]);
}

#[test]
fn on_opencl_1_1() {
    Driver::Mask.run(|| run("cpu", [600, 2]));
}

#[test]
#[ignore = "long; ANYCL_DEVICE names the device"]
fn on_the_chosen_device() {
    let device = std::env::var("ANYCL_DEVICE").expect("ANYCL_DEVICE names the device");
    run(&device, [700, 7]);
}
