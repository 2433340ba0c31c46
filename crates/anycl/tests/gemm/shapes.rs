//! Seeded streams of cases.

use anycl::{ElementType, Engine, F32Mode};
use anycl_kernels::{Access, Form, Major, Math, Params, Scalar, Setting};
use fastrand::Rng;

use crate::case::{Case, Method, never_stepped_down, place};

/// What the cases of a stream share, so that they share kernels too.
#[derive(Clone, Copy, Debug)]
pub struct Stream {
    pub types: [ElementType; 2],
    pub method: Method,
    pub transposes: [bool; 2],
    pub aligned: bool,
    fused: bool,
}

impl Stream {
    /// Reads `TYPES TRANSPOSES ALIGNMENT [SETTING]`, such as `f16>f32 nt odd tiled m=32`.
    pub fn new(text: &str) -> Self {
        let words: Vec<&str> = text.splitn(4, ' ').collect();
        let (types, mode) = match words[0] {
            "tf32" => ("f32", F32Mode::Tf32),
            "split" => ("f32", F32Mode::SplitTf32),
            types => (types, F32Mode::Exact),
        };
        let (input, output) = types.split_once('>').unwrap_or((types, types));
        Self {
            types: [input, output].map(|name| name.parse().unwrap()),
            method: Method {
                mode,
                pinned: words.get(3).map(|setting| setting.parse().unwrap()),
            },
            transposes: [words[1].starts_with('t'), words[1].ends_with('t')],
            aligned: words[2] == "aligned",
            fused: false,
        }
    }

    /// The same, with output stages.
    pub fn fused(self) -> Self {
        let fused = true;
        Self { fused, ..self }
    }

    /// A product of this size, with everything else drawn at random.
    pub fn case(&self, rng: &mut Rng, [m, n, k]: [usize; 3]) -> Case {
        let batch = if rng.u8(0..3) == 0 {
            rng.usize(2..4)
        } else {
            1
        };
        let [a_count, b_count] = [(); 2].map(|()| if rng.u8(0..4) == 0 { 1 } else { batch });
        let c_aligned = rng.bool();
        let case = Case {
            types: self.types,
            method: self.method,
            alpha: *rng.choice(&[1.0, 1.0, -0.75, 3.0]).unwrap(),
            beta: *rng.choice(&[0.0, 0.0, 1.0, -0.5]).unwrap(),
            places: [
                place(rng, [m, k, a_count], self.transposes[0], self.aligned),
                place(rng, [k, n, b_count], self.transposes[1], self.aligned),
                place(rng, [m, n, batch], false, c_aligned),
            ],
            fused: self.fused,
            seed: rng.u64(..),
        };
        if rng.bool() { case.transposed() } else { case }
    }

    /// Checks `count` products around the edges of the pinned kernel's tile, with sides up to
    /// `limit`.
    pub fn check_edges(&self, engine: &Engine, count: usize, limit: usize) {
        let setting = self.method.pinned.expect("the stream names a setting");
        let [rows, cols, depth] = self.tile(setting);
        // Otherwise a ragged side would send an aligned operand to the kernel for unaligned ones.
        let family = setting.params.family();
        let unit =
            |edge_major: bool| match self.aligned && edge_major && family.reads_whole_vectors() {
                true => (family.alignment(Scalar::F16) as usize).max(4),
                false => 1,
            };
        let mut rng = Rng::with_seed(count as u64);
        for _ in 0..count {
            let m = near(&mut rng, rows, limit)
                .max(2)
                .next_multiple_of(unit(self.transposes[0]));
            let n = match setting.params {
                Params::Gemv(_) => 1,
                _ => near(&mut rng, cols, limit)
                    .max(2)
                    .next_multiple_of(unit(!self.transposes[1])),
            };
            let k =
                near(&mut rng, depth, limit) + depth * *rng.choice(&[0, 0, 0, 1, 4, 9]).unwrap();
            self.case(&mut rng, [m, n, k.min(3 * limit)]).check(engine);
        }
    }

    /// Checks products of these sizes with the planner's own choices, none of which may fail.
    pub fn check_sizes(&self, engine: &Engine, sizes: &[[usize; 3]]) {
        let mut rng = Rng::with_seed(1);
        for &size in sizes {
            let plan = self.case(&mut rng, size).check(engine);
            assert!(never_stepped_down(&plan), "{self:?} {size:?}\n{plan}");
        }
    }

    fn tile(&self, setting: Setting) -> [usize; 3] {
        let input = match self.types[0] {
            ElementType::F64 => Scalar::F64,
            ElementType::F32 => Scalar::F32,
            _ => Scalar::F16,
        };
        let edge = self.transposes[0] && matches!(setting.params, Params::Gemv(_));
        let access = Access {
            major: if edge { Major::Edge } else { Major::Depth },
            aligned: true,
        };
        let form = Form {
            input,
            output: input,
            math: Math::Exact,
            a: access,
            b: access,
            gathered: false,
            patches: false,
            curve: None,
            fused: false,
            wide: true,
            hopper: true,
            fp16: false,
        };
        let footprint = setting.params.family().footprint(&form).unwrap();
        footprint.tile.map(|size| size as usize)
    }
}

/// A size that is small, or one below, at or one above a multiple of `tile`, or anything.
fn near(rng: &mut Rng, tile: usize, limit: usize) -> usize {
    let size = match rng.u8(0..6) {
        0 => rng.usize(1..4),
        1 | 2 => rng.usize(1..=3 * tile),
        _ => tile * rng.usize(1..3) + rng.usize(0..3) - 1,
    };
    size.clamp(1, limit)
}
