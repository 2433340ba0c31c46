use anycl::{Element, ElementType, F32Mode, bf16, f16};

use super::*;
use crate::{Data, Shape, Transposes};

const SMALL: Shape = Shape::new(9, 7, 300);
/// Just too large to be recomputed whole.
const LARGE: Shape = Shape::new(420, 330, 6);

struct Product<T> {
    shape: Shape,
    transposes: Transposes,
    a: Vec<T>,
    b: Vec<T>,
}

impl<T: Element> Product<T> {
    fn random(shape: Shape, transposes: &str) -> Self {
        let draw = |len, seed| {
            let mut values = vec![T::from_f64(0.0); len];
            Data::Uniform.fill(&mut values, seed);
            values
        };
        Self {
            shape,
            transposes: transposes.parse().unwrap(),
            a: draw(shape.m * shape.k, 1),
            b: draw(shape.k * shape.n, 2),
        }
    }

    /// The plain triple loop, with f32 sums.
    fn result(&self, alpha: f32) -> Vec<T> {
        let Shape { m, n, k } = self.shape;
        let term = |i: usize, j: usize, p: usize| {
            let a = self.a[if self.transposes.a {
                p * m + i
            } else {
                i * k + p
            }];
            let b = self.b[if self.transposes.b {
                j * k + p
            } else {
                p * n + j
            }];
            a.to_f64() as f32 * b.to_f64() as f32
        };
        (0..m * n)
            .map(|index| (0..k).map(|p| term(index / n, index % n, p)).sum::<f32>())
            .map(|sum| T::from_f64((alpha * sum).into()))
            .collect()
    }

    fn reference(&self, alpha: f64) -> Reference<'_, T> {
        let Shape { m, n, k } = self.shape;
        let a = HostMatrix::new(&self.a, m, k, self.transposes.a);
        let b = HostMatrix::new(&self.b, k, n, self.transposes.b);
        Reference::new(a, b, alpha)
    }
}

fn wrong_at<T: Element>(reference: &Reference<'_, T>, c: &[T]) -> Option<usize> {
    let verdict = reference.verify(c, Arithmetic::new(T::TYPE, T::TYPE, F32Mode::Exact));
    let n = reference.b.cols;
    verdict.mismatch.map(|wrong| wrong.row * n + wrong.col)
}

/// An element that only the projections look at, if there are any.
fn hidden<T: Element>(reference: &Reference<'_, T>) -> usize {
    let (row, n) = (reference.a.rows / 2, reference.b.cols);
    let sampled = |col| {
        reference
            .sample
            .iter()
            .any(|d| (d.row, d.col) == (row, col))
    };
    let col = (0..n).find(|&col| !sampled(col));
    assert_eq!(col.is_some(), reference.projection.is_some());
    row * n + col.unwrap_or(1)
}

fn finds_one_wrong_element<T: Element>(shape: Shape, transposes: &str, error: f64) {
    let product = Product::<T>::random(shape, transposes);
    let reference = product.reference(-1.5);
    assert_eq!(reference.projection.is_some(), shape == LARGE);
    let right = product.result(-1.5);
    assert_eq!(wrong_at(&reference, &right), None);
    for index in [hidden(&reference), right.len() - 1] {
        for error in [error, f64::NAN, f64::INFINITY] {
            let mut c = right.clone();
            c[index] = T::from_f64(c[index].to_f64() + error);
            assert_eq!(wrong_at(&reference, &c), Some(index), "{error}");
        }
    }
}

#[test]
fn one_wrong_element_of_a_small_product_is_found() {
    finds_one_wrong_element::<f32>(SMALL, "nt", 0.01);
    finds_one_wrong_element::<f16>(SMALL, "tn", 0.05);
}

#[test]
fn one_wrong_element_of_a_large_product_is_found() {
    finds_one_wrong_element::<f32>(LARGE, "nn", 1e-4);
    finds_one_wrong_element::<bf16>(LARGE, "tt", 0.25);
}

#[test]
fn a_wrong_element_in_a_tiny_row_is_found() {
    let mut product = Product::<f32>::random(LARGE, "nn");
    let row = &mut product.a[LARGE.m / 2 * LARGE.k..][..LARGE.k];
    row.iter_mut().for_each(|value| *value *= 1e-12);
    let reference = product.reference(1.0);
    let mut c = product.result(1.0);
    c[hidden(&reference)] = 0.0;
    assert_eq!(wrong_at(&reference, &c), Some(hidden(&reference)));
}

#[test]
fn nan_operands_excuse_their_own_lines_and_no_others() {
    for shape in [SMALL, LARGE] {
        let mut product = Product::<f32>::random(shape, "nn");
        product.a[shape.k] = f32::NAN;
        product.b[shape.n - 2] = f32::INFINITY;
        let reference = product.reference(1.0);
        let right = product.result(1.0);
        assert_eq!(wrong_at(&reference, &right), None);
        for index in [hidden(&reference), shape.n + 3] {
            let mut c = right.clone();
            c[index] = 77.0;
            assert_eq!(wrong_at(&reference, &c), Some(index));
        }
        let zeros = vec![0.0; right.len()];
        assert_eq!(wrong_at(&product.reference(0.0), &zeros), None);
    }
}

