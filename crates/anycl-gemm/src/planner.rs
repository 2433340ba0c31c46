//! Chooses a plan whose kernels work, and runs products with it.

use std::ops::Deref;
use std::sync::{Arc, Mutex};

use anycl_core::{Error, ErrorKind, Executor, Kernel, Result, Stream, TensorMut, TensorRef, lock};
use anycl_kernels::{Math, Scalar, Setting};
use anycl_runtime::Queue;
use foldhash::HashMap;

use crate::plan::{KernelSet, long_sum_bytes};
use crate::tuning::Tuning;
use crate::{Candidate, Epilogue, F32Mode, Origin, Plan, Problem, Product, Summary};
use crate::{candidates, launch, native, self_test};

/// The plans that are remembered. Past this, all are forgotten: planning is quick.
const MAX_PLANS: usize = 4096;

/// A stream, with what is needed to plan products on it. Clones share their plans.
#[derive(Clone)]
pub struct Planner {
    stream: Arc<Stream>,
    plans: Arc<Mutex<Plans>>,
    /// How `f32` is multiplied.
    pub mode: F32Mode,
    /// Whether a phone may multiply `f16` in [short runs](Math::HalfRuns).
    pub half_runs: bool,
    /// The one setting to use, with no step down, for tuning and tests.
    pub pinned: Option<Setting>,
}

#[derive(Default)]
struct Plans {
    tuning: Tuning,
    chosen: HashMap<(Problem, Option<Setting>), Arc<Chosen>>,
    /// Counts the times that `chosen` was cleared, so that a plan from before is not put back.
    generation: u64,
}

struct Chosen {
    plan: Plan,
    kernels: Vec<Arc<Kernel>>,
    passed_over: Vec<String>,
}

impl Plans {
    fn forget(&mut self) {
        self.chosen.clear();
        self.generation += 1;
    }
}

impl Deref for Planner {
    type Target = Arc<Stream>;

    fn deref(&self) -> &Arc<Stream> {
        &self.stream
    }
}

/// Queues C = alpha·A·B + beta·C, through an epilogue that was made for C. A and B have one real
/// type, and C has that type or the type of its sums.
pub fn multiply(
    planner: &Planner,
    factors: [f64; 2],
    [a, b]: [TensorRef<'_>; 2],
    epilogue: Epilogue<'_>,
    c: TensorMut<'_>,
) -> Result<()> {
    epilogue.assert_suits(&c);
    let product = checked(planner, factors, [a, b, *c], epilogue)?;
    // SAFETY: the operands are checked, and C is an output.
    unsafe { run(planner, &product) }
}

/// How [`multiply`] would compute a product with no epilogue. Builds and tests its kernels.
pub fn describe(
    planner: &Planner,
    factors: [f64; 2],
    operands: [TensorRef<'_>; 3],
) -> Result<Summary> {
    let mut product = checked(planner, factors, operands, Epilogue::default())?;
    while let Some(problem) = planner.problem(&product)? {
        match halves(&product, &problem) {
            Some([first, _]) => product = first,
            None => return planner.prepare(&problem),
        }
    }
    Ok(Summary::without_launches("none"))
}

fn checked<'a>(
    stream: &Stream,
    factors: [f64; 2],
    operands @ [a, b, c]: [TensorRef<'a>; 3],
    epilogue: Epilogue<'a>,
) -> Result<Product<'a>> {
    let input = a.element;
    assert!(!input.is_complex() && b.element == input && [input, input.sum()].contains(&c.element));
    a.check_owner("A", stream)?;
    b.check_owner("B", stream)?;
    c.check("C", stream)?;
    c.check_inputs(&[("A", a), ("B", b)])?;
    Ok(Product {
        factors,
        operands,
        epilogue,
        images: None,
        patches: None,
    })
}

/// Queues a product.
///
/// # Safety
/// Its tensors must be the planner's, of the types that [`multiply`] takes, and its epilogue must
/// suit C. A convolution's images must lie in their buffers. C must be the caller's to write, and
/// must share no element with another operand.
pub unsafe fn run(planner: &Planner, product: &Product<'_>) -> Result<()> {
    let Some(problem) = planner.problem(product)? else {
        return Ok(());
    };
    // SAFETY: as the caller promises. The job borrows only its operands.
    unsafe {
        match (planner.executor(), halves(product, &problem)) {
            (None, _) => Stream::run(planner, &product.accesses(), *product, native::run),
            (_, Some(halves)) => halves.iter().try_for_each(|half| run(planner, half)),
            (Some(executor), None) => planner.launch(executor, &problem, product),
        }
    }
}

/// The two halves of a product that a device cannot take whole.
fn halves<'a>(product: &Product<'a>, problem: &Problem) -> Option<[Product<'a>; 2]> {
    let c = &product.operands[2];
    let (count, rows) = (c.layout.count, c.layout.rows());
    let limit = c.stream.executor()?.target().scratch_limit();
    let is_too_long = long_sum_bytes(problem) > limit / 2;
    // Kernels judge the alignment of a batch by its offset and strides, and not by its buffer.
    let is_misjudged = !problem.fused && !c.has_aligned_buffer();
    if count > 1 && (is_too_long || is_misjudged) {
        return Some([0..count / 2, count / 2..count].map(|items| product.items(items)));
    }
    (rows > 1 && is_too_long).then(|| [0..rows / 2, rows / 2..rows].map(|rows| product.rows(rows)))
}

