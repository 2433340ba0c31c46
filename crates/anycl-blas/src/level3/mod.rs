//! Level 3: the checks of its routines. All of them run on the real GEMM.

mod arrange;
mod blocks;
mod diagonal;
mod direct;
mod launch;
mod list;
mod matrix;
mod native;
mod product;
mod rank;
mod room;
mod triangular;

use std::ops::Range;

use num_complex::Complex64;

use crate::aliasing::refusal;
use crate::plan::MAX_SIZE;
use crate::problem::check_batch;
use crate::raw::Raw;
use crate::{
    Backend, Buffer, Diagonal, Error, Field, Holds, Layout, Method, Result, Side, Triangle, View,
    ViewMut, widen,
};
use list::{List, Moved};
pub use matrix::Half;
use matrix::Matrix;
use product::Product;
use triangular::Triangular;

const ZERO: Complex64 = Complex64::new(0.0, 0.0);
const ONE: Complex64 = Complex64::new(1.0, 0.0);

/// How a triangular matrix is applied.
#[derive(Clone, Copy, Debug)]
pub struct Applied {
    /// Whether it is its inverse that multiplies.
    pub solve: bool,
    /// From which side.
    pub side: Side,
    /// Its stored half.
    pub triangle: Triangle,
    /// Its diagonal.
    pub diagonal: Diagonal,
}

