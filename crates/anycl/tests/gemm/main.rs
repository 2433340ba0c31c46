//! Products, convolutions and copies against an `f64` reference, on real drivers and on native threads.
#![cfg(target_os = "linux")]

mod case;
mod convolution;
mod copy;
mod families;
mod gpu;
mod matrix_units;
mod mobile;
mod networks;
mod patches;
mod random;
mod shapes;
mod stage;

use anycl::Engine;

/// An engine on the device that `device` names, which must exist.
fn open(device: &str) -> Engine {
    Engine::builder().device(device).build().unwrap()
}