impl Planner {
    /// A planner for `stream`, which multiplies in true `f32`.
    pub fn new(stream: Arc<Stream>, tuning: Tuning) -> Self {
        let plans = Plans {
            tuning,
            ..Plans::default()
        };
        Self {
            stream,
            plans: Arc::new(Mutex::new(plans)),
            mode: F32Mode::Exact,
            half_runs: false,
            pinned: None,
        }
    }

    /// A planner for the host's threads.
    pub fn native() -> Self {
        Self::new(Arc::clone(Stream::native()), Tuning::default())
    }

    /// A planner with the same kernels and plans, on another queue of the context and device.
    pub fn beside(&self, queue: Queue) -> Self {
        let stream = self.stream.beside(queue);
        Self {
            stream,
            ..self.clone()
        }
    }

    /// A clone that may multiply `f16` in short runs, or may not.
    #[must_use]
    pub fn with_half_runs(&self, half_runs: bool) -> Self {
        Self {
            half_runs,
            ..self.clone()
        }
    }

    /// What there is to do for a product, if anything, with what this device allows.
    fn problem(&self, product: &Product<'_>) -> Result<Option<Problem>> {
        let problem = product.problem(self.mode)?;
        let (Some(mut problem), Some(executor)) = (problem, self.executor()) else {
            return Ok(problem);
        };
        let target = executor.target();
        let has_runs = target.profile.fp16 && (target.is_mobile() || self.pinned.is_some());
        if self.half_runs && has_runs && problem.input == Scalar::F16 {
            problem.math = Math::HalfRuns;
        }
        // OpenCL leaves it undefined to write a buffer while an image of it is read.
        let memory = product
            .operands
            .map(|it| it.device_buffer().map(|it| it.mem()));
        Ok(Some(problem.viewable([0, 1].map(|at| {
            let is_apart = memory[at]
                .zip(memory[2])
                .is_some_and(|(x, c)| !x.shares_memory(c));
            is_apart && product.pixels(at) <= target.image_pixels()
        }))))
    }

    /// Plans with these settings from now on.
    pub fn retune(&self, tuning: Tuning) {
        let mut plans = lock(&self.plans);
        plans.tuning = tuning;
        plans.forget();
    }

    /// The single products that it has planned, and so might be tuned for.
    pub fn problems(&self) -> Vec<Problem> {
        let plans = lock(&self.plans);
        let all = plans.chosen.keys().map(|key| key.0);
        Vec::from_iter(all.filter(|it| it.k > 0 && it.batch == 1 && !it.gathered))
    }

    /// Builds and tests the kernels for a problem, and describes its plan.
    pub fn prepare(&self, problem: &Problem) -> Result<Summary> {
        let Some(executor) = self.executor() else {
            return Ok(Summary::without_launches("native"));
        };
        let chosen = self.choose(executor, problem, false)?;
        let mut summary = chosen.plan.summary();
        summary.passed_over.clone_from(&chosen.passed_over);
        Ok(summary)
    }

