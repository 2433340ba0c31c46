//! axpy on a batch of vectors at any offsets.

use anycl_core::layout::{Extent, overlap};
use anycl_core::{
    Arguments, Complex32, Complex64, ElementType, Error, Result, Stream, TensorMut, TensorRef,
    VectorLayout, VectorRef, cut, narrow, refusal,
};
use anycl_kernels::level1::Elementwise;
use anycl_runtime::Arg;
use bytemuck::cast;

use super::native::Job;
use super::{elementwise, lanes};
use crate::table;

/// The items of one launch, which bounds the table.
const MOST_ITEMS: usize = 1 << 14;

/// Vectors of one layout in one buffer, each moved by an offset.
#[derive(Clone, Copy)]
struct Batch<'a> {
    vector: VectorRef<'a>,
    offsets: &'a [usize],
}

impl<'a> Batch<'a> {
    /// Fails unless there are `count` vectors, all in the buffer.
    fn new(
        name: &str,
        count: usize,
        (buffer, layout, offsets): (TensorRef<'a>, VectorLayout, &'a [usize]),
    ) -> Result<Option<Self>> {
        let Some(furthest) = table::furthest(name, count, offsets)? else {
            return Ok(None);
        };
        (layout.offset(layout.offset.saturating_add(furthest))).check(buffer.capacity())?;
        let vector = buffer.with(layout);
        Ok(Some(Self { vector, offsets }))
    }

    fn moved(&self, by: usize) -> VectorRef<'a> {
        let layout = self.vector.layout;
        (self.vector).with(layout.offset(layout.offset.saturating_add(by)))
    }

    /// Fails if an element appears twice. The vectors must lie in their buffer, and not be empty.
    fn check_output(&self) -> Result<()> {
        let layout = self.vector.layout;
        layout.check_output()?;
        let step = layout.places().leading;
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

/// Queues y = alpha·x + y for each alpha. x and y are each a whole buffer, a layout, and for each
/// item an offset that is added to the layout's.
pub fn axpy_batched(
    stream: &Stream,
    (count, alpha): (usize, &dyn Fn(usize) -> Complex64),
    x: (TensorRef<'_>, VectorLayout, &[usize]),
    y: (TensorMut<'_>, VectorLayout, &[usize]),
) -> Result<()> {
    let lengths = [(x.0, x.1), (*y.0, y.1)].map(|(buffer, layout)| (buffer, layout.len));
    lanes::check_lengths(stream, lengths.into_iter())?;
    let batches = Batch::new("x", count, x)?.zip(Batch::new("y", count, (*y.0, y.1, y.2))?);
    let Some((x, y)) = batches.filter(|_| y.1.len > 0) else {
        return Ok(());
    };
    y.check_output()?;
    if (x.vector.places()).any_meet(x.offsets, &y.vector.places(), y.offsets) {
        return Err(refusal("x"));
    }
    let Some(executor) = stream.executor().filter(|_| count > 1) else {
        return (0..count).try_for_each(|item| {
            let vectors = [x, y].map(|batch| batch.moved(batch.offsets[item]));
            // SAFETY: y's buffer is an output.
            unsafe {
                elementwise::run(stream, Job::new(Elementwise::Axpy, &[alpha(item)], vectors))
            }
        });
    };
    let entry = Entry {
        wide: executor.target().wide(),
        double: x.vector.element.real() == ElementType::F64,
    };
    let job = Job::new(Elementwise::AxpyBatched, &[], [x.vector, y.vector]);
    let ((spec, kernel), len) = (elementwise::kernel(executor, &job)?, x.vector.layout.len);
    let groups = len.div_ceil(spec.chunk() as usize);
    let most = (u32::MAX as usize / 2 / kernel.items / groups).clamp(1, MOST_ITEMS);
    let workspace = stream.workspace(4 * table::room(executor, count.min(most) * entry.len()))?;
    let table = workspace.bytes();
    cut(0..count, most).try_for_each(|items| {
        let words = |item: usize| entry.words([x.offsets[item], y.offsets[item]], alpha(item));
        let mut arguments = Arguments::new(executor, x.vector.element);
        elementwise::push(executor, &job, &mut arguments);
        arguments.push(Arg::Mem(table.mem())).ints(&[groups]);
        let elements = 3.0 * len as f64 * items.len() as f64;
        // SAFETY: the workspace has room for the last page. The table has an item for each `groups`
        // work-groups, and its vectors are checked.
        unsafe {
            table::write(executor, table, items.clone().flat_map(words))?;
            arguments.launch(&kernel, items.len() * groups, elements)
        }
    })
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
