//! The family for phone GPUs: a block of C in registers, and operands that are read four elements
//! at a time from buffers or images.

use minijinja::context;
use serde::Serialize;

use super::{Family, Footprint, Invalid, Requirement, ensure};
use crate::{Form, Math, Mobile, Scalar, Source, render};

/// Where a kernel reads an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Memory {
    /// In its buffer.
    Buffer,
    /// Through a one-dimensional image that is a view of its buffer.
    View,
    /// In a two-dimensional image, which an [`ImageKernel`](crate::ImageKernel) has filled.
    Image,
}

impl Mobile {
    /// Where A, and B, are read.
    pub fn sources(&self) -> [Memory; 2] {
        [2, 1].map(|least| match self.dims {
            _ if self.images < least => Memory::Buffer,
            1 => Memory::View,
            _ => Memory::Image,
        })
    }
}

impl Family for Mobile {
    fn requirement(&self) -> Requirement {
        match self.sources()[1] {
            Memory::Buffer => Requirement::Portable,
            Memory::View => Requirement::Views,
            Memory::Image => Requirement::Images,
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
        let [copies_a, copies_b] = self.sources().map(|it| it == Memory::Image);
        ensure(
            (form.a.aligned || copies_a && !form.patches) && (form.b.aligned || copies_b),
            "it reads only aligned operands",
        )?;
        ensure(self.images > 0 || self.dims == 1, "dims needs images")?;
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
        let values = context! { p => self, sources => self.sources() };
        render::gemm("mobile.cl", form, &[4], values)
    }
}
