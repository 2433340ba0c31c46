//! Times functions marked `#[kernel]` on the device that `ANYCL_DEVICE` names, beside OpenCL C that
//! is written directly and beside NumPy, and then on native threads beside plain rayon. Every result
//! is verified. The argument names a Python that has NumPy.
//!
//! ```sh
//! cargo run --release -p anycl --example rust_kernels -- python3
//! ```

mod kernels;
mod plain;
mod race;

use std::process::Command;

use anycl::{Buffer, DeviceKind, Engine};
use anycl_runtime::Arg;
use kernels::*;
use race::{Outcome, Peer, Problem, heading, least_times, report};

fn random(len: usize, seed: u64) -> Vec<f32> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..len).map(|_| random.f32()).collect()
}

fn word(number: usize) -> Arg<'static> {
    Arg::U32(number as u32)
}

/// The sides of the grids, and the width, height and rounds of Mandelbrot's set.
fn sizes(engine: &Engine) -> ([usize; 2], [usize; 3]) {
    match engine.device().kind() {
        DeviceKind::Gpu => ([7680, 8640], [3840, 2880, 500]),
        _ => ([3840, 4320], [512, 384, 250]),
    }
}

fn beside_opencl_c(peer: &Peer<'_>) -> Outcome<()> {
    let engine = peer.engine;
    heading(engine, "OpenCL C");
    let ([width, height], _) = sizes(engine);
    let (len, grid) = (width * height, [width, height]);
    let (x, y) = (&random(len, 1), &random(len, 2));
    let (ours_x, ours_y) = (&engine.upload(x)?, &engine.upload(y)?);
    let theirs = [peer.upload(x)?, peer.upload(y)?];
    let [their_x, their_y] = [0, 1].map(|at| Arg::Mem(theirs[at].mem()));
    let sides = [their_x, word(width), word(height)];
    let count = if engine.device().kind() == DeviceKind::Gpu {
        1 << 16
    } else {
        1 << 11
    };
    let bodies: &[[f32; 4]] = bytemuck::cast_slice(&x[..4 * count]);
    let ours_bodies = &engine.upload(bodies.as_flattened())?;
    let (cols, rows) = (256, len / 1024 / 256 * 256);

    let problems = [
        Problem {
            name: "saxpy",
            grid: &[len],
            len,
            ours: &|out| engine.map_into(0..len, saxpy::with(1.7, ours_x, ours_y), out),
            expected: &|i| saxpy(i, 1.7, x, y),
            tolerance: 0.0,
            arguments: &[Arg::F32(1.7), their_x, their_y],
        },
        Problem {
            name: "stencil",
            grid: &grid,
            len,
            ours: &|out| engine.map_into(0..len, stencil::with(ours_x, width, height), out),
            expected: &|i| stencil(i, x, width, height),
            tolerance: 0.0,
            arguments: &sides,
        },
        Problem {
            name: "stencil (queued)",
            grid: &grid,
            len,
            ours: &|out| engine.compute(0..len, stencil::with(ours_x, width, height), out),
            expected: &|i| stencil(i, x, width, height),
            tolerance: 0.0,
            arguments: &sides,
        },
        Problem {
            name: "blur",
            grid: &grid,
            len,
            ours: &|out| engine.compute([height, width], blur::with(ours_x, width, height), out),
            expected: &|i| blur((i / width, i % width), x, width, height),
            tolerance: 0.0,
            arguments: &sides,
        },
        Problem {
            name: "nbody",
            grid: &[count],
            len: 3 * count,
            ours: &|out| engine.compute(0..count, nbody::with(ours_bodies), out),
            expected: &|i| nbody(i / 3, bodies)[i % 3],
            // The pulls nearly cancel, and each has the error of `rsqrt`.
            tolerance: 1e-6 * count as f64,
            arguments: &[their_x, word(count)],
        },
        Problem {
            name: "log_sum_exp (of rows)",
            grid: &[rows],
            len: rows,
            ours: &|out| engine.compute(0..rows, log_sum_exp::with(ours_x, cols), out),
            expected: &|row| log_sum_exp(row, x, cols),
            tolerance: 1e-5,
            arguments: &[their_x, word(cols)],
        },
        Problem {
            name: "softmax (from those)",
            grid: &[cols, rows],
            len: rows * cols,
            ours: &|out| engine.compute(0..rows * cols, softmax::with(ours_x, ours_y, cols), out),
            expected: &|i| softmax(i, x, y, cols),
            tolerance: 1e-5,
            arguments: &[their_x, their_y, word(cols)],
        },
        Problem {
            name: "exponential",
            grid: &[rows * cols],
            len: rows * cols,
            ours: &|out| engine.compute(0..rows * cols, exponential::with(ours_x, ours_y), out),
            expected: &|i| exponential(i, x, y),
            tolerance: 1e-5,
            arguments: &[their_x, their_y],
        },
    ];
    problems.iter().try_for_each(|problem| problem.race(peer))?;
    race_mandelbrot::<false>(peer, "unfused (Mandelbrot)")?;
    race_mandelbrot::<true>(peer, "mandelbrot (mul_add)")
}

