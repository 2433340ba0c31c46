//! A product of the host's matrices, in steps that fit the device.
//!
//! The device sums one block of alpha·A·B at a time, a panel of A and of B at each step. While it
//! does a step, the host sends the next panels and takes the last block. C itself never travels:
//! the host adds beta·C, and rounds, as the sums arrive.

use std::collections::VecDeque;
use std::ops::Range;

use num_complex::Complex64;

use super::NATIVE;
use super::panels::{Limits, parts};
use super::room::{Slot, Visit, packed_bytes};
use super::runs::{packed, scatter};
use crate::raw::Raw;
use crate::{
    Backend, ErrorKind, Field, Holds, Layout, Method, Problem, Result, Summary, View, ViewMut,
    widen,
};

/// C = alpha·A·B + beta·C in the host's memory, and how much of it is left to do.
pub struct Product<'a> {
    method: Method,
    alpha: Complex64,
    beta: Complex64,
    /// With a row-major C.
    operands: [Raw<'a>; 3],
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
    /// Checks a product of views in the host's memory.
    pub fn new<T: Field, O: Holds<T>>(
        method: Method,
        alpha: T::Factor,
        [a, b]: [View<'a, T>; 2],
        beta: T::Factor,
        c: ViewMut<'a, O>,
    ) -> Result<Self> {
        Self::of(method, widen(alpha), [a.raw, b.raw, c.0.raw], widen(beta))
    }

    /// C must be this product's to write.
    fn of(
        method: Method,
        alpha: Complex64,
        [a, b, c]: [Raw<'a>; 3],
        beta: Complex64,
    ) -> Result<Self> {
        NATIVE.check_owns(&[("A", a.backend), ("B", b.backend), ("C", c.backend)])?;
        let (types, layouts) = ([a, c].map(|x| x.domain.scalar), [a, b, c].map(|x| x.layout));
        let items = Problem::product(types, method.mode, layouts)?.map_or(0, |_| c.layout.count);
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
            method,
            alpha,
            beta,
            operands,
            swapped,
            left: (0..items).map(whole).collect(),
            begun: false,
        })
    }

    /// Does what is left, and waits for it. After a failure, each element of C is either finished
    /// or untouched, so another back end may go on.
    pub fn run(&mut self, backend: &Backend) -> Result<()> {
        let Some(mut step) = self.first_step(backend) else {
            return self.natively();
        };
        loop {
            let Err(error) = backend.visit(|visit| self.in_steps(visit, step)) else {
                return Ok(());
            };
            // Other programs may hold much of the device's memory.
            let input = self.operands[0].domain;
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
    pub fn prepare(&self, backend: &Backend) -> Result<(Summary, Option<[usize; 3]>)> {
        let Some((step, executor)) = self.first_step(backend).zip(backend.executor()) else {
            return Ok((Summary::without_launches("native"), None));
        };
        let [a, b, c] = self.operands;
        let types = [a.domain.scalar, a.domain.sum().scalar];
        let plan = |edges: usize| {
            let size = |at: usize| match edges >> at & 1 {
                0 => step[at],
                _ => (self.shape()[at] - 1) % step[at] + 1,
            };
            let layouts = [(a, 0, 2), (b, 2, 1), (c, 0, 1)]
                .map(|(x, rows, cols)| packed(x.layout.block(0..size(rows), 0..size(cols))));
            let problem = Problem::product(types, self.method.mode, layouts)?;
            executor.prepare(&problem.expect("no step is empty"), self.method.pinned)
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
    fn first_step(&self, backend: &Backend) -> Option<[usize; 3]> {
        let limits = Limits::of(backend.device()?.profile());
        let idle = self.left.is_empty() || self.alpha == Complex64::ZERO || self.shape()[2] == 0;
        (!idle).then(|| limits.step(self.shape(), self.operands[0].domain))
    }

    /// The parts of A, B and C for a block and a range of K.
    fn parts_for(&self, block: &Block, depth: Range<usize>) -> [Raw<'a>; 3] {
        let [a, b, c] = self.operands.map(|x| x.item(block.item));
        let Block { rows, cols, .. } = block;
        [
            a.block(rows.clone(), depth.clone()),
            b.block(depth, cols.clone()),
            c.block(rows.clone(), cols.clone()),
        ]
    }

    fn natively(&mut self) -> Result<()> {
        while let Some(block) = self.left.front() {
            let [a, b, c] = self.parts_for(block, 0..self.shape()[2]);
            // SAFETY: C is this product's to write.
            unsafe {
                NATIVE.product_of_raw(self.method, None, [self.alpha, self.beta], [a, b, c])
            }?;
            self.left.pop_front();
        }
        Ok(())
    }

    fn in_steps(&mut self, visit: &mut Visit<'_>, [m, n, k]: [usize; 3]) -> Result<()> {
        (visit.executor).check_has(self.operands[0].domain.scalar)?;
        let cut = |Block { item, rows, cols }| {
            parts(cols, n).flat_map(move |cols| {
                parts(rows.clone(), m).map(move |rows| {
                    let cols = cols.clone();
                    Block { item, rows, cols }
                })
            })
        };
        self.left = self.left.drain(..).flat_map(cut).collect();

        let backend = visit.backend;
        let [a, b, mut sums] = Slot::OPERANDS;
        let mut held: [(Slot, Option<Layout>); 2] = [(a.other(), None), (b.other(), None)];
        let mut summed = None;
        for block in self.left.clone() {
            for depth in parts(0..self.shape()[2], k) {
                let keep = Complex64::from(f64::from(depth.start > 0));
                let [a, b, c] = self.parts_for(&block, depth);
                for ((slot, layout), panel) in held.iter_mut().zip([a, b]) {
                    if layout.replace(panel.layout) != Some(panel.layout) {
                        *slot = slot.other();
                        visit.upload(*slot, panel, None)?;
                    }
                }
                visit.reserve(sums, c.domain.sum(), c.layout)?;
                // With one step queued at a time, the other slots are always free.
                backend.finish()?;
                let [a, b] = [(held[0].0, a), (held[1].0, b)]
                    .map(|(slot, panel)| visit.matrix(slot, panel.domain, panel));
                let c = visit.matrix(sums, c.domain.sum(), c);
                // SAFETY: the sums have a buffer of their own.
                unsafe {
                    backend.product_of_raw(self.method, None, [self.alpha, keep], [a, b, c])
                }?;
                backend.queue().flush()?;
                if let Some(slot) = summed.take() {
                    self.collect(visit, slot)?;
                }
            }
            (summed, sums) = (Some(sums), sums.other());
        }
        backend.finish()?;
        summed.map_or(Ok(()), |slot| self.collect(visit, slot))
    }

    /// Finishes the first block that is left, row by row, from its sums in `slot`.
    fn collect(&mut self, visit: &mut Visit<'_>, slot: Slot) -> Result<()> {
        let [.., c] = self.parts_for(&self.left[0], 0..0);
        let domain = c.domain.sum();
        let row = packed(c.layout).leading * domain.bytes() as usize;
        let sizes = [packed_bytes(domain, c.layout), row];
        visit.download(slot, sizes, &mut |at, piece| {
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
