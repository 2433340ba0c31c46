//! Measured settings: those that are shipped, and the user's.

mod file;
mod lookup;

pub use file::{Entry, Store};
pub use lookup::Tuning;
