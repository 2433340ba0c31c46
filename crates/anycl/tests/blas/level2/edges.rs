//! Single inputs at which libraries go wrong, and refusals.

use anycl::Diagonal::{NonUnit, Unit};
use anycl::Triangle::{Lower, Upper};
use anycl::{BandLayout, Complex, Engine, ErrorKind, Layout, PackedLayout, VectorLayout, f16};
use anycl_testkit::{Driver, Faulty};
use fastrand::Rng;

use super::checks::{Case, Routine};
use super::storage::{Matrix, Storage};
use crate::common::{self, Guarded, Wide};

pub fn all(engine: &Engine) {
    sixteen_bit_sums_are_kept_in_f32(engine);
    operands_share_a_buffer(engine);
    an_ill_conditioned_solve_leaves_a_small_residual(engine);
    a_complex_pivot_may_be_huge(engine);
    threads_get_the_same_bits(engine);
}

fn sixteen_bit_sums_are_kept_in_f32(engine: &Engine) {
    let ones = engine.upload(&vec![f16::ONE; 2 * 4096]).unwrap();
    let x = ones.vector(VectorLayout::new(4096)).unwrap();
    for layout in [Layout::row_major(2, 4096), Layout::col_major(2, 4096)] {
        let (a, mut y) = (ones.view(layout).unwrap(), engine.buffer(2).unwrap());
        engine.gemv(1.0, a, x, 0.0, y.as_vector_mut()).unwrap();
        assert_eq!(y.to_vec().unwrap(), [f16::from_f32(4096.0); 2]);
    }
}

/// The steps of an elimination, on the blocks of one matrix.
fn operands_share_a_buffer(engine: &Engine) {
    let (n, leading) = (19, 23);
    let block = |[row, col]: [usize; 2], rows, cols| {
        (Layout::row_major(rows, cols).leading(leading)).offset(3 + row * leading + col)
    };
    let place = |i: usize, j: usize| 3 + i * leading + j;
    let value = |i: usize, j: usize| Wide::from(((3 * i + j * j) % 7) as f64 - 3.0);
    let all = || (0..=n).flat_map(|i| (0..=n).map(move |j| (i, j)));
    let fresh = || Guarded::<f32>::new(engine, all().map(|(i, j)| (place(i, j), value(i, j))));
    let (rest, row, col) = (
        block([1, 1], n, n),
        block([0, 1], 1, n),
        block([1, 0], n, 1),
    );

    let mut memory = fresh();
    let (a, [x, y]) = memory.buffer.split(rest, [col, row]).unwrap();
    (engine.ger(-1.0, x.col(0).unwrap(), y.row(0).unwrap(), a)).unwrap();
    let updated = |(i, j)| (place(i, j), value(i, j) - value(i, 0) * value(0, j), 0.0);
    memory.check("ger", all().filter(|(i, j)| i * j > 0).map(updated));

    let mut memory = fresh();
    let (y, [a, x]) = memory.buffer.split(col, [rest, row]).unwrap();
    (engine.gemv(1.0, a, x.row(0).unwrap(), 0.0, y.col(0).unwrap())).unwrap();
    let sum = |i| (1..=n).map(|j| value(i, j) * value(0, j)).sum();
    memory.check("gemv", (1..=n).map(|i| (place(i, 0), sum(i), 0.0)));
}

/// The inverse of this matrix has huge elements, so a solve that used it would fail.
fn an_ill_conditioned_solve_leaves_a_small_residual(engine: &Engine) {
    let (rng, n) = (&mut Rng::with_seed(2), 40);
    let a = Matrix {
        turned: false,
        conj: false,
        ..Matrix::new(rng, [n; 2], Storage::Dense, false)
    };
    let (routine, triangle) = (Routine::Trsv(NonUnit), Some(Lower));
    let memory = Guarded::<f32>::random(engine, rng, a.elements(triangle).map(|[.., at]| at));
    let mut b = vec![0.0; n];
    (a.elements(triangle)).for_each(|[i, _, at]| b[i] += memory.at(at).re as f32);
    let (view, mut x) = (memory.buffer.view(a.dense()), engine.upload(&b).unwrap());
    (engine.trsv(Lower, NonUnit, view.unwrap(), x.as_vector_mut())).unwrap();
    let [x, b] = [x.to_vec().unwrap(), b].map(|v| Vec::from_iter(v.into_iter().map(common::widen)));
    let case = Case {
        routine,
        a,
        triangle,
    };
    case.check_residual(&memory, &x, &b);
}

fn a_complex_pivot_may_be_huge(engine: &Engine) {
    let huge = 2f64.powi(600);
    let a = engine.matrix(1, 1, &[Complex::new(huge, huge)]).unwrap();
    let mut x = engine.upload(&[Complex::new(0.0, 2.0 * huge)]).unwrap();
    (engine.trsv(Upper, NonUnit, a.view(), x.as_vector_mut())).unwrap();
    assert_eq!(x.to_vec().unwrap(), [Complex::new(1.0, 1.0)]);
}