fn race_mandelbrot<const FUSED: bool>(peer: &Peer<'_>, name: &str) -> Outcome<()> {
    let (_, [width, height, limit]) = sizes(peer.engine);
    let (len, step) = (width * height, 3.0 / width as f32);
    let call = mandelbrot::with::<FUSED>(width, step, limit as u32);
    Problem {
        name,
        grid: &[width, height],
        len,
        ours: &|out| peer.engine.map_into(0..len, call.clone(), out),
        expected: &|i| mandelbrot::<FUSED>(i, width, step, limit as u32),
        tolerance: 0.0,
        arguments: &[word(width), Arg::F32(step), word(limit)],
    }
    .race(peer)
}

fn beside_numpy(engine: &Engine, python: &str) -> Outcome<()> {
    const LEN: usize = 4_000_000;
    const BINS: usize = 256;
    heading(engine, "NumPy");
    let x = random(LEN, 1);
    let (ours, mut bins, mut sums) = (
        engine.upload(&x)?,
        engine.buffer::<u32>(BINS)?,
        engine.buffer::<f32>(LEN)?,
    );
    let times = least_times(2, |turn| {
        if turn == 0 {
            bins.fill(0..BINS, 0)?;
            engine.scatter_add(0..LEN, histogram::with(&ours, BINS as f32), &mut bins)?;
        } else {
            engine.scan(0..LEN, element::with(&ours), &mut sums)?;
        }
        Ok(engine.finish()?)
    })?;
    let (mut counts, mut total, mut agree) = (vec![0; BINS], 0.0, true);
    for (value, sum) in x.iter().zip(sums.to_vec()?) {
        counts[(value * BINS as f32) as usize] += 1;
        total += f64::from(*value);
        agree &= (f64::from(sum) - total).abs() <= 1e-5 * total;
    }
    if !agree || bins.to_vec()? != counts {
        return Err("the histogram or the prefix sum is wrong".into());
    }

    let script = [
        "-c",
        include_str!("numpy_peer.py"),
        &LEN.to_string(),
        &BINS.to_string(),
    ];
    let output = Command::new(python).args(script).output();
    let printed = output.map_or(String::new(), |it| {
        String::from_utf8_lossy(&it.stdout).into()
    });
    let mut theirs = printed.split_whitespace().flat_map(str::parse);
    for (name, ours) in ["histogram", "prefix sum"].into_iter().zip(times) {
        report(name, LEN, [ours, theirs.next().unwrap_or(f64::NAN)]);
    }
    if printed.is_empty() {
        println!("  `{python}` has no NumPy: name a Python that has as the argument");
    }
    Ok(())
}

fn beside_rayon(engine: &Engine) -> Outcome<()> {
    fn race<T: anycl::Number>(
        engine: &Engine,
        (name, len): (&str, usize),
        call: anycl::Call<'_, T>,
        plain: impl Fn(&mut [T]),
    ) -> Outcome<()> {
        let (mut ours, mut theirs): (Buffer<T>, _) = (engine.buffer(len)?, vec![T::zeroed(); len]);
        let times = least_times(2, |turn| {
            match turn {
                0 => engine.map_into(0..len, call.clone(), &mut ours)?,
                _ => plain(&mut theirs),
            }
            Ok(())
        })?;
        if *ours.map()? != theirs {
            return Err(format!("{name} is wrong").into());
        }
        report(name, len, [times[0], times[1]]);
        Ok(())
    }

    heading(engine, "rayon");
    let ([width, height], [across, down, limit]) = sizes(engine);
    let (len, step, limit) = (width * height, 3.0 / across as f32, limit as u32);
    let (x, y) = (&random(len, 1), &random(len, 2));
    race(engine, ("saxpy", len), saxpy::with(1.7, x, y), |out| {
        plain::saxpy(out, 1.7, x, y)
    })?;
    let call = stencil::with(x, width, height);
    race(engine, ("stencil", len), call, |out| {
        plain::stencil(out, x, width, height)
    })?;
    let call = mandelbrot::with::<false>(across, step, limit);
    race(engine, ("mandelbrot", across * down), call, |out| {
        plain::mandelbrot(out, across, step, limit)
    })
}

fn main() -> Outcome<()> {
    let (engine, python) = (Engine::best()?, std::env::args().nth(1));
    if let Some(peer) = Peer::on(&engine, include_str!("peers.cl"))? {
        beside_opencl_c(&peer)?;
    }
    beside_numpy(&engine, python.as_deref().unwrap_or("python3"))?;
    if cfg!(debug_assertions) {
        println!("Native threads are timed only in a release build.");
        return Ok(());
    }
    beside_rayon(&Engine::builder().device("native").build()?)
}
