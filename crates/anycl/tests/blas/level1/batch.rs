//! axpy on batches.

use anycl::{Engine, Field, VectorLayout};
use fastrand::Rng;

use crate::common::{self, Guarded, Vector, Wide, bound, factor, narrow};

pub fn check<T: Field>(engine: &Engine, lengths: &[usize]) {
    let rng = &mut Rng::with_seed(2);
    for &len in lengths.iter().filter(|&&len| len < 5000) {
        batch::<T>(engine, rng, [Vector::dense(len); 2], 3);
        let places = [(); 2].map(|()| Vector::random(rng, len));
        batch::<T>(engine, rng, places, len % 3);
    }
    // More items than a page of their table holds.
    let count = if lengths.len() > super::SHORT.len() {
        300
    } else {
        70
    };
    batch::<T>(engine, rng, [Vector::dense(3); 2], count);
}

/// The second item's alpha is 0, and its x is NaN.
pub fn batch<T: Field>(engine: &Engine, rng: &mut Rng, [p, q]: [Vector; 2], count: usize) {
    let mut offsets = |place: Vector| {
        let apart = (place.len * place.step.unsigned_abs()).next_multiple_of(8) + 8;
        let mut all = Vec::from_iter((0..count).map(|item| item * apart + item / 2 % 2));
        rng.shuffle(&mut all);
        all
    };
    let (of_x, of_y) = (offsets(p), offsets(q));
    let mut alphas = Vec::from_iter((0..count).map(|_| factor::<T>(rng).0));
    alphas
        .iter_mut()
        .skip(1)
        .take(1)
        .for_each(|alpha| *alpha = narrow(Wide::ZERO));
    let elements = || (0..count).flat_map(|item| (0..p.len).map(move |at| (item, at)));
    let x = elements().map(|(item, at)| {
        let value = if item == 1 {
            f64::NAN.into()
        } else {
            common::random::<T>(rng)
        };
        (of_x[item] + p.index(at), value)
    });
    let x = Guarded::<T>::new(engine, x);
    let mut y = Guarded::<T>::random(
        engine,
        rng,
        elements().map(|(item, at)| of_y[item] + q.index(at)),
    );

    (engine.axpy_batched(
        &alphas,
        (&x.buffer, p.layout(), &of_x),
        (&mut y.buffer, q.layout(), &of_y),
    ))
    .unwrap();
    let expected = elements().filter(|&(item, _)| item != 1).map(|(item, at)| {
        let (index, alpha) = (of_y[item] + q.index(at), common::widen(alphas[item]));
        let (term, old) = (alpha * x.at(of_x[item] + p.index(at)), y.at(index));
        (
            index,
            term + old,
            bound::<T>(2, term.l1_norm() + old.l1_norm()),
        )
    });
    y.check(("axpy_batched", p, q, count), expected);
}

#[test]
fn a_batch_may_outgrow_one_launch() {
    common::on_pocl(|engine| {
        batch::<f32>(
            engine,
            &mut Rng::with_seed(3),
            [Vector::dense(2); 2],
            17_000,
        )
    });
}

#[test]
fn outputs_may_interleave_but_not_overlap() {
    let engine = common::native();
    let (x, mut y) = (
        engine.upload(&[1.0f32; 3]).unwrap(),
        engine.buffer::<f32>(12).unwrap(),
    );
    let three = VectorLayout::new(3);
    let mut call = |step, offsets: &[usize]| {
        let (of_x, of_y) = (
            (&x, three, &[0; 3][..]),
            (&mut y, three.step(step), offsets),
        );
        (engine.axpy_batched(&[1.0, 2.0, 3.0], of_x, of_y)).map_err(|error| error.to_string())
    };
    for (step, offsets, cause) in [
        (1, &[0, 3, 5][..], "offsets 3 and 5 overlap"),
        (-2, &[4, 1, 0], "offsets 0 and 4 overlap"),
        (1, &[6, 0, 6], "offsets 6 and 6 overlap"),
        (0, &[0, 1, 2], "cannot be an output"),
        (1, &[0, 10, 3], "needs 13 elements"),
        (1, &[0, usize::MAX, 3], "too large"),
        (1, &[0, 3], "3 alphas, but y has 2 offsets"),
    ] {
        let error = call(step, offsets).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
    call(2, &[6, 1, 0]).unwrap();
    let expected = [3.0, 2.0, 3.0, 2.0, 3.0, 2.0, 1.0, 0.0, 1.0, 0.0, 1.0, 0.0];
    assert_eq!(y.to_vec().unwrap(), expected);
}
