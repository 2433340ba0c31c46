//! Making, writing and printing matrices, and the getters of their layouts.

use anycl::ErrorKind::InvalidArgument;
use anycl::{Complex, Engine, Field, Holds, Layout, Matrix, Result, Tensor, f16};

use crate::refusals::assert_refused;
use crate::{on_all, open};

#[test]
fn a_matrix_comes_from_a_buffer_or_from_columns_and_is_written_whole() {
    on_all(|engine| {
        let rows = [1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0];
        let mut a = engine.matrix_from_columns(2, 3, &[1.0f32, 4.0, 2.0, 5.0, 3.0, 6.0])?;
        assert_eq!((a.rows(), a.cols(), a.to_vec()?), (2, 3, rows.into()));
        let buffer = engine.upload(&rows)?;
        let handle = buffer.raw();
        let b = Matrix::from_buffer(buffer, 3, 2)?;
        assert_eq!(b.buffer().raw(), handle);
        assert_eq!(engine.matmul(&a, &b)?.to_vec()?, [22.0, 28.0, 49.0, 64.0]);
        assert_refused(
            engine.matmul(&a, &a),
            InvalidArgument,
            "A is 2x3 and B is 2x3",
        );

        a.write(&[7.0; 6])?;
        let short = "has 6 elements, not 5";
        assert_refused(a.write(&[8.0; 5]), InvalidArgument, short);
        assert_refused(
            engine.matrix_from_columns(2, 3, &rows[1..]),
            InvalidArgument,
            short,
        );
        assert_refused(
            Matrix::from_buffer(engine.upload(&rows[1..])?, 2, 3),
            InvalidArgument,
            short,
        );
        let tensor = Tensor::from(a);
        assert_eq!(
            (tensor.shape(), tensor.to_vec()?),
            (vec![2, 3], vec![7.0f32; 6])
        );

        let thin = engine.matrix_from_columns::<f32>(2, 0, &[])?;
        assert_eq!(
            engine.matmul(&thin, &engine.zeros(0, 2)?)?.to_vec()?,
            [0.0; 4]
        );
        Ok(())
    });
}

#[test]
fn values_print_in_nested_brackets() {
    on_all(|engine| {
        let matrix = engine.matrix(2, 2, &[1.0f32, 2.5, -3.0, 4.0])?;
        assert_eq!(matrix.to_string(), "[[1, 2.5],\n [-3, 4]]");
        assert_eq!(format!("{matrix:4.1}"), "[[ 1.0,  2.5],\n [-3.0,  4.0]]");
        assert_eq!(
            engine.upload(&[Complex::new(1.0f32, -2.0)])?.to_string(),
            "[1-2i]"
        );
        let flags = engine.tensor(&[2, 1, 2], &[true, false, false, true])?.t();
        assert_eq!(
            flags.to_string(),
            "[[[true],\n  [false]],\n\n [[false],\n  [true]]]"
        );
        let many = engine.tensor(&[2, 501], &Vec::from_iter(0..1002u16))?;
        let ends = "[[0, 1, 2, ..., 498, 499, 500],\n [501, 502, 503, ..., 999, 1000, 1001]]";
        assert_eq!(many.to_string(), ends);
        // Formatting has no way to return an error of ours.
        let (_, text) = engine.record(|| Ok(matrix.to_string()))?;
        assert!(text.starts_with("<a call that waits"), "{text}");
        Ok(())
    });
}

/// A user's own function, for every pair of types that `gemm` takes.
fn square<T: Field, O: Holds<T>>(
    engine: &Engine,
    value: T,
    [one, zero]: [T::Factor; 2],
) -> Result<O> {
    let (a, mut c) = (engine.matrix(1, 1, &[value])?, engine.zeros(1, 1)?);
    engine.gemm(one, a.view(), a.view(), zero, c.view_mut())?;
    Ok(c.to_vec()?[0])
}

#[test]
fn a_generic_wrapper_of_gemm_serves_real_mixed_and_complex_types() -> Result<()> {
    let (engine, i) = (&open("native"), Complex::<f32>::I);
    assert_eq!(square::<f64, f64>(engine, 3.0, [1.0, 0.0])?, 9.0);
    assert_eq!(
        square::<f16, f32>(engine, f16::from_f32(300.0), [1.0, 0.0])?,
        9e4
    );
    assert_eq!(
        square::<_, Complex<f32>>(engine, i, [Complex::ONE, Complex::ZERO])?,
        -Complex::ONE
    );
    Ok(())
}

#[test]
fn a_layout_tells_what_it_was_given() {
    let layout = Layout::col_major(2, 3).offset(4).leading(5).batch(6, 17);
    let found = [
        layout.rows(),
        layout.cols(),
        layout.start(),
        layout.leading_dimension(),
        layout.batch_count(),
        layout.batch_stride(),
    ];
    assert_eq!(found, [2, 3, 4, 5, 6, 17]);
    assert!(layout.is_col_major() && !layout.t().is_col_major());
    assert_eq!(
        (layout.index(5, 1, 2), layout.required_len()),
        (100, Some(101))
    );
}

#[test]
fn a_batch_of_a_batch_is_refused_wherever_a_layout_is_taken() -> Result<()> {
    let (engine, one) = (open("native"), Layout::row_major(1, 1));
    let (twice, mut values) = (one.batch(2, 1).batch(3, 2), [1.0f32; 6]);
    let (mut buffer, input) = (engine.upload(&values)?, (&[1.0f32][..], one));
    for result in [
        buffer.view(twice).map(drop),
        buffer.view_mut(twice.t()).map(drop),
        buffer.split(one, [twice]).map(drop),
        buffer.write_rect(twice, &values, one.batch(3, 2)),
        engine.gemm_host(2.0, input, input, 0.0, (&mut values, twice)),
    ] {
        assert_refused(result, InvalidArgument, "was a batch already");
    }
    assert_eq!(values, [1.0; 6]);
    // A batch of one is still one matrix.
    buffer.view(one.batch(1, 1).batch(3, 2)).map(drop)
}

#[test]
fn an_output_splits_into_blocks_that_are_written_apart() -> Result<()> {
    let engine = open("native");
    let mut c = engine.matrix(3, 2, &[1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0])?;
    let (top, bottom) = c.view_mut().split_rows(1)?;
    let (left, right) = bottom.split_cols(1)?;
    engine.swap(top.row(0)?, right.col(0)?)?;
    engine.scal(10.0, left.col(0)?)?;
    assert_eq!(c.to_vec()?, [4.0, 6.0, 30.0, 1.0, 50.0, 2.0]);
    assert_refused(c.view_mut().split_rows(4), InvalidArgument, "has no block");
    Ok(())
}
