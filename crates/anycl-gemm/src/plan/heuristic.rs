//! Default settings, from the device's profile alone.

use anycl_core::{Style, Target};
use anycl_kernels::{Coop, Major, Math, Scalar, Setting};
use anycl_runtime::GemmDefault::{Blocks, Tiles};

use super::Class;
use super::kernel_set::WORTH_A_COPY;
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
    if class != Class::Vector {
        texts.extend(matrix_units(target, class, problem));
    }
    if class != Class::Vector && target.is_mobile() {
        let images = target.architecture.is_some_and(|row| row.prefers_images);
        texts.extend(mobile(target, class, problem, images));
    }
    if problem.math == Math::Exact {
        texts.extend(match target.style {
            Style::Cpu => packed(target, problem),
            // llvmpipe allows a built kernel only 32 work-items.
            Style::Phone if target.quirks.loop_limit.is_some() => Vec::new(),
            _ => on_gpu(target, class, problem),
        });
        texts.extend(SIMPLEST.map(String::from));
    }
    texts.iter().map(parse).collect()
}

pub(super) fn parse(text: impl AsRef<str>) -> Setting {
    (text.as_ref().parse()).expect("the defaults are legal settings")
}

/// One setting of each family that might suit the device.
pub(crate) fn families(target: &Target, problem: &Problem) -> Vec<Setting> {
    let class = Class::of(problem);
    let mut texts = vec![vector(target, problem)];
    texts.extend(matrix_units(target, class, problem));
    if target.style == Style::Cpu {
        texts.extend(packed(target, problem).into_iter().take(1));
    }
    texts.extend(mobile(target, class, problem, true));
    texts.extend(tiled(64, class, problem).into_iter().take(1));
    texts.extend(blocked(32, target.max_items().min(64) as u32, class));
    texts.iter().map(parse).collect()
}

