//! Default settings, from the device's profile alone.

use anycl_core::{Style, Target};
use anycl_kernels::{Major, Math, Scalar, Setting};

use super::Class;
use crate::Problem;

/// The last steps down, which ask less and less of a device.
const SIMPLEST: [&str; 3] = [
    "blocked rows=4 cols=4 width=4 down=4 across=4",
    "blocked rows=2 cols=2 width=4 down=1 across=1",
    "blocked rows=1 cols=1 width=1 down=1 across=1",
];

/// Settings for a product, best first. Those that the device has no room for are weeded out later.
pub(crate) fn settings(target: &Target, problem: &Problem) -> Vec<Setting> {
    let class = Class::of(problem);
    let mut texts = Vec::new();
    if class == Class::Vector && problem.math == Math::Exact && !problem.convolves() {
        texts.push(vector(target, problem));
    }
    if class != Class::Vector && target.nvidia.is_some() {
        texts.extend(matrix_units(class, problem));
    }
    if problem.math == Math::Exact {
        texts.extend(match target.style {
            Style::Cpu => packed(target, problem),
            Style::Desktop => tiled(target, class, problem),
            // llvmpipe allows a built kernel only 32 work-items.
            Style::Phone if target.quirks.loop_limit.is_some() => Vec::new(),
            Style::Phone => blocked(class),
        });
        texts.extend(SIMPLEST.map(String::from));
    }
    let parse = |text: &String| text.parse().expect("the defaults are legal settings");
    texts.iter().map(parse).collect()
}

/// The setting with which a GPU takes a [ragged](super::is_ragged) product.
pub(crate) fn general(target: &Target, problem: &Problem) -> Option<Setting> {
    let class = Class::of(problem);
    let texts = match (target.style, class) {
        (Style::Desktop, Class::FewRows | Class::FewCols) => tiled(target, Class::Small, problem),
        (Style::Desktop, Class::Large) => tiled(target, Class::Medium, problem),
        (Style::Desktop, _) => tiled(target, class, problem),
        (Style::Phone, _) if target.quirks.loop_limit.is_some() => return None,
        (Style::Phone, Class::Tiny) => blocked(Class::Small),
        (Style::Phone, _) => blocked(class),
        (Style::Cpu, _) => return None,
    };
    Some(texts[0].parse().expect("the defaults are legal settings"))
}

/// The elements in one of a CPU's vectors.
fn cpu_width(target: &Target, input: Scalar) -> u32 {
    target.vector_width() * 4 / input.sum().bytes()
}

fn vector(target: &Target, problem: &Problem) -> String {
    let width = match target.style {
        Style::Cpu => cpu_width(target, problem.input),
        _ => 16 / problem.input.bytes(),
    };
    let shape = match (target.style, problem.a.major) {
        (Style::Cpu, Major::Depth) => "across=1 down=1 fill=2 slice=2048",
        (Style::Cpu, Major::Edge) => "across=1 down=1 fill=2 slice=256",
        (Style::Desktop, Major::Depth) if problem.k >= 16384 / u64::from(problem.input.bytes()) => {
            "across=128 down=1 fill=4 slice=2048"
        }
        (Style::Desktop, Major::Depth) => "across=32 down=4",
        (Style::Desktop, Major::Edge) => "across=16 down=16 fill=4 slice=128",
        (Style::Phone, Major::Depth) => "across=8 down=4 fill=4 slice=2048",
        (Style::Phone, Major::Edge) => "across=32 down=1 fill=4 slice=256",
    };
    format!("gemv {shape} width={width} unroll=4")
}

fn packed(target: &Target, problem: &Problem) -> Vec<String> {
    let width = cpu_width(target, problem.input);
    // Processors with 64-byte vectors have 32 registers, and others may have only 16.
    let many_registers = width * problem.input.sum().bytes() == 64;
    let (rows, vectors) = match (problem.m, many_registers) {
        (..=2, _) => (2, 4),
        (3 | 4 | 7 | 8 | 13..=16, false) => (4, 3),
        (_, false) => (6, 2),
        (..=32, true) => (8, 2),
        (_, true) => (12, 2),
    };
    let needs = |&(panel, k): &(u32, u32)| {
        u64::from(panel * vectors * width * k * problem.input.sum().bytes())
    };
    // A panel of B should stay in the second-level cache, which is larger beside wide vectors.
    // More than 256 columns gain nothing.
    let room = if many_registers { 512 << 10 } else { 256 << 10 };
    let fits = |size: &(u32, u32)| size.0 * vectors * width <= 256 && needs(size) <= room;
    let panels = [
        (16, 256),
        (8, 256),
        (8, 128),
        (4, 128),
        (4, 64),
        (2, 64),
        (1, 32),
    ];
    let text = |(panel, k)| {
        format!(
            "packed rows={rows} vectors={vectors} width={width} panel={panel} k={k} fill=1 slice=1024"
        )
    };
    // A kernel that fails is seldom cured by a smaller panel, so two tries are enough.
    let usable = (panels.into_iter().filter(fits)).filter(|p| needs(p) < target.local_limit());
    usable.take(2).map(text).collect()
}

