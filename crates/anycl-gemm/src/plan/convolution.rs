//! Default settings for convolutions, where those of a product would be slow.
//!
//! Gathering B costs much more than loading it, and a tile gathers once for all of its rows. So the
//! best tile is about as tall as there are filters.

use anycl_core::{Style, Target};
use anycl_kernels::{Math, Setting};

use super::heuristic::parse;
use super::occupancy;
use crate::Problem;

/// The multiplications for each compute unit from which the larger tiles pay.
const MUCH_WORK: f64 = 3e6;

/// Tiles for NVIDIA's GPUs, each with a rough speed when it fills the device. Each type has one list
/// for little work and one for much. The `sweep_convolution` example times them.
type Choices = &'static [(&'static str, f64)];

#[rustfmt::skip]
const HALF: [Choices; 2] = [
    &[
        ("mma m=16 n=64 k=32 down=1 across=4 fill=2", 25.0),
        ("mma m=32 n=32 k=64 down=2 across=2 fill=2", 45.0),
        ("mma m=64 n=32 k=64 down=2 across=2 fill=2", 60.0),
        ("mma m=64 n=64 k=64 down=2 across=2 fill=2", 80.0),
    ],
    &[
        ("mma m=16 n=128 k=32 down=1 across=4 fill=3", 35.0),
        ("mma m=32 n=128 k=32 down=1 across=4 fill=3", 65.0),
        ("mma m=64 n=128 k=32 down=1 across=4 resident=3 fill=3", 110.0),
        ("mma m=128 n=64 k=64 down=4 across=2 resident=2 fill=3", 138.0),
        ("mma m=256 n=128 k=32 down=4 across=2 fill=1", 205.0),
    ],
];

#[rustfmt::skip]
const SINGLE: [Choices; 2] = [
    &[
        ("tiled m=16 n=64 k=16 rows=2 cols=4 fill=2 slice=128", 13.0),
        ("tiled m=32 n=64 k=16 rows=4 cols=4 fill=2 slice=128", 20.0),
        ("tiled m=64 n=64 k=16 rows=4 cols=4 fill=2 slice=128", 26.0),
    ],
    &[
        ("tiled m=16 n=128 k=8 rows=4 cols=4 fill=4 slice=128", 16.0),
        ("tiled m=32 n=128 k=8 rows=8 cols=4 fill=4 slice=128", 23.0),
        ("tiled m=64 n=128 k=16 rows=8 cols=8 order=3 resident=3 fill=3 slice=128", 33.0),
        ("tiled m=128 n=64 k=16 rows=8 cols=8 order=3 resident=3 fill=3 slice=128", 39.0),
        ("tiled m=128 n=128 k=16 rows=8 cols=8 order=3 resident=2 fill=2 slice=128", 39.0),
    ],
];

/// The setting to try before those of the same product, if one is known.
pub(crate) fn setting(target: &Target, problem: &Problem) -> Option<Setting> {
    let on_gpu = target.style != Style::Cpu && target.quirks.loop_limit.is_none();
    if !problem.gathered || !on_gpu {
        return None;
    }
    // So few filters, as in a depthwise layer, do not repay a trip through local memory.
    if problem.m <= 8 {
        let rows = problem.m.next_power_of_two();
        let cols = if rows == 8 { 2 } else { 4 };
        let block = format!("rows={rows} cols={cols} width=4 down=1 across=32");
        return Some(parse(format!("blocked {block} fill=4 slice=512")));
    }
    target.ptx?;
    let choices = match (problem.input.bytes(), problem.math) {
        (2, _) => HALF,
        (4, Math::Exact) => SINGLE,
        _ => return None,
    };
    let sizes = [problem.m, problem.n, problem.k, problem.batch];
    let work: f64 = sizes.iter().map(|&size| size as f64).product();
    let choices = choices[usize::from(work >= MUCH_WORK * target.units() as f64)];
    let rated = choices.iter().filter_map(|&(text, speed)| {
        let setting = parse(text);
        Some((setting, speed * occupancy(target, problem, setting)?))
    });
    Some(rated.max_by(|x, y| x.1.total_cmp(&y.1))?.0)
}
