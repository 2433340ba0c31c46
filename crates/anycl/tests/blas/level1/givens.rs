//! The making of rotations.

use anycl::{Element, ElementType, Engine, Field, Primitive};

use super::Operand;
use crate::common::{Guarded, Vector, Wide, bound, is_complex};

pub fn check<T: Field>(engine: &Engine) {
    let scales: &[i32] = match T::Magnitude::TYPE {
        ElementType::F16 => &[0],
        ElementType::F64 => &[0, -1000, 1019],
        _ => &[0, -110, 123],
    };
    for scale in scales.iter().map(|&exponent| 2f64.powi(exponent)) {
        match is_complex::<T>() {
            true => complex::<T>(engine, scale),
            false => real::<T>(engine, scale),
        }
    }
    if !is_complex::<T>() {
        modified::<T::Magnitude>(engine);
    }
}

/// A few divisions and roots, which OpenCL lets err by several units each.
fn near<T: Field>(index: usize, value: Wide) -> (usize, Wide, f64) {
    (index, value, bound::<T>(16, value.l1_norm()))
}

/// `expected` holds what a, b, c and s become.
fn rotg<T: Field>(engine: &Engine, [a, b]: [Wide; 2], expected: [Wide; 4]) {
    let mut all = Guarded::<T>::new(engine, [(1, a), (3, b), (4, f64::NAN.into())]);
    let mut c = Guarded::<T::Magnitude>::unread(engine, [2]);
    let [of_a, of_b, of_s] = all.buffer.scalars_mut([1, 3, 4]).unwrap();
    (engine.rotg(of_a, of_b, c.buffer.scalar_mut(2).unwrap(), of_s)).unwrap();
    all.check(
        ("rotg", a, b),
        [(1, 0), (3, 1), (4, 3)].map(|(index, at)| near::<T>(index, expected[at])),
    );
    c.check(("rotg", a, b), [near::<T>(2, expected[2])]);
}

fn real<T: Field>(engine: &Engine, scale: f64) {
    for ([a, b], [r, z, c, s]) in [
        ([3.0, 4.0], [5.0, 1.0 / 0.6, 0.6, 0.8]),
        ([-4.0, 3.0], [-5.0, -0.6, 0.8, -0.6]),
        ([3.0, -4.0], [-5.0, -1.0 / 0.6, -0.6, 0.8]),
        ([0.0, -2.0], [-2.0, 1.0, 0.0, 1.0]),
        ([-2.0, 0.0], [-2.0, 0.0, 1.0, 0.0]),
        ([0.0, 0.0], [0.0, 0.0, 1.0, 0.0]),
    ] {
        rotg::<T>(
            engine,
            [a * scale, b * scale].map(Wide::from),
            [r * scale, z, c, s].map(Wide::from),
        );
    }
}

fn complex<T: Field>(engine: &Engine, scale: f64) {
    let z = Wide::new;
    for ([a, b], [r, c, s]) in [
        (
            [z(3.0, 4.0), z(0.0, 12.0)],
            [z(7.8, 10.4), z(5.0, 0.0) / 13.0, z(9.6, -7.2) / 13.0],
        ),
        (
            [z(0.0, 0.0), z(3.0, 4.0)],
            [z(5.0, 0.0), z(0.0, 0.0), z(0.6, -0.8)],
        ),
        (
            [z(1.0, -2.0), z(0.0, 0.0)],
            [z(1.0, -2.0), z(1.0, 0.0), z(0.0, 0.0)],
        ),
    ] {
        rotg::<T>(engine, [a * scale, b * scale], [r * scale, b * scale, c, s]);
    }
}

/// A NaN in `param` stands for a number that is not written.
fn modified<T: Element>(engine: &Engine) {
    let (nan, gamma, squared) = (f64::NAN, 4096.0, 4096.0 * 4096.0);
    let zeros = ([0.0; 3], [-1.0, 0.0, 0.0, 0.0, 0.0]);
    let cases = [
        (
            [2.0, 1.0, 2.0, 1.0],
            ([16.0 / 9.0, 8.0 / 9.0, 2.25], [0.0, nan, -0.5, 0.25, nan]),
        ),
        (
            [1.0, 2.0, 1.0, 2.0],
            ([16.0 / 9.0, 8.0 / 9.0, 2.25], [1.0, 0.25, nan, nan, 0.5]),
        ),
        (
            [1.0, 2.0, 3.0, 0.0],
            ([1.0, 2.0, 3.0], [-2.0, nan, nan, nan, nan]),
        ),
        ([-1.0, 2.0, 3.0, 4.0], zeros),
        ([1.0, -2.0, 1.0, 2.0], zeros),
        // These rescale a weight twice, and the other once. An f16 cannot hold them.
        (
            [4.0 * squared * squared, 4.0 * squared, 1.0, gamma / 2.0],
            (
                [3.2, 3.2, 1.25 * squared],
                [-1.0, squared, -squared / 2.0, gamma / 2.0, gamma],
            ),
        ),
        (
            [0.25 / squared, 0.25 / squared, 1.0, 2.0],
            (
                [0.2, 0.2, 2.5 / gamma],
                [-1.0, 0.5 / gamma, -1.0 / gamma, 1.0 / gamma, 0.5 / gamma],
            ),
        ),
    ];
    for (inputs, (outputs, expected)) in &cases[..if T::TYPE == ElementType::F16 { 5 } else { 7 }] {
        let mut all = Operand::<T>::of_reals(engine, inputs).memory;
        let mut param = Operand::<T>::unread(
            engine,
            Vector {
                len: 5,
                offset: 1,
                step: -2,
            },
        );
        let [d1, d2, x1, y1] = all.buffer.scalars_mut([0, 1, 2, 3]).unwrap();
        engine.rotmg(d1, d2, x1, y1, param.view_mut()).unwrap();
        all.check(
            ("rotmg", inputs),
            (0..3).map(|at| near::<T>(at, outputs[at].into())),
        );
        let written = (0..5).filter(|&at| !expected[at].is_nan());
        let written = written.map(|at| near::<T>(param.place.index(at), expected[at].into()));
        param.memory.check(("rotmg", inputs), written);
    }
}
