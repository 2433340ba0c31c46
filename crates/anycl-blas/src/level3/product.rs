//! A product of any matrices, on the real GEMM.
//!
//! What GEMM cannot take in place is staged in the workspace. Complex products follow the 1m method:
//! a row-major A and C are real matrices twice as wide, and each row of B gets i times itself as a
//! twin. That takes the same four real products for each complex one as the definition does.

use std::ops::Range;

use anycl_core::{Complex64, Result, TensorRef, cut};
use anycl_gemm::{Epilogue, Planner, multiply};

use super::arena::Arena;
use super::direct;
use super::jobs::{Arrange, ONE, ZERO};
use super::matrix::Matrix;

/// The longest side of a panel, which as a real matrix is still one that GEMM takes.
const MAX_PANEL: usize = 1 << 29;

/// C = alpha·A·B + beta·C, with shapes that agree and a C that is not empty.
#[derive(Clone, Copy)]
pub(super) struct Product<'a> {
    pub planner: &'a Planner,
    pub alpha: Complex64,
    pub a: Matrix<'a>,
    pub b: Matrix<'a>,
    pub beta: Complex64,
    pub c: Matrix<'a>,
}

/// Blocks of A and B as GEMM takes them, and what is left of alpha.
pub(super) struct Staged<'a> {
    pub planner: &'a Planner,
    pub alpha: f64,
    pub a: TensorRef<'a>,
    /// If it is complex, with its twins: it has two rows for each column of A.
    pub b: TensorRef<'a>,
}

