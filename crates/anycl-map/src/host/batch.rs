//! The loops of one thread. They are compiled into the user's crate, for each kernel.

use std::any::Any;
use std::ops::Range;

use anycl_core::KernelValue;

use crate::domain::{Domain, Index};
use crate::fault::{Failure, Fault};
use crate::gate::Open;
use crate::shape::{Column, Leaf};
use crate::types::{put_word, word};
use crate::work::HostBytes;

/// An argument that the host can read.
pub struct HostArgument<'a>(pub(super) Held<'a>);

pub(super) enum Held<'a> {
    Value(&'a [u64]),
    Bytes(HostBytes<'a>),
    Decoded(Box<dyn Any + Send + Sync>),
}

impl HostArgument<'_> {
    #[inline]
    pub(crate) fn value<T: KernelValue>(&self) -> T {
        let Held::Value(scalars) = self.0 else {
            panic!("a slice was given for a value");
        };
        let mut scalars = scalars.iter().copied();
        T::__from_scalars(&mut || scalars.next().unwrap_or(0))
    }

    #[inline]
    pub(crate) fn slice<T: KernelValue>(&self) -> &[T] {
        let slice = match &self.0 {
            Held::Bytes(bytes) => T::__from_bytes(bytes),
            Held::Decoded(values) => values.downcast_ref::<Vec<T>>().map(Vec::as_slice),
            Held::Value(_) => None,
        };
        slice.expect("the argument is a slice of this type")
    }
}

/// Consecutive elements to compute, and the aligned bytes of each column for them.
pub struct Batch<'a> {
    pub(super) domain: &'a Domain,
    pub(super) elements: Range<usize>,
    pub(super) columns: &'a [Column],
    pub(super) leaves: &'a [Leaf],
    pub(super) outputs: Vec<&'a mut [u8]>,
}

impl Open {
    /// Sets each element of a batch to `function` of its index.
    #[inline]
    pub fn fill<I: Index, T: KernelValue>(
        self,
        batch: Batch<'_>,
        function: impl Fn(I) -> Result<T, Fault>,
    ) -> Result<(), Failure> {
        let (domain, mut elements) = (batch.domain, batch.elements.clone());
        // A loop from which no value escapes can be vectorised, so a fault is found again here.
        batch
            .each::<I, T, (), false>(|index, _| function(index).map_err(drop))
            .map_err(|_| {
                let failure = |element| {
                    let [plane, row, column] = coordinates::<I>(domain, element);
                    let fault = function(I::new(plane, row, column)).err()?;
                    Some(Failure { element, fault })
                };
                elements
                    .find_map(failure)
                    .expect("a kernel gives the same result each time")
            })
    }

    /// Sets each element of a batch to `function` of its index and its old value.
    #[inline]
    pub fn update<I: Index, T: KernelValue>(
        self,
        batch: Batch<'_>,
        function: impl Fn(I, T) -> Result<T, Fault>,
    ) -> Result<(), Failure> {
        let function = |index, old: Option<T>| function(index, old.expect("it is read"));
        (batch.each::<I, T, Fault, true>(function))
            .map_err(|(element, fault)| Failure { element, fault })
    }
}

#[inline]
fn coordinates<I: Index>(domain: &Domain, element: usize) -> [usize; 3] {
    match I::RANK {
        1 => [0, 0, element],
        _ => domain.locate(element),
    }
}

impl Batch<'_> {
    /// An error comes with its element, if `READS` gives the function each old value.
    #[inline]
    fn each<I: Index, T: KernelValue, E, const READS: bool>(
        mut self,
        function: impl Fn(I, Option<T>) -> Result<T, E>,
    ) -> Result<(), (usize, E)> {
        let (Range { start, end }, mut at) = (self.elements.clone(), 0);
        while start + at < end {
            let [plane, row, column] = coordinates::<I>(self.domain, start + at);
            let len = (end - start - at).min(self.domain.height_and_width()[1] - column);
            let compute = |k: usize, old| {
                let element = if READS { start + at + k } else { 0 };
                function(I::new(plane, row, column + k), old).map_err(|error| (element, error))
            };
            if let Some(out) = T::__from_bytes_mut(self.outputs[0]) {
                for (k, out) in out[at..at + len].iter_mut().enumerate() {
                    *out = compute(k, READS.then_some(*out))?;
                }
            } else {
                for k in 0..len {
                    let value = compute(k, READS.then(|| self.load(at + k)))?;
                    self.store(at + k, value);
                }
            }
            at += len;
        }
        Ok(())
    }

    /// The bytes of one scalar of an element.
    #[inline]
    fn scalar(&mut self, at: usize, leaf: usize) -> &mut [u8] {
        let Leaf {
            ty,
            column,
            position,
            ..
        } = self.leaves[leaf];
        let start = (at * self.columns[column].count + position) * ty.bytes();
        &mut self.outputs[column][start..][..ty.bytes()]
    }

    #[inline]
    fn load<T: KernelValue>(&mut self, at: usize) -> T {
        let mut leaves = 0..;
        T::__from_scalars(&mut || word(self.scalar(at, leaves.next().unwrap_or(0))))
    }

    #[inline]
    fn store<T: KernelValue>(&mut self, at: usize, value: T) {
        let mut leaves = 0..;
        value.__to_scalars(&mut |bits| put_word(self.scalar(at, leaves.next().unwrap_or(0)), bits));
    }
}
