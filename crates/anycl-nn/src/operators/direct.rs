//! Runs a dense layer on a CPU device, and shares it among the threads.

use anycl_core::{Arguments, ElementType, Layout, Result, flag};
use anycl_gemm::Patches;
use anycl_kernels::nn::DirectKernel;

use super::dense::matrix;
use super::geometry::Places;
use super::packing::STRIP_VECTORS;
use super::{Call, Dense};

/// The bytes of weights, and of pixels, that stay in a core's second-level cache while they are used.
const CACHED_BYTES: usize = 128 << 10;
/// Fetching a byte of weights from memory takes as long as this many multiplications.
const WEIGHT_COST: f64 = 1.5;
/// The same for a byte of the input, which a shared cache is likely to hold.
const INPUT_COST: f64 = 0.5;

/// A layer in units of tiles.
struct Work {
    groups: usize,
    tiles: usize,
    strips: usize,
    /// The bytes of input behind a tile of rows, and of weights in a strip.
    bytes: [usize; 2],
    /// The multiplications in one tile of one strip.
    each: usize,
}

impl Work {
    /// The strips that are cached at once.
    fn panel(&self) -> usize {
        (CACHED_BYTES / self.bytes[1]).max(1)
    }

    /// The tiles of rows and the strips in one job, with which this many threads finish soonest.
    fn job(&self, threads: usize) -> [usize; 2] {
        let jobs = (1..=self.strips.min(2 * threads)).flat_map(|across| {
            let strips = self.strips.div_ceil(across);
            // The pixels are read again for each panel.
            let cached = if strips > self.panel() {
                (2 * CACHED_BYTES / self.bytes[0]).max(8)
            } else {
                self.tiles
            };
            let fewest = self.tiles.div_ceil(cached);
            (fewest..fewest + 2 * threads).map(move |down| [self.tiles.div_ceil(down), strips])
        });
        let time = |&[tiles, strips]: &[usize; 2]| {
            let jobs = self.groups * self.tiles.div_ceil(tiles) * self.strips.div_ceil(strips);
            let [tiles, strips, input, weights] =
                [tiles, strips, self.bytes[0], self.bytes[1]].map(|x| x as f64);
            let one = tiles * strips * self.each as f64
                + INPUT_COST * tiles * input
                + WEIGHT_COST * strips * weights;
            jobs.div_ceil(threads) as f64 * one
        };
        jobs.min_by(|x, y| time(x).total_cmp(&time(y)))
            .expect("there is at least one strip")
    }
}

/// `plain` is the input as a matrix, where the window is a point.
///
/// # Safety
/// As for [`Operator::launch`](super::Operator::launch), with weights in strips of this width.
pub(super) unsafe fn launch(
    dense: &Dense,
    call: Call<'_>,
    patches: &Patches,
    plain: Option<Layout>,
    width: usize,
) -> Result<()> {
    let (executor, target) = (call.executor(), call.executor().target());
    let (images, output, packing) = (call.input(0), call.output, dense.packing);
    // Processors with 64-byte vectors have 32 registers, and others may have only 16.
    let rows = if width == 16 { 8 } else { 6 };
    let kernel = executor.kernels().kernel(&DirectKernel {
        types: [images, output].map(|it| it.element_type().scalar()),
        curve: dense.activation.curve(),
        rows: rows as u32,
        vectors: STRIP_VECTORS as u32,
        width: width as u32,
        wide: target.wide(),
    })?;

    let leading = |tensor| {
        matrix(tensor)
            .expect("its pixels are evenly spaced")
            .leading
    };
    let (m, strip, size) = (
        output.len() / output.layout().axes[3].size,
        STRIP_VECTORS * width,
        images.element_type().bytes(),
    );
    let spread = dense
        .slides
        .iter()
        .map(|slide| slide.taps.min(slide.stride))
        .product::<usize>();
    let work = Work {
        groups: packing.groups,
        tiles: m.div_ceil(rows),
        strips: packing.filters.div_ceil(strip),
        bytes: [
            rows * spread * patches.channels * size,
            strip * packing.depth * size,
        ],
        each: rows * strip * packing.depth,
    };
    let [tiles, strips] = work.job(target.units() as usize);

    let [bias, residual, zeros] = [2, 3, 4].map(|at| call.optional(at));
    let mut list = Arguments::new(executor, ElementType::F32);
    list.ints(&[
        m,
        packing.filters,
        dense.slides[0].taps,
        plain.is_none().into(),
        tiles * rows,
        strips,
        work.panel().min(strips),
    ]);
    list.input(images, 0)
        .ints(&[plain.map_or(patches.strides[2], |it| it.leading)]);
    list.input(call.input(1), 0)
        .input(zeros.unwrap_or(images), 0);
    list.output(output, 0).ints(&[leading(output)]);
    list.int(
        flag(bias.is_some(), 2)
            | flag(residual.is_some(), if dense.late_residual { 16 } else { 4 }),
    );
    list.input(bias.unwrap_or(images), 0)
        .input(residual.unwrap_or(images), 0)
        .ints(&[residual.map_or(0, leading)]);
    dense.activation.push(&mut list);
    patches.push(list.alarm(call.alarm, &output.borrow()));
    let jobs = work.groups * work.tiles.div_ceil(tiles) * work.strips.div_ceil(strips);
    // SAFETY: these are the arguments in `direct.cl`, and the caller answers for the tensors.
    unsafe { list.launch_for(&kernel, jobs, 0.0) }
}
