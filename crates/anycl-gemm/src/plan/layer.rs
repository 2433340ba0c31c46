//! Default settings for a model's layers on NVIDIA's GPUs.
//!
//! A layer is often shallow, or has few filters, or is so small that a second launch would double its
//! time. So a setting is chosen by an estimate of its time. The figures were fitted to what the
//! `sweep_layers` example measures on an H200, for the layers of several kinds of network.

use anycl_core::Target;
use anycl_kernels::{Major, Math, Setting};

use super::heuristic::parse;
use super::kernel_set::jobs;
use crate::Problem;

/// A setting, and the microseconds that it takes: to start; for each round of tiles; for each round
/// and 1,000 terms of the sums; and at least for 1,000 terms, however few the tiles. Last comes the
/// share that reading patches adds to the last two.
type Choice = (&'static str, [f64; 5]);

#[rustfmt::skip]
const HALF: &[Choice] = &[
    ("wgmma m=128 n=256 stages=4 band=8", [5.14, 4.05, 9.63, 3.8, 0.13]),
    ("wgmma m=128 n=192 stages=4 band=8", [5.03, 3.16, 6.97, 3.89, 0.22]),
    ("wgmma m=128 n=128 stages=5 band=8 fill=1 slice=256", [5.47, 2.43, 4.66, 3.56, 0.2]),
    ("wgmma m=128 n=64 stages=3 band=8", [6.45, 1.3, 2.94, 3.73, 0.43]),
    ("wgmma m=64 n=128 stages=8 band=8 fill=1 slice=256", [6.15, 1.8, 2.5, 2.73, 0.36]),
    ("wgmma m=64 n=64 stages=8 band=8", [6.86, 0.9, 1.9, 0.51, 0.42]),
    ("mma m=128 n=128 k=32 down=2 across=4 step=16 stages=3 resident=2", [5.9, 2.85, 20.5, 18.7, 0.0]),
    ("mma m=128 n=32 k=32 down=4 across=1 step=16 stages=3", [5.53, 1.56, 7.61, 5.02, 0.06]),
    ("mma m=128 n=16 k=32 down=4 across=1 step=16 stages=3", [5.57, 0.78, 6.24, 8.16, 0.2]),
    ("mma m=32 n=32 k=128 down=2 across=2 step=16 stages=4", [5.57, 0.53, 2.72, 0.24, 0.0]),
];

#[rustfmt::skip]
const SINGLE: &[Choice] = &[
    ("tiled m=128 n=128 k=16 rows=8 cols=8 resident=2 order=3 fill=2 slice=64", [3.43, 2.32, 88.0, 5.36, 0.08]),
    ("tiled m=128 n=64 k=16 rows=8 cols=8 resident=3 order=3 fill=2 slice=64", [5.09, 1.29, 45.6, 2.07, 0.0]),
    ("tiled m=64 n=128 k=16 rows=8 cols=8 resident=3 order=3 fill=6 slice=128", [5.08, 1.13, 45.5, 4.09, 0.18]),
    ("tiled m=256 n=32 k=8 rows=8 cols=8 order=3", [5.62, 1.44, 56.7, 4.31, 0.3]),
    ("tiled m=64 n=64 k=16 rows=4 cols=4 fill=2 slice=64", [4.13, 0.72, 28.8, 5.71, 0.08]),
    ("tiled m=64 n=32 k=16 rows=4 cols=4 fill=6 slice=128", [4.71, 0.41, 15.1, 2.77, 0.12]),
    ("tiled m=128 n=16 k=16 rows=4 cols=4", [6.19, 0.33, 21.2, 5.54, 0.17]),
    ("tiled m=32 n=32 k=16 rows=2 cols=4", [4.31, 0.2, 9.74, 16.9, 0.02]),
];

/// The microseconds that the host takes to queue one launch, and two.
const QUEUEING: [f64; 2] = [7.4, 12.3];

fn microseconds(
    target: &Target,
    problem: &Problem,
    setting: Setting,
    figures: [f64; 5],
) -> Option<f64> {
    let [start, round, terms, least, patches] = figures;
    let (jobs, slices, [_, _, step]) = jobs(target, problem, setting)?;
    let depth = problem.k.div_ceil(slices.max(1)).next_multiple_of(step) as f64 / 1000.0;
    let depth = if problem.patches {
        depth * (1.0 + patches)
    } else {
        depth
    };
    let mut time =
        start + (jobs.div_ceil(target.units()) as f64 * (round + terms * depth)).max(least * depth);
    if slices > 1 {
        time += 3.5 + 1.5e-6 * (slices + 1) as f64 * problem.m as f64 * problem.n as f64;
    }
    // Among those that the host cannot keep up with, the quickest is still the best.
    Some(time.max(QUEUEING[usize::from(slices > 1)]) + 0.1 * time)
}

/// The settings that are known for a layer, from the fastest by estimate to the slowest.
pub(crate) fn ranking(target: &Target, problem: &Problem) -> Vec<Setting> {
    if target.ptx.is_none() || !problem.is_layer() || problem.math != Math::Exact {
        return Vec::new();
    }
    let bytes = problem.input.bytes();
    if problem.n == 1 && !problem.patches {
        // The usual kernel for a vector has a whole warp share each row.
        let is_shallow = problem.a.major == Major::Depth && problem.k <= 128;
        let text = format!("gemv across=2 down=64 width={} unroll=1", 16 / bytes);
        return Vec::from_iter(is_shallow.then(|| parse(&text)));
    }
    let choices = match bytes {
        2 => HALF,
        4 => SINGLE,
        _ => &[],
    };
    let mut timed = Vec::from_iter(choices.iter().filter_map(|&(text, figures)| {
        let setting = parse(text);
        Some((setting, microseconds(target, problem, setting, figures)?))
    }));
    timed.sort_by(|x, y| x.1.total_cmp(&y.1));
    timed.into_iter().map(|(setting, _)| setting).collect()
}
