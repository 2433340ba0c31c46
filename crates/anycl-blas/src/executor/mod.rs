//! Runs problems on an OpenCL device, stepping down from kernels that fail.

mod arguments;
mod case;
mod check;
mod direct;
mod kernels;
mod launcher;
mod scratch;
mod table;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anycl_kernels::{KernelSpec, Scalar, Setting};
use anycl_runtime::{Cache, Queue};

use crate::host::Room;
use crate::plan::Recipe;
use crate::tuning::Tuning;
use crate::{Candidate, Error, ErrorKind, Plan, Problem, Result, Summary, Target, candidates};
pub(crate) use arguments::Arguments;
use kernels::Kernels;
use launcher::Launcher;
pub(crate) use launcher::{Call, Operand};
pub(crate) use scratch::Scratch;

/// The plans that are remembered. Past this, all are forgotten: planning is quick.
const MAX_PLANS: usize = 4096;

/// A device's queue, with the kernels, plans and scratch memory that calls share.
pub(crate) struct Executor {
    target: Target,
    queue: Queue,
    cache: Cache,
    /// Held while a plan is queued. Executors on other queues of the context may share it.
    state: Arc<Mutex<State>>,
    /// The queue runs in order, so plans take turns at this without waiting for each other.
    scratch: Mutex<Scratch>,
    /// The same for routines of several steps. It is taken before `state`, and `scratch` after.
    workspace: Mutex<Scratch>,
    /// What the last call on the host's matrices left for the next.
    room: Mutex<Room>,
}

struct State {
    tuning: Tuning,
    kernels: Kernels,
    verdicts: HashMap<Recipe, Result<()>>,
    chosen: HashMap<(Problem, Option<Setting>), Arc<Chosen>>,
}

struct Chosen {
    plan: Plan,
    passed_over: Vec<String>,
}

impl Executor {
    pub fn new(queue: Queue, cache: Cache, tuning: Tuning) -> Self {
        let context = &queue.context().clone();
        Self {
            target: Target::new(context.device().profile()),
            queue,
            cache: cache.clone(),
            state: Arc::new(Mutex::new(State {
                tuning,
                kernels: Kernels::new(context, cache),
                verdicts: HashMap::new(),
                chosen: HashMap::new(),
            })),
            scratch: Mutex::default(),
            workspace: Mutex::default(),
            room: Mutex::default(),
        }
    }

    /// An executor with the same kernels and plans, on another queue of the context and device.
    pub fn beside(&self, queue: Queue) -> Self {
        assert!(queue.context() == self.queue.context());
        Self {
            target: self.target.clone(),
            queue,
            cache: self.cache.clone(),
            state: Arc::clone(&self.state),
            scratch: Mutex::default(),
            workspace: Mutex::default(),
            room: Mutex::default(),
        }
    }

    pub fn target(&self) -> &Target {
        &self.target
    }

