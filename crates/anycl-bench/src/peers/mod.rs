//! The libraries that anycl is measured beside. None is linked: each is loaded when it is wanted.

mod call;
mod clblast;
mod convolver;
mod cublas;
mod cuda;
mod openblas;
mod shared_library;

use std::fmt;

use anycl::Engine;
use anycl_runtime::{Device, DeviceKind};

use crate::Error;
use crate::contestant::{Contestant, RawOperands};
use crate::error::Result;
pub(crate) use call::{ByValue, Call, Code, plain};
pub(crate) use clblast::Clblast;
pub(crate) use convolver::{Convolver, Way};

const NVIDIA_VENDOR_ID: u32 = 0x10de;

/// Another BLAS library.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Peer {
    /// CLBlast as installed, on the same OpenCL device.
    Clblast,
    /// CLBlast with parameters tuned for NVIDIA GPUs.
    ClblastTuned,
    /// OpenBLAS, beside a CPU device or the native back end.
    OpenBlas,
    /// cuBLAS, beside an NVIDIA GPU.
    Cublas,
}

/// A loaded peer.
pub(crate) trait Library {
    /// Places the operands where the library computes.
    fn enter<'a>(&'a self, operands: RawOperands<'a>) -> Result<Box<dyn Contestant + 'a>>;
}

impl Peer {
    /// The peers that would run on the same hardware as `engine`.
    pub fn suited_to(engine: &Engine) -> Vec<Self> {
        let device = opencl_device(engine);
        let mut peers = vec![
            Self::Clblast,
            Self::ClblastTuned,
            Self::OpenBlas,
            Self::Cublas,
        ];
        peers.retain(|peer| peer.suits(device));
        peers
    }

    /// `device` is `None` for the native back end.
    fn suits(self, device: Option<&Device>) -> bool {
        let profile = device.map(Device::profile);
        match self {
            Self::Clblast => profile.is_some(),
            Self::OpenBlas => profile.is_none_or(|profile| profile.kind == DeviceKind::Cpu),
            Self::ClblastTuned | Self::Cublas => profile.is_some_and(|profile| {
                profile.kind == DeviceKind::Gpu && profile.vendor_id == NVIDIA_VENDOR_ID
            }),
        }
    }

    pub(crate) fn open(self, device: Option<&Device>) -> Result<Box<dyn Library>> {
        let needs = |what| Err(Error::Unavailable(format!("it is compared only on {what}")));
        match (self, device, self.suits(device)) {
            (Self::Clblast, Some(device), _) => Ok(Box::new(Clblast::open(device)?)),
            (Self::Clblast, None, _) => needs("an OpenCL device"),
            (Self::OpenBlas, _, true) => Ok(Box::new(openblas::OpenBlas::open()?)),
            (Self::OpenBlas, _, false) => needs("a CPU"),
            (Self::ClblastTuned, Some(device), true) => {
                Ok(Box::new(Clblast::open(device)?.tuned()?))
            }
            (Self::Cublas, Some(device), true) => {
                Ok(Box::new(cublas::Cublas::open(&device.profile().name)?))
            }
            (Self::ClblastTuned | Self::Cublas, ..) => needs("an NVIDIA GPU"),
        }
    }
}

impl fmt::Display for Peer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Clblast => "CLBlast",
            Self::ClblastTuned => "CLBlast tuned",
            Self::OpenBlas => "OpenBLAS",
            Self::Cublas => "cuBLAS",
        })
    }
}

/// The OpenCL device behind `engine`, or `None` for the native back end.
pub fn opencl_device(engine: &Engine) -> Option<&'static Device> {
    let index = engine.device().index()?;
    anycl_runtime::discover().devices.get(index)
}

#[cfg(test)]
mod tests {
    use anycl::Element;

    use super::*;
    use crate::contestant::{Operands, verify};
    use crate::{Data, Shape};

    pub fn assert_multiplies<T: Element>(library: &dyn Library) {
        let operands = Operands::<T>::random(Shape::new(3, 5, 7), Data::Uniform, 0).unwrap();
        let mut contestant = library.enter(operands.raw()).unwrap();
        let mut c = operands.blank_c().unwrap();
        for transposes in ["nn", "nt", "tn", "tt"].map(|text| text.parse().unwrap()) {
            contestant.multiply(transposes).unwrap();
            verify(&mut *contestant, &operands.reference(transposes), &mut c).unwrap();
        }
    }

    #[test]
    fn openblas_multiplies_every_transpose() {
        let library = Peer::OpenBlas.open(None).unwrap();
        assert_multiplies::<f32>(&*library);
        assert_multiplies::<f64>(&*library);
    }
}
