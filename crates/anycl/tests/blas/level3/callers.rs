//! How the routines are called: old signatures, shared buffers and bad arguments.

use anycl::{Complex, Element, Engine, ErrorKind, Field, Layout, Output, f16};
use fastrand::Rng;

use super::case::{Case, Routine};
use crate::common::{Guarded, Placement, layout, narrow, native, on_pocl, random, widen};

/// Written for the `gemm` that took only real types.
fn square<T: Element, O: Output<T>>(engine: &Engine, alpha: T::Sum) -> O {
    let a = engine.matrix(1, 1, &[T::from_f64(3.0)]).unwrap();
    let (a, mut c) = (a.view(), engine.zeros::<O>(1, 1).unwrap());
    let zero = T::Sum::from_f64(0.0);
    engine.gemm(alpha, a, a, zero, c.view_mut()).unwrap();
    (engine.gemm::<T, O>(alpha, a, a, alpha, c.view_mut())).unwrap();
    c.to_vec().unwrap()[0]
}

fn square_in_place<T: Element>(engine: &Engine, alpha: T::Sum) -> T {
    let a = engine
        .matrix(1, 1, &[square::<T, T>(engine, alpha)])
        .unwrap();
    let mut c = engine.zeros::<T>(1, 1).unwrap();
    Engine::gemm(engine, alpha, a.view(), a.view(), alpha, c.view_mut()).unwrap();
    c.to_vec().unwrap()[0]
}

#[test]
fn callers_of_the_real_gemm_still_compile() {
    let engine = native();
    assert_eq!(square::<f16, f32>(&engine, 2.0), 54.0);
    assert_eq!(square_in_place::<f64>(&engine, 1.0), 324.0);
}

/// Puts A, B and C side by side in the rows of one buffer, from an odd offset.
fn in_one_buffer<T: Field>(engine: &Engine) {
    const SIDE: usize = 37;
    let rng = &mut Rng::with_seed(10);
    for routine in Routine::ALL {
        let mut case = Case::new::<T>(rng, routine, [SIDE; 3], 1).by_rows();
        for (at, place) in case.places.iter_mut().enumerate() {
            (place.offset, place.leading) = (1 + at * SIDE, 3 * SIDE + 2);
        }
        let mut apart = case.data::<T>(engine, |_, _, _| random::<T>(rng) / 8.0);
        let places = |place: Placement| {
            place
                .elements()
                .map(move |(_, row, col)| place.index(0, row, col))
        };
        let all = (0..3).flat_map(|at| places(case.places[at]).map(move |index| (at, index)));
        let mut one =
            Guarded::<T>::new(engine, all.map(|(at, index)| (index, apart[at].at(index))));
        let [a, b, c] = case.places.each_ref().map(layout);
        let (c, inputs) = one.buffer.split(c, [a, b]).unwrap();
        case.call(engine, inputs, c).unwrap();
        case.run(engine, &mut apart);
        case.verify(&apart);
        let right = apart[2].buffer.to_vec().unwrap();
        one.check(
            case,
            places(case.places[2]).map(|index| (index, widen(right[index]), 0.0)),
        );
    }
}

#[test]
fn inputs_and_the_output_may_share_a_buffer() {
    in_one_buffer::<f64>(&native());
    on_pocl(in_one_buffer::<Complex<f32>>);
}

#[test]
fn bad_arguments_are_refused_with_nothing_written() {
    type T = Complex<f32>;
    let (engine, rng) = (native(), &mut Rng::with_seed(11));
    let one: T = narrow(1.0.into());
    let (input, square) = (engine.upload(&[one; 18]).unwrap(), Layout::row_major(3, 3));
    for routine in Routine::ALL {
        let case = Case::new::<T>(rng, routine, [3; 3], 1);
        let (wide, tall) = (Layout::row_major(3, 4), Layout::row_major(4, 3));
        let mut wrong = vec![
            ([tall, square, square], "A is 4x3"),
            ([square.batch(2, 9), square, square], "A is a batch of 2"),
        ];
        if !routine.is_triangular() {
            wrong.push(([square, square, wide], "C is 3x4"));
        }
        if !routine.is_triangular() && !matches!(routine, Routine::Syrk | Routine::Herk) {
            wrong.push(([square, wide, square], "B is 3x4"));
        }
        for ([a, b, c], cause) in wrong {
            let mut output = engine.upload(&[one; 12]).unwrap();
            let inputs = [a, b].map(|layout| input.view(layout).unwrap());
            let error = (case.call(&engine, inputs, output.view_mut(c).unwrap())).unwrap_err();
            assert!(error.to_string().contains(cause), "{routine:?}: {error}");
            assert_eq!(error.kind(), ErrorKind::InvalidArgument);
            assert_eq!(output.to_vec().unwrap(), [one; 12]);
        }
    }
    on_pocl(|other| {
        for routine in Routine::ALL {
            let mut output = other.buffer::<T>(9).unwrap();
            let (inputs, c) = (
                [input.view(square).unwrap(); 2],
                output.view_mut(square).unwrap(),
            );
            let error = Case::new::<T>(rng, routine, [3; 3], 1).call(other, inputs, c);
            assert_eq!(
                error.unwrap_err().to_string(),
                "A belongs to another engine"
            );
        }
    });
}
