//! Shares the workspace out among a routine's steps.

use anycl_core::{ElementType, Layout, Result, Stream, TensorRef, Workspace};

/// Matrices start on a multiple of this many bytes, as do long rows.
const ALIGNMENT: usize = 128;
/// Enough for a product in panels of one element.
const LEAST: usize = 8 * ALIGNMENT;

/// What is left of the workspace. A step takes from a copy, and so gives back when it ends.
#[derive(Clone, Copy)]
pub(super) struct Arena<'a> {
    workspace: Option<&'a Workspace<'a>>,
    start: usize,
    end: usize,
}

impl<'a> Arena<'a> {
    /// Runs `steps` with `fixed` bytes, and with as many of `flexible` more as the limit leaves.
    pub fn with(
        stream: &Stream,
        fixed: usize,
        flexible: usize,
        steps: impl FnOnce(Arena<'_>) -> Result<()>,
    ) -> Result<()> {
        let spare = stream.workspace_limit().saturating_sub(fixed);
        let end = match flexible {
            0 => fixed,
            _ => fixed + flexible.min(spare).max(LEAST),
        };
        let workspace = (end > 0).then(|| stream.workspace(end)).transpose()?;
        steps(Arena {
            workspace: workspace.as_ref(),
            start: 0,
            end,
        })
    }

    /// The bytes that [`take`](Self::take) uses.
    pub fn need(element: ElementType, [count, rows, cols]: [usize; 3]) -> usize {
        let sizes = [count, rows, leading(element, cols), element.bytes()];
        let bytes = sizes.into_iter().fold(1, usize::saturating_mul);
        (bytes.checked_next_multiple_of(ALIGNMENT)).unwrap_or(usize::MAX)
    }

    pub fn left(&self) -> usize {
        self.end - self.start
    }

    /// A batch of row-major matrices.
    pub fn take(
        &mut self,
        element: ElementType,
        sizes @ [count, rows, cols]: [usize; 3],
    ) -> TensorRef<'a> {
        let leading = leading(element, cols);
        let layout = Layout::row_major(rows, cols).leading(leading);
        let layout = layout.offset(self.start / element.bytes());
        self.start += Self::need(element, sizes);
        let workspace = self.workspace.expect("a routine states its need");
        workspace.tensor(element, layout.batch(count, rows * leading))
    }

    /// A matrix of the shape and order of `like`, for its sums.
    pub fn take_sums(&mut self, like: &TensorRef<'_>) -> TensorRef<'a> {
        let Layout { lines, length, .. } = like.layout;
        let sums = self.take(like.element.sum(), [1, lines, length]);
        if like.layout.col_major {
            sums.t()
        } else {
            sums
        }
    }

    /// The bytes that [`take_sums`](Self::take_sums) uses.
    pub fn sums_need(like: &TensorRef<'_>) -> usize {
        Self::need(
            like.element.sum(),
            [1, like.layout.lines, like.layout.length],
        )
    }
}

/// Rows are padded to whole vectors, which GEMM reads fastest.
fn leading(element: ElementType, cols: usize) -> usize {
    let unit = if cols < 256 { 16 } else { ALIGNMENT };
    cols.next_multiple_of(unit / element.bytes())
}
