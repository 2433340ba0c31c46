//! Hopper's warpgroup matrix instructions, fed by the tensor memory accelerator (TMA).
//!
//! There are no clusters: the OpenCL driver ignores `.reqnctapercluster`.

use minijinja::context;

use super::{Family, Footprint, Invalid, Requirement, ensure};
use crate::{Form, Major, Math, PtxEdit, Scalar, Source, Wgmma, render};

/// The most local memory that a Hopper work-group may have.
const LOCAL_LIMIT: u32 = 227 * 1024;
/// Barriers, draft tensor maps, and the slack for aligning tiles to 1024 bytes.
const OVERHEAD: u32 = 2048;
/// One buffer through which a warp's results leave: 16 rows of 128 bytes.
const OUTLET: u32 = 2048;

impl Wgmma {
    /// Bytes of scratch memory that each work-group needs for its tensor maps.
    pub const MAP_BYTES: u32 = 4 * 128;

    fn parts(form: &Form) -> u32 {
        if form.math == Math::SplitTf32 { 2 } else { 1 }
    }

    /// The work-items that load tiles. One of them starts TMA, and patches take a whole warpgroup.
    fn loaders(form: &Form) -> u32 {
        if form.patches { 128 } else { 32 }
    }

    /// The work-groups with this footprint that fit on a compute unit at once.
    pub fn resident(footprint: &Footprint) -> u32 {
        let two_fit = 2 * footprint.local_bytes + 1024 <= LOCAL_LIMIT
            && 2 * footprint.items * (footprint.registers + 8) <= 1 << 16;
        1 + u32::from(two_fit)
    }

    fn pipeline_bytes(&self, form: &Form) -> u32 {
        self.stages * (self.m + self.n) * 128 * Self::parts(form)
    }

    /// Outlets for each consumer warp: as many as fit, up to its whole share of the tile.
    fn outlets(&self, form: &Form) -> u32 {
        let free = LOCAL_LIMIT.saturating_sub(self.pipeline_bytes(form) + OVERHEAD);
        let chunks = self.n * form.output.bytes() / 128;
        let fit = free / (self.m / 16 * OUTLET);
        (1..=fit.min(4))
            .rev()
            .find(|count| chunks % count == 0)
            .unwrap_or(1)
    }

    fn local_bytes(&self, form: &Form) -> u32 {
        self.pipeline_bytes(form) + self.m / 16 * self.outlets(form) * OUTLET + OVERHEAD
    }
}

impl Family for Wgmma {
    fn requirement(&self) -> Requirement {
        Requirement::Matrix("wgmma")
    }

    fn computes(&self, input: Scalar, math: Math) -> bool {
        match input {
            Scalar::F16 | Scalar::Bf16 => math == Math::Exact,
            Scalar::F32 => math != Math::Exact,
            Scalar::F64 => false,
        }
    }

    fn gathers(&self) -> bool {
        false
    }

    fn alignment(&self, input: Scalar) -> u32 {
        16 / input.bytes()
    }

    fn footprint(&self, form: &Form) -> Result<Footprint, Invalid> {
        ensure(
            form.a.aligned && form.b.aligned,
            "TMA reads only aligned operands",
        )?;
        let depth_major = form.a.major == Major::Depth && form.b.major == Major::Depth;
        ensure(
            depth_major || form.input.bytes() == 2,
            "TF32 operands must be contiguous along K",
        )?;
        ensure(
            !form.patches || form.input.bytes() == 2,
            "it gathers only 16-bit types",
        )?;
        let sums = self.n / 2 * Self::parts(form);
        ensure(sums <= 128, "the sums do not fit in registers")?;
        Ok(Footprint {
            tile: [self.m, self.n, 128 / form.input.bytes()],
            items: 2 * self.m + Self::loaders(form),
            local_bytes: self.local_bytes(form),
            registers: sums + 40,
        })
    }

    fn source(&self, form: &Form) -> Result<Source, Invalid> {
        let values = context! {
            p => self, parts => Self::parts(form), outlets => self.outlets(form),
            local_bytes => self.local_bytes(form), loaders => Self::loaders(form),
            bytes => form.input.bytes(), out_bytes => form.output.bytes(),
        };
        let mut source = render::gemm("wgmma.cl", form, &[2], values)?;
        // An epilogue would take as many registers as it could get.
        let resident = if form.fused {
            Self::resident(&self.footprint(form)?)
        } else {
            1
        };
        source.ptx = Some(PtxEdit::hopper(resident));
        Ok(source)
    }
}
