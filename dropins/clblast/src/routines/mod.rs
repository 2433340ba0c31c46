//! The work behind each row of `routines.txt`, with that row's parameters.
//!
//! Each function checks its operands in CLBlast's order, so that a call with several faults gets
//! the same status, and then calls the library once.

mod batches;
mod images;
mod level1;
mod level2;
mod level3;
mod storage;
mod updates;

pub use batches::*;
pub use images::*;
pub use level1::*;
pub use level2::*;
pub use level3::*;
pub use updates::*;
