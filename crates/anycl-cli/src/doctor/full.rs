//! `anycl doctor --full`: checks and times each kernel family and operator on a device.

use std::fmt;
use std::time::Duration;

use anycl::{ElementType, F32Mode};
use anycl_core::Target;
use anycl_gemm::tuning::Tuning;
use anycl_gemm::{Candidate, candidates, families};
use anycl_runtime::{DeviceKind, Profile};
use anycl_tune::{Request, Workload};
use anyhow::{Context, Result};
use serde::Serialize;

use super::checks::{Job, OPERATORS, native};
use crate::child::Child;
use crate::{console, progress};

/// The outcome of one kernel or operator.
#[derive(Serialize)]
pub struct Check {
    name: String,
    #[serde(rename = "type")]
    element: String,
    /// The setting of a product's kernel.
    kernel: Option<String>,
    status: Status,
    seconds: Option<f64>,
    native_seconds: f64,
    error: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
enum Status {
    Right,
    /// It does not work, and does no harm: it is no default, or anycl sees the fault and steps down.
    Unused,
    /// A program would get a wrong result, or none.
    Failed,
}

/// The checks of one device.
#[derive(Serialize)]
pub struct Checks(Vec<Check>);

/// A child process on one device, which is started again after each failure.
struct Worker {
    device: Option<String>,
    limit: Duration,
    running: Option<Child>,
}

impl Worker {
    /// The outer error is that of a child that gave no answer.
    fn ask(&mut self, job: &Job) -> Result<Result<f64, String>, String> {
        let device = self.device.iter().flat_map(|device| ["--device", device]);
        let arguments = Vec::from_iter(["doctor-worker"].into_iter().chain(device));
        let running = self
            .running
            .take()
            .map_or_else(|| Child::start(&arguments), Ok);
        let mut running = running.map_err(|error| format!("cannot start a child: {error}"))?;
        running.send(job);
        let answer: Result<f64, String> =
            running.receive(self.limit).map_err(|it| it.to_string())?;
        self.running = answer.is_ok().then_some(running);
        Ok(answer)
    }
}

/// The index of the OpenCL device that a program would use, with this request.
pub fn chosen(device: Option<String>, limit: Duration) -> Result<Option<usize>> {
    let mut worker = Worker {
        device,
        limit,
        running: None,
    };
    let index = worker.ask(&Job::Identify).and_then(|answer| answer);
    let index = index
        .map_err(anyhow::Error::msg)
        .context("no device opens")?;
    Ok((index >= 0.0).then_some(index as usize))
}

impl Checks {
    /// Each check gets `limit` to build its kernels and to run them.
    pub fn run(index: usize, profile: &Profile, limit: Duration) -> Result<Self> {
        let mut worker = Worker {
            device: Some(index.to_string()),
            limit,
            running: None,
        };
        let mut checks = products(&mut worker, &Target::new(profile))?;
        for (index, operator) in OPERATORS.iter().enumerate() {
            let (_, native_seconds) = operator.run(&native()?, ElementType::F32)?;
            for (half, element) in [(false, "f32"), (true, "f16")] {
                progress::step(format!("checking {} in {element}", operator.name));
                let answer = worker.ask(&Job::Operator { index, half }).and_then(|it| it);
                checks.push(Check::new([operator.name, element], answer, native_seconds));
            }
        }
        Ok(Self(checks))
    }

    pub fn has_failed(&self) -> bool {
        self.0.iter().any(|check| check.status == Status::Failed)
    }
}

impl Check {
    fn new([name, element]: [&str; 2], answer: Result<f64, String>, native_seconds: f64) -> Self {
        Self {
            name: name.into(),
            element: element.into(),
            kernel: None,
            status: answer.as_ref().map_or(Status::Failed, |_| Status::Right),
            seconds: answer.as_ref().ok().copied(),
            native_seconds,
            error: answer.err(),
        }
    }
}

/// Each family on a square product, and the one for vectors on its own shape.
fn products(worker: &mut Worker, target: &Target) -> Result<Vec<Check>> {
    use ElementType::{Bf16, F16, F32, F64};
    let side = if target.profile.kind == DeviceKind::Gpu {
        1024
    } else {
        256
    };
    let mut cases = vec![(F32, [side; 3]), (F32, [side, 1, side]), (F16, [side; 3])];
    cases.extend(target.has_matrix_units(Bf16).then_some((Bf16, [side; 3])));
    cases.extend(target.profile.fp64.then_some((F64, [side; 3])));
    let (mut checks, tuning) = (Vec::new(), Tuning::open_default());
    for (element, shape) in cases {
        let plain = Workload::new(element, F32Mode::Exact, shape, [false; 2])?;
        let native_seconds = anycl_tune::native_seconds(plain)?;
        let mut tried = Vec::new();
        for workload in [plain, plain.with_half_runs(target)] {
            let defaults = candidates(target, &tuning, &workload.problem());
            for setting in families(target, &workload.problem()) {
                let name = setting.params.name();
                if tried.contains(&setting) || (name == "gemv") != (shape[1] == 1) {
                    continue;
                }
                tried.push(setting);
                progress::step(format!("checking {name} in {element}"));
                let job = |cutoff| {
                    Job::Product(Request {
                        workload,
                        setting,
                        cutoff,
                    })
                };
                let (answer, steps_down) = match worker.ask(&job(None)) {
                    Ok(Ok(_)) => (worker.ask(&job(Some(f64::MAX))).and_then(|it| it), false),
                    Ok(Err(refusal)) => (Err(refusal), true),
                    Err(silence) => (Err(silence), false),
                };
                let mut check = Check::new([name, &element.to_string()], answer, native_seconds);
                let is_alike =
                    |it: &Candidate| it.setting.is_some_and(|it| it.params.name() == name);
                let is_default = defaults.iter().take(1).any(is_alike)
                    || defaults.iter().any(|it| it.setting == Some(setting));
                if check.status == Status::Failed && (steps_down || !is_default) {
                    check.status = Status::Unused;
                }
                check.kernel = Some(setting.to_string());
                checks.push(check);
            }
        }
    }
    Ok(checks)
}

impl fmt::Display for Checks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let header = ["  check", "type", "status", "ms", "native ms", "kernel"];
        let mut rows = vec![header.map(String::from).to_vec()];
        rows.extend(self.0.iter().map(|check| {
            let time = |seconds: f64| console::figure(1e3 * seconds);
            let setting = check.kernel.as_deref().unwrap_or_default();
            let parameters = setting
                .split(' ')
                .skip(1)
                .take_while(|it| !it.starts_with("fill="));
            vec![
                format!("  {}", check.name),
                check.element.clone(),
                crate::values::spelling(check.status),
                check.seconds.map(time).unwrap_or_default(),
                time(check.native_seconds),
                Vec::from_iter(parameters).join(" "),
            ]
        }));
        write!(
            f,
            "\n{}",
            console::table(&rows, |column| column == 3 || column == 4)
        )?;
        for check in &self.0 {
            // A compiler's log may be long, and the JSON has all of it.
            if let Some(error) = &check.error {
                let start = String::from_iter(error.chars().take(300));
                console::field(f, &check.name, &format!("in {}: {start}", check.element))?;
            }
        }
        Ok(())
    }
}
