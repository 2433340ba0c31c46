//! The suite for a real GPU, which `scripts/gpu-check` runs. The `nvidia` tests need Hopper.

use anycl::{Element, Engine, F32Mode, Layout, Output, OutputStage};
use half::f16;

use crate::convolution::check_random;
use crate::families::{BLOCKED, GEMV, SIZES, TILED};
use crate::networks::{CONVOLUTIONS, LAYERS, STAGES, check_layers};
use crate::shapes::Stream;
use crate::{copy, matrix_units, mobile, open, patches};

const PAIRS: [&str; 4] = ["nn", "nt", "tn", "tt"];

fn edges(streams: &[&str]) {
    let engine = open("gpu");
    for text in streams {
        Stream::new(text).check_edges(&engine, 40, 600);
    }
}

/// Each line in all four transposes. `*` stands for them.
fn edges_transposed(streams: &[&str]) {
    let all = streams
        .iter()
        .flat_map(|text| PAIRS.map(|pair| text.replace('*', pair)));
    let all: Vec<String> = all.collect();
    edges(&Vec::from_iter(all.iter().map(String::as_str)));
}

/// The shipped settings of every class.
fn defaults(types: &str) {
    let engine = open("gpu");
    let large = [
        [1030, 1020, 130],
        [1540, 1536, 70],
        [3080, 3072, 40],
        [16, 2000, 2100],
    ];
    Stream::new(&format!("{types} nn aligned")).check_sizes(&engine, &[SIZES, &large].concat());
    Stream::new(&format!("{types} tt odd")).check_sizes(&engine, &[SIZES, &large].concat());
}

/// Sides of whole vectors, so that an aligned C with a beta takes its fast way. The larger has more
/// tiles than the device has room for, with ragged ones among them.
fn updates(streams: &[&str]) {
    let engine = open("gpu");
    let sizes = [&[[264, 520, 70]; 16][..], &[[2056, 2312, 9]; 12]].concat();
    for text in streams {
        let stream = Stream::new(text);
        stream.check_sizes(&engine, &sizes);
        stream.fused().check_sizes(&engine, &sizes[..16]);
    }
}

/// A tall, thin layer, in which each work-group goes through many residuals. Its sums are exact.
fn many_residuals(streams: &[&str]) -> anycl::Result<()> {
    let (engine, [m, n, k]) = (open("gpu"), [100_352, 24, 144]);
    let whole =
        |len, period| Vec::from_iter((0..len).map(|at| f16::from_f32((at % period) as f32)));
    let (residual, ones) = (whole(m * n, 1021), vec![f16::ONE; m * k]);
    let expected = Vec::from_iter(residual.iter().map(|&it| it + f16::from_f32(k as f32)));
    let (a, b) = (
        engine.matrix(m, k, &ones)?,
        engine.matrix(n, k, &ones[..n * k])?,
    );
    let (residual, mut c) = (engine.matrix(m, n, &residual)?, engine.zeros::<f16>(m, n)?);
    for text in streams.repeat(20) {
        let (engine, stage) = (
            Stream::new(text).method.on(&engine),
            OutputStage::new().residual(residual.view()),
        );
        engine.gemm_fused(1.0, a.view(), b.view().t(), 0.0, stage, c.view_mut())?;
        assert!(c.to_vec()? == expected, "{text}");
    }
    Ok(())
}

fn convolutions(streams: &[&str]) {
    let engine = open("gpu");
    for text in streams.iter().filter(|text| !text.contains("packed")) {
        check_random(&engine, text, 40, 60);
    }
}

fn stages(streams: &[&str]) {
    let engine = open("gpu");
    for text in streams.iter().filter(|text| !text.contains("packed")) {
        Stream::new(text).fused().check_edges(&engine, 100, 600);
    }
}

fn channels_last(streams: &[&str]) {
    let engine = open("gpu");
    for text in streams {
        patches::check_random(&engine, &Stream::new(text), 40, 20);
    }
}

fn default_convolutions(types: &str) {
    let (engine, text) = (open("gpu"), format!("{types} n odd"));
    let large = [
        // The largest filters that `mma` takes, and the smallest that it does not.
        [2, 1, 2, 40, 20, 15, 1],
        [2, 1, 2, 40, 20, 16, 1],
        [8, 1, 3, 64, 224, 7, 2],
        [24, 1, 16, 128, 28, 3, 1],
        [32, 1, 64, 512, 7, 3, 1],
        [16, 1, 128, 256, 14, 3, 1],
    ];
    check_layers(&engine, &text, &[LAYERS, &large].concat());
    check_random(&engine, &text, 12, 60);
}

