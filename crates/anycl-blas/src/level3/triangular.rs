//! trmm and trsm.
//!
//! GEMM takes the blocks beside the diagonal, and a kernel of our own those on it. No block is
//! inverted or filled with zeros, so a solve is substitution, and an infinity in B reaches only the
//! rows that depend on it.

use std::ops::Range;

use anycl_core::{Result, TensorRef, Triangle, cut};
use anycl_gemm::Planner;

use super::arena::Arena;
use super::blocks::Blocks;
use super::diagonal::Leaves;
use super::jobs::{Arrange, ONE, Triangular, ZERO};
use super::product::Product;

/// What runs the two kinds of block.
struct Kernels<'a> {
    planner: &'a Planner,
    leaves: Leaves<'a>,
}

impl<'a> Triangular<'a> {
    /// # Safety
    /// B must be the caller's to write, with no element in common with A.
    pub unsafe fn queue(self, planner: &Planner) -> Result<()> {
        let (stream, element) = (self.b.stream, self.b.element);
        if self.alpha == ZERO {
            // SAFETY: as the caller promises.
            return unsafe { Arrange::scale(ZERO, self.b.into()).run() };
        }
        let leaves = Leaves::new(stream, element, self.solve)?;
        let (m, n) = (self.b.layout.rows(), self.b.layout.cols());
        if m <= leaves.side() {
            // SAFETY: as the caller promises.
            return unsafe { leaves.run(&self, None) };
        }
        // A multiplication needs B until its end, and a 16-bit B is too narrow for partial sums.
        let keeps_sums = !self.solve || element != element.sum();
        let sums_need = |width| match keeps_sums {
            true => Arena::sums_need(&self.b.block(0..m, 0..width)),
            false => 0,
        };
        let mut width = n;
        while width > 1 && sums_need(width) > stream.workspace_limit() / 2 {
            width = width.div_ceil(2);
        }
        let kernels = &Kernels { planner, leaves };
        // No product, or batch of them, is much larger than this one.
        let half = 0..m.div_ceil(2);
        let a = self.a.block(half.clone(), half.clone());
        let b = self.b.block(half, 0..width);
        let flexible = (Product::new(planner, [ONE; 2], [a, b, b]).need()).saturating_mul(2);
        Arena::with(stream, sums_need(width), flexible, |arena| {
            cut(0..n, width).try_for_each(|cols| {
                let (mut arena, b) = (arena, self.b.block(0..m, cols));
                let (job, sums) = (Self { b, ..self }, keeps_sums.then(|| arena.take_sums(&b)));
                // SAFETY: this is part of the caller's B, and the sums have room of their own.
                unsafe {
                    match sums.filter(|_| !self.solve) {
                        Some(sums) => job.multiply(kernels, sums, arena),
                        None => job.substitute(kernels, 0..m, true, sums, arena),
                    }
                }
            })
        })
    }

    /// Adds up what the blocks beside the diagonal give, and then finishes each row of B in place.
    ///
    /// # Safety
    /// As for [`Leaves::run`].
    unsafe fn multiply(
        &self,
        kernels: &Kernels<'_>,
        sums: TensorRef<'a>,
        arena: Arena<'_>,
    ) -> Result<()> {
        let (m, n) = (self.b.layout.rows(), self.b.layout.cols());
        for (at, blocks) in
            Blocks::beside_diagonal(m, kernels.leaves.side(), self.triangle).enumerate()
        {
            let (a, b) = (blocks.of(self.a), blocks.t().rows_of(self.b));
            let factors = [ONE, if at == 0 { ZERO } else { ONE }];
            let product = Product::new(kernels.planner, factors, [a, b, blocks.rows_of(sums)]);
            // SAFETY: as the caller promises. The blocks of a batch are in distinct rows.
            unsafe { product.run(arena) }?;
            if at == 0 {
                // The largest block is alone, and its rows are the first or the last.
                let others = match self.triangle {
                    Triangle::Lower => 0..blocks.rows.start,
                    Triangle::Upper => blocks.rows.end..m,
                };
                // SAFETY: as the caller promises.
                unsafe { Arrange::scale(ZERO, sums.block(others, 0..n).into()).run() }?;
            }
        }
        // SAFETY: as the caller promises.
        unsafe { kernels.leaves.run(self, Some(sums)) }
    }

    /// Solves for these rows. Unless they are `fresh`, what the rows before them give has been
    /// subtracted: from the sums if there are any, and else from alpha times B, in place.
    ///
    /// # Safety
    /// As for [`Leaves::run`].
    unsafe fn substitute(
        &self,
        kernels: &Kernels<'_>,
        rows: Range<usize>,
        fresh: bool,
        sums: Option<TensorRef<'a>>,
        arena: Arena<'_>,
    ) -> Result<()> {
        let band =
            |of: TensorRef<'a>, rows: &Range<usize>| of.block(rows.clone(), 0..of.layout.cols());
        if rows.len() <= kernels.leaves.side() {
            let is_unscaled = fresh || sums.is_some();
            let leaf = Self {
                alpha: if is_unscaled { self.alpha } else { ONE },
                a: self.a.block(rows.clone(), rows.clone()),
                b: band(self.b, &rows),
                ..*self
            };
            let sums = sums.filter(|_| !fresh).map(|sums| band(sums, &rows));
            // SAFETY: as the caller promises.
            return unsafe { kernels.leaves.run(&leaf, sums) };
        }
        let middle = rows.start + (rows.len() / 2).next_multiple_of(kernels.leaves.side());
        let (first, second) = match self.triangle {
            Triangle::Lower => (rows.start..middle, middle..rows.end),
            Triangle::Upper => (middle..rows.end, rows.start..middle),
        };
        let beta = match (fresh, sums) {
            (false, _) => ONE,
            (true, None) => self.alpha,
            (true, Some(_)) => ZERO,
        };
        let a = self.a.block(second.clone(), first.clone());
        let (known, to) = (band(self.b, &first), band(sums.unwrap_or(self.b), &second));
        let update = Product::new(kernels.planner, [-ONE, beta], [a, known, to]);
        // SAFETY: as the caller promises, and the update reads other rows than it writes.
        unsafe {
            self.substitute(kernels, first, fresh, sums, arena)?;
            update.run(arena)?;
            self.substitute(kernels, second, false, sums, arena)
        }
    }
}
