//! Routines in which an element's result depends on the elements at its own index alone.

use anycl_kernels::level1::{Elementwise, ElementwiseKernel};
use num_complex::Complex64;

use super::{carrier, check_rotation, conjugates, native};
use crate::aliasing::refusal;
use crate::executor::{Arguments, Executor};
use crate::raw::RawVector;
use crate::{Backend, Element, Field, Result, VectorView, VectorViewMut, widen};

/// A GPU swaps a tenth faster in small work-groups with many loads each.
const SWAP_ITEMS: u32 = 64;

impl Backend {
    /// Queues y = x.
    pub fn copy_vector<T: Field>(
        &self,
        x: VectorView<'_, T>,
        y: VectorViewMut<'_, T>,
    ) -> Result<()> {
        // SAFETY: y is borrowed mutably.
        unsafe { self.elementwise(Elementwise::Copy, &[], &[x.raw, y.0.raw]) }
    }

    /// Queues the exchange of x and y.
    pub fn swap<T: Field>(&self, x: VectorViewMut<'_, T>, y: VectorViewMut<'_, T>) -> Result<()> {
        // SAFETY: both are borrowed mutably.
        unsafe { self.elementwise(Elementwise::Swap, &[], &[x.0.raw, y.0.raw]) }
    }

    /// Queues x = alpha·x.
    pub fn scal<T: Field>(&self, alpha: T::Factor, x: VectorViewMut<'_, T>) -> Result<()> {
        // SAFETY: x is borrowed mutably.
        unsafe { self.elementwise(Elementwise::Scal, &[widen(alpha)], &[x.0.raw]) }
    }

    /// Queues x = alpha·x, for a real alpha.
    pub fn scal_real<T: Field>(&self, alpha: T::RealFactor, x: VectorViewMut<'_, T>) -> Result<()> {
        let routine = match T::DOMAIN.complex {
            true => Elementwise::ScalReal,
            false => Elementwise::Scal,
        };
        // SAFETY: x is borrowed mutably.
        unsafe { self.elementwise(routine, &[widen(alpha)], &[x.0.raw]) }
    }

    /// Queues y = alpha·x + y.
    pub fn axpy<T: Field>(
        &self,
        alpha: T::Factor,
        x: VectorView<'_, T>,
        y: VectorViewMut<'_, T>,
    ) -> Result<()> {
        // SAFETY: y is borrowed mutably.
        unsafe { self.elementwise(Elementwise::Axpy, &[widen(alpha)], &[x.raw, y.0.raw]) }
    }

    /// Queues z = alpha·x·y + beta·z.
    pub fn had<T: Field>(
        &self,
        alpha: T::Factor,
        x: VectorView<'_, T>,
        y: VectorView<'_, T>,
        beta: T::Factor,
        z: VectorViewMut<'_, T>,
    ) -> Result<()> {
        let factors = [alpha, beta].map(widen);
        // SAFETY: z is borrowed mutably.
        unsafe { self.elementwise(Elementwise::Had, &factors, &[x.raw, y.raw, z.0.raw]) }
    }

    /// Queues a plane rotation.
    pub fn rot<T: Field>(
        &self,
        c: T::RealFactor,
        s: T::RealFactor,
        x: VectorViewMut<'_, T>,
        y: VectorViewMut<'_, T>,
    ) -> Result<()> {
        // SAFETY: both are borrowed mutably.
        unsafe { self.elementwise(Elementwise::Rot, &[c, s].map(widen), &[x.0.raw, y.0.raw]) }
    }

    /// Queues a modified rotation.
    pub fn rotm<T: Element>(
        &self,
        param: VectorView<'_, T>,
        x: VectorViewMut<'_, T>,
        y: VectorViewMut<'_, T>,
    ) -> Result<()> {
        check_rotation(self, &param.raw)?;
        // SAFETY: both are borrowed mutably, and there are five numbers.
        unsafe { self.elementwise(Elementwise::Rotm, &[], &[x.0.raw, y.0.raw, param.raw]) }
    }

    /// Queues any routine but `AxpyBatched`. `Rotm`'s numbers follow its vectors.
    ///
    /// # Safety
    /// The factors and vectors must be those that the routine takes, of one type, and those that it
    /// writes must be the caller's to write.
    pub(crate) unsafe fn elementwise(
        &self,
        routine: Elementwise,
        factors: &[Complex64],
        vectors: &[RawVector<'_>],
    ) -> Result<()> {
        self.check_vectors(&vectors[..routine.operands()])?;
        check_apart(routine, vectors)?;
        let x = vectors[0].layout;
        let idle = match routine {
            Elementwise::Scal | Elementwise::ScalReal => {
                factors[0] == Complex64::ONE || x.step <= 0
            }
            Elementwise::Axpy => factors[0] == Complex64::ZERO,
            Elementwise::Had => factors == [Complex64::ZERO, Complex64::ONE],
            _ => false,
        };
        if idle || x.len == 0 {
            return Ok(());
        }
        let Some(executor) = self.executor() else {
            // SAFETY: the lengths agree, and the caller answers for the rest.
            unsafe { native::elementwise(routine, factors, vectors) };
            return Ok(());
        };
        let (kernel, arguments) = executor.elementwise(routine, factors, vectors)?;
        let groups = x.len.div_ceil(kernel.chunk() as usize);
        // SAFETY: these are the kernel's arguments, and it keeps to their common length.
        unsafe { executor.launch(kernel, groups, &arguments) }
    }
}

/// Refuses an output that overlaps another operand. An element is read before it is written, so an
/// input may be the output itself.
fn check_apart(routine: Elementwise, vectors: &[RawVector<'_>]) -> Result<()> {
    use Elementwise::{Rot, Rotm, Swap};
    let writes_both = matches!(routine, Swap | Rot | Rotm);
    let names = ["x", "y", if routine == Rotm { "param" } else { "z" }];
    let last = routine.operands() - 1;
    for output in &vectors[if writes_both { 0 } else { last }..=last] {
        let (ours, backwards) = (output.footprint(), output.layout.step < 0);
        for (name, other) in names.into_iter().zip(vectors) {
            let theirs = other.footprint();
            let in_step = || {
                let same_way = output.layout.len == 1 || backwards == (other.layout.step < 0);
                !writes_both && same_way && ours.coincides(&theirs)
            };
            if ours.meets(&theirs) && !in_step() {
                return Err(refusal(name));
            }
        }
    }
    Ok(())
}

impl Executor {
    /// A routine's kernel, and its arguments up to the last vector.
    pub(super) fn elementwise<'a>(
        &self,
        routine: Elementwise,
        factors: &[Complex64],
        vectors: &[RawVector<'a>],
    ) -> Result<(ElementwiseKernel, Arguments<'a>)> {
        let (domain, len) = (vectors[0].domain, vectors[0].layout.len);
        let domain = if routine.moves_bits() {
            carrier(domain)
        } else {
            domain
        };
        let aligned = vectors.iter().all(RawVector::has_aligned_buffer);
        let kernel = self.fit_lanes(domain, aligned, |mut lanes| {
            if routine == Elementwise::Swap {
                lanes.items = lanes.items.min(SWAP_ITEMS);
            }
            ElementwiseKernel { routine, lanes }
        })?;
        let mut arguments = self.arguments(domain)?;
        let flags = conjugates(vectors) | self.stream_flag(domain, len);
        arguments.index(len as u64).int(flags);
        for &factor in factors {
            arguments.factor(factor);
        }
        for vector in vectors {
            arguments.vector(&RawVector { domain, ..*vector });
        }
        Ok((kernel, arguments))
    }
}
