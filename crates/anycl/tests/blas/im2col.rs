//! im2col and col2im.

use std::collections::BTreeMap;

use anycl::{Complex, Convolution, Engine, ErrorKind, Field, Layout, f16};
use fastrand::Rng;

use crate::common::{self, Guarded, Placement, Wide, bound, layout, narrow, place};
use crate::each_field;

/// Pairs are a height and a width.
#[derive(Clone, Copy, Debug)]
struct Case {
    batch: usize,
    channels: usize,
    size: [usize; 2],
    kernel: [usize; 2],
    stride: [usize; 2],
    padding: [usize; 2],
    dilation: [usize; 2],
    flipped: bool,
}

/// The usual 3×3 layer.
const SAME: Case = Case {
    batch: 2,
    channels: 3,
    size: [5, 7],
    kernel: [3, 3],
    stride: [1, 1],
    padding: [1, 1],
    dilation: [1, 1],
    flipped: false,
};

impl Case {
    /// Sizes may be 0, and padding wider than the kernel.
    fn random(rng: &mut Rng, side: usize) -> Self {
        let mut pair = |range: std::ops::Range<usize>| [0; 2].map(|_| rng.usize(range.clone()));
        let case = Self {
            size: pair(0..side),
            kernel: pair(1..5),
            stride: pair(0..5).map(|x| x.max(1)),
            padding: pair(0..4),
            dilation: pair(0..5).map(|x| x.max(1)),
            batch: rng.usize(1..3),
            channels: rng.usize(1..4),
            flipped: rng.bool(),
        };
        case.outputs()
            .map_or_else(|| Self::random(rng, side), |_| case)
    }

    fn outputs(&self) -> Option<[usize; 2]> {
        let along = |x: usize| {
            let span = (self.kernel[x] - 1) * self.dilation[x] + 1;
            Some((self.size[x] + 2 * self.padding[x]).checked_sub(span)? / self.stride[x] + 1)
        };
        Some([along(0)?, along(1)?])
    }

    fn convolution(&self) -> Convolution {
        let plain = Convolution::new([self.channels, self.size[0], self.size[1]], 1, self.kernel)
            .stride(self.stride)
            .padding(self.padding)
            .dilation(self.dilation);
        if self.flipped { plain.flipped() } else { plain }
    }

    /// The channel and pixel that an element of the columns stands for, unless that is padding.
    fn source(&self, row: usize, col: usize) -> Option<(usize, usize)> {
        let ([rows, cols], width) = (self.kernel, self.outputs()?[1]);
        let (tap, out) = ([row / cols % rows, row % cols], [col / width, col % width]);
        let along = |x: usize| {
            let turned = self.kernel[x] - 1 - tap[x];
            let tap = if self.flipped { turned } else { tap[x] };
            let at =
                (out[x] * self.stride[x] + tap * self.dilation[x]).checked_sub(self.padding[x]);
            at.filter(|&at| at < self.size[x])
        };
        Some((row / cols / rows, along(0)? * self.size[1] + along(1)?))
    }

    fn check<T: Field>(&self, engine: &Engine, rng: &mut Rng, row_major: bool) {
        let mut matrices = |rows, [height, width]: [usize; 2]| loop {
            let placement = place(rng, rows, height * width, self.batch);
            if !(row_major && placement.col_major) {
                break placement;
            }
        };
        let depth = self.channels * self.kernel[0] * self.kernel[1];
        let image = matrices(self.channels, self.size);
        let columns = matrices(depth, self.outputs().unwrap());
        let places = |of: Placement| of.elements().map(move |(i, r, c)| of.index(i, r, c));
        let links = || {
            columns.elements().map(|(item, row, col)| {
                let pixel = (self.source(row, col)).map(|(c, pixel)| image.index(item, c, pixel));
                (columns.index(item, row, col), pixel)
            })
        };
        let (convolution, conj) = (self.convolution(), rng.bool());
        let read = |from: &Guarded<T>, at| {
            if conj {
                from.at(at).conj()
            } else {
                from.at(at)
            }
        };
        let case = (self, image, columns, conj);

        let from = Guarded::<T>::random(engine, rng, places(image));
        let mut to = Guarded::<T>::unread(engine, places(columns));
        let input = from.buffer.view(layout(&image)).unwrap();
        let input = if conj { input.conj() } else { input };
        let output = to.buffer.view_mut(layout(&columns)).unwrap();
        engine.im2col(&convolution, input, output).unwrap();
        let copied = |pixel: Option<usize>| pixel.map_or(Wide::ZERO, |at| read(&from, at));
        to.check(
            ("im2col", case),
            links().map(|(at, pixel)| (at, copied(pixel), 0.0)),
        );

        // What stands for padding is NaN, and must not be read.
        let from = Guarded::<T>::new(
            engine,
            links().map(|(at, pixel)| match pixel {
                Some(_) => (at, common::random::<T>(rng)),
                None => (at, Wide::new(f64::NAN, 0.0)),
            }),
        );
        let beta = [Wide::ZERO, Wide::ONE, common::factor::<T>(rng).1][rng.usize(..3)];
        let mut to = match beta == Wide::ZERO {
            true => Guarded::<T>::unread(engine, places(image)),
            false => Guarded::<T>::random(engine, rng, places(image)),
        };
        let kept = |at| {
            if beta == Wide::ZERO {
                beta
            } else {
                beta * to.at(at)
            }
        };
        let mut terms = BTreeMap::from_iter(places(image).map(|at| (at, vec![kept(at)])));
        for (at, pixel) in links().filter_map(|(at, pixel)| Some((at, pixel?))) {
            terms.get_mut(&pixel).unwrap().push(read(&from, at));
        }
        let input = from.buffer.view(layout(&columns)).unwrap();
        let input = if conj { input.conj() } else { input };
        let output = to.buffer.view_mut(layout(&image)).unwrap();
        (engine.col2im(&convolution, input, narrow(beta), output)).unwrap();
        let sums = terms.into_iter().map(|(at, terms)| {
            let magnitude = terms.iter().map(|term| term.norm()).sum();
            (at, terms.iter().sum(), bound::<T>(terms.len(), magnitude))
        });
        to.check(("col2im", case, beta), sums);
    }
}

