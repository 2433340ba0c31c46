//! The drop-in, as the shared library that programs get. Most tests run one scenario on PoCL
//! itself, and through the drop-in on PoCL and on the 1.1 test driver, and compare what happened.
#![cfg(target_os = "linux")]

#[macro_use]
mod rig;

mod commands;
mod devices;
mod kernels;
mod launches;
mod library;
mod linking;
mod memory;
mod objects;
mod order;
mod sources;
