//! Shares the workspace out among a routine's steps.

use anycl_kernels::Domain;

use crate::raw::Raw;
use crate::workspace::Workspace;
use crate::{Backend, Layout, Result};

/// Matrices start on a multiple of this many bytes, as do long rows.
const ALIGNMENT: usize = 128;
/// Enough for a product in panels of one element.
const LEAST: usize = 8 * ALIGNMENT;

/// What is left of the workspace. A step takes from a copy, and so gives back when it ends.
#[derive(Clone, Copy)]
pub(super) struct Room<'a> {
    workspace: Option<&'a Workspace<'a>>,
    start: usize,
    end: usize,
}

impl Backend {
    /// Runs `steps` with `fixed` bytes, and with as many of `flexible` more as the limit leaves.
    pub(super) fn with_room(
        &self,
        fixed: usize,
        flexible: usize,
        steps: impl FnOnce(Room<'_>) -> Result<()>,
    ) -> Result<()> {
        let spare = self.workspace_limit().saturating_sub(fixed);
        let end = match flexible {
            0 => fixed,
            _ => fixed + flexible.min(spare).max(LEAST),
        };
        let workspace = (end > 0).then(|| self.workspace(end)).transpose()?;
        steps(Room {
            workspace: workspace.as_ref(),
            start: 0,
            end,
        })
    }
}

impl<'a> Room<'a> {
    /// The bytes that [`take`](Self::take) uses.
    pub fn need(domain: Domain, [count, rows, cols]: [usize; 3]) -> usize {
        let sizes = [count, rows, leading(domain, cols), domain.bytes() as usize];
        let bytes = sizes.into_iter().fold(1, usize::saturating_mul);
        (bytes.checked_next_multiple_of(ALIGNMENT)).unwrap_or(usize::MAX)
    }

    pub fn left(&self) -> usize {
        self.end - self.start
    }

    /// A batch of row-major matrices.
    pub fn take(&mut self, domain: Domain, sizes @ [count, rows, cols]: [usize; 3]) -> Raw<'a> {
        let leading = leading(domain, cols);
        let layout = Layout::row_major(rows, cols).leading(leading);
        let layout = layout.offset(self.start / domain.bytes() as usize);
        self.start += Self::need(domain, sizes);
        let workspace = self.workspace.expect("a routine states its need");
        workspace.matrix(domain, layout.batch(count, rows * leading))
    }

    /// A matrix of the shape and order of `like`, for its sums.
    pub fn take_sums(&mut self, like: &Raw<'_>) -> Raw<'a> {
        let Layout { lines, length, .. } = like.layout;
        let sums = self.take(like.domain.sum(), [1, lines, length]);
        if like.layout.col_major {
            sums.t()
        } else {
            sums
        }
    }

    /// The bytes that [`take_sums`](Self::take_sums) uses.
    pub fn sums_need(like: &Raw<'_>) -> usize {
        Self::need(
            like.domain.sum(),
            [1, like.layout.lines, like.layout.length],
        )
    }
}

/// Rows are padded to whole vectors, which GEMM reads fastest.
fn leading(domain: Domain, cols: usize) -> usize {
    let unit = if cols < 256 { 16 } else { ALIGNMENT };
    cols.next_multiple_of(unit / domain.bytes() as usize)
}
