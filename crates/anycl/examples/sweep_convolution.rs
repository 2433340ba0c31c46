//! Times given settings on convolutions, as `sweep` does on products.
//!
//! Each line of standard input is `TYPE LAYER [SETTING]`, such as `f32 32,1,64,64,56,3,1 tiled`. A
//! layer is the batch, the groups, the channels, the filters, the sizes of image and filter, and the
//! stride. With the argument `build`, kernels are only built and checked.

use std::error::Error;
use std::time::Instant;

use anycl::{Convolution, Element, Engine, Layout, OutputStage, Side};

type Outcome<T> = Result<T, Box<dyn Error>>;

/// Times queued calls, with a bias and ReLU, of one layer in each setting.
fn sweep<T: Element>(engine: &Engine, layer: &str, settings: &[&str], build: bool) -> Outcome<()> {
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
    let values = engine.upload(&period.repeat(len / period.len() + 1))?;
    let bias = engine.upload(&vec![period[0]; filters])?;
    let weights = engine.pack_weights(values.view(of_weights)?, Side::Left)?;
    let mut output = engine.buffer::<T>(batch * area(of_output))?;
    let operations = (2 * batch * area(of_output) * of_weights.cols()) as f64;

    for &setting in settings {
        let pinned = (!setting.is_empty()).then(|| setting.parse()).transpose()?;
        let engine = engine.with_setting(pinned);
        let mut run = |calls: u32| -> Outcome<f64> {
            let start = Instant::now();
            for _ in 0..calls {
                let stage = OutputStage::new().row_bias(bias.as_vector()).relu();
                let (from, to) = (values.view(of_input)?, output.view_mut(of_output)?);
                engine.convolve(&convolution, weights.view(), from, stage, to)?;
            }
            engine.finish()?;
            Ok(start.elapsed().as_secs_f64() / f64::from(calls))
        };
        let name = format!("{} {layer} {setting}", T::TYPE);
        if let Err(error) = run(1) {
            println!("failed: {name}: {error}");
        } else if !build {
            let calls = (0.001 / run(1)?).clamp(1.0, 20.0) as u32;
            let seconds = run(calls)?.min(run(calls)?).min(run(calls)?);
            let gflops = operations / seconds / 1e9;
            println!("{gflops:9.1} GFLOP/s {:9.1} us  {name}", seconds * 1e6);
        }
    }
    Ok(())
}

fn main() -> Outcome<()> {
    let build = std::env::args().nth(1).is_some_and(|word| word == "build");
    let engine = Engine::best()?;
    let text = std::io::read_to_string(std::io::stdin())?;
    let lines = Vec::from_iter(text.lines().map(|line| {
        let mut words = line.splitn(3, ' ');
        [(); 3].map(|()| words.next().unwrap_or_default())
    }));
    for lines in lines.chunk_by(|x, y| x[..2] == y[..2]) {
        let sweep = match lines[0][0] {
            "f16" => sweep::<half::f16>,
            "f32" => sweep::<f32>,
            _ => return Err("the type must be f16 or f32".into()),
        };
        let settings = Vec::from_iter(lines.iter().map(|line| line[2]));
        sweep(&engine, lines[0][1], &settings, build)?;
    }
    Ok(())
}
