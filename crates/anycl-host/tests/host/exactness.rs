//! Values that `rten` would narrow, round or hide come out exact.

use anycl_core::f16;
use anycl_graph::Attribute::{Int, Ints};

use crate::*;

#[test]
fn integers_keep_64_bits() {
    for len in [1, LARGE] {
        let each = |value: i64| full(&[len], value);
        assert_eq!(
            op("Sub", &[], &[&each(5_000_000_000), &each(1)]),
            each(4_999_999_999)
        );
        assert_eq!(
            op("Mul", &[], &[&each(100_000), &each(100_000)]),
            each(10_000_000_000)
        );
        assert_eq!(
            op("Div", &[], &[&each(i64::MAX), &each(-1)]),
            each(-i64::MAX)
        );
        assert_eq!(op("Mod", &[], &[&each(-i64::MAX), &each(10)]), each(3));
        assert_eq!(op("Pow", &[], &[&each(3), &each(39)]), each(3i64.pow(39)));
        assert_eq!(
            op("Less", &[], &[&each(i64::MAX - 1), &each(i64::MAX)]),
            full(&[len], true)
        );
        assert_eq!(
            op("ReduceSum", &[], &[&each(1 << 31)]),
            vector(&[(len as i64) << 31])
        );
        assert_eq!(
            op("MatMul", &[], &[&each(1 << 20), &each(1 << 20)]),
            scalar((len as i64) << 40)
        );
    }
    let near = vector(&[u64::MAX - 1, u64::MAX, 0]);
    assert_eq!(op("ArgMax", &[], &[&near]), vector(&[1i64]));
    let bounds = [scalar(i64::MAX - 4), scalar(i64::MAX), scalar(3i64)];
    assert_eq!(
        op("Range", &[], &bounds.each_ref()),
        vector(&[i64::MAX - 4, i64::MAX - 1])
    );
}

#[test]
fn floats_keep_their_types() {
    let (one, tiny) = (full(&[LARGE], 1.0f64), full(&[LARGE], 1e-12));
    assert_eq!(op("Add", &[], &[&one, &tiny]), full(&[LARGE], 1.0 + 1e-12));
    let half = |value| full(&[LARGE], f16::from_f32(value));
    assert_eq!(op("Mul", &[], &[&half(3.0), &half(0.5)]), half(1.5));
    assert_eq!(
        op("Mul", &[], &[&half(300.0), &half(300.0)]),
        half(f32::INFINITY)
    );
    assert_eq!(op("IsNaN", &[], &[&half(f32::NAN)]), full(&[LARGE], true));
}

#[test]
fn casts_follow_onnx() {
    let cast = |x: Array, to| op("Cast", &[("to", Int(to))], &[&x]);
    assert_eq!(
        cast(vector(&[0.5f32, 0.0, f32::NAN]), 9),
        vector(&[true, false, true])
    );
    assert_eq!(cast(vector(&[1i64 << 32, 0]), 9), vector(&[true, false]));
    assert_eq!(
        cast(vector(&[-2.9f32, 1e10]), 7),
        vector(&[-2i64, 10_000_000_000])
    );
    assert_eq!(cast(scalar(200i16), 3), scalar(-56i8));
    // Through `f64`, this would round twice and come out as 2^60.
    let above = (1i64 << 60) + (1 << 36) + 1;
    assert_eq!(cast(scalar(above), 1), scalar(above as f32));
}

#[test]
fn slices_take_huge_bounds_and_steps() {
    let slice = |start: i64, end: i64, step: i64| {
        let [start, end, axis, step] = [start, end, 0, step].map(|it| vector(&[it]));
        op(
            "Slice",
            &[],
            &[&vector(&[1u8, 2, 3]), &start, &end, &axis, &step],
        )
    };
    assert_eq!(slice(1, i64::MAX, 1), vector(&[2u8, 3]));
    assert_eq!(slice(i64::MAX, i64::MIN, -1), vector(&[3u8, 2, 1]));
    assert_eq!(slice(i64::MIN, 1 << 32, i64::MAX), vector(&[1u8]));
    assert_eq!(slice(-1, i64::MIN, i64::MIN), vector(&[3u8]));
}

#[test]
fn division_by_a_scalar_is_not_by_its_reciprocal() {
    let y = op("Div", &[], &[&full(&[LARGE], 41f32), &scalar(41f32)]);
    assert_eq!(y, full(&[LARGE], 1f32));
}

#[test]
fn a_nan_is_not_hidden() {
    let mut values = vec![1f32; LARGE];
    values[7] = f32::NAN;
    let x = array(&[1, 1, LARGE], &values);
    let kernel = [("kernel_shape", Ints(vec![1]))];
    for line in [
        node("y = Relu s", &[]),
        node("y = Clip s zero", &[]),
        node("y = MaxPool s", &kernel),
    ] {
        let nodes = [node("s = Sqrt x", &[]), line];
        let program = Program::new(graph("x", "y", &[("zero", scalar(0f32))], &nodes)).unwrap();
        let y = run(&program, &[&x]).unwrap()[0].to_f64().unwrap();
        assert!(y[7].is_nan() && y[8] == 1.0, "{}", nodes[1]);
    }
}

#[test]
fn products_of_bytes_do_not_saturate() {
    let (a, b) = (full(&[20, 64], 255u8), full(&[64, 20], -128i8));
    assert_eq!(
        op("MatMulInteger", &[], &[&a, &b]),
        full(&[20, 20], 255 * -128 * 64)
    );
    // These sums are odd and above 2^24, so `f32` cannot hold them.
    for depth in [301, 5001] {
        let x = full(&[1, depth, 2], 255u8);
        let y = op("ConvInteger", &[], &[&x, &full(&[1, depth, 1], 255u8)]);
        assert_eq!(y, full(&[1, 1, 2], 255 * 255 * depth as i32));
    }
}
