//! The edges that reference BLAS defines, and numbers that are hard to get right.

use anycl::{Diagonal, Engine, Field, Side, Triangle, bf16, f16};
use fastrand::Rng;

use super::case::{Case, ONE, Routine, Routine::*, ZERO};
use crate::common::{Guarded, Wide, is_complex, random, rounded, widen};

/// With alpha or K of 0, the inputs are NaN. With beta of 1 as well, nothing may change.
pub fn zeros<T: Field>(engine: &Engine) {
    let rng = &mut Rng::with_seed(4);
    for routine in Routine::ALL {
        for beta in [ZERO, ONE, Wide::from(-0.5)] {
            let case = Case::new::<T>(rng, routine, [35, 3, 2], 1);
            Case {
                alpha: ZERO,
                beta,
                ..case
            }
            .check::<T>(engine, rng);
            let shallow = if routine == Gemm {
                [5, 3, 0]
            } else {
                [5, 0, 0]
            };
            let case = Case::new::<T>(rng, routine, shallow, 1);
            Case { beta, ..case }.check::<T>(engine, rng);
        }
        Case::new::<T>(rng, routine, [0, 4, 2], 1).check::<T>(engine, rng);
    }
}

/// A triangular system from the left, in rows.
fn left<T: Field>(rng: &mut Rng, routine: Routine, triangle: Triangle, [m, n]: [usize; 2]) -> Case {
    let mut cases = std::iter::repeat_with(|| Case::new::<T>(rng, routine, [m, n, 0], 1));
    let case = cases.find(|case| case.side == Side::Left).unwrap();
    Case {
        triangle,
        conj: [false; 2],
        ..case.by_rows()
    }
}

/// An infinity in B spoils only its own column, from its row on.
pub fn infinities<T: Field>(engine: &Engine, m: usize) {
    let rng = &mut Rng::with_seed(5);
    for routine in [Trmm, Trsm] {
        for (triangle, at) in [
            (Triangle::Lower, m - 2),
            (Triangle::Upper, 1),
            (Triangle::Upper, m / 2),
        ] {
            let case = left::<T>(rng, routine, triangle, [m, 40]);
            let [clean, spoilt] = [ONE, Wide::from(f64::INFINITY)].map(|special| {
                let rng = &mut Rng::with_seed(6);
                let mut data = case.data::<T>(engine, |operand, row, col| {
                    let value = case.random::<T>(rng, operand);
                    if (operand, row, col) == (2, at, 3) {
                        special
                    } else {
                        value
                    }
                });
                case.run(engine, &mut data);
                data[2].buffer.to_vec().unwrap()
            });
            for (_, row, col) in case.places[2].elements() {
                let index = case.places[2].index(0, row, col);
                match col == 3 && (row == at || case.has(0, row, at)) {
                    true => assert!(!widen(spoilt[index]).is_finite(), "{case:?} at {row}"),
                    false => assert_eq!(spoilt[index], clean[index], "{case:?} at {row}, {col}"),
                }
            }
        }
    }
}

/// Solves with a matrix whose condition number is 1.5 to the power of its side. Inverting even a
/// small block of it leaves a large residual.
pub fn ill_conditioned<T: Field>(engine: &Engine, m: usize) {
    let rng = &mut Rng::with_seed(7);
    let case = left::<T>(rng, Trsm, Triangle::Lower, [m, 40]);
    let case = Case {
        diagonal: Diagonal::Unit,
        alpha: ONE,
        ..case
    };
    let mut draw = |len, centre: f64| {
        Vec::from_iter((0..len).map(|_| rounded::<T>(random::<T>(rng) / 16.0 + centre)))
    };
    let (a, x) = (draw(m * m, -0.5), draw(m * 40, 0.0));
    let mut data = case.data::<T>(engine, |operand, row, col| match operand {
        0 => a[row * m + col],
        _ => (0..row).fold(x[row * 40 + col], |sum, p| {
            sum + a[row * m + p] * x[p * 40 + col]
        }),
    });
    case.run(engine, &mut data);
    case.verify(&data);
}