impl Backend {
    /// Queues C = alpha·A·B + beta·C, in real or complex types. With `mirrored`, only half of A is
    /// stored, and it multiplies from that side.
    pub fn product_of<T: Field, O: Holds<T>>(
        &self,
        method: Method,
        mirrored: Option<(Side, Half)>,
        [alpha, beta]: [T::Factor; 2],
        [a, b]: [View<'_, T>; 2],
        c: ViewMut<'_, O>,
    ) -> Result<()> {
        let (factors, matrices) = ([alpha, beta].map(widen), [a.raw, b.raw, c.0.raw]);
        // SAFETY: C is borrowed mutably, so it shares no element with A or B.
        unsafe { self.product_of_raw(method, mirrored, factors, matrices) }
    }

    /// # Safety
    /// As for [`Product::queue`].
    pub(crate) unsafe fn product_of_raw(
        &self,
        method: Method,
        mirrored: Option<(Side, Half)>,
        [alpha, beta]: [Complex64; 2],
        [a, b, c]: [Raw<'_>; 3],
    ) -> Result<()> {
        if mirrored.is_none() && !c.domain.complex {
            // SAFETY: as the caller promises.
            return unsafe { self.multiply(method, alpha.re, a, b, beta.re, c) };
        }
        let [m, n] = shape(&c);
        let (k, rule) = match mirrored {
            None => (a.layout.cols(), ""),
            Some((side, _)) => (side_of(side, &c), "; A must be square, and B of C's shape"),
        };
        let wanted = match mirrored {
            None => [[m, k], [k, n]],
            Some(_) => [[k, k], [m, n]],
        };
        if !self.has_work(&[("A", a), ("B", b), ("C", c)], &wanted, rule)? {
            return Ok(());
        }
        let a = Matrix::from(a).with_half(mirrored.map(|(_, half)| half));
        let (a, b) = match mirrored {
            Some((Side::Right, _)) => (b.into(), a),
            _ => (a, b.into()),
        };
        let product = Product {
            method,
            alpha,
            a,
            b,
            beta,
            c: c.into(),
        };
        // SAFETY: as the caller promises.
        unsafe { product.queue() }
    }

    /// Queues a product for each alpha and beta, of the matrices that a layout gives when each
    /// offset is added to its own. `conjugate` is for A and for B.
    pub fn gemm_batched<T: Field>(
        &self,
        method: Method,
        conjugate: [bool; 2],
        [alphas, betas]: [&[T::Factor]; 2],
        inputs: [(&Buffer<T>, Layout, &[usize]); 2],
        (c, layout, offsets): (&mut Buffer<T>, Layout, &[usize]),
    ) -> Result<()> {
        let lens = [inputs[0].0.len(), inputs[1].0.len(), c.len()];
        let [a, b] = [0, 1].map(|at| {
            let (buffer, layout, offsets) = inputs[at];
            let plain = buffer.erase(layout);
            let matrix = if conjugate[at] { plain.conj() } else { plain };
            Moved { matrix, offsets }
        });
        let matrix = c.erase_mut(layout);
        let list = List {
            method,
            factors: &|item| [alphas[item], betas[item]].map(widen),
            matrices: [a, b, Moved { matrix, offsets }],
        };
        if !self.list_has_work(&list, [alphas.len(), betas.len()], lens)? {
            return Ok(());
        }
        // SAFETY: C's buffer is borrowed mutably, and its matrices do not overlap.
        unsafe { list.queue() }
    }

    /// Checks a list, whose buffers are this long, and says whether it has anything to write.
    fn list_has_work(
        &self,
        list: &List<'_>,
        [count, betas]: [usize; 2],
        lens: [usize; 3],
    ) -> Result<bool> {
        if betas != count {
            return Err(Error::invalid(format!(
                "there are {count} alphas, but {betas} betas"
            )));
        }
        for ((name, moved), len) in ["A", "B", "C"].into_iter().zip(&list.matrices).zip(lens) {
            moved.check(name, count, len)?;
        }
        let [a, b, c] = list.matrices.map(|moved| moved.matrix);
        let ([m, n], k) = (shape(&c), a.layout.cols());
        if !self.check_shapes(&[("A", a), ("B", b), ("C", c)], &[[m, k], [k, n]], "")? || count == 0
        {
            return Ok(false);
        }
        for (name, input) in ["A", "B"].into_iter().zip(&list.matrices) {
            let outputs = list.matrices[2].offsets;
            if (input.matrix.footprint()).any_meet(input.offsets, &c.footprint(), outputs) {
                return Err(refusal(name));
            }
        }
        list.matrices[2].check_output().map(|()| true)
    }

    /// Queues half of C = alpha·A·Aᵀ + beta·C, or with a B, of alpha·A·Bᵀ + alpha·B·Aᵀ + beta·C. If C
    /// is Hermitian, the transposes and the second alpha are conjugates.
    pub fn rank_k_update<T: Field>(
        &self,
        method: Method,
        half: Half,
        factors: [Complex64; 2],
        (a, b): (View<'_, T>, Option<View<'_, T>>),
        c: ViewMut<'_, T>,
    ) -> Result<()> {
        // SAFETY: C is borrowed mutably, so it shares no element with A or B.
        unsafe { self.rank_k_update_raw(method, half, factors, (a.raw, b.map(|b| b.raw)), c.0.raw) }
    }

    /// # Safety
    /// As for [`Product::queue`].
    unsafe fn rank_k_update_raw(
        &self,
        method: Method,
        half: Half,
        [alpha, beta]: [Complex64; 2],
        (a, b): (Raw<'_>, Option<Raw<'_>>),
        c: Raw<'_>,
    ) -> Result<()> {
        let (side, each) = (a.layout.rows(), shape(&a));
        let rule = "; C must be square, with as many rows as each input";
        let has_work = match b {
            Some(b) => self.has_work(
                &[("A", a), ("B", b), ("C", c)],
                &[each, each, [side; 2]],
                rule,
            ),
            None => self.has_work(&[("A", a), ("C", c)], &[each, [side; 2]], rule),
        };
        if !has_work? {
            return Ok(());
        }
        let right = b.unwrap_or(a).t();
        let right = if half.hermitian { right.conj() } else { right };
        let routine = if b.is_some() {
            rank::double
        } else {
            rank::single
        };
        (0..c.layout.count).try_for_each(|item| {
            let product = Product {
                method,
                alpha,
                a: a.item(item).into(),
                b: right.item(item).into(),
                beta,
                c: Matrix::from(c.item(item)).with_half(Some(half)),
            };
            // SAFETY: as the caller promises.
            unsafe { routine(product) }
        })
    }

    /// Queues B = alpha·B, multiplied by a triangular A or by its inverse.
    pub fn apply_triangle<T: Field>(
        &self,
        method: Method,
        how: Applied,
        alpha: T::Factor,
        a: View<'_, T>,
        b: ViewMut<'_, T>,
    ) -> Result<()> {
        // SAFETY: B is borrowed mutably, so it shares no element with A.
        unsafe { self.apply_triangle_raw(method, how, widen(alpha), a.raw, b.0.raw) }
    }

    /// # Safety
    /// As for [`Triangular::queue`].
    unsafe fn apply_triangle_raw(
        &self,
        method: Method,
        how: Applied,
        alpha: Complex64,
        a: Raw<'_>,
        b: Raw<'_>,
    ) -> Result<()> {
        let rule = match how.side {
            Side::Left => "; A must be square, with a side for each row of B",
            Side::Right => "; A must be square, with a side for each column of B",
        };
        if !self.has_work(&[("A", a), ("B", b)], &[[side_of(how.side, &b); 2]], rule)? {
            return Ok(());
        }
        let (triangle, a, b) = match how.side {
            Side::Left => (how.triangle, a, b),
            Side::Right => (how.triangle.t(), a.t(), b.t()),
        };
        (0..b.layout.count).try_for_each(|item| {
            let job = Triangular {
                method,
                solve: how.solve,
                triangle,
                diagonal: how.diagonal,
                alpha,
                a: a.item(item),
                b: b.item(item),
            };
            // SAFETY: as the caller promises.
            unsafe { job.queue() }
        })
    }

    /// As [`check_shapes`](Self::check_shapes), and refuses an output that overlaps an input.
    fn has_work(
        &self,
        matrices: &[(&str, Raw<'_>)],
        wanted: &[[usize; 2]],
        rule: &str,
    ) -> Result<bool> {
        let has_work = self.check_shapes(matrices, wanted, rule)?;
        let (inputs, output) = matrices.split_at(matrices.len() - 1);
        output[0].1.check_apart(inputs).map(|()| has_work)
    }

    /// Checks a routine's matrices, and says whether the last, its output, has any elements. The
    /// first few must have the `wanted` shapes, which `rule` explains.
    fn check_shapes(
        &self,
        matrices: &[(&str, Raw<'_>)],
        wanted: &[[usize; 2]],
        rule: &str,
    ) -> Result<bool> {
        let (_, output) = matrices[matrices.len() - 1];
        for (name, matrix) in matrices {
            self.check_owns(&[(name, matrix.backend)])?;
        }
        if matrices
            .iter()
            .zip(wanted)
            .any(|((_, matrix), wanted)| shape(matrix) != *wanted)
        {
            let describe = |(name, matrix): &(&str, Raw<'_>)| {
                format!(
                    "{name} is {}x{}",
                    matrix.layout.rows(),
                    matrix.layout.cols()
                )
            };
            let mut all: Vec<String> = matrices.iter().map(describe).collect();
            let last = all.pop().unwrap_or_default();
            return Err(Error::invalid(format!(
                "the shapes do not agree: {} and {last}{rule}",
                all.join(", ")
            )));
        }
        for (name, matrix) in matrices {
            check_batch(name, &matrix.layout, &output.layout)?;
        }
        let Some(executor) = self.executor().filter(|_| !output.layout.is_empty()) else {
            return Ok(!output.layout.is_empty());
        };
        // A routine of several launches must not be refused after its first.
        executor.check_has(output.domain.scalar)?;
        for (_, matrix) in matrices {
            let parts = matrix.domain.parts().into();
            executor.check_reach(matrix.operand().end.saturating_mul(parts))?;
            if shape(matrix).iter().any(|&side| side as u64 > MAX_SIZE) {
                return Err(executor.unsupported(&format!("takes no side above {MAX_SIZE}")));
            }
        }
        Ok(true)
    }
}

fn shape(matrix: &Raw<'_>) -> [usize; 2] {
    [matrix.layout.rows(), matrix.layout.cols()]
}

/// The side of a square matrix that multiplies this one.
fn side_of(side: Side, matrix: &Raw<'_>) -> usize {
    shape(matrix)[usize::from(side == Side::Right)]
}

/// `0..all`, in pieces of `size`.
fn cut(all: usize, size: usize) -> impl Iterator<Item = Range<usize>> {
    (0..all).step_by(size).map(move |at| at..all.min(at + size))
}
