//! Each OpenCL call of a piece of work fails in turn.

use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::path::Path;
use std::time::Duration;

use anycl::{ElementType, Engine, F32Mode, Layout, Result};
use anycl_core::{Stream, Target};
use anycl_gemm::tuning::{Store, Tuning};
use anycl_gemm::{Epilogue, Planner, Problem, candidates};
use anycl_runtime::{Cache, Needs, Queue, Settings};
use anycl_testkit::{Failing, Faulty, Held, Outage, stress};
use anycl_tune::{Progress, Request, Trials, Tuner, Worker, Workload};

use crate::jobs::{self, JOBS, Job, SIZES};

const OUT_OF_RESOURCES: i32 = -5;
const OUT_OF_HOST_MEMORY: i32 = -6;
/// Whether the outage lasts, and its status. The library treats the two statuses differently.
const WAYS: [(bool, i32); 4] = [
    (false, OUT_OF_RESOURCES),
    (false, OUT_OF_HOST_MEMORY),
    (true, OUT_OF_RESOURCES),
    (true, OUT_OF_HOST_MEMORY),
];

/// Without PoCL's name it has none of its quirks, so every binary is cached. Its compute units are
/// enough for K to be cut.
fn driver() -> Faulty {
    let plain = Faulty::new().versions("OpenCL 1.2", "OpenCL 1.2", "OpenCL C 1.2");
    plain.device_u32(0x1002, 64)
}

/// Gives `trial` every outage until there is one that its work does not reach. A short run has the
/// first way at every `step`th call, and the others more seldom.
///
/// `trial` tells whether the work got through, and which function failed.
fn sweep<'a>(
    failing: &Failing,
    name: &str,
    step: usize,
    mut trial: impl FnMut(Outage) -> (bool, Option<&'a str>),
) {
    let (mut trials, mut survived, mut functions) = (0, 0, BTreeSet::new());
    for (way, (lasting, status)) in WAYS.into_iter().enumerate() {
        let step = if stress::is_long() {
            1
        } else {
            step * [1, 7][way.min(1)]
        };
        for after in (way as u32 % step as u32..).step_by(step) {
            let outage = Outage {
                after,
                lasting,
                status,
            };
            let outcome = catch_unwind(AssertUnwindSafe(|| trial(outage)));
            let (passed, failed) = outcome.unwrap_or_else(|_| panic!("in {name}, {outage:?}"));
            assert_eq!(
                failing.held(),
                Held::default(),
                "{name}, {outage:?}, {failed:?}"
            );
            let Some(failed) = failed else {
                assert!(passed, "{name} fails with no outage");
                break;
            };
            functions.insert(failed);
            (trials, survived) = (trials + 1, survived + u32::from(passed));
        }
    }
    assert!(survived < trials, "{name} never noticed");
    let functions = functions.len();
    stress::report(format_args!(
        "{trials} outages in {name}, of {functions} functions: {survived} right results, and errors otherwise"
    ));
}

fn open(cache: &Path) -> Result<Engine> {
    Engine::builder().device("0").cache_dir(cache).build()
}

/// The outage may strike from the opening of the engine on. Afterwards that engine must work.
fn job_trial<'a>(
    failing: &'a Failing,
    job: Job,
    cache: &Path,
    outage: Outage,
) -> (bool, Option<&'a str>) {
    let mut engine = None;
    let work = || job(engine.insert(open(cache)?), SIZES.start);
    let (result, failed) = failing.during(outage, work);
    if let Err(error) = &result {
        assert!(
            error.to_string().contains("CL_OUT_OF_"),
            "the cause is not named: {error}"
        );
    }
    if let Some(Err(error)) = engine.map(|engine| job(&engine, SIZES.start)) {
        panic!("the engine stays broken after {failed:?}: {error}");
    }
    (result.is_ok(), failed)
}

/// The plan of a product whose K should be cut.
fn plan_to_cut(cache: &Path) -> serde_json::Value {
    let (engine, [m, n, k]) = (open(cache).unwrap(), jobs::cut(SIZES.start));
    let [a, b, mut c] = [[m, k], [k, n], [m, n]].map(|[x, y]| engine.zeros::<f32>(x, y).unwrap());
    serde_json::json!(
        engine
            .plan(1.0, a.view(), b.view(), 1.0, c.view_mut())
            .unwrap()
    )
}

fn every_job(failing: &Failing) {
    let warm = tempfile::tempdir().unwrap();
    let usual = plan_to_cut(warm.path());
    assert_ne!(usual["scratch_bytes"], 0, "{usual}");
    for (name, job) in JOBS {
        let step = if name == "gemm" { 3 } else { 17 };
        sweep(failing, &format!("a first {name}"), step, |outage| {
            let cache = tempfile::tempdir().unwrap();
            let outcome = job_trial(failing, job, cache.path(), outage);
            // Nothing in the cache may make a later engine step down.
            if name == "gemm with K cut" {
                assert_eq!(plan_to_cut(cache.path()), usual);
            }
            outcome
        });
        job(&open(warm.path()).unwrap(), SIZES.start).unwrap();
        sweep(failing, &format!("a cached {name}"), 5, |outage| {
            job_trial(failing, job, warm.path(), outage)
        });
    }
}

/// As when a kernel strays, and the driver then refuses every call in its context.
fn a_kernel_that_twice_breaks_its_context_is_passed_over(failing: &Failing) {
    let cache = tempfile::tempdir().unwrap();
    let work = || jobs::product(&open(cache.path())?, jobs::cut(SIZES.start));
    let (lasting, status) = (true, OUT_OF_RESOURCES);
    let failed = |after| {
        failing
            .during(
                Outage {
                    after,
                    lasting,
                    status,
                },
                work,
            )
            .1
    };
    let reads = (0..)
        .map_while(failed)
        .filter(|&name| name == "clEnqueueReadBuffer");
    assert_eq!(reads.take(2).count(), 2);
    assert!(plan_to_cut(cache.path()).to_string().contains("self-check"));
}

