//! Long work on a GPU is cut into launches that no watchdog ends, and gives the same bits.

use std::{env, fs};

use anycl::{Buffer, Layout, Result, VectorLayout};
use anycl_testkit::{Faulty, assert_passed, is_child, rerun};

use crate::{fractions, open};

const RESULTS: &str = "ANYCL_TEST_RESULTS";
const VENDOR_ID: u32 = 0x1001;
const COMPUTE_UNITS: u32 = 0x1002;
/// Enough elements for over half a second on one compute unit of an unknown GPU, by the estimate.
const LEN: usize = SIDE * SIDE;
const SIDE: usize = 5700;

#[anycl::kernel]
fn first_three(i: usize, x: &[f32]) -> f32 {
    let mut sum = 0.0;
    for at in 0..3 {
        sum += x[i + at];
    }
    sum
}

/// A number for each row of a square, which changes with any bit in it.
#[anycl::kernel]
fn hash(row: usize, all: &[f32]) -> u32 {
    let mut hash = 0u32;
    for col in 0..SIDE {
        hash = hash.rotate_left(5) * 31 + all[row * SIDE + col].to_bits();
    }
    hash
}

/// Each routine's name, its launches and the bits of its result.
fn run_all(driver: &Faulty) -> Result<Vec<(String, usize, Vec<u32>)>> {
    let engine = &open("gpu");
    let x = engine.upload(&fractions(1009, 1).repeat(LEN / 1009 + 1)[..LEN])?;
    let (mut y, square) = (engine.buffer::<f32>(LEN)?, Layout::row_major(SIDE, SIDE));
    let row = VectorLayout::new(SIDE);
    let mut all = Vec::new();
    let mut note = |name: &str, kernel: &str, bits: Vec<u32>| {
        let calls = driver.calls().0;
        let launch = format!("launch anycl_{kernel}");
        let places = Vec::from_iter((0..calls.len()).filter(|&at| calls[at] == launch));
        // A watchdog times all that is sent at once.
        let is_sent = |pair: &&[usize]| calls[pair[0]..pair[1]].iter().any(|it| it == "flush");
        let pieces = 1 + places.windows(2).filter(is_sent).count();
        all.push((name.to_owned(), pieces, bits));
        driver.clear_calls();
    };
    let bits = |values: Vec<f32>| bytemuck::cast_vec(values);
    let digest = |y: &Buffer<f32>| engine.map(0..SIDE, hash::with(y))?.to_vec();

    let doubles = Vec::from_iter(
        fractions(300 * 2000, 2)
            .into_iter()
            .map(|x| f64::from(x) / 3.0),
    );
    let (a, mut c) = (
        engine.matrix(300, 2000, &doubles)?,
        engine.zeros::<f64>(300, 300)?,
    );
    let plan = engine.plan(1.0, a.view(), a.view().t(), 1.0, c.view_mut())?;
    driver.clear_calls();
    engine.gemm(1.0, a.view(), a.view().t(), 1.0, c.view_mut())?;
    let pieces = &serde_json::json!(plan)["launches"][0]["pieces"];
    assert_eq!(pieces, driver.calls().count("launch"), "{plan}");
    note("gemm", "gemm", bytemuck::pod_collect_to_vec(&c.to_vec()?));

    engine.transpose(x.view(square)?, y.view_mut(square)?)?;
    note("transpose", "omatcopy", digest(&y)?);
    engine.axpy(0.3, x.as_vector(), y.as_vector_mut())?;
    note("axpy", "elementwise", digest(&y)?);
    engine.ger(0.3, x.vector(row)?, x.vector(row)?, y.view_mut(square)?)?;
    note("ger", "update", digest(&y)?);
    let mut dot = engine.buffer(1)?;
    engine.dot(x.as_vector(), y.as_vector(), dot.scalar_mut(0)?)?;
    note("dot", "reduction", bits(dot.to_vec()?));
    let short = engine.upload(&fractions(8000, 3))?;
    let sums = engine.map(0..7998, first_three::with(&short))?;
    note("a Rust kernel", "kernel", bits(sums.to_vec()?));
    Ok(all)
}

/// The two GPUs differ only in their maker, and so in the speed that they are taken to have.
#[test]
fn it_is_cut_on_a_slow_gpu_and_has_the_bits_of_one_launch_on_a_fast_one() {
    if is_child() {
        let results = serde_json::to_vec(&run_all(&Faulty::new()).unwrap()).unwrap();
        return fs::write(env::var(RESULTS).unwrap(), results).unwrap();
    }
    let [slow, fast] = [0, 0x1002].map(|vendor| {
        let driver = Faulty::new().discrete_gpu().log_details();
        let driver = driver
            .device_u32(COMPUTE_UNITS, 1)
            .device_u32(VENDOR_ID, vendor);
        let (file, mut variables) = (tempfile::NamedTempFile::new().unwrap(), driver.env());
        variables.push((RESULTS.into(), file.path().display().to_string()));
        assert_passed(&rerun(variables));
        serde_json::from_slice::<Vec<(String, usize, Vec<u32>)>>(&fs::read(file).unwrap()).unwrap()
    });
    assert_eq!(slow.len(), 6);
    for ((name, pieces, bits), (_, whole, expected)) in slow.into_iter().zip(fast) {
        assert!(
            pieces > 1 && whole == 1,
            "{name}: {pieces} and {whole} launches"
        );
        assert!(bits == expected, "{name}");
    }
}
