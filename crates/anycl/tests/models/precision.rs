//! What `f16` cannot hold is kept in `f32`, or is an error.

use anycl::{ElementType, ErrorKind};
use anycl_testkit::{Driver, Faulty};

use crate::layers::spelt_norm;
use crate::net::{NONE, Net};
use crate::{open, refused};

#[test]
fn an_overflow_names_its_node_and_the_model_still_runs() {
    for driver in [Faulty::new(), Faulty::new().discrete_gpu()] {
        driver.run(|| {
            let (n, engine) = (Net::new(), open("0"));
            let x = n.input(&[4, 16]);
            let first = n.op("MatMul", &[x, n.fixed(n.floats(&[16, 16], |_| 0.5))]);
            n.output(n.op("MatMul", &[first, n.weights(&[16, 16])]));
            let model = n.check(&engine, true);
            // First the product overflows, and then its input does.
            for value in [1e4, 1e5] {
                n.replace(x, n.floats(&[4, 16], |_| value));
                let error = refused(
                    n.run(&model),
                    &[
                        &format!("node `{}` (MatMul)", first.name()),
                        "too large for f16",
                    ],
                );
                assert_eq!(error.kind(), ErrorKind::Fault);
            }
            n.replace(x, n.array(x));
            n.compare(&n.run(&model).unwrap(), true);

            let n = Net::new();
            n.output(n.op(
                "MatMul",
                &[n.input(&[4, 16]), n.fixed(n.floats(&[16, 16], |_| 1e5))],
            ));
            refused(
                n.load(&engine, true).and_then(|model| n.run(&model)),
                &["(MatMul)", "f16 cannot hold its weight"],
            );
        });
    }
}

#[test]
fn masks_sums_and_squares_do_not_overflow() {
    Driver::Oclgrind.run(|| {
        let engine = open("0");
        // The device has one kernel for the first depth, and none for the second.
        for depth in [4, 3] {
            let n = Net::new();
            let seen = n.cast(
                n.given(n.filled(&[5], |key| i64::from(key < 3))),
                ElementType::F32,
            );
            let mask = n.by("Mul", n.op("Sub", &[n.number(1.0), seen]), f32::MIN);
            let scores = n.op("MatMul", &[n.input(&[2, depth]), n.input(&[depth, 5])]);
            n.output(n.op(
                "MatMul",
                &[
                    n.op("Softmax", &[n.op("Add", &[scores, mask])]),
                    n.input(&[5, depth]),
                ],
            ));
            n.check(&engine, true);
        }

        let n = Net::new();
        let x = n.op("Identity", &[n.given(n.noise(&[2, 8], 16384.0))]);
        let squares = n.op("ReduceSumSquare", &[x, n.list(&[1])]);
        let results = [
            spelt_norm(&n, x, &[-1], 1e-5, true),
            spelt_norm(&n, x, &[-1], 1e-5, false),
            n.op("Div", &[x, n.op("Sqrt", &[squares])]),
        ];
        // A mask may follow a layer, before the largest of its results is taken.
        let masked = n.op(
            "Add",
            &[
                n.op("MatMul", &[results[0], n.weights(&[8, 8])]),
                n.given(n.floats(&[2, 8], |at| [0.0, f32::MIN][at % 2])),
            ],
        );
        n.output(n.op("ReduceMax", &[masked, n.list(&[1])]));
        results
            .into_iter()
            .for_each(|y| n.output(n.op("Softmax", &[y])));
        let (found, expected) = (
            n.run(&n.check(&engine, true)).unwrap(),
            n.expected().unwrap(),
        );
        for (found, expected) in found.iter().zip(expected.iter()) {
            let mut pairs = found
                .to_f64()
                .unwrap()
                .into_iter()
                .zip(expected.to_f64().unwrap());
            assert!(pairs.all(|(x, y)| (x - y).abs() < 1e-2));
        }
    });
}

#[test]
fn a_file_in_f16_may_keep_its_statistics_in_f32() {
    Driver::Oclgrind.run(|| {
        let n = Net::with(fastrand::Rng::with_seed(1), 23, ElementType::F16);
        let [gain, bias, mean, variance] =
            [1e3f32, 0.0, 0.0, 1e6].map(|value| n.fixed(n.filled(&[2], |_| value)));
        n.output(n.op(
            "BatchNormalization",
            &[n.input(&[1, 2, 4]), gain, bias, mean, variance],
        ));
        n.check(&open("0"), false);
    });
}

#[test]
fn infinities_and_nan_pass_as_on_the_host() {
    for driver in [Driver::Pocl, Driver::Oclgrind] {
        driver.run(|| {
            let n = Net::new();
            let odd = [
                f32::NAN,
                f32::INFINITY,
                f32::NEG_INFINITY,
                f32::MIN,
                f32::MAX,
            ];
            let x = n.given(n.floats(&[5, 20], |at| {
                if at % 20 == 7 {
                    odd[at / 20]
                } else {
                    (at % 3) as f32
                }
            }));
            for op in ["Relu", "Sigmoid", "Softmax"] {
                n.output(n.op(op, &[x]));
            }
            n.output(n.op("ReduceMax", &[x, n.list(&[1])]));
            n.check(&open("0"), false);
        });
    }
}

#[test]
fn an_infinity_reaches_only_the_outputs_that_depend_on_it() {
    let check = || {
        let n = Net::new();
        let odd = |at| [1.0, f32::INFINITY][usize::from(at == 4 * 12 + 6)];
        let x = n.given(n.floats(&[1, 2, 8, 12], odd));
        let weights = |taps| n.fixed(n.floats(&[2, 2, taps, taps], |_| 0.5));
        for (text, taps) in [
            ("Conv; strides=[2, 2]; pads=[1, 1, 1, 1]", 3),
            ("ConvTranspose; strides=[2, 2]", 3),
            ("ConvTranspose; strides=[1, 3]; dilations=[2, 2]", 2),
        ] {
            n.output(n.op(text, &[x, weights(taps)]));
        }
        for mode in ["linear", "cubic"] {
            let text = format!("Resize; mode={mode}; coordinate_transformation_mode=asymmetric");
            n.output(n.op(&text, &[x, NONE, NONE, n.list(&[1, 2, 8, 24])]));
        }
        n.check(&open("0"), false);
    };
    Faulty::new().run(check);
    Faulty::new().discrete_gpu().run(check);
}