    /// Takes the workspace, with room for `bytes`.
    pub fn workspace(&self, bytes: usize) -> Result<MutexGuard<'_, Scratch>> {
        let mut workspace = lock(&self.workspace);
        workspace.reserve(self.queue.context(), bytes, self.target.scratch_limit())?;
        Ok(workspace)
    }

    /// See [`Backend::trim_scratch`](crate::Backend::trim_scratch).
    pub fn trim_scratch(&self, limit: usize) -> usize {
        Scratch::trim(&self.scratch, limit) + Scratch::trim(&self.workspace, limit)
    }

    /// Keeps `room`, and gives the one that was kept.
    pub fn swap_room(&self, room: Room) -> Room {
        std::mem::replace(&mut lock(&self.room), room)
    }

    pub fn queue(&self) -> &Queue {
        &self.queue
    }

    pub fn cache(&self) -> &Cache {
        &self.cache
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    /// Uses these settings from now on.
    pub fn retune(&self, tuning: Tuning) {
        let mut state = self.lock();
        state.tuning = tuning;
        state.chosen.clear();
    }

    /// Builds and checks the kernels for a problem, and describes its plan.
    pub fn prepare(&self, problem: &Problem, pinned: Option<Setting>) -> Result<Summary> {
        let chosen = self.choose(&mut self.lock(), problem, pinned, false)?;
        let mut summary = chosen.plan.summary();
        summary.passed_over.clone_from(&chosen.passed_over);
        Ok(summary)
    }

    /// Queues the solution of a problem.
    ///
    /// # Safety
    /// The operands must be those that the problem was made from, and lie in their buffers. C must
    /// not be mapped, and must share no element with A or B.
    pub unsafe fn run(
        &self,
        problem: &Problem,
        pinned: Option<Setting>,
        call: &Call<'_>,
    ) -> Result<()> {
        (call.operands.iter()).try_for_each(|operand| self.check_reach(operand.end))?;
        let mut terms = call.stage.iter().flat_map(|x| x.terms.iter().flatten());
        terms.try_for_each(|term| self.check_reach(term.end as u64))?;
        let state = &mut *self.lock();
        let mut no_scratch = false;
        loop {
            let chosen = self.choose(state, problem, pinned, no_scratch)?;
            let plan = &chosen.plan;
            let mut launcher = Launcher {
                target: &self.target,
                queue: &self.queue,
                kernels: &mut state.kernels,
                scratch: &mut lock(&self.scratch),
            };
            // SAFETY: the plan is this problem's, and the caller answers for the operands.
            let Err(error) = (unsafe { launcher.launch(plan, call) }) else {
                return Ok(());
            };
            // A failed plan has not touched C, so another may start afresh.
            if error.kind() != ErrorKind::OutOfMemory {
                // What the driver never saw, such as a lost operand, is no fault of the plan's.
                if error.status().is_none() {
                    return Err(error);
                }
                tracing::warn!("stepping down from {}: {error}", plan.recipe.main());
                state.verdicts.insert(plan.recipe, Err(error));
                state.chosen.clear();
            } else if plan.scratch_bytes > 0 {
                tracing::warn!("doing without scratch memory: {error}");
                no_scratch = true;
            } else {
                return Err(error);
            }
        }
    }

    /// The best plan whose kernels work.
    fn choose(
        &self,
        state: &mut State,
        problem: &Problem,
        pinned: Option<Setting>,
        no_scratch: bool,
    ) -> Result<Arc<Chosen>> {
        let key = (*problem, pinned);
        if let Some(chosen) = state.chosen.get(&key).filter(|_| !no_scratch) {
            return Ok(Arc::clone(chosen));
        }
        self.check_has(problem.input)?;
        let candidates = match pinned {
            Some(setting) if problem.k > 0 => vec![Candidate::pinned(setting)],
            _ => candidates(&self.target, &state.tuning, problem),
        };
        let mut passed_over = Vec::new();
        let mut last = self.unsupported("has no room for scratch memory");
        for candidate in candidates {
            let plan = match Plan::new(&self.target, problem, candidate) {
                Ok(plan) if no_scratch && plan.scratch_bytes > 0 => continue,
                Ok(plan) => plan,
                Err(reason) => {
                    tracing::debug!("{:?} does not suit: {reason}", candidate.setting);
                    last = self.unsupported(&format!("has no kernel for this: {reason}"));
                    continue;
                }
            };
            match self.verdict(state, &plan) {
                Ok(()) => {
                    let chosen = Arc::new(Chosen { plan, passed_over });
                    if state.chosen.len() >= MAX_PLANS {
                        state.chosen.clear();
                    }
                    if !no_scratch {
                        state.chosen.insert(key, Arc::clone(&chosen));
                    }
                    return Ok(chosen);
                }
                Err(error) if error.kind() == ErrorKind::OutOfMemory => return Err(error),
                Err(error) => {
                    let reason = format!("{}: {error}", plan.recipe.main());
                    last = error.reworded(format!("no kernel works; the last was {reason}"));
                    passed_over.push(reason);
                }
            }
        }
        // A shortage may pass. It is worth remembering only while another plan serves.
        (state.verdicts).retain(|_, verdict| !verdict.as_ref().is_err_and(Error::is_shortage));
        state.kernels.forget_shortages::<KernelSpec>();
        Err(last)
    }

    /// Whether a plan's kernels build, launch and give right values. They are tried once.
    fn verdict(&self, state: &mut State, plan: &Plan) -> Result<()> {
        if let Some(verdict) = state.verdicts.get(&plan.recipe) {
            return verdict.clone();
        }
        let verdict = check::run(&self.target, self.queue.context(), &mut state.kernels, plan);
        match &verdict {
            // That says nothing about the kernels.
            Err(error) if error.kind() == ErrorKind::OutOfMemory => return verdict,
            Err(error) if plan.candidate.origin != crate::Origin::Pinned => {
                tracing::warn!("stepping down from {}: {error}", plan.recipe.main());
            }
            _ => {}
        }
        state.verdicts.insert(plan.recipe, verdict.clone());
        verdict
    }

    /// Fails unless the device computes in this type.
    pub fn check_has(&self, scalar: Scalar) -> Result<()> {
        match scalar == Scalar::F64 && !self.target.profile.fp64 {
            true => Err(self.unsupported("has no f64 (it lacks cl_khr_fp64)")),
            false => Ok(()),
        }
    }

    /// Fails unless kernels can count this many elements.
    pub fn check_reach(&self, end: u64) -> Result<()> {
        match !self.target.wide() && end > u32::MAX.into() {
            true => Err(self.unsupported("cannot address more than 2^32 elements")),
            false => Ok(()),
        }
    }

    pub fn unsupported(&self, why: &str) -> Error {
        let name = &self.target.profile.name;
        Error::new(ErrorKind::Unsupported, format!("{name} {why}"))
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
