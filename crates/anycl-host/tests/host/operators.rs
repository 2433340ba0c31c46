//! The operators that are written here, against known answers and against `rten`.

use anycl_graph::Attribute::{Float, Floats, Int, Ints, Text};

use crate::*;

#[test]
fn our_code_agrees_with_rten() {
    let image: &[usize] = &[2, 4, 11, 12];
    let window = [
        ("kernel_shape", Ints(vec![3, 2])),
        ("strides", Ints(vec![2, 1])),
        ("pads", Ints(vec![1, 0, 0, 1])),
    ];
    let with = |name, value| [&window[..], &[(name, Int(value))]].concat();
    let both_ways = ("direction", Text("bidirectional".into()));
    let cases: [(&str, Attributes, &[&[usize]]); 12] = [
        ("Conv", &with("group", 2), &[image, &[6, 2, 3, 2], &[6]]),
        (
            "ConvTranspose",
            &with("group", 2),
            &[image, &[4, 3, 3, 2], &[6]],
        ),
        ("MaxPool", &with("ceil_mode", 1), &[image]),
        ("AveragePool", &with("count_include_pad", 1), &[image]),
        ("MatMul", &[], &[image, &[4, 12, 5]]),
        (
            "Gemm",
            &[("transB", Int(1)), ("beta", Float(2.0))],
            &[&[30, 20], &[7, 20], &[7]],
        ),
        ("LogSoftmax", &[("axis", Int(1))], &[image]),
        ("LayerNormalization", &[], &[image, &[12], &[12]]),
        ("InstanceNormalization", &[], &[image, &[4], &[4]]),
        ("Gelu", &[], &[image]),
        (
            "LSTM",
            std::slice::from_ref(&both_ways),
            &[&[5, 2, 9], &[2, 32, 9], &[2, 32, 8], &[2, 64]],
        ),
        (
            "GRU",
            &[both_ways.clone(), ("linear_before_reset", Int(1))],
            &[&[5, 2, 12], &[2, 24, 12], &[2, 24, 8]],
        ),
    ];
    for (name, attributes, shapes) in cases {
        let single = Vec::from_iter(shapes.iter().map(|shape| random(shape)));
        let wide = Vec::from_iter(single.iter().map(double));
        let [theirs, ours] = [single, wide].map(|it| op(name, attributes, &Vec::from_iter(&it)));
        assert_close(&theirs, &ours);
    }
}

#[test]
fn old_opsets_keep_their_meanings() {
    let old = |opset, line, attributes: Attributes, inputs: &[&Array]| {
        first(
            &Node {
                opset,
                ..node(line, attributes)
            },
            inputs,
        )
        .unwrap()
    };
    let zeros = &full(&[2, 20, 50], 0f32);
    assert_close(
        &old(11, "y = Softmax a", &[], &[zeros]),
        &full(zeros.shape(), 0.001),
    );
    assert_close(
        &old(13, "y = Softmax a", &[], &[zeros]),
        &full(zeros.shape(), 0.02),
    );
    let (x, two) = (&vector(&[0f32, 4.0]), &vector(&[2f32]));
    let linear = [("mode", Text("linear".into()))];
    assert_eq!(
        old(10, "y = Resize a b", &linear, &[x, two]),
        vector(&[0f32, 2.0, 4.0, 4.0])
    );
    assert_eq!(
        old(13, "y = Resize a _ b", &linear, &[x, two]),
        vector(&[0f32, 1.0, 3.0, 4.0])
    );
    let scales = [("scales", Floats(vec![1.5]))];
    assert_eq!(
        old(7, "y = Upsample a", &scales, &[x]),
        vector(&[0f32, 0.0, 4.0])
    );
    assert_eq!(
        old(7, "y = Clip a", &[("max", Float(1.0))], &[x]),
        vector(&[0f32, 1.0])
    );
}

