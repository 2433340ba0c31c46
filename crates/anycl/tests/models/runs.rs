//! What a run costs, and what a model serves.

use std::thread;

use anycl::{Array, Model};
use anycl_testkit::{Driver, Faulty};

use crate::net::{Net, Val};
use crate::open;

/// An embedding, a dense layer and a softmax. It gives the tokens, and the dense layer.
pub fn classifier(n: &Net) -> [Val; 2] {
    let tokens = n.given(tokens(n, 20));
    let dense = n.op(
        "MatMul",
        &[
            n.op("Gather", &[n.weights(&[50, 16]), tokens]),
            n.weights(&[16, 32]),
        ],
    );
    n.output(n.op("Softmax", &[dense]));
    [tokens, dense]
}

fn tokens(n: &Net, count: usize) -> Array {
    n.filled(&[count], |_| n.size(0..=49) as i64)
}

#[test]
fn a_second_run_only_launches_and_waits_once_and_new_sizes_need_no_build() {
    for driver in [
        Faulty::new().log_details(),
        Faulty::new().discrete_gpu().log_details(),
    ] {
        driver.run(|| {
            let n = Net::new();
            let [input, _] = classifier(&n);
            let model = n.check(&open("0"), false);
            driver.clear_calls();
            n.compare(&n.run(&model).unwrap(), false);
            let calls = driver.calls();
            assert_eq!(
                ["launch", "wait", "build", "argument"].map(|it| calls.count(it)),
                [3, 1, 0, 0],
                "{calls:?}"
            );
            assert_eq!(calls.objects_made(), 0);
            for count in [19, 31, 20] {
                n.replace(input, tokens(&n, count));
                n.compare(&n.run(&model).unwrap(), false);
            }
            assert_eq!(driver.calls().count("build"), 0);
        });
    }
}

#[test]
fn threads_share_a_model_with_inputs_of_different_sizes() {
    Driver::Pocl.run(|| {
        let n = Net::new();
        let [input, _] = classifier(&n);
        let model = &n.check(&open("cpu"), false);
        let run =
            |model: &Model, tokens: &Array| model.run([(input.name(), tokens)]).unwrap().into_vec();
        let inputs = [3, 40, 40, 300].map(|count| tokens(&n, count));
        let results = thread::scope(|scope| {
            let threads = inputs
                .each_ref()
                .map(|it| scope.spawn(move || Vec::from_iter((0..20).map(|_| run(model, it)))));
            threads.map(|thread| thread.join().unwrap())
        });
        for (tokens, results) in inputs.into_iter().zip(results) {
            n.replace(input, tokens);
            n.compare(&results[0], false);
            assert!(results.iter().all(|it| *it == results[0]));
        }
        let times = model.profile(n.inputs.borrow().clone()).unwrap();
        assert_eq!(
            Vec::from_iter(times.iter().map(|it| &*it.operator)),
            ["Gather", "MatMul", "Softmax"]
        );
    });
}

#[test]
fn the_arena_is_reused_and_respects_the_largest_allocation() {
    let driver = Faulty::new().max_allocation(1 << 20);
    driver.run(|| {
        let (n, engine, bytes) = (Net::new(), open("cpu"), 400 << 10);
        let [first, second] = [(); 2].map(|()| n.input(&[1600, 64]));
        let last = (0..12).fold(first, |x, _| n.op("Softmax", &[x]));
        n.output(n.op("Sum", &[first, second, last]));
        n.check(&engine, false);
        let calls = driver.calls();
        assert!(
            (4 * bytes..5 * bytes).contains(&calls.peak_buffer_bytes()),
            "{:?}",
            calls.buffer_sizes()
        );

        let n = Net::new();
        n.output(n.op("Relu", &[n.input(&[1 << 19])]));
        let (_, outputs) = n.check_anywhere(&engine, false);
        assert!(format!("{:?}", outputs.placement()).contains("larger than the device allows"));
    });
}

/// A large weight leaves the host once it is on the device, in whatever form was needed first.
#[test]
fn a_weight_is_fetched_again_for_another_use() {
    for driver in [Faulty::new(), Faulty::new().discrete_gpu()] {
        driver.run(|| {
            let n = Net::new();
            let (x, weights) = (n.input(&[3, 70]), n.weights(&[70, 70]));
            let y = n.op("MatMul", &[x, weights]);
            let summed = n.op("CumSum", &[y, n.fixed(n.filled(&[], |_| 0i64))]);
            n.output(n.op("Gemm; transB=1", &[summed, weights]));
            n.output(n.op(
                "Slice",
                &[weights, n.list(&[0, 0]), n.op("Shape", &[summed])],
            ));
            n.output(weights);
            let (model, _) = n.check_anywhere(&open("0"), false);
            n.replace(x, n.noise(&[5, 70], 1.0));
            n.compare(&n.run(&model).unwrap(), false);
        });
    }
}

#[test]
fn a_caffe_net_gives_what_caffe_defines() {
    const NET: &str = r#"input: "x" input_dim: 1 input_dim: 1 input_dim: 3 input_dim: 3
        layer { name: "conv" type: "Convolution" bottom: "x" top: "y" convolution_param { num_output: 2 kernel_size: 1 } }
        layer { name: "relu" type: "ReLU" bottom: "y" top: "y" }
        layer { name: "pool" type: "Pooling" bottom: "y" top: "z" pooling_param { pool: AVE kernel_size: 2 stride: 2 } }"#;
    let field = |tag: &[u8], bytes: &[u8]| [tag, &[bytes.len() as u8], bytes].concat();
    let blob = |shape: &[u8], values: [f32; 2]| {
        let (shape, values) = (
            field(&[0x3a], &field(&[0x0a], shape)),
            values.map(f32::to_le_bytes),
        );
        field(
            &[0x3a],
            &[shape, field(&[0x2a], values.as_flattened())].concat(),
        )
    };
    let layer = [
        field(&[0x0a], b"conv"),
        blob(&[2, 1, 1, 1], [2.0, -1.0]),
        blob(&[2], [0.0, 5.0]),
    ];
    let weights = field(&[0xa2, 0x06], &layer.concat());
    Driver::Pocl.run(|| {
        for (device, host_nodes) in [("cpu", false), ("native", true)] {
            let model = open(device)
                .model_builder()
                .load_caffe(NET.as_bytes(), &weights)
                .unwrap();
            let x = Array::new(
                &[1, 1, 3, 3],
                [1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0],
            )
            .unwrap();
            let outputs = model.run([("x", x)]).unwrap();
            // The size is rounded up, and the windows at the edge count only what they hold.
            let expected =
                Array::new(&[1, 2, 2, 2], [6.0f32, 9.0, 15.0, 18.0, 2.0, 1.0, 0.0, 0.0]).unwrap();
            assert!(outputs[0] == expected, "{:?}", outputs[0].to_f64());
            assert_eq!(outputs.host_nodes() > 0, host_nodes);
        }
    });
}
