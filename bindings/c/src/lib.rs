//! The C library. `include/anycl.h` is generated from these files by the tests, so the doc comments
//! of exported items are written for C programmers.
//!
//! Every function trusts only that a pointer which is not null points to what the header says.
#![allow(non_camel_case_types, clippy::missing_safety_doc)]

#[path = "../../common.rs"]
mod common;
mod engine;
#[path = "../../log.rs"]
mod log;
#[cfg(feature = "models")]
mod model;
mod pointers;
mod status;
mod tensor;
