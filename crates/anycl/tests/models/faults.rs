//! Bad inputs and bad drivers.

use anycl::{Array, Dimension, ErrorKind, Value};
use anycl_testkit::{Driver, Faulty, LossSignal};

use crate::net::Net;
use crate::runs::classifier;
use crate::{open, refused};

#[test]
fn a_bad_index_names_its_node_and_the_model_still_runs() {
    Driver::Pocl.run(|| {
        let n = Net::new();
        let [tokens, _] = classifier(&n);
        let model = n.check(&open("cpu"), false);
        for index in [50, -51, 1 << 32, i64::MIN] {
            n.replace(
                tokens,
                n.filled(&[20], |at| if at == 13 { index } else { 0 }),
            );
            refused(
                n.run(&model),
                &["(Gather)", "out of range for an axis of size 50"],
            );
        }
        n.replace(tokens, n.filled(&[20], |_| -50i64));
        n.compare(&n.run(&model).unwrap(), false);
    });
}

#[test]
fn wrong_inputs_are_refused_by_name() {
    Driver::Pocl.run(|| {
        for device in ["native", "cpu"] {
            let (n, engine) = (Net::new(), open(device));
            n.output(n.op("MatMul", &[n.input(&[2, 3]), n.weights(&[3, 2])]));
            n.graph.borrow_mut().inputs[0].shape = Some(vec![Dimension::Fixed(2), Dimension::Free]);
            let (model, good) = (n.load(&engine, false).unwrap(), n.noise(&[2, 3], 1.0));
            let run = |inputs: &[(&str, &Array)]| model.run(inputs.iter().copied());
            refused(run(&[]), &["needs a value for `v0`"]);
            refused(run(&[("x", &good)]), &["`x` does not exist", "`v0`"]);
            refused(
                run(&[("v0", &good), ("v0", &good)]),
                &["`v0` is given twice"],
            );
            refused(
                run(&[("v0", &n.filled(&[2, 3], |_| 0i32))]),
                &["`v0` must hold f32, not i32"],
            );
            refused(
                run(&[("v0", &n.noise(&[3, 3], 1.0))]),
                &["`v0` must have the shape [2, ?], not [3, 3]"],
            );
            refused(
                run(&[("v0", &n.noise(&[2, 4], 1.0))]),
                &["node `v2` (MatMul)"],
            );
            let foreign = open(if device == "cpu" { "native" } else { "cpu" })
                .to_tensor(&good)
                .unwrap();
            refused(
                model.run([("v0", Value::from(foreign))]),
                &["`v0`", "engine"],
            );
            refused(engine.record(|| run(&[("v0", &good)])), &["record"]);
        }
    });
}

#[test]
fn check_names_the_first_node_that_a_driver_gets_wrong() {
    let broken = Faulty::new()
        .replace("x * y0", "x * y0 * 1.25f")
        .replace_only_in("anycl_direct");
    for (driver, is_broken) in [(broken, true), (Faulty::new(), false)] {
        driver.run(|| {
            let n = Net::new();
            let [_, dense] = classifier(&n);
            let [model, reference] =
                ["cpu", "native"].map(|device| n.load(&open(device), false).unwrap());
            let difference = model.check(&reference, n.inputs.borrow().clone()).unwrap();
            assert_eq!(
                difference.map(|it| it.node),
                is_broken.then(|| dense.name().to_string())
            );
            refused(
                model.check(&model, n.inputs.borrow().clone()),
                &["native threads"],
            );
        });
    }
}

#[test]
fn a_lost_launch_is_an_error() {
    for signal in [LossSignal::Event, LossSignal::Callback] {
        let driver = Faulty::new().drop_launch_after("anycl_direct", 1, signal);
        driver.run(|| {
            let n = Net::new();
            classifier(&n);
            let model = n.check(&open("cpu"), false);
            assert_eq!(
                refused(n.run(&model), &["ended queued work"]).kind(),
                ErrorKind::Driver
            );
        });
    }
}
