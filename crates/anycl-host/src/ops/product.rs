//! Matrix products.

use anycl_core::Result;
use anycl_graph::Array;

use super::elementwise::combine;
use crate::call::{Call, missing};
use crate::numbers::{Fold, Wide, load, map, reduce, store, widened};
use crate::operator::Kernel::One;
use crate::operator::{ANY, Operator, op};
use crate::shape::{self, Rows, product};
use crate::stretch::Lowered;
use crate::{copy, invalid, unsupported};

const MATMUL: Operator = op("MatMul", 2, "", One(multiply)).rten(|call| {
    let shape = product_shape(call.at_least(0, 2)?, call.at_least(1, 2)?)?;
    Ok(Some(Lowered::new(call, &shape)?))
});

pub const OPERATORS: &[Operator] = &[
    MATMUL,
    op("Gemm", 3, "alpha beta transA transB", One(gemm)).rten(lower_gemm),
    op("Einsum", ANY, "equation", One(einsum)),
];

pub fn matmul(a: &Array, b: &Array) -> Result<Array> {
    MATMUL.apply(&[a, b], &[])
}

/// Splits a shape of at least two axes into those of its batch and those of its matrices.
fn matrices(shape: &[usize]) -> (&[usize], [usize; 2]) {
    let (batch, matrix) = shape.split_at(shape.len() - 2);
    (batch, [matrix[0], matrix[1]])
}

/// The shape of the product of two arrays that have at least two axes each.
pub fn product_shape(a: &[usize], b: &[usize]) -> Result<Vec<usize>> {
    let ((a_batch, [m, k]), (b_batch, [depth, n])) = (matrices(a), matrices(b));
    ensure!(k == depth, "shapes {a:?} and {b:?} cannot be multiplied");
    Ok([shape::broadcast(a_batch, b_batch)?, vec![m, n]].concat())
}

fn multiply(call: Call) -> Result<Array> {
    let (a, b) = (call.array(0)?, call.like(1, 0)?);
    // A vector counts as a matrix, and the product loses the axis that it gained.
    let (y, lost) = match (call.at_least(0, 1)?, call.at_least(1, 1)?) {
        (_, &[k]) => (matmul(a, &b.reshape(&[k, 1])?)?, 1),
        (&[k], _) => (matmul(&a.reshape(&[1, k])?, b)?, 2),
        _ => return widened!(a.element_type(), W => multiply_wide::<W>(a, b)),
    };
    copy::select(&y, y.shape().len() - lost, 0)
}

fn multiply_wide<W: Wide>(a: &Array, b: &Array) -> Result<Array> {
    let shape = product_shape(a.shape(), b.shape())?;
    let ((batch, [m, n]), k) = (matrices(&shape), matrices(a.shape()).1[1]);
    let mut sums = shape::filled(&shape, W::default())?;
    let items = |x: &Array| {
        let strides = shape::broadcast_strides(matrices(x.shape()).0, batch.len());
        Rows::new(batch, &strides, 0).elements()
    };
    let (left, right) = (load::<W>(a)?, load::<W>(b)?);
    for (sums, (i, j)) in sums.chunks_mut((m * n).max(1)).zip(items(a).zip(items(b))) {
        for (row, sums) in sums.chunks_mut(n).enumerate() {
            let factors = &left[(i * m + row) * k..][..k];
            for (a, line) in factors.iter().zip(right[j * k * n..].chunks(n)) {
                for (sum, &b) in sums.iter_mut().zip(line) {
                    *sum = sum.fold(Fold::Add, a.fold(Fold::Mul, b));
                }
            }
        }
    }
    store(a.element_type(), &shape, &sums)
}

/// Swaps the last two axes, if there are two.
pub fn swapped(x: &Array) -> Result<Array> {
    let mut order = Vec::from_iter(0..x.shape().len());
    order[x.shape().len().saturating_sub(2)..].reverse();
    copy::transpose(x, &order)
}

