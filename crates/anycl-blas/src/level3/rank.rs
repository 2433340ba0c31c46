//! Products of which one triangle is kept: syrk, herk, syr2k and her2k.

use anycl_core::{ElementType, Result, Style, cut};
use anycl_gemm::F32Mode;

use super::arena::Arena;
use super::blocks::Blocks;
use super::jobs::{Arrange, ONE, ZERO};
use super::matrix::{Matrix, StoredTriangle};
use super::product::{Product, Staged};
use crate::omatcopy;

/// Merging an element takes as long as this many terms of its sum.
const MERGE: u64 = 64;
/// The side of C from which a copy of B costs less than it gains.
const WORTH_TURNING: usize = 2048;

/// Computes `half` of the one C of a product. The blocks beside the diagonal are written in place.
/// Those on it are computed whole in the workspace, and half of each is kept.
///
/// # Safety
/// As for [`Product::queue`].
pub(super) unsafe fn single(product: Product<'_>) -> Result<()> {
    // SAFETY: as the caller promises.
    if let Some(result) = unsafe { product.shortcut(false) } {
        return result;
    }
    let product = product.by_rows();
    let ([_, n, _, k], leaf) = (product.sizes(), leaf(&product));
    let (stream, element) = (product.c.tensor.stream, product.c.tensor.element.sum());
    let half = product.c.half.expect("C is a triangle");
    let squares = Arena::need(element, [n / leaf, leaf, leaf]);
    let need = |depth| product.need_for([1, n, n, depth]);
    let turned = turned_need(&product).filter(|need| squares + need < stream.workspace_limit());
    let fixed = squares + need(1) + turned.unwrap_or(0);
    Arena::with(stream, fixed, need(k), |mut arena| {
        let mut product = product;
        if turned.is_some() {
            let b = arena.take(element, [1, k, n]);
            // SAFETY: the copy has room of its own.
            omatcopy(stream, ONE, product.b.tensor, unsafe { b.into_output() })?;
            product.b = b.into();
        }
        let mut depth = k;
        while product.need_for([1, n, n, depth]) > arena.left() - squares {
            depth = depth.div_ceil(2);
        }
        if leaf < n {
            // SAFETY: as the caller promises.
            product = unsafe { product.with_real_beta() }?;
        }
        let (c, mut beta) = (product.c.tensor, product.beta);
        for depth in cut(0..k, depth) {
            let mut arena = arena;
            let staged = product.stage([&(0..n), &(0..n), &depth], &mut arena)?;
            let part = |blocks: &Blocks| Staged {
                a: blocks.rows_of(staged.a),
                b: blocks.cols_of(staged.b),
                ..staged
            };
            for blocks in Blocks::beside_diagonal(n, leaf, half.triangle) {
                // SAFETY: these are distinct blocks of the caller's half of C.
                unsafe { part(&blocks).multiply(beta.re, blocks.of(c)) }?;
            }
            for blocks in Blocks::on_diagonal(n, leaf) {
                let side = blocks.rows.len();
                let sums = { arena }.take(element, [blocks.count, side, side]);
                let to = Matrix::from(blocks.of(c)).with_half(Some(half));
                // SAFETY: the sums have room of their own, and only the caller's half gets them.
                unsafe {
                    part(&blocks).multiply(0.0, sums)?;
                    Arrange::add(sums.into(), beta, to).run()?;
                }
            }
            beta = ONE;
        }
        Ok(())
    })
}

/// The room for a row-major copy of B, if that pays. Without matrix units, a GPU multiplies by a
/// column-major one a tenth slower, and one copy serves every block.
fn turned_need(product: &Product<'_>) -> Option<usize> {
    let ([_, n, _, k], b) = (product.sizes(), product.b.tensor);
    let is_gpu = b.stream.executor()?.target().style == Style::Desktop;
    let is_tiled = b.element == ElementType::F32 && product.planner.mode == F32Mode::Exact;
    (is_gpu && is_tiled && b.layout.col_major && n >= WORTH_TURNING)
        .then(|| Arena::need(b.element, [1, k, n]))
}

