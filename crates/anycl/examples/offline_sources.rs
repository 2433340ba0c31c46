//! Writes the kernels that some GPUs get by default, for `scripts/offline-check` to compile:
//! `offline_sources FOLDER`. Each GPU gets a folder of its own.

#[allow(dead_code)]
#[path = "../tests/plan/devices.rs"]
mod devices;

use std::error::Error;
use std::fs;
use std::path::PathBuf;

use anycl_core::ElementType::{self, Bf16, F16, F32, F64};
use anycl_core::{Layout, Style, Target};
use anycl_gemm::tuning::Tuning;
use anycl_gemm::{F32Mode, Patches, Plan, Problem, Window, candidates};
use anycl_kernels::nn::{
    Function, MapKernel, Operand, RowOp, RowsKernel, StencilKernel, StencilOp, Term, Walk,
};
use anycl_kernels::{Curve, Generated, Invalid, Math, Source};
use anycl_nn::operators::{Attention, storage};
use devices::{adreno, arc, gpu, nvidia, radeon};

type Sources = Vec<(String, Result<Source, Invalid>)>;

/// A shape for each default tile.
const SHAPES: [(&str, [usize; 3]); 8] = [
    ("large", [2048, 2048, 2048]),
    ("medium", [1024, 1024, 1024]),
    ("modest", [512, 512, 128]),
    ("ragged", [301, 303, 305]),
    ("tiny", [64, 64, 64]),
    ("few-rows", [16, 4096, 128]),
    ("few-cols", [4096, 16, 128]),
    ("vector", [4096, 1, 4096]),
];

fn main() -> Result<(), Box<dyn Error>> {
    let folder = std::env::args_os().nth(1).map(PathBuf::from);
    let folder = folder.ok_or("usage: offline_sources FOLDER")?;
    let mali = anycl_runtime::Profile {
        max_allocation: 1 << 30,
        local_memory: 32 << 10,
        ..gpu(0x13b5, "ARM Platform", "Mali-G610")
    };
    for (name, profile) in [
        ("gfx1100", radeon("gfx1100")),
        ("gfx1201", radeon("gfx1201")),
        ("dg2", arc(8)),
        ("pvc", arc(16)),
        ("sm_75", nvidia(7, 5)),
        ("adreno-740", adreno(740)),
        ("mali-g610", mali),
    ] {
        let (target, folder) = (Target::new(&profile), folder.join(name));
        fs::create_dir_all(&folder)?;
        // The others share their portable kernels with one of these.
        let wants_all = !["gfx1201", "pvc", "sm_75"].contains(&name);
        let all = [
            products(&target),
            without_views(profile),
            operators(&target),
        ];
        for (name, source) in all.into_iter().flatten() {
            let text = source?.text;
            if wants_all || text.starts_with("// anycl: coop") {
                fs::write(folder.join(format!("{name}.cl")), text)?;
            }
        }
    }
    Ok(())
}

/// The products that the same GPU would read from 2-D images, if it had only OpenCL 1.1.
fn without_views(mut profile: anycl_runtime::Profile) -> Sources {
    profile.images.iter_mut().for_each(|it| it.buffer = 0);
    let all = products(&Target::new(&profile)).into_iter();
    all.filter(|it| it.1.as_ref().is_ok_and(|it| it.text.contains("dims=2")))
        .map(|(name, source)| (format!("{name}-2d"), source))
        .collect()
}

