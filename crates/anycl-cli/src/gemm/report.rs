//! What `anycl gemm` prints.

use std::fmt;

use anycl::Plan;
use serde::Serialize;

use super::check::Check;
use crate::console::figure;
use crate::device::Identity;
use crate::files::npy;

#[derive(Serialize)]
pub struct Report {
    pub device: Identity,
    pub kernel: Option<String>,
    pub shape: [usize; 3],
    pub batch: Option<Vec<usize>>,
    pub panel: Option<[usize; 3]>,
    #[serde(rename = "type")]
    pub element: String,
    pub output_type: String,
    pub seconds: f64,
    pub gflops: f64,
    pub check: Option<Check>,
    pub plan: Option<Plan>,
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "device:  {}", self.device)?;
        if let Some(kernel) = &self.kernel {
            writeln!(f, "kernel:  {kernel}")?;
        }
        let [m, n, k] = self.shape;
        write!(f, "product: {m}x{n}x{k}, {}", self.element)?;
        if self.output_type != self.element {
            write!(f, " to {}", self.output_type)?;
        }
        if let Some(batch) = &self.batch {
            write!(f, ", in a batch of {}", npy::tuple(batch))?;
        }
        if let Some([m, n, k]) = self.panel {
            write!(f, ", from the host's memory in panels of {m}x{n}x{k}")?;
        }
        let (rate, millis) = (figure(self.gflops), figure(self.seconds * 1e3));
        writeln!(f, "\nspeed:   {rate} GFLOP/s ({millis} ms)")?;
        if let Some(check) = &self.check {
            let verdict = if check.passed { "passed" } else { "FAILED" };
            writeln!(
                f,
                "check:   {verdict}, relative error {:.1e}",
                check.relative_error
            )?;
        }
        self.plan
            .iter()
            .try_for_each(|plan| writeln!(f, "\n{plan}"))
    }
}