/// They take turns at the workspace, and no sum depends on the order in which groups run.
fn threads_get_the_same_bits(engine: &Engine) {
    let (mut rng, n) = (Rng::with_seed(3), 600);
    let values = Vec::from_iter((0..n * n).map(|_| rng.f32() / n as f32));
    let a = engine.matrix(n, n, &values).unwrap();
    let run = |thread: usize| {
        let mut x = engine.upload(&values[thread..][..n]).unwrap();
        for _ in 0..5 {
            (engine.trmv(Lower, Unit, a.view().t(), x.as_vector_mut())).unwrap();
            (engine.trsv(Upper, Unit, a.view(), x.as_vector_mut())).unwrap();
        }
        x.to_vec().unwrap()
    };
    let together = std::thread::scope(|scope| {
        let threads = [0, 1, 2].map(|thread| scope.spawn(move || run(thread)));
        threads.map(|thread| thread.join().unwrap())
    });
    assert_eq!(together, [0, 1, 2].map(run));
}

#[test]
fn queued_calls_reuse_the_workspace() {
    let driver = Faulty::new();
    driver.run(|| {
        let engine = Engine::builder().device("0").build().unwrap();
        let a = engine.zeros::<f32>(600, 600).unwrap();
        let mut x = engine.buffer(600).unwrap();
        for round in 0..100 {
            if round == 1 {
                driver.clear_calls();
            }
            (engine.trmv(Lower, Unit, a.view(), x.as_vector_mut())).unwrap();
            (engine.trsv(Lower, Unit, a.view(), x.as_vector_mut())).unwrap();
        }
        let calls = driver.calls();
        assert!(calls.launches().len() >= 2 * 99 && calls.buffer_sizes().is_empty());
        engine.finish().unwrap();
    });
}

/// Fails unless the error is of this kind and names the cause.
#[track_caller]
fn refused<T: std::fmt::Debug>(outcome: anycl::Result<T>, kind: ErrorKind, cause: &str) {
    let error = outcome.unwrap_err();
    assert_eq!(error.kind(), kind, "{error}");
    assert!(error.to_string().contains(cause), "{error}");
}

#[test]
fn a_layout_must_lie_in_its_buffer() {
    let mut buffer = common::native().buffer::<f32>(22).unwrap();
    let (band, most) = (BandLayout::col_major(9, 4, 2, 1).leading(5), usize::MAX);
    assert!(buffer.band(band.offset(3)).is_ok());
    assert!(
        buffer
            .band(BandLayout::row_major(0, 3, most, most).offset(most))
            .is_ok()
    );
    for (layout, cause) in [
        (
            band.offset(4),
            "a column-major 9x4 matrix with a band of 2 below and 1 above at offset 4 with \
             leading dimension 5 needs 23 elements, but its buffer has 22",
        ),
        (band.leading(3), "leading dimension of at least 4"),
        (band.leading(most / 2), "too large"),
        (BandLayout::row_major(2, 2, most, 2), "too large"),
        (BandLayout::row_major(2, most, 1, 1), "too large"),
    ] {
        refused(buffer.band(layout), ErrorKind::InvalidArgument, cause);
    }
    let packed = PackedLayout::col_major(6, Upper);
    assert!(buffer.packed_mut(packed.offset(1)).is_ok());
    for (layout, cause) in [
        (
            packed.offset(2),
            "packed upper triangle of 6x6 at offset 2 needs 23",
        ),
        (packed.offset(most), "too large"),
        (PackedLayout::row_major(most, Lower), "too large"),
    ] {
        refused(buffer.packed(layout), ErrorKind::InvalidArgument, cause);
        refused(buffer.packed_mut(layout), ErrorKind::InvalidArgument, cause);
    }
}

#[test]
fn operands_that_do_not_agree_are_refused_with_nothing_written() {
    common::on_pocl(|engine| {
        let ones = engine.upload(&[1.0f32; 12]).unwrap();
        let foreign = common::native().upload(&[1.0f32; 3]).unwrap();
        let mut out = engine.upload(&[7.0f32; 12]).unwrap();
        let (square, vector) = (Layout::row_major(3, 3), VectorLayout::new);
        let [two, three] = [2, 3].map(|len| ones.vector(vector(len)).unwrap());
        let [a, wide, batch] = [square, Layout::row_major(3, 4), square.batch(2, 1)]
            .map(|layout| ones.view(layout).unwrap());
        let lower = PackedLayout::row_major(3, Lower);
        let packed = ones.packed(lower).unwrap();
        let invalid = |outcome, cause| refused::<()>(outcome, ErrorKind::InvalidArgument, cause);

        let mut y = out.vector_mut(vector(3)).unwrap();
        let mut gemv = |a, x| engine.gemv(1.0, a, x, 0.0, y.view_mut());
        invalid(gemv(a, two), "A is 3x3, so x needs 3 elements, not 2");
        invalid(gemv(wide.t(), three), "A is 4x3, so y needs 4 elements");
        invalid(gemv(batch, three), "in a batch of 2");
        invalid(gemv(a, foreign.as_vector()), "x belongs to another engine");
        invalid(engine.trmv(Lower, Unit, wide, y.view_mut()), "square");
        invalid(
            engine.trsv(Lower, Unit, packed.t(), y),
            "upper triangle packed, not its lower",
        );
        invalid(
            engine.ger(1.0, three, two, out.view_mut(square).unwrap()),
            "y needs 3",
        );
        invalid(
            engine.syr(Upper, 1.0, three, out.packed_mut(lower).unwrap()),
            "not its upper",
        );
        assert_eq!(out.to_vec().unwrap(), [7.0; 12]);
    });
}

