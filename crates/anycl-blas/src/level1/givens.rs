//! Routines that make a rotation from numbers on the device.

use anycl_kernels::level1::GivensKernel;

use super::{check_rotation, native};
use crate::raw::RawVector;
use crate::{Backend, Element, Field, Result, ScalarMut, VectorViewMut};

impl Backend {
    /// Queues the making of a plane rotation.
    pub fn rotg<T: Field>(
        &self,
        a: ScalarMut<'_, T>,
        b: ScalarMut<'_, T>,
        c: ScalarMut<'_, T::Magnitude>,
        s: ScalarMut<'_, T>,
    ) -> Result<()> {
        let [a, b, s] = [a.erase(T::DOMAIN), b.erase(T::DOMAIN), s.erase(T::DOMAIN)];
        // SAFETY: all are borrowed mutably.
        unsafe {
            self.givens(
                &["a", "b", "c", "s"],
                &[a, b, c.erase(T::Magnitude::DOMAIN), s],
            )
        }
    }

    /// Queues the making of a modified rotation.
    pub fn rotmg<T: Element>(
        &self,
        d1: ScalarMut<'_, T>,
        d2: ScalarMut<'_, T>,
        x1: ScalarMut<'_, T>,
        y1: ScalarMut<'_, T>,
        param: VectorViewMut<'_, T>,
    ) -> Result<()> {
        check_rotation(self, &param.0.raw)?;
        let [d1, d2, x1, y1] = [d1, d2, x1, y1].map(|scalar| scalar.erase(T::DOMAIN));
        // SAFETY: all are borrowed mutably, and there are five numbers.
        unsafe { self.givens(&["d1", "d2", "x1", "y1"], &[d1, d2, x1, y1, param.0.raw]) }
    }

    /// # Safety
    /// The arguments must be the four of `rotg` or the five of `rotmg`, and the caller's to write.
    unsafe fn givens(&self, names: &[&str], all: &[RawVector<'_>]) -> Result<()> {
        for (name, argument) in names.iter().zip(all) {
            self.check_owns(&[(name, argument.backend)])?;
        }
        let (domain, modified) = (all[0].domain, all.len() == 5);
        // rotmg reads y1, its fourth argument, before it writes anything.
        let written = (0..all.len()).filter(|&at| !(modified && at == 3));
        let outputs = written.map(|at| {
            (
                names.get(at).map_or("param", |name| name),
                all[at].footprint(),
            )
        });
        for (_, output) in outputs.clone() {
            output.check_apart(outputs.clone())?;
        }
        let Some(executor) = self.executor() else {
            // SAFETY: as the caller promises.
            unsafe { native::givens(modified, all) };
            return Ok(());
        };
        let mut arguments = executor.arguments(domain)?;
        for argument in all {
            arguments.vector(argument);
        }
        let wide = executor.target().wide();
        // SAFETY: as the caller promises.
        unsafe {
            executor.launch(
                GivensKernel {
                    modified,
                    domain,
                    wide,
                },
                1,
                &arguments,
            )
        }
    }
}
