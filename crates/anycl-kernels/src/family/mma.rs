//! NVIDIA's warp-level matrix instructions, fed by a `cp.async` pipeline.

use minijinja::context;

use super::tile_loader::TileLoader;
use super::{Family, Footprint, Invalid, Requirement, ensure};
use crate::{Form, Math, Mma, PtxEdit, Scalar, Source, render};

impl Mma {
    fn items(&self) -> u32 {
        32 * self.down * self.across
    }

    fn spreads(&self, form: &Form) -> Result<[TileLoader; 2], Invalid> {
        let width = self.alignment(form.input);
        let spread = |access, extent| TileLoader::new(access, extent, self.k, width, self.items());
        let b = match form.gathered {
            true => TileLoader::gathered(self.n, self.k, 4, self.items()),
            false => spread(form.b, self.n)?,
        };
        Ok([spread(form.a, self.m)?, b])
    }

    /// For each step of a stage but the last, the copies that go with it away from the edges, as
    /// an operand, a line and a place. Empty where a loop of its own gains nothing: in narrower
    /// types, and in small tiles, which wait for memory.
    fn deals(&self, form: &Form, spreads: [TileLoader; 2]) -> Vec<Vec<[u32; 3]>> {
        if form.input != Scalar::F64 || form.gathered || form.patches || self.m * self.n <= 64 * 64
        {
            return Vec::new();
        }
        let copies = (0..).zip(spreads).flat_map(|(side, spread)| {
            (spread.offsets()).map(move |[line, place]| [side, line, place])
        });
        let (copies, steps) = (Vec::from_iter(copies), (self.k / self.step - 1) as usize);
        let start = |step: usize| (step * copies.len()).div_ceil(steps);
        Vec::from_iter((0..steps).map(|step| copies[start(step)..start(step + 1)].to_vec()))
    }

    /// Elements between lines in local memory, padded so that a fragment's loads meet no bank
    /// twice.
    fn pitch(spread: &TileLoader, input: Scalar) -> u32 {
        spread.length
            + match input {
                Scalar::F16 | Scalar::Bf16 => 8,
                Scalar::F32 if !spread.depth_major => 8,
                Scalar::F32 | Scalar::F64 => 4,
            }
    }
}

impl Family for Mma {
    fn requirement(&self) -> Requirement {
        Requirement::Matrix("mma")
    }

    fn computes(&self, input: Scalar, math: Math) -> bool {
        math == if input == Scalar::F32 {
            Math::Tf32
        } else {
            Math::Exact
        }
    }

    fn alignment(&self, input: Scalar) -> u32 {
        16 / input.bytes()
    }

    /// A word has a bit for each row and column, and one more.
    fn longest_window(&self) -> usize {
        31
    }

    fn footprint(&self, form: &Form) -> Result<Footprint, Invalid> {
        let bytes = form.input.bytes();
        let has_step = self.step == 32 / bytes || (form.input == Scalar::F64 && form.hopper);
        ensure(has_step, "no instruction has this depth for this type")?;
        ensure(self.k >= 2 * self.step, "a stage must hold two steps")?;
        let (rows, cols) = (self.m / self.down, self.n / self.across);
        ensure(
            rows >= 16 && cols >= if bytes == 2 { 16 } else { 8 },
            "a warp's tile is too small",
        )?;
        let [a, b] = self.spreads(form)?;
        let stage = a.lines * Self::pitch(&a, form.input) + b.lines * Self::pitch(&b, form.input);
        let live = rows * cols * form.input.sum().bytes() + 2 * (rows + cols) * self.step * bytes;
        Ok(Footprint {
            tile: [self.m, self.n, self.k],
            items: self.items(),
            local_bytes: self.stages * stage * bytes,
            registers: live / 128 + 24,
        })
    }

    fn source(&self, form: &Form) -> Result<Source, Invalid> {
        let [a, b] = self.spreads(form)?;
        let values = context! {
            p => self, items => self.items(), bytes => form.input.bytes(), a, b,
            deals => self.deals(form, [a, b]),
            a_pitch => Self::pitch(&a, form.input), b_pitch => Self::pitch(&b, form.input),
        };
        let mut source = render::gemm("mma.cl", form, &[2], values)?;
        source.ptx = (self.resident > 0).then(|| PtxEdit::resident(self.resident));
        Ok(source)
    }
}
