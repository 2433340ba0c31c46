//! The desktop GPU family: tiles in local memory, double-buffered through registers.

use minijinja::context;

use super::tile_loader::TileLoader;
use super::{Family, Footprint, Invalid, Requirement, ensure};
use crate::{Form, PtxEdit, Scalar, Source, Tiled, render};

impl Tiled {
    fn items(&self) -> u32 {
        (self.m / self.rows) * (self.n / self.cols)
    }

    fn spreads(&self, form: &Form) -> Result<[TileLoader; 2], Invalid> {
        ensure(
            self.rows <= self.m && self.cols <= self.n,
            "a work-item's tile must fit in the work-group's",
        )?;
        let spread =
            |access, extent| TileLoader::new(access, extent, self.k, self.width, self.items());
        let b = match form.gathered {
            true => TileLoader::gathered(self.n, self.k, 2, self.items()),
            false => spread(form.b, self.n)?,
        };
        Ok([spread(form.a, self.m)?, b])
    }

    /// Elements between steps of K in local memory. A tile that is transposed on its way in is
    /// padded, which spreads the stores over the banks.
    fn pitch(spread: &TileLoader) -> u32 {
        spread.extent + if spread.depth_major { 4 } else { 0 }
    }

    /// The register tile's elements in the order in which they are updated. Compilers mostly keep
    /// it, and it decides which operand stays in the register cache.
    fn products(&self) -> Vec<[u32; 2]> {
        let by_column = self.order % 2 == 1;
        let (outer, inner) = if by_column {
            (self.cols, self.rows)
        } else {
            (self.rows, self.cols)
        };
        let place = |index| {
            let (line, step) = (index / inner, index % inner);
            let step = if self.order >= 2 && line % 2 == 1 {
                inner - 1 - step
            } else {
                step
            };
            if by_column {
                [step, line]
            } else {
                [line, step]
            }
        };
        (0..outer * inner).map(place).collect()
    }
}

impl Family for Tiled {
    fn requirement(&self) -> Requirement {
        if self.resident == 0 {
            Requirement::Portable
        } else {
            Requirement::Ptx
        }
    }

    fn alignment(&self, _input: Scalar) -> u32 {
        self.width
    }

    fn reads_whole_vectors(&self) -> bool {
        true
    }

    fn footprint(&self, form: &Form) -> Result<Footprint, Invalid> {
        let [a, b] = self.spreads(form)?;
        let bytes = form.input.sum().bytes();
        let live = self.rows * self.cols + 2 * (self.rows + self.cols) + a.share() + b.share();
        Ok(Footprint {
            tile: [self.m, self.n, self.k],
            items: self.items(),
            local_bytes: 2 * self.k * (Self::pitch(&a) + Self::pitch(&b)) * bytes,
            registers: live * bytes / 4 + 12,
        })
    }

    fn source(&self, form: &Form) -> Result<Source, Invalid> {
        let [a, b] = self.spreads(form)?;
        let (a_width, b_width) = (self.width.min(self.rows), self.width.min(self.cols));
        // A work-item's rows, from its first, come in vectors that are spread over the tile.
        let offset = |row| row / a_width * (self.m / self.rows) * a_width + row % a_width;
        let offsets = Vec::from_iter((0..self.rows).map(offset));
        let values = context! {
            p => self, items => self.items(), products => self.products(),
            a, b, offsets, a_width, b_width, a_pitch => Self::pitch(&a), b_pitch => Self::pitch(&b),
        };
        let mut source = render::gemm("tiled.cl", form, &[self.width, a_width, b_width], values)?;
        source.ptx = (self.resident > 0).then(|| PtxEdit::resident(self.resident));
        Ok(source)
    }
}
