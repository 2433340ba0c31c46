//! Different buffers over the same memory.

use anycl::Diagonal::NonUnit;
use anycl::ErrorKind::InvalidArgument;
use anycl::Side::Left;
use anycl::Triangle::Lower;
use anycl::cl::SharedBuffer;
use anycl::{BandLayout, Buffer, Convolution, Engine, Layout, OutputStage, Result, VectorLayout};
use anycl_testkit::Driver;
use opencl3::memory::{CL_MEM_USE_HOST_PTR, create_buffer, create_sub_buffer, release_mem_object};

use crate::{assert_fails, on_new_and_old};

/// The elements before a sub-buffer, which is enough for any device's alignment.
const SKIP: usize = 1024;
const SQUARE: Layout = Layout::row_major(2, 2);

/// Takes over a reference to `mem`.
fn adopt(engine: &Engine, mem: *mut std::ffi::c_void) -> Buffer<f32> {
    let shared = engine.share(unsafe { SharedBuffer::new(mem) }).unwrap();
    unsafe { release_mem_object(mem) }.unwrap();
    shared
}

/// A sub-buffer of the elements from `SKIP` on.
fn tail(engine: &Engine, whole: &Buffer<f32>) -> Buffer<f32> {
    let region = [4 * SKIP, 4 * (whole.len() - SKIP)];
    let kind = opencl3::memory::CL_BUFFER_CREATE_TYPE_REGION;
    let mem = unsafe { create_sub_buffer(whole.raw().unwrap(), 0, kind, region.as_ptr().cast()) };
    adopt(engine, mem.unwrap())
}

#[anycl::kernel]
fn first(_i: usize, x: &[f32]) -> f32 {
    x[0]
}

/// Each routine reads from `SKIP + 1` on in `whole`, and writes from 0 on in `part`.
fn check_refusals(engine: &Engine, whole: &mut Buffer<f32>, part: &mut Buffer<f32>) -> Result<()> {
    let apart = engine.upload(&[1.0; 4])?;
    let (at, pair) = (SKIP + 1, VectorLayout::new(2));
    let (a, x) = (
        whole.view(SQUARE.offset(at))?,
        whole.vector(pair.offset(at))?,
    );
    let (b, y) = (apart.view(SQUARE)?, apart.vector(pair)?);
    let band = whole.band(BandLayout::row_major(2, 2, 1, 0).offset(SKIP))?;
    let (pixels, stage) = (Convolution::new([2, 1, 2], 2, [1, 1]), OutputStage::new());
    let (listed, others) = ([0, at], [0, 0]);
    let results = [
        engine.transpose(a, part.view_mut(SQUARE)?),
        engine.axpy(1.0, x, part.vector_mut(pair)?),
        engine.had(1.0, y, x, 0.0, part.vector_mut(pair)?),
        engine.axpy_batched(&[1.0; 2], (whole, pair, &listed), (part, pair, &[8, 0])),
        engine.gemv(1.0, a, y, 0.0, part.vector_mut(pair)?),
        engine.gemv(1.0, b, x, 0.0, part.vector_mut(pair)?),
        engine.trsv(Lower, NonUnit, band, part.vector_mut(pair)?),
        engine.ger(1.0, y, x, part.view_mut(SQUARE)?),
        engine.gemm(1.0, b, a, 0.0, part.view_mut(SQUARE)?),
        engine.gemm_fused(1.0, b, b, 0.0, stage.residual(a), part.view_mut(SQUARE)?),
        engine.gemm_batched(
            [false; 2],
            &[1.0; 2],
            (&apart, SQUARE, &others),
            (whole, SQUARE, &listed),
            &[0.0; 2],
            (part, SQUARE, &[8, 0]),
        ),
        engine.symm(Left, Lower, 1.0, a, b, 0.0, part.view_mut(SQUARE)?),
        engine.syrk(Lower, 1.0, a, 0.0, part.view_mut(SQUARE)?),
        engine.trmm(Left, Lower, NonUnit, 1.0, a, part.view_mut(SQUARE)?),
        engine.im2col(&pixels, a, part.view_mut(SQUARE)?),
        engine.convolve(&pixels, b, a, stage, part.view_mut(SQUARE)?),
        part.copy_rect(SQUARE, whole, SQUARE.offset(at)),
        engine.map_into(0..2, first::with(&*whole), part),
        engine.swap(whole.vector_mut(pair.offset(at))?, part.vector_mut(pair)?),
    ];
    for result in results {
        assert_fails(result, InvalidArgument, "their buffers share memory");
    }
    Ok(())
}

#[test]
fn an_output_that_overlaps_an_input_is_refused() {
    on_new_and_old(|engine| {
        let mut whole = engine.buffer(SKIP + 16).unwrap();
        let mut part = tail(engine, &whole);
        check_refusals(engine, &mut whole, &mut part).unwrap();
    });
}

#[test]
fn so_is_one_in_the_same_memory_of_the_host() {
    Driver::Pocl.run(|| {
        let (engine, mut host) = (Engine::best().unwrap(), vec![0f32; SKIP + 16]);
        let [mut whole, mut part] = [0, SKIP].map(|at| {
            let (context, bytes) = (engine.raw().unwrap().context, 4 * (host.len() - at));
            let start = host.as_mut_ptr().wrapping_add(at).cast();
            let mem = unsafe { create_buffer(context, CL_MEM_USE_HOST_PTR, bytes, start) };
            adopt(&engine, mem.unwrap())
        });
        check_refusals(&engine, &mut whole, &mut part).unwrap();
    });
}

#[test]
fn operands_may_interleave_and_axpy_works_in_place() {
    Driver::Pocl.run(|| {
        let engine = Engine::best().unwrap();
        let mut whole = engine.buffer(SKIP + 4).unwrap();
        whole.write(SKIP, &[1.0, 0.0, 2.0, 0.0]).unwrap();
        let (mut part, every_other) = (tail(&engine, &whole), VectorLayout::new(2).step(2));
        for to in [1, 0] {
            let x = whole.vector(every_other.offset(SKIP)).unwrap();
            let y = part.vector_mut(every_other.offset(to)).unwrap();
            engine.axpy(10.0, x, y).unwrap();
        }
        assert_eq!(part.to_vec().unwrap(), [11.0, 10.0, 22.0, 20.0]);
    });
}
