//! `gemm_batched`: any offsets, and factors for each item.

use anycl::{Engine, ErrorKind, Field, Layout};
use anycl_testkit::Faulty;
use fastrand::Rng;

use super::case::{ZERO, conj_if, dot};
use crate::common::{
    Guarded, Placement, Wide, bound, factor, layout, narrow, native, place, random,
};

/// `uneven` says which of A, B and C have shuffled offsets, and whether the factors differ.
pub fn check<T: Field>(
    engine: &Engine,
    rng: &mut Rng,
    [count, m, n, k]: [usize; 4],
    uneven: [bool; 4],
    by_rows: bool,
) {
    let places = [[m, k], [k, n], [m, n]].map(|[rows, cols]| {
        let mut places = std::iter::repeat_with(|| place(rng, rows, cols, 1));
        places.find(|place| !(by_rows && place.col_major)).unwrap()
    });
    let offsets = [0, 1, 2].map(|operand| {
        let mut offsets =
            Vec::from_iter((0..count).map(|item| item * (places[operand].stride + 2)));
        if uneven[operand] {
            offsets
                .iter_mut()
                .for_each(|offset| *offset += rng.usize(..3));
            rng.shuffle(&mut offsets);
        }
        offsets
    });
    let mut draw = |_| {
        [(); 2].map(|()| {
            if uneven[3] && rng.u8(..4) == 0 {
                ZERO
            } else {
                factor::<T>(rng).1
            }
        })
    };
    let factors: Vec<[Wide; 2]> = match uneven[3] {
        true => (0..count).map(draw).collect(),
        false => vec![draw(0); count],
    };
    let index = |operand: usize, item: usize, row, col| {
        offsets[operand][item] + places[operand].index(0, row, col)
    };
    let elements = |operand: usize| {
        Placement {
            count,
            ..places[operand]
        }
        .elements()
    };
    let [a, b, mut c] = [0, 1, 2].map(|operand| {
        let values = elements(operand).map(|(item, row, col)| {
            let read = factors[item][operand / 2] != ZERO;
            (
                index(operand, item, row, col),
                if read {
                    random::<T>(rng)
                } else {
                    f64::NAN.into()
                },
            )
        });
        Guarded::<T>::new(engine, values)
    });
    let conj = [rng.bool(), rng.bool()];
    let [alphas, betas] =
        [0, 1].map(|at| Vec::from_iter(factors.iter().map(|both| narrow(both[at]))));
    let [left, right] =
        [(&a, 0), (&b, 1)].map(|(x, at)| (&x.buffer, layout(&places[at]), &offsets[at][..]));
    let output = (&mut c.buffer, layout(&places[2]), &offsets[2][..]);
    (engine.gemm_batched(conj, &alphas, left, right, &betas, output)).unwrap();

    let expected = elements(2).map(|(item, row, col)| {
        let ([alpha, beta], at) = (factors[item], index(2, item, row, col));
        let depth = if alpha == ZERO { 0..0 } else { 0..k };
        let left = depth
            .clone()
            .map(|p| conj_if(conj[0], a.at(index(0, item, row, p))));
        let right = depth.map(|p| conj_if(conj[1], b.at(index(1, item, p, col))));
        let (sum, size) = dot(&Vec::from_iter(left), &Vec::from_iter(right));
        let old = if beta == ZERO { ZERO } else { beta * c.at(at) };
        (
            at,
            alpha * sum + old,
            bound::<T>(k + 1, alpha.norm() * size + old.norm()),
        )
    });
    c.check((count, places, uneven, conj), expected);
}

/// Each size with every offset uneven, and with a random few.
pub fn sweep<T: Field>(engine: &Engine, sizes: &[[usize; 4]], by_rows: bool) {
    let rng = &mut Rng::with_seed(3);
    for &sizes in sizes {
        for uneven in [[true; 4], [(); 4].map(|()| rng.bool())] {
            check::<T>(engine, rng, sizes, uneven, by_rows);
        }
    }
}

#[test]
fn a_batch_takes_few_launches_and_an_even_one_takes_one() {
    let driver = Faulty::new();
    driver.run(|| {
        let (engine, rng) = (Engine::best().unwrap(), &mut Rng::with_seed(1));
        let mut launches = |uneven| {
            // The first call also checks its kernels.
            for _ in 0..2 {
                driver.clear_calls();
                check::<f32>(&engine, rng, [20, 33, 9, 9], uneven, true);
            }
            driver.calls().launches().len()
        };
        assert_eq!(launches([false; 4]), 1);
        // The list, A, B, the products and C.
        assert_eq!(launches([true; 4]), 5);
    });
}

