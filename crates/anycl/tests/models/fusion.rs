//! What is fused takes few launches, and what only looks like a pattern is still right.

use anycl::{Engine, Place};
use anycl_testkit::{Driver, Faulty};

use crate::layers::{batch_norm, spelt_norm};
use crate::net::{Net, Val};
use crate::open;

/// Checks a graph of one output, and gives the kernels of a warm run.
fn launches(driver: &Faulty, engine: &Engine, build: impl FnOnce(&Net) -> Val) -> String {
    let n = Net::new();
    n.output(build(&n));
    let model = n.check(engine, false);
    driver.clear_calls();
    n.run(&model).unwrap();
    driver.calls().launches().join(" ").replace("anycl_", "")
}

fn spelt_gelu(n: &Net, x: Val, root: f32) -> Val {
    let gate = n.by("Add", n.op("Erf", &[n.by("Div", x, root)]), 1.0);
    n.by("Mul", n.op("Mul", &[x, gate]), 0.5)
}

fn spelt_attention(n: &Net, tokens: usize, mask: impl FnOnce(Val) -> Val) -> Val {
    let [q, k, v] = [(); 3].map(|()| n.input(&[2, tokens, 8]));
    let k = n.op("Transpose; perm=[0, 2, 1]", &[k]);
    let scores = mask(n.by("Div", n.op("MatMul", &[q, k]), 4.0));
    n.op("MatMul", &[n.op("Softmax", &[scores]), v])
}

#[test]
fn layers_and_patterns_take_one_launch() {
    let driver = Faulty::new();
    driver.run(|| {
        let engine = open("cpu");
        let check = |expected: &str, build: &dyn Fn(&Net) -> Val| {
            assert_eq!(launches(&driver, &engine, build), expected)
        };
        let dense = |n: &Net, x| {
            n.op(
                "Add",
                &[n.op("MatMul", &[x, n.weights(&[16, 16])]), n.weights(&[16])],
            )
        };
        // The images are copied to channels-last, and back.
        check("map direct direct map", &|n| {
            let x = n.input(&[1, 16, 5, 5]);
            let layer = |x| {
                batch_norm(
                    n,
                    n.op("Conv; pads=[1, 1, 1, 1]", &[x, n.weights(&[16, 16, 3, 3])]),
                )
            };
            let first = n.op("Relu", &[layer(x)]);
            n.op("Relu", &[n.op("Add", &[layer(first), first])])
        });
        check("direct", &|n| {
            let x = n.input(&[5, 16]);
            n.op(
                "Add",
                &[x, spelt_gelu(n, dense(n, x), std::f32::consts::SQRT_2)],
            )
        });
        check("direct", &|n| {
            let y = dense(n, n.input(&[5, 16]));
            let inner = n.op("Add", &[y, n.by("Mul", n.by("Pow", y, 3.0), 0.044715)]);
            let gate = n.by("Add", n.op("Tanh", &[n.by("Mul", inner, 0.797_884_6)]), 1.0);
            n.op("Mul", &[n.by("Mul", y, 0.5), gate])
        });
        check("direct map", &|n| {
            let x = n.input(&[5, 16]);
            n.op("Sum", &[(); 3].map(|()| dense(n, x)))
        });
        for centres in [false, true] {
            check("rows", &|n| {
                let y = spelt_norm(n, n.input(&[5, 16]), &[-1], 1e-5, centres);
                n.op(
                    "Add",
                    &[n.op("Mul", &[n.weights(&[16]), y]), n.weights(&[16])],
                )
            });
        }
        check("attention", &|n| {
            spelt_attention(n, 5, |scores| n.op("Add", &[scores, n.input(&[5, 5])]))
        });
        // The parts of a concatenation are written in place.
        check("map map", &|n| {
            n.op(
                "Concat; axis=1",
                &[(); 2].map(|()| n.op("Relu", &[n.input(&[3, 16])])),
            )
        });
    });
}

