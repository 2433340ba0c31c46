//! Updates of a matrix by outer products.

use anycl_blas::{Symmetry, rank_update};
use anycl_core::{Complex64, Field, StoredMut, Triangle};

use super::storage::{Storage, Stored, dense, hermitian, packed, square};
use crate::arguments::{Matrix, Order, Place, Vector};
use crate::call::Call;
use crate::status::{Result, X, Y};

/// A += alpha·x·yᵀ, or what stands for that where A is given by one half. Each vector comes with
/// its length, and y with whether it is conjugated.
fn update<T: Field>(
    call: &Call,
    half: Option<(Symmetry, Triangle)>,
    alpha: Complex64,
    (x, m): (Vector, usize),
    y: Option<(Vector, usize, bool)>,
    mut a: Stored<T>,
) -> Result {
    let conj = y.is_some_and(|(_, _, conj)| conj);
    let x = call.vector(X, m, x)?;
    let y = y.map(|(y, n, _)| call.vector(Y, n, y)).transpose()?;
    let x = x.saved_from(call, &a)?;
    let y = y.map(|y| y.saved_from(call, &a)).transpose()?;
    let (x, y) = (x.view()?, y.as_ref().map(|y| y.view()).transpose()?);
    let (vectors, on) = ((x, y.map(|y| y.conj_if(conj))), call.start()?);
    Ok(match a.layout {
        Storage::Dense(at) => {
            rank_update(on, half, alpha, vectors, a.buffer.view_mut(at)?.lines_mut())
        }
        Storage::Packed(at) => rank_update(
            on,
            half,
            alpha,
            vectors,
            a.buffer.packed_mut(at)?.lines_mut(),
        ),
        Storage::Band(_) => unreachable!("BLAS updates no band"),
    }?)
}

macro_rules! general {
    ($($name:ident: $conj:literal;)*) => {$(
        pub fn $name<T: Field>(
            call: &Call,
            order: Order,
            m: usize,
            n: usize,
            alpha: Complex64,
            x: Vector,
            y: Vector,
            a: Matrix,
        ) -> Result {
            let a = dense::<T>(call, order, [m, n], a)?;
            update(call, None, alpha, (x, m), Some((y, n, $conj)), a)
        }
    )*};
}

general! {
    ger: false;
    gerc: true;
}

/// Defines the update of a Hermitian matrix, dense and packed, by one vector or by two.
macro_rules! of_one_half {
    ($dense:ident, $packed:ident $(, $y:ident)?) => {
        of_one_half!($dense: Matrix, square::<T> $(, $y)?);
        of_one_half!($packed: Place, packed::<T> $(, $y)?);
    };
    ($name:ident: $at:ty, $stored:expr $(, $y:ident)?) => {
        pub fn $name<T: Field>(
            call: &Call,
            order: Order,
            triangle: Triangle,
            n: usize,
            alpha: Complex64,
            x: Vector,
            $($y: Vector,)?
            a: $at,
        ) -> Result {
            let a = $stored(call, (order, triangle), n, a)?;
            let y = None$(.or(Some(($y, n, false))))?;
            update(call, hermitian(triangle), alpha, (x, n), y, a)
        }
    };
}

of_one_half!(her, hpr);
of_one_half!(her2, hpr2, y);
