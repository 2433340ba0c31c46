//! Runs kernels on the host's threads.

mod batch;

use std::ops::Range;

use anycl_core::{Error, Number, Result, cut, host_zeros};
use rayon::prelude::*;

use crate::call::Data;
use crate::fault::{Cause, Failure};
use crate::ops::add;
use crate::reduction::{Reduction, SCAN_BLOCK, block_len, chunk_len, total_type, with_total};
use crate::shape::{Column, Leaf};
use crate::types::put_word;
use crate::work::{HostBytes, Mode, Work};
use batch::Held;
pub use batch::{Batch, HostArgument};

/// Tasks for each thread, so that none is left with all the slow elements.
const TASKS_PER_THREAD: usize = 64;
/// The most elements in a task.
const MAX_TASK: usize = 1 << 14;

/// Work whose arguments the host can read.
pub(crate) struct Host<'a> {
    work: &'a Work<'a>,
    arguments: Vec<HostArgument<'a>>,
    columns: Vec<Column>,
    leaves: Vec<Leaf>,
}

impl<'a> Host<'a> {
    /// # Safety
    /// Nothing may write the inputs while the result lives.
    pub unsafe fn new(work: &'a Work<'a>) -> Result<Self> {
        let read = |argument: &'a Data<_>| {
            Ok(HostArgument(match argument {
                Data::Value(scalars) => Held::Value(scalars),
                Data::Slice(bytes, decode) => {
                    // SAFETY: as the caller promises.
                    let bytes = unsafe { HostBytes::new(bytes) }?;
                    decode(&bytes).map_or(Held::Bytes(bytes), Held::Decoded)
                }
            }))
        };
        Ok(Self {
            work,
            arguments: work.arguments.iter().map(read).collect::<Result<_>>()?,
            columns: work.result().columns(),
            leaves: work.result().leaves(),
        })
    }

    /// Does the work. An error is that of the first element to fail.
    ///
    /// # Safety
    /// The outputs must be in the host's memory, and the caller's alone.
    pub unsafe fn run(&self) -> Result<()> {
        // SAFETY: as the caller promises. Each lies inside its buffer.
        let mut outputs = Vec::from_iter(self.work.outputs.iter().map(|it| unsafe {
            let start = it.host::<u8>().wrapping_add(it.layout.offset);
            std::slice::from_raw_parts_mut(start, it.layout.cols())
        }));
        let (span, ty) = (self.work.span(), self.work.number());
        match self.work.mode {
            Mode::Map | Mode::Update => self.map(span, outputs),
            Mode::Reduce(by) => self.totals(by, outputs[0]),
            Mode::Scatter => with_total!(ty, T => self.scatter::<T>(cast_mut(outputs[0]))),
            Mode::Scan => {
                self.map(span, vec![&mut *outputs[0]])?;
                with_total!(ty, T => scan::<T>(cast_mut(outputs[0])));
                Ok(())
            }
        }
    }

    /// Computes elements only to see whether they fail. They must not be updated in place.
    pub fn check(&self, range: Range<usize>) -> Result<()> {
        let mut words = Vec::new();
        cut(range, MAX_TASK).try_for_each(|part| {
            let outputs = self.scratch(&mut words, part.len());
            self.fill(part, outputs)
                .map_err(|failure| self.error(failure))
        })
    }

    fn map(&self, range: Range<usize>, outputs: Vec<&mut [u8]>) -> Result<()> {
        let tasks = rayon::current_num_threads() * TASKS_PER_THREAD;
        let len = range.len().div_ceil(tasks).clamp(1, MAX_TASK);
        let columns = outputs.into_iter().zip(&self.columns);
        let mut chunks = Vec::from_iter(columns.map(|(all, it)| all.chunks_mut(len * it.bytes())));
        let next = |part| {
            (
                part,
                Vec::from_iter(chunks.iter_mut().flat_map(Iterator::next)),
            )
        };
        let tasks = Vec::from_iter(cut(range, len).map(next)).into_par_iter();
        let failure = tasks.find_map_first(|(part, outputs)| self.fill(part, outputs).err());
        failure.map_or(Ok(()), |failure| Err(self.error(failure)))
    }

    /// Sets the total of each block.
    fn totals(&self, by: Reduction, totals: &mut [u8]) -> Result<()> {
        let (ty, span) = (self.work.number(), self.work.span());
        let (len, totals) = (
            block_len(span.len()),
            totals.par_chunks_mut(total_type(ty).bytes()),
        );
        let few = totals.len() < rayon::current_num_threads();
        let block = |words: &mut Vec<Vec<u64>>, (at, total): (usize, &mut [u8])| {
            let start = span.start + at * len;
            let part = start..start + len.min(span.end - start);
            let (bytes, outputs) = (part.len() * ty.bytes(), self.scratch(words, part.len()));
            match few {
                true => self.map(part, outputs)?,
                false => self
                    .fill(part, outputs)
                    .map_err(|failure| self.error(failure))?,
            }
            put_word(
                total,
                by.block(ty, &bytemuck::cast_slice(&words[0])[..bytes]),
            );
            Ok(())
        };
        let results = totals.enumerate().map_init(Vec::new, block);
        results.find_map_first(Result::err).map_or(Ok(()), Err)
    }

    fn scatter<T: Number + add>(&self, bins: &mut [T]) -> Result<()> {
        let (count, span) = (bins.len(), self.work.span());
        let chunks = Vec::from_iter(cut(span, chunk_len(count)));
        let chunk = |words: &mut Vec<Vec<u64>>, chunk: Range<usize>| {
            let mut copy = host_zeros::<T>(count)?;
            for part in cut(chunk, MAX_TASK) {
                let failure = self
                    .fill(part.clone(), self.scratch(words, part.len()))
                    .err();
                let computed = part.start..failure.map_or(part.end, |it| it.element);
                let places: &[usize] = bytemuck::cast_slice(&words[0]);
                let values: &[T] = bytemuck::cast_slice(&words[1]);
                for ((element, &bin), &value) in computed.zip(places).zip(values) {
                    let Some(total) = copy.get_mut(bin) else {
                        let fault = Cause::Bin { bin, len: count }.here();
                        return Err(self.error(Failure { element, fault }));
                    };
                    *total = add::host(*total, value);
                }
                failure.map_or(Ok(()), |failure| Err(self.error(failure)))?;
            }
            Ok(copy)
        };
        let copies: Vec<Result<_>> = chunks.into_par_iter().map_init(Vec::new, chunk).collect();
        for copy in copies {
            (bins.iter_mut().zip(copy?)).for_each(|(bin, total)| *bin = add::host(*bin, total));
        }
        Ok(())
    }

    /// Room for each column of some elements.
    fn scratch<'v>(&self, words: &'v mut Vec<Vec<u64>>, elements: usize) -> Vec<&'v mut [u8]> {
        words.resize(self.columns.len(), Vec::new());
        let room = |(words, column): (&'v mut Vec<u64>, &Column)| {
            let bytes = elements * column.bytes();
            words.resize(bytes.div_ceil(size_of::<u64>()), 0);
            &mut bytemuck::cast_slice_mut(words)[..bytes]
        };
        words.iter_mut().zip(&self.columns).map(room).collect()
    }

    fn fill(&self, elements: Range<usize>, outputs: Vec<&mut [u8]>) -> Result<(), Failure> {
        let (domain, columns, leaves) = (&self.work.domain, &self.columns, &self.leaves);
        let batch = Batch {
            domain,
            elements,
            columns,
            leaves,
            outputs,
        };
        (self.work.function.fill)(&self.arguments, batch)
    }

    fn error(&self, failure: Failure) -> Error {
        failure.in_kernel(self.work.function.name, &self.work.domain)
    }
}

/// An empty slice of bytes need not be aligned.
fn cast_mut<T: Number>(bytes: &mut [u8]) -> &mut [T] {
    if bytes.is_empty() {
        &mut []
    } else {
        bytemuck::cast_slice_mut(bytes)
    }
}

/// Replaces each value by the sum of it and all before it, in the order that a device adds them.
fn scan<T: Number + add>(values: &mut [T]) {
    let block = |block: &mut [T]| {
        block.iter_mut().fold(T::zeroed(), |total, value| {
            *value = add::host(total, *value);
            *value
        })
    };
    let mut totals: Vec<T> = values.par_chunks_mut(SCAN_BLOCK).map(block).collect();
    if totals.len() > 1 {
        scan(&mut totals);
        let later = values[SCAN_BLOCK..].par_chunks_mut(SCAN_BLOCK).zip(totals);
        later.for_each(|(block, before)| {
            block.iter_mut().for_each(|it| *it = add::host(before, *it))
        });
    }
}
