//! How the work of a job is shared out among work-groups. All of it is pure.

use anycl_kernels::{Domain, Level2Kernel, Level2Team, Scalar};

use super::jobs::Terms;
use crate::Target;
use crate::plan::Style;
use crate::storage::Lines;

/// The least of a matrix, in bytes, that is worth a task of its own on a CPU.
const TASK_BYTES: usize = 128 << 10;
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
        Style::Desktop => 256,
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

/// The tasks that so many elements are worth on a CPU.
fn tasks(target: &Target, domain: Domain, elements: usize) -> usize {
    let worth = elements / (TASK_BYTES / domain.bytes() as usize);
    worth.clamp(1, 4 * target.units() as usize)
}

/// The shares of a product. Slices cost a second launch, unless the sums are to `wait` anyway.
pub(super) fn product(target: &Target, team: Level2Team, terms: &Terms<'_>, wait: bool) -> Shares {
    match team {
        Level2Team::Solo(_) => solo_product(target, terms, wait),
        Level2Team::Group { items, .. } => {
            let most_lanes = match (terms.along(), terms.across()) {
                (Some(_), None) => items as usize,
                (Some(_), Some(_)) => 1 << (items.ilog2() / 2),
                (None, _) => items as usize / terms.count().next_power_of_two().min(NEIGHBOURS),
            };
            let sizes = [terms.count(), terms.depth()];
            group_product(target, items as usize, most_lanes, sizes, wait)
        }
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

fn solo_product(target: &Target, terms: &Terms<'_>, wait: bool) -> Shares {
    let (count, depth, domain) = (terms.count(), terms.depth(), terms.a.domain);
    let (tasks, units) = (
        tasks(target, domain, count.saturating_mul(depth)),
        target.units() as usize,
    );
    let shortest = match terms.across() {
        Some(_) => STREAM_BYTES / domain.bytes() as usize,
        None => 16,
    };
    let longest = (Level2Kernel::SOLO_BYTES / domain.sum().bytes()) as usize;
    let tiles = (count / shortest)
        .clamp(1, tasks)
        .max(count.div_ceil(longest));
    let (tiles, slices) = match tiles < units || wait {
        true => (tiles, (tasks / tiles).min(depth / 16).max(1)),
        false => (tiles.next_multiple_of(units), 1),
    };
    let tile = count.div_ceil(tiles).next_multiple_of(16);
    Shares { tile, slices }
}

/// Each sum gets some lanes of a group: more while they have plenty of terms each, or the device
/// has room. If there is room still, the sums are sliced among groups.
fn group_product(
    target: &Target,
    items: usize,
    most_lanes: usize,
    [count, depth]: [usize; 2],
    wait: bool,
) -> Shares {
    let room = 8 * items * target.units() as usize;
    let mut lanes = 1;
    while lanes < most_lanes {
        let is_full = lanes >= NEIGHBOURS && count.saturating_mul(lanes) >= room;
        if depth / lanes < if is_full { 64 } else { 8 } {
            break;
        }
        lanes *= 2;
    }
    let (tile, each) = (items / lanes, depth.div_ceil(lanes));
    let wanted = (4 * room / items) / count.div_ceil(tile);
    let slices = match each > 64 || wait {
        true => wanted.min(each / 32).max(1),
        false => 1,
    };
    // Half of a driver's limit leaves room for the loops around the main one.
    let longest = (target.quirks.loop_limit).map_or(usize::MAX, |rounds| rounds as usize / 2);
    let slices = slices.max(each.div_ceil(longest));
    Shares { tile, slices }
}

/// The elements of each line, and the lines, that one work-group of an update takes.
pub(super) fn update(target: &Target, kernel: &Level2Kernel, lines: &Lines) -> [usize; 2] {
    match kernel.team {
        Level2Team::Solo(_) => {
            let elements = lines.count.saturating_mul(lines.width);
            let tasks = tasks(target, kernel.domain, elements);
            let tile = lines.width.div_ceil(tasks.div_ceil(lines.count));
            [tile, lines.count.div_ceil(tasks)]
        }
        Level2Team::Group { items, .. } => {
            let tile = lines.width.next_power_of_two().min(items as usize);
            [tile, (items * Level2Kernel::UPDATE_LINES) as usize / tile]
        }
    }
}
