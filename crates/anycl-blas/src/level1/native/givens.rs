//! The making of rotations.

use anycl_core::{Complex64, Field, Result, VectorRef, with_field};

use super::vector::Host;

/// A modified rotation keeps its weights within a factor of this, squared, of 1.
const GAMMA: f64 = 4096.0;

/// # Safety
/// The arguments must be those of `rotg`, or of `rotmg` if `modified`, and the caller's to write.
pub unsafe fn givens(&(modified, ref all): &(bool, [VectorRef<'_>; 5])) -> Result<()> {
    // SAFETY: as the caller promises, and this is the arguments' type.
    with_field!(all[0].element, T => unsafe { typed::<T>(modified, all) });
    Ok(())
}

/// # Safety
/// As for [`givens`], with arguments of `T`.
unsafe fn typed<T: Field>(modified: bool, all: &[VectorRef<'_>]) {
    let of = |at: usize| Host::<T>::of(&all[at]);
    // SAFETY: as the caller promises. Only the cosine is of another type.
    unsafe {
        if modified {
            let (outputs, param) = rotmg([0, 1, 2, 3].map(|at| of(at).get(0).re));
            for (at, value) in outputs.into_iter().enumerate() {
                of(at).set(0, value.into());
            }
            for (at, value) in param.into_iter().enumerate() {
                value.inspect(|value| of(4).set(at, value.into()));
            }
        } else {
            let [r, z, c, s] = rotg(of(0).get(0), of(1).get(0), T::TYPE.is_complex());
            of(0).set(0, r);
            if !T::TYPE.is_complex() {
                of(1).set(0, z);
            }
            Host::<T::Magnitude>::of(&all[2]).set(0, c);
            of(3).set(0, s);
        }
    }
}

/// r, z, c and s. A complex rotation has no z.
fn rotg(a: Complex64, b: Complex64, complex: bool) -> [Complex64; 4] {
    if b == Complex64::ZERO {
        return [a, Complex64::ZERO, Complex64::ONE, Complex64::ZERO];
    }
    let (length, norm) = (a.norm(), a.norm().hypot(b.norm()));
    if complex {
        let sign = if length == 0.0 {
            Complex64::ONE
        } else {
            a / length
        };
        return [
            sign * norm,
            b,
            (length / norm).into(),
            sign * (b / norm).conj(),
        ];
    }
    let a_leads = length > b.re.abs();
    let r = norm.copysign(if a_leads { a.re } else { b.re });
    let (c, s) = if length == 0.0 {
        (0.0, 1.0)
    } else {
        (a.re / r, b.re / r)
    };
    let z = match (a_leads, c) {
        (true, _) => s,
        (false, 0.0) => 1.0,
        (false, _) => 1.0 / c,
    };
    [r, z, c, s].map(Complex64::from)
}

/// The new d1, d2 and x1, and those of the five numbers that the first does not imply.
fn rotmg([d1, d2, x, y]: [f64; 4]) -> ([f64; 3], [Option<f64>; 5]) {
    let impossible = ([0.0; 3], [-1.0, 0.0, 0.0, 0.0, 0.0].map(Some));
    let (p1, p2) = (d1 * x, d2 * y);
    if d1 < 0.0 {
        return impossible;
    } else if p2 == 0.0 {
        return ([d1, d2, x], [Some(-2.0), None, None, None, None]);
    }
    let (form, [h11, h21, h12, h22], [d1, d2, x]) = match (p1 * x).abs() > (p2 * y).abs() {
        true => (0.0, [1.0, -y / x, p2 / p1, 1.0], [d1, d2, x]),
        false if p2 * y < 0.0 => return impossible,
        false => (1.0, [p1 / p2, -1.0, 1.0, x / y], [d2, d1, y]),
    };
    let growth = h11 * h22 - h12 * h21;
    if form == 0.0 && (growth <= 0.0 || growth.is_nan()) {
        return impossible;
    }
    let [(d1, upper), (d2, lower)] = [d1, d2].map(|d| rescale(d / growth));
    let form = if upper != 1.0 || lower != 1.0 {
        -1.0
    } else {
        form
    };
    let [h11, h22] = [h11 * upper, h22 * lower].map(|h| (form != 0.0).then_some(h));
    let [h21, h12] = [h21 * lower, h12 * upper].map(|h| (form != 1.0).then_some(h));
    (
        [d1, d2, x * growth * upper],
        [Some(form), h11, h21, h12, h22],
    )
}

/// A weight in its range, and the factor that its row makes up for the change with.
fn rescale(mut weight: f64) -> (f64, f64) {
    let mut factor = 1.0;
    while weight != 0.0 && weight.abs() <= 1.0 / (GAMMA * GAMMA) {
        (weight, factor) = (weight * GAMMA * GAMMA, factor / GAMMA);
    }
    while weight.is_finite() && weight.abs() >= GAMMA * GAMMA {
        (weight, factor) = (weight / GAMMA / GAMMA, factor * GAMMA);
    }
    (weight, factor)
}
