//! Internal to anycl, with no stable API: runs a model's operators on the host. Use the `anycl`
//! crate.
