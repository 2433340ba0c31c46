//! Routines that reduce vectors to one number, in an order that depends on the call alone.

use anycl_kernels::level1::{Reduction, ReductionKernel};
use anycl_kernels::{Domain, Scalar};
use anycl_runtime::{Arg, Mem};

use super::{conjugates, native};
use crate::executor::Executor;
use crate::raw::RawVector;
use crate::{Backend, Error, Field, Result, ScalarMut, VectorLayout, VectorView};

/// The work-groups that a vector is shared among, unless their chunks would be too long.
const MOST_GROUPS: usize = 2048;

/// The element that a search seeks. A complex one counts as |re| + |im| in each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extreme {
    /// The greatest in absolute value.
    Amax,
    /// The least in absolute value.
    Amin,
    /// The greatest.
    Max,
    /// The least.
    Min,
}

impl Backend {
    /// Queues the sum of x·y.
    pub fn dot<T: Field>(
        &self,
        x: VectorView<'_, T>,
        y: VectorView<'_, T>,
        result: ScalarMut<'_, T>,
    ) -> Result<()> {
        // SAFETY: the result is borrowed mutably.
        unsafe { self.reduce(Reduction::Dot, 0, &[x.raw, y.raw], result.erase(T::DOMAIN)) }
    }

    /// Queues the sum of x.
    pub fn sum_vector<T: Field>(
        &self,
        x: VectorView<'_, T>,
        result: ScalarMut<'_, T>,
    ) -> Result<()> {
        // SAFETY: the result is borrowed mutably.
        unsafe {
            self.reduce(
                Reduction::Sum,
                0,
                &[forwards(x.raw)],
                result.erase(T::DOMAIN),
            )
        }
    }

    /// Queues the sum of the absolute values of x's parts.
    pub fn asum<T: Field>(
        &self,
        x: VectorView<'_, T>,
        result: ScalarMut<'_, T::Magnitude>,
    ) -> Result<()> {
        let result = result.erase(T::Magnitude::DOMAIN);
        // SAFETY: the result is borrowed mutably.
        unsafe { self.reduce(Reduction::Asum, 0, &[forwards(x.raw)], result) }
    }

    /// Queues the Euclidean norm of x.
    pub fn nrm2<T: Field>(
        &self,
        x: VectorView<'_, T>,
        result: ScalarMut<'_, T::Magnitude>,
    ) -> Result<()> {
        // SAFETY: the result is borrowed mutably.
        unsafe {
            self.reduce(
                Reduction::Nrm2,
                0,
                &[x.raw],
                result.erase(T::Magnitude::DOMAIN),
            )
        }
    }

    /// Queues the search for the index of x's first extreme element. It counts from 1 if
    /// `from_one`. Either way it is 0 if x is empty or its step is not positive.
    pub fn search<T: Field>(
        &self,
        extreme: Extreme,
        from_one: bool,
        x: VectorView<'_, T>,
        index: ScalarMut<'_, u32>,
    ) -> Result<()> {
        let x = forwards(x.raw);
        if u32::try_from(x.layout.len).is_err() {
            return Err(Error::invalid(format!("a u32 cannot index {}", x.layout)));
        }
        let flags = match extreme {
            Extreme::Amax => ReductionKernel::ABSOLUTE,
            Extreme::Amin => ReductionKernel::ABSOLUTE | ReductionKernel::LEAST,
            Extreme::Max => 0,
            Extreme::Min => ReductionKernel::LEAST,
        };
        let flags = flags
            | if from_one {
                ReductionKernel::FROM_ONE
            } else {
                0
            };
        // SAFETY: the index is borrowed mutably.
        unsafe {
            self.reduce(
                Reduction::Search,
                flags,
                &[x],
                index.erase(Domain::real(Scalar::F32)),
            )
        }
    }

    /// # Safety
    /// The inputs must be those that the routine takes. The result must be one element of the size
    /// that it writes, and the caller's to write.
    unsafe fn reduce(
        &self,
        routine: Reduction,
        flags: i32,
        inputs: &[RawVector<'_>],
        result: RawVector<'_>,
    ) -> Result<()> {
        self.check_vectors(inputs)?;
        self.check_owns(&[("the result", result.backend)])?;
        // SAFETY: the lengths agree, and the caller answers for the rest.
        unsafe {
            match self.executor() {
                Some(executor) => executor.reduce(routine, flags, inputs, result)?,
                None => native::reduce(routine, flags, inputs, result),
            }
        }
        Ok(())
    }
}

/// Reference BLAS's `asum` and `iamax` take a vector to be empty unless it runs forwards.
fn forwards(x: RawVector<'_>) -> RawVector<'_> {
    match x.layout.step > 0 {
        true => x,
        false => x.with(VectorLayout::new(0)),
    }
}

impl Executor {
    /// # Safety
    /// As for [`Backend::reduce`], once it has checked.
    unsafe fn reduce(
        &self,
        routine: Reduction,
        flags: i32,
        inputs: &[RawVector<'_>],
        result: RawVector<'_>,
    ) -> Result<()> {
        let (domain, len) = (inputs[0].domain, inputs[0].layout.len);
        // With a step of 0, a vector may be longer than its buffer.
        self.check_reach(len as u64)?;
        let aligned = inputs.iter().all(RawVector::has_aligned_buffer);
        let kernel = self.fit_lanes(domain, aligned, |lanes| ReductionKernel { routine, lanes })?;
        let chunk = chunk(&kernel, len);
        let groups = len.div_ceil(chunk);
        let launch = |groups: usize, partial_count: usize, partials: Mem<'_>| {
            let mut arguments = self.arguments(domain)?;
            arguments
                .index(len as u64)
                .int(chunk as i32)
                .int(partial_count as i32);
            arguments.int(flags | conjugates(inputs));
            for input in inputs {
                arguments.vector(input);
            }
            (arguments.push(Arg::Mem(partials))).matrix(&result.with(result.layout.places()));
            // SAFETY: these are the kernel's arguments, and there is room for each group's partial
            // result unless there is just one.
            unsafe { self.launch(kernel, groups, &arguments) }
        };
        if groups <= 1 {
            return launch(1, 0, result.mem());
        }
        let bytes = groups
            .max(MOST_GROUPS)
            .saturating_mul(ReductionKernel::PARTIAL_BYTES);
        let workspace = self.workspace(bytes)?;
        launch(groups, 0, workspace.mem())?;
        launch(1, groups, workspace.mem())
    }
}

/// The elements for each work-group. A few rounds of one group take less than a second launch.
fn chunk(kernel: &ReductionKernel, len: usize) -> usize {
    let (round, longest) = (kernel.round(), kernel.longest_chunk());
    match (kernel.lanes.solo, len <= 4 * round) {
        (true, _) => longest,
        (false, true) => 4 * round,
        (false, false) => len
            .div_ceil(MOST_GROUPS)
            .next_multiple_of(round)
            .min(longest),
    }
}
