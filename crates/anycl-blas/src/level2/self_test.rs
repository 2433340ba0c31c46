//! Tests a kernel for structured products against native threads before its first use.
//!
//! The numbers are so short that every sum is exact in any order, so results must match bit for bit.

use std::sync::Arc;

use anycl_core::{BandLayout, SelfTestFailure};
use anycl_core::{Buffer, ElementType, Result, Stream, Triangle, VectorLayout};
use anycl_kernels::{Level2Job, Level2Kernel};

use super::jobs::{Product, Structure, Symmetry, Terms};
use super::{device, native, shares};

/// The side of the matrix. It is more than one tile, and no multiple of a vector.
const SIDE: usize = 67;

/// The key of a kernel's verdict.
#[derive(PartialEq, Eq, Hash)]
struct Tested(Level2Kernel);

/// Whether a kernel gives right values. It is tried once, in every way that it can go.
pub(super) fn product(stream: &Stream, spec: &Level2Kernel, element: ElementType) -> Result<()> {
    let Level2Job::Product { along, across } = spec.job else {
        unreachable!("only products are tested here");
    };
    let cases = [
        (along, false, false),
        (across, true, false),
        (along && across, false, true),
    ];
    let test = |stream: &Arc<Stream>| {
        for (_, transposed, mirrored) in cases.into_iter().filter(|case| case.0) {
            let run = |stream| run(stream, spec, element, transposed, mirrored);
            let on_host = run(Stream::native())?;
            // SAFETY: the buffer is used nowhere else. Unlike a read, this works even if the thread is
            // recording native threads.
            let expected = element.decode(unsafe { on_host.whole().map() }?.slice());
            let failure = SelfTestFailure::find((&run(stream)?, element), &"y", &expected)?;
            if failure.is_some() {
                return Ok(failure);
            }
        }
        Ok(None)
    };
    let executor = stream.executor().expect("a kernel has a device");
    (executor.kernels()).once(Tested(*spec), || stream.self_test(&[*spec], test))
}

/// Queues y = 2·A·x - y for a wide band, in two slices if it is mirrored, and gives y.
fn run(
    stream: &Arc<Stream>,
    spec: &Level2Kernel,
    element: ElementType,
    transposed: bool,
    mirrored: bool,
) -> Result<Buffer<u8>> {
    let band = BandLayout::row_major(SIDE, SIDE, 50, 41).offset(1);
    let [a, x, y] = [93 * SIDE, SIDE + 1, SIDE + 2].map(|len| {
        let values = (0..len * element.parts()).map(|at| ((at * at + len) % 7 % 5) as f64 - 2.0);
        stream.constant(&element.encode(&Vec::from_iter(values)))
    });
    let (a, x, y) = (a?, x?, y?);
    let lines = a.whole().cast(element, band).lines();
    let (a, structure) = match (mirrored, transposed) {
        (true, _) => (
            lines.triangle(Triangle::Lower, true),
            Structure::Mirrored(Symmetry::Hermitian),
        ),
        (_, true) => (lines.t(), Structure::General),
        _ => (lines, Structure::General),
    };
    let vector = VectorLayout::new(SIDE).offset(1);
    let [x, to] = [&x, &y].map(|buffer| buffer.whole().cast(element, vector));
    let terms = Terms { a, structure, x };
    let product = Product::new(terms, [2.0.into(), (-1.0).into()], to);
    // SAFETY: the shapes agree, and the buffers are used nowhere else, by no replay either.
    unsafe {
        let Some(executor) = stream.executor() else {
            return native::product(&product).map(|()| y);
        };
        let mut shares = shares::product(executor.target(), spec.team, &terms, false);
        shares.slices += usize::from(mirrored);
        let kernel = (*spec, executor.kernels().kernel(spec)?);
        device::product_with(executor, &kernel, &product, shares)?;
    }
    Ok(y)
}
