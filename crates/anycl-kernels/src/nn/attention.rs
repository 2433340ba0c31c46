//! Attention in one kernel, which never stores the scores.

use std::fmt;

use minijinja::context;
use serde::Serialize;

use crate::{Generated, Invalid, PtxEdit, Scalar, Source, render};

/// Who works on a block of queries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub enum AttentionTeam {
    /// One work-item of a CPU, with vectors of this width.
    Solo(u32),
    /// A work-group, through local memory, in which each work-item has a share of this many queries.
    /// The depth must be a multiple of 4.
    Tiled(u32),
    /// Four warps on NVIDIA's matrix units. The type must be `f16`, and the depth a multiple of 16.
    Mma,
}

/// The kernel for softmax(scale·Q·Kᵀ + mask)·V.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct AttentionKernel {
    /// Who works on a block of queries.
    pub team: AttentionTeam,
    /// The type of all but the mask, which is `f32`.
    pub scalar: Scalar,
    /// The length of a query, a key and a value. On a CPU they may be shorter.
    pub depth: u32,
    /// The work-items in a work-group.
    pub items: u32,
    /// Whether offsets are 64 bits wide rather than 32.
    pub wide: bool,
}

impl AttentionKernel {
    /// The queries of one work-group.
    pub fn queries(&self) -> u32 {
        match self.team {
            AttentionTeam::Solo(width) => 2 * width,
            AttentionTeam::Tiled(each) => self.items / 8 * each,
            AttentionTeam::Mma => self.items / 2,
        }
    }

    /// The local memory of one work-group.
    pub fn local_bytes(&self) -> u32 {
        let (depth, queries) = (self.depth, self.queries());
        match self.team {
            AttentionTeam::Solo(_) => 4 * queries * (2 * depth + 128),
            AttentionTeam::Tiled(_) => 16 * ((queries + 64) * ((depth / 4) | 1) + 11 * queries),
            AttentionTeam::Mma => 256 * (2 * depth + 16),
        }
    }
}

impl Generated for AttentionKernel {
    const KEEPS_BINARY: bool = true;

    fn source(&self) -> Result<Source, Invalid> {
        let (template, width) = match self.team {
            AttentionTeam::Solo(width) => {
                (include_str!("../../templates/nn/attention_solo.cl"), width)
            }
            AttentionTeam::Tiled(_) => (include_str!("../../templates/nn/attention_tiled.cl"), 4),
            AttentionTeam::Mma => (include_str!("../../templates/nn/attention_mma.cl"), 2),
        };
        let values = context! { p => self, wide => self.wide, width };
        let mut source = render::operator(
            template,
            "anycl_attention",
            [self.scalar; 2],
            &[width],
            values,
        )?;
        // The matrix units need 16 warps to hide their waits, and so 128 registers for each work-item.
        source.ptx =
            (self.team == AttentionTeam::Mma && self.depth <= 64).then(|| PtxEdit::resident(4));
        Ok(source)
    }

    fn items(&self) -> u32 {
        self.items
    }
}

impl fmt::Display for AttentionKernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "attention {:?} ({}, depth {})",
            self.team, self.scalar, self.depth
        )
    }
}
