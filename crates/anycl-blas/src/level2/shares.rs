//! How the work of a job is shared out among work-groups. All of it is pure.

use anycl_core::{Lines, Style, Target};
use anycl_kernels::{Domain, Level2Job, Level2Kernel, Level2Team, Scalar};

use super::jobs::{Terms, block_len};

/// The least of a matrix, in bytes, that is worth a task of its own on a CPU.
const TASK_BYTES: usize = 128 << 10;
/// What a CPU thread reads in about the time of a launch.
const LAUNCH_BYTES: usize = 1 << 20;
/// A matrix of up to this size is likely to be in a CPU's caches, where short parts stream well.
const CACHED_BYTES: usize = 8 << 20;
/// The shortest part of a line, in bytes, that a CPU streams at full speed.
const STREAM_BYTES: usize = 4 << 10;
/// The work-items that read neighbouring elements together on a GPU.
const NEIGHBOURS: usize = 32;

/// A product's sums go to work-groups in tiles, and the terms of each sum are cut into slices.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Shares {
    pub tile: usize,
    pub slices: usize,
}

/// The largest work-groups that are worth having, and that leave half of local memory free.
pub(super) fn most_items(target: &Target, domain: Domain) -> u32 {
    let most = match target.style {
        Style::Cpu => 1,
        Style::Desktop => 128,
        Style::Phone => 64,
    };
    let room = target.local_limit() / 4 / u64::from(domain.sum().bytes());
    1 << room.clamp(1, most).ilog2()
}

pub(super) fn team(target: &Target, domain: Domain, items: u32, aligned: bool) -> Level2Team {
    let width = match domain.scalar {
        Scalar::F64 => target.profile.double_vector_width,
        _ => target.profile.float_vector_width,
    };
    match target.style {
        Style::Cpu => Level2Team::Solo(1 << width.clamp(4, 16).ilog2()),
        Style::Desktop | Style::Phone => Level2Team::Group {
            items,
            aligned: aligned && domain.complex,
        },
    }
}

/// On a CPU one kernel serves for all products, which saves builds.
pub(super) fn product_job(target: &Target, terms: &Terms<'_>) -> Level2Job {
    let is_cpu = target.style == Style::Cpu;
    Level2Job::Product {
        along: is_cpu || terms.along().is_some() || terms.across().is_none(),
        across: is_cpu || terms.across().is_some(),
    }
}

/// The unknowns that the solving kernel takes at a time. A group keeps their square in local memory.
pub(super) fn block(target: &Target, domain: Domain, items: u32) -> u32 {
    let room = target.local_limit() / 2 / u64::from(domain.sum().bytes());
    match target.style {
        Style::Cpu => 32,
        Style::Desktop | Style::Phone => 1 << room.isqrt().clamp(1, items.min(32).into()).ilog2(),
    }
}

/// The unknowns that one launch solves. It has one work-group, so it takes no more than leaves most
/// of the matrix to products. In a narrow band those would have too little to do.
pub(super) fn panel(target: &Target, lines: &Lines) -> usize {
    let panel = if target.style == Style::Cpu { 512 } else { 256 };
    match lines.diagonals() <= panel / 2 && target.quirks.loop_limit.is_none() {
        true => 1 << 14,
        false => panel,
    }
}

/// The tasks that so much of a matrix is worth on a CPU.
fn tasks(target: &Target, bytes: usize) -> usize {
    (bytes / TASK_BYTES).clamp(1, 4 * target.units() as usize)
}

/// The shares of a product. Slices cost a second launch, unless the sums are to `wait` anyway.
pub(super) fn product(target: &Target, team: Level2Team, terms: &Terms<'_>, wait: bool) -> Shares {
    match team {
        Level2Team::Solo(width) => solo_product(target, width as usize, terms, wait),
        Level2Team::Group { items, .. } => group_product(target, items as usize, terms, wait),
    }
}

