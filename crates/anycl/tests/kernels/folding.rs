//! Floats that a driver's compiler can see are constant.

use anycl::Engine;

use crate::table::{Row, cases, compare};

table! { zeros, |bits| f32::from_bits(bits as u32), |x| x.to_bits() as u64, |a, _b|
    a * 0.0; a + 0.0; 0.0 - a; a - 0.0; 0.0 / a; a / 0.0; a * (1.5f32.floor() - 1.0);
    {
        let mut sum = -0f32;
        for k in 0..2 {
            sum += k as f32 * a;
        }
        sum
    };
}

macro_rules! extremes {
    ($name:ident $t:ident) => {
        table! { $name, |bits| f32::from_bits(bits as u32) as $t, |x| (x as f32).to_bits() as u64, |a, _b|
            $t::NAN.floor(); $t::NAN.ceil(); $t::NAN.round(); $t::NAN.trunc(); $t::NAN.exp();
            (a + $t::NAN).exp2(); $t::tanh(0.0 * $t::INFINITY); $t::INFINITY.round_ties_even();
            $t::round_ties_even(-3e9); $t::round_ties_even(1e15 * 1e15);
            a.min(-0.0) => if a == 0.0 { a } else { a.min(-0.0) };
            a.max(-0.0) => if a == 0.0 { a } else { a.max(-0.0) };
        }
    };
}

extremes!(single f32);
extremes!(double f64);

tables!(with_zeros, ZEROS: zeros);
tables!(with_extremes, EXTREMES: single double);

fn operands(_: usize) -> Vec<[u64; 2]> {
    let values = [0.0, -0.0, 2.0, -2.0, f32::INFINITY, f32::NAN];
    values.map(|a| [a.to_bits().into(), 0]).into()
}

fn agree(_: &Row, result: u64, expected: u64) -> bool {
    let is_nan = |bits: u64| f32::from_bits(bits as u32).is_nan();
    result == expected || is_nan(result) && is_nan(expected)
}

pub fn check_zeros(engine: &Engine) {
    let cases = cases(ZEROS, operands);
    compare(engine, with_zeros::with(&cases), ZEROS, &cases, agree);
}

pub fn check_extremes(engine: &Engine) {
    let cases = cases(EXTREMES, operands);
    compare(engine, with_extremes::with(&cases), EXTREMES, &cases, agree);
}
