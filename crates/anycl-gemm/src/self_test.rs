//! The small products on which a set of kernels is tested before its first use.
//!
//! The numbers are so short that every sum is exact in any order, so results must match bit for
//! bit. Every element outside the matrices is NaN in the inputs and a guard value in the output.

use std::sync::Arc;

use anycl_core::layout::Extent;
use anycl_core::{Axis, ElementType, Error, ErrorKind, Layout, Result, SelfTestFailure, Stream};
use anycl_core::{TensorLayout, TensorRef};
use anycl_kernels::{Access, KernelSpec, Major, Math, Params, Scalar};

use crate::plan::{KernelSet, ProductKernels};
use crate::{
    Activation, Epilogue, F32Mode, Images, Patches, Plan, Problem, Product, Window, launch,
};

const GUARD: f64 = -77.0;
const BATCH: usize = 2;
const IMAGES: usize = 2;
/// Small whole multiples of this are subnormal in `f16`.
const TINY: f64 = 1.0 / (1 << 20) as f64;

/// Builds a plan's kernels, and tests them unless the disk has a verdict. One test has an aligned C
/// that must not be read, and one a misaligned C that must. The kernels for matrix units get a
/// third, as they have their own way to read an aligned C.
pub(crate) fn run(stream: &Stream, plan: &Plan) -> Result<()> {
    let specs = Vec::from_iter(plan.launches.iter().map(|launch| launch.kernel));
    let third = matches!(
        plan.kernels.main(),
        KernelSpec::Gemm(Params::Mma(_) | Params::Wgmma(_), _)
    );
    let kinds = &[(true, false), (false, true), (true, true)][..2 + usize::from(third)];
    stream.self_test(&specs, |stream| {
        let test = |&(tidy, reads_c)| SelfTest::new(&plan.kernels, tidy, reads_c).run(stream, plan);
        kinds
            .iter()
            .find_map(|kind| test(kind).transpose())
            .transpose()
    })
}

/// A small problem that a set of kernels suits, with more than one tile each way and ragged edges.
struct SelfTest {
    problem: Problem,
    /// With a window, each row of B is one channel of images that lie side by side.
    layouts: [Layout; 3],
    window: Option<Window>,
    /// With patches, each row of A is one pixel.
    patches: Option<Patches>,
    /// Whether the epilogue, if there is one, has ReLU. It always has every term.
    relu: bool,
    alpha: f64,
    beta: f64,
    /// Whether the sums have room for a fraction, which TF32 would lose.
    fractions: bool,
    /// Whether B holds subnormal `f16`, which OpenCL lets an image turn into zeros.
    subnormal: bool,
}

/// A batch with `rows` and `cols`, with gaps all round it.
fn spaced(rows: usize, cols: usize, col_major: bool, aligned: bool) -> Layout {
    let layout = match col_major {
        true => Layout::col_major(rows, cols),
        false => Layout::row_major(rows, cols),
    };
    let odd = usize::from(!aligned);
    let leading = (layout.length + 1).next_multiple_of(16) + odd;
    (layout.leading(leading).offset(16 + odd)).batch(BATCH, layout.lines * leading + 16)
}

/// A, B and C for a product.
fn layouts(kernels: &KernelSet, product: &ProductKernels, tidy: bool) -> [Layout; 3] {
    let tile = kernels.main().footprint().map_or([1; 3], |f| f.tile);
    let [rows, cols, depth] = tile.map(|size| size as usize);
    let family = product.params.family();
    let vector = match family.reads_whole_vectors() {
        true => family.alignment(product.form.input) as usize,
        false => 1,
    };
    let m = (rows + 11).next_multiple_of(vector);
    let n = match product.params {
        Params::Gemv(_) => 1,
        _ if tidy => cols + 8,
        _ => (cols + 5).next_multiple_of(vector),
    };
    // Pipelines must wrap around, and so must the passes of a deep panel.
    let k = (9 * depth).min(depth + 512).min(2 * depth.max(256)) + 3;
    let input = |side: usize, access: Access, extent| {
        let turned = product.packs[side].is_some_and(|pack| pack.transpose);
        let aligned = access.aligned && product.packs[side].is_none();
        spaced(extent, k, (access.major == Major::Edge) != turned, aligned)
    };
    [
        input(0, product.form.a, m),
        input(1, product.form.b, n).t(),
        spaced(m, n, false, tidy),
    ]
}

