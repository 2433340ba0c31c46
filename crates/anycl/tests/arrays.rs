//! Conversions keep each element at its row and column, whatever the source's order and strides.
//!
//! ```sh
//! cargo test -p anycl --no-default-features --features faer,nalgebra,ndarray --test arrays
//! ```

use anycl::{Engine, Matrix, ToNdarray};

const ROWS: usize = 35;
const COLS: usize = 70;

fn engine() -> Engine {
    Engine::builder().device("native").build().unwrap()
}

fn entry(row: usize, col: usize) -> f32 {
    (1000 * row + col) as f32
}

#[track_caller]
fn check(matrix: &Matrix<f32>, [rows, cols]: [usize; 2], expected: impl Fn(usize, usize) -> f32) {
    assert_eq!([matrix.rows(), matrix.cols()], [rows, cols]);
    let expected = (0..rows * cols).map(|at| expected(at / cols, at % cols));
    assert_eq!(matrix.to_vec().unwrap(), Vec::from_iter(expected));
}

#[test]
fn ndarray() {
    use ndarray::{Array2, Array3, ShapeBuilder, s};
    let engine = engine();
    for by_columns in [false, true] {
        let source = Array2::from_shape_fn((ROWS, COLS).set_f(by_columns), |(r, c)| entry(r, c));
        let matrix = engine.matrix_from(&source).unwrap();
        check(&matrix, [ROWS, COLS], entry);
        assert_eq!(matrix.to_ndarray().unwrap(), source);
        let view = source.slice(s![..;-1, 1..;2]);
        check(
            &engine.matrix_from(&view).unwrap(),
            [ROWS, COLS / 2],
            |r, c| entry(ROWS - 1 - r, 2 * c + 1),
        );
        check(
            &engine.matrix_from(&source.slice(s![.., 0..0])).unwrap(),
            [ROWS, 0],
            entry,
        );
    }

    let source = Array3::from_shape_fn((2, 3, 4), |(a, b, c)| (100 * a + 10 * b + c) as i16);
    let view = source.slice(s![.., ..;-1, ..;2]).permuted_axes([2, 0, 1]);
    let tensor = engine.tensor_from(&view).unwrap();
    assert_eq!(
        tensor.to_vec::<i16>().unwrap()[..7],
        [20, 10, 0, 120, 110, 100, 22]
    );
    let back = tensor
        .permute(&[2, 1, 0])
        .unwrap()
        .to_ndarray::<i16>()
        .unwrap();
    assert_eq!(back, view.reversed_axes().into_dyn());
    assert!(tensor.to_ndarray::<f32>().is_err());
}

#[test]
fn nalgebra() {
    let (engine, source) = (engine(), nalgebra::DMatrix::from_fn(ROWS, COLS, entry));
    let matrix = engine.matrix_from(&source).unwrap();
    check(&matrix, [ROWS, COLS], entry);
    assert_eq!(matrix.to_nalgebra().unwrap(), source);
    let view = source.view_with_steps((1, 2), (4, 3), (1, 2));
    check(&engine.matrix_from(&view).unwrap(), [4, 3], |r, c| {
        entry(1 + 2 * r, 2 + 3 * c)
    });
    check(
        &engine
            .matrix_from(&nalgebra::Matrix2x3::from_fn(entry))
            .unwrap(),
        [2, 3],
        entry,
    );
}

#[test]
fn faer() {
    let (engine, source) = (engine(), faer::Mat::from_fn(ROWS, COLS, entry));
    let matrix = engine.matrix_from(&source).unwrap();
    check(&matrix, [ROWS, COLS], entry);
    assert_eq!(matrix.to_faer().unwrap(), source);
    let view = source
        .as_ref()
        .submatrix(1, 2, 4, 3)
        .reverse_rows()
        .transpose();
    check(&engine.matrix_from(&view).unwrap(), [3, 4], |r, c| {
        entry(4 - c, 2 + r)
    });
}