/// Quotients that are exact stay so, by divisors whose inverses are inexact, too large or too small.
/// `ends` are the least and the greatest powers of two of the type.
pub fn hard_divisors<T: Field>(engine: &Engine, ends: [f64; 2]) {
    let sizes = [49.0, -3.0, 49.0 * 64.0 * ends[0], 49.0 / 32.0 * ends[1]];
    let ways = [(1.0, 0.0), (0.0, 1.0), (0.5, -0.5), (-0.25, 0.5)];
    let divisor = |row: usize| {
        let (re, im) = ways[if is_complex::<T>() { row / 4 } else { 0 }];
        Wide::new(re, im) * sizes[row % 4]
    };
    let quotient = |col: usize| Wide::from([1.0, -0.75, 0.0][col % 3]);
    let case = left::<T>(&mut Rng::with_seed(9), Trsm, Triangle::Lower, [16, 3]);
    let case = Case {
        diagonal: Diagonal::NonUnit,
        alpha: ONE,
        ..case
    };
    let mut data = case.data::<T>(engine, |_, row, col| divisor(row) * quotient(col));
    let [a, _, b] = &case.places;
    let element = |(_, row, col)| (a.index(0, row, col), divisor(row) * f64::from(row == col));
    data[0] = Guarded::new(engine, a.elements().map(element));
    case.run(engine, &mut data);
    let exact = |(_, row, col)| (b.index(0, row, col), quotient(col), 0.0);
    data[2].check(case, b.elements().map(exact));
}

/// Sums of 4096 ones, which `f16` itself cannot count past 2048.
pub fn long_sums(engine: &Engine) {
    for (routine, sum) in [(Syrk, 4096.0), (Syr2k, 8192.0)] {
        let case = Case::new::<f16>(&mut Rng::with_seed(8), routine, [40, 4096, 0], 1).by_rows();
        let case = Case {
            alpha: ONE,
            beta: ZERO,
            ..case
        };
        let mut data = case.data::<f16>(engine, |_, _, _| ONE);
        case.run(engine, &mut data);
        let half = case.places[2]
            .elements()
            .filter(|&(_, row, col)| case.has(2, row, col));
        data[2].check(
            case,
            half.map(|(_, row, col)| (case.places[2].index(0, row, col), sum.into(), 0.0)),
        );
    }
}

/// Integers whose partial sums `bf16` cannot hold.
pub fn rounded_once(engine: &Engine) {
    const SIZES: [usize; 2] = [300, 40];
    let rng = &mut Rng::with_seed(9);
    let exact = |case| Case {
        alpha: ONE,
        beta: -ONE,
        integers: true,
        ..case
    };
    for routine in [Symm, Syrk, Syr2k] {
        let sizes = if routine == Symm {
            [130, 40, 0]
        } else {
            [40, 130, 0]
        };
        exact(Case::new::<bf16>(rng, routine, sizes, 1).by_rows()).check::<bf16>(engine, rng);
    }
    exact(left::<bf16>(rng, Trmm, Triangle::Upper, SIZES)).check::<bf16>(engine, rng);

    // Each element of B is chosen to be a `bf16` that leaves a small integer in the solution.
    let [m, n] = SIZES;
    let case = exact(left::<bf16>(rng, Trsm, Triangle::Lower, SIZES));
    let case = Case {
        diagonal: Diagonal::Unit,
        ..case
    };
    let a = Vec::from_iter((0..m * m).map(|_| f64::from(rng.i8(-4..=4))));
    let (mut b, mut x) = (vec![0.0; m * n], vec![0.0; m * n]);
    for at in 0..m * n {
        let sum: f64 = (0..at / n)
            .map(|p| a[at / n * m + p] * x[p * n + at % n])
            .sum();
        b[at] = rounded::<bf16>((sum + f64::from(rng.i8(-8..=8))).into()).re;
        x[at] = b[at] - sum;
    }
    let mut data: [Guarded<bf16>; 3] = case.data(engine, |operand, row, col| match operand {
        0 => a[row * m + col].into(),
        _ => b[row * n + col].into(),
    });
    case.run(engine, &mut data);
    let place = case.places[2];
    data[2].check(
        case,
        place
            .elements()
            .map(|(_, row, col)| (place.index(0, row, col), x[row * n + col].into(), 0.0)),
    );
}
