//! The family for phone GPUs: a block of C in registers, and operands that are read four elements
//! at a time from buffers or images.

use minijinja::context;

use super::{Family, Footprint, Invalid, Requirement, ensure};
use crate::{Form, Math, Mobile, Scalar, Source, render};

impl Mobile {
    /// Whether A, and B, are read through images.
    pub fn reads_images(&self) -> [bool; 2] {
        [self.images == 2, self.images >= 1]
    }
}

impl Family for Mobile {
    fn requirement(&self) -> Requirement {
        match self.images {
            0 => Requirement::Portable,
            _ => Requirement::Images,
        }
    }

    fn computes(&self, input: Scalar, math: Math) -> bool {
        match self.half {
            0 => input != Scalar::F64 && math == Math::Exact,
            _ => input == Scalar::F16 && math == Math::HalfRuns,
        }
    }

    fn gathers(&self) -> bool {
        false
    }

    fn alignment(&self, _input: Scalar) -> u32 {
        4
    }

    fn reads_whole_vectors(&self) -> bool {
        true
    }

    fn footprint(&self, form: &Form) -> Result<Footprint, Invalid> {
        ensure(
            form.a.aligned && form.b.aligned,
            "it reads only aligned operands",
        )?;
        ensure(
            self.images == 0 || form.input != Scalar::Bf16,
            "no image holds bf16",
        )?;
        let sums = self.rows * self.cols;
        Ok(Footprint {
            tile: [self.rows * self.down, self.cols * self.across, self.k],
            items: self.down * self.across,
            local_bytes: 0,
            registers: sums + self.half * sums / 2 + 4 * self.rows + self.cols + 12,
        })
    }

    fn source(&self, form: &Form) -> Result<Source, Invalid> {
        let values = context! { p => self, reads_images => self.reads_images() };
        render::gemm("mobile.cl", form, &[4], values)
    }
}