/// An engine looks for devices only once in a process, so this goes beneath it.
fn discovery(failing: &Failing) {
    let work = || -> Result<()> {
        let (found, cache) = (
            anycl_runtime::discover_with(&Settings::from_env()),
            Cache::disabled(),
        );
        let chosen = anycl_runtime::choose_among(&found, &cache, &"0".parse()?, Needs::default())?;
        let anycl_runtime::Target::OpenCl(context) = chosen.target else {
            unreachable!("a device was asked for");
        };
        let planner = Planner::new(
            Stream::open(Queue::new(&context)?, cache),
            Tuning::default(),
        );
        let (ones, mut c) = (
            planner.upload(&[1.0f32; 1600])?,
            planner.zeros::<f32>(1600)?,
        );
        let square = Layout::row_major(40, 40);
        let ones = ones.view(square)?;
        let (inputs, to) = ([ones.into(); 2], c.view_mut(square)?.into());
        anycl_gemm::multiply(&planner, [1.0, 0.0], inputs, Epilogue::default(), to)?;
        assert_eq!(c.to_vec()?, [40.0; 1600]);
        Ok(())
    };
    sweep(failing, "discovery", 11, |outage| {
        let (result, failed) = failing.during(outage, work);
        (result.is_ok(), failed)
    });
}

const LEFT_OUT: &str = "it is left out";

/// Tries the first two settings for real, and says that the second is the faster. That makes a
/// search short, and the same every time.
struct Rigged(Trials, [anycl_gemm::Candidate; 2]);

impl Worker for Rigged {
    fn ask(&mut self, request: &Request, limit: Duration) -> Result<f64, String> {
        let place = self
            .1
            .iter()
            .position(|x| x.setting == Some(request.setting));
        let seconds = [2.0, 1.0][place.ok_or(LEFT_OUT)?];
        let cutoff = request.cutoff.map(|_| 0.0);
        self.0
            .ask(&Request { cutoff, ..*request }, limit)
            .map(|_| seconds)
    }
}

/// The settings that a run times. It is cut short once it has only others left to try.
fn timed_settings(tuner: &Tuner<'_>, workload: Workload) -> Result<Vec<String>> {
    let (mut timed, mut others) = (Vec::new(), 0);
    let mut watch = |progress: Progress<'_>| {
        timed.extend(
            progress
                .result
                .is_ok()
                .then(|| progress.setting.to_string()),
        );
        others += u32::from(*progress.result == Err(LEFT_OUT.into()));
        if others == 4 {
            resume_unwind(Box::new(()));
        }
    };
    match catch_unwind(AssertUnwindSafe(|| tuner.run(&[workload], &mut watch))) {
        Ok(Err(error)) => Err(error),
        Err(panic) if !panic.is::<()>() => resume_unwind(panic),
        _ => Ok(timed),
    }
}

fn tuning(failing: &Failing) {
    let (device, shape) = (&anycl_runtime::discover().devices[0], [40; 3]);
    // It leaves room for just one worker.
    let profile = &anycl_runtime::Profile {
        global_memory: 100_000,
        ..device.profile().clone()
    };
    let (element, mode) = (ElementType::F32, F32Mode::Exact);
    let workload = Workload::new(element, mode, shape, [false; 2]).unwrap();
    let problem = Problem::gemm([element; 2], mode, [Layout::row_major(40, 40); 3]);
    let known = candidates(
        &Target::new(device.profile()),
        &Tuning::default(),
        &problem.unwrap().unwrap(),
    );
    let [default, faster] = [0, 1].map(|at| known[at].setting.unwrap());
    sweep(failing, "a tuning run", 41, |outage| {
        let folder = tempfile::tempdir().unwrap();
        let (store, cache) = (
            Store::in_folder(folder.path()),
            Cache::in_folder(folder.path()),
        );
        let tuner = Tuner {
            profile,
            store: &store,
            cache: &cache,
            budget: Duration::from_secs(3600),
            ignore_shipped: false,
            spawn: &|| {
                Ok(Box::new(Rigged(
                    Trials::new(device, cache.clone())?,
                    [known[0], known[1]],
                )))
            },
        };
        let saved = || Vec::from_iter(store.load().unwrap().iter().map(|entry| entry.setting));
        let run = || timed_settings(&tuner, workload);
        let (timed, failed) = failing.during(outage, run);
        // One failure must not pass for the default's, or any setting could take its place.
        if let (Ok(timed), false) = (&timed, outage.lasting) {
            assert!(
                timed.contains(&default.to_string()),
                "{timed:?} after {failed:?}"
            );
        }
        let found = !saved().is_empty();
        if !found {
            run().unwrap();
        }
        assert_eq!(saved(), [faster], "after {failed:?}");
        (found, failed)
    });
}

/// They share a process, and so its builds.
#[test]
fn each_call_may_fail() {
    Failing::reusing_builds(&driver(), |failing| {
        Engine::best().unwrap();
        every_job(failing);
        a_kernel_that_twice_breaks_its_context_is_passed_over(failing);
        discovery(failing);
        tuning(failing);
    });
}

#[test]
#[ignore = "long"]
fn each_call_may_fail_on_a_desktop_gpus_plans() {
    Failing::reusing_builds(&driver().discrete_gpu(), |failing| {
        Engine::best().unwrap();
        every_job(failing);
    });
}
