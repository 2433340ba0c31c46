//! Queues a plan's launches.

use anycl_kernels::{Domain, KernelSpec, Scalar};
use anycl_runtime::{Mem, Queue};

use super::kernels::Kernels;
use super::{Arguments, Scratch};
use crate::plan::Argument;
use crate::stage::Stage;
use crate::window::Window;
use crate::{Plan, Result, Target};

/// A matrix in device memory. The numbers count elements.
#[derive(Clone, Copy)]
pub(crate) struct Operand<'a> {
    pub mem: Mem<'a>,
    pub offset: u64,
    pub end: u64,
}

/// What a plan leaves open.
pub(crate) struct Call<'a> {
    /// The caller's A, B and C.
    pub operands: [Operand<'a>; 3],
    pub alpha: f64,
    pub beta: f64,
    /// That of a staged problem.
    pub stage: Option<&'a Stage<'a>>,
    /// That of a gathered problem.
    pub window: Option<&'a Window>,
}

impl<'a> Call<'a> {
    /// With no stage and no window.
    pub fn new(operands: [Operand<'a>; 3], alpha: f64, beta: f64) -> Self {
        Self {
            operands,
            alpha,
            beta,
            stage: None,
            window: None,
        }
    }
}

/// All that a launch uses. The scratch memory is used by this queue alone.
pub(super) struct Launcher<'a> {
    pub target: &'a Target,
    pub queue: &'a Queue,
    pub kernels: &'a mut Kernels,
    pub scratch: &'a mut Scratch,
}

impl Launcher<'_> {
    /// # Safety
    /// The call must hold the operands of the plan's problem, as [`Executor::run`] describes.
    ///
    /// [`Executor::run`]: super::Executor::run
    pub unsafe fn launch(&mut self, plan: &Plan, call: &Call<'_>) -> Result<()> {
        let (needed, limit) = (plan.scratch_bytes as usize, self.target.scratch_limit());
        self.scratch.reserve(self.queue.context(), needed, limit)?;
        for launch in &plan.launches {
            let (scalar, wide) = match launch.kernel {
                KernelSpec::Gemm(_, form) => (form.input, form.wide),
                KernelSpec::Reduce(reduce) => (reduce.output, reduce.wide),
                KernelSpec::Copy(copy) => (Scalar::F32, copy.wide),
            };
            let mut list = Arguments::new(Domain::real(scalar), wide);
            for argument in &launch.arguments {
                match *argument {
                    Argument::Int(value) => list.int(value),
                    Argument::Index(value) => list.index(value),
                    Argument::Number(value) => list.real(value),
                    Argument::Alpha => list.real(call.alpha),
                    Argument::Beta => list.real(call.beta),
                    Argument::Operand(position) => {
                        let Operand { mem, offset, .. } = call.operands[position];
                        list.place(mem, offset)
                    }
                    Argument::Scratch(offset) => list.place(self.scratch.mem(), offset),
                    Argument::Stage { cols, swapped } => {
                        let stage = *call.stage.expect("the problem is staged");
                        let stage = if swapped { stage.t() } else { stage };
                        stage.push(&mut list, call.operands[2].mem, cols as usize);
                        continue;
                    }
                    Argument::Window => {
                        call.window
                            .expect("the problem is gathered")
                            .push(&mut list);
                        continue;
                    }
                };
            }
            let built = self.kernels.get(&launch.kernel)?;
            let (global, local) = ([launch.groups * launch.items], [built.items]);
            // SAFETY: the plan has the arguments that the kernel declares, and keeps it inside the
            // operands and the scratch buffer. Only this queue uses them.
            unsafe {
                (self.queue).launch(&mut built.kernel, list.as_slice(), &global, Some(&local))
            }?;
        }
        Ok(())
    }
}
