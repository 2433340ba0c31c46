//! BLAS level 1, and copies of matrices. Each routine is checked here once, and then runs as a
//! kernel or on [`native`] threads.

mod batch;
mod elementwise;
mod givens;
mod native;
mod omatcopy;
mod reduction;

use anycl_kernels::level1::{ElementwiseKernel, Lanes};
use anycl_kernels::{Domain, Generated, Scalar};

use crate::executor::Executor;
use crate::plan::Style;
use crate::raw::RawVector;
use crate::{Backend, Error, Result};
pub use reduction::Extreme;

/// The work-items in a group, where a group has several and the device allows as many.
const ITEMS: u32 = 256;

impl Backend {
    /// Fails unless x, y and z, or as many as there are, are this back end's and of one length.
    fn check_vectors(&self, vectors: &[RawVector<'_>]) -> Result<()> {
        for (name, vector) in ["x", "y", "z"].into_iter().zip(vectors) {
            self.check_owns(&[(name, vector.backend)])?;
            let (len, wanted) = (vector.layout.len, vectors[0].layout.len);
            if len != wanted {
                return Err(Error::invalid(format!(
                    "x has {wanted} elements, but {name} has {len}"
                )));
            }
        }
        Ok(())
    }
}

impl Executor {
    /// The kernel whose work-groups suit the device. `aligned` says whether all buffers start so.
    fn fit_lanes<K: Generated>(
        &self,
        domain: Domain,
        aligned: bool,
        kernel: impl Fn(Lanes) -> K,
    ) -> Result<K> {
        self.check_has(domain.scalar)?;
        let target = self.target();
        let solo = target.style == Style::Cpu && !target.profile.dedicated_local_memory;
        let (wide, aligned) = (target.wide(), aligned && !solo);
        let most = match target.profile.local_memory {
            _ if solo => 1,
            32768.. => ITEMS,
            // A transpose stages up to 16 elements of 16 bytes for each item, and some padding.
            bytes => 1 << (bytes / 512).max(1).ilog2(),
        };
        self.fit(most, |items| {
            kernel(Lanes {
                domain,
                wide,
                solo,
                items,
                aligned,
            })
        })
    }

    /// The flag for an output that is only written, and is too large to stay in the caches.
    fn stream_flag(&self, domain: Domain, elements: usize) -> i32 {
        let bytes = elements as u64 * u64::from(domain.bytes());
        let cached = (self.target().profile.global_cache / 2).max(4 << 20);
        if bytes > cached {
            ElementwiseKernel::STREAM
        } else {
            0
        }
    }
}

/// The type in which elements are moved bit for bit. A device needs no `f64` to move one.
fn carrier(domain: Domain) -> Domain {
    match (domain.scalar, domain.complex) {
        (Scalar::F16, _) => Domain::real(Scalar::Bf16),
        (Scalar::F64, false) => Domain {
            scalar: Scalar::F32,
            complex: true,
        },
        _ => domain,
    }
}

/// A kernel's lowest flags, which say what is read as its conjugate.
fn conjugates(vectors: &[RawVector<'_>]) -> i32 {
    (vectors.iter().rev()).fold(0, |flags, vector| flags << 1 | i32::from(vector.conj))
}

/// The five numbers of a modified rotation.
fn check_rotation(backend: &Backend, param: &RawVector<'_>) -> Result<()> {
    backend.check_owns(&[("param", param.backend)])?;
    match param.layout.len {
        5 => Ok(()),
        len => Err(Error::invalid(format!("param has {len} elements, not 5"))),
    }
}