fn small<T: Field>(engine: &Engine, cases: usize) {
    let rng = &mut Rng::with_seed(size_of::<T>() as u64);
    SAME.check::<T>(engine, rng, true);
    for _ in 0..cases {
        let row_major = rng.bool();
        Case::random(rng, 9).check::<T>(engine, rng, row_major);
    }
}

/// Shapes that take several tasks or pieces, shortcuts, and sizes at the limits.
fn special(engine: &Engine) {
    let rng = &mut Rng::with_seed(1);
    let changes: [fn(&mut Case); 8] = [
        |case| case.size = [41, 37],
        |case| (case.size, case.padding) = ([30, 50], [4, 1]),
        |case| (case.size, case.padding, case.dilation) = ([3, 2], [3, 3], [3, 3]),
        |case| (case.size, case.batch, case.dilation) = ([4, 523], 1, [1, 2]),
        |case| (case.size, case.stride, case.kernel) = ([9, 530], [2, 2], [3, 4]),
        |case| (case.stride, case.kernel[1], case.dilation[1]) = ([usize::MAX, 2], 1, usize::MAX),
        |case| (case.padding, case.stride) = ([1 << 29; 2], [1 << 29; 2]),
        |case| case.channels = 0,
    ];
    for change in changes {
        let mut case = SAME;
        change(&mut case);
        case.check::<f32>(engine, rng, true);
    }
}

fn every_type(engine: &Engine) {
    each_field!(small(engine, 60));
    special(engine);
}

fn some_types(engine: &Engine, cases: usize) {
    small::<Complex<f32>>(engine, cases);
    small::<f16>(engine, cases);
}

#[test]
fn on_native_threads() {
    every_type(&common::native());
}

#[test]
fn on_pocl() {
    common::on_pocl(every_type);
}

#[test]
fn on_opencl_1_1() {
    common::on_mask(|engine| some_types(engine, 10));
}

#[test]
fn in_the_shape_for_gpus() {
    common::on_gpu_profile(|engine| {
        small::<f32>(engine, 100);
        special(engine);
    });
}

#[test]
fn on_slow_drivers() {
    common::on_slow_drivers(|engine| some_types(engine, 4));
}

#[test]
#[ignore = "needs a GPU"]
fn on_a_gpu() {
    every_type(&common::gpu());
}

#[test]
fn a_kernel_whose_loops_the_driver_would_cut_short_is_refused() {
    anycl_testkit::Driver::Rusticl.run(|| {
        let engine = Engine::builder().device("0").build().unwrap();
        let convolution = Convolution::new([1, 256, 256], 1, [256, 256]);
        let image = engine.zeros::<f32>(1, 1 << 16).unwrap();
        let mut columns = engine.zeros(1 << 16, 1).unwrap();
        let outcome = engine.im2col(&convolution, image.view(), columns.view_mut());
        assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Unsupported);
    });
}

#[test]
fn shapes_that_do_not_agree_are_refused_with_nothing_written() {
    let (engine, convolution) = (common::native(), SAME.convolution());
    let from = engine.upload(&[1.0f32; 2000]).unwrap();
    let mut to = engine.buffer::<f32>(2000).unwrap();
    let image = convolution.input_layout(2).unwrap();
    let columns = convolution.columns_layout(2).unwrap();
    assert_eq!(columns, Layout::row_major(27, 35).batch(2, 945));
    for (convolution, image, columns, cause) in [
        (convolution, image.t(), columns, "the image is"),
        (convolution, image, columns.t(), "needs 27x35"),
        (
            convolution,
            image,
            Layout::row_major(27, 35),
            "in a batch of 2",
        ),
        (convolution.stride([0, 1]), image, columns, "stride"),
    ] {
        let (input, output) = (from.view(image).unwrap(), to.view_mut(columns).unwrap());
        let unfolded = engine.im2col(&convolution, input, output);
        let (input, output) = (from.view(columns).unwrap(), to.view_mut(image).unwrap());
        let folded = engine.col2im(&convolution, input, 0.0, output);
        for error in [unfolded, folded].map(Result::unwrap_err) {
            assert_eq!(error.kind(), ErrorKind::InvalidArgument);
            assert!(error.to_string().contains(cause), "{error}");
        }
    }
    assert_eq!(to.to_vec().unwrap(), [0.0; 2000]);
}