    /// # Safety
    /// As for [`run`], and the problem must be the product's.
    unsafe fn launch(
        &self,
        executor: &Executor,
        problem: &Problem,
        product: &Product<'_>,
    ) -> Result<()> {
        let mut no_scratch = false;
        loop {
            let chosen = self.choose(executor, problem, no_scratch)?;
            let plan = &chosen.plan;
            // SAFETY: the plan is this problem's, and the caller answers for the operands.
            let Err(error) = (unsafe { launch::submit(plan, &chosen.kernels, product) }) else {
                return Ok(());
            };
            // A plan that the driver refused has not touched C, so another may start afresh. What the
            // driver never saw, such as a lost operand, is no fault of the plan's.
            if error.kind() == ErrorKind::OutOfMemory && plan.all_scratch_bytes() > 0 {
                tracing::warn!("doing without scratch memory: {error}");
                no_scratch = true;
            } else if error.kind() == ErrorKind::OutOfMemory || error.status().is_none() {
                return Err(error);
            } else {
                tracing::warn!("stepping down from {}: {error}", plan.kernels.main());
                (executor.kernels()).condemn::<KernelSet, ()>(plan.kernels, error);
                lock(&self.plans).forget();
            }
        }
    }

    /// The best plan whose kernels work. No lock is held while they are built.
    fn choose(
        &self,
        executor: &Executor,
        problem: &Problem,
        no_scratch: bool,
    ) -> Result<Arc<Chosen>> {
        let (key, plans) = ((*problem, self.pinned), lock(&self.plans));
        if let Some(chosen) = plans.chosen.get(&key).filter(|_| !no_scratch) {
            return Ok(Arc::clone(chosen));
        }
        let (tuning, generation) = (plans.tuning.clone(), plans.generation);
        drop(plans);
        executor.check_has(problem.input.into())?;
        let candidates = match self.pinned {
            Some(setting) if problem.k > 0 => vec![Candidate::pinned(setting)],
            _ => candidates(executor.target(), &tuning, problem),
        };
        let chosen = self.first_that_works(executor, problem, candidates, no_scratch);
        let chosen = Arc::new(chosen.inspect_err(|_| executor.kernels().forget_shortages())?);
        let mut plans = lock(&self.plans);
        if plans.chosen.len() >= MAX_PLANS {
            plans.chosen.clear();
        }
        if !no_scratch && plans.generation == generation {
            plans.chosen.insert(key, Arc::clone(&chosen));
        }
        Ok(chosen)
    }

    fn first_that_works(
        &self,
        executor: &Executor,
        problem: &Problem,
        candidates: Vec<Candidate>,
        no_scratch: bool,
    ) -> Result<Chosen> {
        let mut passed_over = Vec::new();
        let no_room = executor.unsupported("has no room for scratch memory");
        let mut last: Error = no_room.recast(ErrorKind::OutOfMemory);
        for candidate in candidates {
            let plan = match Plan::new(executor.target(), problem, candidate) {
                Ok(plan) if no_scratch && plan.all_scratch_bytes() > 0 => continue,
                Ok(plan) => plan,
                Err(reason) => {
                    tracing::debug!("{:?} does not suit: {reason}", candidate.setting);
                    last = executor.unsupported(&format!("has no kernel for this: {reason}"));
                    continue;
                }
            };
            let verdict = self.verdict(executor, &plan);
            match verdict.and_then(|()| launch::kernels(executor, &plan)) {
                Ok(kernels) => {
                    return Ok(Chosen {
                        plan,
                        kernels,
                        passed_over,
                    });
                }
                Err(error) if error.kind() == ErrorKind::OutOfMemory => return Err(error),
                Err(error) => {
                    let reason = format!("{}: {error}", plan.kernels.main());
                    last = error.reworded(format!("no kernel works; the last was {reason}"));
                    passed_over.push(reason);
                }
            }
        }
        Err(last)
    }

    /// Whether a plan's kernels build, launch and give right values. They are tried once.
    fn verdict(&self, executor: &Executor, plan: &Plan) -> Result<()> {
        executor.kernels().once(plan.kernels, || {
            self_test::run(self, plan).inspect_err(|error| {
                if error.kind() != ErrorKind::OutOfMemory && plan.candidate.origin != Origin::Pinned
                {
                    tracing::warn!("stepping down from {}: {error}", plan.kernels.main());
                }
            })
        })
    }
}