/// A of over 2³² elements, all zero but for a 1 at the end of its last row.
fn beyond_32_bits() {
    let (engine, m, k, n) = (open("gpu"), 66_000, 66_000, 200);
    let mut a = engine.buffer::<f16>(m * k).unwrap();
    a.write(m * k - 1, &[f16::ONE]).unwrap();
    let b = engine.upload(&vec![f16::from_f32(3.0); k * n]).unwrap();
    for (cols, a_layout) in [
        (n, Layout::row_major(m, k)),
        (1, Layout::row_major(m, k)),
        (n, Layout::col_major(m, k)),
    ] {
        let mut c = engine.buffer::<f32>(m * cols).unwrap();
        let (a, b) = (
            a.view(a_layout).unwrap(),
            b.view(Layout::row_major(k, cols)).unwrap(),
        );
        let to = c.view_mut(Layout::row_major(m, cols)).unwrap();
        engine.gemm(1.0, a, b, 0.0, to).unwrap();
        let c = c.to_vec().unwrap();
        let (before, last) = c.split_at((m - 1) * cols);
        assert!(before.iter().all(|&x| x == 0.0) && last.iter().all(|&x| x == 3.0));
    }
}

fn product<T: Element + Output<T>>(
    engine: &Engine,
    mode: F32Mode,
    [m, n, k]: [usize; 3],
    values: &[T],
) -> Vec<T> {
    let (inputs, mut c) = (
        engine.upload(values).unwrap(),
        engine.buffer::<T>(m * n).unwrap(),
    );
    let a = inputs.view(Layout::row_major(m, k)).unwrap();
    let b = inputs.view(Layout::row_major(k, n).offset(m * k)).unwrap();
    let to = c.view_mut(Layout::row_major(m, n)).unwrap();
    let (one, zero) = (T::Sum::from_f64(1.0), T::Sum::from_f64(0.0));
    engine
        .with_f32_mode(mode)
        .gemm(one, a, b, zero, to)
        .unwrap();
    c.to_vec().unwrap()
}

fn repeatable<T: Element + Output<T>>(mode: F32Mode) {
    let (engine, mut rng) = (open("gpu"), fastrand::Rng::with_seed(1));
    for size @ [m, n, k] in [[4096, 4096, 1024], [512, 49, 4608]] {
        let values = Vec::from_iter((0..(m + n) * k).map(|_| T::from_f64(rng.f64() - 0.5)));
        let first = product(&engine, mode, size, &values);
        assert!((0..8).all(|_| product(&engine, mode, size, &values) == first));
    }
}

/// Infinities, NaN and the ends of the range come out as they do in true `f32`.
fn special_values() {
    let (engine, side) = (open("gpu"), 1024);
    let mut values = vec![1.0; 2 * side * side];
    let specials = [f32::INFINITY, f32::NEG_INFINITY, f32::NAN, 3e38];
    for (row, special) in specials.into_iter().enumerate() {
        values[row * side + 5] = special;
    }
    for mode in [F32Mode::Tf32, F32Mode::SplitTf32] {
        let c = product(&engine, mode, [side; 3], &values);
        assert_eq!(
            (c[0], c[side], c[4 * side]),
            (specials[0], specials[1], 1024.0)
        );
        assert!(c[2 * side].is_nan() && (c[3 * side] / 3e38 - 1.0).abs() < 1e-3);
    }
}

macro_rules! suite {
    ($($name:ident: $body:expr;)*) => {$(
        #[test]
        #[ignore = "needs a GPU; scripts/gpu-check runs it"]
        fn $name() {
            $body
        }
    )*};
}

