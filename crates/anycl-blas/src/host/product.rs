//! A product of the host's matrices, in steps that fit the device.
//!
//! The device sums one block of alpha·A·B at a time, a panel of A and of B at each step. While it
//! does a step, the host sends the next panels and takes the last block. C itself never travels:
//! the host adds beta·C, and rounds, as the sums arrive.

use std::collections::VecDeque;
use std::ops::Range;

use anycl_core::{Complex64, ErrorKind, Layout, Result, StagingBuffers, TensorMut, TensorRef, cut};
use anycl_gemm::{F32Mode, Planner, Problem, Summary};

use super::panels::Limits;
use super::runs::{SLOTS, in_slot, packed, packed_bytes, scatter, upload};
use crate::gemm;

/// C = alpha·A·B + beta·C in the host's memory, and how much of it is left to do.
pub struct Product<'a> {
    alpha: Complex64,
    beta: Complex64,
    /// With a row-major C.
    operands: [TensorRef<'a>; 3],
    /// Whether they are the caller's product transposed.
    swapped: bool,
    /// The parts of C that still hold their old values.
    left: VecDeque<Block>,
    begun: bool,
}

#[derive(Clone)]
struct Block {
    item: usize,
    rows: Range<usize>,
    cols: Range<usize>,
}

impl<'a> Product<'a> {
    /// Checks a product of matrices in the caller's own memory, of the types that [`gemm`] takes.
    pub fn new(
        [alpha, beta]: [Complex64; 2],
        [a, b]: [TensorRef<'a>; 2],
        c: TensorMut<'a>,
    ) -> Result<Self> {
        let all @ [a, b, c] = [a, b, *c];
        assert!(all.iter().all(TensorRef::is_foreign));
        assert!(b.element == a.element && [a.element, a.element.sum()].contains(&c.element));
        let types = [a.element, c.element];
        let problem = Problem::gemm(types, F32Mode::Exact, all.map(|x| x.layout))?;
        let items = problem.map_or(0, |_| c.layout.count);
        let swapped = c.layout.col_major;
        let operands @ [.., c] = match swapped {
            true => [b.t(), a.t(), c.t()],
            false => [a, b, c],
        };
        let whole = |item| Block {
            item,
            rows: 0..c.layout.rows(),
            cols: 0..c.layout.cols(),
        };
        Ok(Self {
            alpha,
            beta,
            operands,
            swapped,
            left: (0..items).map(whole).collect(),
            begun: false,
        })
    }

    /// Does what is left, and waits for it. After a failure, each element of C is either finished
    /// or untouched, so another device or the host may go on.
    pub fn run(&mut self, planner: &Planner) -> Result<()> {
        planner.forbid_recording()?;
        let Some(mut step) = self.first_step(planner) else {
            return self.natively();
        };
        loop {
            let Err(error) = planner.stage(|staging| self.in_steps(planner, staging, step)) else {
                return Ok(());
            };
            // Other programs may hold much of the device's memory.
            let input = self.operands[0].element;
            match Limits::below(step, input).filter(|_| error.kind() == ErrorKind::OutOfMemory) {
                Some(limits) => step = limits.step(self.shape(), input),
                None => return Err(error),
            }
            tracing::info!("trying panels of {step:?}: {error}");
        }
    }

    /// Whether a device has finished any of C.
    pub fn has_begun(&self) -> bool {
        self.begun
    }

    /// Builds the kernels of a real product. Gives the plan of its first step, and that step's M, N
    /// and K unless the host does it all.
    pub fn prepare(&self, planner: &Planner) -> Result<(Summary, Option<[usize; 3]>)> {
        let Some(step) = self.first_step(planner) else {
            return Ok((Summary::without_launches("native"), None));
        };
        let [a, b, c] = self.operands;
        let types = [a.element, a.element.sum()];
        let plan = |edges: usize| {
            let size = |at: usize| match edges >> at & 1 {
                0 => step[at],
                _ => (self.shape()[at] - 1) % step[at] + 1,
            };
            let layouts = [(a, 0, 2), (b, 2, 1), (c, 0, 1)]
                .map(|(x, rows, cols)| packed(x.layout.block(0..size(rows), 0..size(cols))));
            let problem = Problem::gemm(types, planner.mode, layouts)?;
            planner.prepare(&problem.expect("no step is empty"))
        };
        // The last step along each side may be shorter, and so have other kernels.
        (1..8).try_for_each(|edges| plan(edges).map(drop))?;
        let [m, n, k] = step;
        let step = if self.swapped { [n, m, k] } else { step };
        Ok((plan(0)?, Some(step)))
    }

    fn shape(&self) -> [usize; 3] {
        let [a, _, c] = self.operands.map(|x| x.layout);
        [c.rows(), c.cols(), a.cols()]
    }

    /// The size of a step, if there is a device and anything for it to do.
    fn first_step(&self, planner: &Planner) -> Option<[usize; 3]> {
        let limits = Limits::of(planner.device()?.profile());
        let idle = self.left.is_empty() || self.alpha == Complex64::ZERO || self.shape()[2] == 0;
        (!idle).then(|| limits.step(self.shape(), self.operands[0].element))
    }

    /// The parts of A, B and C for a block and a range of K.
    fn parts_for(&self, block: &Block, depth: Range<usize>) -> [TensorRef<'a>; 3] {
        let [a, b, c] = self.operands.map(|x| x.item(block.item));
        let Block { rows, cols, .. } = block;
        [
            a.block(rows.clone(), depth.clone()),
            b.block(depth, cols.clone()),
            c.block(rows.clone(), cols.clone()),
        ]
    }

    fn natively(&mut self) -> Result<()> {
        let native = Planner::native();
        native.forbid_recording()?;
        while let Some(block) = self.left.front() {
            let [a, b, c] = self.parts_for(block, 0..self.shape()[2]);
            // SAFETY: C is this product's to write.
            let c = unsafe { c.into_output() };
            gemm(&native, [self.alpha, self.beta], [a, b], c)?;
            self.left.pop_front();
        }
        Ok(())
    }

    fn in_steps(
        &mut self,
        planner: &Planner,
        staging: &mut StagingBuffers<'_>,
        [m, n, k]: [usize; 3],
    ) -> Result<()> {
        let executor = planner.executor().expect("a step has a device");
        executor.check_has(self.operands[0].element)?;
        let split = |Block { item, rows, cols }| {
            cut(cols, n).flat_map(move |cols| {
                cut(rows.clone(), m).map(move |rows| {
                    let cols = cols.clone();
                    Block { item, rows, cols }
                })
            })
        };
        self.left = self.left.drain(..).flat_map(split).collect();

        let [a, b, mut sums] = SLOTS;
        let mut held: [(usize, Option<Layout>); 2] = [(a ^ 1, None), (b ^ 1, None)];
        let mut summed = None;
        for block in self.left.clone() {
            for depth in cut(0..self.shape()[2], k) {
                let keep = Complex64::from(f64::from(depth.start > 0));
                let [a, b, c] = self.parts_for(&block, depth);
                for ((slot, layout), panel) in held.iter_mut().zip([a, b]) {
                    if layout.replace(panel.layout) != Some(panel.layout) {
                        *slot ^= 1;
                        upload(staging, *slot, panel, None)?;
                    }
                }
                staging.reserve(sums, packed_bytes(c.element.sum(), c.layout))?;
                // With one step queued at a time, the other slots are always free.
                planner.finish()?;
                let [a, b] = [(held[0].0, a), (held[1].0, b)]
                    .map(|(slot, panel)| in_slot(staging, slot, panel.element, panel));
                let c = in_slot(staging, sums, c.element.sum(), c);
                // SAFETY: the sums have a buffer of their own.
                let c = unsafe { c.into_output() };
                gemm(planner, [self.alpha, keep], [a, b], c)?;
                executor.flush()?;
                if let Some(slot) = summed.take() {
                    self.collect(staging, slot)?;
                }
            }
            (summed, sums) = (Some(sums), sums ^ 1);
        }
        planner.finish()?;
        summed.map_or(Ok(()), |slot| self.collect(staging, slot))
    }

    /// Finishes the first block that is left, row by row, from its sums in `slot`.
    fn collect(&mut self, staging: &mut StagingBuffers<'_>, slot: usize) -> Result<()> {
        let [.., c] = self.parts_for(&self.left[0], 0..0);
        let element = c.element.sum();
        let row = packed(c.layout).leading * element.bytes();
        let sizes = [packed_bytes(element, c.layout), row];
        staging.download(slot, sizes, &mut |at, piece| {
            // SAFETY: C is this product's to write.
            unsafe { scatter(c, None, self.beta, at, piece) };
            self.begun = true;
            self.left[0].rows.start += piece.len().div_ceil(row);
            if self.left[0].rows.is_empty() {
                self.left.pop_front();
            }
        })
    }
}