fn tiled(target: &Target, class: Class, problem: &Problem) -> Vec<String> {
    let double = problem.input == Scalar::F64;
    let tile = match class {
        Class::Vector | Class::FewRows => "m=16 n=64 k=16 rows=2 cols=4",
        Class::FewCols => "m=64 n=16 k=16 rows=4 cols=2",
        Class::Tiny | Class::Small => "m=32 n=32 k=16 rows=2 cols=4",
        Class::Short | Class::Narrow | Class::Modest => "m=64 n=64 k=16 rows=4 cols=4",
        _ if double => "m=64 n=64 k=8 rows=4 cols=4",
        Class::Medium => "m=128 n=64 k=8 rows=8 cols=4",
        // NVIDIA gives a work-item up to 255 registers; other makers may spill much sooner.
        Class::Large | Class::Huge if target.nvidia.is_some() => "m=128 n=128 k=8 rows=16 cols=8",
        Class::Large | Class::Huge => "m=128 n=128 k=8 rows=8 cols=8",
    };
    let width = if double { 2 } else { 4 };
    [tile, "m=32 n=32 k=8 rows=4 cols=4"]
        .map(|tile| format!("tiled {tile} width={width} fill=2 slice=128"))
        .into()
}

fn blocked(class: Class) -> Vec<String> {
    let block = match class {
        Class::Vector => "rows=1 cols=1 width=8 down=1 across=32",
        Class::Tiny => "rows=2 cols=2 width=4 down=8 across=8",
        Class::FewRows => "rows=4 cols=4 width=4 down=2 across=32",
        Class::FewCols => "rows=4 cols=4 width=4 down=32 across=2",
        _ => "rows=4 cols=4 width=4 down=8 across=8",
    };
    vec![format!("blocked {block} fill=4 slice=512")]
}

fn matrix_units(class: Class, problem: &Problem) -> Vec<String> {
    let large = matches!(class, Class::Medium | Class::Large | Class::Huge);
    let wgmma = match (problem.math, class) {
        (Math::SplitTf32, Class::Large | Class::Huge) => Some("m=128 n=128 stages=3"),
        // For smaller shapes, splitting the operands costs more than true `f32` does.
        (Math::SplitTf32, Class::Medium) => Some("m=64 n=128 stages=4"),
        (_, Class::Large | Class::Huge) => Some("m=128 n=256 stages=4"),
        (_, Class::Medium) => Some("m=64 n=128 stages=6"),
        _ => None,
    };
    let bytes = problem.input.bytes();
    let tile = match class {
        Class::FewRows => "m=16 n=64 down=1 across=4",
        Class::FewCols => "m=64 n=16 down=4 across=1",
        Class::Tiny | Class::Small => "m=32 n=32 down=2 across=2",
        Class::Large | Class::Huge if bytes < 8 => "m=128 n=128 down=2 across=2",
        Class::Large | Class::Huge => "m=128 n=128 down=2 across=4",
        Class::Medium => "m=128 n=64 down=2 across=2",
        _ => "m=64 n=64 down=2 across=2",
    };
    let (step, repack) = (32 / bytes, u32::from(large));
    let k = if large { (2 * step).max(16) } else { 4 * step };
    let mma = format!("mma {tile} k={k} step={step} stages=3 fill=2 slice=256 repack={repack}");
    let wgmma = wgmma.map(|tile| format!("wgmma {tile} band=8 fill=1 slice=512"));
    let computes = |text: &String| {
        let setting = text.parse::<Setting>();
        setting.is_ok_and(|s| s.params.family().computes(problem.input, problem.math))
    };
    wgmma.into_iter().chain([mma]).filter(computes).collect()
}
