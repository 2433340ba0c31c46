//! How a work-group shares the copying of one operand's tile to local memory.

use serde::Serialize;

use super::{Invalid, ensure};
use crate::{Access, Major};

/// A tile seen as `lines` contiguous lines, covered by a grid of `down` by `across` work-items
/// that each copy `vector` elements at a time.
#[derive(Clone, Copy, Debug, Serialize)]
pub(super) struct TileLoader {
    pub depth_major: bool,
    /// The tile's size along M or N.
    pub extent: u32,
    pub vector: u32,
    pub lines: u32,
    /// Elements in a line.
    pub length: u32,
    pub across: u32,
    pub down: u32,
    /// Whether the tile is too small to give each work-item a vector.
    pub idle: bool,
}

impl TileLoader {
    pub fn new(
        access: Access,
        extent: u32,
        depth: u32,
        width: u32,
        items: u32,
    ) -> Result<Self, Invalid> {
        let depth_major = access.major == Major::Depth;
        let (lines, length) = if depth_major {
            (extent, depth)
        } else {
            (depth, extent)
        };
        let vector = if access.aligned { width } else { 1 };
        ensure(
            length % vector == 0,
            "a tile's lines must hold whole vectors",
        )?;
        let across = items.min(length / vector);
        let down = lines.min(items / across);
        Ok(Self {
            depth_major,
            extent,
            vector,
            lines,
            length,
            across,
            down,
            idle: across * down < items,
        })
    }

    /// For a gathered tile. Finding a column takes registers, and finding a depth takes time, so a
    /// work-item keeps `columns` columns where it can, and neighbours keep neighbouring ones.
    pub fn gathered(extent: u32, depth: u32, columns: u32, items: u32) -> Self {
        let across = (extent / columns).max(32).max(items / depth);
        let across = across.min(extent).min(items);
        let down = depth.min(items / across);
        Self {
            depth_major: false,
            extent,
            vector: 1,
            lines: depth,
            length: extent,
            across,
            down,
            idle: across * down < items,
        }
    }

    /// The lines and places of a work-item's vectors, from its first.
    pub fn offsets(self) -> impl Iterator<Item = [u32; 2]> {
        let lines = (0..self.lines).step_by(self.down as usize);
        let places = (0..self.length).step_by((self.across * self.vector) as usize);
        places.flat_map(move |place| lines.clone().map(move |line| [line, place]))
    }

    /// Elements that one work-item copies.
    pub fn share(&self) -> u32 {
        self.lines / self.down * self.length / self.across
    }
}
