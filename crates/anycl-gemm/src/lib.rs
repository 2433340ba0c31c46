//! Internal to anycl, with no stable API: plans and runs real matrix products. Use the `anycl` crate.
//!
//! Every product takes one way through:
//!
//! ```text
//! Product -> Problem -> + Target + Tuning -> Plan -> launches -> Stream
//! ```
//!
//! A [`Product`] is a checked call, and its [`Problem`] is what planning needs to know of it.
//! Planning is pure, and checks that a kernel fits the device. The [`Planner`] tests each set of
//! kernels against the host before its first use, and steps down from those that fail.

mod candidates;
mod epilogue;
mod launch;
mod mode;
mod native;
mod plan;
mod planner;
mod problem;
mod product;
mod self_test;
pub mod tuning;
mod window;

pub use candidates::{candidates, families};
pub use epilogue::{Activation, Epilogue};
pub use mode::F32Mode;
pub use plan::{Candidate, Class, Origin, Plan, Summary};
pub use planner::{Planner, describe, multiply, run};
pub use problem::Problem;
pub use product::{Images, Product};
pub use window::{Patches, Window};
