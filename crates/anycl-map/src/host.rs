//! Runs kernels on the host's threads.

use std::ops::Range;

use anycl_core::{Primitive, Result};
use rayon::prelude::*;

use crate::call::{HostArgument, Job};
use crate::fault::{Failure, Fault};
use crate::reduction::{Reduction, block_len};

/// Tasks for each thread, so that none is left with all the slow elements.
const TASKS_PER_THREAD: usize = 64;
/// The most elements in a task.
const MAX_TASK: usize = 1 << 14;

/// Sets `out`, the aligned bytes of some elements, to `function` of `start` and the indices after.
#[inline]
pub fn fill<T: Primitive>(
    start: usize,
    out: &mut [u8],
    function: impl Fn(usize) -> Result<T, Fault>,
) -> Result<(), Failure> {
    #[cold]
    #[inline(never)]
    fn explain<T>(start: usize, function: impl Fn(usize) -> Result<T, Fault>) -> Failure {
        let failure = |element| {
            Some(Failure {
                element,
                fault: function(element).err()?,
            })
        };
        (start..usize::MAX)
            .find_map(failure)
            .expect("a kernel gives the same result each time")
    }

    let out: &mut [T] = bytemuck::checked::cast_slice_mut(out);
    for (offset, element) in out.iter_mut().enumerate() {
        match function(start + offset) {
            Ok(value) => *element = value,
            // A loop from which no value escapes can be vectorised.
            Err(_) => return Err(explain(start, function)),
        }
    }
    Ok(())
}

/// A job whose arguments the host can read.
pub(crate) struct Host<'a> {
    job: &'a Job<'a>,
    arguments: Vec<HostArgument<'a>>,
}

impl<'a> Host<'a> {
    /// # Safety
    /// Nothing may write the job's buffers while the result lives.
    pub unsafe fn new(job: &'a Job<'a>) -> Result<Self> {
        // SAFETY: as the caller promises.
        let arguments = job
            .arguments
            .iter()
            .map(|argument| unsafe { argument.on_host() });
        Ok(Self {
            job,
            arguments: arguments.collect::<Result<_>>()?,
        })
    }

    /// Sets `out` to the elements from `start` on. An error is that of the first one to fail.
    pub fn map(&self, start: usize, out: &mut [u8]) -> Result<()> {
        let size = self.job.result().bytes();
        let tasks = rayon::current_num_threads() * TASKS_PER_THREAD;
        let len = (out.len() / size).div_ceil(tasks).clamp(1, MAX_TASK);
        let parts = out.par_chunks_mut(len * size).enumerate();
        let failure = parts.find_map_first(|(at, part)| self.fill(start + at * len, part).err());
        failure.map_or(Ok(()), Err)
    }

    /// The total of each block of a span.
    pub fn totals(&self, reduction: Reduction, span: Range<usize>) -> Result<Vec<u64>> {
        let (ty, len) = (self.job.result(), block_len(span.len()));
        let mut totals = vec![0; span.len().div_ceil(len)];
        let few = totals.len() < rayon::current_num_threads();
        let block = |words: &mut Vec<u64>, (at, total): (usize, &mut u64)| {
            let start = span.start + at * len;
            let bytes = self.bytes_in(words, len.min(span.end - start));
            match few {
                true => self.map(start, bytes)?,
                false => self.fill(start, bytes)?,
            }
            *total = reduction.block(ty, bytes);
            Ok(())
        };
        let results = totals.par_iter_mut().enumerate().map_init(Vec::new, block);
        results.find_map_first(Result::err).map_or(Ok(totals), Err)
    }

    /// Computes elements only to see whether they fail.
    pub fn check(&self, range: Range<usize>) -> Result<()> {
        let (mut words, end) = (Vec::new(), range.end);
        let check = |start| self.fill(start, self.bytes_in(&mut words, MAX_TASK.min(end - start)));
        range.step_by(MAX_TASK).try_for_each(check)
    }

    fn bytes_in<'v>(&self, words: &'v mut Vec<u64>, elements: usize) -> &'v mut [u8] {
        let bytes = elements * self.job.result().bytes();
        words.resize(bytes.div_ceil(size_of::<u64>()), 0);
        &mut bytemuck::cast_slice_mut(words)[..bytes]
    }

    fn fill(&self, start: usize, out: &mut [u8]) -> Result<()> {
        let filled = (self.job.fill)(&self.arguments, start, out);
        filled.map_err(|failure| failure.in_kernel(self.job.name))
    }
}
