//! The self-check: a recipe's kernels solve a few small problems, and the host compares.

use anycl_kernels::KernelSpec;
use anycl_runtime::{Context, Queue};

use super::Scratch;
use super::case::{Case, Flaw};
use super::kernels::Kernels;
use super::launcher::Launcher;
use crate::{Error, ErrorKind, Plan, Result, Target};

/// Names the verdicts in the cache. Change it with the check.
const VERDICT: &str = "verdict 1";
/// Names the marks of kernels whose result once could not be read.
const SUSPECT: &str = "suspect";

/// Builds the plan's kernels, and checks them unless the cache has a verdict.
pub(super) fn run(
    target: &Target,
    context: &Context,
    kernels: &mut Kernels,
    plan: &Plan,
) -> Result<()> {
    let _alone = target.quirks.lock_first_calls();

    let specs: Vec<KernelSpec> = plan.launches.iter().map(|launch| launch.kernel).collect();
    let key = kernels.key(VERDICT, &specs)?;
    let known = kernels.cache.get(&key);
    let wrong = |why| {
        Error::new(
            ErrorKind::Driver,
            format!("it failed its self-check: {why}"),
        )
    };
    if let Some(why) = known.as_ref().filter(|why| !why.is_empty()) {
        return Err(wrong(String::from_utf8_lossy(why).into_owned()));
    }
    for spec in &specs {
        kernels.get(spec)?;
    }
    if known.is_none() {
        // A queue of its own, because the caller's may be waiting for the caller.
        let mut launcher = Launcher {
            target,
            queue: &Queue::new(context)?,
            kernels,
            scratch: &mut Scratch::default(),
        };
        for case in Case::all(&plan.recipe) {
            let why = match case.run(&mut launcher, plan)? {
                None => continue,
                Some(Flaw::Wrong(why)) => why,
                // Once may be chance. After a second time, later processes are spared.
                Some(Flaw::Unreadable(error)) => {
                    let mark = launcher.kernels.key(SUSPECT, &specs)?;
                    let cache = &launcher.kernels.cache;
                    if cache.get(&mark).is_none() {
                        cache.put(&mark, &[]);
                        return Err(error);
                    }
                    error.to_string()
                }
            };
            launcher.kernels.cache.put(&key, why.as_bytes());
            return Err(wrong(why));
        }
        kernels.cache.put(&key, &[]);
    }
    specs.iter().for_each(|spec| kernels.save(spec));
    Ok(())
}
