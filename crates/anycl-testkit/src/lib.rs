//! Test drivers and references for anycl. Internal and unpublished.
//!
//! A process finds its drivers once, through its environment, so a test that wants a particular
//! driver runs itself again in a child process:
//!
//! - [`Driver`] gives it one real driver, and checks that the driver is installed.
//! - [`Faulty`] gives it PoCL with chosen faults, and a log of the calls made.
//! - [`Failing`] fails the call with a chosen number, and counts the objects that are held.
//! - [`Disk`] makes a folder full or read-only.
//! - [`FakeRoot`] is a made-up system for discovery to search.
//! - [`rerun`] gives it any environment, for tests that need several children or a failing one.
//!
//! This crate depends on no other part of anycl, so that a mistake there cannot hide itself here.

mod child;
mod compile;
mod disk;
mod drivers;
mod failing;
mod faulty;
#[cfg(target_os = "linux")]
pub mod fuzz;
pub mod reference;
mod root;
pub mod stress;

pub use child::{Env, assert_passed, is_child, rerun};
pub use disk::Disk;
pub use drivers::Driver;
pub use failing::{Failing, Held, Outage};
pub use faulty::{Calls, Faulty, LossSignal};
pub use root::FakeRoot;