/// The setting with which a GPU takes a [ragged](super::is_ragged) product.
pub(crate) fn general(target: &Target, problem: &Problem) -> Option<Setting> {
    if target.style == Style::Cpu || target.quirks.loop_limit.is_some() {
        return None;
    }
    let class = match (target.gemm_default(), Class::of(problem)) {
        (Tiles(_), Class::FewRows | Class::FewCols) | (Blocks { .. }, Class::Tiny) => Class::Small,
        (Tiles(_), Class::Large) => Class::Medium,
        (_, class) => class,
    };
    let texts = on_gpu(target, class, problem);
    Some(parse(&texts[0]))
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
    let is_narrow = problem.input.bytes() == 2;
    let shape = match (target.style, problem.a.major) {
        // A row of 16-bit numbers is too short to keep more loads than these in flight.
        (Style::Desktop, Major::Depth) if is_narrow => {
            let across = if problem.k >= 8192 { 64 } else { 32 };
            return format!("gemv across={across} down=2 fill=4 slice=2048 width={width} unroll=2");
        }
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

/// The settings of a GPU that need no matrix units.
fn on_gpu(target: &Target, class: Class, problem: &Problem) -> Vec<String> {
    match target.gemm_default() {
        Tiles(sums) => tiled(sums, class, problem),
        Blocks { sums, items } => {
            // The place of a gathered column takes about as many registers as its sums.
            let words = (problem.input.sum().bytes() / 4) << u32::from(problem.gathered);
            blocked(sums / words, items.min(target.max_items() as u32), class)
        }
    }
}

fn tiled(sums: u32, class: Class, problem: &Problem) -> Vec<String> {
    let double = problem.input == Scalar::F64;
    let tile = match class {
        Class::Vector | Class::FewRows => "m=16 n=64 k=16 rows=2 cols=4",
        Class::FewCols => "m=64 n=16 k=16 rows=4 cols=2",
        Class::Tiny | Class::Small => "m=32 n=32 k=16 rows=2 cols=4",
        _ if sums < 16 => "m=32 n=32 k=16 rows=2 cols=4",
        Class::Short | Class::Narrow | Class::Modest => "m=64 n=64 k=16 rows=4 cols=4",
        _ if double => "m=64 n=64 k=8 rows=4 cols=4",
        Class::Medium => "m=128 n=64 k=8 rows=8 cols=4",
        Class::Large | Class::Huge if sums >= 128 => "m=128 n=128 k=8 rows=16 cols=8",
        Class::Large | Class::Huge => "m=128 n=128 k=8 rows=8 cols=8",
    };
    let width = if double { 2 } else { 4 };
    [tile, "m=32 n=32 k=8 rows=4 cols=4"]
        .map(|tile| format!("tiled {tile} width={width} fill=2 slice=128"))
        .into()
}

fn blocked(sums: u32, items: u32, class: Class) -> Vec<String> {
    let block = match class {
        Class::Vector => "rows=1 cols=1 width=8 down=1 across=32",
        Class::Tiny => "rows=2 cols=2 width=4 down=8 across=8",
        Class::FewRows => "rows=4 cols=4 width=4 down=2 across=32",
        Class::FewCols => "rows=4 cols=4 width=4 down=32 across=2",
        _ if sums >= 32 && items >= 128 => "rows=4 cols=8 width=4 down=16 across=8",
        _ if sums >= 32 => "rows=4 cols=8 width=4 down=8 across=8",
        _ => "rows=4 cols=4 width=4 down=8 across=8",
    };
    vec![format!("blocked {block} fill=4 slice=512")]
}

/// With `images`, settings that read both operands through views, that read B so, and that copy both
/// to images if they are used often enough. Then a setting that reads buffers.
fn mobile(target: &Target, class: Class, problem: &Problem, images: bool) -> Vec<String> {
    let half = match (problem.input, problem.math) {
        (Scalar::F64, _) | (_, Math::Tf32 | Math::SplitTf32) => return Vec::new(),
        (_, math) => u32::from(math == Math::HalfRuns),
    };
    let (sums, items) = match target.gemm_default() {
        Blocks { sums, items } => (sums, items),
        Tiles(_) => (32, 128),
    };
    // With 16-bit numbers, a small block needs longer rounds to outweigh their conversions. It then
    // lacks the registers for a B that runs along K, which is transposed first if that pays.
    let is_long = problem.input.bytes() == 2 && target.has_few_registers();
    let transposes = is_long && problem.b.major == Major::Depth;
    if transposes && problem.m < WORTH_A_COPY {
        return Vec::new();
    }
    let (cols, k) = (sums / 4, 4 << (half + u32::from(is_long)));
    let items = 1 << items.min(target.max_items() as u32).max(4).ilog2();
    let across = match class {
        Class::FewRows => items / 4,
        Class::FewCols | Class::Tiny => 4,
        _ => items.min(8),
    };
    let block = format!(
        "rows=4 cols={cols} k={k} down={} across={across}",
        items / across
    );
    // The transposed B is in scratch memory, which no image reads.
    let images = images && !transposes;
    let copies = images && problem.m.min(problem.n) >= WORTH_A_COPY;
    let schedule = format!("fill=4 slice=512 repack={}", 1 + u32::from(transposes));
    let sources = [
        (images, "images=2"),
        (images, "images=1"),
        (copies, "images=2 dims=2"),
        (true, "images=0"),
    ];
    let text = |(_, source)| format!("mobile {block} {source} half={half} {schedule}");
    sources.into_iter().filter(|it| it.0).map(text).collect()
}

fn matrix_units(target: &Target, class: Class, problem: &Problem) -> Vec<String> {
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
        text.parse().is_ok_and(|Setting { params, .. }| {
            let family = params.family();
            family.computes(problem.input, problem.math)
                && target.meets(family.requirement(), problem.input)
        })
    };
    let best = Vec::from_iter(wgmma.into_iter().chain([mma]).filter(computes));
    match best.is_empty() {
        true => coop(target, class).filter(computes).collect(),
        false => best,
    }
}

/// A setting for each of the device's instructions that the `coop` family has. None was timed.
/// They are the largest tiles that `scripts/offline-check` found not to spill.
fn coop(target: &Target, class: Class) -> impl Iterator<Item = String> {
    let (m, n) = match class {
        Class::FewRows => (32, 64),
        Class::FewCols => (64, 32),
        Class::Large | Class::Huge => (128, 128),
        Class::Medium => (128, 64),
        _ => (64, 64),
    };
    target.matrix_instructions.iter().filter_map(move |it| {
        let unit = Coop::unit_of(it.name)?;
        // Intel's narrow sub-groups have the registers for 32 sums in each work-item.
        let (n, down, across) = match it.lanes {
            32 => (n, 2, (n / 32).max(2)),
            lanes => (n.min(64), m / (2 * lanes), n.min(64) / 16),
        };
        let tile = format!("m={m} n={n} k=32 down={down} across={across}");
        Some(format!("coop unit={unit} {tile} fill=2 slice=256 repack=1"))
    })
}
