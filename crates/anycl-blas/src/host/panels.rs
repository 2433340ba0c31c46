//! How a product is cut so that its parts fit a device. It is pure.

use anycl_core::ElementType;
use anycl_runtime::Profile;

use super::runs::{longest, padded};

/// A block's sums are read and written once for each panel, so a panel should be this deep.
const GOOD_DEPTH: usize = 1024;
/// Blocks shrink before panels get shallower than this.
const LEAST_DEPTH: usize = 256;
/// A pair of panels smaller than this is not worth a step of its own.
const STEP_BYTES: usize = 8 << 20;
/// The first upload and the last launch overlap nothing, so a product takes this many steps.
const STEPS: usize = 8;
/// The longest row of a block. Sums come back in whole rows.
const LONGEST_ROW: usize = 1 << 16;

/// The most bytes in one buffer.
#[derive(Clone, Copy, Debug)]
pub(super) struct Limits {
    /// There are two for blocks of C.
    pub sums: usize,
    /// There are two each for panels of A and of B.
    pub panel: usize,
}

impl Limits {
    /// Together with scratch memory and the workspace, the buffers take at most half of the device.
    pub fn of(profile: &Profile) -> Self {
        // Larger blocks only save transfers, which are quick where they stay in the host's memory.
        let most = match profile.unified_memory {
            true => 256 << 20,
            false => isize::MAX as u64,
        };
        let share =
            |part: u64| (profile.global_memory / part).min(profile.max_allocation.min(most));
        Self {
            sums: share(8) as usize,
            panel: share(32).min(1 << 30) as usize,
        }
    }

    /// Limits under which a product that had panels of this size needs a quarter of the memory, or
    /// `None` if it needed little.
    pub fn below([rows, cols, depth]: [usize; 3], input: ElementType) -> Option<Self> {
        const LITTLE: usize = 16 << 10;
        let sums = rows * cols * input.sum().bytes() / 4;
        let panel = rows.max(cols) * depth * input.bytes() / 4;
        (sums.max(panel) >= LITTLE).then(|| Self {
            sums: sums.max(LITTLE),
            panel: panel.max(LITTLE),
        })
    }

    /// The rows, columns and depth of one step of a product that has no size 0 and a row-major C.
    pub fn step(self, [m, n, k]: [usize; 3], input: ElementType) -> [usize; 3] {
        let (size, sum_size) = (input.bytes(), input.sum().bytes());
        let (sums, panel) = (self.sums / sum_size, self.panel / size);
        let side = panel / padded(k.min(LEAST_DEPTH).min(panel.isqrt())).max(1);
        // Each block needs its own pass over A and B, and a square one needs the least of them.
        let cols = even(n, (sums / m).max(sums.isqrt()).min(side).min(LONGEST_ROW));
        let rows = even(m, (sums / padded(cols)).min(side));
        let wanted = (k.div_ceil(STEPS).max(GOOD_DEPTH)).max(STEP_BYTES / size / (rows + cols));
        let depth = even(k, (panel / padded(rows.max(cols))).min(padded(wanted)));
        if depth < k {
            return [rows, cols, depth];
        }
        // With one panel, bands of C share B's and overlap each other.
        let band = (rows.div_ceil(STEPS)).max(STEP_BYTES / (cols * sum_size + depth * size));
        [even(m, padded(band.max(GOOD_DEPTH).min(rows))), cols, depth]
    }
}

/// The size of the fewest parts of about equal size that fit in `room` once padded.
fn even(size: usize, room: usize) -> usize {
    let parts = size.div_ceil(longest(room).max(1));
    padded(size.div_ceil(parts)).min(size)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_step_fits_its_buffers() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut any = |least: usize, bits| {
            let most = 1 << rng.u32(0..bits);
            least + rng.usize(0..most)
        };
        for round in 0..20_000 {
            let (sums, panel) = (any(16, 31), any(16, 31));
            let shape = [(); 3].map(|()| any(1, 24));
            let input = [ElementType::F16, ElementType::Complex64][round % 2];
            let step @ [rows, cols, depth] = Limits { sums, panel }.step(shape, input);
            let case = format!("{step:?} of {shape:?} in {sums} and {panel}");
            assert!(
                (0..3).all(|at| (1..=shape[at]).contains(&step[at])),
                "{case}"
            );
            assert!(rows * padded(cols) * input.sum().bytes() <= sums, "{case}");
            let side = rows.max(cols);
            let elements = (side * padded(depth)).max(padded(side) * depth);
            assert!(elements * input.bytes() <= panel, "{case}");
        }
    }

    #[test]
    fn operands_that_fit_travel_once_in_several_steps() {
        let (sums, panel) = (1 << 30, 1 << 28);
        let step = |shape| Limits { sums, panel }.step(shape, ElementType::F64);
        assert_eq!(step([8192; 3]), [8192, 8192, 1024]);
        assert_eq!(step([8192, 8192, 256]), [1024, 8192, 256]);
        assert_eq!(step([100, 100, 3000]), [100, 100, 3000]);
    }
}
