//! Routines on a device for matrices that are in the host's memory.
//!
//! Such a matrix is a tensor that belongs to native threads. A [`Product`] of any size goes to the
//! device in panels, and [`on_copies`] serves any other routine whose operands fit.

mod copies;
mod panels;
mod product;
mod runs;

pub use copies::on_copies;
pub use product::Product;
