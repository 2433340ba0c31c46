//! Failing drivers, long runs, kills and bad disks. `scripts/stress` runs the long forms.
#![cfg(target_os = "linux")]

mod jobs;
mod outages;
mod soak;
mod storage;
