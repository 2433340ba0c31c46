//! Routines that reduce vectors to one number.

use anycl::{Element, ElementType, Engine, Field, Primitive, Result, ScalarMut, VectorView};
use fastrand::Rng;

use super::{Operand, places};
use crate::common::{Guarded, Vector, Wide, bound, is_complex, rounded};

type Search<T> = fn(&Engine, VectorView<'_, T>, ScalarMut<'_, u32>) -> Result<()>;

pub fn check<T: Field>(engine: &Engine, lengths: &[usize]) {
    let rng = &mut Rng::with_seed(4);
    for [p, q, _] in places(rng, lengths) {
        sums::<T>(engine, rng, [p, q]);
        searches::<T>(engine, rng, p);
    }
    let repeated = Vector {
        step: 0,
        ..Vector::dense(40)
    };
    sums::<T>(engine, rng, [repeated, Vector::dense(40)]);
    searches::<T>(engine, rng, repeated);
    let longest = *lengths.last().unwrap();
    norms_keep_their_range::<T>(engine, longest);
    nans_and_ties::<T>(engine, longest);
}

/// `call` must write just its scalar, with this value.
#[track_caller]
fn expect<R: Field>(
    engine: &Engine,
    case: impl std::fmt::Debug,
    (value, bound): (Wide, f64),
    call: impl FnOnce(ScalarMut<'_, R>) -> Result<()>,
) {
    let mut result = Guarded::<R>::unread(engine, [3]);
    call(result.buffer.scalar_mut(3).unwrap()).unwrap();
    result.check(case, [(3, value, bound)]);
}

/// The elements are small whole numbers, so that every sum is exact and one lost element shows.
pub fn sums<T: Field>(engine: &Engine, rng: &mut Rng, places: [Vector; 2]) {
    let [x, y] = places.map(|place| {
        let (conj, mut part) = (rng.bool(), || f64::from(rng.i8(-2..=2)));
        let values = std::iter::repeat_with(|| Wide::new(part(), part()));
        Operand::<T> {
            conj,
            ..Operand::new(engine, place, values)
        }
    });
    let total = |term: &dyn Fn(usize) -> Wide| (0..x.place.len).map(term).sum::<Wide>();
    let exact = |value| (rounded::<T>(value), 0.0);
    let forwards = |value| if x.place.step > 0 { value } else { Wide::ZERO };

    let dot = exact(total(&|at| x.at(at) * y.at(at)));
    expect(engine, ("dot", places), dot, |to| {
        engine.dot(x.view(), y.view(), to)
    });
    let sum = exact(forwards(total(&|at| x.at(at))));
    expect(engine, ("sum", places), sum, |to| {
        engine.sum_vector(x.view(), to)
    });
    let asum = exact(forwards(total(&|at| x.at(at).l1_norm().into())));
    expect(engine, ("asum", places), asum, |to| {
        engine.asum(x.view(), to)
    });
    let norm = total(&|at| x.at(at).norm_sqr().into()).re.sqrt();
    let norm = (norm.into(), bound::<T::Magnitude>(4, norm));
    expect(engine, ("nrm2", places), norm, |to| {
        engine.nrm2(x.view(), to)
    });
}

fn norms_keep_their_range<T: Field>(engine: &Engine, len: usize) {
    let sizes: &[f64] = match T::Magnitude::TYPE {
        ElementType::F16 => &[1e-4, 8.0],
        ElementType::F64 => &[1e-305, 1e-170, 1e-121, 1e120, 1e170, 1e303],
        _ => &[1e-36, 1e-22, 1e-15, 3e11, 1e20, 1e34],
    };
    // Sizes of both 3 and 4 times a power of two, some of which lie on both sides of a limit.
    for size in sizes.iter().map(|size| size.log2().round().exp2()) {
        let mut values = vec![0.0; len];
        (values[1], values[len - 1]) = (3.0 * size, -4.0 * size);
        let x = Operand::<T>::of_reals(engine, &values);
        let norm = ((5.0 * size).into(), bound::<T::Magnitude>(4, 5.0 * size));
        expect(engine, ("nrm2", size), norm, |to| engine.nrm2(x.view(), to));
    }
    for (special, size) in [
        (f64::INFINITY, 1.0),
        (f64::NAN, 0.0),
        (f64::NAN, f64::INFINITY),
    ] {
        for len in [3, len] {
            let mut values = vec![size; len];
            values[1] = special;
            let x = Operand::<T>::of_reals(engine, &values);
            expect(engine, ("nrm2", special), (special.into(), 0.0), |to| {
                engine.nrm2(x.view(), to)
            });
        }
    }
}

/// What each search finds, which must be all that it writes.
fn found<T: Field>(engine: &Engine, x: &Operand<T>) -> [usize; 4] {
    let searches: [Search<T>; 4] = [Engine::iamax, Engine::iamin, Engine::imax, Engine::imin];
    searches.map(|search| {
        let mut index = engine.upload(&[77u32; 3]).unwrap();
        search(engine, x.view(), index.scalar_mut(1).unwrap()).unwrap();
        let after = index.to_vec().unwrap();
        assert_eq!([after[0], after[2]], [77; 2]);
        after[1] as usize
    })
}

pub fn searches<T: Field>(engine: &Engine, rng: &mut Rng, place: Vector) {
    let x = Operand::<T>::input(engine, rng, place);
    let size = |at| T::RealFactor::from_f64(x.at(at).l1_norm()).to_f64();
    let signed = |at| {
        if is_complex::<T>() {
            size(at)
        } else {
            x.at(at).re
        }
    };
    let first_greatest = |key: &dyn Fn(usize) -> f64| {
        let len = if place.step > 0 { place.len } else { 0 };
        (0..len).fold(0, |best, at| if key(at) > key(best) { at } else { best })
    };
    let keys: [&dyn Fn(usize) -> f64; 4] = [&size, &|at| -size(at), &signed, &|at| -signed(at)];
    assert_eq!(found(engine, &x), keys.map(first_greatest), "{place:?}");
}

fn nans_and_ties<T: Field>(engine: &Engine, len: usize) {
    let (nan, infinity) = (f64::NAN, f64::INFINITY);
    let mut long = vec![2.0; len];
    (
        long[1],
        long[len / 2],
        long[len - 1],
        long[35],
        long[len - 2],
    ) = (nan, 5.0, 5.0, 1.0, 1.0);
    for (values, [greatest, least]) in [
        (&[1.0, 5.0, 5.0, 2.0][..], [1, 0]),
        (&[nan, 5.0, 1.0], [0, 0]),
        (&[2.0, nan, infinity, 1.0, infinity], [2, 3]),
        (&[infinity; 40], [0, 0]),
        (&long, [len / 2, 35]),
    ] {
        let x = Operand::<T>::of_reals(engine, values);
        assert_eq!(
            found(engine, &x),
            [greatest, least, greatest, least],
            "{:?}",
            &values[..3]
        );
    }
}

#[test]
fn a_long_dot_product_is_accurate_and_always_the_same() {
    let check = |engine: &Engine| {
        let place = Vector::dense(600_000);
        let x = Operand::<f32>::random(engine, &mut Rng::with_seed(5), place);
        let mut results = engine.buffer::<f32>(8).unwrap();
        for at in 0..8 {
            (engine.dot(x.view(), x.view(), results.scalar_mut(at).unwrap())).unwrap();
        }
        let results = results.to_vec().unwrap();
        let exact: f64 = (0..place.len).map(|at| x.at(at).norm_sqr()).sum();
        assert!((f64::from(results[0]) / exact - 1.0).abs() < 1e-6);
        assert_eq!(results, [results[0]; 8]);
    };
    check(&crate::common::native());
    crate::common::on_pocl(check);
}