/// The window of a convolution with about this many output pixels in all its images.
fn window(pixels: usize, tidy: bool) -> Window {
    let (width, stride) = if tidy { (8, 1) } else { (37, 2) };
    let across = (width - 1) / stride + 1;
    let down = pixels.div_ceil(IMAGES * across) | 1;
    Window {
        size: [down * stride, width],
        kernel: [3; 2],
        stride: [stride; 2],
        padding: [1; 2],
        dilation: [1; 2],
        flipped: false,
        output: [down, across],
        image: down * stride * width,
        end: 0,
    }
}

/// A convolution about as large as this product, whose layouts become its own.
fn convolution([a, b, c]: &mut [Layout; 3], tidy: bool) -> Window {
    let (window, channels) = (window(c.cols(), tidy), a.cols().div_ceil(9));
    *a = spaced(a.rows(), 9 * channels, a.col_major, a.offset % 16 == 0);
    *b = spaced(channels, IMAGES * window.image, false, tidy);
    *c = spaced(c.rows(), IMAGES * window.pixels(), false, tidy);
    let end = (channels - 1) * b.leading + b.cols();
    Window { end, ..window }
}

/// The same with the channels last. Their number is a multiple of `vector`.
fn channels_last([a, b, c]: &mut [Layout; 3], tidy: bool, vector: usize) -> Patches {
    let (window, channels) = (
        window(c.rows(), tidy),
        a.cols().div_ceil(9).next_multiple_of(vector),
    );
    *a = spaced(IMAGES * window.image, channels, false, a.offset % 16 == 0);
    *b = spaced(9 * channels, b.cols(), b.col_major, b.offset % 16 == 0);
    *c = spaced(IMAGES * window.pixels(), c.cols(), false, tidy);
    let strides = [window.image, window.size[1], 1].map(|pixels| pixels * a.leading);
    Patches {
        window,
        channels,
        strides,
    }
}

impl SelfTest {
    fn new(kernels: &KernelSet, tidy: bool, reads_c: bool) -> Self {
        let (alpha, beta) = if reads_c { (2.0, -1.0) } else { (1.0, 0.0) };
        let (mut window, mut patches) = (None, None);
        let (problem, layouts) = match *kernels {
            KernelSet::Multiply(product) => {
                let (input, mut layouts) = (product.form.input, layouts(kernels, &product, tidy));
                let output = product.reduce.map_or(product.form.output, |r| r.output);
                let mut problem = Problem::multiply(input, output, layouts);
                let types = [input, output].map(ElementType::from);
                if product.form.patches {
                    let vector = if tidy {
                        16
                    } else {
                        product.params.family().alignment(input)
                    };
                    let patches =
                        patches.insert(channels_last(&mut layouts, tidy, vector as usize));
                    problem = Problem::patches(types, F32Mode::Exact, layouts, patches);
                } else if product.form.gathered {
                    let window = window.insert(convolution(&mut layouts, tidy));
                    let (kernel, cols) = (window.kernel, layouts[2].cols());
                    problem = Problem::convolution(types, F32Mode::Exact, layouts, kernel, cols);
                }
                problem.fused = product.reduce.map_or(product.form.fused, |r| r.fused);
                (problem, layouts)
            }
            KernelSet::Scale(kernel) => {
                let layouts = [(9, 0), (0, 37), (9, 37)].map(|(r, c)| spaced(r, c, false, tidy));
                let mut problem = Problem::multiply(kernel.output, kernel.output, layouts);
                problem.fused = kernel.fused;
                (problem, layouts)
            }
        };
        let fractions = problem.input.bytes() >= 4
            && !matches!(kernels, KernelSet::Multiply(product) if product.form.math == Math::Tf32);
        let subnormal = match kernels.main() {
            KernelSpec::Gemm(Params::Mobile(mobile), form) => {
                form.input == Scalar::F16 && mobile.images > 0 && mobile.half == 0
            }
            _ => false,
        };
        Self {
            problem,
            layouts,
            window,
            patches,
            relu: !tidy,
            alpha: if subnormal { alpha / TINY } else { alpha },
            beta,
            fractions,
            subnormal,
        }
    }

