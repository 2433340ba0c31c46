//! axpy on a batch of vectors at any offsets.

use anycl_kernels::Scalar;
use anycl_kernels::level1::Elementwise;
use anycl_runtime::Arg;
use bytemuck::cast;
use num_complex::{Complex32, Complex64};

use crate::aliasing::refusal;
use crate::raw::RawVector;
use crate::{Backend, Buffer, Error, Field, Result, VectorLayout, narrow, overlap, widen};

/// The items of one launch, which bounds the table.
const MOST_ITEMS: usize = 1 << 14;

/// Vectors of one layout in one buffer, each moved by an offset.
#[derive(Clone, Copy)]
struct Batch<'a> {
    vector: RawVector<'a>,
    offsets: &'a [usize],
}

impl<'a> Batch<'a> {
    /// Fails unless there are `count` vectors, all in a buffer of `len` elements.
    fn check(&self, name: &str, count: usize, len: usize) -> Result<()> {
        if self.offsets.len() != count {
            return Err(Error::invalid(format!(
                "there are {count} alphas, but {name} has {} offsets",
                self.offsets.len()
            )));
        }
        self.furthest()
            .map_or(Ok(()), |vector| vector.layout.check(len))
    }

    fn moved(&self, by: usize) -> RawVector<'a> {
        let layout = self.vector.layout;
        (self.vector).with(layout.offset(layout.offset.saturating_add(by)))
    }

    fn furthest(&self) -> Option<RawVector<'a>> {
        self.offsets.iter().max().map(|&by| self.moved(by))
    }

    /// Fails if an element appears twice. The vectors must lie in their buffer, and not be empty.
    fn check_output(&self) -> Result<()> {
        let layout = self.vector.layout;
        if layout.step == 0 && layout.len > 1 {
            return Err(Error::invalid(format!("{layout} cannot be an output")));
        }
        let step = if layout.len > 1 {
            layout.step.unsigned_abs()
        } else {
            1
        };
        let span = (layout.len - 1) * step;
        if self.offsets.is_sorted_by(|a, b| a + span < *b) {
            return Ok(());
        }
        // Only vectors that start a whole number of steps apart can meet.
        let key = |offset| (offset % step, offset);
        let meeting = overlap::with_sorted(self.offsets, key, |sorted| {
            let mut pairs = sorted.windows(2).map(|pair| (pair[0], pair[1]));
            pairs.find(|(a, b)| a % step == b % step && b - a <= span)
        });
        meeting.map_or(Ok(()), |(a, b)| {
            Err(Error::invalid(format!(
                "the outputs at offsets {a} and {b} overlap: each is {layout}"
            )))
        })
    }
}

impl Backend {
    /// Queues y = alpha·x + y for each alpha, with the vectors that a layout gives when each offset
    /// is added to its own.
    pub fn axpy_batched<T: Field>(
        &self,
        alphas: &[T::Factor],
        (x, x_layout, x_offsets): (&Buffer<T>, VectorLayout, &[usize]),
        (y, y_layout, y_offsets): (&mut Buffer<T>, VectorLayout, &[usize]),
    ) -> Result<()> {
        let lens = [x.len(), y.len()];
        let batches = [
            (x.erase(x_layout), x_offsets),
            (y.erase_mut(y_layout), y_offsets),
        ];
        let batches = batches.map(|(vector, offsets)| Batch { vector, offsets });
        self.check_vectors(&batches.map(|batch| batch.vector))?;
        batches[0].check("x", alphas.len(), lens[0])?;
        batches[1].check("y", alphas.len(), lens[1])?;
        // SAFETY: each alpha has two vectors in their buffers, and y's is borrowed mutably.
        unsafe { self.axpy_each(&|item| widen(alphas[item]), batches) }
    }

    /// # Safety
    /// The batches must have passed their checks, and y's buffer must be the caller's to write.
    unsafe fn axpy_each(
        &self,
        alpha: &dyn Fn(usize) -> Complex64,
        [x, y]: [Batch<'_>; 2],
    ) -> Result<()> {
        let (count, len) = (x.offsets.len(), x.vector.layout.len);
        if count == 0 || len == 0 {
            return Ok(());
        }
        y.check_output()?;
        if (x.vector.footprint()).any_meet(x.offsets, &y.vector.footprint(), y.offsets) {
            return Err(refusal("x"));
        }
        let Some(executor) = self.executor().filter(|_| count > 1) else {
            return (0..count).try_for_each(|item| {
                let vectors = [x, y].map(|batch| batch.moved(batch.offsets[item]));
                // SAFETY: as the caller promises.
                unsafe { self.elementwise(Elementwise::Axpy, &[alpha(item)], &vectors) }
            });
        };
        let entry = Entry {
            wide: executor.target().wide(),
            double: x.vector.domain.scalar == Scalar::F64,
        };
        for vector in [x, y].iter().flat_map(Batch::furthest) {
            let end = vector.with(vector.layout.places()).operand().end;
            executor.check_reach(end.saturating_mul(vector.domain.parts().into()))?;
        }
        let prepare = || executor.elementwise(Elementwise::AxpyBatched, &[], &[x.vector, y.vector]);
        let kernel = prepare()?.0;
        let groups = len.div_ceil(kernel.chunk() as usize);
        let most = ((u32::MAX / 2 / kernel.lanes.items) as usize / groups).clamp(1, MOST_ITEMS);
        let workspace =
            executor.workspace(4 * executor.table_room(count.min(most) * entry.len()))?;
        for first in (0..count).step_by(most) {
            let items = first..count.min(first + most);
            let entries = items
                .clone()
                .flat_map(|item| entry.words([x.offsets[item], y.offsets[item]], alpha(item)));
            // SAFETY: the workspace is held, and has room for the last page.
            unsafe { executor.write_table(workspace.mem(), entries) }?;
            let mut arguments = prepare()?.1;
            arguments.push(Arg::Mem(workspace.mem())).int(groups as i32);
            // SAFETY: the table has an item for each `groups` work-groups, and its vectors are checked.
            unsafe { executor.launch(kernel, items.len() * groups, &arguments) }?;
        }
        Ok(())
    }
}

/// The form of the kernel's `item_t`: two offsets, and the two parts of alpha. Pairs need no padding.
#[derive(Clone, Copy)]
struct Entry {
    wide: bool,
    double: bool,
}

impl Entry {
    fn len(self) -> usize {
        self.words([0; 2], Complex64::ZERO).count()
    }

    fn words(self, offsets: [usize; 2], alpha: Complex64) -> impl Iterator<Item = u32> + use<> {
        let pair = |is_long, long: [u32; 4], [first, second]: [u32; 2]| match is_long {
            true => long.into_iter().take(4),
            false => [first, second, 0, 0].into_iter().take(2),
        };
        let (long, short) = (offsets.map(|at| at as u64), offsets.map(|at| at as u32));
        let single = narrow::<Complex32>(alpha);
        pair(self.wide, cast(long), short).chain(pair(self.double, cast(alpha), cast(single)))
    }
}
