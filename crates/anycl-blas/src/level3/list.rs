//! GEMM on a batch with any offsets, and an alpha and a beta for each item.
//!
//! Evenly spaced matrices are a strided batch. Others are gathered in the workspace, so that the
//! whole batch is still one launch of GEMM, unless each item is large enough to fill the device.

use std::ops::Range;

use anycl_core::layout::{Extent, overlap};
use anycl_core::{
    Complex32, Complex64, ElementType, Error, Executor, Layout, Result, TensorRef, cut, narrow,
};
use anycl_gemm::Planner;
use rayon::prelude::*;

use super::arena::Arena;
use super::jobs::{ONE, ZERO};
use super::matrix::{Listed, Matrix};
use super::product::Product;
use crate::table;

/// The terms for each compute unit from which an item is worth a launch of its own.
const LARGE: u64 = 1 << 20;
/// A batch this short takes no more launches item by item.
const FEW: usize = 2;
const WORD: ElementType = ElementType::U32;

/// Matrices of one layout in one buffer, each moved by an offset.
#[derive(Clone, Copy)]
pub(super) struct Moved<'a> {
    pub matrix: TensorRef<'a>,
    pub offsets: &'a [usize],
}

impl<'a> Moved<'a> {
    /// Fails unless there are `count` matrices, all in the buffer.
    pub fn new(
        name: &str,
        count: usize,
        (buffer, layout, offsets): (TensorRef<'a>, Layout, &'a [usize]),
    ) -> Result<Self> {
        if layout.count != 1 {
            return Err(Error::invalid(format!(
                "{name} has offsets, so its layout must be one matrix, not {layout}"
            )));
        }
        let furthest = table::furthest(name, count, offsets)?.unwrap_or(0);
        (layout.offset(layout.offset.saturating_add(furthest))).check(buffer.capacity())?;
        let matrix = buffer.with(layout);
        Ok(Self { matrix, offsets })
    }

    /// Fails if two matrices share an element. They must lie in their buffer, and not be empty.
    pub fn check_output(&self) -> Result<()> {
        let layout = self.matrix.layout;
        overlap::among(&layout, self.offsets).map_or(Ok(()), |(x, y)| {
            Err(Error::invalid(format!(
                "the outputs at offsets {x} and {y} overlap: each is {layout}"
            )))
        })
    }

    fn moved(&self, by: usize) -> TensorRef<'a> {
        let layout = self.matrix.layout;
        (self.matrix).with(layout.offset(layout.offset.saturating_add(by)))
    }

    /// These items as a strided batch, if they are evenly spaced.
    fn strided(&self, items: &Range<usize>) -> Option<TensorRef<'a>> {
        let offsets = &self.offsets[items.clone()];
        let stride = offsets
            .get(1)
            .map_or(Some(0), |x| x.checked_sub(offsets[0]))?;
        let first = self.moved(offsets[0]);
        let even = offsets.is_sorted_by(|x, y| y.checked_sub(*x) == Some(stride));
        even.then(|| first.with(first.layout.batch(offsets.len(), stride)))
    }
}

/// Checked batches of one size, whose shapes agree and whose outputs are not empty.
pub(super) struct List<'a> {
    pub planner: &'a Planner,
    /// An item's alpha and beta.
    pub factors: &'a (dyn Fn(usize) -> [Complex64; 2] + Sync),
    /// A, B and C.
    pub matrices: [Moved<'a>; 3],
}

