//! Times given settings on convolutions, as `sweep` does on products.
//!
//! Each line of standard input is `TYPE LAYER [SETTING]`, such as `f32 32,1,64,64,56,3,1 tiled`. A
//! layer is the batch, the groups, the channels, the filters, the sizes of image and filter, and the
//! stride. With the argument `build`, kernels are only built and checked.

use std::error::Error;
use std::time::Instant;

use anycl_blas::tuning::Tuning;
use anycl_blas::{Backend, Convolution, Element, Layout, Method, OutputStage, Side};
use anycl_runtime::{Cache, Needs, Request, Target};

type Outcome<T> = Result<T, Box<dyn Error>>;

/// The seconds for each of several queued calls with a bias and ReLU, and the operations in one.
fn time<T: Element>(
    backend: &Backend,
    layer: &str,
    method: Method,
    rounds: usize,
) -> Outcome<[f64; 2]> {
    let numbers: Vec<usize> = layer.split(',').map(str::parse).collect::<Result<_, _>>()?;
    let [batch, groups, channels, filters, size, kernel, stride] = numbers[..].try_into()?;
    let convolution = Convolution::new([channels, size, size], filters, [kernel; 2]);
    let convolution = convolution
        .groups(groups)
        .stride([stride; 2])
        .padding([kernel / 2; 2]);
    let (of_weights, of_input) = (
        convolution.weights_layout()?,
        convolution.input_layout(batch)?,
    );
    let of_output = convolution.output_layout(batch)?;

    let area = |layout: Layout| layout.rows() * layout.cols();
    let period = Vec::from_iter((0..1009).map(|_| T::from_f32(fastrand::f32() - 0.5)));
    let len = area(of_weights).max(batch * area(of_input));
    let values = backend.upload(&period.repeat(len / period.len() + 1))?;
    let bias = backend.upload(&vec![period[0]; filters])?;
    let weights = backend.pack(values.view(of_weights)?, Side::Left)?;
    let mut output = backend.zeros::<T>(batch * area(of_output))?;
    let mut run = |calls: u32| -> Outcome<f64> {
        let start = Instant::now();
        for _ in 0..calls {
            let stage = OutputStage::new().row_bias(bias.as_vector()).relu();
            let (from, to) = (values.view(of_input)?, output.view_mut(of_output)?);
            backend.convolve(method, &convolution, weights.view(), from, stage, to)?;
        }
        backend.finish()?;
        Ok(start.elapsed().as_secs_f64() / f64::from(calls))
    };
    run(1)?;
    let calls = (0.002 / run(1)?).clamp(1.0, 20.0) as u32;
    let seconds = (0..rounds).try_fold(f64::INFINITY, |best, _| run(calls).map(|x| x.min(best)))?;
    Ok([
        seconds,
        (2 * batch * area(of_output) * of_weights.cols()) as f64,
    ])
}

fn main() -> Outcome<()> {
    let build = std::env::args().nth(1).is_some_and(|word| word == "build");
    let backend = match anycl_runtime::choose(&Request::from_env()?, Needs::default())?.target {
        Target::OpenCl(context) => {
            Backend::open(&context, Cache::open_default(), Tuning::default())?
        }
        Target::Native => Backend::native(),
    };
    for line in std::io::stdin().lines() {
        let line = line?;
        let mut words = line.splitn(3, ' ');
        let time = match words.next() {
            Some("f16") => time::<half::f16>,
            Some("f32") => time::<f32>,
            _ => return Err("the type must be f16 or f32".into()),
        };
        let layer = words.next().unwrap_or_default();
        let pinned = words.next().map(str::parse).transpose()?;
        let method = Method {
            pinned,
            ..Method::default()
        };
        match time(&backend, layer, method, if build { 0 } else { 3 }) {
            Ok(_) if build => {}
            Ok([seconds, operations]) => {
                let gflops = operations / seconds / 1e9;
                println!("{gflops:9.1} GFLOP/s {:9.1} us  {line}", seconds * 1e6);
            }
            Err(error) => println!("failed: {line}: {error}"),
        }
    }
    Ok(())
}