fn products(target: &Target) -> Sources {
    let (rows, mode) = (Layout::row_major, F32Mode::Exact);
    let mut types = vec![(F32, Math::Exact, "f32"), (F16, Math::Exact, "f16")];
    match target.style {
        Style::Phone => types.push((F16, Math::HalfRuns, "half")),
        _ => types.push((Bf16, Math::Exact, "bf16")),
    }
    if target.profile.fp64 && target.style != Style::Phone {
        types.push((F64, Math::Exact, "f64"));
    }
    let mut sources = Sources::new();
    for (element, math, kind) in types {
        let mut add = |name: &str, problem: Problem| {
            let problem = problem.with_math(math);
            let all = candidates(target, &Tuning::default(), &problem).into_iter();
            let mut plans = all.filter_map(|it| Plan::new(target, &problem, it).ok());
            let (kernel, _) = plans.next().expect("every product has a plan").main();
            sources.push((format!("{kind}-{name}"), kernel.source()));
        };
        let gemm = |layouts| Problem::gemm([element; 2], mode, layouts).unwrap().unwrap();
        for (name, [m, n, k]) in SHAPES {
            add(name, gemm([rows(m, k), rows(k, n), rows(m, n)]));
        }
        let square = rows(2048, 2048);
        add("large-nt", gemm([square, square.t(), square]));
        add("large-tn", gemm([square.t(), square, square]));
        if matches!(element, F16 | F32) {
            add("convolution", convolution(target, element));
        }
    }
    sources
}

/// A 3 by 3 channels-last layer, with its weights as a model packs them.
fn convolution(target: &Target, element: ElementType) -> Problem {
    let (images, side, channels) = (16, 56, 128);
    let window = Window {
        size: [side; 2],
        kernel: [3; 2],
        stride: [1; 2],
        padding: [1; 2],
        dilation: [1; 2],
        flipped: false,
        output: [side; 2],
        image: 0,
        end: 0,
    };
    let strides = [side * side, side, 1].map(|pixels| pixels * channels);
    let patches = Patches {
        window,
        channels,
        strides,
    };
    let weights = match target.has_matrix_units(element) {
        true => Layout::col_major(9 * channels, channels),
        false => Layout::row_major(9 * channels, channels),
    };
    let [pixel, output] = [1, images * side * side].map(|rows| Layout::row_major(rows, channels));
    Problem::patches(
        [element; 2],
        F32Mode::Exact,
        [pixel, weights, output],
        &patches,
    )
}

/// The usual forms of the kernels in `templates/nn` that run on GPUs.
fn operators(target: &Target) -> Sources {
    let mut sources = Sources::new();
    for element in [F32, F16] {
        let mut add = |name: &str, source| sources.push((format!("{element}-{name}"), source));
        let (types, width) = ([element.scalar(); 2], 16 / element.bytes() as u32);
        let (solo, items, wide) = (false, 128, target.wide());
        for (name, kind) in [
            ("softmax", RowOp::Softmax),
            ("layer-norm", RowOp::LayerNorm),
        ] {
            #[rustfmt::skip]
            add(name, RowsKernel { kind, types, width, along: true, solo, items, wide }.source());
        }
        let mobile = target.is_mobile();
        for (name, kind, [taps, stride, columns]) in [
            ("depthwise", StencilOp::Depthwise, [3, 1, 4]),
            ("max-pool", StencilOp::Max, [0, 0, 1]),
        ] {
            let (curve, width) = (
                None,
                if target.style == Style::Phone {
                    4
                } else {
                    width
                },
            );
            #[rustfmt::skip]
            add(name, StencilKernel { kind, types, curve, width, taps, stride, columns, mobile, solo, items, wide }.source());
        }
        let operand = Operand {
            storage: storage(element).expect("it holds floats"),
            walk: Walk::Next,
            is_index: false,
        };
        let terms = vec![
            Term::Load(1, Vec::new()),
            Term::Load(2, Vec::new()),
            Term::Apply(Function::Add, vec![0, 1]),
            Term::Scalar(0),
            Term::Apply(Function::Activate(Curve::Gelu), vec![2, 3, 3]),
        ];
        #[rustfmt::skip]
        add("add-gelu", MapKernel { operands: vec![operand; 3], terms, axes: 2, width, solo, items, wide }.source());
        add(
            "attention",
            Attention::kernels(target, element, 64)[0].source(),
        );
    }
    sources
}
