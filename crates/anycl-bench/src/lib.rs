//! Internal to anycl: measures it beside other BLAS libraries. Nothing here is a stable API; use
//! the `anycl` program or the `anycl` crate instead.
//!
//! A [`Suite`] times whole calls by the wall clock, in alternation with each [`Peer`], and gives a
//! figure only for a result that a [`Reference`] has verified. Peers are C libraries loaded at run
//! time, and calling them is this crate's only `unsafe` code. It prints nothing.

pub mod blas;
mod contestant;
pub mod conv;
mod data;
mod error;
mod first_call;
mod ours;
mod peers;
mod race;
mod results;
mod shape;
mod suite;
mod verify;

pub use data::Data;
pub use error::Error;
pub use first_call::{FIRST_CALL_SHAPE, first_call};
pub use ours::dense_layout;
pub use peers::{Peer, opencl_device};
pub use race::{Timing, median, time_calls};
pub use results::{Case, PeerOutcome, Results, Skip, Summary, peers_of};
pub use shape::{Shape, Transposes};
pub use suite::{Progress, Suite};
pub use verify::{Arithmetic, Fault, HostMatrix, Mismatch, Reference, Verdict};
