//! Products, convolutions and copies against an `f64` reference, on real drivers and on native threads.
#![cfg(target_os = "linux")]

mod case;
mod convolution;
mod copy;
mod families;
mod gpu;
mod networks;
mod random;
mod shapes;
mod stage;

use anycl_blas::Backend;
use anycl_blas::tuning::Tuning;
use anycl_runtime::{Cache, Needs, Target};

/// The back end that `device` names, which must exist.
fn open(device: &str) -> Backend {
    let chosen = anycl_runtime::choose(&device.parse().unwrap(), Needs::default());
    match chosen.unwrap().target {
        Target::OpenCl(context) => {
            Backend::open(&context, Cache::disabled(), Tuning::default()).unwrap()
        }
        Target::Native => Backend::native(),
    }
}
