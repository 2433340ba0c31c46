//! The cases of level 2.

use anycl::Diagonal::NonUnit;
use anycl::Triangle::Lower;
use anycl::{BandLayout, Field};

use super::check::{Number, total};
use super::half::Half::{Band, Dense, Packed};
use super::half::{band, packed, reach, square};
use super::table::{Routine, real_factor};
use crate::peers::{ByValue, Code};

pub fn routines<T: Field>() -> Vec<Routine<T>> {
    let mut all = routines! {
        |engine, n, alpha, beta, real, index|
        gemv: Matrix, All, n * n + 3.0 * n, [a(n * n), x(n), y(n)],
            ours: engine.gemv(alpha, a.view(square(n))?, x.as_vector(), beta, y.as_vector_mut()),
            clblast: "?gemv"(Code::ROW_MAJOR, Code::NO, n, n, alpha, a, 0, n, x, 0, 1, beta, y, 0, 1),
            check i in n => (y.now(i), alpha * total(0..n, |j| a.at(i * n + j) * x.at(j)) + beta * y.at(i));
        gemv_t: Matrix, All, n * n + 3.0 * n, [a(n * n), x(n), y(n)],
            ours: engine.gemv(alpha, a.view(square(n).t())?, x.as_vector(), beta, y.as_vector_mut()),
            clblast: "?gemv"(Code::ROW_MAJOR, Code::YES, n, n, alpha, a, 0, n, x, 0, 1, beta, y, 0, 1),
            check i in n => (y.now(i), alpha * total(0..n, |j| a.at(j * n + i) * x.at(j)) + beta * y.at(i));
        gbmv: Matrix, All, 2.0 * Band(n as usize).elements() + 2.0 * n, [a(n * (2 * reach(n) + 1)), x(n), y(n)],
            ours: engine.gemv(alpha, a.band(BandLayout::row_major(n, n, reach(n), reach(n)))?, x.as_vector(), beta, y.as_vector_mut()),
            clblast: "?gbmv"(Code::ROW_MAJOR, Code::NO, n, n, reach(n), reach(n), alpha, a, 0, 2 * reach(n) + 1, x, 0, 1, beta, y, 0, 1),
            check i in n => (y.now(i), beta * y.at(i) + alpha
                * total(i.saturating_sub(reach(n))..n.min(i + reach(n) + 1), |j| a.at((2 * i + 1) * reach(n) + j) * x.at(j)));
        ger: Matrix, Real, 2.0 * n * n, [a(n * n), x(n), y(n)],
            ours: engine.ger(alpha, x.as_vector(), y.as_vector(), a.view_mut(square(n))?),
            clblast: "?ger"(Code::ROW_MAJOR, n, n, alpha, x, 0, 1, y, 0, 1, a, 0, n),
            check i in n * n => (a.now(i), alpha * x.at(i / n) * y.at(i % n) + a.at(i));
        geru: Matrix, Complex, 2.0 * n * n, [a(n * n), x(n), y(n)],
            ours: engine.ger(alpha, x.as_vector(), y.as_vector(), a.view_mut(square(n))?),
            clblast: "?geru"(Code::ROW_MAJOR, n, n, alpha, x, 0, 1, y, 0, 1, a, 0, n),
            check i in n * n => (a.now(i), alpha * x.at(i / n) * y.at(i % n) + a.at(i));
        gerc: Matrix, Complex, 2.0 * n * n, [a(n * n), x(n), y(n)],
            ours: engine.ger(alpha, x.as_vector(), y.as_vector().conj(), a.view_mut(square(n))?),
            clblast: "?gerc"(Code::ROW_MAJOR, n, n, alpha, x, 0, 1, y, 0, 1, a, 0, n),
            check i in n * n => (a.now(i), alpha * x.at(i / n) * y.at(i % n).conj() + a.at(i));
    };
    // Each family has a row for every storage, given with its view and CLBlast's arguments for it.
    macro_rules! mirrored {
        (|$n:ident, $a:ident| $($name:ident $symbol:literal, $types:ident, $method:ident, $half:ident, $view:expr, [$($k:expr)?], [$($leading:expr)?];)*) => {
            all.extend(routines! {
                |engine, $n, alpha, beta, real, index|
                $($name: Matrix, $types, $half($n as usize).elements() + 3.0 * $n, [$a($half($n).room()), x($n), y($n)],
                    ours: engine.$method(Lower, alpha, $view?, x.as_vector(), beta, y.as_vector_mut()),
                    clblast: $symbol(Code::ROW_MAJOR, Code::LOWER, $n, $($k,)? alpha, $a, 0, $($leading,)? x, 0, 1, beta, y, 0, 1),
                    check i in $n => (y.now(i), alpha * $half($n).mirrored(true, $a, i, |j| x.at(j)) + beta * y.at(i));)*
            })
        };
    }
    mirrored! {
        |n, a|
        symv "?symv", Real, symv, Dense, a.view(square(n)), [], [n];
        sbmv "?sbmv", Real, symv, Band, a.band(band(n)), [reach(n)], [reach(n) + 1];
        spmv "?spmv", Real, symv, Packed, a.packed(packed(n)), [], [];
        hemv "?hemv", Complex, hemv, Dense, a.view(square(n)), [], [n];
        hbmv "?hbmv", Complex, hemv, Band, a.band(band(n)), [reach(n)], [reach(n) + 1];
        hpmv "?hpmv", Complex, hemv, Packed, a.packed(packed(n)), [], [];
    }
    macro_rules! triangular {
        (|$n:ident, $a:ident| $($name:ident $symbol:literal, $solve:ident $($solver:literal)?, $half:ident, $view:expr, [$($k:expr)?], [$($leading:expr)?];)*) => {
            all.extend(routines! {
                |engine, $n, alpha, beta, real, index|
                $($name: Matrix, All, $half($n as usize).elements() + 2.0 * $n, [$a($half($n).room()).triangle($half($n)), x($n)],
                    ours: engine.trmv(Lower, NonUnit, $view?, x.as_vector_mut()),
                    clblast: $symbol(Code::ROW_MAJOR, Code::LOWER, Code::NO, Code::STORED, $n, $($k,)? $a, 0, $($leading,)? x, 0, 1),
                    check i in $n => (x.now(i), $half($n).row($a, i, |j| x.at(j)));
                $solve: Matrix, All, $half($n as usize).elements() + 2.0 * $n, [$a($half($n).room()).triangle($half($n)), x($n)],
                    ours: engine.trsv(Lower, NonUnit, $view?, x.as_vector_mut()),
                    $(clblast: $solver(Code::ROW_MAJOR, Code::LOWER, Code::NO, Code::STORED, $n, $a, 0, $n, x, 0, 1),)?
                    check i in $n => (x.at(i), $half($n).row($a, i, |j| x.now(j)));)*
            })
        };
    }
    triangular! {
        |n, a|
        trmv "?trmv", trsv "?trsv", Dense, a.view(square(n)), [], [n];
        tbmv "?tbmv", tbsv, Band, a.band(band(n)), [reach(n)], [reach(n) + 1];
        tpmv "?tpmv", tpsv, Packed, a.packed(packed(n)), [], [];
    }
    macro_rules! updates {
        (|$n:ident, $a:ident| $($name:ident $symbol:literal, $twice:ident $symbol2:literal, $types:ident, $half:ident, $view:expr, [$($leading:expr)?];)*) => {
            all.extend(routines! {
                |engine, $n, alpha, beta, real, index|
                $($name: Matrix, $types, 2.0 * $half($n as usize).elements(), [$a($half($n).room()), x($n)],
                    ours: engine.her(Lower, real_factor(0.5), x.as_vector(), $view?),
                    clblast: $symbol(Code::ROW_MAJOR, Code::LOWER, $n, ByValue(real_factor::<T::Magnitude>(0.5)), x, 0, 1, $a, 0 $(, $leading)?),
                    check at in $n * $n => $half($n).updated(true, (Number::from(1.0), $a), at, |i, j| x.at(i) * x.at(j).conj() * 0.5);
                $twice: Matrix, $types, 2.0 * $half($n as usize).elements(), [$a($half($n).room()), x($n), y($n)],
                    ours: engine.her2(Lower, alpha, x.as_vector(), y.as_vector(), $view?),
                    clblast: $symbol2(Code::ROW_MAJOR, Code::LOWER, $n, alpha, x, 0, 1, y, 0, 1, $a, 0 $(, $leading)?),
                    check at in $n * $n => $half($n).updated(true, (Number::from(1.0), $a), at,
                        |i, j| alpha * x.at(i) * y.at(j).conj() + (alpha * x.at(j)).conj() * y.at(i));)*
            })
        };
    }
    // For a real type, a Hermitian update is the symmetric one.
    updates! {
        |n, a|
        syr "?syr", syr2 "?syr2", Real, Dense, a.view_mut(square(n)), [n];
        spr "?spr", spr2 "?spr2", Real, Packed, a.packed_mut(packed(n)), [];
        her "?her", her2 "?her2", Complex, Dense, a.view_mut(square(n)), [n];
        hpr "?hpr", hpr2 "?hpr2", Complex, Packed, a.packed_mut(packed(n)), [];
    }
    all
}