/// The side of the blocks on the diagonal. Each halving of it costs a launch, and saves half of the
/// work that is thrown away.
fn leaf(product: &Product<'_>) -> usize {
    let ([_, n, _, k], c) = (product.sizes(), product.c.tensor);
    // The terms that take as long as a launch, and the least side at which GEMM is near its best.
    let (launch, least) = match c.stream.executor().map(|executor| executor.target()) {
        Some(target) if target.nvidia.is_some() && c.element.bytes() == 2 => {
            (target.units() << 24, 256)
        }
        Some(target) if target.style == Style::Desktop => (target.units() << 21, 128),
        Some(target) => (target.units() << 20, 64),
        None => (1 << 20, 64),
    };
    let terms = k as u64 * c.element.parts().pow(2) as u64 + MERGE;
    let pays =
        |leaf: usize| leaf > least && (n as u64 * leaf as u64 / 2).saturating_mul(terms) > launch;
    let limit = c.stream.workspace_limit() / 2;
    let fits =
        |leaf: usize| leaf == 1 || Arena::need(c.element.sum(), [n / leaf, leaf, leaf]) <= limit;
    let mut leaf = n;
    while pays(leaf) || !fits(leaf) {
        leaf = leaf.div_ceil(2);
        if leaf > least / 2 {
            leaf = leaf.next_multiple_of(least);
        }
    }
    leaf
}

/// Computes half of the one C of a product, with the product's mirror image added to it. The whole
/// product has as many terms as two halves, so it is computed once, in the workspace.
///
/// # Safety
/// As for [`Product::queue`].
pub(super) unsafe fn double(product: Product<'_>) -> Result<()> {
    // SAFETY: as the caller promises.
    if let Some(result) = unsafe { product.shortcut(true) } {
        return result;
    }
    let product = product.by_rows();
    let ([_, n, _, k], c) = (product.sizes(), product.c.tensor);
    let half: StoredTriangle = product.c.half.expect("C is a triangle");
    let square = |side| Arena::need(c.element.sum(), [1, side, side]);
    let mut side = n;
    while side > 1 && square(side) > c.stream.workspace_limit() / 2 {
        side = side.div_ceil(2);
    }
    // Beside the diagonal there is a second term, which may stage more than the first.
    let terms = if side < n { 2 } else { 1 };
    let flexible = product.need_for([1, side, side, k]).saturating_mul(terms);
    Arena::with(c.stream, square(side), flexible, |arena| {
        let tiles =
            cut(0..n, side).flat_map(|rows| cut(0..n, side).map(move |cols| (rows.clone(), cols)));
        for (rows, cols) in tiles.filter(|(rows, cols)| !half.lacks(rows.start, cols.start)) {
            let (mut arena, to) = (arena, c.block(rows.clone(), cols.clone()));
            let (sums, folded) = (arena.take_sums(&to), rows == cols);
            let (a, b) = (product.a.tensor, product.b.tensor);
            let mirror = match half.hermitian {
                true => (product.alpha.conj(), b.t().conj(), a.t().conj(), ONE),
                false => (product.alpha, b.t(), a.t(), ONE),
            };
            let terms = [(product.alpha, a, b, ZERO), mirror];
            for (alpha, a, b, beta) in terms.into_iter().take(if folded { 1 } else { 2 }) {
                let (a, b) = (a.block(rows.clone(), 0..k), b.block(0..k, cols.clone()));
                let term = Product::new(product.planner, [alpha, beta], [a, b, sums]);
                // SAFETY: the sums have room of their own.
                unsafe { term.run(arena) }?;
            }
            let to = Matrix::from(to).with_half(folded.then_some(half));
            let merge = Arrange {
                folded,
                ..Arrange::add(sums.into(), product.beta, to)
            };
            // SAFETY: this is part of the caller's half of C.
            unsafe { merge.run() }?;
        }
        Ok(())
    })
}