fn gemm(call: Call) -> Result<Array> {
    let factor = |at, name| match call.flag(name, false)? {
        true => swapped(call.array(at)?),
        false => call.array(at).cloned(),
    };
    call.sizes::<2>(1)?;
    let y = matmul(&factor(0, "transA")?, &factor(1, "transB")?)?;
    let (alpha, beta) = (call.real("alpha", 1.0)?, call.real("beta", 1.0)?);
    let (element, c) = (y.element_type(), call.like_or(2, 0, 0.0)?);
    shape::fits(c.shape(), y.shape())?;
    if element.is_float() {
        let scaled = |c: f64| if beta == 0.0 { 0.0 } else { beta * c };
        return map(element, [&y, &c], |[y, c]: [f64; 2]| alpha * y + scaled(c));
    }
    if alpha.fract() != 0.0 || beta.fract() != 0.0 {
        return Err(unsupported("scaling integers by a fraction"));
    }
    let scaled = |x: i128, by: f64| x.wrapping_mul(by as i128);
    map(element, [&y, &c], |[y, c]| {
        scaled(y, alpha).wrapping_add(scaled(c, beta))
    })
}

fn lower_gemm(call: Call) -> Result<Option<Lowered>> {
    let (swap_a, swap_b) = (call.flag("transA", false)?, call.flag("transB", false)?);
    let sizes = |at, swap| {
        call.sizes(at)
            .map(|[a, b]| if swap { [b, a] } else { [a, b] })
    };
    let shape = product_shape(&sizes(0, swap_a)?, &sizes(1, swap_b)?)?;
    if call.has(2) {
        shape::fits(call.shape(2)?, &shape)?;
    }
    let lowered = Lowered::new(call, &shape)?
        .int("transA", swap_a)
        .int("transB", swap_b);
    let lowered = lowered.float("alpha", call.real("alpha", 1.0)?);
    Ok(Some(lowered.float("beta", call.real("beta", 1.0)?)))
}

/// An operand of Einsum, with a distinct label for each axis.
struct Term(Array, Vec<usize>);

/// Letters are labelled by their codes, and the axes of an ellipsis from this down, last first.
const ELLIPSIS: usize = b'A' as usize - 1;

/// The labels that a term of an equation spells, if its ellipsis stands for this many axes.
fn labels(term: &str, ellipsis: usize) -> Result<Vec<usize>> {
    let (before, after, ellipsis) = match term.split_once("...") {
        Some((before, after)) => (before, after, ellipsis),
        None => (term, "", 0),
    };
    let is_letters = |text: &str| text.bytes().all(|it| it.is_ascii_alphabetic());
    ensure!(
        is_letters(before) && is_letters(after) && ellipsis <= ELLIPSIS,
        "{term:?} is not a term"
    );
    let labels = before
        .bytes()
        .map(usize::from)
        .chain(ELLIPSIS - ellipsis..ELLIPSIS);
    Ok(labels.chain(after.bytes().map(usize::from)).collect())
}

impl Term {
    /// Takes the diagonal of axes that have the same label.
    fn new(x: &Array, labels: &[usize]) -> Result<Self> {
        ensure!(
            labels.len() == x.shape().len(),
            "its equation does not suit {x:?}"
        );
        let (mut distinct, mut shape, mut strides) = (Vec::new(), Vec::new(), Vec::new());
        for ((label, &size), stride) in labels.iter().zip(x.shape()).zip(shape::strides(x.shape()))
        {
            if let Some(at) = distinct.iter().position(|it| it == label) {
                ensure!(shape[at] == size, "{x:?} has no such diagonal");
                strides[at] += stride;
            } else {
                distinct.push(*label);
                shape.push(size);
                strides.push(stride);
            }
        }
        Ok(Self(copy::strided(x, &shape, &strides, 0)?, distinct))
    }

    fn size(&self, label: usize) -> usize {
        let axis = self.1.iter().position(|&it| it == label);
        axis.map_or(1, |axis| self.0.shape()[axis])
    }

