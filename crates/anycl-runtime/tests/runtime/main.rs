//! The runtime, on real and faulty drivers.
#![cfg(target_os = "linux")]

mod cache;
mod choice;
mod faults;
mod fuzz;
mod loading;
mod lost_work;
mod objects;

use anycl_runtime::{Arg, Buffer, Context, Kernel, Program, Queue, Result, discover};

const SCALE: &str = "__kernel void scale(__global float *x, float a) { x[get_global_id(0)] *= a; }";

/// A context on the first device, which in a child process is the driver under test.
fn context() -> Context {
    Context::new(&discover().devices[0]).unwrap()
}

fn scale_kernel(context: &Context) -> Kernel {
    Program::build(context, SCALE, "")
        .unwrap()
        .kernel("scale")
        .unwrap()
}

/// Doubles 1, 2, 3, 4 with [`SCALE`], in work-groups of `local`.
fn double(queue: &Queue, kernel: &mut Kernel, local: usize) -> Result<[f32; 4]> {
    let mut values = [1.0, 2.0, 3.0, 4.0];
    let buffer = Buffer::new(queue.context(), 4)?;
    queue.write(&buffer, 0, &values)?;
    // SAFETY: the types match, and there is one work-item to an element.
    unsafe {
        queue.launch(
            kernel,
            &[Arg::Mem(buffer.mem()), Arg::F32(2.0)],
            &[4],
            Some(&[local]),
        )
    }?;
    queue.read(&buffer, 0, &mut values)?;
    Ok(values)
}

const DOUBLED: Result<[f32; 4]> = Ok([2.0, 4.0, 6.0, 8.0]);
