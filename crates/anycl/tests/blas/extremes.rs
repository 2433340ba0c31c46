//! Places far into a buffer, and calls late in a thread's life.

use std::cell::Cell;
use std::ptr::null_mut;
use std::sync::mpsc::{Sender, channel};

use anycl::Diagonal::Unit;
use anycl::Side::Left;
use anycl::Triangle::{Lower, Upper};
use anycl::cl::SharedBuffer;
use anycl::{Buffer, Engine, ErrorKind, Layout, Result, VectorLayout, f16};
use opencl3::memory::{CL_MEM_READ_WRITE, create_buffer, release_mem_object};

use crate::common;

/// Three rows hold A, B and C side by side.
const WIDTH: usize = 9;
/// The third row starts beyond 2³¹ elements, and so beyond 2³² bytes.
const FAR: usize = (1 << 30) + 7;
const FAR_LEN: usize = 2 * FAR + WIDTH;

/// The three rows after each of some routines, whose results are exact.
fn results(engine: &Engine, all: &mut Buffer<f16>, leading: usize) -> Result<Vec<[f16; WIDTH]>> {
    let [a, b, c] = [0, 3, 6].map(|at| Layout::row_major(3, 3).leading(leading).offset(at));
    let column = |at, way| VectorLayout::new(3).offset(at).step(way * leading as isize);
    let mut rows = Vec::new();
    for routine in 0..10 {
        for row in 0..3 {
            let value = |col: usize| f16::from_f32(((3 * row + col * col) % 7) as f32 - 2.0);
            all.write(row * leading, &Vec::from_iter((0..WIDTH).map(value)))?;
        }
        if routine < 2 {
            let [x, y] = all.vectors_mut([column(0, -1), column(1, 1)])?;
            match routine {
                0 => engine.axpy(2.0, x.view(), y)?,
                _ => {
                    let mut sum = engine.buffer(1)?;
                    engine.dot(x.view(), y.view(), sum.scalar_mut(0)?)?;
                    all.write(0, &sum.to_vec()?)?;
                }
            }
        } else {
            let (c, [a, b]) = all.split(c, [a, b])?;
            match routine {
                2 => engine.omatcopy(2.0, a.t(), c),
                3 => engine.gemv(1.0, a.t(), b.col(0)?, 1.0, c.col(1)?),
                4 => engine.trsv(Lower, Unit, a, c.col(1)?),
                5 => engine.ger(1.0, a.col(1)?, b.col(2)?, c),
                6 => engine.gemm(1.0, a, b, 1.0, c),
                7 => engine.symm(Left, Lower, 1.0, a, b, 1.0, c),
                8 => engine.syrk(Lower, 1.0, a, 1.0, c),
                _ => engine.trsm(Left, Upper, Unit, 1.0, a, c),
            }?;
        }
        for row in 0..3 {
            rows.push([f16::ZERO; WIDTH]);
            all.read(row * leading, rows.last_mut().unwrap())?;
        }
    }
    Ok(rows)
}

fn agrees_with_near_rows(engine: &Engine, mut far: Buffer<f16>) {
    let native = common::native();
    let near = results(&native, &mut native.buffer(3 * WIDTH).unwrap(), WIDTH);
    assert_eq!(results(engine, &mut far, FAR).unwrap(), near.unwrap());
}

/// Memory is given page by page as it is touched, so only a few pages are used.
#[cfg(target_pointer_width = "64")]
#[test]
fn an_index_past_two_to_the_31_does_not_wrap_on_native_threads() {
    let engine = common::native();
    agrees_with_near_rows(&engine, engine.buffer(FAR_LEN).unwrap());
}

/// PoCL's largest allocation follows the machine's memory.
#[test]
fn an_index_past_two_to_the_31_is_right_or_refused_on_pocl() {
    common::on_pocl(|engine| {
        let profile = anycl_runtime::discover().devices[engine.device().index().unwrap()].profile();
        if profile.max_allocation < 2 * FAR_LEN as u64 {
            let error = engine.buffer::<f16>(FAR_LEN).unwrap_err();
            return assert_eq!(error.kind(), ErrorKind::OutOfMemory, "{error}");
        }
        // The engine would write zeros to every page of a buffer of its own.
        let context = engine.raw().unwrap().context;
        // SAFETY: the context is alive, and this reference to the buffer is released once.
        let far = unsafe {
            let mem = create_buffer(context, CL_MEM_READ_WRITE, 2 * FAR_LEN, null_mut()).unwrap();
            let far = engine.share(SharedBuffer::new(mem));
            release_mem_object(mem).unwrap();
            far
        };
        agrees_with_near_rows(engine, far.unwrap());
    });
}

/// Both batched routines, with outputs in an order that has to be sorted.
fn batches() -> Result<Vec<f32>> {
    let engine = common::native();
    let (x, mut y) = (engine.upload(&[1.0f32, 2.0])?, engine.buffer(2)?);
    let (one, from, to) = (VectorLayout::new(1), &[0, 1][..], &[1, 0][..]);
    engine.axpy_batched(&[1.0; 2], (&x, one, from), (&mut y, one, to))?;
    let (one, factors) = (Layout::row_major(1, 1), &[1.0; 2]);
    let (input, output) = ((&x, one, from), (&mut y, one, to));
    engine.gemm_batched([false; 2], factors, input, input, factors, output)?;
    y.to_vec()
}

/// A C++ program's static destructors run then too, once its main thread's values are gone.
#[test]
fn a_thread_may_make_calls_while_it_ends() {
    struct Last(Sender<Option<Vec<f32>>>);
    impl Drop for Last {
        fn drop(&mut self) {
            let outcome = std::panic::catch_unwind(|| batches().unwrap());
            self.0.send(outcome.ok()).unwrap();
        }
    }
    thread_local! {
        static LAST: Cell<Option<Last>> = const { Cell::new(None) };
    }
    let (sender, receiver) = channel();
    // Values are dropped in the reverse order of their first use.
    std::thread::spawn(|| {
        LAST.set(Some(Last(sender)));
        batches().unwrap();
    });
    assert_eq!(receiver.recv().unwrap(), Some(vec![6.0, 2.0]));
}