    /// The array with these labels in order, summed over any others. One that it lacks has size 1.
    fn arranged(&self, wanted: &[usize]) -> Result<Array> {
        let (Self(x, own), element) = (self, self.0.element_type());
        let summed = Vec::from_iter((0..own.len()).filter(|&axis| !wanted.contains(&own[axis])));
        let x = match summed.is_empty() {
            true => x.clone(),
            false => {
                widened!(element, W => reduce(element, x, &summed, &|it: &[W]| it.iter().sum()))?
            }
        };
        let mut order = Vec::from_iter(0..own.len());
        order.sort_by_key(|&axis| wanted.iter().position(|&it| it == own[axis]));
        copy::transpose(&x, &order)?
            .reshape(&Vec::from_iter(wanted.iter().map(|&it| self.size(it))))
    }

    /// Multiplies two terms as batches of matrices, and sums over the labels that are not `kept`.
    fn contract(&self, other: &Self, kept: &[usize]) -> Result<Self> {
        let [mut batch, mut rows, mut depth, mut columns] = [const { Vec::new() }; 4];
        for label in (0..=b'z'.into()).filter(|it| self.1.contains(it) || other.1.contains(it)) {
            match (kept.contains(&label), self.size(label), other.size(label)) {
                (true, _, 1) => rows.push(label),
                (true, 1, _) => columns.push(label),
                (false, _, 1) | (false, 1, _) => {}
                (true, a, b) if a == b => batch.push(label),
                (false, a, b) if a == b => depth.push(label),
                (_, a, b) => return Err(invalid(format_args!("one label has sizes {a} and {b}"))),
            }
        }
        let sizes =
            |term: &Self, labels: &[usize]| Vec::from_iter(labels.iter().map(|&it| term.size(it)));
        let matrices = |term: &Self, groups: [&[usize]; 3]| {
            let shape = groups.map(|group| product(&sizes(term, group)));
            term.arranged(&groups.concat())?.reshape(&shape)
        };
        let a = matrices(self, [&batch, &rows, &depth])?;
        let b = matrices(other, [&batch, &depth, &columns])?;
        let y = match depth.is_empty() {
            true => combine(a.element_type(), &a, Fold::Mul, &b)?,
            false => matmul(&a, &b)?,
        };
        let shape = [
            sizes(self, &batch),
            sizes(self, &rows),
            sizes(other, &columns),
        ]
        .concat();
        Ok(Self(y.reshape(&shape)?, [batch, rows, columns].concat()))
    }
}

fn einsum(call: Call) -> Result<Array> {
    let equation = call
        .node
        .text("equation")?
        .ok_or_else(|| missing("equation"))?
        .replace(' ', "");
    let (left, right) = equation.split_once("->").unzip();
    let spelt = Vec::from_iter(left.unwrap_or(&equation).split(','));
    ensure!(
        spelt.len() == call.inputs.len(),
        "{equation:?} has another number of inputs"
    );
    let (mut terms, mut all) = (Vec::new(), Vec::new());
    for (at, text) in spelt.into_iter().enumerate() {
        let labels = labels(text, (call.shape(at)?.len() + 3).saturating_sub(text.len()))?;
        terms.push(Term::new(call.like(at, 0)?, &labels)?);
        all.extend(labels);
    }
    let uses = |labels: &[usize], label| labels.iter().filter(|&&it| it == label).count();
    let first = all.iter().copied().fold(ELLIPSIS, usize::min);
    let output = match right {
        Some(text) => labels(text, ELLIPSIS - first)?,
        None => (first..=b'z'.into())
            .filter(|&it| it < ELLIPSIS || uses(&all, it) == 1)
            .collect(),
    };
    let is_valid = |&label: &usize| all.contains(&label) && uses(&output, label) == 1;
    ensure!(
        output.iter().all(is_valid),
        "{equation:?} has no valid output"
    );
    let mut result = terms.remove(0);
    for (at, term) in terms.iter().enumerate() {
        let later = terms[at + 1..].iter().flat_map(|term| &term.1);
        result = result.contract(term, &Vec::from_iter(later.chain(&output).copied()))?;
    }
    result.arranged(&output)
}