suite! {
    tiled: edges(TILED);
    blocked: edges(BLOCKED);
    gemv: edges(GEMV);
    copies: copy::check_all(&open("gpu"), 50, 300);
    defaults_f16: defaults("f16");
    defaults_bf16: defaults("bf16>f32");
    defaults_f32: defaults("f32");
    defaults_f64: defaults("f64");
    defaults_tf32: defaults("tf32");
    defaults_split_tf32: defaults("split");
    matrices_beyond_32_bits: beyond_32_bits();
    results_repeat: {
        repeatable::<f16>(F32Mode::Exact);
        repeatable::<f32>(F32Mode::Exact);
        repeatable::<f32>(F32Mode::SplitTf32);
        repeatable::<f64>(F32Mode::Exact);
    };
    tf32_keeps_special_values: special_values();
    convolutions_portable: convolutions(CONVOLUTIONS);
    convolutions_f16: default_convolutions("f16");
    convolutions_f32: default_convolutions("f32");
    stages_portable: stages(STAGES);
    nvidia_convolutions_16: convolutions(&["f16 n aligned mma", "bf16>f32 t odd mma m=32 n=64 k=64 stages=2 fill=2 slice=64"]);
    nvidia_convolutions_wide: convolutions(&["tf32 n odd mma m=64 k=16 step=8", "f64 t aligned mma m=16 n=16 k=8 down=1 step=4"]);
    nvidia_stages_mma: stages(&["f16 nt aligned mma", "f64 nn odd mma m=32 n=32 step=8"]);
    nvidia_stages_wgmma: stages(&["f16 nn aligned wgmma", "bf16>f32 nt odd wgmma m=64 n=64", "split nn aligned wgmma n=128 stages=3"]);
    nvidia_updates_16: updates(&["f16 nn aligned wgmma n=256", "bf16 nn aligned wgmma m=64 n=64", "f16 nn aligned mma"]);
    nvidia_updates_wide: updates(&["f16>f32 nn aligned wgmma", "split nn aligned wgmma n=128 stages=3", "f64 nn aligned mma n=64 k=16 step=4"]);
    nvidia_many_residuals: many_residuals(&["f16 nt aligned wgmma m=128 n=64 stages=3", "f16 nt aligned wgmma m=64 n=128"]).unwrap();
    mobile_products: edges(mobile::PRODUCTS);
    mobile_patches: channels_last(mobile::LAYERS);
    coop_emulated: edges(matrix_units::PRODUCTS);
    nvidia_coop: edges_transposed(&["f16 * aligned coop unit=4", "f16>f32 * odd coop unit=4 m=32 n=64 across=2 fill=2 slice=64"]);
    nvidia_coop_stages: stages(&["f16 nt aligned coop unit=4 n=64 across=2", "f16>f32 nn odd coop unit=4 m=64 n=32 across=2"]);
    nvidia_coop_patches: channels_last(&["f16 nt aligned coop unit=4", "f16 nn odd coop unit=4 m=64 n=64 across=2"]);
    nvidia_tiled: edges_transposed(&["f32 * aligned tiled m=128 n=128 rows=8 cols=8 resident=2"]);
    nvidia_mma_f16: edges_transposed(&["f16 * aligned mma", "f16>f32 * odd mma m=32 n=64 k=64 fill=2 slice=64"]);
    nvidia_mma_bf16: edges_transposed(&["bf16 * odd mma m=64 n=64 stages=2 repack=1"]);
    nvidia_mma_tf32: edges_transposed(&["tf32 * aligned mma m=64 k=16 step=8", "tf32 * odd mma m=32 n=32 step=8"]);
    nvidia_mma_f64: edges_transposed(&["f64 * aligned mma n=64 k=16 step=4", "f64 * odd mma m=32 n=32 step=16 fill=2 slice=64"]);
    nvidia_mma_f64_dealt: edges(&["f64 nt odd mma n=64 k=32 step=8", "f64 tn odd mma n=64 k=16 step=4 fill=2 slice=64", "f64 nn aligned mma m=256 n=32 k=8 down=8 across=1 step=4 stages=2"]);
    nvidia_wgmma_f16: edges_transposed(&["f16 * aligned wgmma", "f16>f32 * odd wgmma m=64 n=64 fill=1 slice=64"]);
    nvidia_wgmma_bf16: edges_transposed(&["bf16 * aligned wgmma n=192 stages=3"]);
    nvidia_wgmma_tf32: edges(&["tf32 nn aligned wgmma", "tf32 tt odd wgmma m=64 n=128"]);
    nvidia_wgmma_split_tf32: edges(&["split nn aligned wgmma n=128 stages=3", "split tt odd wgmma m=64 n=64 fill=1 slice=64"]);
}
