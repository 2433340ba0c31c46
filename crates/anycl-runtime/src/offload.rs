//! The variables that steer the drop-in for the system's BLAS.

use std::env;

use crate::{Error, Result};

/// Where Open MPI, MVAPICH 2 and 3, MPICH's Hydra and Slurm put a process's number on its machine.
/// Slurm's is last, because a launcher that runs inside a job passes on its own.
const RANK_VARIABLES: [&str; 5] = [
    "OMPI_COMM_WORLD_LOCAL_RANK",
    "MV2_COMM_WORLD_LOCAL_RANK",
    "MVP_COMM_WORLD_LOCAL_RANK",
    "MPI_LOCALRANKID",
    "SLURM_LOCALID",
];

/// This process's number among those of its job on this machine; 0 outside a job.
pub fn local_rank() -> usize {
    let rank = |name| env::var(name).ok()?.trim().parse().ok();
    RANK_VARIABLES.into_iter().find_map(rank).unwrap_or(0)
}

/// Which calls go to the device.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Offload {
    /// Those that are expected to be quicker there.
    #[default]
    Auto,
    /// All that it can do.
    Always,
    /// None.
    Never,
}

impl Offload {
    /// Each value, at the place of its discriminant.
    pub const ALL: [Self; 3] = [Self::Auto, Self::Always, Self::Never];
    const NAMES: [&str; 3] = ["auto", "always", "never"];

    /// Reads `ANYCL_OFFLOAD`.
    pub fn from_env() -> Result<Self> {
        let text = env::var_os("ANYCL_OFFLOAD").unwrap_or_default();
        match Self::NAMES
            .iter()
            .position(|name| text.eq_ignore_ascii_case(name))
        {
            Some(place) => Ok(Self::ALL[place]),
            None if text.is_empty() => Ok(Self::Auto),
            None => Err(Error::Invalid(format!(
                "ANYCL_OFFLOAD is {text:?}, which is none of {}",
                Self::NAMES.join(", ")
            ))),
        }
    }
}
