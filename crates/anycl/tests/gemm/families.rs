//! Every portable family, on every driver. Each line costs one build, so together they cover the
//! types, transposes and alignments in pairs rather than in full.

use anycl_testkit::Driver;

use crate::open;
use crate::shapes::Stream;

pub const PACKED: &[&str] = &[
    "f32 nn odd packed",
    "f32 tt aligned packed rows=4 vectors=3 panel=2 k=32 fill=16 slice=32",
    "f64 nt odd packed width=4 panel=3 k=64",
    "f64 tn odd packed rows=5 vectors=1 width=2 panel=4 k=16",
    "f16 tn odd packed rows=12 width=16 panel=1 k=32",
    "bf16 nt odd packed rows=2 vectors=4 width=4 panel=2 k=16",
    "f16>f32 tt odd packed rows=14 vectors=1 panel=2 k=32",
];

pub const TILED: &[&str] = &[
    "f32 nn aligned tiled m=64 n=32 k=8 rows=8 cols=4",
    "f32 tt odd tiled m=16 n=64 k=16 rows=2 cols=4 order=3 fill=16 slice=32",
    "f64 nt aligned tiled m=32 n=16 k=4 rows=4 cols=1 width=2 order=1",
    "f16 tn aligned tiled m=32 n=32 k=4 rows=2 cols=2 fill=16 slice=32",
    "bf16>f32 nt odd tiled m=64 n=64 k=8 rows=8 cols=8 order=2 repack=2",
];

pub const BLOCKED: &[&str] = &[
    "f32 nn odd blocked rows=4 cols=4 width=4 down=4 across=2",
    "f32 nt odd blocked rows=1 cols=1 width=8",
    "f64 tn odd blocked rows=2 cols=2 width=4 fill=16 slice=32",
    "f16 tt odd blocked rows=8 cols=4 width=2 down=2 across=4",
    "bf16 nn aligned blocked rows=4 cols=8 width=8 down=1 across=1",
];

pub const GEMV: &[&str] = &[
    "f32 nt aligned gemv across=8 down=4",
    "f32 tn odd gemv across=4 down=4 unroll=2 fill=16 slice=32",
    "f64 nn odd gemv across=1 down=1 width=2",
    "f16 tt aligned gemv across=4 down=1 width=8 unroll=1",
];

/// Few and small, for the slow drivers. None needs `f64`.
const SMALL: &[&str] = &[
    "f32 nn aligned tiled m=16 n=8 k=4 rows=4 cols=2 fill=16 slice=32",
    "f16 tt odd tiled m=8 n=16 k=4 rows=2 cols=2",
    "f32 tn odd blocked rows=2 cols=4 down=2 across=2",
    "bf16 nt odd blocked rows=4 cols=2 down=1 across=2",
    "f32 nt odd gemv across=4 down=2 unroll=2",
    "f32 tn aligned gemv across=2 down=4 unroll=2",
];

/// One of each class, with each switch between classes, and empty ones.
pub const SIZES: &[[usize; 3]] = &[
    [0, 5, 3],
    [5, 0, 3],
    [7, 5, 0],
    [1, 1, 1],
    [1, 1, 700],
    [1, 130, 67],
    [131, 1, 4200],
    [2, 2, 1],
    [96, 96, 33],
    [32, 97, 40],
    [33, 97, 40],
    [97, 32, 40],
    [97, 33, 40],
    [97, 97, 1],
    [5, 6, 5000],
    [384, 384, 9],
    [385, 384, 300],
    [769, 768, 5],
];

/// PoCL, and the same behind OpenCL 1.1.
const FAST: [Driver; 2] = [Driver::Pocl, Driver::Mask];

fn on_pocl(streams: &[&str]) {
    for driver in FAST {
        driver.run(|| {
            let backend = open("cpu");
            for text in streams {
                Stream::new(text).check_edges(&backend, 60, 300);
            }
        });
    }
}

#[test]
fn packed_matches_the_reference() {
    on_pocl(PACKED);
}

#[test]
fn tiled_matches_the_reference() {
    on_pocl(TILED);
}

#[test]
fn blocked_matches_the_reference() {
    on_pocl(BLOCKED);
}

#[test]
fn gemv_matches_the_reference() {
    on_pocl(GEMV);
}

#[test]
fn the_defaults_match_the_reference_on_both_sides_of_each_switch() {
    for driver in FAST {
        driver.run(|| {
            let backend = open("cpu");
            for text in ["f32 nn odd", "f64 tt aligned"] {
                Stream::new(text).check_sizes(&backend, SIZES);
            }
        });
    }
}

#[test]
fn native_threads_match_the_reference() {
    let backend = open("native");
    for types in ["f32", "f64", "f16", "bf16>f32"] {
        for pair in ["nn", "nt", "tn", "tt"] {
            Stream::new(&format!("{types} {pair} odd")).check_sizes(&backend, &SIZES[..15]);
        }
    }
    // Across the edges of the blocks in which 16-bit operands are widened.
    let sizes = [[1025, 3, 1030], [3, 1025, 1030]];
    Stream::new("bf16 nt odd").check_sizes(&backend, &sizes);
}

fn on_slow_driver(driver: Driver, more: &[&str]) {
    driver.run(|| {
        let backend = open("0");
        for text in SMALL.iter().chain(more) {
            Stream::new(text).check_edges(&backend, 8, 40);
        }
        Stream::new("f32 nn odd").check_sizes(&backend, &[[7, 5, 0], [19, 1, 9], [13, 11, 17]]);
    });
}

#[test]
fn opencl_1_1_runs_the_portable_families() {
    on_slow_driver(Driver::Clover, &[]);
}

#[test]
fn a_device_without_fp64_runs_the_portable_families() {
    on_slow_driver(Driver::Rusticl, &[]);
}

#[test]
fn no_family_races_or_strays() {
    let packed = [
        "f32 nt odd packed rows=3 width=4 panel=2 k=16",
        "f16 tn odd packed rows=6 width=4 panel=2 k=16",
    ];
    on_slow_driver(Driver::Oclgrind, &packed);
}

#[test]
fn sums_longer_than_llvmpipe_loops_are_right() {
    Driver::Rusticl.run(|| {
        Stream::new("f32 nt odd").check_sizes(&open("0"), &[[3, 2, 300_000]]);
    });
}
