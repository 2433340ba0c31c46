//! Convolutions and output stages, in every portable family and on every driver.

use anycl::{Engine, Layout, Side};
use anycl_testkit::Driver;

use crate::convolution::{Layer, check_random};
use crate::open;
use crate::shapes::Stream;

/// Each line costs one build, or three where K is cut.
pub const CONVOLUTIONS: &[&str] = &[
    "f32 n odd packed rows=12 width=16 panel=2 k=32",
    "f64 t odd packed rows=4 vectors=3 width=4 panel=2 k=16",
    "f16 n odd packed panel=4 k=32 fill=16 slice=32",
    "f32 t odd tiled m=32 n=64 k=8 rows=4 cols=4",
    "f16>f32 n odd tiled m=16 n=8 k=4 rows=2 cols=2",
    "bf16 n odd blocked rows=2 cols=4 width=2 down=2 across=4",
];

pub const STAGES: &[&str] = &[
    "f32 nn odd packed panel=2 k=32",
    "f16 nt odd tiled m=32 n=32 k=4 rows=4 cols=4",
    "f64 tn odd blocked rows=2 cols=2 width=4 fill=16 slice=32",
    "f32 tn odd gemv across=4 down=4 unroll=2",
];

/// The batch, the groups, a group's channels and filters, the sizes of image and filter, and the
/// stride. They are a network's layers in small, and then those with nothing in them.
pub const LAYERS: &[[usize; 7]] = &[
    [2, 1, 3, 64, 32, 7, 2],
    [3, 1, 64, 64, 14, 3, 1],
    [2, 1, 64, 128, 14, 1, 2],
    [1, 1, 300, 130, 7, 3, 1],
    [2, 24, 1, 1, 20, 3, 1],
    [1, 1, 40, 50, 1, 1, 1],
    [0, 1, 3, 4, 5, 3, 1],
    [2, 1, 3, 0, 5, 3, 1],
    [2, 2, 0, 4, 5, 3, 1],
    [2, 1, 3, 4, 0, 2, 1],
];

pub fn check_layers(engine: &Engine, text: &str, layers: &[[usize; 7]]) {
    for (seed, &layer) in layers.iter().enumerate() {
        Layer::square(layer).check(engine, &Stream::new(text), seed as u64);
    }
}

#[test]
fn convolutions_match_the_direct_sum() {
    for (driver, lines) in [
        (Driver::Pocl, CONVOLUTIONS),
        (Driver::Mask, &CONVOLUTIONS[..1]),
    ] {
        driver.run(|| {
            let engine = open("cpu");
            (lines.iter()).for_each(|text| check_random(&engine, text, 60, 24));
            check_layers(&engine, "f32 n odd", LAYERS);
        });
    }
}

#[test]
fn stages_match_the_reference() {
    Driver::Mask.run(|| {
        let engine = open("cpu");
        for text in STAGES {
            Stream::new(text).fused().check_edges(&engine, 80, 100);
        }
        let sizes = [[7, 5, 0], [7, 5, 0], [0, 5, 3], [1, 130, 67], [131, 1, 40]];
        Stream::new("f32 nn odd")
            .fused()
            .check_sizes(&engine, &sizes);
    });
}

#[test]
fn native_threads_convolve_and_stage() {
    let engine = open("native");
    for types in ["f32 n", "f64 t", "f16 n", "bf16>f32 t"] {
        check_random(&engine, &format!("{types} odd"), 40, 24);
        let sizes = [[7, 5, 0], [1, 130, 67], [131, 1, 40], [33, 20, 9]].repeat(8);
        Stream::new(&format!("{types}n odd"))
            .fused()
            .check_sizes(&engine, &sizes);
    }
    // The second is across the edges of the blocks.
    check_layers(
        &engine,
        "f32 n odd",
        &[LAYERS, &[[3, 1, 120, 2, 20, 3, 1]]].concat(),
    );
}

#[test]
fn slow_drivers_convolve_without_races_or_strays() {
    let lines = [
        "f32 n odd tiled m=8 n=16 k=4 rows=2 cols=2 fill=16 slice=32",
        "f16 t odd blocked rows=2 cols=2 width=2 down=2 across=2",
        "f32 n odd packed rows=3 width=4 panel=2 k=16",
    ];
    for (driver, count) in [
        (Driver::Oclgrind, 3),
        (Driver::Clover, 2),
        (Driver::Rusticl, 2),
    ] {
        driver.run(|| {
            let engine = open("0");
            (lines[..count].iter()).for_each(|text| check_random(&engine, text, 8, 6));
        });
    }
}

#[test]
fn whole_vectors_of_ragged_packed_weights_stay_in_their_buffer() {
    Driver::Oclgrind.run(|| {
        let (engine, [m, n, k]) = (open("0"), [3, 13, 8]);
        let values = Vec::from_iter((0..k * n).map(|at| at as f32));
        let buffer = engine.upload(&values).unwrap();
        let view = |rows, cols| buffer.view(Layout::row_major(rows, cols)).unwrap();
        let weights = engine.pack_weights(view(k, n), Side::Right).unwrap();
        let engine = engine.with_setting(Some("tiled m=8 n=16 k=4 rows=2 cols=4".parse().unwrap()));
        let (mut c, of_c) = (
            engine.buffer::<f32>(m * n).unwrap(),
            Layout::row_major(m, n),
        );
        let to = c.view_mut(of_c).unwrap();
        (engine.gemm(1.0, view(m, k), weights.view(), 0.0, to)).unwrap();
        for (at, found) in c.to_vec().unwrap().into_iter().enumerate() {
            let term = |p| values[at / n * k + p] * values[p * n + at % n];
            assert_eq!(found, (0..k).map(term).sum::<f32>());
        }
    });
}
