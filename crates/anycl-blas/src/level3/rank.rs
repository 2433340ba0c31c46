//! Products of which one triangle is kept: syrk, herk, syr2k and her2k.

use anycl_kernels::{Domain, Scalar};

use super::arrange::Arrange;
use super::blocks::Blocks;
use super::matrix::{Half, Matrix};
use super::product::{Product, Staged};
use super::room::Room;
use super::{ONE, ZERO, cut};
use crate::plan::Style;
use crate::{F32Mode, Result};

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
    let (backend, domain) = (product.c.raw.backend, product.c.raw.domain.sum());
    let half = product.c.half.expect("C is a triangle");
    let squares = Room::need(domain, [n / leaf, leaf, leaf]);
    let need = |depth| product.need_for([1, n, n, depth]);
    let turned = turned_need(&product).filter(|need| squares + need < backend.workspace_limit());
    let fixed = squares + need(1) + turned.unwrap_or(0);
    backend.with_room(fixed, need(k), |mut room| {
        let mut product = product;
        if turned.is_some() {
            let b = room.take(domain, [1, k, n]);
            // SAFETY: the copy has room of its own.
            unsafe { backend.copy_scaled(ONE, product.b.raw, b) }?;
            product.b = b.into();
        }
        let mut depth = k;
        while product.need_for([1, n, n, depth]) > room.left() - squares {
            depth = depth.div_ceil(2);
        }
        if leaf < n {
            // SAFETY: as the caller promises.
            product = unsafe { product.with_real_beta() }?;
        }
        let (c, mut beta) = (product.c.raw, product.beta);
        for depth in cut(k, depth) {
            let mut room = room;
            let staged = product.stage([&(0..n), &(0..n), &depth], &mut room)?;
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
                let sums = { room }.take(domain, [blocks.count, side, side]);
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
    let ([_, n, _, k], b) = (product.sizes(), product.b.raw);
    let is_gpu = b.backend.executor()?.target().style == Style::Desktop;
    let is_tiled = b.domain == Domain::real(Scalar::F32) && product.method.mode == F32Mode::Exact;
    (is_gpu && is_tiled && b.layout.col_major && n >= WORTH_TURNING)
        .then(|| Room::need(b.domain, [1, k, n]))
}

/// The side of the blocks on the diagonal. Each halving of it costs a launch, and saves half of the
/// work that is thrown away.
fn leaf(product: &Product<'_>) -> usize {
    let ([_, n, _, k], c) = (product.sizes(), product.c.raw);
    // The terms that take as long as a launch, and the least side at which GEMM is near its best.
    let (launch, least) = match c.backend.executor().map(|executor| executor.target()) {
        Some(target) if target.nvidia.is_some() && c.domain.bytes() == 2 => {
            (target.units() << 24, 256)
        }
        Some(target) if target.style == Style::Desktop => (target.units() << 21, 128),
        Some(target) => (target.units() << 20, 64),
        None => (1 << 20, 64),
    };
    let terms = k as u64 * u64::from(c.domain.parts().pow(2)) + MERGE;
    let pays =
        |leaf: usize| leaf > least && (n as u64 * leaf as u64 / 2).saturating_mul(terms) > launch;
    let limit = c.backend.workspace_limit() / 2;
    let fits =
        |leaf: usize| leaf == 1 || Room::need(c.domain.sum(), [n / leaf, leaf, leaf]) <= limit;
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
    let ([_, n, _, k], c) = (product.sizes(), product.c.raw);
    let half: Half = product.c.half.expect("C is a triangle");
    let square = |side| Room::need(c.domain.sum(), [1, side, side]);
    let mut side = n;
    while side > 1 && square(side) > c.backend.workspace_limit() / 2 {
        side = side.div_ceil(2);
    }
    // Beside the diagonal there is a second term, which may stage more than the first.
    let terms = if side < n { 2 } else { 1 };
    let flexible = product.need_for([1, side, side, k]).saturating_mul(terms);
    c.backend.with_room(square(side), flexible, |room| {
        let tiles =
            cut(n, side).flat_map(|rows| cut(n, side).map(move |cols| (rows.clone(), cols)));
        for (rows, cols) in tiles.filter(|(rows, cols)| !half.lacks(rows.start, cols.start)) {
            let (mut room, to) = (room, c.block(rows.clone(), cols.clone()));
            let (sums, folded) = (room.take_sums(&to).into(), rows == cols);
            let (a, b) = (product.a.raw, product.b.raw);
            let mirror = match half.hermitian {
                true => (product.alpha.conj(), b.t().conj(), a.t().conj(), ONE),
                false => (product.alpha, b.t(), a.t(), ONE),
            };
            let terms = [(product.alpha, a, b, ZERO), mirror];
            for (alpha, a, b, beta) in terms.into_iter().take(if folded { 1 } else { 2 }) {
                let term = Product {
                    alpha,
                    a: a.block(rows.clone(), 0..k).into(),
                    b: b.block(0..k, cols.clone()).into(),
                    beta,
                    c: sums,
                    ..product
                };
                // SAFETY: the sums have room of their own.
                unsafe { term.run(room) }?;
            }
            let to = Matrix::from(to).with_half(folded.then_some(half));
            let merge = Arrange {
                folded,
                ..Arrange::add(sums, product.beta, to)
            };
            // SAFETY: this is part of the caller's half of C.
            unsafe { merge.run() }?;
        }
        Ok(())
    })
}
