//! Calls that must fail, with the cause and with nothing written.

use anycl::{ElementType, Engine, ErrorKind, Layout, Result};
use anycl_testkit::{Driver, Faulty};

use crate::on_both;

#[track_caller]
pub fn assert_refused<T: std::fmt::Debug>(result: Result<T>, kind: ErrorKind, cause: &str) {
    let error = result.unwrap_err();
    assert!(error.to_string().contains(cause), "{error}");
    assert_eq!(error.kind(), kind, "{error}");
}

#[test]
fn shapes_must_agree() {
    on_both(|engine| {
        let a = engine.zeros::<f32>(2, 3).unwrap();
        let mut c = engine.matrix(2, 2, &[5.0f32; 4]).unwrap();
        let result = engine.gemm(1.0, a.view(), a.view(), 0.0, c.view_mut());
        let cause = "A is 2x3, B is 2x3 and C is 2x2";
        assert_refused(result, ErrorKind::InvalidArgument, cause);
        assert_eq!(c.to_vec().unwrap(), [5.0; 4]);
        let short = engine.matrix(2, 2, &[1.0f32]);
        assert_refused(short, ErrorKind::InvalidArgument, "has 4 elements, not 1");
    });
}

#[test]
fn outputs_may_not_overlap() {
    on_both(|engine| {
        let mut buffer = engine.buffer::<f32>(100).unwrap();
        let matrix = Layout::row_major(3, 4);
        for stride in [0, 4, 11] {
            let batch = buffer.view_mut(matrix.batch(2, stride));
            assert_refused(batch, ErrorKind::InvalidArgument, "overlap");
        }
        assert!(buffer.view_mut(matrix.batch(2, 12)).is_ok());
        let split = buffer.split(matrix, [matrix.offset(11)]);
        assert_refused(split, ErrorKind::InvalidArgument, "overlaps an input");
    });
}

#[test]
fn buffers_stay_with_their_engine() {
    Driver::Pocl.run(|| {
        let open = |device| Engine::builder().device(device).build().unwrap();
        let engine = open("cpu");
        let a = engine.zeros::<f32>(2, 2).unwrap();
        for other in ["cpu", "native"].map(open) {
            let mut c = other.zeros::<f32>(2, 2).unwrap();
            let result = engine.gemm(1.0, a.view(), a.view(), 0.0, c.view_mut());
            assert_refused(result, ErrorKind::InvalidArgument, "C belongs to another");
        }
    });
}

#[test]
fn a_size_beyond_the_device_is_refused() {
    Faulty::new().max_allocation(128 << 20).run(|| {
        let engine = Engine::best().unwrap();
        let large = engine.zeros::<f32>(46_341, 46_341);
        assert_refused(large, ErrorKind::OutOfMemory, "which allows 134217728");
        let wrapping = engine.zeros::<f32>(usize::MAX / 2 + 1, 2);
        assert_refused(wrapping, ErrorKind::InvalidArgument, "too large");
    });
}

#[test]
fn f64_needs_a_device_that_has_it() {
    Faulty::new().hide_fp64().run(|| {
        let engine = Engine::best().unwrap();
        let a = engine.zeros::<f64>(2, 2).unwrap();
        let mut c = engine.zeros::<f64>(2, 2).unwrap();
        let result = engine.gemm(1.0, a.view(), a.view(), 0.0, c.view_mut());
        assert_refused(result, ErrorKind::Unsupported, "cl_khr_fp64");

        let wanting = Engine::builder().require(ElementType::F64);
        assert_eq!(wanting.build().unwrap().device().index(), None);
        assert_refused(wanting.device("cpu").build(), ErrorKind::NoDevice, "double");
    });
}