/// A band costs what it stores, however wide its matrix. Kernels count a side in 31 bits.
#[test]
fn a_very_long_side_gives_right_values_or_is_refused() {
    let multiply = |engine: &Engine, cols: usize| {
        let band = engine.upload(&[f32::NAN, 1.0, 2.0, 3.0, 4.0, 5.0])?;
        let a = band.band(BandLayout::row_major(2, cols, 1, 1))?;
        let x = band.vector(VectorLayout::new(cols).offset(2).step(0))?;
        let mut y = engine.buffer(2)?;
        engine.gemv(1.0, a, x, 0.0, y.as_vector_mut())?;
        y.to_vec()
    };
    assert_eq!(multiply(&common::native(), 1 << 40).unwrap(), [6.0, 24.0]);
    common::on_pocl(|engine| {
        let longest = (1 << 31) - (1 << 16);
        assert_eq!(multiply(engine, longest).unwrap(), [6.0, 24.0]);
        refused(
            multiply(engine, longest + 1),
            ErrorKind::Unsupported,
            "no side longer",
        );
    });
}

#[test]
fn sums_longer_than_the_driver_loops_are_sliced_and_missing_doubles_are_refused() {
    Driver::Rusticl.run(|| {
        let engine = Engine::builder().device("0").build().unwrap();
        let (cols, one) = (9 << 20, engine.upload(&[f16::ONE]).unwrap());
        let a = engine
            .matrix(1, cols, &vec![f16::from_f32(1.0 / 1024.0); cols])
            .unwrap();
        let x = one.vector(VectorLayout::new(cols).step(0)).unwrap();
        let mut y = engine.buffer(1).unwrap();
        (engine.gemv(1.0, a.view(), x, 0.0, y.as_vector_mut())).unwrap();
        assert_eq!(y.to_vec().unwrap()[0].to_f64(), 9.0 * 1024.0);

        let (a, mut x) = (
            engine.zeros::<f64>(1, 1).unwrap(),
            engine.buffer(1).unwrap(),
        );
        let outcome = engine.trsv(Lower, Unit, a.view(), x.as_vector_mut());
        refused(outcome, ErrorKind::Unsupported, "f64");
    });
}

/// A packed triangle of more than 2³² elements, all zero but for those of its last three lines.
#[test]
#[ignore = "needs a GPU"]
fn packed_storage_beyond_32_bits_on_a_gpu() {
    let (engine, n) = (common::gpu(), 93_000);
    let mut triangle = engine.buffer::<f16>(n * (n + 1) / 2).unwrap();
    let mut values = vec![f16::ZERO; n];
    values[n - 3..].copy_from_slice(&[1.0, 2.0, 3.0].map(f16::from_f32));
    let x = engine.upload(&values).unwrap();
    let last = |y: &anycl::Buffer<f16>| {
        let y = y.to_vec().unwrap();
        assert!(y[..n - 3].iter().all(|&v| v == f16::ZERO));
        [3, 2, 1].map(|back| y[n - back].to_f32())
    };
    // The second update takes the first away again.
    for half in [Lower, Upper] {
        let mut a = triangle
            .packed_mut(PackedLayout::row_major(n, half))
            .unwrap();
        engine.syr(half, 1.0, x.as_vector(), a.view_mut()).unwrap();
        let mut y = engine.buffer(n).unwrap();
        (engine.symv(half, 1.0, a.view(), x.as_vector(), 0.0, y.as_vector_mut())).unwrap();
        assert_eq!(last(&y), [14.0, 28.0, 42.0]);
        let lower = if half == Lower {
            a.view()
        } else {
            a.view().t()
        };
        engine.trsv(Lower, Unit, lower, y.as_vector_mut()).unwrap();
        assert_eq!(last(&y), [14.0, 0.0, 0.0]);
        let mut corner = [f16::ZERO];
        triangle.read(triangle.len() - 1, &mut corner).unwrap();
        assert_eq!(corner[0].to_f32(), 9.0);
        let a = triangle.packed_mut(PackedLayout::row_major(n, half));
        engine.syr(half, -1.0, x.as_vector(), a.unwrap()).unwrap();
    }
}
