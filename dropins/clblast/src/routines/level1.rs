//! Routines on vectors.

use anycl_blas::{Elementwise, Extreme, Reduction, givens, reduce};
use anycl_core::{Complex64, Element, Field, VectorLayout, VectorMut, VectorRef};

use crate::arguments::{Library, Place, Vector};
use crate::call::Call;
use crate::operand::Operand;
use crate::status::{Result, SCALAR, Status, X, Y, Z};

type Line<T> = Operand<T, VectorLayout>;

fn two<T: Field>(call: &Call, n: usize, x: Vector, y: Vector) -> Result<(Line<T>, Line<T>)> {
    Ok((call.vector(X, n, x)?, call.vector(Y, n, y)?))
}

fn elementwise<const N: usize>(
    call: &Call,
    routine: Elementwise,
    factors: &[Complex64],
    inputs: &[VectorRef<'_>],
    outputs: [VectorMut<'_>; N],
) -> Result {
    Ok(anycl_blas::elementwise(
        call.start()?,
        routine,
        factors,
        inputs,
        outputs,
    )?)
}

fn overlapping() -> Status {
    Status::InvalidValue.because("two outputs overlap")
}

/// Two vectors that are both written.
fn outputs<T: Field>(call: &Call, n: usize, x: Vector, y: Vector) -> Result<(Line<T>, Line<T>)> {
    let (x, y) = two(call, n, x, y)?;
    match x.overlaps(&y) {
        true => Err(overlapping()),
        false => Ok((x, y)),
    }
}

pub fn rotg<T: Field>(call: &Call, a: Place, b: Place, c: Place, s: Place) -> Result {
    let (mut a, mut b) = (call.place::<T>(X, 1, a)?, call.place::<T>(Y, 1, b)?);
    let (mut c, mut s) = (
        call.place::<T::Magnitude>(X, 1, c)?,
        call.place::<T>(Y, 1, s)?,
    );
    let (a, b, c, s) = (
        a.scalar_mut()?,
        b.scalar_mut()?,
        c.scalar_mut()?,
        s.scalar_mut()?,
    );
    Ok(givens(call.start()?, [a, b, c, s], None)?)
}

pub fn rotmg<T: Element>(
    call: &Call,
    d1: Place,
    d2: Place,
    x1: Place,
    y1: Place,
    param: Place,
) -> Result {
    let (mut d1, mut d2) = (call.place::<T>(X, 1, d1)?, call.place::<T>(Y, 1, d2)?);
    let (mut x1, mut y1) = (call.place::<T>(X, 1, x1)?, call.place::<T>(Y, 1, y1)?);
    let mut param = call.place::<T>(SCALAR, 5, param)?;
    let (d1, d2) = (d1.scalar_mut()?, d2.scalar_mut()?);
    let (x1, y1) = (x1.scalar_mut()?, y1.scalar_mut()?);
    Ok(givens(
        call.start()?,
        [d1, d2, x1, y1],
        Some(param.view_mut()?),
    )?)
}

pub fn rot<T: Field>(
    call: &Call,
    n: usize,
    x: Vector,
    y: Vector,
    cos: Complex64,
    sin: Complex64,
) -> Result {
    let (mut x, mut y) = outputs::<T>(call, n, x, y)?;
    let (x, y) = (x.view_mut()?, y.view_mut()?);
    elementwise(call, Elementwise::Rot, &[cos, sin], &[], [x, y])
}

pub fn rotm<T: Element>(call: &Call, n: usize, x: Vector, y: Vector, param: Place) -> Result {
    let (mut x, mut y) = outputs::<T>(call, n, x, y)?;
    let param = call.place::<T>(SCALAR, 5, param)?;
    let param = param.saved_from(call, &x)?.saved_from(call, &y)?;
    let (x, y) = (x.view_mut()?, y.view_mut()?);
    elementwise(call, Elementwise::Rotm, &[], &[param.view()?], [x, y])
}

pub fn swap<T: Field>(call: &Call, n: usize, x: Vector, y: Vector) -> Result {
    let (mut x, mut y) = two::<T>(call, n, x, y)?;
    // Pivoting swaps a row with itself.
    if x.is(&y) {
        return Ok(());
    }
    if x.overlaps(&y) {
        return Err(overlapping());
    }
    elementwise(
        call,
        Elementwise::Swap,
        &[],
        &[],
        [x.view_mut()?, y.view_mut()?],
    )
}

pub fn scal<T: Field>(call: &Call, n: usize, alpha: Complex64, x: Vector) -> Result {
    let mut x = call.vector::<T>(X, n, x)?;
    elementwise(call, Elementwise::Scal, &[alpha], &[], [x.view_mut()?])
}

pub fn scal_real<T: Field>(call: &Call, n: usize, alpha: Complex64, x: Vector) -> Result {
    let mut x = call.vector::<T>(X, n, x)?;
    elementwise(call, Elementwise::ScalReal, &[alpha], &[], [x.view_mut()?])
}

pub fn copy<T: Field>(call: &Call, n: usize, x: Vector, y: Vector) -> Result {
    let (x, mut y) = two::<T>(call, n, x, y)?;
    let x = x.in_step_with(call, &y)?;
    elementwise(call, Elementwise::Copy, &[], &[x.view()?], [y.view_mut()?])
}

pub fn axpy<T: Field>(call: &Call, n: usize, alpha: Complex64, x: Vector, y: Vector) -> Result {
    let (x, mut y) = two::<T>(call, n, x, y)?;
    let x = x.in_step_with(call, &y)?;
    elementwise(
        call,
        Elementwise::Axpy,
        &[alpha],
        &[x.view()?],
        [y.view_mut()?],
    )
}

pub fn had<T: Field>(
    call: &Call,
    n: usize,
    alpha: Complex64,
    x: Vector,
    y: Vector,
    beta: Complex64,
    z: Vector,
) -> Result {
    let ((x, y), mut z) = (two::<T>(call, n, x, y)?, call.vector(Z, n, z)?);
    let (x, y) = (x.in_step_with(call, &z)?, y.in_step_with(call, &z)?);
    let (x, y, z) = (x.view()?, y.view()?, z.view_mut()?);
    elementwise(call, Elementwise::Had, &[alpha, beta], &[x, y], [z])
}

// A reduction writes its result once it has read everything, so the result may lie in an input.

fn dot_with<T: Field>(call: &Call, n: usize, to: Place, [x, y]: [Vector; 2], conj: bool) -> Result {
    let ((x, y), mut to) = (two::<T>(call, n, x, y)?, call.place::<T>(SCALAR, 1, to)?);
    let x = x.view()?.conj_if(conj);
    Ok(reduce(
        call.start()?,
        Reduction::Dot,
        &[x, y.view()?],
        to.scalar_mut()?,
    )?)
}

pub fn dot<T: Field>(call: &Call, n: usize, to: Place, x: Vector, y: Vector) -> Result {
    dot_with::<T>(call, n, to, [x, y], false)
}

pub fn dotc<T: Field>(call: &Call, n: usize, to: Place, x: Vector, y: Vector) -> Result {
    dot_with::<T>(call, n, to, [x, y], true)
}

pub fn sum<T: Field>(call: &Call, n: usize, to: Place, x: Vector) -> Result {
    let (x, mut to) = (call.vector::<T>(X, n, x)?, call.place::<T>(SCALAR, 1, to)?);
    Ok(reduce(
        call.start()?,
        Reduction::Sum,
        &[x.view()?],
        to.scalar_mut()?,
    )?)
}

/// The place of a norm. CLBlast counts its offset in complex elements, and writes the real part.
fn norm<T: Field>(call: &Call, mut to: Place) -> Result<Line<T::Magnitude>> {
    if T::TYPE.is_complex() && call.library == Library::Clblast {
        to.offset = to.offset.saturating_mul(2);
    }
    call.place(SCALAR, 1, to)
}

pub fn asum<T: Field>(call: &Call, n: usize, to: Place, x: Vector) -> Result {
    let (x, mut to) = (call.vector::<T>(X, n, x)?, norm::<T>(call, to)?);
    Ok(reduce(
        call.start()?,
        Reduction::Asum,
        &[x.view()?],
        to.scalar_mut()?,
    )?)
}

pub fn nrm2<T: Field>(call: &Call, n: usize, to: Place, x: Vector) -> Result {
    let backwards = x.inc < 0;
    let (mut x, mut to) = (call.vector::<T>(X, n, x)?, norm::<T>(call, to)?);
    // clBLAS follows an older reference, in which such a vector is empty.
    if backwards {
        x.layout = VectorLayout::new(0);
    }
    Ok(reduce(
        call.start()?,
        Reduction::Nrm2,
        &[x.view()?],
        to.scalar_mut()?,
    )?)
}

fn search<T: Field>(call: &Call, extreme: Extreme, n: usize, to: Place, x: Vector) -> Result {
    let (x, mut indices) = (
        call.vector::<T>(X, n, x)?,
        call.buffer::<u32>(SCALAR, to.mem)?,
    );
    let index = (indices.scalar_mut(to.offset)).map_err(|error| SCALAR.short.because(error))?;
    let from_one = call.library == Library::Clblas;
    Ok(anycl_blas::search(
        call.start()?,
        extreme,
        from_one,
        x.view()?,
        index.into(),
    )?)
}

/// As [`search`], by the real parts of a complex vector, as in CLBlast.
fn search_signed<T: Field>(
    call: &Call,
    extreme: Extreme,
    n: usize,
    to: Place,
    x: Vector,
) -> Result {
    call.vector::<T>(X, n, x)?;
    let (parts, mem) = (T::TYPE.parts(), x.mem);
    let (offset, inc) = (x.offset * parts, x.inc * parts as i128);
    search::<T::Magnitude>(call, extreme, n, to, Vector { mem, offset, inc })
}

macro_rules! searches {
    ($($name:ident: $search:ident, $extreme:ident;)*) => {$(
        pub fn $name<T: Field>(call: &Call, n: usize, to: Place, x: Vector) -> Result {
            $search::<T>(call, Extreme::$extreme, n, to, x)
        }
    )*};
}

searches! {
    amax: search, Amax;
    amin: search, Amin;
    max: search_signed, Max;
    min: search_signed, Min;
}