    /// A, B and C before the call, and a residual that lies as C does. Its first column and its
    /// first row are the biases.
    fn data(&self) -> [Vec<f64>; 4] {
        let mut rng = fastrand::Rng::with_seed(1);
        let taps = self.window.map_or(1, |window| window.taps());
        [0, 1, 2, 3].map(|position| {
            let layout = &self.layouts[position.min(2)];
            let outside = if position == 2 { GUARD } else { f64::NAN };
            let mut values = vec![outside; layout.end().unwrap_or(0) + 16];
            for (item, row, col) in elements(layout) {
                // At each depth only one operand has a fraction, so that products stay short.
                let channel = self.patches.map_or(row, |patches| row % patches.channels);
                let turns = [col / taps % 2 == 0, channel % 2 == 1, false, false];
                let fraction = self.fractions && turns[position];
                values[layout.index(item, row, col)] = match position {
                    2 if self.beta == 0.0 => f64::NAN,
                    1 if self.subnormal => f64::from(rng.i8(-2..=2)) * TINY,
                    _ => f64::from(rng.i8(-2..=2)) + if fraction { 1.0 / 2048.0 } else { 0.0 },
                };
            }
            values
        })
    }

    fn expected(&self, [a, b, c, terms]: &[Vec<f64>; 4]) -> Vec<f64> {
        let [of_a, of_b, of_c] = &self.layouts;
        let rows_of = |values: &[f64], layout: &Layout| -> Vec<f64> {
            let value = |(item, row, col)| values[layout.index(item, row, col)];
            elements(layout).map(value).collect()
        };
        let (mut a, mut b) = (rows_of(a, of_a), rows_of(b, of_b));
        let (m, n, k) = (
            of_c.rows(),
            of_c.cols(),
            if self.patches.is_some() {
                of_b.rows()
            } else {
                of_a.cols()
            },
        );
        if let Some(Patches {
            window, channels, ..
        }) = self.patches
        {
            let mut gathered = vec![0.0; BATCH * m * k];
            for (item, tap) in
                (0..BATCH).flat_map(|item| (0..window.taps()).map(move |tap| (item, tap)))
            {
                for (row, pixel) in window.row(tap, 0).take(m).enumerate() {
                    let Some(pixel) = pixel else { continue };
                    let from = &a[(item * of_a.rows() + pixel) * channels..][..channels];
                    gathered[(item * m + row) * k + tap * channels..][..channels]
                        .copy_from_slice(from);
                }
            }
            a = gathered;
        }
        if let Some(window) = &self.window {
            let mut gathered = Vec::new();
            for channel in b.chunks(of_b.cols()) {
                let places = (0..window.taps()).flat_map(|tap| window.row(tap, 0).take(n));
                gathered.extend(places.map(|at| at.map_or(0.0, |at| channel[at])));
            }
            b = gathered;
        }
        let pixels = self.window.map_or(n, |window| window.pixels());
        let mut expected = c.clone();
        for line in 0..BATCH * m {
            let (item, row) = (line / m, &a[line * k..][..k]);
            let to = &mut expected[of_c.index(item, line % m, 0)..][..n];
            for value in to.iter_mut() {
                *value = if self.beta == 0.0 {
                    0.0
                } else {
                    self.beta * *value
                };
            }
            for (x, ys) in row.iter().zip(b[item * k * n..].chunks(n)) {
                to.iter_mut()
                    .zip(ys)
                    .for_each(|(sum, y)| *sum += self.alpha * x * y);
            }
            for (col, sum) in to.iter_mut().enumerate().filter(|_| self.problem.fused) {
                let places = [
                    (item, line % m, 0),
                    (0, 0, col % pixels),
                    (item, line % m, col),
                ];
                *sum += places
                    .map(|(i, r, c)| terms[of_c.index(i, r, c)])
                    .iter()
                    .sum::<f64>();
                *sum = if self.relu { sum.max(0.0) } else { *sum };
            }
        }
        let output = ElementType::from(self.problem.output);
        output.decode(&output.encode(&expected))
    }

