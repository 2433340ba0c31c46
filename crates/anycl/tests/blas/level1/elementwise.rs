//! Routines that work element by element.

use anycl::{Element, Engine, Field};
use fastrand::Rng;

use super::{Operand, places};
use crate::common::{Vector, Wide, factor, is_complex, narrow, widen};

pub fn check<T: Field>(engine: &Engine, lengths: &[usize]) {
    let rng = &mut Rng::with_seed(1);
    for places in places(rng, lengths) {
        moves::<T>(engine, rng, places);
        scalings::<T>(engine, rng, places);
        sums::<T>(engine, rng, places);
        rotations::<T>(engine, rng, places);
    }
    factors_of_zero::<T>(engine, rng);
    every_bit_is_moved::<T>(engine, rng);
}

/// One random case of a few routines.
pub fn random<T: Field>(engine: &Engine, rng: &mut Rng, places: [Vector; 3]) {
    let checks = [moves::<T>, scalings::<T>, sums::<T>, rotations::<T>];
    rng.choice(checks).unwrap()(engine, rng, places);
}

fn moves<T: Field>(engine: &Engine, rng: &mut Rng, [p, q, _]: [Vector; 3]) {
    let (x, mut y) = (
        Operand::<T>::input(engine, rng, p),
        Operand::unread(engine, q),
    );
    engine.copy_vector(x.view(), y.view_mut()).unwrap();
    y.check("copy", |at| [x.at(at)]);

    let [mut x, mut y] = [p, q].map(|place| Operand::<T>::random(engine, rng, place));
    engine.swap(x.view_mut(), y.view_mut()).unwrap();
    x.check("swap", |at| [y.at(at)]);
    y.check("swap", |at| [x.at(at)]);
}

fn scalings<T: Field>(engine: &Engine, rng: &mut Rng, [p, ..]: [Vector; 3]) {
    let (alpha, wide) = factor::<T>(rng);
    let [mut x, mut y] = [p, p].map(|place| Operand::<T>::random(engine, rng, place));
    engine.scal(alpha, x.view_mut()).unwrap();
    engine.scal_real(narrow(wide), y.view_mut()).unwrap();
    if p.step < 0 {
        x.check_unchanged("scal");
        y.check_unchanged("scal_real");
    } else {
        x.check("scal", |at| [wide * x.at(at)]);
        y.check("scal_real", |at| [wide.re * y.at(at)]);
    }
}

fn sums<T: Field>(engine: &Engine, rng: &mut Rng, [p, q, r]: [Vector; 3]) {
    let [(alpha, a), (beta, b)] = [(); 2].map(|()| factor::<T>(rng));
    // Now and then an input is one element, repeated.
    let p = Vector {
        step: if p.step == 3 { 0 } else { p.step },
        ..p
    };
    let [x, y] = [p, q].map(|place| Operand::<T>::input(engine, rng, place));
    let [mut z, mut w] = [r, r].map(|place| Operand::<T>::random(engine, rng, place));
    engine.axpy(alpha, x.view(), z.view_mut()).unwrap();
    z.check("axpy", |at| [a * x.at(at), z.at(at)]);
    (engine.had(alpha, x.view(), y.view(), beta, w.view_mut())).unwrap();
    w.check("had", |at| [a * x.at(at) * y.at(at), b * w.at(at)]);
    x.check_unchanged("axpy and had");
}

fn rotations<T: Field>(engine: &Engine, rng: &mut Rng, [p, q, _]: [Vector; 3]) {
    let [c, s] = [0.6, -0.8].map(T::RealFactor::from_f64);
    let [mut x, mut y] = [p, q].map(|place| Operand::<T>::random(engine, rng, place));
    engine.rot(c, s, x.view_mut(), y.view_mut()).unwrap();
    let (c, s) = (c.to_f64(), s.to_f64());
    x.check("rot", |at| [c * x.at(at), s * y.at(at)]);
    y.check("rot", |at| [c * y.at(at), -s * x.at(at)]);
    if !is_complex::<T>() {
        modified_rotations::<T::Magnitude>(engine, rng, [p, q]);
    }
}

fn modified_rotations<T: Element>(engine: &Engine, rng: &mut Rng, places: [Vector; 2]) {
    let nan = f64::NAN;
    let forms = [
        ([-1.0, 2.0, 3.0, -0.5, 0.25], [2.0, 3.0, -0.5, 0.25]),
        ([0.0, nan, 3.0, -0.5, nan], [1.0, 3.0, -0.5, 1.0]),
        ([1.0, 2.0, nan, nan, 0.25], [2.0, -1.0, 1.0, 0.25]),
        ([-2.0, nan, nan, nan, nan], [1.0, 0.0, 0.0, 1.0]),
    ];
    // Short vectors take every form, and long ones the first.
    for (param, [h11, h21, h12, h22]) in &forms[..if places[0].len < 100 { 4 } else { 1 }] {
        let param = Operand::<T>::new(engine, Vector::random(rng, 5), param.map(Wide::from));
        let [mut x, mut y] = places.map(|place| Operand::<T>::random(engine, rng, place));
        (engine.rotm(param.view(), x.view_mut(), y.view_mut())).unwrap();
        x.check("rotm", |at| [h11 * x.at(at), h12 * y.at(at)]);
        y.check("rotm", |at| [h21 * x.at(at), h22 * y.at(at)]);
    }
}

/// What a factor of 0 multiplies is not read, except by `scal`.
fn factors_of_zero<T: Field>(engine: &Engine, rng: &mut Rng) {
    let (place, zero) = (Vector::dense(4100), narrow(Wide::ZERO));
    let (alpha, a) = factor::<T>(rng);
    let (nans, x) = (
        Operand::<T>::unread(engine, place),
        Operand::<T>::random(engine, rng, place),
    );

    let mut y = Operand::<T>::random(engine, rng, place);
    engine.axpy(zero, nans.view(), y.view_mut()).unwrap();
    y.check_unchanged("axpy");
    (engine.had(zero, nans.view(), nans.view(), alpha, y.view_mut())).unwrap();
    y.check("had with alpha 0", |at| [a * y.at(at)]);

    let mut z = Operand::<T>::unread(engine, place);
    engine.scal(zero, z.view_mut()).unwrap();
    assert!(widen(z.memory.buffer.to_vec().unwrap()[0]).is_nan());
    (engine.had(alpha, x.view(), x.view(), zero, z.view_mut())).unwrap();
    z.check("had with beta 0", |at| [a * x.at(at) * x.at(at)]);
}

/// Signalling NaNs too.
fn every_bit_is_moved<T: Field>(engine: &Engine, rng: &mut Rng) {
    let mut values = vec![T::zeroed(); 4100];
    rng.fill(bytemuck::cast_slice_mut(&mut values));
    let x = engine.upload(&values).unwrap();
    let [mut y, mut z] = [(); 2].map(|()| engine.buffer::<T>(values.len()).unwrap());
    (engine.copy_vector(x.as_vector().conj(), y.as_vector_mut())).unwrap();
    engine.swap(y.as_vector_mut(), z.as_vector_mut()).unwrap();
    (engine.copy_vector(z.as_vector().conj(), y.as_vector_mut())).unwrap();
    let bytes = bytemuck::cast_slice::<T, u8>;
    assert!(bytes(&y.to_vec().unwrap()) == bytes(&values));
}