impl<'a> Product<'a> {
    pub fn new(
        planner: &'a Planner,
        [alpha, beta]: [Complex64; 2],
        matrices: [impl Into<Matrix<'a>>; 3],
    ) -> Self {
        let [a, b, c] = matrices.map(Into::into);
        Self {
            planner,
            alpha,
            a,
            b,
            beta,
            c,
        }
    }

    /// The size of the batch, M, N and K.
    pub fn sizes(&self) -> [usize; 4] {
        let (a, c) = (self.a.tensor.layout, self.c.tensor.layout);
        [c.count, c.rows(), c.cols(), a.cols()]
    }

    pub fn t(self) -> Self {
        let (a, b, c) = (self.b.t(), self.a.t(), self.c.t());
        Self { a, b, c, ..self }
    }

    /// This product or its transpose: the one whose C is row-major.
    pub fn by_rows(self) -> Self {
        match self.c.tensor.layout.col_major {
            true => self.t(),
            false => self,
        }
    }

    /// Queues the product, with a workspace of its own.
    ///
    /// # Safety
    /// C must be the caller's to write, with no element twice or in common with A or B.
    pub unsafe fn queue(self) -> Result<()> {
        // SAFETY: as the caller promises.
        unsafe {
            self.shortcut(false).unwrap_or_else(|| {
                Arena::with(self.planner, 0, self.need(), |arena| self.in_panels(arena))
            })
        }
    }

    /// Queues the product, within `arena`.
    ///
    /// # Safety
    /// As for [`queue`](Self::queue).
    pub unsafe fn run(self, arena: Arena<'_>) -> Result<()> {
        // SAFETY: as the caller promises.
        unsafe {
            self.shortcut(false)
                .unwrap_or_else(|| self.in_panels(arena))
        }
    }

    /// Queues the product if that takes no workspace. For `folded`, see [`direct::run`].
    ///
    /// # Safety
    /// As for [`queue`](Self::queue).
    pub unsafe fn shortcut(&self, folded: bool) -> Option<Result<()>> {
        let Self { a, b, c, .. } = self;
        if !self.is_complex() && a.is_plain() && b.is_plain() && c.is_plain() {
            let (factors, inputs) = ([self.alpha.re, self.beta.re], [a.tensor, b.tensor]);
            // SAFETY: as the caller promises.
            let c = unsafe { c.tensor.into_output() };
            let plain = Epilogue::default();
            Some(multiply(self.planner, factors, inputs, plain, c))
        } else if self.alpha == ZERO || a.tensor.layout.cols() == 0 {
            Some(match self.beta == ONE {
                true => Ok(()),
                // SAFETY: as the caller promises.
                false => unsafe { Arrange::scale(self.beta, *c).run() },
            })
        } else {
            // Neighbouring work-items write along C's lines.
            let product @ Self { a, b, c, .. } = self.by_rows();
            let (executor, sizes) = (self.planner.executor()?, product.sizes());
            let is_direct =
                direct::suits(executor.target(), sizes) && a.tensor.element == c.tensor.element;
            // SAFETY: as the caller promises.
            is_direct.then(|| unsafe {
                direct::run(executor, sizes, [self.alpha, self.beta], [a, b, c], folded)
            })
        }
    }

    /// The bytes of workspace with which the product is one panel.
    pub fn need(&self) -> usize {
        let product = self.oriented();
        product.need_for(product.sizes())
    }

    /// The bytes of workspace for a panel of these sizes.
    pub fn need_for(&self, [count, m, n, k]: [usize; 4]) -> usize {
        let element = self.a.tensor.element;
        let count_of = |input: &Matrix<'_>| if input.is_shared() { 1 } else { count };
        let needs = [
            Arena::need(element, [count_of(&self.a), m, k]),
            Arena::need(element, [count_of(&self.b), k * element.parts(), n]),
            Arena::need(element.sum(), [count, m, n]),
        ];
        let needed = needs.into_iter().zip(self.stages());
        needed.fold(0, |total, (need, staged)| match staged {
            true => total.saturating_add(need),
            false => total,
        })
    }

    /// Multiplies C by a beta that is not real, which GEMM cannot do, and gives what is left.
    ///
    /// # Safety
    /// As for [`queue`](Self::queue).
    pub unsafe fn with_real_beta(self) -> Result<Self> {
        if self.beta.im == 0.0 {
            return Ok(self);
        }
        // SAFETY: as the caller promises.
        unsafe { Arrange::scale(self.beta, self.c).run() }?;
        Ok(Self { beta: ONE, ..self })
    }

    /// Makes these rows of A and columns of B, at these depths, ready for GEMM. The product must
    /// have the room that [`need_for`](Self::need_for) states.
    pub fn stage(
        &self,
        [rows, cols, depth]: [&Range<usize>; 3],
        arena: &mut Arena<'a>,
    ) -> Result<Staged<'a>> {
        let (element, [stages_a, stages_b, _]) = (self.a.tensor.element, self.stages());
        let mut staged = Staged {
            planner: self.planner,
            alpha: self.alpha.re,
            a: self.a.tensor.block(rows.clone(), depth.clone()),
            b: self.b.tensor.block(depth.clone(), cols.clone()),
        };
        if stages_a {
            staged.a = arena.take(element, [staged.a.layout.count, rows.len(), depth.len()]);
            let copy = Arrange {
                corner: [rows.start, depth.start],
                ..Arrange::add(self.a, ZERO, staged.a.into())
            };
            // SAFETY: the block exists, and goes to room that nothing else has.
            unsafe { copy.run() }?;
        }
        if stages_b {
            let parts = element.parts();
            let sizes = [staged.b.layout.count, parts * depth.len(), cols.len()];
            staged.b = arena.take(element, sizes);
            let all = staged.b.layout;
            let firsts = (all.block(0..depth.len(), 0..cols.len())).leading(parts * all.leading);
            let mut copy = Arrange {
                corner: [depth.start, cols.start],
                twin: (element.is_complex()).then_some(if staged.a.conj { -1.0 } else { 1.0 }),
                ..Arrange::add(self.b, ZERO, staged.b.with(firsts).into())
            };
            if self.alpha.im != 0.0 {
                (copy.alpha, staged.alpha) = (self.alpha, 1.0);
            }
            // SAFETY: as for A, and the twins are the other rows of that room.
            unsafe { copy.run() }?;
        }
        Ok(staged)
    }

    fn is_complex(&self) -> bool {
        self.c.tensor.element.is_complex()
    }

