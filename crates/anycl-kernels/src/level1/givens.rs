//! The kernels that make a rotation from a few numbers on the device.

use std::fmt;

use minijinja::context;

use crate::{Domain, Generated, Invalid, Source, render};

/// `rotg` or `rotmg`, in one work-item. Each of BLAS's arguments is a vector argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct GivensKernel {
    /// Whether it is `rotmg`.
    pub modified: bool,
    /// The type of the numbers.
    pub domain: Domain,
    /// Whether offsets are 64 bits wide rather than 32.
    pub wide: bool,
}

impl Generated for GivensKernel {
    fn source(&self) -> Result<Source, Invalid> {
        let template = include_str!("../../templates/level1/givens.cl");
        let (types, values) = (
            (self.domain, self.wide),
            context! { modified => self.modified },
        );
        render::routine(template, "anycl_givens", types, &[], values)
    }

    fn items(&self) -> u32 {
        1
    }
}

impl fmt::Display for GivensKernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = if self.modified { "rotmg" } else { "rotg" };
        write!(f, "{name} ({})", self.domain)
    }
}
