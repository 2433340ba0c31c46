//! A plan as users see it.

use std::fmt;

use serde::Serialize;

use super::{Origin, Plan};

/// A description of a plan, as text or as JSON.
#[derive(Clone, Debug, Serialize)]
pub struct Summary {
    /// The main kernel's setting, or `native`, or `none` if there is nothing to do.
    pub kernel: String,
    /// Where the setting came from.
    pub origin: Option<Origin>,
    launches: Vec<LaunchSummary>,
    scratch_bytes: u64,
    /// Better kernels that failed on this device, and why.
    pub passed_over: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
struct LaunchSummary {
    kernel: String,
    work_groups: usize,
    work_items: usize,
    local_bytes: u32,
    /// The launches that it is cut into, so that none runs long.
    pieces: usize,
}

impl Summary {
    /// The description of work that needs no kernel.
    pub fn without_launches(kernel: &str) -> Self {
        Self {
            kernel: kernel.into(),
            origin: None,
            launches: Vec::new(),
            scratch_bytes: 0,
            passed_over: Vec::new(),
        }
    }
}

impl Plan {
    /// What the plan does.
    pub fn summary(&self) -> Summary {
        let launches = self.launches.iter().map(|launch| LaunchSummary {
            kernel: launch.kernel.to_string(),
            work_groups: launch.groups,
            work_items: launch.items,
            pieces: launch.pieces,
            local_bytes: launch.kernel.footprint().map_or(0, |f| f.local_bytes),
        });
        Summary {
            kernel: match self.candidate.setting {
                Some(setting) => setting.to_string(),
                None => self.kernels.main().to_string(),
            },
            origin: Some(self.candidate.origin),
            launches: launches.collect(),
            scratch_bytes: self.all_scratch_bytes(),
            passed_over: Vec::new(),
        }
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "setting: {}", self.kernel)?;
        if let Some(origin) = self.origin {
            writeln!(f, "from:    {origin}")?;
        }
        for launch in &self.launches {
            write!(
                f,
                "launch:  {}: {} work-groups of {}, {} bytes of local memory",
                launch.kernel, launch.work_groups, launch.work_items, launch.local_bytes
            )?;
            match launch.pieces {
                1 => writeln!(f)?,
                pieces => writeln!(f, ", in {pieces} pieces")?,
            }
        }
        write!(f, "scratch: {} bytes", self.scratch_bytes)?;
        (self.passed_over.iter()).try_for_each(|reason| write!(f, "\nfailed:  {reason}"))
    }
}
