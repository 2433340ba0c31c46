//! Damaged arguments of `anycl run`, and values of flags.

use anycl::Engine;
use anycl_bench::Transposes;
use anycl_source::{Options, Source, Target, prepare};
use anycl_testkit::fuzz;

use super::argument::Argument;
use super::{run, version};
use crate::values;

const KERNEL: &str = "typedef struct { int a[3]; } S;
    kernel void k(global float3 *a, global S *b, local half *c, uchar4 d, bool e, global void *f) {}";

#[test]
fn arguments() {
    let source = [Source::new("k.cl", KERNEL).unwrap()];
    let program = prepare(&source, &Options::default(), &Target::new((1, 2), "")).unwrap();
    let params = program.kernels[0].params.as_ref().unwrap();
    let samples = [
        "zeros:6x4",
        "i16:zeros:12",
        "u8:local:64",
        "1, 2,3",
        "f16:-0.5,inf",
        "true",
    ];
    fuzz::capped(|fuzzer| {
        let engine = Engine::builder().device("native").build().unwrap();
        let words = "zeros: local: f64: u64: x x0 false a.npy m.safetensors:a";
        fuzzer.run_text(("arguments of anycl run", 4000), &samples, words, |text| {
            let places = params.iter().map(Some).chain([None]);
            let taken = places.filter_map(|param| Argument::new(text, param, &engine).ok());
            let check = |argument: &Argument| match argument {
                Argument::Value(scalar, bytes) => {
                    assert_eq!(bytes.len(), scalar.size() * text.split(',').count())
                }
                Argument::Buffer(held) => assert_eq!(held.bytes() == 0, held.shape().contains(&0)),
                Argument::Local(..) => assert!(text.contains("local:")),
            };
            taken.inspect(check).count() > 0
        });
    });
}

#[test]
fn flags() {
    fuzz::capped(|fuzzer| {
        let samples = ["128x3072x768", "64x48", "250ms", "1.5m", "NT", "1.2"];
        fuzzer.run_text(
            ("values of flags", 5000),
            &samples,
            "x X × s m n t",
            |text| {
                let shape = values::timed_shape(text);
                if let Ok(shape) = shape {
                    assert_eq!(shape.to_string().parse(), Ok(shape));
                }
                let others = values::duration(text).is_ok() | text.parse::<Transposes>().is_ok();
                shape.is_ok() | run::sizes(text).is_ok() | version(text).is_ok() | others
            },
        );
    });
}
