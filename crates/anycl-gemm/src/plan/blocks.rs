//! How a CPU's threads share C.

use anycl_kernels::Packed;

/// Packing a column of B takes as long as multiplying it by this many rows of A.
const PACK_B: u64 = 24;
/// Packing a row of A takes as long as multiplying it by this many columns of B.
const PACK_A: u64 = 12;
/// The most rows in a block whose sums wait in scratch memory.
const HELD_ROWS: u64 = 1024;

/// The size of the block of C that is one job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Blocks {
    pub rows: u64,
    pub cols: u64,
}

impl Blocks {
    /// The blocks with which `units` threads soonest finish `count` matrices of this size. Large
    /// blocks pack least, and small ones share out evenly.
    pub fn new(
        kernel: &Packed,
        [m, n]: [u64; 2],
        count: u64,
        units: u64,
        holds_sums: bool,
    ) -> Self {
        let (tile_rows, tile_cols) = (u64::from(kernel.rows), u64::from(kernel.cols()));
        let fewest_across = n.div_ceil(tile_cols * u64::from(kernel.panel));
        let fewest_down = if holds_sums { m.div_ceil(HELD_ROWS) } else { 1 };
        let cuts = (fewest_across..=fewest_across + units).flat_map(|across| {
            let columns = across.saturating_mul(count);
            let fewest_rounds = columns.saturating_mul(fewest_down).div_ceil(units);
            (0..4).map(move |more| {
                let down = fewest_rounds.saturating_add(more).saturating_mul(units) / columns;
                Self {
                    rows: m
                        .div_ceil(down.max(fewest_down))
                        .next_multiple_of(tile_rows),
                    cols: n.div_ceil(across).next_multiple_of(tile_cols),
                }
            })
        });
        let time = |&Self { rows, cols }: &Self| {
            let jobs = u128::from(m.div_ceil(rows) * n.div_ceil(cols)) * u128::from(count);
            jobs.div_ceil(units.into()) * u128::from(rows * cols + PACK_B * cols + PACK_A * rows)
        };
        cuts.min_by_key(time).expect("there is at least one cut")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_thread_gets_work_and_no_block_outgrows_its_panel() {
        let kernel = Packed::default();
        for size in [[2048, 2048], [16, 4096], [512, 49], [100_000, 16]] {
            for units in [1, 2, 6, 64] {
                let Blocks { rows, cols } = Blocks::new(&kernel, size, 1, units, false);
                let jobs = size[0].div_ceil(rows) * size[1].div_ceil(cols);
                assert!(4 * jobs >= 3 * units, "{size:?} on {units}: {jobs} jobs");
                assert!(rows % 6 == 0 && cols % 16 == 0 && cols <= 256);
            }
        }
    }
}