#[test]
fn elements_move_to_the_right_places() {
    let x = &array(&[2, 3], &[1i16, 2, 3, 4, 5, 6]);
    let ints = |values: &[i64]| vector(values);
    let check = |name, attributes: Attributes, other: Array, shape: &[usize], values: &[i16]| {
        assert_eq!(
            op(name, attributes, &[x, &other]),
            array(shape, values),
            "{name}"
        );
    };
    check(
        "Gather",
        &[("axis", Int(1))],
        ints(&[-1, 0]),
        &[2, 2],
        &[3, 1, 6, 4],
    );
    check(
        "GatherElements",
        &[],
        array(&[1, 2], &[1i64, 0]),
        &[1, 2],
        &[4, 2],
    );
    check("GatherND", &[], ints(&[1, 2]), &[], &[6]);
    check("Trilu", &[], scalar(1i64), &[2, 3], &[0, 2, 3, 0, 0, 6]);
    check(
        "Tile",
        &[],
        ints(&[1, 2]),
        &[2, 6],
        &[1, 2, 3, 1, 2, 3, 4, 5, 6, 4, 5, 6],
    );
    let reflect = [("mode", Text("reflect".into()))];
    check(
        "Pad",
        &reflect,
        ints(&[-1, 2, 0, 1]),
        &[1, 6],
        &[6, 5, 4, 5, 6, 5],
    );
    check(
        "CumSum",
        &[("reverse", Int(1))],
        scalar(1i64),
        &[2, 3],
        &[6, 5, 3, 15, 11, 6],
    );
    check("TopK", &[], ints(&[2]), &[2, 2], &[3, 2, 6, 5]);
    check(
        "Einsum",
        &[("equation", Text("ij,j".into()))],
        vector(&[1i16, 0, 2]),
        &[2],
        &[7, 16],
    );
    let wide = random(&[37, 50]);
    assert_close(
        &op("Transpose", &[], &[&double(&wide)]),
        &op("Transpose", &[], &[&wide]),
    );
}

#[test]
fn lrn_divides_by_the_neighbouring_channels() {
    let settings = [
        ("size", Int(3)),
        ("alpha", Float(3.0)),
        ("beta", Float(1.0)),
    ];
    let y = op("LRN", &settings, &[&array(&[1, 3, 1], &[1f32, 2.0, 3.0])]);
    assert_close(&y, &array(&[1, 3, 1], &[1.0 / 6.0, 2.0 / 15.0, 3.0 / 14.0]));
}

#[test]
fn boxes_are_suppressed_within_each_class() {
    let boxes = array(
        &[1, 3, 4],
        &[0f32, 0., 2., 2., 2., 2., 0., 0.5, 5., 5., 6., 6.],
    );
    let scores = array(&[1, 2, 3], &[0.9f32, 0.8, 0.1, 0.2, 0.7, 0.3]);
    let y = op(
        "NonMaxSuppression",
        &[],
        &[&boxes, &scores, &scalar(i64::MAX), &scalar(0.5f32)],
    );
    assert_eq!(y, array(&[4, 3], &[0i64, 0, 0, 0, 0, 2, 0, 1, 1, 0, 1, 2]));
}

#[test]
fn a_short_sequence_stops_the_lstm_early() {
    let (x, w, r) = (
        random(&[3, 1, 40]),
        random(&[1, 32, 40]),
        random(&[1, 32, 8]),
    );
    let last = |x: &Array, len: i32| {
        let lstm = node("_ h = LSTM a b c _ d", &[]);
        let program = Program::new(graph("a b c d", "h", &[], &[lstm])).unwrap();
        run(&program, &[x, &w, &r, &vector(&[len])])
            .unwrap()
            .remove(0)
    };
    let start = op("Slice", &[], &[&x, &vector(&[0i64]), &vector(&[2i64])]);
    assert_close(&last(&x, 2), &last(&start, 2));
}

#[test]
fn quantisation_rounds_to_even_and_saturates() {
    let (scale, zero) = (&scalar(2f32), &scalar(1i8));
    let y = op(
        "QuantizeLinear",
        &[],
        &[&vector(&[1f32, 3.0, -999.0]), scale, zero],
    );
    assert_eq!(y, vector(&[1i8, 3, -128]));
    assert_eq!(
        op("DequantizeLinear", &[], &[&y, scale, zero]),
        vector(&[0f32, 4.0, -258.0])
    );
}

#[test]
fn a_wave_has_one_frequency() {
    let wave = (0..30).map(|at| (f64::from(at) * 7.0 * std::f64::consts::TAU / 30.0).sin());
    let y = op(
        "DFT",
        &[("onesided", Int(1))],
        &[&array(&[1, 30, 1], &Vec::from_iter(wave))],
    );
    let mut wanted = [0.0; 32];
    wanted[2 * 7 + 1] = -15.0;
    assert_close(&y, &array(&[1, 16, 2], &wanted));
}
