//! The matrix-vector family, for products with N = 1.

use minijinja::context;

use super::{Family, Footprint, Invalid};
use crate::{Form, Gemv, Major, Scalar, Source, render};

impl Gemv {
    /// Whether a work-group is one work-item, which has a kernel of its own for processors.
    fn is_solo(&self) -> bool {
        self.across * self.down == 1
    }

    /// The work-items that share one sum, and the rows that a work-item sums.
    fn shares(&self, form: &Form) -> (u32, u32) {
        match form.a.major {
            Major::Depth if self.is_solo() => (1, 32),
            Major::Edge if self.is_solo() => (1, 128 * self.width),
            Major::Depth => (self.across, 1),
            Major::Edge => (self.down, self.width),
        }
    }
}

impl Family for Gemv {
    fn gathers(&self) -> bool {
        false
    }

    fn alignment(&self, _input: Scalar) -> u32 {
        if self.is_solo() { 1 } else { self.width }
    }

    fn footprint(&self, form: &Form) -> Result<Footprint, Invalid> {
        let (lanes, rows) = self.shares(form);
        let items = self.across * self.down;
        let bytes = form.input.sum().bytes();
        let depth = match self.is_solo() {
            true => 16,
            false => lanes * self.unroll * self.width / rows,
        };
        Ok(Footprint {
            tile: [items / lanes * rows, 1, depth],
            items,
            local_bytes: if lanes > 1 { items * rows * bytes } else { 0 },
            registers: 2 * self.unroll * self.width * bytes / 4 + 12,
        })
    }

    fn source(&self, form: &Form) -> Result<Source, Invalid> {
        let (lanes, rows) = self.shares(form);
        let template = if self.is_solo() {
            "gemv_solo.cl"
        } else {
            "gemv.cl"
        };
        render::gemm(
            template,
            form,
            &[self.width],
            context! { p => self, lanes, rows },
        )
    }
}