    /// Which of A, B and C go through the workspace.
    fn stages(&self) -> [bool; 3] {
        let by_columns = |x: &Matrix<'_>| self.is_complex() && x.tensor.layout.col_major;
        [
            !self.a.is_plain() || by_columns(&self.a),
            !self.b.is_plain() || self.is_complex(),
            self.c.listed.is_some() || by_columns(&self.c),
        ]
    }

    /// This product or its transpose: the one that stages less.
    fn oriented(self) -> Self {
        let (first, second) = (self.by_rows(), self.by_rows().t());
        let cost = |product: &Self| product.need_for(product.sizes());
        match self.is_complex() && cost(&second) < cost(&first) {
            true => second,
            false => first,
        }
    }

    /// The sizes of panels that fit in this many bytes.
    fn panel(&self, bytes: usize) -> [usize; 4] {
        let mut sizes = self.sizes().map(|size| size.min(MAX_PANEL));
        let [a, b, c] = self.stages().map(usize::from);
        // A 16-bit C would be rounded after each cut of K.
        let exact = c == 1 || self.c.tensor.element == self.c.tensor.element.sum();
        while self.need_for(sizes) > bytes && sizes != [1; 4] {
            let [count, m, n, k] = sizes;
            let depth = if exact { k / 4 } else { 0 };
            let items = count.saturating_mul(usize::MAX);
            let worth = [items, m * a.max(c), n * b.max(c), depth];
            let most = (0..4)
                .filter(|&at| sizes[at] > 1)
                .max_by_key(|&at| worth[at]);
            let size = &mut sizes[most.expect("a size is above 1")];
            *size = size.div_ceil(2);
        }
        sizes
    }

    /// # Safety
    /// As for [`queue`](Self::queue).
    unsafe fn in_panels(self, arena: Arena<'_>) -> Result<()> {
        let mut whole = self.oriented();
        let stages_c = whole.stages()[2];
        if !stages_c {
            // SAFETY: as the caller promises.
            whole = unsafe { whole.with_real_beta() }?;
        }
        let ([count, m, n, k], panel) = (whole.sizes(), whole.panel(arena.left()));
        for items in cut(0..count, panel[0]) {
            let [a, b, c] = [whole.a, whole.b, whole.c].map(|x| x.items(items.clone()));
            let product = Product { a, b, c, ..whole };
            for rows in cut(0..m, panel[1]) {
                for cols in cut(0..n, panel[2]) {
                    let (mut arena, c) = (arena, c.block(rows.clone(), cols.clone()));
                    let sizes = [items.len(), rows.len(), cols.len()];
                    let (to, mut beta) = match stages_c {
                        true => (arena.take(c.tensor.element.sum(), sizes), 0.0),
                        false => (c.tensor, whole.beta.re),
                    };
                    for depth in cut(0..k, panel[3]) {
                        let staged = product.stage([&rows, &cols, &depth], &mut { arena })?;
                        // SAFETY: `to` is a block of the caller's C, or has room of its own.
                        unsafe { staged.multiply(beta, to) }?;
                        beta = 1.0;
                    }
                    if stages_c {
                        // SAFETY: as the caller promises.
                        unsafe { Arrange::add(to.into(), whole.beta, c).run() }?;
                    }
                }
            }
        }
        Ok(())
    }
}

impl<'a> Staged<'a> {
    /// # Safety
    /// As for [`Product::queue`]. A complex C must be row-major.
    pub unsafe fn multiply(&self, beta: f64, c: TensorRef<'a>) -> Result<()> {
        // The same memory as real matrices, with each element's parts side by side in its line.
        let real =
            |x: TensorRef<'a>| x.cast(x.element.real(), x.layout.in_parts(x.element.parts()));
        // SAFETY: as the caller promises.
        let (inputs, c) = ([self.a, self.b].map(real), unsafe { real(c).into_output() });
        let plain = Epilogue::default();
        multiply(self.planner, [self.alpha, beta], inputs, plain, c)
    }
}