#[test]
fn what_only_resembles_a_pattern_is_right() {
    Driver::Oclgrind.run(|| {
        let engine = open("0");
        let check = |build: &dyn Fn(&Net) -> Val| {
            let n = Net::new();
            n.output(build(&n));
            n.check(&engine, false);
        };
        let one = |n: &Net, value| n.fixed(n.floats(&[1; 4], |_| value));
        check(&|n| spelt_gelu(n, n.input(&[8]), 1.42));
        // A constant of many axes adds axes to the result.
        check(&|n| {
            let x = n.input(&[3, 4]);
            let mean = n.op("ReduceMean", &[n.op("Mul", &[x, x]), n.list(&[1])]);
            let root = n.op("Sqrt", &[n.by("Add", mean, 0.1)]);
            n.op("Mul", &[x, n.op("Div", &[one(n, 1.0), root])])
        });
        check(&|n| {
            let weights = n.op(
                "Softmax",
                &[n.op("MatMul", &[n.input(&[3, 4]), n.input(&[4, 3])])],
            );
            let weights = n.op("Where", &[n.op("IsNaN", &[weights]), one(n, 0.0), weights]);
            n.op("MatMul", &[weights, n.input(&[3, 4])])
        });
        // The first query sees only padding, so all its scores are the lowest float, and not twice that.
        check(&|n| {
            spelt_attention(n, 3, |scores| {
                let padded = n.op(
                    "Add",
                    &[
                        scores,
                        n.given(n.floats(&[3], |key| [f32::MIN, f32::MIN, 0.0][key])),
                    ],
                );
                let causal = n.fixed(n.filled(&[3, 3], |at| at % 3 <= at / 3));
                n.op("Where", &[causal, padded, n.number(f32::MIN)])
            })
        });
        // A square result has one term for each row, which is no bias. The product is an output too.
        for is_output in [false, true] {
            check(&|n| {
                let y = n.op("MatMul", &[n.input(&[4, 4]), n.weights(&[4, 4])]);
                is_output.then(|| n.output(y));
                n.op("Relu", &[n.op("Add", &[y, n.weights(&[4, 1])])])
            });
        }
    });
}

#[test]
fn outputs_may_be_inputs_constants_and_parts_of_each_other() {
    Driver::Oclgrind.run(|| {
        let (n, engine) = (Net::new(), open("0"));
        let (x, empty) = (n.input(&[2, 4]), n.input(&[0, 4]));
        let (part, folded) = (n.op("Neg", &[x]), n.op("Neg", &[n.weights(&[2, 4])]));
        let whole = n.op("Concat; axis=0", &[part, empty, x, part, folded]);
        let scalar = n.op("ReduceSum; keepdims=0", &[whole]);
        let all = [
            x,
            part,
            folded,
            whole,
            scalar,
            n.op("Identity", &[x]),
            n.op("Identity", &[part]),
            n.op("Relu", &[empty]),
        ];
        all.into_iter().for_each(|it| n.output(it));
        let model = n.check(&engine, false);

        // Outputs on the device outlive the next run, and may be inputs.
        let given = |x: anycl::Value| [(all[0].name(), x), (empty.name(), n.array(empty).into())];
        let kept = model.run_on_device(given(n.array(x).into())).unwrap();
        let next = model.run(given((&kept[1]).into())).unwrap();
        assert_eq!(next.named(&part.name()), Some(&n.array(x)));
        n.compare(
            &Vec::from_iter(kept.iter().map(|it| engine.to_array(it).unwrap())),
            false,
        );
        let places = Vec::from_iter(kept.placement().into_iter().map(|it| it.place));
        assert_eq!(places[..2], [Place::Device, Place::Folded]);

        // A run may write into the caller's tensors, and leaves its input as it was.
        let (mut kept, other) = (kept.into_vec(), n.noise(&[2, 4], 1.0));
        let input = engine.to_tensor(&other).unwrap();
        model.run_into(given((&input).into()), &mut kept).unwrap();
        assert_eq!(engine.to_array(&input).unwrap(), other);
        n.replace(x, other);
        n.compare(
            &Vec::from_iter(kept.iter().map(|it| engine.to_array(it).unwrap())),
            false,
        );
        assert!(model.run_into(given((&kept[1]).into()), &mut kept).is_err());
    });
}

#[test]
fn the_memory_of_attention_grows_with_the_tokens_and_not_their_square() {
    let driver = Faulty::new();
    driver.run(|| {
        let (n, engine) = (Net::new(), open("cpu"));
        n.output(spelt_attention(&n, 4, |scores| scores));
        let model = n.check(&engine, false);
        driver.clear_calls();
        for (_, array) in n.inputs.borrow_mut().iter_mut() {
            *array = n.noise(
                &Vec::from_iter(
                    array
                        .shape()
                        .iter()
                        .map(|&it| if it == 4 { 1024 } else { it }),
                ),
                1.0,
            );
        }
        n.run(&model).unwrap();
        let (bytes, each) = (
            driver.calls().buffer_sizes().iter().sum::<u64>(),
            2 * 1024 * 8 * 4,
        );
        assert!((4 * each..6 * each).contains(&bytes), "{bytes}");
    });
}
