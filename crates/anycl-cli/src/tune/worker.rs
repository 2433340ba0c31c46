//! Candidates run in child processes, so that a crash or a hang costs one candidate.

use std::time::Duration;

use anycl_bench::opencl_device;
use anycl_runtime::Cache;
use anycl_tune::{Request, Trials, Worker};
use anyhow::Result;

use crate::{Common, child, device};

/// A worker in a child process, which is started again when it has died.
pub struct Child {
    device: usize,
    running: Option<child::Child>,
}

impl Child {
    pub fn new(device: usize) -> Self {
        Self {
            device,
            running: None,
        }
    }
}

impl Worker for Child {
    fn ask(&mut self, request: &Request, limit: Duration) -> Result<f64, String> {
        let mut running = match self.running.take() {
            Some(running) => running,
            None => child::Child::start(&["tune-worker", "--device", &self.device.to_string()])
                .map_err(|error| format!("cannot start a worker: {error}"))?,
        };
        running.send(request);
        let answer: Result<f64, String> =
            (running.receive(limit)).map_err(|silence| silence.to_string())?;
        // A failure may have left the context unusable, so the next candidate gets a new process.
        self.running = answer.is_ok().then_some(running);
        answer
    }
}

/// The child's side.
pub fn serve(common: &Common) -> Result<()> {
    let requests = child::requests();
    let engine = device::open(common, &[])?;
    let device = anycl_tune::tunable(opencl_device(&engine))?;
    let mut trials = Trials::new(device, Cache::open_default())?;
    for request in requests {
        child::answer(&trials.ask(&request?, Duration::MAX))?;
    }
    Ok(())
}