#[test]
fn outputs_may_interleave_but_not_overlap() {
    let engine = native();
    let one = engine.upload(&[1.0f32, 0.0, 0.0, 1.0]).unwrap();
    let (square, tile) = (Layout::row_major(2, 2), Layout::row_major(2, 2).leading(4));
    let run = |offsets: &[usize]| {
        let (mut c, input) = (
            engine.buffer::<f32>(12).unwrap(),
            (&one, square, &[0; 3][..]),
        );
        let output = (&mut c, tile, offsets);
        let result = engine.gemm_batched(
            [false; 2],
            &[1.0, 2.0, 3.0],
            input,
            input,
            &[0.0; 3],
            output,
        );
        (result, c.to_vec().unwrap())
    };
    for offsets in [[0, 2, 0], [2, 0, 1], [0, 2, 4], [6, 0, 3]] {
        let (result, c) = run(&offsets);
        let error = result.unwrap_err();
        assert!(error.to_string().contains("overlap"), "{error}");
        assert_eq!(
            (error.kind(), c),
            (ErrorKind::InvalidArgument, vec![0.0; 12])
        );
    }
    let mut c = engine.buffer::<f32>(8).unwrap();
    let input = (&one, square, &[0; 2][..]);
    (engine.gemm_batched(
        [false; 2],
        &[1.0, 2.0],
        input,
        input,
        &[0.0; 2],
        (&mut c, tile, &[2, 0]),
    ))
    .unwrap();
    assert_eq!(
        c.to_vec().unwrap(),
        [2.0, 0.0, 1.0, 0.0, 0.0, 2.0, 0.0, 1.0]
    );
}

/// Every item spans all the others, and comparing every pair would take hours.
#[test]
fn a_long_batch_may_interleave() {
    const COUNT: usize = 1 << 19;
    let (engine, column) = (native(), Layout::row_major(2, 1));
    let (a, mut c) = (
        engine.upload(&[1.0f32, 2.0]).unwrap(),
        engine.buffer::<f32>(2 * COUNT + 1).unwrap(),
    );
    let (zeros, ones) = (vec![0; COUNT], vec![1.0; COUNT]);
    let (left, right) = (
        (&a, column, &zeros[..]),
        (&a, Layout::row_major(1, 1), &zeros[..]),
    );
    let mut offsets = Vec::from_iter(0..COUNT);
    let mut run = |offsets: &[usize]| {
        let output = (&mut c, column.leading(COUNT), offsets);
        engine.gemm_batched([false; 2], &ones, left, right, &ones, output)
    };
    run(&offsets).unwrap();
    offsets[1] = COUNT;
    let error = run(&offsets).unwrap_err().to_string();
    assert!(error.contains(&format!("0 and {COUNT} overlap")), "{error}");
    assert!(c.to_vec().unwrap() == [ones, vec![2.0; COUNT], vec![0.0]].concat());
}

#[test]
fn bad_lists_are_refused() {
    let engine = native();
    let (a, square) = (
        engine.upload(&[1.0f32; 8]).unwrap(),
        Layout::row_major(2, 2),
    );
    for (layout, offsets, betas, cause) in [
        (square, &[0, 5][..], 2, "needs 9 elements"),
        (square.offset(1), &[0, usize::MAX], 2, "too large"),
        (square, &[0], 2, "2 alphas, but A has 1 offsets"),
        (square, &[0, 0], 3, "2 alphas, but 3 betas"),
        (square.batch(2, 4), &[0, 0], 2, "must be one matrix"),
        (Layout::row_major(2, 3), &[0, 0], 2, "A is 2x3, B is 2x2"),
    ] {
        let mut c = engine.buffer::<f32>(8).unwrap();
        let (left, right) = ((&a, layout, offsets), (&a, square, &[0, 0][..]));
        let output = (&mut c, square, &[0, 4][..]);
        let result = engine.gemm_batched(
            [false; 2],
            &[1.0; 2],
            left,
            right,
            &vec![0.0; betas],
            output,
        );
        let error = result.unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
        assert_eq!(c.to_vec().unwrap(), [0.0; 8]);
    }
}
