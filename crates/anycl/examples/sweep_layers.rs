//! Times given settings on a model's layers, as `sweep` does on products.
//!
//! The arguments are a type, `f16` or `f32`, and two files. Each line of the first is a layer, as
//! `images,size,channels,filters,taps,stride,residual`, where the last is 0 or 1. Each line of the
//! second is a setting, and an empty one stands for the default. It prints a row of microseconds for
//! each layer, with `-` where a setting does not suit.

use std::error::Error;
use std::time::Instant;

use anycl_core::{Alarm, ElementType, Layout, Recording, Stream, Tensor, TensorLayout, f16};
use anycl_gemm::Planner;
use anycl_gemm::tuning::Tuning;
use anycl_nn::operators::{Activation, Call, Dense, Operator, Packing, Slide};
use anycl_runtime::{Cache, Needs, Queue, Request, Target};
use rayon::prelude::*;

type Outcome<T> = Result<T, Box<dyn Error + Send + Sync>>;

/// The launches in one recording.
const REPEATS: u32 = 8;
/// The elements of the largest tensor.
const LEN: usize = 1 << 27;

struct Bench {
    planner: Planner,
    /// The input and the weights, the residual, the output, and the status.
    buffers: [Tensor; 4],
}

impl Bench {
    fn record(&self, layer: [usize; 7], setting: &str) -> Outcome<Recording> {
        let [images, size, channels, filters, taps, stride, residual] = layer;
        let mut planner = self.planner.clone();
        planner.pinned = (!setting.is_empty()).then(|| setting.parse()).transpose()?;
        let (target, element) = (
            planner.executor().ok_or("no device")?.target(),
            self.buffers[0].element_type(),
        );
        let slide = Slide {
            taps,
            stride,
            dilation: 1,
            padding: [taps / 2; 2],
        };
        let packing = Packing::new(target, element, [1, filters, taps * taps * channels]);
        let dense = Operator::Dense(Dense {
            slides: [slide; 2],
            packing,
            activation: Activation::Relu,
            late_residual: false,
        });
        let part = |buffer: usize, shape: &[usize]| {
            TensorLayout::contiguous(shape).map(|it| self.buffers[buffer].recast(element, it))
        };
        let shape = [
            images,
            size.div_ceil(stride),
            size.div_ceil(stride),
            filters,
        ];
        let inputs = [
            part(0, &[images, size, size, channels]),
            part(0, &[packing.elements()]),
            part(0, &[filters]),
            part(1, &shape).filter(|_| residual != 0),
            part(1, &[channels]),
        ];
        let output = &part(2, &shape).ok_or("the layer is too large")?;
        // SAFETY: the output and the status have buffers of their own, and the tensors are those of a layer.
        let launch = |_| unsafe {
            let status = *self.buffers[3]
                .borrow()
                .with(Layout::row_major(1, 1))
                .into_output();
            let alarm = (element == ElementType::F16).then_some(Alarm { status, tag: 1 });
            dense.launch(Call {
                planner: &planner,
                inputs: &inputs,
                output,
                alarm,
            })
        };
        Ok(planner.record(|| (0..REPEATS).try_for_each(launch))?.0)
    }

    fn time(&self, layer: [usize; 7], setting: &str) -> Outcome<f64> {
        let mut recording = self.record(layer, setting)?;
        let mut once = || {
            let start = Instant::now();
            recording.replay()?;
            self.planner.finish()?;
            Outcome::Ok(start.elapsed().as_secs_f64() / f64::from(REPEATS))
        };
        let first = once()?;
        Ok(if first > 5e-4 {
            first
        } else {
            once()?.min(once()?)
        })
    }
}

fn main() -> Outcome<()> {
    let [element, layers, settings] = &Vec::from_iter(std::env::args().skip(1))[..] else {
        return Err("usage: sweep_layers TYPE LAYERS SETTINGS".into());
    };
    let (element, settings) = (element.parse()?, std::fs::read_to_string(settings)?);
    let parse = |line: &str| {
        Ok(line
            .split(',')
            .map(str::parse)
            .collect::<Result<Vec<_>, _>>()?[..]
            .try_into()?)
    };
    let layers = std::fs::read_to_string(layers)?
        .lines()
        .map(parse)
        .collect::<Outcome<Vec<[usize; 7]>>>()?;
    let Target::OpenCl(context) =
        anycl_runtime::choose(&Request::from_env()?, Needs::default())?.target
    else {
        return Err("it needs an OpenCL device".into());
    };
    let planner = Planner::new(
        Stream::open(Queue::new(&context)?, Cache::open_default()),
        Tuning::default(),
    );
    let period = Vec::from_iter((0..1 << 12).map(|_| (fastrand::f32() - 0.5) / 8.0));
    let random = || match element {
        ElementType::F16 => planner
            .upload(&Vec::from_iter(period.iter().copied().map(f16::from_f32)).repeat(LEN >> 12))
            .map(Tensor::from),
        _ => planner.upload(&period.repeat(LEN >> 12)).map(Tensor::from),
    };
    let buffers = [
        random()?,
        random()?,
        planner.zero_tensor(element, &[LEN])?,
        planner.zero_tensor(ElementType::U32, &[1])?,
    ];
    let (bench, settings) = (Bench { planner, buffers }, Vec::from_iter(settings.lines()));
    // Kernels are built side by side before anything is timed.
    settings.par_iter().with_max_len(1).for_each(|setting| {
        layers
            .iter()
            .for_each(|&layer| drop(bench.record(layer, setting)))
    });
    for layer in layers {
        let times = settings.iter().map(|setting| {
            bench
                .time(layer, setting)
                .map_or("-".into(), |it| format!("{:.1}", it * 1e6))
        });
        println!("{layer:?} {}", Vec::from_iter(times).join(" "));
    }
    Ok(())
}
