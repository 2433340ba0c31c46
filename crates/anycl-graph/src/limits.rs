//! The largest models that the readers take. Real ones stay far below these limits.

use anycl_core::{Error, Result};

use crate::Array;
use crate::message::{ensure, unsupported};

/// The nodes of a model, with those of its subgraphs and of each call of a function.
pub const MAX_NODES: usize = 500_000;
/// The subgraphs and calls of functions that may lie inside each other.
pub const MAX_NESTING: usize = 30;
/// The axes of a tensor.
pub const MAX_RANK: usize = 32;
/// The elements of a tensor.
pub const MAX_ELEMENTS: u64 = 1 << 34;
/// The bytes of memory that nodes, names and attributes may take.
pub const MAX_STRUCTURE_BYTES: usize = 512 << 20;
/// The bytes of constants that a reader makes, rather than finds in the model's files.
pub const MAX_EXPANDED_BYTES: usize = 2 << 30;
/// The bytes of a Caffe model's prototxt.
pub const MAX_TEXT_BYTES: u64 = 64 << 20;

/// How much of the limits one pass over a model has used.
#[derive(Default)]
pub(crate) struct Budget {
    nodes: usize,
    structure: usize,
    expanded: usize,
}

fn spend(used: &mut usize, more: usize, limit: usize, what: impl Fn() -> String) -> Result<()> {
    *used = used.saturating_add(more);
    match *used <= limit {
        true => Ok(()),
        false => Err(past(what())),
    }
}

fn past(what: String) -> Error {
    unsupported(format!("{what}, which is the limit"))
}

impl Budget {
    pub fn node(&mut self) -> Result<()> {
        self.nodes += 1;
        check_nodes(self.nodes)
    }

    pub fn structure(&mut self, bytes: usize) -> Result<()> {
        let mib = MAX_STRUCTURE_BYTES >> 20;
        let what = || format!("the nodes, names and attributes take more than {mib} MiB");
        spend(&mut self.structure, bytes, MAX_STRUCTURE_BYTES, what)
    }

    pub fn expand(&mut self, bytes: usize) -> Result<()> {
        let gib = MAX_EXPANDED_BYTES >> 30;
        let what = || format!("sparse and repeated weights expand to more than {gib} GiB");
        spend(&mut self.expanded, bytes, MAX_EXPANDED_BYTES, what)
    }
}

pub(crate) fn check_nodes(count: usize) -> Result<()> {
    match count <= MAX_NODES {
        true => Ok(()),
        false => Err(past(format!("the model has more than {MAX_NODES} nodes"))),
    }
}

pub(crate) fn too_deep() -> Error {
    past(format!(
        "subgraphs and functions are nested more than {MAX_NESTING} deep"
    ))
}

pub(crate) fn check_rank(rank: usize) -> Result<()> {
    match rank <= MAX_RANK {
        true => Ok(()),
        false => Err(unsupported(format!(
            "it has {rank} axes, and the limit is {MAX_RANK}"
        ))),
    }
}

/// Checks the sizes that a file gives for a tensor.
pub(crate) fn checked_shape(dims: &[i64]) -> Result<Vec<usize>> {
    check_rank(dims.len())?;
    ensure!(
        dims.iter().all(|&size| size >= 0),
        "its shape {dims:?} has a negative size"
    );
    let sizes = dims.iter().map(|&size| size.try_into());
    let shape = Vec::from_iter(sizes.map(|size| size.unwrap_or(usize::MAX)));
    match Array::count(&shape) {
        Some(len) if len as u64 <= MAX_ELEMENTS => Ok(shape),
        _ => Err(past(format!(
            "its shape {dims:?} has more than {MAX_ELEMENTS} elements"
        ))),
    }
}
