//! Seeded random graphs, on a device beside the host.
//!
//! A kind fixes the first layer and the precision. Up to two layers of any other kind follow.

use anycl::{ElementType, Engine};
use anycl_testkit::stress::{self, Rng};
use anycl_testkit::{Driver, Faulty};

use crate::layers::{self, LAYERS};
use crate::net::Net;
use crate::{open, without_long_integers};

/// The type in the file, and whether half precision is asked for.
const PRECISIONS: [(ElementType, bool); 3] = [
    (ElementType::F32, false),
    (ElementType::F32, true),
    (ElementType::F16, false),
];

/// A graph of this kind, with at most `more` further layers.
pub fn draw(kind: usize, element: ElementType, rng: &mut Rng, [longest, more]: [usize; 2]) -> Net {
    let mut layer = LAYERS[kind % LAYERS.len()];
    let opset = rng.choice(Vec::from_iter(
        [11, 13, 18, 24, 24].into_iter().filter(|&it| it >= layer.2),
    ));
    let n = Net::with(rng.fork(), opset.unwrap(), element);
    n.longest.set(longest);
    let mut x = n.strided(&n.any_shape(n.size(layer.1[0]..=layer.1[1])));
    for _ in 0..=n.size(0..=more) {
        x = layer.3(&n, x);
        let array = n.array(x);
        let largest = array
            .to_f64()
            .unwrap()
            .into_iter()
            .fold(0.0, |top, it| it.abs().max(top));
        if largest > 16.0 || array.len() > 64 * longest * longest || array.shape().len() > 5 {
            break;
        }
        let suits = |it: &layers::Layer| {
            (it.1[0]..=it.1[1]).contains(&array.shape().len()) && it.2 <= n.opset
        };
        layer = n.pick(&Vec::from_iter(LAYERS.into_iter().filter(suits)));
        if n.size(0..=5) == 0 {
            n.output(x);
        }
    }
    n.output(x);
    n
}

/// Checks `short` graphs in a short run, each of its own kind, from the kind `first` on.
fn run(engine: &Engine, first: usize, short: u64, limits: [usize; 2]) {
    stress::cases([short, short], |kind, rng| {
        let kind = first + kind as usize;
        let (element, half) = PRECISIONS[kind % 3];
        draw(kind, element, rng, limits).check(engine, half);
        format!(
            "{} in {element}, half: {half}",
            LAYERS[kind % LAYERS.len()].0
        )
    });
}

/// Between them, these three have every layer in every precision.
#[test]
fn on_a_cpu() {
    Driver::Pocl.run(|| run(&open("cpu"), 0, 23, [40, 0]));
}

#[test]
fn on_a_desktop_gpu() {
    (Faulty::new().discrete_gpu()).run(|| run(&open("gpu"), 23, 23, [40, 0]));
}

#[test]
fn no_kernel_races_or_strays() {
    Driver::Oclgrind.run(|| run(&open("0"), 46, 23, [8, 1]));
}

#[test]
fn on_mesa() {
    for driver in [Driver::Rusticl, Driver::Clover] {
        driver.run(|| run(&open("0"), 0, 12, [8, 0]));
    }
}

#[test]
fn on_a_phone() {
    let mali = Faulty::new().gpu().name("Mali-G610");
    mali.run(|| {
        let engine = open("gpu");
        run(&engine, 0, 6, [40, 1]);
        // These layers have kernels of their own on a phone.
        let has_own =
            |kind: &usize| ["attention", "depthwise convolution"].contains(&LAYERS[*kind].0);
        for (kind, seed) in (0..LAYERS.len()).filter(has_own).cycle().zip(0..8) {
            draw(kind, ElementType::F32, &mut Rng::with_seed(seed), [20, 0]).check(&engine, false);
        }
    });
}

#[test]
fn on_opencl_1_1_without_long_integers() {
    without_long_integers(|| run(&open("cpu"), 2, 10, [24, 0]));
}

#[test]
#[ignore = "long; ANYCL_DEVICE names the device"]
fn on_the_chosen_device() {
    let engine = open(&std::env::var("ANYCL_DEVICE").expect("ANYCL_DEVICE names the device"));
    // Graphs share few kernels, so nothing is gained by taking the kinds in turn.
    stress::cases([300, 1], |_, rng| {
        let kind = rng.usize(..3 * LAYERS.len());
        let (element, half) = PRECISIONS[kind % 3];
        let limits = rng.choice([[8, 2], [24, 2], [40, 1], [150, 0]]).unwrap();
        draw(kind, element, rng, limits).check(&engine, half);
        "random graphs".into()
    });
}

/// Random graphs reach only some of these in a short run.
#[test]
fn every_function_and_reduction_is_right() {
    Driver::Oclgrind.run(|| {
        let n = Net::with(Rng::with_seed(2), 24, ElementType::F32);
        let (x, names) = (
            n.input(&[3, 8]),
            [&layers::ACTIVATIONS[..], &layers::SMOOTH, &layers::JUMPING].concat(),
        );
        let positive = n.positive(x);
        let mut terms = Vec::from_iter(names.iter().map(|name| n.op(name, &[x])));
        terms.extend(layers::OF_POSITIVES.map(|name| n.op(name, &[positive])));
        terms
            .chunks(8)
            .for_each(|terms| n.output(n.op("Sum", terms)));
        // Oclgrind misreads both of these once they are optimised.
        let (truth, whole) = (
            n.given(n.filled(&[3, 1], |at| at > 0)),
            n.cast(x, ElementType::I32),
        );
        n.output(n.cast(n.op("Not", &[n.op("Not", &[truth])]), ElementType::F32));
        n.output(n.op("Abs", &[whole]));
        for op in layers::REDUCTIONS {
            n.output(n.op(&format!("Reduce{op}"), &[positive, n.list(&[1])]));
        }
        n.check(&open("0"), false);
    });
}

#[test]
fn each_portable_family_reads_patches_and_applies_curves() {
    let settings = [
        ("tiled m=16 n=16 k=8 rows=4 cols=4", 8, false),
        ("tiled m=8 n=16 k=4 rows=2 cols=2 fill=16 slice=32", 9, true),
        ("blocked rows=4 cols=4 width=4 down=2 across=2", 9, false),
        ("blocked rows=2 cols=4 width=2 down=2 across=2", 8, true),
    ];
    (Faulty::new().discrete_gpu()).run(|| {
        let engine = open("gpu");
        for (setting, channels, half) in settings {
            let n = Net::new();
            let (x, weights) = (
                n.input(&[2, 2 * channels, 7, 6]),
                n.fixed(n.noise(&[12, channels, 3, 2], 0.125)),
            );
            let y = n.op(
                "Conv; group=2; pads=[2, 0, 1, 1]; strides=[2, 1]; dilations=[1, 2]",
                &[x, weights, n.weights(&[12])],
            );
            n.output(n.op("Add", &[n.op("Gelu", &[y]), n.input(&n.shape(y))]));
            n.check(&engine.with_setting(Some(setting.parse().unwrap())), half);
        }
        // These two read no patches.
        for (setting, rows) in [
            ("packed rows=3 width=4 panel=2 k=16", 7),
            ("gemv across=4 down=2", 1),
        ] {
            let n = Net::new();
            let y = n.op(
                "Gemm",
                &[n.input(&[rows, 21]), n.weights(&[21, 13]), n.weights(&[13])],
            );
            n.output(n.op("Add", &[n.op("HardSwish", &[y]), n.input(&[rows, 13])]));
            n.check(&engine.with_setting(Some(setting.parse().unwrap())), false);
        }
    });
}