impl<'a> List<'a> {
    /// # Safety
    /// The outputs must be the caller's to write, with no element twice or in common with an input.
    pub unsafe fn queue(&self) -> Result<()> {
        let count = self.matrices[2].offsets.len();
        // SAFETY: as the caller promises.
        let alone = |item| unsafe { self.product(&(item..item + 1), None).queue() };
        if self.even(&(0..count)).iter().all(Option::is_some) {
            // SAFETY: as the caller promises.
            return unsafe { self.product(&(0..count), None).queue() };
        }
        let Some(executor) = self.planner.executor() else {
            // Only this thread's calls are recorded.
            return match self.planner.is_recording() {
                true => (0..count).try_for_each(alone),
                false => (0..count).into_par_iter().try_for_each(alone),
            };
        };
        let sizes = self.product(&(0..1), None).sizes();
        let terms = sizes
            .iter()
            .fold(1u64, |all, &size| all.saturating_mul(size as u64));
        // With K = 0 there are no inputs to gather.
        if count <= FEW || terms == 0 || terms >= LARGE * executor.target().units() {
            return (0..count).try_for_each(alone);
        }
        // SAFETY: as the caller promises.
        unsafe { self.gather(executor) }
    }

    /// Those of A, B and C that need no list for these items.
    fn even(&self, items: &Range<usize>) -> [Option<TensorRef<'a>>; 3] {
        let first = (self.factors)(items.start);
        let same = (items.start + 1..items.end).all(|item| (self.factors)(item) == first);
        let [a, b, c] = self.matrices.map(|moved| moved.strided(items));
        [a, b, c.filter(|_| same)]
    }

    /// The product of these items. Unless they are all even, it needs their `records`.
    fn product<'b>(&self, items: &Range<usize>, records: Option<TensorRef<'b>>) -> Product<'b>
    where
        'a: 'b,
    {
        let even = self.even(items);
        let [a, b, c] = [0, 1, 2].map(|operand| {
            let listed = || {
                let (matrix, records) = (self.matrices[operand].matrix, records?);
                let operand = operand as i32;
                Some(Matrix {
                    listed: Some(Listed { records, operand }),
                    ..matrix.with(matrix.layout.batch(items.len(), 0)).into()
                })
            };
            let matrix = even[operand].map(Matrix::from).or_else(listed);
            matrix.expect("uneven items have records")
        });
        let factors = match c.listed {
            Some(_) => [ONE, ZERO],
            None => (self.factors)(items.start),
        };
        Product::new(self.planner, factors, [a, b, c])
    }

    /// # Safety
    /// As for [`queue`](Self::queue).
    unsafe fn gather(&self, executor: &Executor) -> Result<()> {
        let (c, count) = (self.matrices[2].matrix, self.matrices[2].offsets.len());
        let words = 6 + c.element.sum().bytes() / 2;
        let most = (c.stream.workspace_limit() / 16 / words).clamp(1, count);
        let padded = [1, 1, table::room(executor, most * words)];
        // Any matrix stands in for the records here, since only the sizes count.
        let flexible = self.product(&(0..count), Some(c)).need();
        let fixed = Arena::need(WORD, padded);
        Arena::with(c.stream, fixed, flexible, |mut arena| {
            let table = arena.take(WORD, padded);
            cut(0..count, most).try_for_each(|items| {
                let records = table.with(Layout::row_major(items.len(), words));
                let record = |item| self.record(item).into_iter().take(words);
                // SAFETY: the table starts its buffer and has whole pages, and the caller answers
                // for the outputs.
                unsafe {
                    table::write(executor, table, items.clone().flat_map(record))?;
                    self.product(&items, Some(records)).run(arena)
                }
            })
        })
    }

    /// An item's record, as in `update.cl`, and then padding.
    fn record(&self, item: usize) -> [u32; 14] {
        let mut record = [0; 14];
        let (offsets, factors) = record.split_at_mut(6);
        for (words, moved) in offsets.chunks_mut(2).zip(&self.matrices) {
            let offset = moved.offsets[item] as u64;
            words.copy_from_slice(&[offset as u32, (offset >> 32) as u32]);
        }
        let element = self.matrices[2].matrix.element.sum();
        let words = element.bytes() / 4;
        for (to, long) in factors.chunks_mut(words).zip((self.factors)(item)) {
            let short = [narrow::<Complex32>(long)];
            to.copy_from_slice(match element.real() {
                ElementType::F64 => &bytemuck::cast_slice(std::slice::from_ref(&long))[..words],
                _ => &bytemuck::cast_slice(&short)[..words],
            });
        }
        record
    }
}
