//! The calls that routines are held against. They take turns with each case, since a machine's
//! speed drifts.

use anycl::{Engine, Field};
use anycl_runtime::{Buffer, Context, Device, Queue};

use super::half::square;
use super::level3::product;
use super::table::{Kind, Routine, real_factor};
use super::trial::Trial;
use super::{Size, Work, level1};
use crate::error::Result;
use crate::{Error, opencl_device};

/// A call that has been verified.
pub struct Ceiling<'a> {
    pub work: Work,
    pub call: Box<dyn FnMut() -> Result<()> + 'a>,
}

/// A large copy by anycl, and on an OpenCL device one by `clEnqueueCopyBuffer`.
pub fn copies(engine: &Engine) -> Result<Vec<Ceiling<'_>>> {
    let len = Kind::Vector.size(Size::Large, engine, size_of::<f32>());
    let mut table = level1::routines::<f32>().into_iter();
    let copy = table.find(|routine| routine.name == "copy");
    let ours = Trial::new(engine, copy.expect("it is in the table"), len)?.into_ceiling()?;
    let driver = opencl_device(engine).map(|device| by_driver(device, len, ours.work));
    Ok([ours].into_iter().chain(driver.transpose()?).collect())
}

fn by_driver<'a>(device: &Device, len: usize, work: Work) -> Result<Ceiling<'a>> {
    let queue = Queue::new(&Context::new(device)?)?;
    let [from, to] = [(); 2].map(|()| Buffer::<f32>::new(queue.context(), len));
    let (from, to, mut last) = (from?, to?, [0.0]);
    queue.write(&from, 0, &vec![1.5; len])?;
    queue.copy(&from, &to)?;
    queue.read(&to, len - 1, &mut last)?;
    if last != [1.5] {
        return Err(Error::Unmet("the driver's copy did not arrive".into()));
    }
    let call = Box::new(move || Ok(queue.copy(&from, &to).and_then(|()| queue.finish())?));
    Ok(Ceiling { work, call })
}

/// anycl's GEMM at its fastest: C = A·B.
pub fn gemm<T: Field>(engine: &Engine, side: usize) -> Result<Ceiling<'_>> {
    let table = routines! {
        |engine, n, alpha, beta, real, index|
        gemm: Product, All, n * n * n, [a(n * n), b(n * n), c(n * n)],
            ours: engine.gemm(real_factor(1.0), a.view(square(n))?, b.view(square(n))?, real_factor(0.0), c.view_mut(square(n))?),
            check i in n * n => (c.now(i), product(n, [(a, 0), (b, 0)], i));
    };
    let routine: Routine<T> = table[0];
    Trial::new(engine, routine, side)?.into_ceiling()
}