/// The tile for the launch that adds up the slices of `count` sums.
pub(super) fn gathering_tile(team: Level2Team, count: usize, slices: usize) -> usize {
    match team {
        Level2Team::Solo(_) => 1024,
        Level2Team::Group { items, .. } => {
            let lanes = (slices / 2).next_power_of_two();
            (items as usize / lanes).max(count.min(8).next_power_of_two().min(items as usize))
        }
    }
}

fn solo_product(target: &Target, width: usize, terms: &Terms<'_>, wait: bool) -> Shares {
    let (count, depth, domain) = (terms.count(), terms.depth(), terms.a.element.domain());
    let (size, run) = (domain.bytes() as usize, width / domain.parts() as usize);
    let bytes = count.saturating_mul(depth).saturating_mul(size);
    let (tasks, units) = (tasks(target, bytes), target.units() as usize);
    let shortest = match terms.across() {
        Some(_) if bytes <= CACHED_BYTES => STREAM_BYTES / 4 / size,
        Some(_) => STREAM_BYTES / size,
        None => 16,
    };
    let longest = (Level2Kernel::SOLO_BYTES / domain.sum().bytes()) as usize;
    let tiles = (count / shortest)
        .clamp(1, tasks)
        .max(count.div_ceil(longest));
    let (tiles, slices) = if wait || tiles < units && bytes / tiles > LAUNCH_BYTES {
        (tiles, (tasks / tiles).min(depth / 16).max(1))
    } else {
        (tiles.next_multiple_of(units.min(tiles)), 1)
    };
    // A sum along a line has a running total for each lane of a vector.
    let lanes = if terms.across().is_some() { 1 } else { run };
    let slices = slices.max(depth.div_ceil(lanes * block_len(depth)));
    let tile = count.div_ceil(tiles).next_multiple_of(16);
    Shares { tile, slices }
}

/// Each sum gets some lanes of a group: more while they have plenty of terms each, or the device
/// has room. If there is room still, the sums are sliced among groups.
fn group_product(target: &Target, items: usize, terms: &Terms<'_>, wait: bool) -> Shares {
    let (count, depth) = (terms.count(), terms.depth());
    let room = 8 * items * target.units() as usize;
    let mut lanes = 1;
    while lanes < items {
        let busy = count.saturating_mul(lanes);
        // The sums of a tile are neighbours in the lines that they cross.
        let narrowest = match (terms.along(), terms.across()) {
            (_, None) => 1,
            (None, Some(_)) if busy > room / 8 => 4 * NEIGHBOURS,
            (_, Some(_)) => NEIGHBOURS / 4,
        };
        let plenty = match lanes {
            _ if busy < room => 8,
            ..NEIGHBOURS => 32,
            _ => 128,
        };
        if items / lanes <= narrowest.min(count.next_power_of_two()) || depth / lanes < plenty {
            break;
        }
        lanes *= 2;
    }
    let (tile, each) = (items / lanes, depth.div_ceil(lanes));
    let wanted = (2 * room / items) / count.div_ceil(tile);
    let slices = match each > 64 || wait {
        true => wanted.min(each / 32).max(1),
        false => 1,
    };
    // Half of a driver's limit leaves room for the loops around the main one.
    let longest = (target.quirks.loop_limit).map_or(usize::MAX, |rounds| rounds as usize / 2);
    let slices = slices.max(each.div_ceil(longest.min(block_len(depth))));
    Shares { tile, slices }
}

/// The elements of each line, and the lines, that one work-group of an update takes.
pub(super) fn update(target: &Target, kernel: &Level2Kernel, lines: &Lines) -> [usize; 2] {
    match kernel.team {
        Level2Team::Solo(_) => {
            let elements = lines.count.saturating_mul(lines.width);
            let bytes = elements.saturating_mul(kernel.domain.bytes() as usize);
            let tasks = tasks(target, bytes);
            let tile = lines.width.div_ceil(tasks.div_ceil(lines.count));
            [tile, lines.count.div_ceil(tasks)]
        }
        Level2Team::Group { items, .. } => {
            let tile = lines.width.next_power_of_two().min(items as usize);
            [tile, (items * kernel.update_lines()) as usize / tile]
        }
    }
}
