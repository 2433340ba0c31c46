//! What the tests of every level share: engines, seeded data, guards and error bounds.

mod data;
mod engines;
mod guarded;

pub use anycl_core::{narrow, widen};
pub use anycl_testkit::reference::Placement;
pub use data::{Vector, Wide, bound, factor, is_complex, layout, place, random, rounded};
pub use engines::{gpu, has, native, on_gpu_profile, on_mask, on_pocl, on_slow_drivers, open};
pub use guarded::Guarded;
