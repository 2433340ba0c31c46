//! Copies of matrices, which may transpose, conjugate and scale.

use anycl::{Engine, Field, Layout};
use fastrand::Rng;

use crate::common::{self, Guarded, Placement, Wide, bound, factor, layout, narrow, place};

pub fn check<T: Field>(engine: &Engine, large: bool) {
    let rng = &mut Rng::with_seed(6);
    let shapes = [
        [0, 3],
        [1, 9],
        [9, 1],
        [65, 34],
        [64, 128],
        [17, 4100],
        [530, 47],
    ];
    for &[rows, cols] in &shapes[..if large { shapes.len() } else { 4 }] {
        for transposed in [false, true] {
            let count = rng.usize(1..3);
            let (sources, to) = (rng.usize(1..=count), place(rng, rows, cols, count));
            let from = std::iter::repeat_with(|| place(rng, rows, cols, sources))
                .find(|from| (from.col_major != to.col_major) == transposed);
            copies::<T>(engine, rng, from.unwrap(), to);
        }
    }
}

pub fn copies<T: Field>(engine: &Engine, rng: &mut Rng, from: Placement, to: Placement) {
    let places = |of: Placement| {
        of.elements()
            .map(move |(item, row, col)| of.index(item, row, col))
    };
    let (a, nans) = (
        Guarded::<T>::random(engine, rng, places(from)),
        Guarded::<T>::unread(engine, places(from)),
    );
    for (alpha, a) in [
        (Wide::ONE, &a),
        (factor::<T>(rng).1, &a),
        (Wide::ZERO, &nans),
    ] {
        let (mut b, conj) = (Guarded::<T>::unread(engine, places(to)), rng.bool());
        let source = a.buffer.view(layout(&from)).unwrap();
        let source = if conj { source.conj() } else { source };
        let target = b.buffer.view_mut(layout(&to)).unwrap();
        match alpha {
            Wide::ONE => engine.transpose(source.t(), target),
            _ => engine.omatcopy(narrow(alpha), source, target),
        }
        .unwrap();
        let expected = to.elements().map(|(item, row, col)| {
            let value = a.at(from.index(item, row, col));
            let value = if conj { value.conj() } else { value };
            let (value, bound) = match alpha {
                Wide::ZERO => (alpha, 0.0),
                Wide::ONE => (value, 0.0),
                _ => (alpha * value, bound::<T>(1, (alpha * value).l1_norm())),
            };
            (to.index(item, row, col), value, bound)
        });
        b.check((alpha, conj, from, to), expected);
    }
}

/// Such outputs are stored past the caches, where their lines are aligned.
#[test]
fn copies_larger_than_the_caches_are_right() {
    // A global cache of 1 MiB.
    anycl_testkit::Faulty::new()
        .device_u64(0x101E, 1 << 20)
        .run(|| {
            let engine = Engine::best().unwrap();
            let (rows, cols) = (1100, 1040);
            let values = Vec::from_iter((0..rows * cols).map(|at| at as f32));
            let a = engine.matrix(rows, cols, &values).unwrap();
            for (offset, leading) in [(0, 1104), (0, 1101), (3, 1104)] {
                let mut b = engine.buffer::<f32>(offset + leading * rows).unwrap();
                let dense = Layout::row_major(rows, cols).offset(offset);
                let turned = Layout::col_major(rows, cols)
                    .offset(offset)
                    .leading(leading);
                for (to, [down, across]) in [
                    (dense, [cols, 1]),
                    (dense.leading(leading), [leading, 1]),
                    (turned, [1, leading]),
                ] {
                    engine.copy(a.view(), b.view_mut(to).unwrap()).unwrap();
                    let b = b.map().unwrap();
                    let is_there =
                        |at: usize| b[offset + at / cols * down + at % cols * across] == values[at];
                    assert!((0..rows * cols).all(is_there), "{to}");
                }
            }
        });
}

#[test]
fn a_matrix_of_another_shape_is_refused() {
    let engine = common::native();
    let (a, mut b) = (
        engine.zeros::<f32>(2, 3).unwrap(),
        engine.zeros(3, 2).unwrap(),
    );
    let error = engine.omatcopy(2.0, a.view(), b.view_mut()).unwrap_err();
    assert_eq!(
        error.to_string(),
        "cannot copy a row-major 2x3 matrix to a row-major 3x2 matrix"
    );
}
