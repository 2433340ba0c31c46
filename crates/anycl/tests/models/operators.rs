//! The safe operators, for networks that are written by hand.

use anycl::{Array, Attribute, ElementType, Engine, Result, Tensor};
use anycl_testkit::Driver;

use crate::net::Net;
use crate::{open, refused};

/// Runs `body` on native threads, on a CPU device, and on one that checks the kernels for GPUs.
fn on_all(body: impl Fn(&Engine) -> Result<()>) {
    body(&open("native")).unwrap();
    for driver in [Driver::Pocl, Driver::Oclgrind] {
        driver.run(|| body(&open("0")).unwrap());
    }
}

fn all(engine: &Engine, x: &Tensor, gain: &Tensor, mask: &Tensor) -> Result<[Tensor; 6]> {
    // Its last two axes are swapped, and one of them runs backwards.
    let x = &x.t().step(2, -1)?;
    Ok([
        engine.softmax(x, 2)?,
        engine.layer_norm(x, gain, Some(gain), 0.5)?,
        engine.gelu(x)?,
        engine.max_pool(x, [3, 2], [2, 1], [1, 0])?,
        engine.average_pool(x, [3, 2], [2, 1], [1, 0])?,
        engine.attention(x, x, x, Some(mask), true)?,
    ])
}

#[test]
fn they_agree_with_a_model_when_called_and_when_replayed() {
    on_all(|engine| {
        let n = Net::new();
        let (input, gain, mask) = (
            n.input(&[1, 2, 8, 5]),
            n.input(&[8]),
            n.given(n.filled(&[5, 5], |at| at % 4 != 1)),
        );
        let turned = n.op("Transpose; perm=[0, 1, 3, 2]", &[input]);
        let x = n.op(
            "Slice",
            &[
                turned,
                n.list(&[-1]),
                n.list(&[-9]),
                n.list(&[2]),
                n.list(&[-1]),
            ],
        );
        let window = "kernel_shape=[3, 2]; strides=[2, 1]; pads=[1, 0, 1, 0]";
        n.output(n.op("Softmax; axis=2", &[x]));
        n.output(n.op("LayerNormalization; epsilon=0.5", &[x, gain, gain]));
        n.output(n.op("Gelu", &[x]));
        n.output(n.op(&format!("MaxPool; {window}"), &[x]));
        n.output(n.op(&format!("AveragePool; {window}"), &[x]));
        n.output(n.op("Attention; is_causal=1", &[x, x, x, mask]));

        let [x, gain, mask] = [input, gain, mask].map(|it| engine.to_tensor(&n.array(it)).unwrap());
        let compare = |results: &[Tensor]| {
            n.compare(
                &Vec::from_iter(results.iter().map(|it| engine.to_array(it).unwrap())),
                false,
            )
        };
        compare(&all(engine, &x, &gain, &mask)?);
        let mut x = x;
        let (mut recording, results) = engine.record(|| all(engine, &x, &gain, &mask))?;
        for _ in 0..2 {
            let values = n.noise(&n.shape(input), 2.0);
            x.write(values.values::<f32>()?)?;
            n.replace(input, values);
            recording.replay()?;
            compare(&results);
        }
        Ok(())
    });
}

#[test]
fn other_types_empty_tensors_and_bad_arguments() {
    on_all(|engine| {
        let x = engine.tensor(&[2, 2], &[1.0f32, 1.0, 3.0, 3.0])?;
        for (element, code) in [(ElementType::F16, 10), (ElementType::F64, 11)] {
            let y = engine.softmax(
                &engine.apply("Cast", &[("to", Attribute::Int(code))], &[(&x).into()])?,
                1,
            )?;
            assert_eq!(
                (y.element_type(), engine.to_array(&y)?.to_f64()?),
                (element, vec![0.5; 4])
            );
        }
        assert_eq!(engine.gelu(&x.slice(0, 0..0)?)?.shape(), [0, 2]);
        let gather = |index: i64| {
            engine.apply(
                "Gather",
                &[],
                &[(&x).into(), Array::new(&[2], [index, 0])?.into()],
            )
        };
        assert_eq!(gather(-1)?.to_vec::<f32>()?, [3.0, 3.0, 1.0, 1.0]);
        refused(gather(2), &["Gather", "range"]);
        refused(engine.softmax(&x, 2), &["Softmax", "axis"]);
        refused(engine.max_pool(&x, [1, 1], [1, 1], [0, 0]), &["MaxPool"]);
        refused(
            engine.layer_norm(&x, &engine.tensor(&[3], &[1.0f32; 3])?, None, 0.1),
            &["LayerNormalization"],
        );
        refused(
            engine.apply("Frobnicate", &[], &[x.into()]),
            &["Frobnicate", "not supported"],
        );
        Ok(())
    });
}

#[test]
fn a_log_softmax_keeps_a_probability_that_is_nearly_one() {
    on_all(|engine| {
        let mut rows = [[-18.0f32; 40]; 2];
        (rows[0][3], rows[1][0], rows[1][39]) = (0.0, 0.0, 0.0);
        let x = engine.tensor(&[2, 40], rows.as_flattened())?;
        let y = engine
            .apply("LogSoftmax", &[], &[x.into()])?
            .to_vec::<f32>()?;
        let expected = [(3, -39.0 * (-18f32).exp()), (40, -std::f32::consts::LN_2)];
        for (at, wanted) in expected {
            assert!((y[at] / wanted - 1.0).abs() < 1e-4, "{y:?} on {engine:?}");
        }
        Ok(())
    });
}