    /// Every addend is taken from `terms`, which lies as C does.
    fn epilogue<'a>(&self, terms: TensorRef<'a>) -> Epilogue<'a> {
        let three @ TensorLayout {
            axes: [items, rows, cols],
            ..
        } = terms.layout.into();
        let pixels = self.window.map_or(cols.size, |window| window.pixels());
        let (images, cols) = (
            Axis::new(cols.size / pixels, pixels as isize),
            Axis::new(pixels, 1),
        );
        let one = Axis::ONE;
        let axes = [
            [items, rows, one, one],
            [one, one, one, cols],
            [items, rows, images, cols],
        ];
        Epilogue {
            addends: axes.map(|axes| Some(terms.with(three.with(axes)))),
            activation: if self.relu {
                Activation::Relu
            } else {
                Activation::None
            },
            ..Epilogue::default()
        }
    }

    /// What is wrong with the kernels' result, if anything.
    fn run(&self, stream: &Arc<Stream>, like: &Plan) -> Result<Option<SelfTestFailure>> {
        let executor = stream.executor().expect("a plan is for a device");
        let (mut kernels, mut slices) = (like.kernels, 1);
        if let KernelSet::Multiply(product) = &mut kernels {
            product.as_row = false;
            slices += u64::from(product.reduce.is_some());
        }
        let plan = Plan::following(
            executor.target(),
            &self.problem,
            like.candidate,
            kernels,
            slices,
        )
        .map_err(|why| {
            Error::new(
                ErrorKind::Unsupported,
                format!("it cannot be checked: {why}"),
            )
        })?;
        let (data, Problem { input, output, .. }) = (self.data(), self.problem);
        let types = [input, input, output, output].map(ElementType::from);
        let upload = |at: usize| stream.constant(&types[at].encode(&data[at]));
        let buffers: Vec<_> = (0..3 + usize::from(self.problem.fused))
            .map(upload)
            .collect::<Result<_>>()?;
        let tensor = |at: usize| buffers[at].whole().cast(types[at], self.layouts[at.min(2)]);
        let product = Product {
            factors: [self.alpha, self.beta],
            operands: [0, 1, 2].map(tensor),
            epilogue: buffers
                .get(3)
                .map(|_| self.epilogue(tensor(3)))
                .unwrap_or_default(),
            patches: self.patches,
            images: self.window.map(|window| Images {
                count: IMAGES,
                step: window.pixels(),
                window,
            }),
        };
        // SAFETY: the buffers were made to hold the problem's layouts, and are used nowhere else.
        unsafe { launch::submit(&plan, &launch::kernels(executor, &plan)?, &product) }?;
        SelfTestFailure::find(
            (&buffers[2], types[2]),
            &self.layouts[2],
            &self.expected(&data),
        )
    }
}

/// The item, row and column of every element, row after row.
fn elements(layout: &Layout) -> impl Iterator<Item = (usize, usize, usize)> {
    let (rows, cols) = (layout.rows(), layout.cols());
    (0..layout.count * rows)
        .flat_map(move |line| (0..cols).map(move |col| (line / rows, line % rows, col)))
}