/// The message for a row times a column that came out as `found`, or `None` if that passes.
fn fault<T: Element>(row: &[f64], col: &[f64], alpha: f64, found: f64) -> Option<String> {
    let [a, b] = [row, col].map(|line| Vec::from_iter(line.iter().map(|&x| T::from_f64(x))));
    let a = HostMatrix::new(&a, 1, row.len(), false);
    let reference = Reference::new(a, HostMatrix::new(&b, col.len(), 1, false), alpha);
    let arithmetic = Arithmetic::new(T::TYPE, T::TYPE, F32Mode::Exact);
    let verdict = reference.verify(&[T::from_f64(found)], arithmetic);
    verdict.mismatch.map(|mismatch| mismatch.to_string())
}

#[test]
fn a_long_sum_is_held_to_the_error_of_summing_in_blocks() {
    // Without blocks, the worst case for this many terms would be 6%.
    let (ones, sum) = (vec![1.0; 1 << 20], f64::from(1 << 20));
    assert_eq!(fault::<f32>(&ones, &ones, 1.0, sum * 1.0019), None);
    assert!(fault::<f32>(&ones, &ones, 1.0, sum * 1.002).is_some());
    // Here even the worst case for blocks is as large as the sum.
    let signs =
        Vec::from_iter((0..1 << 20).map(|at| if at < 1000 || at % 2 == 0 { 1.0 } else { -1.0 }));
    assert_eq!(fault::<f32>(&ones, &signs, 1.0, 1001.0), None);
    assert!(fault::<f32>(&ones, &signs, 1.0, 900.0).is_some());
}

#[test]
fn a_sum_that_stalled_at_two_to_the_24_is_wrong() {
    let ones = vec![1f32; 30_000_000];
    let row = HostMatrix::new(&ones, 1, ones.len(), false);
    let reference = Reference::new(row, row.t(), 1.0);
    assert_eq!(wrong_at(&reference, &[3e7]), None);
    assert_eq!(wrong_at(&reference, &[16_777_216.0]), Some(0));
}

#[test]
fn terms_that_cancel_may_leave_a_rounding_error() {
    assert_eq!(fault::<f32>(&[1e8, 1.0, -1e8], &[1.0; 3], 1.0, 0.0), None);
}

#[test]
fn leaving_the_range_of_a_type_fails_with_the_cause() {
    const INF: f64 = f64::INFINITY;
    for (found, cause) in [
        (
            fault::<f16>(&[300.0], &[300.0], 1.0, INF),
            "9.0000e4, which is too large for f16",
        ),
        (
            fault::<f16>(&[1e-4], &[1e-4], 1.0, 0.0),
            "too small for f16",
        ),
        (
            fault::<f32>(&[1e-25], &[1e-25], 1.0, 0.0),
            "too small for f32",
        ),
        (
            fault::<f32>(&[1e-25], &[1e-25], 1e30, 0.0),
            "its terms underflowed f32",
        ),
        (
            fault::<f32>(&[1e25], &[1e25], 1e-30, INF),
            "a partial sum overflowed f32",
        ),
        (
            fault::<f32>(&[3e38; 3], &[1.0, 1.0, -1.0], 1.0, INF),
            "a partial sum overflowed f32",
        ),
        (
            fault::<f64>(&[1e-200], &[1e-200], 1e300, 0.0),
            "its terms underflowed f64",
        ),
        (
            fault::<f64>(&[1e200], &[1e200], 1e-300, INF),
            "a partial sum overflowed f64",
        ),
        (
            fault::<f64>(&[1e200; 2], &[1e200, -1e200], 1.0, f64::NAN),
            "a partial sum overflowed f64",
        ),
        (
            fault::<f64>(&[1e200], &[1e200], 1.0, INF),
            "a number, which is too large for f64",
        ),
    ] {
        assert!(
            found.as_ref().is_some_and(|text| text.ends_with(cause)),
            "{found:?}: {cause}"
        );
    }
    assert_eq!(fault::<f64>(&[1e200], &[1e200], 1e-300, 1e100), None);
}

#[test]
fn tf32_accuracy_passes_only_in_tf32_mode() {
    let exact = Product::<f32>::random(Shape::cube(16), "nn");
    let mut shortened = Product::<f32>::random(exact.shape, "nn");
    for value in shortened.a.iter_mut().chain(&mut shortened.b) {
        *value = f32::from_bits(value.to_bits() & !0x1fff);
    }
    let verdict = |mode| {
        let arithmetic = Arithmetic::new(ElementType::F32, ElementType::F32, mode);
        exact
            .reference(1.0)
            .verify(&shortened.result(1.0), arithmetic)
    };
    assert!(verdict(F32Mode::Exact).mismatch.is_some());
    assert!(verdict(F32Mode::SplitTf32).mismatch.is_some());
    assert!(verdict(F32Mode::Tf32).mismatch.is_none());
    assert!((2e-4..2e-3).contains(&verdict(F32Mode::Tf32).relative_error));
}
