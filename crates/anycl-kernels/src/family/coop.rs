//! Cooperative matrices: one tiling for the sub-group matrix instructions of Intel, AMD and NVIDIA's
//! compute capability 7.5.

use minijinja::context;
use serde::Serialize;

use super::{Family, Footprint, Invalid, Requirement, ensure};
use crate::{Access, Coop, Form, Major, Math, Scalar, Source, render};

/// The elements of a vector load, which also pad each line in local memory.
const VECTOR: u32 = 8;

/// How the kernel uses one instruction. `matrix_units.cl` has its text.
#[derive(Serialize)]
struct Unit {
    instruction: &'static str,
    lanes: u32,
    /// The rows, columns and depth that one instruction adds to C.
    shape: [u32; 3],
    /// If B's tile lies along N, the steps of K that are kept side by side.
    pack: Option<u32>,
}

/// By the `unit` parameter.
#[rustfmt::skip]
static UNITS: [Unit; 5] = [
    Unit { instruction: "dpas.8", lanes: 8, shape: [8, 8, 16], pack: Some(2) },
    Unit { instruction: "dpas.16", lanes: 16, shape: [16, 8, 16], pack: Some(1) },
    Unit { instruction: "wmma.gfx11", lanes: 32, shape: [16, 16, 16], pack: None },
    Unit { instruction: "wmma.gfx12", lanes: 32, shape: [16, 16, 16], pack: None },
    Unit { instruction: "mma.k8", lanes: 32, shape: [16, 8, 8], pack: None },
];

/// One operand's tile in local memory, and how the work-items share its copying.
#[derive(Serialize)]
struct Tile {
    depth_major: bool,
    /// Whether it is copied in vectors, through registers. If not, it goes element by element.
    aligned: bool,
    extent: u32,
    pack: Option<u32>,
    /// Elements between lines, and in all.
    pitch: u32,
    size: u32,
    /// What a work-item copies at once: its rows or columns, and its depth.
    piece: [u32; 2],
    pieces: u32,
    /// Whether neighbouring work-items take pieces along K, and how many of them lie that way.
    along_depth: bool,
    run: u32,
    /// The places of a work-item's pieces, from its first.
    offsets: Vec<[u32; 2]>,
}

impl Coop {
    /// The value of `unit` for the instruction of this name.
    pub fn unit_of(instruction: &str) -> Option<usize> {
        UNITS.iter().position(|it| it.instruction == instruction)
    }

    fn hardware(&self) -> &'static Unit {
        &UNITS[self.unit as usize]
    }

    fn items(&self) -> u32 {
        self.hardware().lanes * self.down * self.across
    }

    fn tile(&self, access: Access, extent: u32, pack: Option<u32>) -> Result<Tile, Invalid> {
        let (depth_major, items) = (access.major == Major::Depth, self.items());
        // Two lines that lie along M or N are copied together, so that stores are whole words.
        let piece @ [edge, depth] = if depth_major {
            [1, VECTOR]
        } else {
            [VECTOR, 2]
        };
        let along_depth = depth_major || pack.is_none();
        let run = if along_depth {
            self.k / depth
        } else {
            extent / edge
        };
        ensure(run <= items, "a work-group is too small for its tiles")?;
        let pieces = extent * self.k / (edge * depth);
        let offset = |first: u32| match along_depth {
            true => [first / run * edge, 0],
            false => [0, first / run * depth],
        };
        let (lines, length) = pack.map_or((extent, self.k), |pack| (self.k / pack, extent * pack));
        Ok(Tile {
            depth_major,
            aligned: access.aligned,
            extent,
            pack,
            pitch: length + VECTOR,
            size: lines * (length + VECTOR),
            piece,
            pieces,
            along_depth,
            run,
            offsets: (0..pieces).step_by(items as usize).map(offset).collect(),
        })
    }

    fn tiles(&self, form: &Form) -> Result<[Tile; 2], Invalid> {
        let a = self.tile(form.a, self.m, None)?;
        Ok([a, self.tile(form.b, self.n, self.hardware().pack)?])
    }
}

impl Family for Coop {
    fn requirement(&self) -> Requirement {
        match self.emulate {
            0 => Requirement::Matrix(self.hardware().instruction),
            _ => Requirement::Portable,
        }
    }

    fn computes(&self, input: Scalar, math: Math) -> bool {
        input.bytes() == 2 && math == Math::Exact
    }

    fn gathers(&self) -> bool {
        false
    }

    fn alignment(&self, _input: Scalar) -> u32 {
        VECTOR
    }

    fn reads_whole_vectors(&self) -> bool {
        true
    }

    fn footprint(&self, form: &Form) -> Result<Footprint, Invalid> {
        let Unit { lanes, shape, .. } = *self.hardware();
        let (rows, cols) = (self.m / self.down, self.n / self.across);
        ensure(
            rows >= shape[0] && cols >= shape[1],
            "a sub-group's tile is too small",
        )?;
        let [a, b] = self.tiles(form)?;
        let exchange = self.emulate * 2048 * self.down * self.across;
        let copies = (self.m + self.n) * self.k / 2 / self.items();
        Ok(Footprint {
            tile: [self.m, self.n, self.k],
            items: self.items(),
            local_bytes: 4 * (a.size + b.size) + exchange,
            registers: (rows * cols + (rows + cols) * shape[2] / 2) / lanes + copies + 16,
        })
    }

    fn source(&self, form: &Form) -> Result<Source, Invalid> {
        let [a, b] = self.tiles(form)?;
        let values = context! { p => self, unit => self.hardware(), items => self.items(), a, b };
        render::gemm("coop.cl", form, &[2, 4], values)
    }
}
