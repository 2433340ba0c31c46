//! Channels-last convolutions, whose A is patches of the images.

use anycl::{ElementType, Engine, Layout};
use anycl_gemm::{Epilogue, Patches, Product, Window};
use fastrand::Rng;

use crate::shapes::Stream;

/// Checks `count` layers on images with sides up to `limit`. The values are small whole numbers, so
/// that every sum is exact. Aligned layers have channels in whole vectors.
pub fn check_random(engine: &Engine, stream: &Stream, count: usize, limit: usize) {
    let (engine, mut rng) = (stream.method.on(engine), Rng::with_seed(count as u64));
    let family = stream.method.pinned.expect("it names a setting").params;
    let vector = family.family().alignment(stream.types[0].scalar()) as usize;
    for _ in 0..count {
        let mut pair = |least: usize, most: usize| [(); 2].map(|()| rng.usize(least..=most));
        let (kernel, stride, dilation) = (pair(1, 3), pair(1, 2), pair(1, 2));
        let (output, padding, [images, quads]) = (pair(1, limit), pair(0, 2), pair(1, 3));
        let reach = |at: usize| (output[at] - 1) * stride[at] + (kernel[at] - 1) * dilation[at] + 1;
        let size = [0, 1].map(|at| reach(at).saturating_sub(2 * padding[at]).max(1));
        let (channels, n) = match stream.aligned {
            true => (quads * vector, vector * rng.usize(1..6)),
            false => (2 * quads + 1, rng.usize(1..30)),
        };
        let window = Window {
            size,
            kernel,
            stride,
            padding,
            dilation,
            flipped: false,
            output,
            image: 0,
            end: 0,
        };
        let strides = [size[0] * size[1], size[1], 1].map(|pixels| pixels * channels);
        let patches = Patches {
            window,
            channels,
            strides,
        };
        check(&engine, stream, patches, [images, n], &mut rng);
    }
}

fn check(
    engine: &Engine,
    stream: &Stream,
    patches: Patches,
    [images, n]: [usize; 2],
    rng: &mut Rng,
) {
    let (window, channels, strides) = (patches.window, patches.channels, patches.strides);
    let (m, k) = (images * window.pixels(), window.taps() * channels);
    let of_b = match stream.transposes[1] {
        true => Layout::col_major(k, n),
        false => Layout::row_major(k, n),
    };
    let [a, b] = [images * strides[0], k * n]
        .map(|len| Vec::from_iter((0..len).map(|_| f64::from(rng.i8(-2..=2)))));
    let element = |row: usize, p: usize| {
        let (pixel, tap) = (row % window.pixels(), p / channels);
        let pixel = [pixel / window.output[1], pixel % window.output[1]];
        let tap = [tap / window.kernel[1], tap % window.kernel[1]];
        let [y, x] = [0, 1].map(|at| {
            let padded = pixel[at] * window.stride[at] + tap[at] * window.dilation[at];
            (padded.checked_sub(window.padding[at])).filter(|&place| place < window.size[at])
        });
        Some(
            a[row / window.pixels() * strides[0]
                + y? * strides[1]
                + x? * strides[2]
                + p % channels],
        )
    };
    let term = |at: usize, p| element(at / n, p).unwrap_or(0.0) * b[of_b.index(0, p, at % n)];
    let expected = Vec::from_iter((0..m * n).map(|at| (0..k).map(|p| term(at, p)).sum::<f64>()));

    let [input, output]: [ElementType; 2] = stream.types;
    let upload = |element: ElementType, values: &[f64]| engine.upload(&element.encode(values));
    let [a, b] = [&a, &b].map(|values| upload(input, values).unwrap());
    let c = upload(output, &vec![f64::NAN; m * n]).unwrap();
    // SAFETY: the buffers hold these layouts and the images, and C is used nowhere else.
    unsafe {
        let product = Product {
            factors: [1.0, 0.0],
            operands: [
                a.whole().cast(input, Layout::row_major(1, channels)),
                b.whole().cast(input, of_b),
                *c.whole()
                    .cast(output, Layout::row_major(m, n))
                    .into_output(),
            ],
            epilogue: Epilogue::default(),
            images: None,
            patches: Some(patches),
        };
        anycl_gemm::run(engine.planner(), &product).unwrap();
    }
    let found = output.decode(&c.to_vec().unwrap());
    let expected = output.decode(&output.encode(&expected));
    assert!(
        found == expected,
        "{stream:?}\n{window:?}, {channels} channels, {n} filters"
    );
}
